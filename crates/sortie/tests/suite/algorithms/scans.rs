//! Scans and reductions, whole, by key and by segment.

use std::sync::atomic::Ordering::Relaxed;

use sortie::prelude::*;

use super::{agree, cases, is_thorough, on_quick_devices, random};
use crate::on_each_device;

/// Two affine maps in turn: associative, but not commutative.
#[device]
fn compose(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    (
        a.0.wrapping_mul(b.0),
        a.1.wrapping_mul(b.0).wrapping_add(b.1),
    )
}

const UNCHANGED: (u32, u32) = (1, 0);

fn maps(len: usize) -> Vec<(u32, u32)> {
    (0..len)
        .map(random)
        .map(|bits| (bits as u32 | 1, (bits >> 32) as u32))
        .collect()
}

fn total(maps: &[(u32, u32)]) -> (u32, u32) {
    maps.iter().copied().fold(UNCHANGED, compose)
}

/// The totals before each map, and that of all.
fn running(maps: &[(u32, u32)]) -> Vec<(u32, u32)> {
    let mut totals = vec![UNCHANGED];
    maps.iter()
        .for_each(|&map| totals.push(compose(totals[totals.len() - 1], map)));
    totals
}

#[test]
fn scans_keep_their_operands_in_order() {
    on_each_device(|device| {
        let operator = kernel!(|a, b| compose(a, b));
        // The last length has more tiles than one node of the relay's tree.
        let mut lens = Vec::from_iter(
            cases(device, &[128, 2048, 8192], 70_000)
                .into_iter()
                .map(|case| case.1),
        );
        lens.dedup();
        lens.extend((is_thorough(device) && !crate::is_short()).then_some(9_000_001));
        for len in lens {
            let (maps, expected) = (device.upload(&maps(len))?, running(&maps(len)));
            agree(
                &maps.iter().copied().exclusive_scan(UNCHANGED, operator)?,
                &expected[..len],
                len,
            )?;
            agree(
                &maps.iter().copied().inclusive_scan(UNCHANGED, operator)?,
                &expected[1..],
                len,
            )?;
        }
        Ok(())
    });
}

#[test]
fn a_scan_takes_any_chain_and_runs_each_item_once() {
    on_each_device(|device| {
        let (add, mut calls) = (kernel!(|a: usize, b: usize| a + b), device.zeros::<u32>(1)?);
        let counter = calls.as_atomic();
        let counted = device.range(0..20_000).map(kernel!(|index| {
            counter[0].fetch_add(1, Relaxed);
            index
        }));
        agree(
            &counted.inclusive_scan(0, add)?,
            &Vec::from_iter((0..20_000).map(|n| n * (n + 1) / 2)),
            "counted",
        )?;
        assert_eq!(calls.to_vec()?, [20_000]);
        let odd = device
            .iter(&[1, 2, 3, 4, 5_usize])
            .copied()
            .filter(kernel!(|n| n % 2 == 1));
        agree(&odd.inclusive_scan(0, add)?, &[1, 4, 9], "filtered")
    });
}

#[test]
fn totals_of_any_type_cross_between_tiles() {
    on_quick_devices(|device| {
        let marks = device.range(0..40_000).map(kernel!(
            |index| (index % 9001 == 5).then_some((index as u8, index as u64))
        ));
        let latest = marks.inclusive_scan(
            None,
            kernel!(|a: Option<(u8, u64)>, b: Option<(u8, u64)>| b.or(a)),
        )?;
        let mark = |index: u64| {
            index
                .checked_sub(5)
                .map(|past| index - past % 9001)
                .map(|at| (at as u8, at))
        };
        agree(&latest, &Vec::from_iter((0..40_000).map(mark)), "options")
    });
}

#[test]
fn float_scans_are_the_same_in_every_run() {
    on_quick_devices(|device| {
        let len = if is_thorough(device) {
            20_000_000
        } else {
            50_000
        };
        let floats = device
            .range(0..len)
            .map(kernel!(|index| (random(index) >> 40) as f32))
            .collect()?;
        let scan = || {
            floats
                .iter()
                .copied()
                .inclusive_scan(0.0, kernel!(|a, b| a + b))
        };
        let first = scan()?.to_vec()?;
        let exact: f64 = floats.to_vec()?.into_iter().map(f64::from).sum();
        assert!((f64::from(first[len - 1]) / exact - 1.0).abs() < 1e-4);
        (0..3).try_for_each(|run| agree(&scan()?, &first, run))
    });
}

