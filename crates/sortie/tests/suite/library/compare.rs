//! Runs numbered cases on a device and natively, and reports where they differ.

use std::collections::HashMap;
use std::fmt::Debug;

use sortie::prelude::*;
use sortie::{Error, Result};
use sortie_front::{Caught, catch};

/// How many inputs are tried for each kind of panic in a case: each needs a launch to itself.
const FAULTS_OF_A_KIND: usize = 4;

/// The device that interprets the IR, which is all that most of these tests need. With
/// `SORTIE_TEST_LONG` set, every device.
pub fn few_devices() -> Vec<Device> {
    match std::env::var_os("SORTIE_TEST_LONG") {
        Some(_) => crate::devices(),
        None => vec![Device::open("cpu:ir").unwrap()],
    }
}

/// Every pair of a value from each side.
pub fn pairs<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    let with = |&a| right.iter().map(move |&b| (a, b));
    left.iter().flat_map(with).collect()
}

/// Seeded random words.
pub fn words() -> impl Iterator<Item = u64> {
    (1..).map(|i| super::digest::mix(super::digest::mix(i, i << 32), i))
}

/// Whether a fault names the test's own line. On `cpu`, the `half` crate's code names itself.
fn is_placed(file: &str) -> bool {
    file.contains("suite") || file.contains("half-")
}

pub fn compare<T: Data + Debug>(
    device: &Device,
    cases: &[&str],
    inputs: &[T],
    native: fn(u32, T) -> u64,
    launch: impl Fn(&Buffer<(u32, T)>) -> Result<Vec<u64>>,
) {
    let run = |items: &[(u32, T)]| launch(&device.upload(items)?);
    let mut wrong = Vec::new();
    for (number, case) in (0..).zip(cases) {
        let (mut items, mut expected) = (Vec::new(), Vec::new());
        let mut panics: HashMap<String, Vec<(T, String)>> = HashMap::new();
        for &input in inputs {
            match catch(|| native(number, input)) {
                Ok(digest) => {
                    items.push((number, input));
                    expected.push(digest);
                }
                Err(Caught { message, .. }) => {
                    let kind = message.replace(|c: char| !c.is_alphabetic(), "");
                    panics.entry(kind).or_default().push((input, message));
                }
            }
        }
        match run(&items) {
            Ok(got) => wrong.extend((0..got.len()).find(|&i| got[i] != expected[i]).map(|i| {
                let (input, got, expected) = (items[i].1, got[i], expected[i]);
                format!("{case} on {input:?}: {got:#x}, not {expected:#x}")
            })),
            Err(Error::Fault(fault)) => {
                let input = items[fault.item as usize].1;
                wrong.push(format!("{case} on {input:?}: {fault}"));
            }
            Err(error) if crate::lacks(device, &error) => return,
            Err(error) => panic!("{device:?}: {error}"),
        }
        for kind in panics.values() {
            for (input, message) in kind.iter().step_by(kind.len().div_ceil(FAULTS_OF_A_KIND)) {
                match run(&[(number, *input)]) {
                    Err(Error::Fault(fault))
                        if fault.message == *message && is_placed(&fault.file) => {}
                    got => wrong.push(format!("{case} on {input:?}: {got:?}, not `{message}`")),
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{device:?}:\n{}", wrong.join("\n"));
}
