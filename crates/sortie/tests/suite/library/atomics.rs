//! The methods of atomics, alone and under contention.

use sortie::prelude::*;
use std::sync::atomic::{self, Ordering::Relaxed};

use super::compare::pairs;

/// A test that each item, on an atomic of its own, leaves and gives what it does natively.
macro_rules! alone {
    ($test:ident, $Atomic:ty, $type:ident, $values:expr,
        |$at:ident, $x:ident| { $($case:expr;)* }) => {
        #[test]
        #[allow(unused_assignments)]
        fn $test() {
            #[device]
            fn evaluate(case: usize, $at: &$Atomic, $x: $type) -> Result<$type, $type> {
                let mut number = 0;
                $(
                    if case == number {
                        return $case;
                    }
                    number += 1;
                )*
                Ok($x)
            }

            let cases = [$(stringify!($case)),*];
            let inputs = pairs(&Vec::from_iter(0..cases.len()), &pairs(&$values, &$values));
            crate::on_each_device(|device| {
                let mut cells =
                    device.upload(&Vec::from_iter(inputs.iter().map(|input| input.1.0)))?;
                let (items, atomics) = (device.upload(&inputs)?, cells.as_atomic());
                let results = items.iter().enumerate().map(kernel!(|(i, &(case, (_, x)))| {
                    match evaluate(case, &atomics[i], x) {
                        Ok(old) => (true, old),
                        Err(old) => (false, old),
                    }
                })).to_vec()?;
                let outcomes = results.into_iter().zip(cells.to_vec()?);
                for (&(case, (old, x)), (got, left)) in inputs.iter().zip(outcomes) {
                    let native = <$Atomic>::new(old);
                    let expected =
                        evaluate(case, &native, x).map_or_else(|x| (false, x), |x| (true, x));
                    assert_eq!(
                        (got, left),
                        (expected, native.load(Relaxed)),
                        "{} on {old} and {x}",
                        cases[case]
                    );
                }
                Ok(())
            });
        }
    };
}

macro_rules! integers {
    ($($test:ident $Atomic:ident $int:ident,)*) => {$(
        alone!($test, atomic::$Atomic, $int, [0, 6, 12, $int::MIN, $int::MAX, !2], |at, x| {
            Ok(at.load(Relaxed));
            { at.store(x, Relaxed); Ok(x) };
            Ok(at.swap(x, Relaxed));
            Ok(at.fetch_add(x, Relaxed));
            Ok(at.fetch_sub(x, Relaxed));
            Ok(at.fetch_min(x, Relaxed));
            Ok(at.fetch_max(x, Relaxed));
            Ok(at.fetch_and(x, Relaxed));
            Ok(at.fetch_nand(x, Relaxed));
            Ok(at.fetch_or(x, Relaxed));
            Ok(at.fetch_xor(x, Relaxed));
            at.compare_exchange(x, 5, Relaxed, Relaxed);
            at.compare_exchange_weak(1, x, Relaxed, Relaxed);
            at.fetch_update(Relaxed, Relaxed, |old| old.checked_add(x));
            at.try_update(Relaxed, Relaxed, |old| old.checked_sub(x));
            Ok(at.update(Relaxed, Relaxed, |old| old.wrapping_mul(x)));
        });
    )*};
}

integers! {
    methods_of_u32 AtomicU32 u32,
    methods_of_i64 AtomicI64 i64,
}

macro_rules! floats {
    ($($test:ident $Atomic:ident $float:ident,)*) => {$(
        alone!($test, sortie::$Atomic, $float, [0.0, 0.1, -2.5, 1e30], |at, x| {
            Ok(at.load(Relaxed));
            { at.store(x, Relaxed); Ok(x) };
            Ok(at.swap(x, Relaxed));
            Ok(at.fetch_add(x, Relaxed));
            Ok(at.fetch_sub(x, Relaxed));
            Ok(at.fetch_min(x, Relaxed));
            Ok(at.fetch_max(x, Relaxed));
            at.compare_exchange(x, 5.0, Relaxed, Relaxed);
            at.fetch_update(Relaxed, Relaxed, |old| (old < x).then_some(old * 3.0));
        });
    )*};
}

floats!(methods_of_f32 AtomicF32 f32, methods_of_f64 AtomicF64 f64,);

#[test]
fn no_update_is_lost() {
    crate::on_each_device(|device| {
        let (mut floats, mut words) = (device.zeros::<f32>(2)?, device.zeros::<u64>(1)?);
        let (float, word) = (floats.as_atomic(), words.as_atomic());
        device.range(0..20_000).for_each(kernel!(|i| {
            float[0].fetch_add(0.5, Relaxed);
            float[1].fetch_max((i * 7919 % 20_000) as f32, Relaxed);
            word[0].update(Relaxed, Relaxed, |old| old + i as u64);
        }))?;
        assert_eq!(floats.to_vec()?, [10_000.0, 19_999.0]);
        assert_eq!(words.to_vec()?, [10_000 * 19_999]);
        Ok(())
    });
}

#[test]
fn a_stronger_ordering_is_refused_by_name() {
    crate::on_each_device(|device| {
        let mut words = device.zeros::<u32>(1)?;
        let word = words.as_atomic();
        let items = || device.range(0..1);
        let results = [
            (
                "Acquire",
                items()
                    .map(kernel!(|i| word[i].load(Ordering::Acquire)))
                    .to_vec(),
            ),
            (
                "Release",
                items()
                    .map(kernel!(|i| word[i].swap(1, Ordering::Release)))
                    .to_vec(),
            ),
            (
                "AcqRel",
                items()
                    .map(kernel!(|i| word[i].fetch_or(1, Ordering::AcqRel)))
                    .to_vec(),
            ),
            (
                "SeqCst",
                items()
                    .map(kernel!(|i| word[i].fetch_add(1, Ordering::SeqCst)))
                    .to_vec(),
            ),
        ];
        for (name, result) in results {
            let error = result.unwrap_err().to_string();
            assert!(
                error.contains(name) && error.contains("atomics.rs"),
                "{error}"
            );
        }
        Ok(())
    });
}
