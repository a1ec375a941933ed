//! Bad arguments and faults give errors, and the device goes on.

use sortie::prelude::*;
use sortie::{Error, Result};

use super::{Spread, on_quick_devices};

#[track_caller]
fn faults<T>(device: &Device, queued: Result<T>, message: &str) -> u64 {
    match queued.and_then(|_| device.synchronize()) {
        Err(Error::Fault(fault)) => {
            assert!(
                fault.message.contains(message) && fault.file.ends_with("misuse.rs"),
                "{fault}"
            );
            fault.item
        }
        other => panic!("expected `{message}`, found {other:?}"),
    }
}

#[test]
fn bad_indices_are_faults_of_their_items() {
    on_quick_devices(|device| {
        let (indices, mut four) = (device.upload(&[0, 3, 9, 2_u16])?, device.zeros::<u32>(4)?);
        assert_eq!(
            faults(device, indices.iter().gather(&four), "the index is 9"),
            2
        );
        assert_eq!(
            faults(device, indices.iter().histogram(4), "names bin 9"),
            2
        );
        let add = kernel!(|a: u32, b: u32| a + b);
        assert_eq!(
            faults(
                device,
                four.iter().copied().segmented_reduce(&indices, 0, add),
                "3..9"
            ),
            1
        );
        let scattered = indices
            .iter()
            .map(kernel!(|&index| (index, 1)))
            .scatter(&mut four);
        assert_eq!(faults(device, scattered, "the index is 9"), 2);
        Ok(())
    });
}

#[test]
fn a_fault_in_one_tile_holds_up_no_other() {
    on_quick_devices(|device| {
        let items = device.range(0..60_000).map(kernel!(|index| {
            assert!(index != 20_001, "a bad item");
            index as u32
        }));
        assert_eq!(
            faults(
                device,
                items.inclusive_scan(0, kernel!(|a: u32, b| a ^ b)),
                "a bad item"
            ),
            20_001
        );
        assert_eq!(
            faults(
                device,
                items.partition(kernel!(|item| item % 2 == 0)),
                "a bad item"
            ),
            20_001
        );
        let mut keys = device.upload(&Vec::from_iter((0..20_000_u32).rev()))?;
        let sorted = keys.sort_by_key(kernel!(|&key| 1_000_000 / (key ^ 777)));
        assert_eq!(faults(device, sorted, "divide by zero"), 19_222);
        assert!(keys.to_vec().is_err());
        let mut few = device.upload(&[3, 777, 5_u32])?;
        let sorted = few.sort_by(kernel!(|a, b| (9 / (a ^ 777)).cmp(b)));
        assert_eq!(faults(device, sorted, "divide by zero"), 1);
        Ok(())
    });
}

#[test]
fn bad_arguments_are_refused_before_anything_moves() {
    on_quick_devices(|device| {
        let (mut keys, mut short) = (device.upload(&[3, 1, 2_u32])?, device.zeros::<u32>(2)?);
        assert_eq!(
            keys.sort_with(&mut short),
            Err(Error::LengthMismatch { from: 2, to: 3 })
        );
        assert!(matches!(
            keys.slice_mut(2..9).sort(),
            Err(Error::OutOfRange { .. })
        ));
        assert!(matches!(
            keys.merge(short.slice(1..5)),
            Err(Error::OutOfRange { .. })
        ));
        let reduced = short
            .iter()
            .copied()
            .reduce_by_key(&keys, 0, kernel!(|a, b| a + b));
        assert!(matches!(
            reduced,
            Err(Error::LengthMismatch { from: 2, to: 3 })
        ));
        let counter = short.as_atomic();
        let fickle = keys.sort_by_key(kernel!(|_| counter[0].fetch_add(1, Ordering::Relaxed)));
        assert!(
            matches!(fickle, Err(Error::InvalidArgument(why)) if why.contains("several times"))
        );
        assert_eq!(keys.to_vec()?, [3, 1, 2]);
        Ok(())
    });
}

#[test]
fn an_inconsistent_order_loses_nothing() {
    let sorted = |mut words: Vec<u32>| {
        words.sort_unstable();
        words
    };
    on_quick_devices(|device| {
        // Every comparison is at random, or only a few are, as with a NaN among floats.
        for (len, rarity) in [(700, 1), (20_001, 1), (20_001, 300), (20_001, 5000_u32)] {
            let words = Spread::Uniform.words(len);
            let mut padded = device.upload(&[&[0], &words[..], &[0]].concat())?;
            padded.slice_mut(1..=len).sort_by(kernel!(|a, b| {
                match a % rarity == 0 || b % rarity == 0 {
                    true => (a.wrapping_mul(*b | 2) >> 31).cmp(&1),
                    false => a.cmp(b),
                }
            }))?;
            let found = padded.to_vec()?;
            assert_eq!((found[0], found[len + 1]), (0, 0));
            assert!(
                sorted(found[1..=len].to_vec()) == sorted(words),
                "{len}, {rarity}"
            );
        }
        let words = Spread::Uniform.words(30_000);
        let unsorted = device.upload(&words)?;
        let (left, right) = unsorted.as_slice().split_at(14_000);
        assert!(sorted(left.merge(right)?.to_vec()?) == sorted(words));
        Ok(())
    });
}

#[test]
fn a_sort_needs_about_one_more_copy() {
    on_quick_devices(|device| {
        let mut keys = device.upload(&Spread::Skewed.words(60_000))?;
        device.set_memory_limit(60_000 * 4 * 3 / 2);
        assert!(matches!(keys.sort(), Err(Error::OutOfMemory { .. })));
        device.set_memory_limit(60_000 * 4 * 23 / 10);
        keys.sort()?;
        assert!(keys.to_vec()?.is_sorted());
        Ok(())
    });
}
