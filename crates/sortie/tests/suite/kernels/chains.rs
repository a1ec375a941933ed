//! The sources, adaptors and ends of chains.

use sortie::prelude::*;
use sortie::{Error, Result};

use super::{assert_says, numbers, on_quick_devices};
use crate::on_each_device;

/// Lengths on both sides of a subgroup, a group, a batch and a tile.
const LENGTHS: [usize; 11] = [0, 1, 2, 31, 33, 256, 1023, 1025, 4096, 8193, 40_001];

#[test]
fn a_long_chain_agrees_with_std() {
    on_each_device(|device| {
        for len in LENGTHS {
            let (left, right) = (numbers(len, 1000), numbers(len + 3, 5));
            let (a, b) = (device.upload(&left)?, device.upload(&right)?);
            let pairs = a.iter().copied().zip(&b).enumerate();
            let kept = pairs
                .filter(kernel!(|&(_, (_, &b))| b != 2))
                .filter_map(kernel!(|(i, (a, b))| Some((i, a.checked_div(*b)? as u16))));
            let expected = left.iter().zip(&right).enumerate();
            let expected = expected
                .filter(|&(_, (_, &b))| b != 2)
                .filter_map(|(i, (a, b))| Some((i, a.checked_div(*b)? as u16)));
            assert_eq!(kept.to_vec()?, Vec::from_iter(expected));
        }
        Ok(())
    });
}

#[test]
fn reductions_keep_their_order() {
    /// Composes two functions `x * a + b`, which does not commute.
    #[device]
    fn then(f: (u32, u32), g: (u32, u32)) -> (u32, u32) {
        (
            f.0.wrapping_mul(g.0),
            f.1.wrapping_mul(g.0).wrapping_add(g.1),
        )
    }
    on_each_device(|device| {
        for len in LENGTHS {
            let host = numbers(len, 1000);
            let buffer = device.upload(&host)?;
            let steps = buffer.iter().map(kernel!(|&n| (n | 1, n)));
            let expected = host.iter().map(|&n| (n | 1, n)).fold((1, 0), then);
            assert_eq!(steps.reduce((1, 0), kernel!(|f, g| then(f, g)))?, expected);
        }
        Ok(())
    });
}

#[test]
fn every_end_agrees_with_std() {
    on_quick_devices(|device| {
        for len in LENGTHS {
            let host = numbers(len, 1000);
            let buffer = device.upload(&host)?;
            assert_eq!(buffer.iter().sum::<u32>()?, host.iter().sum::<u32>());
            assert_eq!(buffer.iter().copied().min()?, host.iter().copied().min());

            let odd = buffer.iter().filter(kernel!(|&&n| n % 2 == 1));
            let pairs = odd.map(kernel!(|&n| (n as u8, Some(n))));
            let expected = host.iter().filter(|&&n| n % 2 == 1);
            let expected = Vec::from_iter(expected.map(|&n| (n as u8, Some(n))));
            assert_eq!(pairs.count()?, expected.len());
            assert_eq!(pairs.max()?, expected.iter().copied().max());
            let (bytes, options) = pairs.unzip()?;
            let halves: (Vec<_>, Vec<_>) = expected.iter().copied().unzip();
            assert_eq!((bytes.to_vec()?, options.to_vec()?), halves);

            let mut target = device.zeros(expected.len() + 1)?;
            pairs.collect_into(target.slice_mut(1..))?;
            assert_eq!(target.to_vec()?, [&[(0, None)], &expected[..]].concat());
            let mut on_host = vec![(0, None); expected.len()];
            pairs.collect_into(&mut on_host)?;
            assert_eq!(on_host, expected);

            let mut totals = device.zeros::<u32>(2)?;
            buffer.iter().sum_into(totals.slice_mut(..1))?;
            (buffer.iter().copied()).reduce_into(
                0,
                kernel!(|a, b| a ^ b),
                totals.slice_mut(1..),
            )?;
            let mixed = host.iter().fold(0, |a, b| a ^ b);
            assert_eq!(totals.to_vec()?, [host.iter().sum(), mixed]);
        }
        Ok(())
    });
}

