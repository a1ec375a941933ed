//! Faults in groups, and kernels and launches that are refused.

use sortie::prelude::*;

use super::each_lane;
use crate::kernels::{assert_says, fault};
use crate::on_each_device;

#[test]
fn a_fault_before_a_barrier_never_hangs() {
    on_each_device(|device| {
        let empty = device.zeros::<u32>(0)?;
        let cases = [
            (0, "64 but the index is 70"),
            (1, "4 but the index is 7"),
            (2, "0 but the index is 0"),
        ];
        for (case, text) in cases.into_iter().chain([(3, "")]) {
            let mut totals = device.zeros::<u32>(1)?;
            let total = totals.as_atomic();
            let launch = device.groups(9).lanes(64).for_each(kernel!(|group| {
                let (tile, local, lane) = (group.shared::<u32>(64), [1; 4], group.lane());
                let fails = if group.index() >= 5 && lane == 7 {
                    case
                } else {
                    3
                };
                let value = match fails {
                    0 => tile.get(10 * lane),
                    1 => local[lane],
                    2 => empty[lane - 7],
                    _ => 1,
                };
                tile.set(lane, value);
                group.barrier();
                let sum = group.reduce(tile.get(63 - lane), |a, b| a + b);
                total[0].fetch_max(sum, Ordering::Relaxed);
            }));
            let result = launch.and_then(|()| totals.to_vec());
            if case == 3 {
                assert_eq!(result?, [64]);
                continue;
            }
            let fault = fault(result);
            assert!(fault.message.ends_with(text), "{fault}");
            assert_eq!((fault.item, &*fault.file), (5, file!()));
        }
        Ok(())
    });
}

#[test]
fn lanes_that_could_miss_each_other_are_refused() {
    each_lane!(uneven_barrier, |group| -> () {
        for _ in 0..group.lane() {
            group.barrier();
        }
    });
    each_lane!(uneven_shuffle, |group| -> usize {
        match group.lane() % 2 {
            0 => group.subgroup().shuffle(group.lane(), 1),
            _ => 0,
        }
    });
    each_lane!(uneven_count, |group| -> () {
        let (mut rounds, mut rest) = (0, group.lane());
        while rest > 0 {
            (rounds, rest) = (rounds + 1, rest / 3);
        }
        for _ in 0..rounds {
            group.barrier();
        }
    });
    each_lane!(uneven_choice, |group| -> () {
        let (tile, mut rounds) = (group.shared::<u32>(64), group.count());
        if group.lane() < 9 {
            tile.set(group.lane(), 1);
            rounds = 7;
        }
        for _ in 0..rounds {
            group.barrier();
        }
    });
    on_each_device(|device| {
        let groups = device.groups(1).lanes(64);
        assert_says(uneven_count(groups, device, 64), "a barrier is under");
        assert_says(uneven_choice(groups, device, 64), "a barrier is under");
        assert_says(
            uneven_barrier(groups, device, 64),
            "a barrier is under a condition",
        );
        assert_says(
            uneven_shuffle(groups, device, 64),
            "subgroup operation is under",
        );
        Ok(())
    });
}

#[test]
fn bad_sizes_are_errors() {
    each_lane!(total, |group| -> u32 { group.reduce(1, |a, b| a + b) });
    each_lane!(varying, |group| -> u32 {
        group.shared::<u32>(group.index()).get(0)
    });
    each_lane!(vast, |group| -> u32 {
        group.shared::<u32>(1 << 28).get(group.lane())
    });
    on_each_device(|device| {
        let groups = device.groups(1);
        assert_says(
            total(groups.lanes(0), device, 1),
            "cannot have 0 by 1 by 1 lanes",
        );
        assert_says(
            total(groups.lanes((64, 64)), device, 1),
            "cannot have 64 by 64",
        );
        assert_says(total(groups.lanes(usize::MAX), device, 1), "cannot have");
        assert_says(
            total(device.groups((1 << 40, 1 << 40)), device, 1),
            "too many",
        );
        assert_says(
            total(groups.lanes(50), device, 50),
            "does not divide into subgroups",
        );
        assert_says(varying(groups, device, 256), "must be a constant");
        assert_says(vast(groups, device, 256), "shared memory");
        Ok(())
    });
}
