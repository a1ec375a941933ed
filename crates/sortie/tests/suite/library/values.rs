//! Options, results, orderings, tuples, characters, conversions and `mem`.

use std::cmp::{self, Ordering, Reverse};
use std::ops::{Bound, Range};
use std::{hint, mem};

use super::compare::{few_devices, pairs};

const OPTIONS: [Option<i32>; 4] = [None, Some(-1), Some(0), Some(6)];

agree!(options, few_devices(), pairs(&OPTIONS, &OPTIONS), |(
    mut a,
    b,
): (
    Option<i32>,
    Option<i32>
)| {
    [
        a.is_some(),
        a.is_none(),
        a.is_some_and(|x| x > 0),
        a.is_none_or(|x| x > 0),
    ];
    a.unwrap();
    a.expect("a value");
    [
        a.unwrap_or(9),
        a.unwrap_or_else(|| 8),
        a.unwrap_or_default(),
    ];
    (
        a.map(|x| x as f32),
        a.map_or(1, |x| x * 2),
        a.map_or_else(|| 2, |x| x * 3),
    );
    {
        let mut seen = 0;
        (a.inspect(|&x| seen = x), seen)
    };
    (a.ok_or(1_u8), a.ok_or_else(|| b));
    [
        a.and(b),
        a.and_then(|x| x.checked_div(x)),
        a.filter(|&x| x != 0),
        a.or(b),
        a.or_else(|| b),
        a.xor(b),
    ];
    (a.zip(b), a.zip(b).unzip(), a.map(|_| b).flatten());
    (
        a.map(|x| b.ok_or(x)).transpose(),
        a.as_ref().copied(),
        a.as_ref().cloned(),
    );
    (
        a.as_mut().copied(),
        a.as_mut().cloned(),
        a.as_mut().map(|x| *x += 1).map(|()| a),
    );
    {
        for x in &mut a {
            *x += 1
        }
        for x in &b {
            a = a.map(|y| x + y)
        }
        a
    };
    {
        let mut lent = a.as_mut();
        lent.as_deref_mut().map(|x| *x += 1);
        lent.as_deref().copied()
    };
    a.map_or(Bound::Unbounded, Bound::Included) == b.map_or(Bound::Excluded(6), Bound::Included);
    (a.take(), a);
    (
        a.take_if(|x| {
            *x += 1;
            *x > 0
        }),
        a,
    );
    (a.replace(4), a);
    {
        *a.insert(4) += 1;
        a
    };
    {
        *a.get_or_insert(4) += 1;
        a
    };
    {
        *a.get_or_insert_with(|| 4) += 1;
        a
    };
    {
        *a.get_or_insert_default() += 1;
        a
    };
    (
        [a == b, a != b, a < b, a <= b, a > b, a >= b],
        a.cmp(&b),
        a.max(b),
    );
    (Option::<u8>::default(), Option::from(5_u8), a.clone());
});

const RESULTS: [Result<i32, u8>; 4] = [Ok(-1), Ok(6), Err(0), Err(7)];

