//! The methods of slices and arrays.

use sortie::prelude::*;

use super::compare::{few_devices, pairs, words};
use super::digest::{all, both_ends};

const ITEMS: [u8; 7] = [3, 1, 4, 1, 5, 9, 2];

/// A length for a slice, and two positions in it or beyond it.
fn positions() -> Vec<(usize, (usize, usize))> {
    let positions = [0, 1, 2, 3, 4, 6, 7, 8, usize::MAX];
    pairs(&[0, 1, 3, 7], &pairs(&positions, &positions))
}

#[device]
fn start(len: usize) -> &'static [u8] {
    &ITEMS[..len]
}

/// The items after a change to the first `len`, and what the change gave.
#[device]
fn changed<R>(len: usize, change: impl FnOnce(&mut [u8]) -> R) -> ([u8; 7], R) {
    let mut items = ITEMS;
    let result = change(&mut items[..len]);
    (items, result)
}

#[device]
fn mark(part: &mut [u8]) {
    let len = part.len() as u8;
    part.fill(100 + len);
}

agree!(indexing, crate::devices(), positions(), |(n, (i, j)): (
    usize,
    (usize, usize)
)| {
    &start(n)[i..j];
    &start(n)[i..=j];
    &start(n)[i..];
    &start(n)[..j];
    &start(n)[..=j];
    &start(n)[..];
    changed(n, |s| mark(&mut s[i..j]));
    (start(n).get(i), start(n).get(i..j), start(n).get(i..=j));
    (start(n).get(i..), start(n).get(..j), start(n).get(..=j));
    changed(n, |s| s.get_mut(i..j).map(mark));
    changed(n, |s| s.get_mut(i).map(|x| *x = 0));
    // SAFETY: both are less than the length.
    unsafe {
        (
            start(7).get_unchecked(i % 7),
            start(7).get_unchecked(..=j % 7),
        )
    };
    // SAFETY: as above.
    changed(7, |s| unsafe { mark(s.get_unchecked_mut(i % 7..)) });
});

agree!(parts, few_devices(), positions(), |(n, (i, j)): (
    usize,
    (usize, usize)
)| {
    (start(n).len(), start(n).is_empty());
    (start(n).first(), start(n).last());
    (start(n).split_first(), start(n).split_last());
    start(n).split_at(i);
    start(n).split_at_checked(i);
    (
        start(n).first_chunk::<3>(),
        start(n).last_chunk::<2>(),
        start(n).as_array::<3>(),
    );
    (
        start(n).split_first_chunk::<3>(),
        start(n).split_last_chunk::<2>(),
    );
    (
        start(n).strip_prefix(start(i % 8)),
        start(n).strip_suffix(&[9, 2]),
    );
    changed(n, |s| {
        (s.first_mut().map(|x| *x = 7), s.last_mut().map(|x| *x += 1))
    });
    changed(n, |s| s.split_first_mut().map(|(x, rest)| rest.fill(*x)));
    changed(n, |s| s.split_last_mut().map(|(x, rest)| rest.fill(*x)));
    changed(n, |s| mark(s.split_at_mut(i).1));
    (start(n).as_chunks::<2>(), start(n).as_rchunks::<3>());
    start(n).as_chunks::<2>().0.as_chunks::<1>().0[i][0][j];
    start(n).as_rchunks::<2>().1.as_flattened().get(i);
    changed(n, |s| s.as_chunks_mut::<2>().0.swap(i, j));
    changed(n, |s| s.as_rchunks_mut::<3>().1[i].reverse());
    changed(n, |s| {
        let [a, b] = s.get_disjoint_mut([i, j]).unwrap();
        (*a, *b) = (*b, 0);
    });
    {
        let mut rest = start(n);
        (rest.split_off_first(), rest.split_off_last(), rest)
    };
    {
        let mut rest = start(n);
        (
            [
                rest.split_off(j..),
                rest.split_off(..i),
                rest.split_off(..=j),
            ],
            rest,
        )
    };
    changed(n, |mut s| {
        s.split_off_mut(..i).map(mark);
        s.split_off_first_mut().map(|x| *x = 7);
        s.split_off_last_mut().map(|x| *x = 8);
        mark(std::mem::take(&mut s));
        s.len()
    });
    // SAFETY: the length is even.
    unsafe { start(n & 6).as_chunks_unchecked::<2>() };
    // SAFETY: as above.
    changed(n & 6, |s| unsafe {
        s.as_chunks_unchecked_mut::<2>().reverse()
    });
    changed(n, |s| s.split_at_mut_checked(j).map(|(a, _)| mark(a)));
    changed(n, |s| {
        (
            s.first_chunk_mut().map(|a| *a = [8, 7]),
            s.last_chunk_mut().map(|a| *a = [6]),
        )
    });
    changed(n, |s| {
        s.split_first_chunk_mut::<2>().map(|(a, b)| b.fill(a[1]))
    });
    changed(n, |s| {
        s.split_last_chunk_mut::<2>().map(|(a, b)| a.fill(b[0]))
    });
    changed(n, |s| s.as_mut_array::<3>().map(|a| a.reverse()));
    <[u8; 3]>::try_from(start(n)).unwrap();
    <&[u8; 3]>::try_from(start(n)).ok();
    start(n).try_into().map(u8::from_le_bytes).ok();
    changed(n, |s| <&mut [u8; 3]>::try_from(s).map(|a| a[2] = 0).ok());
});

