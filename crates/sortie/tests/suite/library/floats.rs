//! The exact methods of floats, those of 16 bits included.

use std::num::FpCategory;

use half::{bf16, f16};

use super::compare::{few_devices, pairs, words};

macro_rules! edges {
    ($float:ident) => {{
        let least = $float::from_bits(1);
        let limits = [
            least,
            3.0 * least,
            $float::MIN_POSITIVE,
            $float::MAX,
            $float::INFINITY,
        ];
        let plain = [
            0.0,
            0.1,
            $float::next_down(0.5),
            0.5,
            1.0,
            1.5,
            2.5,
            7.3,
            1e9,
            $float::NAN,
        ];
        Vec::from_iter(limits.iter().chain(&plain).flat_map(|&x| [x, -x]))
    }};
}

macro_rules! floats {
    ($($test:ident $float:ident,)*) => {$(
        agree!($test, crate::devices(), {
            pairs(&edges!($float), &edges!($float))
        }, |(a, b): ($float, $float)| {
            [a.abs(), a.sqrt(), a.recip(), a.signum(), a.copysign(b)];
            [a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract()];
            (a.mul_add(b, 0.3), a.midpoint(b));
            // Which of two zeros is the smaller is unspecified.
            (a.min(b) + 0.0, a.max(b) + 0.0);
            (a.to_degrees(), a.to_radians());
            a.clamp(b, 2.0);
            [a.powi((b * 3.0) as i32), a.powi(2), a.powi(3), a.powi(-2)];
            (a.div_euclid(b), a.rem_euclid(b));
            // SAFETY: the value is in range.
            unsafe { a.max(-9.0).min(9.0).to_int_unchecked::<i16>() };
            (a.next_up(), a.next_down());
            [a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal()];
            (a.is_sign_negative(), a.is_sign_positive(), a.total_cmp(&b));
            (a.classify() == FpCategory::Zero, a.classify() == b.classify(), a.partial_cmp(&b));
            (a.to_bits(), $float::from_bits(b.to_bits() ^ 1), a.to_be_bytes());
            ($float::from_le_bytes(a.to_ne_bytes()), $float::from(-3_i16));
            ([a, b].iter().sum::<$float>(), [a, b].into_iter().product::<$float>());
            ([a][..0].iter().sum::<$float>(), $float::default());
        }, but |device, (a, b): ($float, $float)| {
            let is_extreme = |x: $float| x != 0.0 && x.is_finite() && x.abs().log2().abs() > 99.0;
            let power = a.powi((b * 3.0).abs() as i32);
            crate::flushes(device, size_of::<$float>()) && [a, b, power].into_iter().any(is_extreme)
        });
    )*};
}

floats!(methods_of_f32 f32, methods_of_f64 f64,);

/// Floats at, beside and halfway between the values of both short formats.
fn near_halves() -> Vec<f32> {
    let steps = (0..=u16::MAX).step_by(61).chain([1, 0x3ff, 0x7bff, 0x7f7f]);
    let around = |bits: u16| {
        let short = [bits, bits.saturating_add(1)].map(|x| f16::from_bits(x).to_f32());
        let brain = f32::from_bits((bits as u32) << 16 | 0x8000);
        [short[0], short[0].midpoint(short[1]), brain].map(|x| [x.next_down(), x, x.next_up()])
    };
    let random = words().take(2000).map(|x| f32::from_bits((x >> 32) as u32));
    let all = steps.flat_map(around).flatten().chain(random);
    all.chain(edges!(f32))
        .chain([65520.0, 2.9802322e-8])
        .collect()
}

agree!(
    narrowing_to_halves,
    crate::devices(),
    near_halves(),
    |x: f32| {
        (f16::from_f32(x).to_bits(), bf16::from_f32(x).to_bits());
        (
            f16::from_f64(f64::from(x)),
            bf16::from_f64(x as f64),
            bf16::from_f64(x as f64 * 1.37),
        );
    }
);

agree!(
    widening_every_half,
    few_devices(),
    Vec::from_iter(0..=u16::MAX),
    |bits: u16| {
        (
            f16::from_bits(bits).to_f32().to_bits(),
            f32::from(bf16::from_bits(bits)).to_bits(),
        );
    }
);

