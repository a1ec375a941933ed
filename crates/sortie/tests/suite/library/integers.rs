//! The methods of integers.

use std::num::{Saturating, Wrapping};

use super::compare::{few_devices, pairs, words};

/// Values at and beside each edge of a type, small ones, and a few with no pattern.
macro_rules! edges {
    ($int:ident) => {{
        let root = (1 as $int) << ($int::BITS / 2);
        let near = [0, $int::MIN, $int::MAX / 2, root].map(|x| [x.wrapping_sub(1), x, x + 1]);
        let small = [2, 3, 7, 10, 100, $int::BITS as $int, !1, !6];
        let wide = words().map(|x| (x as u128).wrapping_mul(u128::MAX / 0xfffb) as $int);
        let mut all = [near.as_flattened(), &small, &Vec::from_iter(wide.take(3))].concat();
        all.sort();
        all.dedup();
        all
    }};
}

macro_rules! every_integer {
    ($($test:ident $int:ident,)*) => {$(
        agree!($test, few_devices(), pairs(&edges!($int), &edges!($int)), |(a, b): ($int, $int)| {
            (a.count_ones(), a.count_zeros());
            (a.leading_zeros(), a.leading_ones());
            (a.trailing_zeros(), a.trailing_ones());
            (a.rotate_left(b as u32), a.rotate_right(b as u32));
            (a.reverse_bits(), a.swap_bytes());
            [a.to_be(), a.to_le(), $int::from_be(a), $int::from_le(a)];
            [a.to_le_bytes(), a.to_be_bytes(), a.to_ne_bytes()];
            [
                $int::from_le_bytes(a.to_be_bytes()),
                $int::from_be_bytes(a.to_be_bytes()),
                $int::from_ne_bytes(a.to_le_bytes()),
            ];
            [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg()];
            [a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.wrapping_pow(b as u32)];
            [a.unbounded_shl(b as u32), a.unbounded_shr(b as u32)];
            (a.wrapping_div(b), a.wrapping_div_euclid(b), a.saturating_div(b));
            (a.wrapping_rem(b), a.wrapping_rem_euclid(b));
            [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg()];
            [a.overflowing_shl(b as u32), a.overflowing_shr(b as u32), a.overflowing_pow(b as u32)];
            [a.overflowing_div(b), a.overflowing_div_euclid(b)];
            [a.overflowing_rem(b), a.overflowing_rem_euclid(b)];
            [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_neg()];
            [a.checked_div(b), a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b)];
            [a.checked_shl(b as u32), a.checked_shr(b as u32), a.checked_pow(b as u32)];
            [
                a.saturating_add(b),
                a.saturating_sub(b),
                a.saturating_mul(b),
                a.saturating_pow(b as u32),
            ];
            a.strict_add(b);
            a.strict_sub(b);
            a.strict_mul(b);
            a.strict_div(b);
            a.strict_rem(b);
            a.strict_div_euclid(b);
            a.strict_rem_euclid(b);
            a.strict_neg();
            a.strict_shl(b as u32);
            a.strict_shr(b as u32);
            a.strict_pow(b as u32);
            // SAFETY: the operands are too small to overflow.
            unsafe { (a & 7).unchecked_add(9).unchecked_sub(b & 7).unchecked_mul(3) };
            // SAFETY: every type has more bits.
            unsafe { (a.unchecked_shl(b as u32 % 8), a.unchecked_shr(b as u32 % 8)) };
            a.pow(b as u32);
            a.div_euclid(b);
            a.rem_euclid(b);
            (a.abs_diff(b), a.midpoint(b));
            a.isqrt();
            [a.checked_ilog2(), a.checked_ilog10(), a.checked_ilog(b)];
            a.ilog2();
            a.ilog10();
            a.ilog(b);
            (a.min(b), a.max(b), a.cmp(&b));
            a.clamp(b, 100);
            (u8::try_from(a).ok(), i8::try_from(a).ok(), u32::try_from(a).ok());
            (i32::try_from(a).ok(), usize::try_from(a).ok(), i64::try_from(a).ok());
            (u128::try_from(a).ok(), i128::try_from(a).ok());
            ($int::from(a < b), $int::default());
            [a, b, 1].iter().sum::<$int>();
            [a, b, 2].into_iter().product::<$int>();
        });
    )*};
}

every_integer! {
    methods_of_i8 i8,
    methods_of_u32 u32,
    methods_of_i128 i128,
}

macro_rules! signed {
    ($($test:ident $int:ident,)*) => {$(
        agree!($test, few_devices(), pairs(&edges!($int), &edges!($int)), |(a, b): ($int, $int)| {
            a.abs();
            a.strict_abs();
            (a.wrapping_abs(), a.overflowing_abs(), a.checked_abs());
            (a.saturating_abs(), a.saturating_neg(), a.unsigned_abs());
            (a.signum(), a.is_positive(), a.is_negative());
            a.checked_isqrt();
            // SAFETY: it is odd, and so not the least value.
            unsafe { (a | 1).unchecked_neg() };
            a.strict_add_unsigned(b as _);
            a.strict_sub_unsigned(b as _);
            (a.overflowing_add_unsigned(b.cast_unsigned()), a.overflowing_sub_unsigned(b as _));
            (a.wrapping_add_unsigned(b as _), a.wrapping_sub_unsigned(b as _));
            (a.checked_add_unsigned(b as _), a.checked_sub_unsigned(b as _));
            (a.saturating_add_unsigned(b as _), a.saturating_sub_unsigned(b as _));
        });
    )*};
}

