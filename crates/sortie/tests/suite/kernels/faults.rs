//! Panics in kernels, and the buffers that they spoil.

use sortie::prelude::*;
use sortie::{Fault, Result};

use super::{fault, on_quick_devices};
use crate::on_each_device;

/// Faults on every thousandth item, from `first`.
#[device]
fn spiked(item: usize, first: usize) -> u32 {
    assert!(
        item < first || !(item - first).is_multiple_of(1000),
        "spike {item}"
    );
    item as u32 % 3
}

#[test]
fn a_fault_gives_its_parts() {
    on_each_device(|device| {
        let table = device.upload(&[1, 2, 3_u8])?;
        let (line, read) = (line!(), kernel!(|i: usize| table[i / 100]));
        let expected = Fault {
            message: "index out of bounds: the len is 3 but the index is 3".into(),
            file: file!().into(),
            line,
            column: 57,
            item: 290,
        };
        assert_eq!(fault(device.range(10..9000).map(read).to_vec()), expected);
        Ok(())
    });
}

#[test]
fn every_end_names_the_lowest_item() {
    let check = |result: Result<()>, first| {
        let fault = fault(result);
        assert_eq!(
            (fault.item, fault.message),
            (first as u64, format!("spike {first}"))
        );
    };
    for first in [0, 777, 29_999] {
        let spike = kernel!(|i| spiked(i, first));
        on_each_device(|device| {
            let items = device.range(0..30_000).map(spike);
            check(items.filter(kernel!(|&n| n == 1)).to_vec().map(drop), first);
            check(items.sum::<u32>().map(drop), first);
            device.synchronize()
        });
        on_quick_devices(|device| {
            let items = device.range(0..30_000).map(spike);
            check(
                items.for_each(kernel!(|_| {})).and(device.synchronize()),
                first,
            );
            check(items.max().map(drop), first);
            check(items.collect_into(&mut vec![0; 30_000]), first);
            device.synchronize()
        });
    }
}

#[test]
fn a_panic_inside_std_points_at_its_caller() {
    on_quick_devices(|device| {
        let (line, step) = (line!(), kernel!(|i| (0..9_usize).step_by(i).count()));
        let fault = fault(device.range(0..2).map(step).to_vec());
        assert_eq!((&*fault.file, fault.line), (file!(), line));
        Ok(())
    });
}

#[test]
fn a_panic_inside_sortie_points_at_each_caller() {
    on_quick_devices(|device| {
        let bins = device.upload(&[9_u32])?;
        let read = |counts: Result<Buffer<_>>| fault(counts.and_then(|it| it.to_vec())).line;
        assert_eq!(read(bins.iter().histogram(4)), line!());
        assert_eq!(read(bins.iter().histogram(4)), line!());
        Ok(())
    });
}

#[test]
fn a_sum_overflows_as_the_profile_says() {
    on_quick_devices(|device| {
        let fits = device.upload(&[i8::MAX, 100, -100, -1])?;
        assert_eq!(fits.iter().sum::<i8>()?, 126);
        let sum = device.upload(&[100_i8; 3])?.iter().sum::<i8>();
        match cfg!(debug_assertions) {
            true => assert_eq!(fault(sum).message, "attempt to add with overflow"),
            false => assert_eq!(sum?, 44),
        }
        Ok(())
    });
}

#[test]
fn a_spoilt_buffer_passes_its_fault_on_until_it_is_overwritten() {
    type Cure<'a> = &'a dyn Fn(&mut Buffer<u32>) -> Result<()>;
    on_quick_devices(|device| {
        let items = |first: usize| device.range(0..3000).map(kernel!(|i| spiked(i, first)));
        let mut spoilt = device.zeros::<u32>(3000)?;
        let (mut later, mut total) = (device.zeros::<u32>(3000)?, device.zeros::<u32>(1)?);
        let cures: [Cure; 4] = [
            &|buffer| buffer.fill(1),
            &|buffer| buffer.copy_from_slice(&[1; 3000]),
            &|buffer| buffer.copy_from(&device.upload(&[1; 3000])?),
            &|buffer| items(3000).collect_into(buffer),
        ];
        for cure in cures {
            // The fault may or may not be known yet.
            let _ = items(5).collect_into(&mut spoilt);
            let _ = later.iter_mut().for_each(kernel!(|n| *n = spoilt[0]));
            let _ = spoilt.iter().sum_into(&mut total);
            let _ = spoilt.slice_mut(1..).fill(1);
            for buffer in [&later, &total, &spoilt, &spoilt] {
                assert_eq!(fault(buffer.to_vec()).item, 5);
            }
            assert_eq!(
                fault(spoilt.iter().filter(kernel!(|_| true)).count()).item,
                5
            );
            cure(&mut spoilt)?;
            assert_eq!(spoilt.iter().sum::<u32>()?, 3000);
            later.fill(0)?;
        }
        Ok(())
    });
}

#[test]
fn a_scattered_write_is_checked() {
    on_quick_devices(|device| {
        let mut buffer = device.zeros::<u8>(10)?;
        let slots = buffer.as_scattered();
        // SAFETY: each item has an element of its own.
        let (line, write) = (line!(), kernel!(|i| unsafe { slots.set(i, 1) }));
        let fault = fault(
            device
                .range(0..12)
                .for_each(write)
                .and(device.synchronize()),
        );
        assert_eq!((fault.line, fault.item), (line, 10));
        assert!(fault.message.ends_with("the len is 10 but the index is 10"));
        Ok(())
    });
}

#[test]
fn threads_keep_their_faults_apart() {
    on_quick_devices(|device| {
        let run = |first: usize| {
            let device = device.new_queue().unwrap();
            let items = device.range(0..20_000).map(kernel!(|i| spiked(i, first)));
            (0..10).for_each(|_| assert_eq!(fault(items.to_vec()).item, first as u64));
        };
        std::thread::scope(|scope| (1..5).for_each(|n| drop(scope.spawn(move || run(n * 999)))));
        Ok(())
    });
}
