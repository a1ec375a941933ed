//! Chains over more host memory than the device may hold.

use sortie::Result;
use sortie::prelude::*;

use super::{assert_says, fault, numbers, on_quick_devices};
use crate::on_each_device;

const LEN: usize = 60_001;

/// Room for a quarter of the input.
fn capped(device: &Device) -> Result<Device> {
    let device = device.new_queue()?;
    device.set_memory_limit(LEN);
    Ok(device)
}

#[test]
fn a_map_streams_in_and_out() {
    on_each_device(|device| {
        let (device, input) = (capped(device)?, numbers(LEN, 1 << 20));
        assert_says(device.upload(&input), "out of memory");
        let table = device.upload(&[3, 5_u64])?;
        let items = device.iter(&input).enumerate();
        let items = items.map(kernel!(|(i, &n)| u64::from(n) * table[i % 2] + i as u64));
        let expected = input
            .iter()
            .zip(0..)
            .map(|(&n, i)| u64::from(n) * (3 + i % 2 * 2) + i);
        let (expected, mut output) = (Vec::from_iter(expected), vec![0; LEN]);
        assert!(items.to_vec()? == expected);
        items.collect_into(&mut output)?;
        assert!(output == expected);
        Ok(())
    });
}

#[test]
fn the_totals_of_windows_do_not_pile_up() {
    on_each_device(|device| {
        let (device, input) = (capped(device)?, Vec::from_iter(0..LEN as u128));
        let sum = device.iter(&input).copied().sum::<u128>()?;
        assert_eq!(sum, input.iter().sum());
        Ok(())
    });
}

#[test]
fn every_end_streams() {
    on_quick_devices(|device| {
        let (device, input, other) = (capped(device)?, numbers(LEN, 999), numbers(LEN + 9, 9));
        let products = device
            .iter(&input)
            .zip(device.iter(&other))
            .map(kernel!(|(a, b)| a * b));
        let expected = input.iter().zip(&other).map(|(a, b)| a * b);
        assert_eq!(products.sum::<u32>()?, expected.clone().sum::<u32>());
        let last = products.reduce(0, kernel!(|a, b| if b == 0 { a } else { b }))?;
        assert_eq!(Some(last), expected.clone().rfind(|&n| n != 0));

        let large = products.filter(kernel!(|&n| n > 7000));
        let expected = Vec::from_iter(expected.filter(|&n| n > 7000));
        assert_eq!(large.to_vec()?, expected);
        assert_eq!(large.collect::<Buffer<_>>()?.to_vec()?, expected);

        let mut counts = device.zeros::<u32>(9)?;
        let bins = counts.as_atomic();
        device.iter(&other).for_each(kernel!(|&n| {
            bins[n as usize].fetch_add(1, Ordering::Relaxed);
        }))?;
        let count = |n| other.iter().filter(|&&other| other == n).count() as u32;
        assert_eq!(counts.to_vec()?, Vec::from_iter((0..9).map(count)));
        Ok(())
    });
}

#[test]
fn a_fault_names_its_item_in_the_whole() {
    on_quick_devices(|device| {
        let (device, mut input) = (capped(device)?, vec![1_u32; LEN]);
        for zero in [LEN - 1, 41_000, 39_000, 5] {
            input[zero] = 0;
            let items = device.iter(&input).map(kernel!(|n| 7 / n));
            assert_eq!(fault(items.to_vec()).item, zero as u64);
            assert_eq!(fault(items.sum::<u32>()).item, zero as u64);
        }
        device.synchronize()
    });
}