agree!(changes, few_devices(), positions(), |(n, (i, j)): (
    usize,
    (usize, usize)
)| {
    changed(n, |s| s.swap(i, j));
    changed(n, |s| s.reverse());
    changed(n, |s| s.rotate_left(i));
    changed(n, |s| s.rotate_right(i));
    changed(n, |s| {
        let mut x = 0;
        s.fill_with(|| {
            x += 2;
            x
        })
    });
    changed(n, |s| s.copy_from_slice(&ITEMS[i % 8..]));
    changed(n, |s| s.clone_from_slice(&ITEMS[i % 8..]));
    changed(n, |s| {
        let mut other = [7, 8, 9];
        s.swap_with_slice(&mut other);
        other
    });
    changed(7, |s| s.copy_within(i..j, n));
    changed(n, |s| s.copy_within(1..=i, j));
    changed(n, |s| {
        s.fill(b'a' + i as u8 % 40);
        s.make_ascii_uppercase()
    });
    changed(n, |s| {
        s.fill(b'X' + i as u8 % 40);
        s.make_ascii_lowercase()
    });
});

agree!(pieces, few_devices(), positions(), |(n, (i, j)): (
    usize,
    (usize, usize)
)| {
    all(start(n).windows(i));
    all(start(n).array_windows::<2>().rev());
    b" \ta b\n  "[i % 9..j.min(8)].trim_ascii();
    all(start(n).chunks(i));
    all(start(n).chunks_exact(i));
    all(start(n).rchunks(i));
    all(start(n).rchunks_exact(i));
    (
        all(start(n).windows(i).rev()),
        all(start(n).chunks(i).rev()),
        all(start(n).rchunks(i).rev()),
    );
    (
        start(n).windows(i).nth(j),
        start(n).chunks(i).nth_back(j),
        start(n).chunks_exact(i).len(),
    );
    (
        start(n).chunks_exact(i).remainder(),
        start(n).rchunks_exact(i).remainder(),
    );
    {
        let mut iter = start(n).iter();
        (iter.nth(i), iter.nth_back(j), iter.as_slice())
    };
    changed(n, |s| s.chunks_mut(i).for_each(mark));
    changed(n, |s| s.chunks_exact_mut(i).for_each(mark));
    changed(n, |s| s.rchunks_mut(i).for_each(mark));
    changed(n, |s| s.rchunks_exact_mut(i).for_each(mark));
    changed(n, |s| mark(s.chunks_exact_mut(i).into_remainder()));
    changed(n, |s| mark(s.rchunks_exact_mut(i).into_remainder()));
    changed(n, |s| {
        let mut iter = s.iter_mut();
        iter.nth(i);
        mark(iter.into_slice())
    });
    {
        let mut iter = ITEMS.into_iter();
        (iter.nth(i), iter.nth_back(j), all(iter.as_slice().iter()))
    };
    changed(n, |s| {
        for x in s.iter_mut().rev().skip(i) {
            *x = 0
        }
    });
    changed(n, |s| {
        for x in s {
            *x += 1
        }
    });
});

agree!(runs, few_devices(), positions(), |(n, (i, j)): (
    usize,
    (usize, usize)
)| {
    both_ends(start(n).split(|&x| x as usize <= i), j);
    both_ends(start(n).rsplit(|&x| x as usize == i), j);
    both_ends(start(n).split_inclusive(|&x| x as usize <= i), j);
    both_ends(start(n).chunk_by(|a, b| a < b), j);
    all(start(n).splitn(j, |&x| x as usize <= i));
    all(start(n).rsplitn(j, |&x| x as usize <= i));
    changed(n, |s| s.split_mut(|&x| x as usize == i).for_each(mark));
    changed(n, |s| s.rsplit_mut(|&x| x as usize == i).next().map(mark));
    changed(n, |s| s.splitn_mut(j, |&x| x == 1).for_each(mark));
    changed(n, |s| s.rsplitn_mut(j, |&x| x == 1).for_each(mark));
    changed(n, |s| {
        s.split_inclusive_mut(|&x| x as usize == i).for_each(mark)
    });
    changed(n, |s| s.chunk_by_mut(|a, b| a > b).for_each(mark));
});

