//! Reductions, scans and exchanges between the lanes of a group.

use sortie::prelude::*;

use super::each_lane;
use crate::kernels::on_quick_devices;
use crate::on_each_device;

/// A hash of some numbers in order, and the factor that makes room for it in another.
type Run = (u32, u64);

const EMPTY: Run = (0, 1);

#[device]
fn run_of(lane: usize) -> Run {
    (lane as u32 + 1, 31)
}

/// Associative, but not commutative.
#[device]
fn join(a: Run, b: Run) -> Run {
    (
        a.0.wrapping_mul(b.1 as u32).wrapping_add(b.0),
        a.1.wrapping_mul(b.1),
    )
}

fn joined(lanes: std::ops::Range<usize>) -> Run {
    lanes.map(run_of).fold(EMPTY, join)
}

#[test]
fn a_group_reduces_and_scans_in_order() {
    each_lane!(combine, |group| -> [Run; 5] {
        let mine = run_of(group.index() * group.lanes() + group.lane());
        let (before, all) = group.exclusive_scan(mine, EMPTY, join);
        let (total, through) = (group.reduce(mine, join), group.inclusive_scan(mine, join));
        [total, through, before, all, group.broadcast(mine, 37)]
    });
    let check = |device: &Device, lanes: usize| {
        let expected = (0..2 * lanes).map(|lane| {
            let first = lane / lanes * lanes;
            let (all, through) = (joined(first..first + lanes), joined(first..lane + 1));
            [
                all,
                through,
                joined(first..lane),
                all,
                run_of(first + 37 % lanes),
            ]
        });
        let results = combine(device.groups(2).lanes(lanes), device, 2 * lanes)?;
        assert_eq!(results, Vec::from_iter(expected));
        Ok(())
    };
    on_each_device(|device| check(device, 64));
    on_quick_devices(|device| {
        [1, 8, 192]
            .into_iter()
            .try_for_each(|lanes| check(device, lanes))
    });
}

#[test]
fn teams_have_answers_of_their_own() {
    type Answers = ([usize; 8], [Run; 3], u64, [bool; 2]);

    #[device]
    fn answers(group: Group, most: usize) -> Answers {
        let (team, lane) = (group.team(most), group.lane());
        let (voted, mine) = (lane % 11 == 0, run_of(lane));
        let (up, down) = (team.shuffle_up(lane, 1), team.shuffle_down(lane, 3));
        let (third, mirror) = (team.shuffle(lane, 2), team.shuffle_xor(lane, 5));
        let (earlier, votes) = team.rank(voted);
        let numbers = [
            team.lanes(),
            team.index(),
            up,
            down,
            third,
            mirror,
            earlier,
            votes,
        ];
        let before = team.exclusive_scan(mine, EMPTY, join).0;
        let runs = [
            team.reduce(mine, join),
            team.inclusive_scan(mine, join),
            before,
        ];
        (
            numbers,
            runs,
            team.ballot(voted),
            [team.any(voted), team.all(lane < 20)],
        )
    }
    each_lane!(sizes, |group| -> [Answers; 3] {
        [answers(group, 8), answers(group, 16), answers(group, 64)]
    });
    on_each_device(|device| {
        let results = sizes(device.groups(2).lanes(64), device, 128)?;
        let subgroup = device.target().subgroup_lanes(64) as usize;
        for (index, results) in results.into_iter().enumerate() {
            for (result, size) in results
                .into_iter()
                .zip([8, 16, 64].map(|n| subgroup.min(n)))
            {
                let (lane, own) = (index % 64, index % size);
                let (first, at) = (lane - own, |other: usize| lane - own + other % size);
                let votes = |end| (first..end).filter(|lane| lane % 11 == 0);
                let (earlier, all) = (votes(lane).count(), votes(first + size).count());
                let (up, down) = (at(own + size - 1), at(own + 3));
                let numbers = [
                    size,
                    index / size,
                    up,
                    down,
                    at(2),
                    at(own ^ 5),
                    earlier,
                    all,
                ];
                let runs = [first + size, lane + 1, lane].map(|end| joined(first..end));
                let ballot = votes(first + size).map(|lane| 1 << (lane - first)).sum();
                assert_eq!(
                    result,
                    (numbers, runs, ballot, [all > 0, first + size <= 20])
                );
            }
        }
        Ok(())
    });
}
