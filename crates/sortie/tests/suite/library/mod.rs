//! Std's functions give in a kernel what they give natively, panics included.

/// A test that compares each expression, on each input, between these devices and native code.
/// A closure after `but` says which inputs a device is spared.
macro_rules! agree {
    ($test:ident, $devices:expr, $inputs:expr, |$input:tt: $type:ty| { $($case:expr;)* }
        $(, but $unfit:expr)?) => {
        #[test]
        // Many cases call a method where a shorter one would do, or one that must fail.
        #[allow(clippy::all)]
        #[allow(unused_assignments, unused_mut, unused_parens, for_loops_over_fallibles)]
        fn $test() {
            use $crate::library::digest::Digest;
            use sortie::{Chain, device, kernel};

            #[device]
            fn evaluate(case: u32, input: $type) -> u64 {
                let $input = input;
                let mut number = 0;
                $(
                    if case == number {
                        return Digest::digest(&($case));
                    }
                    number += 1;
                )*
                0
            }

            let cases = [$(stringify!($case)),*];
            for device in $devices {
                let inputs = $inputs;
                $(let inputs = Vec::from_iter(inputs.into_iter().filter(|&x| !$unfit(&device, x)));)?
                $crate::library::compare::compare(&device, &cases, &inputs, evaluate, |items| {
                    items.iter().map(kernel!(|&(case, input)| evaluate(case, input))).to_vec()
                });
            }
        }
    };
}

mod atomics;
mod compare;
mod digest;
mod floats;
mod integers;
mod iterators;
mod shadows;
mod slices;
mod ulps;
mod values;