#[test]
fn a_filter_runs_once_for_each_item() {
    on_quick_devices(|device| {
        let mut visits = device.zeros::<u32>(9000)?;
        let kept = visits
            .iter_mut()
            .enumerate()
            .filter_map(kernel!(|(i, visits)| {
                *visits += 1;
                (i % 3 == 0).then_some(i)
            }));
        assert_eq!(kept.to_vec()?, Vec::from_iter((0..9000).step_by(3)));
        assert_eq!(visits.to_vec()?, [1; 9000]);
        Ok(())
    });
}

#[test]
fn a_float_sum_is_the_same_in_every_run() {
    on_quick_devices(|device| {
        let terms = device
            .range(0..100_000)
            .map(kernel!(|i| 1.0 / (1 + i) as f32));
        let first: f32 = terms.sum()?;
        assert!((first - 12.090_146).abs() < 1e-4, "{first}");
        (0..5).try_for_each(|_| terms.sum().map(|again: f32| assert_eq!(again, first)))
    });
}

#[test]
fn a_grid_zips_row_by_row() {
    on_each_device(|device| {
        for (width, height) in [(0, 5), (5, 0), (1, 300), (300, 1), (7, 9), (641, 33)] {
            let mut image = device.zeros::<(u16, u16)>(width * height)?;
            let pixels = device.grid(width, height).zip(&mut image);
            pixels.for_each(kernel!(|((x, y), pixel)| *pixel = (x as u16, y as u16)))?;
            let row = |y| (0..width as u16).map(move |x| (x, y));
            assert!(
                image
                    .to_vec()?
                    .into_iter()
                    .eq((0..height as u16).flat_map(row))
            );
        }
        Ok(())
    });
}

#[test]
fn chunks_of_any_size() {
    on_each_device(|device| {
        for (len, size) in [
            (0, 1),
            (10, 1),
            (10, 5),
            (1000, 7),
            (10, 11),
            (3, usize::MAX),
        ] {
            let mut host = numbers(len, 100);
            let mut buffer = device.upload(&host)?;
            buffer
                .chunks_mut(size)
                .for_each(kernel!(|chunk| chunk.reverse()))?;
            host.chunks_mut(size).for_each(<[_]>::reverse);
            let ends = buffer
                .chunks(size)
                .map(kernel!(|chunk| (chunk[0], chunk.len())));
            let expected = host.chunks(size).map(|chunk| (chunk[0], chunk.len()));
            assert_eq!(ends.to_vec()?, Vec::from_iter(expected));
            assert_eq!(buffer.to_vec()?, host);
        }
        Ok(())
    });
}

#[test]
fn the_halves_of_one_buffer_share_a_launch() {
    on_each_device(|device| {
        let mut buffer = device.upload(&Vec::from_iter(0..2001_u32))?;
        let (mut low, high) = buffer.split_at_mut(1001);
        (low.iter_mut().zip(high)).for_each(kernel!(|(low, high)| std::mem::swap(low, high)))?;
        let expected = (1001..2001).chain([1000]).chain(0..1000);
        assert!(buffer.to_vec()?.into_iter().eq(expected));
        Ok(())
    });
}

#[test]
fn options_leave_sound_results() {
    on_each_device(|device| {
        let roots = device.upload(&[1.0, 4.0, 9.0_f32])?;
        let inverse = kernel!(|i: usize| 6.0 / roots[i].sqrt() + 1.0);
        let quick = device.range(0..3).map(inverse).fast_math();
        // SAFETY: every index is in bounds.
        let results = unsafe { quick.unchecked() }.to_vec()?;
        let errors = results
            .iter()
            .zip([7.0, 4.0, 3.0])
            .map(|(a, b)| (a - b).abs());
        assert!(errors.fold(0.0, f32::max) < 1e-5, "{results:?}");
        // The same kernel keeps its checks in any other launch.
        assert_says(device.range(0..4).map(inverse).to_vec(), "out of bounds");
        Ok(())
    });
}

