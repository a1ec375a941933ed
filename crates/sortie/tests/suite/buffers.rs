//! Buffers: copies, slices, sizes and bad input.

use sortie::{Device, Error, Result};

use crate::hand_built::{Step, Twist, assert_fault};
use crate::{devices, on_each_device};

fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32)
        .map(|i| i.wrapping_mul(0x9e37_79b9))
        .collect()
}

#[test]
fn round_trips_on_both_sides_of_each_path() {
    // Inline, one slot, several slots, and several threads.
    let lengths = [
        0, 1, 3, 16_384, 16_385, 524_287, 524_288, 524_289, 5_000_003,
    ];
    let all = numbers(5_000_004);
    on_each_device(|device| {
        for len in lengths {
            let buffer = device.upload(&all[1..][..len])?;
            assert_eq!(buffer.len(), len);
            assert!(buffer.to_vec()? == all[1..][..len], "{len}");
            let mut back = vec![0; len];
            buffer.try_clone()?.copy_to_slice(&mut back)?;
            assert!(back == all[1..][..len], "{len}");
        }
        Ok(())
    });
}

#[test]
fn an_upload_is_done_with_its_source_when_it_returns() {
    on_each_device(|device| {
        for len in [100, 100_000] {
            let uploads = (0..20_u32).map(|n| device.upload(&vec![n; len]));
            for (buffer, n) in uploads.collect::<Result<Vec<_>>>()?.iter().zip(0..) {
                assert!(buffer.to_vec()? == vec![n; len]);
            }
        }
        Ok(())
    });
}

#[test]
fn reused_memory_is_cleared_by_zeros() {
    on_each_device(|device| {
        for len in [1, 15, 17, 1001] {
            drop(device.upload(&vec![0xff_u8; len])?);
            assert_eq!(device.zeros::<u8>(len)?.to_vec()?, vec![0; len]);
        }
        Ok(())
    });
}

#[test]
fn slices_copy_and_split() {
    on_each_device(|device| {
        let mut xs = device.upload(&[[1_u8; 3], [2; 3], [3; 3], [4; 3], [5; 3]])?;
        let (head, mut tail) = xs.split_at_mut(2);
        tail.slice_mut(1..).copy_from(head)?;
        xs.slice_mut(..=0).copy_from_slice(&[[9; 3]])?;
        assert_eq!(xs.to_vec()?, [[9; 3], [2; 3], [3; 3], [1; 3], [2; 3]]);
        assert_eq!(xs.slice(1..4).slice(1..).to_vec()?, [[3; 3], [1; 3]]);
        assert_eq!((xs.get(3)?, xs.get(5)?), (Some([1; 3]), None));
        xs.truncate(1);
        xs.truncate(4);
        assert_eq!(xs.to_vec()?, [[9; 3]]);
        assert_eq!(device.upload(&[[0_u8; 0]; 7])?.to_vec()?.len(), 7);
        Ok(())
    });
}

#[test]
fn bytes_move_between_any_offsets() {
    on_each_device(|device| {
        let mut rng = fastrand::Rng::with_seed(9);
        for (len, rounds) in [(40, 300), (300_000, 20)] {
            let mut model = [0, 1].map(|_| Vec::from_iter((0..len).map(|_| rng.u8(..))));
            let (mut ours, other) = (device.upload(&model[0])?, device.upload(&model[1])?);
            let ([model, source], half) = (&mut model, len / 2);
            for round in 0..rounds {
                let bytes = rng.usize(..=half);
                let [to, from] = [0, 1].map(|_| rng.usize(..=half - bytes));
                let (to, from) = (to..to + bytes, from..from + bytes);
                let (mut low, high) = ours.split_at_mut(half);
                match round % 3 {
                    0 => low
                        .slice_mut(to.clone())
                        .copy_from(high.slice(from.clone())),
                    1 => ours
                        .slice_mut(to.clone())
                        .copy_from(other.slice(from.clone())),
                    _ => (low.slice_mut(to.clone())).copy_from_slice(&source[from.clone()]),
                }?;
                match round % 3 {
                    0 => model.copy_within(half + from.start..half + from.end, to.start),
                    _ => model[to].copy_from_slice(&source[from.clone()]),
                }
                assert!(ours.slice(from.clone()).to_vec()? == model[from], "{round}");
                assert!(ours.to_vec()? == *model, "{round}");
            }
        }
        Ok(())
    });
}

