//! Directed rounding, AES rounds, wide products and routines.

use sortie::build::{Built, Var};
use sortie::ops::aes::{Block, Decryptor, Encryptor};
use sortie::ops::{Directed, Rounding, WideMul};
use sortie::prelude::*;

use crate::on_each_device;

/// What the processor gives in a mode, which is set and restored inside one block of assembly.
#[cfg(target_arch = "x86_64")]
macro_rules! in_mode {
    ($mode:expr, $a:expr, $b:expr, $($instruction:literal)*) => {[$({
        let (mut a, control) = ($a, [0x1f80 | $mode << 13, 0x1f80_u32]);
        // SAFETY: it reads the two words, and leaves the usual mode.
        unsafe {
            std::arch::asm!(
                "ldmxcsr [{c}]", $instruction, "ldmxcsr [{c} + 4] /* {b} */",
                c = in(reg) &control, a = inout(xmm_reg) a, b = in(xmm_reg) $b,
            );
        }
        a
    }),*]};
}

#[cfg(target_arch = "x86_64")]
macro_rules! directed {
    ($($test:ident $float:ident $bits:ident: $($instruction:literal)*;)*) => {$(
        #[test]
        fn $test() {
            let mut random = fastrand::Rng::with_seed(7);
            let (least, normal) = ($float::from_bits(1), $float::MIN_POSITIVE);
            let mut values = vec![0.0, least, normal, 0.5, 1.0, 3.0, $float::MAX, $float::INFINITY];
            for near in [least * 99.0, normal, normal.sqrt(), $float::EPSILON, 1.0, $float::MAX.sqrt(), $float::MAX] {
                values.extend((0..5).map(|_| near * (0.1 + 0.9 * random.$float())));
            }
            values.extend(values.clone().iter().map(|value| -value).chain([$float::NAN]));
            let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
            let cases = Vec::from_iter(pairs.flat_map(|(a, b)| [0, 1, 2, 3_u32].map(|mode| (a, b, mode))));
            let bits = |x: $float| if x.is_nan() { $bits::MAX } else { x.to_bits() };
            on_each_device(|device| {
                let flushes = crate::flushes(device, size_of::<$float>());
                let results = device.iter(&cases).map(kernel!(|&(a, b, mode)| {
                    let mode = Rounding::from_bits(mode);
                    let (sum, difference) = (a.add_rounded(b, mode), a.sub_rounded(b, mode));
                    [sum, difference, a.mul_rounded(b, mode), a.div_rounded(b, mode), a.sqrt_rounded(mode)]
                }));
                for (&(a, b, mode), results) in cases.iter().zip(results.to_vec()?) {
                    let expected = in_mode!(mode, a, b, $($instruction)*);
                    // What rounding to nearest leaves over must not be subnormal either.
                    let least = normal / $float::EPSILON / $float::EPSILON;
                    let is_tiny = |x: $float| x != 0.0 && x.abs() < least;
                    let is_lost = [a * b, a / b].contains(&0.0) && a != 0.0 && b != 0.0 && b.is_finite();
                    if flushes && (is_lost || expected.into_iter().chain([a, b, a * b, a / b]).any(is_tiny)) {
                        continue;
                    }
                    assert_eq!(results.map(bits), expected.map(bits), "{a:e} and {b:e} in mode {mode}");
                }
                Ok(())
            });
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
directed! {
    singles_round_as_the_processor_does f32 u32:
        "addss {a}, {b}" "subss {a}, {b}" "mulss {a}, {b}" "divss {a}, {b}" "sqrtss {a}, {a}";
    doubles_round_as_the_processor_does f64 u64:
        "addsd {a}, {b}" "subsd {a}, {b}" "mulsd {a}, {b}" "divsd {a}, {b}" "sqrtsd {a}, {a}";
}

#[test]
fn aes_rounds_match_fips_197() {
    let block = |bytes: u128| [bytes.swap_bytes() as u64, (bytes.swap_bytes() >> 64) as u64];
    // The first rounds of appendix C.1's cipher, and of its equivalent inverse cipher.
    let inputs: [Block; 4] = [
        0x00102030405060708090a0b0c0d0e0f0,
        0xd6aa74fdd2af72fadaa678f1d6ab76fe,
        0x7ad5fda789ef4e272bca100b3d9ff59f,
        0x13aa29be9c8faff6f770f58000f7bf03,
    ]
    .map(block);
    let expected = [
        0x89d810e8855ace682d1843d8cb128fe4,
        0x54d990a16ba09ab596bbf40ea111702f,
    ]
    .map(block);
    on_each_device(|device| {
        let lanes = device.group_lanes(64);
        let mut results = device.zeros::<[Block; 2]>(lanes)?;
        let out = results.as_scattered();
        device.groups(1).lanes(lanes).for_each(kernel!(|group| {
            let forward = Encryptor::new(&group, 8).round(inputs[0], inputs[1]);
            let backward = Decryptor::new(&group, 1).round(inputs[2], inputs[3]);
            // SAFETY: each lane writes its own element.
            unsafe { out.set(group.lane(), [forward, backward]) }
        }))?;
        assert_eq!(results.to_vec()?, vec![expected; lanes]);
        Ok(())
    });
}

#[test]
fn wide_products_lose_nothing() {
    on_each_device(|device| {
        let products = device.iter(&[u64::MAX - 1]).map(kernel!(|&x| {
            (
                x.mul_wide(x),
                (x as i64).mul_wide(i64::MAX),
                (x as u32).mul_wide(3),
                (x as i32).mul_wide(i32::MIN),
            )
        }));
        assert_eq!(
            products.to_vec()?,
            [((4, u64::MAX - 3), (2, -1), (u32::MAX - 5, 2), (0, 1))]
        );
        Ok(())
    });
}

#[test]
fn routines_compute_fault_and_refuse_captures() {
    let pair = Built::new(|b, (x, y): (Var<u8>, Var<[u64; 2]>)| {
        b.call((x, y), kernel!(|x, y| (y[x as usize % 2], x ^ 1)))
    });
    let quotient = Built::new(|b, (x,): (Var<usize>,)| b.call((x,), kernel!(|x| 6 / x)));
    let term = 1_u32;
    let capturing =
        Built::<(u32,), _>::new(|b, (x,): (Var<u32>,)| b.call((x,), kernel!(|x| x ^ term)));
    on_each_device(|device| {
        let (pair, quotient) = (pair.routine(device)?, quotient.routine(device)?);
        let pairs = device
            .range(0..2)
            .map(kernel!(|i| pair.call((i as u8, [7, 9]))));
        assert_eq!(pairs.to_vec()?, [(7, 1), (9, 0)]);
        let failed = device
            .range(0..2)
            .map(kernel!(|i| quotient.call((i,))))
            .to_vec();
        assert!(failed.unwrap_err().to_string().contains("divide by zero"));
        assert!(
            capturing
                .routine(device)
                .unwrap_err()
                .to_string()
                .contains("cannot capture")
        );
        Ok(())
    });
}