#[test]
fn bad_input_is_an_error_and_the_device_goes_on() {
    on_quick_devices(|device| {
        let mut buffer = device.upload(&[1, 2, 3_u32])?;
        let length = kernel!(|chunk: &[u32]| chunk.len());
        assert_says(buffer.chunks(0).map(length).to_vec(), "must not be 0");
        assert_says(buffer.chunks_mut(0).enumerate().count(), "must not be 0");

        let (start, end, len) = (1, 4, 3);
        let past = Err(Error::OutOfRange { start, end, len });
        assert_eq!(buffer.slice_mut(1..4).fill(0), past);
        assert_eq!(buffer.slice(1..4).iter().sum::<u32>().map(drop), past);
        let captured = buffer.slice(1..4);
        let lengths = device.range(0..1).map(kernel!(|_| captured.len()));
        assert_eq!(lengths.to_vec().map(drop), past);

        let indices = |len| device.range(0..len).map(kernel!(|i| i as u32));
        let mismatch = Err(Error::LengthMismatch { from: 2, to: 3 });
        assert_eq!(indices(2).collect_into(&mut buffer), mismatch);
        assert_eq!(indices(2).collect_into(&mut [0; 3]), mismatch);
        assert_says(indices(2).sum_into(&mut buffer), "length 3");

        assert_says(indices(1 << 46).collect::<Buffer<_>>(), "out of memory");
        assert_says(indices(usize::MAX).to_vec(), "out of memory");
        assert_says(indices(usize::MAX).count(), "too many");
        assert_says(device.grid(1 << 40, 1 << 40).count(), "too many");

        let other = Device::open(if device.name() == "cpu" {
            "cpu:ir"
        } else {
            "cpu"
        })?;
        let foreign = other.upload(&[1, 2, 3_u32])?;
        let mixed = |result: Result<()>| matches!(result, Err(Error::MixedDevices { .. }));
        assert!(mixed(
            buffer
                .iter_mut()
                .zip(&foreign)
                .for_each(kernel!(|(a, b)| *a = *b))
        ));
        assert!(mixed(
            buffer
                .iter()
                .map(kernel!(|n| n + foreign[0]))
                .sum::<u32>()
                .map(drop)
        ));

        assert_eq!(buffer.iter().copied().to_vec()?, [1, 2, 3]);
        Ok(())
    });
}

/// `cpu` writes such outputs by way of a stage.
#[test]
fn outputs_larger_than_the_caches_are_whole() -> sortie::Result<()> {
    let (device, width, height) = (Device::open("cpu")?, 1001, 1801);
    let cell = kernel!(|(x, y): (usize, usize)| ([(x << 20 | y) as u64; 7], (x + y) as u8));
    let (mut wide, narrow) = device.grid(width, height).map(cell).unzip()?;
    let cells = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let expected = cells.map(|(x, y)| ([(x << 20 | y) as u64; 7], (x + y) as u8));
    let (mut expected, bytes): (Vec<_>, Vec<_>) = expected.unzip();
    assert!(wide.to_vec()? == expected && narrow.to_vec()? == bytes);

    let inner = 1..wide.len() - 2;
    wide.slice_mut(inner.clone()).fill([1, 2, 3, 4, 5, 6, 7])?;
    expected[inner].fill([1, 2, 3, 4, 5, 6, 7]);
    assert!(wide.to_vec()? == expected);

    let failing = kernel!(|i| [(1 / (i ^ 500_123)) as u64; 7]);
    let failed = device.range(0..wide.len()).map(failing);
    let error = failed.collect_into(&mut wide).unwrap_err();
    assert!(matches!(error, sortie::Error::Fault(fault) if fault.item == 500_123));
    Ok(())
}
