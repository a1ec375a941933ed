//! The queue: order, faults that pass from launch to launch, threads and several queues.

use std::thread;

use sortie::launch::Access;
use sortie::{Device, Error, Result};

use crate::hand_built::{Step, Twist, assert_fault};
use crate::{is_rerun, on_each_device, rerun};

/// Ones, but for zeros from item 700 on.
fn bad_input(device: &Device) -> Result<sortie::Buffer<u32>> {
    device.upload(&[vec![1; 700], vec![0; 4300]].concat())
}

#[test]
fn launches_take_slices_and_arguments_of_any_size() {
    on_each_device(|device| {
        for twist in [Twist::None, Twist::LargeArguments] {
            let step = Step::new(device, twist)?;
            let (from, mut to) = (device.upload(&[1, 2, 3, 4])?, device.zeros(4)?);
            step.run(to.slice_mut(1..3), from.slice(2..), 10)?;
            step.run(to.slice_mut(3..), from.slice(..1), 20)?;
            step.run(to.slice_mut(..0), from.slice(..0), 30)?;
            assert_eq!(to.to_vec()?, [0, 13, 14, 21]);
        }
        Ok(())
    });
}

#[test]
fn a_fault_passes_down_a_chain_until_it_is_overwritten() {
    on_each_device(|device| {
        let (checked, plain) = (
            Step::new(device, Twist::Fault)?,
            Step::new(device, Twist::None)?,
        );
        let (input, bystander) = (bad_input(device)?, device.upload(&[5])?);
        let mut first = checked.collect(&input, 1)?;
        let copy = first.try_clone()?;
        let third = plain.collect(&copy, 2)?;
        let spared = plain.collect(&bystander, 3)?;
        assert_fault(third.to_vec(), 700, 1);
        assert_eq!(spared.to_vec()?, [8]);
        assert_fault(copy.get(0), 700, 1);
        assert_fault(first.copy_to_slice(&mut [0; 5000]), 700, 1);
        assert_fault(plain.collect(&first, 4), 700, 1);

        let _ = first.slice_mut(1..).copy_from_slice(&[0; 4999]);
        assert_fault(first.to_vec(), 700, 1);
        plain.run(&mut first, &input, 6)?;
        assert_eq!(first.slice(699..701).to_vec()?, [7, 6]);
        device.synchronize()
    });
}

#[test]
fn a_wait_reports_its_own_fault_or_else_the_oldest() {
    on_each_device(|device| {
        let (checked, input) = (Step::new(device, Twist::Fault)?, bad_input(device)?);
        let (older, newer) = (checked.collect(&input, 1)?, checked.collect(&input, 2)?);
        assert_fault(newer.to_vec(), 700, 2);
        device.synchronize()?;
        assert_fault(older.to_vec(), 700, 1);

        checked.collect(&input, 3)?;
        checked.collect(&input, 4)?;
        assert_fault(input.get(0), 700, 3);
        assert_eq!(input.get(0)?, Some(1));
        Ok(())
    });
}

#[test]
fn a_fault_outlives_more_launches_than_there_are_records() {
    on_each_device(|device| {
        let checked = Step::new(device, Twist::Fault)?;
        let spoilt = checked.collect(&bad_input(device)?, 9)?;
        let (mut a, mut b) = (device.upload(&[1])?, device.zeros(1)?);
        for _ in 0..10_000 {
            checked.run(&mut b, &a, 1)?;
            checked.run(&mut a, &b, 2)?;
        }
        assert_fault(device.synchronize(), 700, 9);
        assert_eq!(a.to_vec()?, [30_001]);
        assert_fault(spoilt.to_vec(), 700, 9);
        Ok(())
    });
}

/// This process's memory in KiB, where the system tells it.
fn resident() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .split_once("VmRSS:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// `SORTIE_TEST_LAUNCHES` makes it longer.
#[test]
fn sixteen_threads_share_a_device_in_flat_memory() {
    if !is_rerun() {
        return print!("{}", rerun(&[]));
    }
    let launches = std::env::var("SORTIE_TEST_LAUNCHES").map_or(3200, |n| n.parse().unwrap());
    on_each_device(|device| {
        let step = Step::new(device, Twist::Fault)?;
        let count = |start: u32, rounds: u32| -> Result<()> {
            let mut xs = device.upload(&[start; 10])?;
            for round in 1..=rounds {
                xs = step.collect(&xs, 1)?;
                if round % 20 == 0 {
                    assert_eq!(xs.to_vec()?, [start + round; 10]);
                }
            }
            Ok(())
        };
        let memory_after = |rounds| {
            thread::scope(|scope| {
                for start in 1..=16 {
                    scope.spawn(move || count(1000 * start, rounds).unwrap());
                }
            });
            resident().unwrap_or(0)
        };
        let (before, rounds) = (memory_after(100), launches / 160);
        for tenth in 1..=10 {
            let (after, done) = (memory_after(rounds), 16 * rounds * tenth);
            println!("{before} KiB before {done} launches, and {after} after");
            assert!(after < before + 16_000);
        }
        Ok(())
    });
}

#[test]
fn queues_stay_ordered_where_they_share_a_buffer() {
    on_each_device(|device| {
        let other = device.new_queue()?;
        let (here, there) = (
            Step::new(device, Twist::Fault)?,
            Step::new(&other, Twist::Fault)?,
        );
        let mut xs = device.upload(&vec![1; 20_000])?;
        for _ in 0..10 {
            // Each drop frees memory that the other queue may still be reading.
            xs = there.collect(&xs, 1)?;
            xs = here.collect(&xs, 2)?;
        }
        assert!(xs.to_vec()? == vec![31; 20_000]);

        let spoilt = there.collect(&bad_input(device)?, 5)?;
        device.synchronize()?;
        assert_fault(here.collect(&spoilt, 1), 700, 5);
        assert_fault(other.synchronize(), 700, 5);
        Ok(())
    });
}

#[test]
fn buffers_of_two_devices_do_not_mix() -> Result<()> {
    let (cpu, other) = (Device::open("cpu")?, Device::open("cpu:ir")?);
    let step = Step::new(&cpu, Twist::None)?;
    let error = step.collect(&other.upload(&[1])?, 1).unwrap_err();
    assert!(matches!(error, Error::MixedDevices { .. }), "{error}");
    assert_eq!(step.collect(&cpu.upload(&[1])?, 1)?.to_vec()?, [2]);
    Ok(())
}

#[test]
fn native_code_follows_the_rules_of_a_launch() -> Result<()> {
    let cpu = Device::open("cpu")?;
    let (a, b) = (cpu.upload(&[1_u8])?, cpu.upload(&[2_u8])?);
    let error = Err(Error::InvalidArgument("no".into()));
    let write = [a.region().bind(Access::Write)];
    assert_eq!(cpu.run_native(&write, || error.clone()), error);
    let pass = [
        a.region().bind(Access::Read),
        b.region().bind(Access::Overwrite),
    ];
    assert_eq!(cpu.run_native(&pass, || unreachable!()), error);
    assert_eq!(b.to_vec().map(drop), error);
    cpu.run_native(&pass[1..], || Ok(()))?;
    assert_eq!(b.to_vec()?, [2]);
    Ok(())
}
