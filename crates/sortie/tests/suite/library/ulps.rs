//! The float functions that a device approximates stay within the bounds in `docs/std.md`.

use sortie::prelude::*;

use super::compare::words;

/// Each function, its bound in ulps, and the inputs where it is most likely to be used.
macro_rules! functions {
    ($then:ident!($($first:tt)*)) => {
        $then! { $($first)*, x, y,
            3, -80.0..80.0, x.exp();
            3, -120.0..120.0, x.exp2();
            3, -20.0..20.0, x.exp_m1();
            3, 0.0..4.0, x.ln();
            2, -1.0..3.0, x.ln_1p();
            3, 0.0..4.0, x.log2();
            3, 0.0..4.0, x.log10();
            2, -9.0..9.0, x.cbrt();
            4, -100.0..100.0, x.sin();
            4, -100.0..100.0, x.cos();
            5, -100.0..100.0, x.tan();
            4, -1.0..1.0, x.asin();
            4, -1.0..1.0, x.acos();
            5, -9.0..9.0, x.atan();
            4, -20.0..20.0, x.sinh();
            4, -20.0..20.0, x.cosh();
            5, -9.0..9.0, x.tanh();
            4, -9.0..9.0, x.asinh();
            4, 1.0..9.0, x.acosh();
            5, -1.0..1.0, x.atanh();
            16, 0.0..20.0, x.powf(y);
            6, -9.0..9.0, x.atan2(y);
            4, -9.0..9.0, x.hypot(y);
            8, 0.0..9.0, x.log(y);
            4, -9.0..9.0, x.sin_cos().0;
            4, -9.0..9.0, x.sin_cos().1;
        }
    };
}

macro_rules! bounded {
    ($test:ident, $float:ident, $signed:ident, $x:ident, $y:ident,
        $($bound:literal, $usual:expr, $function:expr;)*) => {
        #[test]
        #[allow(unused_assignments)]
        fn $test() {
            #[device]
            fn evaluate(function: u32, $x: $float, $y: $float) -> $float {
                let mut number = 0;
                $(
                    if function == number {
                        return $function;
                    }
                    number += 1;
                )*
                0.0
            }

            let ulps = |a: $float, b: $float| {
                let rank = |x: $float| x.abs().to_bits() as $signed * x.signum() as $signed;
                match (a.is_nan(), b.is_nan()) {
                    (false, false) => rank(a).abs_diff(rank(b)) as u64,
                    (a, b) => if a == b { 0 } else { u64::MAX },
                }
            };
            let functions = [$(($bound, $usual, stringify!($function))),*];
            let special =
                [0.0, -0.0, 1.0, -1.0, 2.0, $float::INFINITY, -$float::INFINITY, $float::NAN];
            crate::on_each_device(|device| {
                let mut beyond = Vec::new();
                let flushes = crate::flushes(device, size_of::<$float>());
                for (number, (bound, usual, name)) in (0..).zip(functions.clone()) {
                    let within = |word: u64| {
                        usual.start
                            + (usual.end - usual.start) * (word as $float / u64::MAX as $float)
                    };
                    let anywhere =
                        |word: u64| $float::from_bits((word >> (64 - $signed::BITS)) as _);
                    let random = words().take(SAMPLES).flat_map(|word| {
                        let other = word.rotate_left(32);
                        [(within(word), within(other)), (anywhere(word), anywhere(other))]
                    });
                    let inputs =
                        Vec::from_iter(random.chain(super::compare::pairs(&special, &special)));
                    let got = device
                        .upload(&inputs)?
                        .iter()
                        .map(kernel!(|&(x, y)| evaluate(number, x, y)))
                        .to_vec()?;
                    let errors = inputs
                        .iter()
                        .zip(got)
                        .filter(|&(&(x, y), _)| {
                            let numbers = [x, y, evaluate(number, x, y)];
                            !flushes || !numbers.into_iter().any($float::is_subnormal)
                        })
                        .map(|(&(x, y), got)| (ulps(got, evaluate(number, x, y)), (x, y)));
                    let (worst, input) = errors.max_by_key(|&(error, _)| error).unwrap();
                    println!("{device}: {} {name}: {worst} ulps", stringify!($float));
                    if worst > bound {
                        beyond.push(format!("{name} is {worst} ulps off at {input:?}"));
                    }
                }
                assert!(beyond.is_empty(), "{device}: {beyond:#?}");
                Ok(())
            });
        }
    };
}

/// How many inputs of each kind a function is given.
const SAMPLES: usize = 5000;

functions!(bounded!(f32_functions_are_within_their_bounds, f32, i32));
functions!(bounded!(f64_functions_are_within_their_bounds, f64, i64));
