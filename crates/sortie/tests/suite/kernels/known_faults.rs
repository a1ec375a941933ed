//! Kinds of fault that GPU compilers and runtimes are known to have had.

use std::fmt::Debug;

use sortie::prelude::*;
use sortie::{Kind, Result};

use super::{assert_says, numbers, on_quick_devices};
use crate::on_each_device;

/// Checks a function against its native code, on values that come from a buffer.
macro_rules! agrees {
    ($inputs:expr, $function:ident) => {
        on_each_device(|device| {
            let inputs = device.upload(&$inputs)?;
            let results = inputs.iter().map(kernel!(|&input| $function(input)));
            compare(&$inputs, $function, results.to_vec()?)
        })
    };
}

/// Compares as text, in which one NaN equals another.
fn compare<T: Data + Debug, R: Debug>(
    inputs: &[T],
    native: fn(T) -> R,
    results: Vec<R>,
) -> Result<()> {
    assert_eq!(results.len(), inputs.len());
    for (&input, result) in inputs.iter().zip(results) {
        assert_eq!(
            format!("{result:?}"),
            format!("{:?}", native(input)),
            "{input:?}"
        );
    }
    Ok(())
}

#[device]
fn first_multiple(of: u32) -> u32 {
    for n in 10..20 {
        if n % (of + 1) == 0 {
            return n;
        }
    }
    0
}

#[device]
fn incremented(mut x: u64) -> u64 {
    x += 1;
    x
}

#[test]
fn control_flow_and_variables() {
    #[device]
    fn all(n: u32) -> (bool, u32, (u64, u64), u32, u32) {
        let (list, i) = ([1, 1, 2, 3], n as usize);
        let repeats = i > 0 && list[i - 1] == n;
        let after_return = first_multiple(n) + 1;
        let x = u64::from(n);
        let parameter = (incremented(x), x);
        let (mut s, mut rounds) = (256 / 2, n);
        while s > 0 {
            (s, rounds) = (s / 2, rounds + 1);
        }
        let mut sum = n;
        for i in 0..2 {
            sum += i;
        }
        let mut i = 0;
        while i < 3 {
            (sum, i) = (sum + 10, i + 1);
        }
        (repeats, after_return, parameter, rounds, sum)
    }
    assert_eq!(all(0), (false, 11, (1, 0), 8, 31));
    agrees!([0, 1, 2, 3, 4], all);
}

#[test]
fn signed_shifts_and_overflow() {
    type Signed = (i8, i16, i32, i64, i128);

    #[device]
    fn all((x, by): (i64, u32)) -> (Signed, (i32, i32), (bool, bool)) {
        let word = (x >> 32) as i32;
        let halved = (
            x as i8 >> 1,
            x as i16 >> 1,
            x as i32 >> 1,
            x >> by,
            x as i128 >> by,
        );
        let wrapped = (word.wrapping_shr(by), word.wrapping_shl(by));
        (
            halved,
            wrapped,
            (word.wrapping_add(1) < word, x.wrapping_add(1) < x),
        )
    }
    let values = [-1, i64::MIN, i64::MAX, -12345];
    agrees!(
        values
            .map(|x| [0, 1, 31, 32, 33].map(|by| (x, by)))
            .concat(),
        all
    );
    on_each_device(|device| {
        for (rest, text) in [
            (false, "divide with overflow"),
            (true, "remainder with overflow"),
        ] {
            let pairs = device.iter(&[(i64::MIN, -1)]);
            let results = pairs.map(kernel!(|&(a, b)| if rest { a % b } else { a / b }));
            assert_says(results.to_vec(), text);
        }
        Ok(())
    });
}

