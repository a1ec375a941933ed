//! The Rust in the README and the manual runs as this crate's doc tests. They are apart from the
//! published crates, whose packages hold nothing from outside their own folders.

#[cfg(test)]
mod links;

macro_rules! pages {
    ($($name:ident)*) => {
        #[cfg(test)]
        const TESTED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../docs/", stringify!($name), ".md"))]
            mod $name {}
        )*
    };
}

pages!(algorithms building devices faults foreign groups hashes kernels language sql tutorial wgpu);

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
mod readme {}