agree!(
    results,
    few_devices(),
    pairs(&OPTIONS, &[0, 1, 2, 3]),
    |(o, i): (Option<i32>, usize)| {
        [
            RESULTS[i].is_ok(),
            RESULTS[i].is_err(),
            RESULTS[i].is_ok_and(|x| x > 0),
            RESULTS[i].is_err_and(|e| e > 0),
        ];
        (RESULTS[i].ok(), RESULTS[i].err(), RESULTS[i].iter().next());
        RESULTS[i].unwrap();
        RESULTS[i].unwrap_err();
        RESULTS[i].expect("a value");
        RESULTS[i].expect_err("an error");
        [
            RESULTS[i].unwrap_or(9),
            RESULTS[i].unwrap_or_else(i32::from),
            RESULTS[i].unwrap_or_default(),
        ];
        (RESULTS[i].map(|x| x > 0), RESULTS[i].map_err(|e| e > 0));
        (
            RESULTS[i].map_or(1, |x| x * 2),
            RESULTS[i].map_or_else(i32::from, |x| x * 3),
        );
        {
            let mut seen = 0;
            (
                RESULTS[i].inspect(|&x| seen = x).inspect_err(|_| seen = 9),
                seen,
            )
        };
        [
            RESULTS[i].and(o.ok_or(1)),
            RESULTS[i].and_then(|x| o.ok_or(x as u8)),
            RESULTS[i].or(o.ok_or(1)),
            RESULTS[i].or_else(|e| o.ok_or(e)),
        ];
        (RESULTS[i].as_ref().copied(), RESULTS[i].as_ref().cloned());
        {
            let mut r = RESULTS[i];
            if let Err(e) = r.as_mut() {
                *e += 1
            }
            for x in &mut r {
                *x += 2
            }
            (r, (&r).into_iter().count())
        };
        // SAFETY: the first two are values, and the others errors.
        unsafe {
            (
                RESULTS[i % 2].unwrap_unchecked(),
                RESULTS[i | 2].unwrap_err_unchecked(),
            )
        };
        (
            RESULTS[i].map(|_| o).transpose(),
            RESULTS[i].map(|_| o.ok_or(3)).flatten(),
        );
        (
            RESULTS[i] == o.ok_or(7),
            RESULTS[i] < o.ok_or(7),
            RESULTS[i].cmp(&o.ok_or(0)),
        );
    }
);

agree!(
    comparisons,
    few_devices(),
    {
        let values = pairs(&[1_u8, 2], &[0.0, 1.5, f32::NAN]);
        pairs(&values, &values)
    },
    |(mut a, mut b): ((u8, f32), (u8, f32))| {
        (
            [a == b, a != b, a < b, a <= b, a > b, a >= b],
            a.partial_cmp(&b),
        );
        (
            (a.0, 1, b.0).cmp(&(b.0, 1, a.0)),
            (a.0,) == (b.0,),
            () == (),
        );
        (
            [a.1, b.1] < [b.1, a.1],
            [a.1] == [b.1],
            Some(a.1) >= Some(b.1),
        );
        (a.0, 5).clamp((b.0, 0), (1, 9));
        (
            Reverse(a) < Reverse(b),
            Reverse(a) == Reverse(b),
            Reverse(a.0).max(Reverse(b.0)),
        );
        {
            let o = a.0.cmp(&b.0);
            [
                o.is_eq(),
                o.is_ne(),
                o.is_lt(),
                o.is_le(),
                o.is_gt(),
                o.is_ge(),
                o == Ordering::Less,
                o < Ordering::Greater,
            ]
        };
        {
            let o = a.0.cmp(&b.0);
            [
                o.reverse(),
                o.then(a.1.total_cmp(&b.1)),
                o.then_with(|| Ordering::Less),
                o.max(Ordering::Equal),
            ]
        };
        (cmp::min(a.0, b.0), cmp::max(a.0, b.0));
        [
            cmp::min_by(a, b, |a, b| a.0.cmp(&b.0)),
            cmp::max_by(a, b, |a, b| a.0.cmp(&b.0)),
        ];
        [
            cmp::min_by_key(a, b, |x| x.0),
            cmp::max_by_key(a, b, |x| x.0),
        ];
        {
            mem::swap(&mut a, &mut b);
            (a, b)
        };
        (mem::replace(&mut a, b), mem::take(&mut b), (a, b));
        (
            std::convert::identity(a),
            std::hint::black_box(b),
            mem::size_of::<[u16; 3]>(),
        );
        match a.0 {
            1 => hint::select_unpredictable(a < b, a, b),
            2 => {
                hint::cold_path();
                mem::forget(0..a.0);
                b
            }
            // SAFETY: there are no other inputs.
            _ => unsafe { hint::unreachable_unchecked() },
        };
        (f32::from(a < b), f64::from(a > b));
        (
            Reverse::<u8>::default(),
            Range::<u8>::default().end,
            <&[u8]>::default(),
        );
        (
            <(bool, char, ())>::default(),
            (a < b).then_some(1),
            (a < b).then(|| 2),
        );
    }
);

