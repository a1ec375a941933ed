//! More than 2^32 items, on a GPU that has room for them. The results are checked there.

use sortie::prelude::*;
use sortie::{Kind, Result};

use super::random;
use crate::on_each_device;

const LEN: usize = (1 << 32) + 4099;

/// The checks take turns, since each takes much of the memory.
#[test]
fn algorithms_count_past_32_bits() {
    on_each_device(|device| {
        let info = device.info();
        if info.kind != Kind::Discrete || info.memory < 64 << 30 || info.max_buffer < 18 << 30 {
            return Ok(());
        }
        let mut bytes = device
            .range(0..LEN)
            .map(kernel!(|index| random(index) as u8))
            .collect()?;
        scans(device)?;
        selections(&bytes)?;
        moves(device, &bytes)?;
        sorts(device, &mut bytes)
    });
}

fn scans(device: &Device) -> Result<()> {
    let (ones, add) = (
        device.range(0..LEN).map(kernel!(|_| 1_u16)),
        kernel!(|a: u16, b: u16| a.wrapping_add(b)),
    );
    let wrong = ones
        .exclusive_scan(0, add)?
        .iter()
        .enumerate()
        .position(kernel!(|(index, &sum)| sum != index as u16))?;
    assert_eq!(wrong, None);
    assert_eq!(
        ones.segmented_reduce(&device.upload(&[1, LEN - 9, LEN])?, 0, add)?
            .to_vec()?,
        [4089, 9]
    );
    assert_eq!(
        device
            .range(0..LEN)
            .position(kernel!(|index| index > LEN - 3))?,
        Some(LEN - 2)
    );
    assert_eq!(
        device
            .range(0..LEN)
            .max_by_key(kernel!(|index| index % 2))?,
        Some(LEN - 2)
    );
    assert_eq!(ones.histogram(2)?.to_vec()?, [0, LEN]);
    Ok(())
}

fn selections(bytes: &Buffer<u8>) -> Result<()> {
    let (kept, rest) = bytes.iter().copied().partition(kernel!(|&byte| byte > 0))?;
    assert_eq!(kept.len() + rest.len(), LEN);
    assert_eq!(
        rest.iter().filter(kernel!(|&&byte| byte == 0)).count()?,
        rest.len()
    );
    let tail = Vec::from_iter(
        (LEN - 500..LEN)
            .map(|index| random(index) as u8)
            .filter(|&byte| byte > 0),
    );
    assert_eq!(kept.slice(kept.len() - tail.len()..).to_vec()?, tail);
    Ok(())
}

fn moves(device: &Device, bytes: &Buffer<u8>) -> Result<()> {
    let mut reversed = device.zeros::<u8>(LEN)?;
    bytes
        .iter()
        .enumerate()
        .map(kernel!(|(index, &byte)| (LEN - 1 - index, byte)))
        .scatter(&mut reversed)?;
    let again = device
        .range(0..LEN)
        .map(kernel!(|index| LEN - 1 - index))
        .gather(&reversed)?;
    assert!(again.iter().zip(bytes).all(kernel!(|(a, b)| a == b))?);
    Ok(())
}

fn sorts(device: &Device, bytes: &mut Buffer<u8>) -> Result<()> {
    let counts = bytes.iter().histogram(256)?.to_vec()?;
    bytes.sort()?;
    let (keys, lengths) = bytes.run_lengths()?;
    assert_eq!(
        (keys.to_vec()?, lengths.to_vec()?),
        (Vec::from_iter(0..=255), counts.clone())
    );
    assert_eq!(bytes.deduped()?.len(), 256);
    let last = device
        .iter(&[255_u8])
        .copied()
        .equal_runs(&*bytes)?
        .to_vec()?;
    assert_eq!(last, [(LEN - counts[255], counts[255])]);
    Ok(())
}
