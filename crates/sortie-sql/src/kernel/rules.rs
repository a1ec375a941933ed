//! The steps of SQLite's arithmetic that are more than one operation.

use sortie::device;

/// 2^63, the first real that is above every integer.
const BEYOND: f64 = 9_223_372_036_854_775_808.0;

/// -1, 0 or 1 as an integer is below, at or above a real, with neither rounded.
#[device]
pub(super) fn order(integer: i64, real: f64) -> i64 {
    let (cut, rounded) = (real as i64, integer as f64);
    if real >= BEYOND || integer < cut {
        -1
    } else if integer > cut {
        1
    } else {
        (rounded > real) as i64 - (rounded < real) as i64
    }
}

/// Shifts to the left, or to the right by a negative amount. Bits that leave are lost.
#[device]
pub(super) fn shift(value: i64, amount: i64) -> i64 {
    if amount >= 64 {
        0
    } else if amount >= 0 {
        value.wrapping_shl(amount as u32)
    } else {
        value.wrapping_shr(amount.max(-63).wrapping_neg() as u32)
    }
}

/// A divisor that cannot fail.
#[device]
pub(super) fn nonzero(divisor: i64) -> i64 {
    if divisor == 0 { 1 } else { divisor }
}

/// Adds to a sum, and gives exactly what rounding lost (Knuth's two-sum).
#[device]
#[inline(always)]
pub(super) fn two_sum(sum: f64, term: f64) -> (f64, f64) {
    let total = sum + term;
    let part = total - sum;
    (total, (sum - (total - part)) + (term - part))
}

/// Adds two sums, each with what it has lost so far.
#[device]
#[inline(always)]
pub(super) fn merge_sums(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    let (total, lost) = two_sum(a.0, b.0);
    (total, a.1 + b.1 + lost)
}

/// Adds to a sum, and to what it has lost so far.
#[device]
#[inline(always)]
pub(super) fn add_to_sum((sum, lost): (f64, f64), term: f64) -> (f64, f64) {
    let (total, more) = two_sum(sum, term);
    (total, lost + more)
}
