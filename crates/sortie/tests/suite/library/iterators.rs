//! Ranges, and the sources, adaptors and consumers of iterators.

use std::iter;
use std::ops::ControlFlow;

use sortie::prelude::*;

use super::compare::{few_devices, pairs};
use super::digest::{Digest, all, both_ends, mix};

const ITEMS: [i32; 7] = [3, -1, 4, -1, 5, 9, 2];

type Counts = (usize, (usize, usize));

/// A length for a slice, and two counts.
fn counts() -> Vec<Counts> {
    let counts = [0, 1, 2, 3, 6, 7, 8, usize::MAX];
    pairs(&[0, 1, 4, 7], &pairs(&counts, &counts))
}

#[device]
fn counted(len: usize) -> std::slice::Iter<'static, i32> {
    ITEMS[..len].iter()
}

/// The same items from an iterator that must be stepped through.
#[device]
fn stepped(
    len: usize,
) -> impl DoubleEndedIterator<Item = &'static i32> + ExactSizeIterator + Clone {
    (0..len).map(|i| &ITEMS[i])
}

/// Takes from both ends in several ways, watching the length.
#[device]
fn exactly<T: Digest>(
    mut items: impl DoubleEndedIterator<Item = T> + ExactSizeIterator,
    n: usize,
) -> u64 {
    let first = (items.len(), items.nth(n % 3), items.len());
    let last = (items.nth_back(n % 2), items.len());
    mix((first, last).digest(), both_ends(items, n))
}

macro_rules! by_position {
    ($($test:ident $items:ident,)*) => {$(
        agree!($test, few_devices(), counts(), |(n, (i, j)): Counts| {
            exactly($items(n), j);
            exactly($items(n).enumerate(), j);
            exactly($items(n).zip($items(i % 8)), j);
            exactly($items(n).copied(), j);
            exactly($items(n).cloned().rev(), j);
            exactly($items(n).take(i), j);
            exactly($items(n).skip(i), j);
            exactly($items(n).step_by(i), j);
            all($items(n).step_by(i).skip(j % 9));
            all($items(n).enumerate().skip(i).take(j).zip(&ITEMS).enumerate());
            {
                let mut items = $items(n);
                items.nth(i);
                (all(items.clone().enumerate()), all(items.zip(0..3)))
            };
            {
                let mut items = $items(n);
                (all(items.by_ref().take(i)), all(items.by_ref().step_by(2).take(j)), all(items))
            };
            {
                let mut items = $items(n);
                (all(items.by_ref().zip($items(i % 8))), exactly(&mut items, j))
            };
            ($items(n).skip(i).count(), $items(n).take(i).last(), $items(n).rposition(|&x| x < 0));
        });
    )*};
}

by_position!(counted_by_position counted, stepped_by_position stepped,);

agree!(adaptors, few_devices(), counts(), |(n, (i, j)): Counts| {
    both_ends(counted(n).filter(|&&x| x > i as i32), j);
    both_ends(counted(n).filter_map(|&x| u8::try_from(x).ok()), j);
    both_ends(counted(n).chain(stepped(i % 5)), j);
    both_ends(counted(n).flat_map(|&x| 2..x), j);
    both_ends(
        [counted(n), counted(0), counted(i % 8)]
            .into_iter()
            .flatten(),
        j,
    );
    both_ends(
        counted(n).map(|&x| (x > 0).then_some(x)).flatten().fuse(),
        j,
    );
    {
        let mut seen = 0;
        (
            both_ends(counted(n).inspect(|&&x| seen = seen * 3 + x), j),
            seen,
        )
    };
    {
        let mut items = counted(n).take_while(|&&x| x != i as i32 - 2);
        (all(&mut items), items.next())
    };
    all(counted(n).skip_while(|&&x| x < i as i32));
    all(counted(n).map_while(|&x| (x < i as i32).then_some(x * 2)));
    all(counted(n).scan(0, |sum, &x| {
        *sum += x;
        (*sum < 9).then_some(*sum)
    }));
    all(counted(n).cycle().skip(i % 20).take(j % 20));
    {
        let mut items = counted(n).copied().peekable();
        let first = (
            items.peek().copied(),
            items.next_if(|&x| x > i as i32),
            items.next_if_eq(&-1),
        );
        if let Some(x) = items.peek_mut() {
            *x += 10
        }
        (first, all(items))
    };
    {
        let mut items = counted(n).copied().peekable();
        let small = items.next_if_map(|x| if x < i as i32 { Ok(x > 0) } else { Err(x + 1) });
        let odd = items.next_if_map_mut(|x| {
            *x += j as i32 % 2;
            (*x % 2 == 0).then_some(*x)
        });
        (small, odd, exactly(items, j))
    };
    exactly(stepped(n).inspect(|_| ()).fuse(), j);
    all(iter::chain(iter::once_with(|| n), 0..i % 3));
    {
        let (mut items, mut range) = (counted(n).skip(j), i..j);
        (items.next(), range.next());
        ((&mut items).size_hint(), range.size_hint())
    };
    (
        both_ends(iter::once(n), j),
        both_ends(iter::empty::<u8>(), j),
        exactly(iter::repeat_n(n, i % 9), j),
    );
    (
        all(iter::repeat(n).take(i % 9)),
        all(iter::zip(ITEMS, 1..n)),
    );
    {
        let mut x = n;
        all(iter::repeat_with(|| {
            x *= 3;
            x
        })
        .take(4))
    };
    {
        let mut x = n;
        all(iter::from_fn(|| {
            x = x.checked_sub(2)?;
            Some(x)
        }))
    };
    all(iter::successors(Some(i), |&x| (x > 0).then_some(x / 3)));
    (
        exactly(ITEMS.get(i).into_iter(), j),
        all(ITEMS.get(i).iter()),
        all(u8::try_from(i).into_iter()),
    );
});

