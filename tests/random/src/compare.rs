//! Runs one program natively and on a device, and compares values and faults.

use fastrand::Rng;
use sortie::build::{Builder, Built, Var};
use sortie::prelude::*;
use sortie::{Error, Result};
use sortie_front::{Caught, catch};

use crate::support::Input;

const ITEMS: usize = 256;
/// How many times a program is launched on items of which some panic.
const FAULTS: usize = 4;
const TABLE: [u32; 7] = [0, 1, u32::MAX, 1 << 31, 5, 0x1234_5678, 255];

type Arguments<'a> = (Var<Input>, Var<&'a [u32]>);

/// One random program.
pub struct Case {
    pub seed: u64,
    pub native: fn(&Input, &[u32]) -> u64,
    /// Through the builder, so that rustc compiles one launch for all the programs.
    pub call: for<'a> fn(&mut Builder<'a>, Arguments<'a>) -> Var<u64>,
}

/// A word that is often at an edge of some integer or float type.
fn word(rng: &mut Rng) -> u64 {
    const FLOATS: [f64; 10] = [
        0.5,
        1.0,
        2.5,
        255.5,
        2e9,
        4.3e9,
        1e19,
        1e-40,
        f64::INFINITY,
        f64::NAN,
    ];
    let float = FLOATS[rng.usize(..FLOATS.len())] * if rng.bool() { 1.0 } else { -1.0 };
    match rng.u8(..8) {
        0 | 1 => rng.u64(..10),
        2 => rng.i64(-4..0) as u64,
        3 => (1_u64 << [7, 8, 15, 16, 31, 32, 63][rng.usize(..7)]) - rng.u64(..2),
        4 => (float as f32).to_bits().into(),
        5 => float.to_bits(),
        _ => rng.u64(..),
    }
}

/// For each word of the input, a mask of the bits that vary, and the rest. The optimiser sees both.
type Known = [(u64, u64); 4];

fn narrowed(input: Input, known: Known) -> Input {
    std::array::from_fn(|i| input[i] & known[i].0 | known[i].1)
}

impl Case {
    fn launch(&self, device: &Device, known: Known, inputs: &[Input]) -> Result<Vec<u64>> {
        let (inputs, table) = (device.upload(inputs)?, device.upload(&TABLE)?);
        let program = Built::new(|b, (input,): (Var<Input>,)| {
            let words = std::array::from_fn(|i| {
                let operands = (input, b.constant(i), b.constant(known[i]));
                b.call(
                    operands,
                    kernel!(|input, i, (mask, rest)| input[i] & mask | rest),
                )
            });
            let arguments = (b.array(words), b.capture(&table));
            (self.call)(b, arguments)
        });
        let results = inputs.iter().map(kernel!(|&input| program.call((input,))));
        results.to_vec()
    }

    /// Gives how many faults were compared, or the first difference. Each variant after the first
    /// is another kernel, in which some bits of the input are constants. Gives nothing if
    /// the kernel needs `f64` and the device lacks it.
    pub fn compare(&self, device: &Device, variant: u64) -> Result<Option<usize>, String> {
        let mut rng = Rng::with_seed(self.seed | variant << 32);
        let masks = [u64::MAX, 0, 0, 7, 0xff, u32::MAX.into()];
        let masks = if variant == 0 { &masks[..1] } else { &masks };
        let known: Known = [(); 4].map(|()| {
            let mask = masks[rng.usize(..masks.len())];
            (mask, word(&mut rng) & !mask)
        });
        let input = |_| narrowed([(); 4].map(|()| word(&mut rng)), known);
        let inputs = Vec::from_iter((0..ITEMS).map(input));
        let native = |input| catch(|| (self.native)(input, &TABLE));
        let outcomes = Vec::from_iter(inputs.iter().map(native));
        let launch = |inputs: &[Input]| self.launch(device, known, inputs);

        let passing = inputs.iter().zip(&outcomes);
        let passing =
            passing.filter_map(|(input, outcome)| Some((*input, *outcome.as_ref().ok()?)));
        let (passing, expected): (Vec<_>, Vec<_>) = passing.unzip();
        let got = match launch(&passing).map_err(|error| error.to_string()) {
            Err(error) if !device.info().f64 && error.ends_with("lacks `f64`") => return Ok(None),
            got => got?,
        };
        if let Some(i) = (0..passing.len()).find(|&i| got[i] != expected[i]) {
            return Err(format!("a wrong value for {:#x?}", passing[i]).replace(['\n', ' '], " "));
        }

        // Each launch starts after the item that the one before it reported.
        let failing = outcomes.iter().enumerate();
        let failing = failing.filter_map(|(i, outcome)| Some((i, outcome.as_ref().err()?)));
        let (mut start, mut faults) = (0, 0);
        for (item, panic) in failing.take(FAULTS) {
            match launch(&inputs[start..]) {
                Err(Error::Fault(fault)) if is_same(&fault, panic, item - start) => {}
                other => {
                    let (got, item) = (other.err(), item - start);
                    return Err(format!("{got:?}, where item {item} has {panic:?}"));
                }
            }
            (start, faults) = (item + 1, faults + 1);
        }
        Ok(Some(faults))
    }
}

/// A native panic may point into std, where a fault points to the call.
fn is_same(fault: &sortie::Fault, panic: &Caught, item: usize) -> bool {
    let ours = (panic.location.as_ref()).filter(|(file, ..)| file.ends_with("programs.rs"));
    fault.message == panic.message
        && fault.item == item as u64
        && ours.is_none_or(|&(_, line, column)| (fault.line, fault.column) == (line, column))
}