const FLOATS: [f64; 14] = [
    0.0,
    -0.0,
    -1.0,
    0.99,
    300.5,
    -129.0,
    2_147_483_648.0,
    4_294_967_295.5,
    9.3e18,
    1e20,
    -1e39,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

#[test]
fn every_pair_of_types_casts() {
    type Row = (
        (u8, u16, u32, u64, u128, f32),
        (i8, i16, i32, i64, i128, f64),
    );
    macro_rules! casts {
        ($($name:ident $from:ident),*) => {
            $(#[device]
            fn $name(x: $from) -> Row {
                let unsigned = (x as u8, x as u16, x as u32, x as u64, x as u128, x as f32);
                (unsigned, (x as i8, x as i16, x as i32, x as i64, x as i128, x as f64))
            })*

            #[device]
            #[allow(clippy::unnecessary_cast)]
            fn all((float, integer): (f64, i128)) -> [Row; 12] {
                [from_f32(float as f32), from_f64(float), a(integer as u8), b(integer as u16),
                    c(integer as u32), d(integer as u64), e(integer as u128), f(integer as i8),
                    g(integer as i16), h(integer as i32), i(integer as i64), j(integer)]
            }
        };
    }
    casts!(from_f32 f32, from_f64 f64, a u8, b u16, c u32, d u64, e u128, f i8, g i16, h i32, i i64, j i128);
    let integer = |bits: usize| {
        (1_i128 << [0, 7, 8, 15, 31, 63, 127][bits / 2]).wrapping_sub(bits as i128 % 2)
    };
    agrees!(
        Vec::from_iter(FLOATS.into_iter().zip((0..14).map(integer))),
        all
    );
}

#[test]
#[allow(clippy::neg_cmp_op_on_partial_ord, clippy::nonminimal_bool)]
fn comparisons_with_nan() {
    #[device]
    fn all((a, b): (f32, f32)) -> ([bool; 12], u32) {
        let values = [a < b, a <= b, a > b, a >= b, a == b, a != b];
        let negations = [
            !(a < b),
            !(a <= b),
            !(a > b),
            !(a >= b),
            !(a == b),
            !(a != b),
        ];
        let mut taken = 0;
        while !(a < b) && taken < 2 {
            taken += 1;
        }
        taken += if !(a >= b) { 10 } else { 20 } + if !(a <= b) { 100 } else { 200 };
        (
            std::array::from_fn(|i| if i < 6 { values[i] } else { negations[i - 6] }),
            taken,
        )
    }
    let values = [f32::NAN, 1.0, 2.0];
    agrees!(values.map(|a| values.map(|b| (a, b))).concat(), all);
}

#[test]
fn a_reordered_struct_and_small_temporaries() {
    #[device]
    #[derive(Clone, Copy, Debug)]
    struct Fields(u8, u64, u16);

    #[device]
    fn all(fields: Fields) -> (Fields, i64) {
        let short = fields.2.wrapping_mul(fields.0.into()) >> 3;
        let angle = (fields.1 as f64).atan2(f64::from(short) - 99.0);
        (
            Fields(fields.2 as u8, fields.0.into(), short),
            (angle * 1e9) as i64,
        )
    }
    agrees!([Fields(1, 2, 3), Fields(255, 1 << 40, 60_000)], all);
}

#[test]
fn more_groups_than_sixteen_bits_count() {
    on_each_device(|device| {
        let many = if device.name() == "cpu:ir" {
            1 << 17
        } else {
            65_535 * 256 + 1
        };
        for len in [0, 1, many] {
            let mut visits = device.zeros::<u8>(len)?;
            visits.iter_mut().for_each(kernel!(|visits| *visits += 1))?;
            assert!(visits.to_vec()? == vec![1; len]);
        }
        Ok(())
    });
}

/// Takes long enough on a GPU for the host to get ahead.
#[device]
fn slowly(mut n: u32, rounds: u32) -> u32 {
    for _ in 0..rounds {
        n = n.wrapping_mul(n) ^ 0x9e37_79b9;
    }
    n
}

#[test]
fn queued_work_keeps_what_it_reads() {
    on_quick_devices(|device| {
        let rounds = if device.info().kind == Kind::Cpu {
            3
        } else {
            1 << 20
        };
        let (other, host) = (device.new_queue()?, numbers(64, 1000));
        let read = |table: &Buffer<u32>| {
            let late = kernel!(|i| table[slowly(i as u32, rounds) as usize % 64]);
            other.range(0..8).map(late).collect::<Buffer<u32>>()
        };
        // Each source and buffer is gone, and its memory written again, while the launch runs.
        let first = read(&device.upload(&host.clone())?)?;
        let _reused = device.upload(&vec![u32::MAX; 64])?;
        let second = read(&other.upload(&host.clone())?)?;
        let _reused = other.upload(&vec![u32::MAX; 64])?;
        let expected = Vec::from_iter((0..8).map(|i| host[slowly(i, rounds) as usize % 64]));
        assert_eq!(
            (first.to_vec()?, second.to_vec()?),
            (expected.clone(), expected)
        );
        Ok(())
    });
}

#[test]
fn a_new_queue_sees_an_upload_at_once() {
    on_quick_devices(|device| {
        let rounds = if device.info().kind == Kind::Cpu {
            20
        } else {
            1000
        };
        for round in 0..rounds {
            let (buffer, other) = (device.upload(&[round; 4096])?, device.new_queue()?);
            let last = other.range(0..1).map(kernel!(|_| buffer[4095]));
            assert_eq!(last.to_vec()?, [round]);
        }
        Ok(())
    });
}

#[test]
fn kernels_that_differ_in_a_helper_or_a_constant_are_kept_apart() {
    #[device]
    fn helper<const STEP: usize>(i: usize) -> usize {
        i * STEP
    }
    fn third<const STEP: usize>(device: &Device) -> Result<Vec<usize>> {
        device
            .range(3..4)
            .map(kernel!(|i| helper::<STEP>(i)))
            .to_vec()
    }
    on_each_device(|device| {
        assert_eq!(
            (third::<2>(device)?, third::<5>(device)?),
            (vec![6], vec![15])
        );
        Ok(())
    });
}

#[device]
fn negated_and_widened(x: i16) -> ([i64; 6], [bool; 2]) {
    let negations = [
        x.wrapping_neg(),
        x.wrapping_abs(),
        x.wrapping_mul(-1),
        (!x).wrapping_add(1),
        5_i16.wrapping_sub(x).wrapping_sub(5),
        (-i32::from(x)) as i16,
    ];
    let signs = [negations[1] < 7, (x as u16).wrapping_neg() >= 0x8000];
    (negations.map(i64::from), signs)
}

#[test]
fn the_negation_of_the_least_i16_wraps() {
    agrees!([i16::MIN, -32767, -1, 0, 1, i16::MAX], negated_and_widened);
}
