//! Items that reach `host(..)`.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;

use sortie::prelude::*;

use super::{assert_says, fault, numbers, on_quick_devices};
use crate::on_each_device;

/// The digits in a number, which only the host can count from `limit` up.
#[device]
fn digits(n: u32, limit: u32) -> usize {
    if n >= limit {
        return host(|| n.to_string().len());
    }
    n.max(1).ilog10() as usize + 1
}

#[test]
fn any_share_of_the_items_may_take_it() {
    on_each_device(|device| {
        let host = numbers(5000, 2000);
        let (buffer, expected) = (device.upload(&host)?, host.iter().map(|&n| digits(n, 0)));
        for limit in [0, 1000, 1999, 2000] {
            let lengths = buffer.iter().map(kernel!(|&n| digits(n, limit)));
            assert!(lengths.to_vec()?.into_iter().eq(expected.clone()));
        }
        Ok(())
    });
}

#[test]
fn it_works_before_every_end() {
    on_quick_devices(|device| {
        let host = numbers(3000, 2000);
        let lengths = device.iter(&host).map(kernel!(|&n| digits(n, 1500)));
        let expected = Vec::from_iter(host.iter().map(|&n| digits(n, 0)));
        assert_eq!(lengths.sum::<usize>()?, expected.iter().sum::<usize>());
        let even = lengths.filter(kernel!(|n| n % 2 == 0));
        assert!(
            even.to_vec()?
                .iter()
                .eq(expected.iter().filter(|&n| n % 2 == 0))
        );
        assert_eq!(even.min()?, Some(2));

        let cells = device
            .grid(50, 40)
            .map(kernel!(|(x, y)| (y, digits((x * y) as u32, 99))));
        let row = |y| (0..50).map(move |x| (y, digits((x * y) as u32, 0)));
        assert!(cells.to_vec()?.into_iter().eq((0..40).flat_map(row)));
        Ok(())
    });
}

#[test]
fn writes_before_it_are_taken_back() {
    #[device]
    fn step(chunk: &mut [Option<u32>]) {
        chunk.rotate_left(1);
        let first = chunk[0].get_or_insert(1700);
        *first += digits(*first, 1500) as u32;
    }
    on_quick_devices(|device| {
        let mut host = Vec::from_iter(numbers(1002, 2000).iter().map(|n| n.checked_sub(99)));
        let mut buffer = device.upload(&host)?;
        buffer
            .slice_mut(1..)
            .chunks_mut(3)
            .for_each(kernel!(|chunk| step(chunk)))?;
        host[1..].chunks_mut(3).for_each(step);
        assert_eq!(buffer.to_vec()?, host);
        Ok(())
    });
}

#[test]
fn it_may_use_anything_on_the_host_and_runs_once() {
    on_quick_devices(|device| {
        let (names, calls) = (
            HashMap::from([(7, "seven"), (8, "eight!")]),
            AtomicUsize::new(0),
        );
        let (extra, suffix, scale) = (device.upload(&[0, 100_usize])?, &String::from("th"), 2);
        let mut total = device.zeros::<usize>(1)?;
        let sum = total.as_atomic();
        device.range(0..9).for_each(kernel!(|i| {
            let length = match i {
                0..7 => 1,
                _ => host(|| {
                    calls.fetch_add(1, Ordering::SeqCst);
                    scale * format!("{}{suffix}", names[&i]).len() + extra[i - 7]
                }),
            };
            sum[0].fetch_add(length, Ordering::Relaxed);
        }))?;
        assert_eq!(calls.into_inner(), 2);
        assert_eq!(total.to_vec()?, [7 + 14 + 116]);
        Ok(())
    });
}

#[test]
fn the_lowest_fault_wins_wherever_it_is() {
    on_quick_devices(|device| {
        let mut results = device.zeros::<usize>(1000)?;
        for (on_host, on_device) in [(100, 200), (200, 100)] {
            let items = device.range(0..1000).map(kernel!(|i| match i % 100 {
                _ if i == on_device => panic!("device"),
                0 => host(|| if i == on_host { panic!("host") } else { i }),
                _ => i,
            }));
            let first = fault(items.collect_into(&mut results));
            let place = if on_host < on_device {
                "host"
            } else {
                "device"
            };
            assert_eq!((first.item, &*first.message), (100, place));
            assert_eq!(fault(results.to_vec()), first);
        }
        Ok(())
    });
}

#[test]
fn what_cannot_be_taken_back_is_refused() {
    on_each_device(|device| {
        let mut buffer = device.zeros::<usize>(4)?;
        let counts = buffer.as_atomic();
        let after_atomic = device.range(0..4).for_each(kernel!(|i| {
            digits(counts[i].fetch_add(1, Ordering::Relaxed) as u32, 0);
        }));
        assert_says(after_atomic, "may come before `host(..)`");
        let in_group = kernel!(|group: Group| _ = digits(group.index() as u32, 2));
        assert_says(device.groups(4).for_each(in_group), "group kernel");
        assert_eq!(buffer.to_vec()?, [0; 4]);
        Ok(())
    });
    on_quick_devices(|device| {
        let mut buffer = device.zeros::<usize>(4)?;
        let slots = buffer.as_scattered();
        let after_scatter = device.range(0..4).for_each(kernel!(|i| {
            // SAFETY: each item has an element of its own.
            unsafe { slots.set(i, 1) };
            digits(i as u32, 2);
        }));
        assert_says(after_scatter, "could not be taken back");
        Ok(())
    });
}