fn codes() -> Vec<(u32, u32)> {
    let high = [
        0x7ff, 0x800, 0x1680, 0x2000, 0x200b, 0x2029, 0x3000, 0xd7ff, 0xd800, 0xdfff, 0xe000,
        0xffff, 0x1_0000, 0x10_ffff, 0x11_0000,
    ];
    pairs(
        &Vec::from_iter((0..0x170).chain(high)),
        &[1, 10, 16, 36, 37],
    )
}

macro_rules! ascii {
    ($($test:ident $type:ident $values:expr,)*) => {$(
        agree!($test, few_devices(), Vec::from_iter($values), |(mut c,): ($type,)| {
            [c.is_ascii(), c.is_ascii_digit(), c.is_ascii_uppercase(), c.is_ascii_lowercase()];
            [
                c.is_ascii_alphabetic(),
                c.is_ascii_alphanumeric(),
                c.is_ascii_hexdigit(),
                c.is_ascii_graphic(),
            ];
            [c.is_ascii_punctuation(), c.is_ascii_whitespace(), c.is_ascii_control()];
            (c.to_ascii_uppercase(), c.to_ascii_lowercase(), c.eq_ignore_ascii_case(&b'k'.into()));
            { c.make_ascii_uppercase(); c };
            { c.make_ascii_lowercase(); c };
            (char::from(c), u32::from(c), u64::from(c));
        });
    )*};
}

ascii! {
    ascii_bytes u8 (0..=255).map(|c| (c,)),
    ascii_chars char ('\0'..'\u{170}').map(|c| (c,)),
}

agree!(characters, few_devices(), codes(), |(code, radix): (
    u32,
    u32
)| {
    (char::from_u32(code), std::char::from_u32(code));
    char::try_from(code).unwrap();
    (
        char::from_digit(code, radix),
        std::char::from_digit(code, radix),
    );
    char::from_u32(code).map(|c| (c.to_digit(radix), c.is_digit(radix)));
    char::from_u32(code).map(|c| (c.is_control(), c.is_whitespace()));
    char::from_u32(code).map(|c| (c.is_alphabetic(), c.is_numeric(), c.is_alphanumeric()));
    char::from_u32(code).map(|c| (c.is_lowercase(), c.is_uppercase()));
    char::from_u32(code).map(|c| (c.len_utf8(), c.len_utf16(), u8::try_from(c).ok()));
    char::from_u32(code).map(|c| u16::try_from(c).unwrap());
    (u8::try_from(code) == Ok(7), u64::try_from(code) == Ok(7));
    (i64::from(code), f64::from(code), usize::from(code as u16));
    {
        let small: Result<i8, _> = code.try_into();
        let wide: u128 = code.into();
        (small.ok(), wide)
    };
});

#[sortie::device]
fn numeral(n: usize) -> &'static str {
    ["", "één", "two"][n]
}

#[sortie::device]
fn vacant<T>() -> [Option<T>; 2] {
    [const { None }; 2]
}

agree!(texts, crate::devices(), [0, 1, 2, 3], |n: usize| {
    ("naïve".as_bytes(), "naïve".len(), "".is_empty());
    (numeral(n).as_bytes(), numeral(n).len(), numeral(n) == "two");
    AsRef::<[u8]>::as_ref(numeral(n));
    super::digest::all(numeral(n).bytes().chain("ab".bytes().rev()));
    super::digest::both_ends("aé€𝄞z".chars().chain(numeral(n).chars()), 5 * n);
    super::digest::both_ends("𝄞€éaé".char_indices(), 5 * n);
    (numeral(n) < "two", numeral(n).cmp(<&str>::default()));
    {
        // The second text is met only after the first has been read.
        let (mut text, mut total) = ("a", 0);
        for _ in 0..n {
            (total, text) = (total + text.len(), "later");
        }
        total
    };
    std::mem::discriminant(&n.checked_sub(2)) == std::mem::discriminant(&vacant()[1]);
});