agree!(
    consumers,
    crate::devices(),
    counts(),
    |(n, (i, j)): Counts| {
        (
            counted(n).fold(1, |a, x| a * 3 + x),
            counted(n).rfold(1, |a, x| a * 3 + x),
            counted(n).copied().reduce(|a, x| a * 3 - x),
        );
        counted(n).try_fold(i, |a, &x| a.checked_add_signed(x as isize));
        counted(n).try_rfold(i, |a, &x| (a / 2).checked_add_signed(x as isize));
        counted(n).try_for_each(|&x| if x > i as i32 { Err(x) } else { Ok(()) });
        counted(n)
            .try_for_each(|&x| {
                if x > 3 {
                    ControlFlow::Break(x)
                } else {
                    ControlFlow::Continue(())
                }
            })
            .break_value();
        {
            let step = |x: i32| {
                if x > 3 {
                    ControlFlow::Break(x)?
                }
                ControlFlow::<i32>::Continue(())
            };
            let mapped = step(n as i32).map_break(|x| x + 1).map_continue(|()| i);
            (
                step(n as i32).is_break(),
                mapped == ControlFlow::Break(5),
                mapped.continue_value(),
            )
        };
        (counted(n).sum::<i32>(), counted(n).product::<i32>());
        (
            counted(n)
                .map(|&x| (x < i as i32).then_some(x))
                .sum::<Option<i32>>(),
            counted(n)
                .map(|&x| if x == 5 { Err(j) } else { Ok(x) })
                .product::<Result<i32, _>>(),
        );
        (
            counted(n).any(|&x| x == i as i32),
            counted(n).all(|&x| x < i as i32),
            counted(n).position(|&x| x > i as i32),
        );
        (
            counted(n).find(|&&x| x > i as i32),
            counted(n).rfind(|&&x| x < i as i32),
            counted(n).find_map(|&x| i.checked_sub(x as usize)),
        );
        (counted(n).min(), counted(n).max());
        (
            counted(n).min_by_key(|&&x| x % 2),
            counted(n).max_by_key(|&&x| x % 2),
        );
        (
            counted(n).min_by(|&a, &b| (a & 1).cmp(&(b & 1))),
            counted(n).max_by(|&a, &b| (a & 1).cmp(&(b & 1))),
        );
        (
            counted(n).skip(i).is_sorted(),
            counted(n).is_sorted_by(|a, b| a != b),
            counted(n).is_sorted_by_key(|&x| x > 4),
        );
        [
            counted(n).eq(counted(i % 8)),
            counted(n).ne(counted(i % 8)),
            counted(n).lt(counted(7).skip(j)),
            counted(n).le(counted(i % 8)),
            counted(n).gt(counted(i % 8)),
            counted(n).ge(counted(i % 8)),
        ];
        (
            counted(n).cmp(counted(7).skip(i)),
            counted(n)
                .map(|&x| (x as f32).sqrt())
                .partial_cmp([3.0_f32.sqrt(), 1.0]),
        );
    }
);

macro_rules! ranges {
    ($($test:ident $int:ident,)*) => {$(
        agree!($test, few_devices(), {
            let ends = [$int::MIN, $int::MIN + 1, 3, 7, 100, $int::MAX - 2, $int::MAX];
            pairs(&pairs(&ends, &ends), &[0, 1, 2, 5, 200, 255, 256, usize::MAX])
        }, |((a, b), n): (($int, $int), usize)| {
            (both_ends(a..b, n), both_ends(a..=b, n));
            { let mut r = a..b; (r.nth(n), r.nth_back(n), both_ends(r, n)) };
            { let mut r = a..=b; (r.nth(n), r.is_empty(), both_ends(r, n)) };
            { let mut r = a..=b; (r.nth_back(n), r.contains(&a), both_ends(r, n)) };
            (all((a..b).step_by(n).take(9)), all((a..=b).step_by(n).take(9)));
            (all((a..b).rev().step_by(n).take(9)), all((a..=b).rev().step_by(n).take(9)));
            all((a..).take(3));
            (a..).nth(n);
            all((a..).step_by(n).take(3));
            [
                (a..b).contains(&7),
                (a..=b).contains(&7),
                (a..).contains(&7),
                (..b).contains(&7),
                (..=b).contains(&7),
            ];
            [(a..b).is_empty(), (a..=b).is_empty(), (a..b) == (3..7), (a..=b) == (3..=7)];
            (*(a..=b).start(), *(a..=b).end(), (a..=b).into_inner());
            (
                exactly(a as i8..b as i8, n),
                exactly(a as u8..=b as u8, n),
                exactly((a as u8..b as u8).step_by(7), n),
            );
        });
    )*};
}

ranges!(ranges_of_i8 i8, ranges_of_u64 u64,);

agree!(
    ranges_of_chars,
    few_devices(),
    {
        let ends = [
            '\0',
            'a',
            'e',
            '\u{d7fe}',
            '\u{e000}',
            '\u{e001}',
            char::MAX,
        ];
        pairs(&pairs(&ends, &ends), &[0, 1, 2, 0x555, usize::MAX])
    },
    |((a, b), n): ((char, char), usize)| {
        (both_ends(a..b, n), both_ends(a..=b, n));
        all((a..).take(3));
        (
            (a..b).nth(n),
            (a..=b).nth_back(n),
            all((a..=b).step_by(3).take(4)),
        );
    }
);