macro_rules! halves {
    ($($test:ident $half:ident,)*) => {$(
        agree!($test, few_devices(), {
            let values = edges!(f32).into_iter().map($half::from_f32);
            let values = Vec::from_iter(values.chain([$half::MAX, $half::MIN_POSITIVE_SUBNORMAL]));
            pairs(&values, &values)
        }, |(a, b): ($half, $half)| {
            [a + b, a - &b, &a * b, &a / &b, a % b, -a];
            { let mut x = a; x += b; x *= &b; x -= a; x /= b; x %= $half::PI; x };
            ([a == b, a != b, a < b, a <= b, a > b, a >= b], a.partial_cmp(&b), a.total_cmp(&b));
            [
                a.is_nan(),
                a.is_infinite(),
                a.is_finite(),
                a.is_normal(),
                a.is_sign_negative(),
                a.is_sign_positive(),
            ];
            [a.signum(), a.copysign(b), a.min(b), a.max(b), $half::default()];
            a.clamp(b, $half::ONE);
            (a.to_f64(), f64::from(b), [$half::from(200_u8), $half::from(-7_i8)]);
            (
                a.to_be_bytes(),
                $half::from_le_bytes(b.to_ne_bytes()),
                $half::from_be_bytes(b.to_le_bytes()),
            );
            ([a, b, a].iter().sum::<$half>(), [a, b, a].into_iter().product::<$half>());
        }, but |device, (a, b): ($half, $half)| {
            let (a, b) = (a.to_f32(), b.to_f32());
            let met = [a, b, a * b, a / b, a * b * a];
            crate::flushes(device, 4) && met.into_iter().any(f32::is_subnormal)
        });
    )*};
}

halves!(methods_of_f16 f16, methods_of_bf16 bf16,);

/// A test that subnormal numbers survive unless the device says otherwise, and that quotients,
/// roots and fused sums of numbers of every size are rounded as natively.
macro_rules! rounding {
    ($($test:ident $float:ident,)*) => {$(
        #[test]
        fn $test() {
            use sortie::prelude::*;

            #[device]
            fn results(a: $float, b: $float, c: $float) -> [$float; 6] {
                [a / b, a.abs().sqrt(), a % b, a.mul_add(b, c), a * b + c, a - b]
            }

            let any = |word: u64| $float::from_bits((word >> (64 - 8 * size_of::<$float>())) as _);
            let near = |word: u64| any(word).abs().log2().fract() * 9.0 + 1e-3;
            let mut words = words();
            let mut next = || words.next().unwrap();
            let triple = |i| match i % 3 {
                0 => [next(), next(), next()].map(any),
                1 => [next(), next(), next()].map(near),
                _ => [near(next()), near(next()), 0.0].map(|x| if i % 2 == 0 { x } else { x * x }),
            };
            let count = if std::env::var_os("SORTIE_TEST_LONG").is_some() { 3_000_000 } else { 9000 };
            let mut inputs = Vec::from_iter((0..count).map(triple));
            inputs.iter_mut().step_by(2).for_each(|[a, b, c]| *c = *c * 1e-9 - *a * *b);
            inputs.push([$float::MIN_POSITIVE, 0.25, $float::from_bits(3)]);
            crate::on_each_device(|device| {
                let inputs_there = device.upload(&inputs)?;
                let got = inputs_there.iter().map(kernel!(|&[a, b, c]| results(a, b, c))).to_vec()?;
                let flushes = crate::flushes(device, size_of::<$float>());
                for (&[a, b, c], got) in inputs.iter().zip(got) {
                    for (expected, got) in results(a, b, c).into_iter().zip(got) {
                        let is_tiny = [a, b, c, a * b, expected].into_iter().any($float::is_subnormal);
                        let same = expected.to_bits() == got.to_bits() || expected.is_nan() && got.is_nan();
                        assert!(same || flushes && is_tiny, "{got:e}, not {expected:e}, of {a:e} {b:e} {c:e}");
                    }
                }
                Ok(())
            });
        }
    )*};
}

rounding!(rounding_of_f32 f32, rounding_of_f64 f64,);