/// Arrays with many equal keys, and how much of each to use.
fn arrays() -> Vec<([u8; 40], usize)> {
    let array = |seed: u64| std::array::from_fn(|i| (seed.rotate_left(7 * i as u32) % 23) as u8);
    words().map(array).zip((0..=40).cycle()).take(123).collect()
}

#[device]
fn sorted(mut items: [u8; 40], len: usize, sort: impl FnOnce(&mut [u8])) -> [u8; 40] {
    sort(&mut items[..len]);
    items
}

agree!(sorting_and_searching, crate::devices(), arrays(), |(
    a,
    n,
): (
    [u8; 40],
    usize
)| {
    sorted(a, n, |s| s.sort());
    sorted(a, n, |s| s.sort_by(|x, y| (y / 4).cmp(&(x / 4))));
    sorted(a, n, |s| s.sort_by_key(|x| x % 3));
    sorted(a, n, |s| s.sort_unstable());
    sorted(a, n, |s| s.sort_unstable_by(|x, y| y.cmp(x)));
    sorted(a, n.min(20), |s| s.sort_unstable_by_key(|x| x % 3));
    {
        let s = &sorted(a, n, |s| s.sort())[..n];
        let by_key = s.binary_search_by_key(&(a[1] / 2), |x| x / 2);
        (
            s.binary_search(&a[39]),
            by_key,
            s.partition_point(|&x| x < a[2]),
        )
    };
    {
        let mut a = a;
        let (below, &mut x, above) = a[..n].select_nth_unstable(7);
        (below.iter().max().copied(), x, above.iter().min().copied())
    };
    {
        let mut a = a;
        (
            *a.select_nth_unstable_by(n, |x, y| y.cmp(x)).1,
            *a.select_nth_unstable_by_key(n, |x| !x).1,
        )
    };
    (
        a[..n].contains(&7),
        a.starts_with(&a[n..]),
        a[..n].ends_with(&a[2..3]),
    );
    (
        a[..n % 4].is_sorted(),
        a[..n % 4].is_sorted_by(|x, y| x > y),
        a[..n % 4].is_sorted_by_key(|x| x % 2),
    );
    (
        a[..n].is_ascii(),
        a.map(|x| x + 70)[..2].eq_ignore_ascii_case(&a.map(|x| x + 102)[..n % 3]),
    );
});

agree!(
    whole_arrays,
    few_devices(),
    pairs(&[[1, 2], [1, 3], [2, 0]], &[[1, 2], [0, 5]]),
    |(mut a, b): ([i32; 2], [i32; 2])| {
        (
            a.map(|x| (x, x as f32)),
            std::array::from_fn::<_, 3, _>(|i| a[i % 2] * b[i / 2]),
        );
        (
            [a, b].as_flattened(),
            [[1, 2], [3, 4]].as_flattened()[a[1] as usize],
            [a, b, a][1..].as_flattened().get(a[1] as usize),
        );
        {
            let mut rows = [a, b, a];
            rows.as_flattened_mut().rotate_left(1);
            rows
        };
        (a.as_slice(), a.each_ref(), std::array::repeat::<_, 2>(b));
        {
            let [x, y] = a.each_mut();
            *x += *y;
            a.as_mut_slice()[1] = 0;
            a
        };
        (
            all(a.into_iter().rev()),
            all((&a).into_iter()),
            [a, b].into_iter().nth(1),
        );
        {
            for x in &mut a {
                *x *= 3
            }
            a
        };
        [
            a == b,
            a != b,
            a < b,
            a >= b,
            a[..] == b,
            a == b[..],
            &a[..] == b,
            a == &b[..],
            a[..1] == b[..],
        ];
        (a.cmp(&b), a[..1].cmp(&b), a[..].partial_cmp(&b[1..]));
        (a.max(b), <[i32; 3]>::default(), AsRef::<[i32]>::as_ref(&a));
        (<(i32, i32)>::from(a), <[i32; 3]>::from((a[0], b[0], 7)));
    }
);
