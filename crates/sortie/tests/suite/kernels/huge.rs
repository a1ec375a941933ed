//! More items than 32 bits can count, which only a GPU gets through in good time.

use sortie::Kind;
use sortie::prelude::*;

use super::fault;
use crate::on_each_device;

const LEN: usize = (1 << 32) + 17;

#[test]
fn more_than_four_billion_items() {
    on_each_device(|device| {
        let info = device.info();
        if info.kind == Kind::Cpu
            || info.max_buffer < 2 * LEN as u64
            || info.memory < 4 * LEN as u64
        {
            return Ok(());
        }
        let mut bytes = device.zeros::<u8>(LEN)?;
        bytes.slice_mut(1..).fill(2)?;
        (bytes.iter_mut().enumerate()).for_each(kernel!(|(i, byte)| *byte += (i % 251) as u8))?;
        for end in [1 << 31, 1 << 32, LEN - 4] {
            let expected = Vec::from_iter((end - 4..end + 4).map(|i| 2 + (i % 251) as u8));
            assert_eq!(bytes.slice(end - 4..end + 4).to_vec()?, expected);
        }
        let matches = bytes.iter().enumerate();
        let matches = matches.filter(kernel!(|&(i, &byte)| byte == 2 + (i % 251) as u8));
        assert_eq!(matches.count()?, LEN - 1);

        let rare = device
            .range(0..LEN)
            .filter(kernel!(|i| i % (1 << 30) == 16));
        assert_eq!(rare.to_vec()?, Vec::from_iter((16..LEN).step_by(1 << 30)));
        let last = device
            .grid(70_001, 70_001)
            .map(kernel!(|(x, y)| (y, x)))
            .max()?;
        assert_eq!(last, Some((70_000, 70_000)));

        let beyond = device
            .range(0..LEN + 9)
            .map(kernel!(|i| u64::from(bytes[i])));
        let fault = fault(beyond.sum::<u64>());
        assert_eq!(fault.item, LEN as u64);
        assert!(fault.message.ends_with(&format!("the index is {LEN}")));
        Ok(())
    });
}

#[test]
fn indices_above_four_billion() {
    on_each_device(|device| {
        for start in [(1 << 31) - 300, LEN - 300, usize::MAX - 600] {
            let indices = device.range(start..start + 600).map(kernel!(|i| i / 3));
            assert!(
                indices
                    .to_vec()?
                    .into_iter()
                    .eq((start..start + 600).map(|i| i / 3))
            );
        }
        Ok(())
    });
}
