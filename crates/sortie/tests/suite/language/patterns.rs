//! Every kind of pattern.

use sortie::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Dot,
    Line(u32),
    Box { wide: u32, high: u32 },
}

#[device]
fn shape(n: u32) -> Shape {
    match n % 3 {
        0 => Shape::Dot,
        1 => Shape::Line(n),
        _ => Shape::Box {
            wide: n / 4,
            high: n % 7,
        },
    }
}

const LUCKY: u32 = 42;
const FLAT: Shape = Shape::Line(7);

same!(literals_ranges_and_constants, |n| -> [u32; 4] {
    let number = match n {
        small @ (..=3 | 29) => small * 10,
        LUCKY => 2,
        50.. => 3,
        4..20 => 4,
        _ => 5,
    };
    let signed = match n as i8 - 32 {
        i8::MIN..=-10 => 1,
        -9..0 => 2,
        0 => 3,
        _ => 4,
    };
    let letter = match (n as u8 + 48) as char {
        '0'..='9' => 1,
        'a' | 'e' | 'i' => 2,
        _ => 3,
    };
    let whole = match shape(n) {
        FLAT => 1,
        Shape::Box { high: 0, .. } => 2,
        _ => 3,
    };
    [number, signed, letter, whole]
});

same!(a_failed_guard_tries_the_next_alternative, |n| -> (
    u32,
    u32
) {
    let mut tries = 0;
    let found = match (n % 4, n / 16, shape(n)) {
        (x, _, Shape::Dot) | (_, x, _) | (_, _, Shape::Line(x))
            if {
                tries += 1;
                x > 2
            } =>
        {
            x
        }
        _ => 99,
    };
    (found, tries)
});

same!(slices_and_arrays, |n| -> [u32; 3] {
    let mut all = [n, n + 1, n * 2, n * 3, 7];
    let part = match &all[..n as usize % 6] {
        [] => 0,
        [only] => *only,
        [first, .., 7] => first + 1000,
        [first, middle @ .., last] => first + last + middle.iter().sum::<u32>(),
    };
    let [head, tail @ ..] = all;
    if let [a, .., b] = &mut all[1..2 + n as usize % 3] {
        (*a, *b) = (*b + 1, *a);
    }
    let text = match &[b'a' + (n % 2) as u8, b'b'] {
        b"ab" => 100,
        _ => 200,
    };
    [part, head + tail[3] + text, all[1] * 3 + all[2] + all[3]]
});

same!(bindings_move_or_borrow, |n| -> (Shape, u32, u32) {
    let mut pair = (shape(n), Some(n));
    match &mut pair {
        (Shape::Line(length), Some(extra)) => std::mem::swap(length, extra),
        (Shape::Box { wide, high }, rest) => (*wide, *rest) = (*high, None),
        (dot, _) => *dot = Shape::Line(1),
    }
    let (ref kept, mut copy) = pair;
    if let Some(ref mut value) = copy {
        *value += 5;
    }
    let &&(_, original) = &&pair;
    (*kept, copy.unwrap_or(0), original.unwrap_or(1))
});

same!(let_else_chains_and_while_let, |n| -> u32 {
    let (Shape::Line(size) | Shape::Box { wide: size, .. }) = shape(n) else {
        return 7;
    };
    let (mut rest, mut steps) = (Some(size), 0);
    while let Some(left @ 1..) = rest {
        rest = left.checked_sub(3);
        steps += 1;
    }
    if let Some(half) = size.checked_div(steps)
        && half > 1
        && let Shape::Box { high, .. } = shape(n)
    {
        steps += 100 * high;
    }
    steps + u32::from(matches!(shape(size), Shape::Line(odd) if odd % 2 == 1))
});
