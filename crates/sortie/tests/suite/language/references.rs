//! References whose target is known only when the kernel runs.

use sortie::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Cell {
    weight: u16,
    links: [u32; 3],
}

#[device]
struct Cursor<'a> {
    rest: &'a [u32],
    seen: &'a mut u32,
}

#[device]
impl Cursor<'_> {
    fn take(&mut self) -> Option<u32> {
        let (&first, rest) = self.rest.split_first()?;
        (self.rest, *self.seen) = (rest, *self.seen + 1);
        Some(first)
    }
}

static SQUARES: [u32; 5] = [0, 1, 4, 9, 16];
const ROWS: [&[u32]; 3] = [&[1], &[], &[2, 3, 4]];

same!(one_of_several_targets, |n| -> (u32, u32, [u32; 4]) {
    let (mut a, mut b, mut many) = (n, 100, [1, 2, 3, 4]);
    for turn in 0..3 {
        let target = match (n >> turn) % 3 {
            0 => &mut a,
            1 => &mut b,
            _ => &mut many[(n + turn) as usize % 4],
        };
        *target = *target * 3 + turn;
    }
    (a, b, many)
});

same!(slices_of_locals_tables_and_constants, |n| -> (u32, u32) {
    let (local, mut seen) = ([n, n + 1, n + 2], 0);
    let rest = match n % 4 {
        0 => &local[1..],
        1 => &SQUARES[n as usize % 5..],
        _ => ROWS[n as usize % 3],
    };
    let mut cursor = Cursor {
        rest,
        seen: &mut seen,
    };
    let mut hash = 0;
    while let Some(value) = cursor.take() {
        hash = hash * 7 + value;
    }
    (hash, seen)
});

same!(buffers_trade_places_in_a_loop, |n| -> [u32; 4] {
    let (mut even, mut odd) = ([n, 1, 2, 3], [0; 4]);
    let (mut from, mut to) = (&mut even, &mut odd);
    for _ in 0..n % 5 {
        for i in 0..4 {
            to[i] = from[i] + from[(i + 1) % 4];
        }
        std::mem::swap(&mut from, &mut to);
    }
    *from
});

same!(nested_arrays_of_structs, |n| -> [[Cell; 2]; 2] {
    let (i, j) = (n as usize % 2, n as usize / 2 % 2);
    let blank = Cell {
        weight: 1,
        links: [n; 3],
    };
    let mut grid = [[blank; 2]; 2];
    grid[i][j].links[n as usize % 3] = 77;
    let row = &mut grid[j];
    row[i] = Cell {
        weight: 9,
        ..row[j]
    };
    let refs = [&grid[0][i].weight, &blank.weight, &grid[1][1].weight];
    grid[1][0].weight += *refs[n as usize % 3];
    grid
});

same!(a_copy_does_not_follow_its_source, |n| -> (u32, u32) {
    let mut first = [n; 40];
    let second = first;
    first[n as usize % 40] += 1;
    let mut third = (first, second);
    third = (third.1, third.0);
    (third.0.iter().sum(), third.1.iter().sum())
});
