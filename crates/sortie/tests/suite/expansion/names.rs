//! A name means on a device what it means to rustc.

use sortie::prelude::*;

use super::compare;
use crate::on_each_device;

macro_rules! with_own_x {
    ($name:ident, $x:ident, $sum:expr) => {
        #[device]
        fn $name($x: u32) -> [u32; 4] {
            let x = 1000;
            let own = || x;
            assert!(3 * $sum % 3 == 0);
            [$sum + x, 2 * $sum, $sum.pow(2), own() - $x]
        }
    };
}
with_own_x!(hygienic, x, x + 1);

#[test]
fn a_macros_locals_and_arguments_stay_apart() {
    assert_eq!(hygienic(4), [1005, 10, 25, 996]);
    compare!(hygienic);
}

#[test]
fn a_macros_local_does_not_hide_a_capture() {
    macro_rules! offset {
        ($outer:expr) => {{
            let y = 100;
            kernel!(|x| 2 * $outer + x + y)
        }};
    }
    let (x, y) = (7_usize, 20_usize);
    on_each_device(|device| {
        assert_eq!(device.range(0..2).map(offset!(x + y)).to_vec()?, [154, 155]);
        Ok(())
    });
}

#[test]
fn statements_follow_cfg() {
    #[device]
    fn configured(n: u32) -> u32 {
        let step = 1;
        #[cfg(test)]
        let step = step + n;
        #[cfg(not(test))]
        let step = missing(step, 2.5);
        let mut total = step * 2;
        #[cfg(any())]
        {
            total = Absent::new();
        }
        if cfg!(test) {
            total += 7;
        }
        #[cfg(test)]
        {
            total + 1
        }
        #[cfg(not(test))]
        {
            0
        }
    }
    compare!(configured);
}

#[device]
mod shapes {
    pub const UNIT: u32 = 3;

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Point(pub u32, pub u32);

    impl Point {
        pub const X: Self = Self(1, 0);

        pub fn area(&self) -> u32 {
            self.0 * self.1
        }
    }

    pub trait Area {
        fn area(&self) -> u32;
    }

    impl Area for Point {
        fn area(&self) -> u32 {
            self.0 + self.1
        }
    }

    #[derive(Clone, Copy)]
    pub enum Axis {
        X,
        Y,
    }

    #[cfg(any())]
    pub struct Absent(Missing);

    pub enum Side<T> {
        L(T),
        N,
    }

    impl<T> Side<T> {
        pub fn filter(self, axis: Axis) -> Self {
            match (self, axis) {
                (Self::N, _) | (_, Axis::Y) => Self::N,
                (kept, _) => kept,
            }
        }
    }

    pub fn swap(a: &mut u32, b: &mut u32) {
        (*a, *b) = (*b + UNIT, *a);
    }
}

#[test]
fn items_of_a_marked_module() {
    use shapes::{Area, Axis, Point, Side, swap};

    // The tests depend on a crate of this name.
    #[device]
    fn rayon(point: &impl Area) -> u32 {
        point.area()
    }

    #[device]
    #[allow(non_snake_case)]
    fn resolved(N: u32) -> [u32; 6] {
        let (mut a, mut b) = (N % 3, N % 2);
        let point = Point(a, b);
        swap(&mut a, &mut b);
        std::mem::swap(&mut a, &mut b);
        let along = match (point, [Axis::X, Axis::Y][N as usize % 5 / 3]) {
            (Point::X, Axis::X) => 1,
            (_, Axis::Y) => 2,
            _ if let Side::L(4..) = Side::L(a).filter(Axis::X) => 4,
            _ => 3,
        };
        [a, b, along, point.area(), Area::area(&point), rayon(&point)]
    }
    compare!(resolved);
}

