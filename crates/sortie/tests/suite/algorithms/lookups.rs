//! Gathers, scatters and searches.

use sortie::prelude::*;

use super::{agree, cases, on_quick_devices, random};
use crate::on_each_device;

#[test]
fn the_last_source_wins_a_scatter() {
    on_each_device(|device| {
        for case @ (spread, len) in cases(device, &[1024], 5000) {
            let indices = Vec::from_iter(
                spread
                    .words(len)
                    .into_iter()
                    .map(|word| word % (len as u32 + 7)),
            );
            let mut expected = vec![(0, 0); len + 7];
            indices
                .iter()
                .enumerate()
                .for_each(|(source, &index)| expected[index as usize] = (source, 1_u8));
            let (indices, mut target) = (device.upload(&indices)?, device.zeros(len + 7)?);
            indices
                .iter()
                .enumerate()
                .map(kernel!(|(source, &index)| (index, (source, 1_u8))))
                .scatter(&mut target)?;
            agree(&target, &expected, case)?;
            let gathered = Vec::from_iter(
                indices
                    .to_vec()?
                    .into_iter()
                    .map(|index| expected[index as usize]),
            );
            agree(&indices.iter().gather(&target)?, &gathered, case)?;
        }
        Ok(())
    });
}

#[test]
fn bounds_are_partition_points() {
    on_quick_devices(|device| {
        for case @ (spread, len) in cases(device, &[64, 128], 5000) {
            let mut words = spread.words(len);
            words.sort_unstable();
            let near = |index| {
                words
                    .get(random(index) as usize % (len + 1))
                    .unwrap_or(&0)
                    .wrapping_add(index as u32 % 2)
            };
            let wanted = Vec::from_iter((0..300).map(near).chain([0, u32::MAX]));
            let lower = Vec::from_iter(
                wanted
                    .iter()
                    .map(|key| words.partition_point(|word| word < key)),
            );
            let upper = Vec::from_iter(
                wanted
                    .iter()
                    .map(|key| words.partition_point(|word| word <= key)),
            );
            let (sorted, keys) = (device.upload(&words)?, device.upload(&wanted)?);
            agree(&keys.iter().copied().lower_bounds(&sorted)?, &lower, case)?;
            agree(&keys.iter().copied().upper_bounds(&sorted)?, &upper, case)?;
            let runs = Vec::from_iter(
                lower
                    .iter()
                    .zip(upper)
                    .map(|(&lower, upper)| (lower, upper - lower)),
            );
            agree(&keys.iter().copied().equal_runs(&sorted)?, &runs, case)?;
        }
        Ok(())
    });
}
