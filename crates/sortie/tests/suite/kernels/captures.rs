//! What a kernel may capture.

use std::sync::Arc;

use sortie::Result;
use sortie::kernel::{Count, Fixed};
use sortie::prelude::*;

use super::{numbers, on_quick_devices};
use crate::on_each_device;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mixed {
    small: u8,
    large: u64,
    middle: u16,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Gain {
    Off,
    Scale(f32),
    Shift { by: i8, up: bool },
}

#[test]
fn every_kind_of_value_arrives() {
    on_each_device(|device| {
        for n in [1_u8, 200] {
            let (yes, letter, byte, short) =
                (n > 1, char::from(n), n as i8, -300 * i16::from(n / 2));
            let (word, long, wide) = (
                u32::MAX / u32::from(n),
                i64::MIN + i64::from(n),
                !u128::from(n),
            );
            let (single, double, size) = (0.1 * f32::from(n), f64::from(n).ln(), usize::MAX - 1);
            let (taps, maybe) = ([[n; 3], [7; 3]], n.checked_mul(2));
            let mixed = Mixed {
                small: n,
                large: 1 << 60,
                middle: 999,
            };
            let gain = Gain::Shift { by: byte, up: yes };
            let all = device.range(0..1).map(kernel!(|_| (
                (yes, letter, byte, short, word, long, wide),
                (single, double, size, taps, maybe, mixed, gain)
            )));
            let first = (yes, letter, byte, short, word, long, wide);
            let second = (single, double, size, taps, maybe, mixed, gain);
            assert_eq!(all.to_vec()?, [(first, second)]);
        }
        Ok(())
    });
}

#[test]
fn a_value_may_be_larger_than_a_driver_takes() {
    on_each_device(|device| {
        let table: [u32; 9000] = numbers(9000, 1 << 30).try_into().unwrap();
        let reversed = device.range(0..9000).map(kernel!(|i| table[8999 - i]));
        assert!(reversed.to_vec()?.iter().eq(table.iter().rev()));
        Ok(())
    });
}

struct Table {
    entries: Buffer<u32>,
    offset: u32,
    name: String,
}

impl Table {
    fn shifted(&self) -> Result<Vec<u32>> {
        let indices = self.entries.device().range(0..self.name.len());
        indices
            .map(kernel!(|i| self.entries[i] + self.offset))
            .to_vec()
    }
}

#[test]
fn buffers_arrive_however_they_are_held() {
    on_quick_devices(|device| {
        let mut owned = device.upload(&[1, 2, 3, 4_u32])?;
        let (shared, mut other) = (Arc::new(owned.try_clone()?), owned.try_clone()?);
        let (borrowed, part, tail) = (&*shared, shared.slice(1..), other.slice_mut(2..));
        let (unique, scale) = (&mut owned, &10_u32);
        let sums = device.range(0..2).map(kernel!(|i| {
            let digits = [shared[i], borrowed[i], part[i], tail[i], unique[i]];
            digits
                .iter()
                .fold(part.len() as u32, |sum, digit| sum * *scale + digit)
        }));
        assert_eq!(sums.to_vec()?, [311_231, 322_342]);

        let table = Table {
            entries: owned,
            offset: 5,
            name: "abc".into(),
        };
        assert_eq!(table.shifted()?, [6, 7, 8]);
        Ok(())
    });
}

#[test]
fn a_literal_is_captured_before_its_type_is_known() {
    on_quick_devices(|device| {
        let (step, half) = (3, 0.5);
        let scaled = device
            .range(0..3)
            .map(kernel!(|i| (i * step) as f32 * half));
        assert_eq!(scaled.to_vec()?, [0.0, 1.5, 3.0]);
        Ok(())
    });
}

#[test]
fn kernels_are_values() {
    fn look_up(table: &Buffer<u32>) -> Kernel<(usize,), impl Code<(usize,), Output = u32>> {
        kernel!(|i| table[i])
    }
    on_quick_devices(|device| {
        let table = device.upload(&[5, 6, 7])?;
        let (inner, count) = (look_up(&table), Count(2));
        for tuning in [Fixed(10), Fixed(20)] {
            let outer = kernel!(|i| inner.call((count - i,)) + tuning as u32);
            let expected = [7, 6, 5].map(|entry| entry + u32::from(tuning.0));
            assert_eq!(device.range(0..3).map(outer).to_vec()?, expected);
        }
        assert_eq!(device.range(1..3).map(inner).to_vec()?, [6, 7]);
        Ok(())
    });
}

#[test]
fn atomics_and_scattered_writes() {
    on_each_device(|device| {
        let host = numbers(5000, 7);
        let (mut counts, mut weights) = (device.zeros::<u64>(7)?, device.zeros::<f32>(9)?);
        let mut reversed = device.zeros::<Gain>(host.len())?;
        let mut inner = weights.slice_mut(1..8);
        let (bins, sums, slots) = (
            counts.as_atomic(),
            inner.as_atomic(),
            reversed.as_scattered(),
        );
        device.iter(&host).enumerate().for_each(kernel!(|(i, &n)| {
            bins[n as usize].fetch_add(1 << 32, Ordering::Relaxed);
            sums[n as usize].fetch_add(0.5, Ordering::Relaxed);
            if n > 0 {
                // SAFETY: each item has an element of its own.
                unsafe { slots.set(slots.len() - 1 - i, Gain::Scale(n as f32)) }
            }
        }))?;
        let count = |n| host.iter().filter(|&&other| other + 1 == n).count();
        assert!(
            counts
                .to_vec()?
                .into_iter()
                .eq((1..8).map(|n| (count(n) as u64) << 32))
        );
        assert!(
            weights
                .to_vec()?
                .into_iter()
                .eq((0..9).map(|n| count(n) as f32 / 2.0))
        );
        let gain = |&n: &u32| {
            if n > 0 {
                Gain::Scale(n as f32)
            } else {
                Gain::Off
            }
        };
        assert!(
            reversed
                .to_vec()?
                .into_iter()
                .eq(host.iter().rev().map(gain))
        );
        Ok(())
    });
}

#[test]
fn fill_takes_any_element_at_any_offset() {
    fn check<T: Data + PartialEq>(device: &Device, value: impl Fn(u8) -> T) -> Result<()> {
        let mut host = vec![value(0); 2100];
        let mut buffer = device.upload(&host)?;
        for (range, n) in [
            (0..2100, 1),
            (1..2099, 2),
            (3..4, 3),
            (16..1047, 4),
            (9..9, 5),
        ] {
            host[range.clone()].fill(value(n));
            buffer.slice_mut(range).fill(value(n))?;
            assert!(buffer.to_vec()? == host, "{buffer:?}, round {n}");
        }
        Ok(())
    }
    on_each_device(|device| check(device, |n| [n, 9, !n]));
    on_quick_devices(|device| {
        check(device, |n| n)?;
        check(device, |n| -i32::from(n))?;
        check(device, |n| [i32::from(n), -1])?;
        check(device, |n| [i32::from(n), -1, 2, 3])?;
        check(device, |n| (n % 2 == 1, u128::MAX - u128::from(n)))?;
        check(device, |n| {
            [Gain::Off, Gain::Scale(n.into())][usize::from(n % 2)]
        })?;
        check(device, |_| ())
    });
}