#[test]
fn constants_statics_and_a_function_that_never_returns() {
    #[device]
    #[derive(Debug)]
    struct Ticket(u32);
    const NO_TICKET: Option<Ticket> = None;
    static SQUARES: [u32; 4] = [0, 1, 4, 9];

    #[device]
    fn give_up(n: u32) -> ! {
        panic!("no ticket for {n}")
    }

    #[device]
    unsafe fn square(n: u32) -> u32 {
        // SAFETY: the caller keeps `n` below 4.
        unsafe { *SQUARES.get_unchecked(n as usize) }
    }

    #[device]
    fn tickets(n: u32) -> u32 {
        let mut tickets = [NO_TICKET; 3];
        // SAFETY: the remainder is below 4.
        tickets[n as usize % 3] = Some(Ticket(unsafe { square(n % 4) }));
        let Some(Ticket(r#in)) = tickets.into_iter().flatten().next() else {
            give_up(n)
        };
        r#in + size_of::<Ticket>() as u32 + const { 1 << 4 }
    }
    compare!(tickets);
}

#[test]
#[allow(dead_code, clippy::should_implement_trait)]
fn an_unmarked_method_stops_only_its_own_calls() {
    #[device]
    trait Tally: Copy {
        fn tally(self) -> u32 {
            1
        }
    }

    #[device]
    impl<T: Copy> Tally for T {}

    #[device]
    #[derive(Clone, Copy)]
    struct Token(u32);

    impl Token {
        fn tally(&self) -> u32 {
            10
        }

        fn from(_: Self) -> Self {
            Self(20)
        }

        #[cfg(any())]
        fn worth(self) -> u32 {
            30
        }
    }

    #[cfg_attr(all(), device)]
    impl Token {
        fn worth(self) -> u32 {
            self.0
        }
    }

    #[device]
    fn passed_on(token: Token) -> Result<u32, Token> {
        Err(token)?
    }

    #[device]
    fn tallies(n: u32) -> u32 {
        // By value, the trait's method comes first.
        let tallies = Token(n).tally() + Tally::tally(Token(n));
        tallies + passed_on(Token(n)).unwrap_or_else(|token| token.worth())
    }
    compare!(tallies);
}

#[test]
fn marked_methods_and_traits_may_share_a_name() {
    #[device]
    mod shared {
        pub trait Weight {
            fn get(&self) -> u32;

            fn twice<T: Into<u32>>(&self, more: T) -> u32 {
                2 * self.get() + more.into()
            }
        }

        pub trait Height {
            fn get(&self) -> u32;
        }

        pub struct Plain<T>(pub T);
        pub struct Nested<'a, W: Weight>(pub &'a W);

        impl<T: Copy> Plain<T> {
            pub fn twice<U: From<T>>(&self, _: u32) -> U {
                self.0.into()
            }
        }

        impl<T: Copy + Into<u32>> Weight for Plain<T> {
            fn get(&self) -> u32 {
                self.0.into() + 1
            }
        }

        impl<T> Height for Plain<T> {
            fn get(&self) -> u32 {
                5
            }
        }

        impl<W: Weight> Nested<'_, W> {
            pub fn get(&self) -> u32 {
                7
            }
        }

        impl<'a, W: Weight> Weight for Nested<'a, W> {
            fn get(&self) -> u32 {
                3 * self.0.get()
            }
        }
    }
    use shared::{Height, Nested, Plain, Weight};

    #[device]
    fn each(n: u32) -> [u32; 4] {
        let plain = Plain(n);
        let nested = Nested(&plain);
        let height = Height::get(&plain);
        [plain.twice(1), nested.get(), nested.twice(1_u8), height]
    }
    assert_eq!(each(2), [2, 7, 19, 5]);
    compare!(each);
}

#[test]
fn a_marked_trait_is_still_dyn_on_the_host() {
    let shape: &dyn shapes::Area = &shapes::Point(2, 5);
    assert_eq!(shape.area(), 7);
}

#[test]
fn a_generic_host_function_asks_for_device_operators() {
    #[device(bounds)]
    fn doubled<T: Data + std::ops::Add<Output = T>>(xs: &Buffer<T>) -> sortie::Result<Vec<T>> {
        xs.iter().map(kernel!(|&x| x + x)).to_vec()
    }
    on_each_device(|device| {
        assert_eq!(doubled(&device.upload(&[1.5_f32, -2.0])?)?, [3.0, -4.0]);
        Ok(())
    });
}

/// Each of these launches must fail, with this text.
macro_rules! refused {
    ($($test:ident: $kernel:expr => $text:literal;)*) => {$(
        #[test]
        #[allow(non_upper_case_globals)]
        fn $test() {
            on_each_device(|device| {
                let message = device.range(0..4).map($kernel).to_vec().unwrap_err().to_string();
                assert!(message.contains($text) && message.contains("names.rs:"), "{message}");
                Ok(())
            });
        }
    )*};
}

#[device]
#[derive(Copy)]
struct Counted(usize);

#[allow(clippy::non_canonical_clone_impl)]
impl Clone for Counted {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
fn double(n: usize) -> usize {
    2 * n
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Left,
    Right,
    Ahead(usize),
    Back(usize),
    Up { by: usize },
    Down { by: usize },
}

#[device]
impl Turn {
    fn at(n: usize) -> Self {
        let (up, down) = (Self::Up { by: n }, Turn::Down { by: n });
        [
            Self::Left,
            Turn::Right,
            up,
            down,
            Turn::Ahead(n),
            Self::Back(n),
        ][n % 6]
    }
}

refused! {
    an_unmarked_function_that_hides_a_marked_one: {
        fn double(n: usize) -> usize { 3 * n }
        kernel!(|i| double(i))
    } => "mark it `#[device]`";
    a_renamed_variant: {
        use Option::Some as Just;
        kernel!(|i| Just(i))
    } => "has no variant `Just`";
    a_variant_renamed_as_its_sibling: {
        use Turn::Left as Right;
        kernel!(|i| matches!(Turn::at(i), Right))
    } => "renames `Left` as `Right`";
    a_constructor_renamed_as_its_sibling: {
        use Turn::{Back as Ahead, Left};
        kernel!(|i| if i < 2 { Ahead(i) } else { Left } == Turn::at(i))
    } => "renames `Back` as `Ahead`";
    a_variant_with_named_fields_renamed_as_its_sibling: {
        mod turns { pub(super) use super::Turn::Up as Down; }
        kernel!(|i| matches!(Turn::at(i), turns::Down { by: 2 }))
    } => "renames `Up` as `Down`";
    a_constant_in_camel_case_as_a_pattern: {
        const Origin: shapes::Point = shapes::Point(0, 0);
        kernel!(|i| matches!(shapes::Point(i as u32, 0), Origin))
    } => "in capitals";
    an_unmarked_clone: kernel!(|i| Clone::clone(&Counted(i)).0) => "Clone";
    two_functions_in_one_variable: kernel!(|i| {
        fn choose(i: usize) -> usize {
            let function = if i < 2 { double } else { usize::isqrt };
            function(i)
        }
        choose(i)
    }) => "functions";
}
