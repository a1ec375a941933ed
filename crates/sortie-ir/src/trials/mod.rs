//! Tests of the passes that must keep a kernel's meaning: random kernels run before and after.

mod generator;
mod machine;

use crate::optimise::hasten;
use crate::passes::parts;
use crate::{Kernel, Shape, narrow, optimise, split_wide};
use generator::Random;

/// More are tried when `SORTIE_TRIALS` gives a number.
const TRIALS: u64 = 1500;

fn seeds() -> std::ops::Range<u64> {
    let trials = std::env::var("SORTIE_TRIALS").ok();
    0..trials
        .and_then(|count| count.parse().ok())
        .unwrap_or(TRIALS)
}

/// Checks each of some passes, one after another, on random kernels.
fn compare(wide: bool, passes: &[fn(&mut Kernel)]) {
    for seed in seeds() {
        let mut original = generator::kernel(seed, wide);
        if seed % 3 == 0 {
            original.shape = Shape::Groups { lanes: 1 };
        }
        original.validate().expect("the generator keeps the rules");
        let run = |kernel: &Kernel| -> Vec<_> {
            let run = |input| machine::run(kernel, None, &mut Random(seed << 8 | input));
            (0..12).map(run).collect()
        };
        let (expected, mut kernel) = (run(&original), original.clone());
        for (step, pass) in passes.iter().enumerate() {
            let before = kernel.clone();
            pass(&mut kernel);
            let verdict = kernel.validate();
            assert!(
                verdict.is_ok() && run(&kernel) == expected,
                "seed {seed}, pass {step}: {verdict:?}\n{before}\nbecame\n{kernel}"
            );
        }
    }
}

#[test]
fn optimising_and_cutting_into_parts_keep_results_and_faults() {
    compare(
        false,
        &[optimise, narrow, |kernel| parts::cut_into(kernel, 7)],
    );
}

#[test]
fn splitting_wide_integers_keeps_results_and_faults() {
    let split = |kernel: &mut Kernel| {
        split_wide(kernel);
        kernel.walk(|stmt| stmt.for_each_operand(|value| assert!(kernel.ty(value).bits() < 128)));
    };
    compare(true, &[optimise, split, narrow]);
}

#[test]
fn a_swift_twin_gives_the_same_where_it_may_run() {
    let mut compared = 0;
    for seed in seeds() {
        let mut kernel = generator::kernel(seed, false);
        kernel.narrow = true;
        optimise(&mut kernel);
        let Some((mut twin, precondition)) = hasten(&kernel) else {
            continue;
        };
        narrow(&mut twin);
        for input in 0..40 {
            let run = |kernel, test| machine::run(kernel, test, &mut Random(seed << 8 | input));
            if let outcome @ Some(_) = run(&twin, Some(&precondition)) {
                let same = outcome == run(&kernel, None);
                assert!(same, "seed {seed}:\n{kernel}\nbecame\n{twin}");
                compared += 1;
            }
        }
    }
    assert!(compared > 200, "only {compared} runs were swift");
}