#[test]
fn bad_ranges_and_lengths_are_errors() {
    on_each_device(|device| {
        let mut xs = device.upload(&[1, 2, 3_i32])?;
        let past = |start, end| Err(Error::OutOfRange { start, end, len: 3 });
        assert_eq!(xs.slice(1..4).to_vec(), past(1, 4));
        assert_eq!(xs.slice(4..).slice(0..0).to_vec(), past(4, 3));
        assert_eq!(xs.slice(..=usize::MAX).to_vec(), past(0, usize::MAX));
        assert_eq!(xs.split_at_mut(5).0.to_vec(), past(0, 5));
        let mismatch = Error::LengthMismatch { from: 2, to: 3 };
        assert_eq!(xs.copy_from_slice(&[0, 0]), Err(mismatch));
        assert_eq!(xs.to_vec()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn running_out_of_memory_is_an_error() {
    let full = |result| matches!(result, Err(Error::OutOfMemory { .. }));
    on_each_device(|device| {
        for len in [usize::MAX, 1 << 50, device.info().memory as usize / 8 + 1] {
            assert!(full(device.zeros::<u64>(len)), "{len}");
        }
        device.set_memory_limit(1000);
        let first = device.zeros::<u64>(100)?;
        assert_eq!(device.available_memory(), 200);
        assert!(full(device.zeros(100)));
        drop(first);
        assert_eq!(device.zeros::<u64>(100)?.to_vec()?, [0; 100]);
        Ok(())
    });
}

#[test]
fn offsets_above_four_gibibytes() {
    const LEN: usize = (1 << 32) + 17;
    on_each_device(|device| {
        if device.info().max_buffer < 2 * LEN as u64 {
            return Ok(());
        }
        // SAFETY: only the bytes that are written are read. The others take no pages.
        let mut bytes = unsafe { device.uninit::<u8>(LEN)? };
        let starts = [0, (1 << 31) - 1, (1 << 32) - 1, LEN - 2];
        for (start, n) in starts.into_iter().zip(1..) {
            bytes
                .slice_mut(start..start + 2)
                .copy_from_slice(&[n, !n])?;
        }
        for (start, n) in starts.into_iter().zip(1..) {
            let copy = bytes.slice(start..start + 2).try_clone()?;
            assert_eq!(copy.to_vec()?, [n, !n]);
        }
        Ok(())
    });
}

#[test]
fn copies_between_devices() -> Result<()> {
    let host = numbers(1000);
    let mut last = Device::open("cpu")?.upload(&host)?;
    for device in devices() {
        let mut next = device.zeros(host.len())?;
        next.copy_from(&last)?;
        last = next;
    }
    assert_eq!(last.to_vec()?, host);
    Ok(())
}

#[test]
fn results_on_the_host_outlive_their_buffers_and_each_other() {
    let all = numbers(700_003);
    on_each_device(|device| {
        for len in [0, 5, 70_000, 700_000] {
            let on_host = |skip: usize| device.upload(&all[skip..][..len])?.into_host();
            let kept = on_host(0)?;
            for skip in 1..=3 {
                assert!(on_host(skip)?[..] == all[skip..][..len], "{len}");
            }
            assert!(kept[..] == all[..len], "{len}");
        }
        let spoilt = Step::new(device, Twist::Fault)?.collect(&device.zeros(70_000)?, 8)?;
        assert_fault(spoilt.into_host(), 0, 8);
        Ok(())
    });
}

#[test]
fn slices_are_cast_in_place() {
    on_each_device(|device| {
        let mut bytes = device.upload(&[1_u8, 0, 2, 0, 3, 0, 4])?;
        assert_eq!(bytes.slice(2..).cast::<u16>()?.to_vec()?, [2, 3]);
        assert!(
            bytes.slice(1..).cast::<u16>().is_err() && bytes.slice(..).cast::<[u8; 0]>().is_err()
        );
        bytes
            .slice_mut(..)
            .cast::<u32>()?
            .copy_from_slice(&[0x0909_0909])?;
        assert_eq!(bytes.to_vec()?, [9, 9, 9, 9, 3, 0, 4]);
        Ok(())
    });
}
