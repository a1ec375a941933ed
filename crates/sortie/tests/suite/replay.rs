//! Graphs, and the timeline of `SORTIE_PROFILE`.

use std::thread::sleep;
use std::time::Duration;

use sortie::prelude::*;
use sortie::{Kind, Result};

use crate::hand_built::{Step, Twist, assert_fault};
use crate::{devices, foreign, is_rerun, is_short, on_each_device, rerun};

#[test]
fn a_replay_takes_new_scalars_buffers_and_shapes() {
    on_each_device(|device| {
        let steps =
            [Twist::Fault, Twist::None, Twist::LargeArguments].map(|it| Step::new(device, it));
        let [checked, plain, large] = steps.map(Result::unwrap);
        let mut add = foreign::kernels(device)?
            .map(|it| it.kernel("add"))
            .transpose()?;
        let (mut a, mut b) = (device.upload(&[1_u32; 300])?, device.zeros(300)?);
        let (mut graph, mut expected) = (device.graph(), 1);
        for n in 0..40 {
            graph.run(|| {
                if let Some(add) = &mut add {
                    // SAFETY: both buffers have this many elements.
                    unsafe { add.bind((&mut b, &a, n))?.launch(300)? };
                    a.copy_from(&b)?;
                    expected += n;
                }
                for _ in 0..1 + n / 15 {
                    checked.run(&mut b, &a, n)?;
                    plain.run(&mut a, &b, 2)?;
                    expected += n + 2;
                }
                if n % 7 == 6 {
                    a = large.collect(&plain.collect(&a, 0)?, 0)?;
                    assert_eq!(a.get(299)?, Some(expected));
                }
                Ok(())
            })?;
        }
        assert_eq!(a.to_vec()?, [expected; 300]);
        Ok(())
    });
}

#[test]
fn a_fault_in_one_replay_spoils_only_what_follows_from_it() {
    on_each_device(|device| {
        let checked = Step::new(device, Twist::Fault)?;
        let inputs = [device.upload(&[1, 1])?, device.upload(&[1, 0])?];
        let (mut graph, mut between) = (device.graph(), device.zeros(2)?);
        let mut results = Vec::new();
        for n in 0..5 {
            let mut result = device.zeros(2)?;
            graph.run(|| {
                checked.run(&mut between, &inputs[usize::from(n == 2)], n)?;
                checked.run(&mut result, &between, 10)
            })?;
            results.push(result);
        }
        assert_fault(device.synchronize(), 1, 2);
        for (result, n) in results.iter().zip(0..) {
            match n {
                2 => assert_fault(result.to_vec(), 1, 2),
                _ => assert_eq!(result.to_vec()?, [11 + n; 2]),
            }
        }
        Ok(())
    });
}

#[test]
fn a_profile_holds_launches_copies_and_compiles() -> Result<()> {
    if is_rerun() {
        for device in devices() {
            let mut xs = device.upload(&[1_u32])?;
            xs.iter_mut().for_each(kernel!(|x| *x += 2))?;
            assert_eq!(xs.to_vec()?, [3]);
        }
        return Ok(());
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    rerun(&[("SORTIE_PROFILE", file.path().to_str().unwrap())]);
    let trace: serde_json::Value = serde_json::from_reader(&file).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |kind| events.iter().filter(|event| event["cat"] == kind).count();
    let devices = devices().len();
    assert_eq!(count("launch"), devices);
    assert!(count("copy") >= 2 * devices && count("compile") >= devices - 1);
    for launch in events.iter().filter(|event| event["cat"] == "launch") {
        assert!(
            launch["name"].as_str().unwrap().contains("for_each"),
            "{launch}"
        );
        assert!(
            (0.0..1e8).contains(&launch["dur"].as_f64().unwrap()),
            "{launch}"
        );
        assert!(launch["ts"].as_f64() > Some(0.0), "{launch}");
    }
    Ok(())
}

#[test]
fn each_kernel_in_a_replay_sees_all_that_the_last_one_wrote() {
    const LEN: usize = 20_000;
    on_each_device(|device| {
        let rounds = if device.info().kind == Kind::Cpu {
            1
        } else {
            200
        };
        let step = Step::new(device, Twist::None)?;
        let mut expected = Vec::from_iter(0..LEN as u32);
        let (mut a, mut b) = (device.upload(&expected)?, device.zeros(LEN)?);
        let mut graph = device.graph();
        // Each turn rotates the elements, so that they move from group to group.
        let mut turn = || {
            step.run(b.slice_mut(..LEN - 7001), a.slice(7001..), 1)?;
            step.run(b.slice_mut(LEN - 7001..), a.slice(..7001), 1)?;
            step.run(&mut a, &b, 2)
        };
        for _ in 0..rounds {
            graph.run(|| (0..10).try_for_each(|_| turn()))?;
        }
        expected.rotate_left(7001 * 10 * rounds % LEN);
        expected.iter_mut().for_each(|x| *x += 30 * rounds as u32);
        assert!(a.to_vec()? == expected);
        Ok(())
    });
}

#[test]
fn a_long_burst_runs_in_order_with_each_launch_s_own_arguments() {
    const LEN: usize = 3000;
    on_each_device(|device| {
        let rounds = match device.info().kind {
            Kind::Cpu => 40,
            _ if is_short() => 1000,
            _ => 10_000,
        };
        let step = Step::new(device, Twist::None)?;
        let mut expected = Vec::from_iter(0..LEN as u32);
        let (mut a, mut b) = (device.upload(&expected)?, device.zeros(LEN)?);
        for round in 0..rounds {
            let (turn, add) = (1 + round % 13, round as u32 % 5);
            step.run(b.slice_mut(..LEN - turn), a.slice(turn..), add)?;
            step.run(b.slice_mut(LEN - turn..), a.slice(..turn), add)?;
            match round % 1000 {
                // The loop changes its shape, pauses, and frees memory.
                0..900 => step.run(&mut a, &b, 0)?,
                999 => a = b.try_clone().inspect(|_| sleep(Duration::from_millis(1)))?,
                _ => a.copy_from(&b)?,
            }
            expected.rotate_left(turn);
            expected.iter_mut().for_each(|x| *x += add);
        }
        assert!(a.to_vec()? == expected);
        Ok(())
    });
}