#[test]
fn runs_of_keys_are_scanned_and_reduced() {
    on_quick_devices(|device| {
        let operator = kernel!(|a, b| compose(a, b));
        for case @ (spread, len) in cases(device, &[1024, 5461], 6000) {
            let (words, maps) = (spread.words(len), maps(len));
            let (keys, values) = (device.upload(&words)?, device.upload(&maps)?);
            let (mut before, mut through, mut firsts, mut totals) =
                (vec![], vec![], vec![], vec![]);
            for run in words.chunk_by(u32::eq) {
                let running = running(&maps[before.len()..][..run.len()]);
                before.extend_from_slice(&running[..run.len()]);
                through.extend_from_slice(&running[1..]);
                firsts.push(run[0]);
                totals.push(running[run.len()]);
            }
            let values = values.iter().copied();
            agree(
                &values.exclusive_scan_by_key(&keys, UNCHANGED, operator)?,
                &before,
                case,
            )?;
            agree(
                &values.inclusive_scan_by_key(&keys, UNCHANGED, operator)?,
                &through,
                case,
            )?;
            let reduced = values.reduce_by_key(&keys, UNCHANGED, operator)?;
            agree(&reduced.0, &firsts, case)?;
            agree(&reduced.1, &totals, case)?;
        }
        Ok(())
    });
}

/// Where groups may not wait, so many tiles have their totals added up by a launch of its own.
#[test]
fn thousands_of_tiles_are_scanned_and_filtered() {
    on_each_device(|device| {
        if device.info().groups_may_wait || !is_thorough(device) {
            return Ok(());
        }
        let len = (device.info().max_buffer as usize / 4 - 1).min(35_000_001);
        let indices = device.range(0..len).map(kernel!(|index| index as u32));
        let sums = indices.inclusive_scan(0, kernel!(|a: u32, b| a.wrapping_add(b)))?;
        let is_sum = kernel!(|(n, &sum): (usize, &u32)| sum == (n * (n + 1) / 2) as u32);
        assert!(sums.iter().enumerate().all(is_sum)?);
        let thirds: Buffer<u32> = indices.filter(kernel!(|index| index % 3 == 0)).collect()?;
        let is_third = kernel!(|(n, &third): (usize, &u32)| third as usize == 3 * n);
        assert_eq!(thirds.len(), len.div_ceil(3));
        assert!(thirds.iter().enumerate().all(is_third)?);
        Ok(())
    });
}

#[test]
fn segments_of_any_length_are_reduced() {
    on_each_device(|device| {
        let (maps, operator) = (maps(30_000), kernel!(|a, b| compose(a, b)));
        let values = device.upload(&maps)?;
        let cuts = |count| Vec::from_iter((0..count).map(|index| random(index) as u32 % 9000));
        let edges = vec![0, 2047, 2048, 4096, 4096, 10_241, 30_000];
        for mut offsets in [
            vec![],
            vec![5],
            edges,
            cuts(300),
            [cuts(3000), vec![29_999]].concat(),
        ] {
            offsets.sort_unstable();
            let expected = Vec::from_iter(
                offsets
                    .windows(2)
                    .map(|ends| total(&maps[ends[0] as usize..ends[1] as usize])),
            );
            let found = values.iter().copied().segmented_reduce(
                &device.upload(&offsets)?,
                UNCHANGED,
                operator,
            )?;
            agree(&found, &expected, offsets.len())?;
        }
        Ok(())
    });
}

#[test]
fn tests_and_extremes_pick_what_std_picks() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[4096], 9000) {
            let words = spread.words(len);
            let (found, wanted) = (
                device.upload(&words)?,
                words.get(len * 2 / 3).copied().unwrap_or(0),
            );
            let equals = kernel!(|&word: &u32| word == wanted);
            assert_eq!(
                found.iter().position(equals)?,
                words.iter().position(|&word| word == wanted),
                "{case:?}"
            );
            assert_eq!(found.iter().any(equals)?, len > 0, "{case:?}");
            assert_eq!(
                found.iter().all(equals)?,
                words.iter().all(|&word| word == wanted),
                "{case:?}"
            );
            let (pairs, expected) = (
                found.iter().copied().enumerate(),
                words.iter().copied().enumerate(),
            );
            assert_eq!(
                pairs.min_by_key(kernel!(|pair| pair.1 >> 4))?,
                expected.clone().min_by_key(|pair| pair.1 >> 4),
                "{case:?}"
            );
            assert_eq!(
                pairs.max_by_key(kernel!(|pair| pair.1 >> 4))?,
                expected.max_by_key(|pair| pair.1 >> 4),
                "{case:?}"
            );
        }
        Ok(())
    });
}