signed!(signed_i16 i16, signed_i64 i64,);

macro_rules! unsigned {
    ($($test:ident $int:ident,)*) => {$(
        agree!($test, few_devices(), pairs(&edges!($int), &edges!($int)), |(a, b): ($int, $int)| {
            (a.is_power_of_two(), a.checked_next_power_of_two());
            a.next_power_of_two();
            a.div_ceil(b);
            (a.is_multiple_of(b), a.checked_next_multiple_of(b));
            a.next_multiple_of(b);
            a.strict_add_signed(b as _);
            a.strict_sub_signed(b as _);
            (a.overflowing_add_signed(b.cast_signed()), a.overflowing_sub_signed(b as _));
            (a.wrapping_add_signed(b as _), a.wrapping_sub_signed(b as _));
            (a.checked_add_signed(b as _), a.checked_sub_signed(b as _), a.checked_signed_diff(b));
            (a.saturating_add_signed(b as _), a.saturating_sub_signed(b as _));
            [a.carrying_add(b, true), a.carrying_add(b, false)];
            [a.borrowing_sub(b, true), a.borrowing_sub(b, false)];
            [a.carrying_mul(b, !a), a.carrying_mul_add(b, a, b)];
        });
    )*};
}

unsigned!(unsigned_u8 u8, unsigned_u128 u128,);

agree!(
    on_every_device,
    crate::devices(),
    pairs(&edges!(i64), &edges!(u32)),
    |(a, b): (i64, u32)| {
        (
            a.leading_zeros(),
            b.trailing_zeros(),
            (a as i8).count_ones(),
        );
        (
            a.rotate_right(b),
            (a as u16).rotate_left(b),
            b.reverse_bits(),
        );
        (a.to_be_bytes(), (b as u16).swap_bytes());
        (
            a.saturating_mul(b as i64),
            (a as i32).saturating_add(b as i32),
            (a as u8).checked_mul(b as u8),
        );
        a.pow(b);
        a.rem_euclid(b as i32 as i64);
        (b.isqrt(), (a as u64).carrying_mul(!(b as u64), 7));
        b.ilog10();
        u16::try_from(a).unwrap();
    }
);

agree!(
    wrapping,
    few_devices(),
    pairs(&edges!(i16), &edges!(i16)),
    |(a, b): (i16, i16)| {
        [
            Wrapping(a) + Wrapping(b),
            Wrapping(a) - &Wrapping(b),
            &Wrapping(a) * Wrapping(b),
        ];
        [
            &Wrapping(a) & &Wrapping(b),
            Wrapping(a) | Wrapping(b),
            Wrapping(a) ^ Wrapping(b),
        ];
        [
            -Wrapping(a),
            !Wrapping(a),
            Wrapping(a) << b as usize,
            Wrapping(a) >> b as usize,
        ];
        [
            Saturating(a) + Saturating(b),
            Saturating(a) - Saturating(b),
            Saturating(a) * Saturating(b),
            -Saturating(a),
            !Saturating(a) & Saturating(b) | Saturating(9) ^ Saturating(a),
            Saturating::default(),
        ]
        .map(|x| x.0);
        {
            let mut s = Saturating(a);
            s /= b;
            s += 9;
            (s.0, s < Saturating(b))
        };
        (Saturating(a) % Saturating(b)).0;
        {
            let all = [a as u16, b as u16].map(Saturating);
            (
                all.iter().sum::<Saturating<u16>>().0,
                all.iter().product::<Saturating<u16>>().0,
            )
        };
        Wrapping(a) / Wrapping(b);
        Wrapping(a) % Wrapping(b);
        {
            let mut w = Wrapping(a);
            w += b;
            w *= Wrapping(b);
            w ^= &Wrapping(a);
            w -= 3;
            w <<= 17;
            w >>= 1;
            w
        };
        (
            Wrapping(a) == Wrapping(b),
            Wrapping(a) < Wrapping(b),
            Wrapping(a).max(Wrapping(b)),
        );
        [a, b].map(Wrapping).iter().sum::<Wrapping<i16>>();
        (
            [a, b].into_iter().map(Wrapping).product::<Wrapping<i16>>(),
            Wrapping::<u8>::default(),
        );
    }
);

// NVIDIA's Vulkan driver would cut these to 32 bits.
agree!(
    long_sums_saturate,
    crate::devices(),
    pairs(&edges!(usize), &edges!(usize)),
    |(a, b): (usize, usize)| {
        (a..b).step_by(a ^ b | 1).len();
        if a < b {
            b.wrapping_sub(a)
        } else {
            0
        };
        (a.saturating_add(5), a.saturating_sub(5));
        ((b as i64).saturating_add(2), (b as i64).saturating_sub(2));
    }
);
