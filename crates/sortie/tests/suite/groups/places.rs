//! Where a lane finds itself, and the memory that it shares.

use sortie::prelude::*;

use super::each_lane;
use crate::kernels::{numbers, on_quick_devices};
use crate::on_each_device;

type Triple = (usize, usize, usize);

#[test]
fn every_lane_knows_its_place() {
    each_lane!(places, |group| -> ([Triple; 4], (usize, usize), usize) {
        let triples = [
            group.index_3d(),
            group.count_3d(),
            group.lane_3d(),
            group.lanes_3d(),
        ];
        (triples, group.lane_2d(), group.count())
    });
    let cube = |(x, y, z): Triple| (0..x * y * z).map(move |i| (i % x, i / x % y, i / x / y));
    on_each_device(|device| {
        for (counts, lanes) in [
            ((3, 2, 4), (5, 3, 2)),
            ((0, 2, 1), (5, 3, 2)),
            ((2, 1, 3), (1, 1, 1)),
        ] {
            let count = cube(counts).count();
            let flat = |(x, y, z): Triple| (x, y + z * lanes.1);
            let group = |index| {
                cube(lanes).map(move |lane| ([index, counts, lane, lanes], flat(lane), count))
            };
            let expected = Vec::from_iter(cube(counts).flat_map(group));
            assert_eq!(
                places(device.groups(counts).lanes(lanes), device, expected.len())?,
                expected
            );
        }
        Ok(())
    });
}

#[test]
fn shared_arrays_start_as_zeros_and_pass_barriers() {
    each_lane!(rotate, |group| -> (u32, [u16; 3]) {
        let (lane, mut seen, mut mine) = (group.lane(), 0, [group.lane() as u16; 3]);
        for _ in 0..3 {
            let ring = group.shared::<(u32, [u16; 3])>(group.lanes());
            seen += ring.get(lane).0;
            ring.set(lane, (1, mine));
            group.barrier();
            mine = ring.get((lane + 1) % ring.len()).1;
        }
        (seen, mine)
    });
    on_each_device(|device| {
        let expected = (0..300).map(|i| (0, [(i + 3) % 100; 3]));
        assert!(
            rotate(device.groups(3).lanes(100), device, 300)?
                .into_iter()
                .eq(expected)
        );
        Ok(())
    });
}

#[test]
fn a_histogram_suits_any_size_of_group() {
    let check = |device: &Device, lanes: usize| {
        let host = numbers(10_000, 50);
        let (values, mut counts) = (device.upload(&host)?, device.zeros::<u32>(50)?);
        let totals = counts.as_atomic();
        device
            .groups(host.len().div_ceil(999))
            .lanes(lanes)
            .for_each(kernel!(|group| {
                let (bins, start) = (group.shared::<u32>(50), group.index() * 999);
                for i in group.share(start..values.len().min(start + 999)) {
                    bins.fetch_add(values[i] as usize, 1);
                }
                group.barrier();
                for bin in group.share(0..50) {
                    totals[bin].fetch_add(bins.get(bin), Ordering::Relaxed);
                }
            }))?;
        let count = |n| host.iter().filter(|&&other| other == n).count() as u32;
        assert_eq!(counts.to_vec()?, Vec::from_iter((0..50).map(count)));
        Ok(())
    };
    on_each_device(|device| check(device, device.group_lanes(256)));
    on_quick_devices(|device| check(device, 24));
}

#[test]
fn every_shared_atomic() {
    each_lane!(update, |group| -> [i64; 7] {
        let (cells, n) = (group.shared::<i64>(8), group.lane() as i64);
        cells.fetch_min(0, -n - 1);
        cells.fetch_max(1, n << 33);
        cells.fetch_or(2, 1 << n);
        cells.fetch_xor(3, n + 1);
        cells.fetch_add(4, cells.compare_exchange(5, 0, 9).is_ok().into());
        cells.fetch_add(6, cells.swap(7, 1));
        group.barrier();
        cells.fetch_and(5, 12);
        group.barrier();
        std::array::from_fn(|i| cells.get(i))
    });
    on_quick_devices(|device| {
        for n in [1, 40] {
            let expected = [-n, (n - 1) << 33, (1 << n) - 1, n, 1, 8, n - 1];
            let results = update(device.groups(1).lanes(n as usize), device, n as usize)?;
            assert_eq!(results, vec![expected; n as usize]);
        }
        Ok(())
    });
}

#[test]
fn a_group_waits_for_the_one_before_it() {
    on_quick_devices(|device| {
        if !device.info().groups_may_wait {
            return Ok(());
        }
        for broken in [usize::MAX, 70] {
            let mut sums = device.zeros::<u32>(200)?;
            let chain = sums.as_atomic();
            let launch = device.groups(200).lanes(1).for_each(kernel!(|group| {
                let (index, mut before) = (group.index(), 0);
                assert!(index != broken);
                while index > 0 && before == 0 {
                    if group.abandoned() {
                        return;
                    }
                    before = chain[index - 1].load(Ordering::Relaxed);
                }
                chain[index].store(before + 1, Ordering::Relaxed);
            }));
            match launch.and_then(|()| sums.to_vec()) {
                Ok(sums) => assert!(sums.into_iter().eq(1..=200)),
                failed => assert_eq!(crate::kernels::fault(failed).item, broken as u64),
            }
        }
        Ok(())
    });
}
