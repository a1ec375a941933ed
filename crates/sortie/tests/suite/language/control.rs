//! Jumps, loops and the order of evaluation.

use sortie::prelude::*;

#[device]
fn bump(counter: &mut u32) -> u32 {
    *counter = *counter * 2 + 1;
    *counter
}

same!(labels_and_values, |n| -> (u32, u32, u32) {
    let mut visited = 0;
    let found = 'search: {
        'rows: for row in 1..8 {
            for column in 0..row {
                if column == n % 5 + 1 {
                    continue 'rows;
                }
                visited += 1;
                if row * column == n {
                    break 'search row * 10 + column;
                }
                if visited > n {
                    break 'rows;
                }
            }
        }
        0
    };
    let mut x = n + 1;
    let odd = loop {
        if x % 2 == 1 {
            break x;
        }
        x /= 2;
    };
    (found, visited, odd)
});

#[rustfmt::skip]
#[allow(redundant_semicolons)]
mod semicolons {
    use sortie::Chain;

    same!(an_empty_statement_does_nothing, |n| -> u32 {
        let doubled = n * 2;;
        doubled + 1
    });
}

same!(operands_are_evaluated_in_order, |n| -> [u32; 5] {
    let mut c = n;
    let sum = c + bump(&mut c) * 3 + c;
    let mut table = [0; 4];
    table[bump(&mut c) as usize / 2 % 4] = bump(&mut c);
    table[bump(&mut c) as usize / 4 % 4] += bump(&mut c);
    let lazy = (n > 30 && bump(&mut c) > 0) || bump(&mut c) > 9000;
    let (a, b) = (c, bump(&mut c));
    [sum, table[3], table[1], u32::from(lazy), a ^ b]
});

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Odd(u32),
    Large,
}

#[device]
impl From<u32> for Trouble {
    fn from(odd: u32) -> Self {
        Self::Odd(odd + 1000)
    }
}

#[device]
fn halve(n: u32) -> Result<u32, u32> {
    if n & 1 == 0 { Ok(n / 2) } else { Err(n) }
}

same!(a_question_mark_converts, |n| -> Result<u32, Trouble> {
    let quarter = halve(halve(n)?)?;
    let digit = || Some(9_u32.checked_sub(quarter)? + 1);
    digit().ok_or(Trouble::Large)
});

same!(a_variable_changes_variant_in_a_loop, |n| -> (
    Option<u32>,
    u32
) {
    let (mut last, mut before) = (None, None);
    let mut total = 0;
    for i in 0..n % 9 {
        if let Some(Some(old)) = before {
            total += old;
        }
        before = Some(last);
        last = (i % 3 != 1).then_some(i * n);
    }
    let late;
    if total > 50 {
        late = total;
    } else {
        late = n + 1;
        total += late;
    }
    (last, late + total)
});

#[test]
fn a_choice_between_zeros_keeps_its_sign() {
    #[device]
    fn choices(bits: u32) -> [u64; 3] {
        let single = f32::from_bits(bits);
        let double = f64::from(single);
        let least = if single < 0.0 { single } else { 0.0 };
        let most = if double > -0.0 { double } else { -0.0 };
        [
            least.to_bits().into(),
            most.to_bits(),
            u64::from(single > 0.0),
        ]
    }

    crate::on_each_device(|device| {
        let least = if crate::flushes(device, 4) {
            1 << 23
        } else {
            1
        };
        let inputs = Vec::from_iter((0..64).map(|n| (n << 31) | (n / 2 * least)));
        let results = device
            .iter(&inputs)
            .map(kernel!(|&bits| choices(bits)))
            .to_vec()?;
        assert_eq!(results, Vec::from_iter(inputs.into_iter().map(choices)));
        Ok(())
    });
}
