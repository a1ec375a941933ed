//! Sums of a few values times constants, over the integers.

use crate::Value;

const MOST_TERMS: usize = 5;

/// A constant plus some terms. The parts are small enough that its bounds fit an `i128`.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub constant: i128,
    terms: [(Value, i32); MOST_TERMS],
    len: usize,
}

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self {
            constant,
            terms: [(Value(0), 0); MOST_TERMS],
            len: 0,
        }
    }

    pub fn value(value: Value) -> Self {
        Self {
            constant: 0,
            terms: [(value, 1); MOST_TERMS],
            len: 1,
        }
    }

    /// Different values, each with a factor that is not zero.
    pub fn terms(&self) -> &[(Value, i32)] {
        &self.terms[..self.len]
    }

    pub fn factor(&self, value: Value) -> i128 {
        let term = self.terms().iter().find(|term| term.0 == value);
        term.map_or(0, |term| term.1.into())
    }

    pub fn offset(mut self, by: i128) -> Self {
        self.constant += by;
        self
    }

    /// `self + other * times`, unless that is too large.
    pub fn plus(mut self, other: &Self, times: i128) -> Option<Self> {
        self.constant = other
            .constant
            .checked_mul(times)?
            .checked_add(self.constant)?;
        for &(value, factor) in other.terms() {
            let factor = times.checked_mul(factor.into())?;
            let factor = i32::try_from(factor.checked_add(self.factor(value))?).ok()?;
            if let Some(position) = self.terms().iter().position(|term| term.0 == value) {
                self.len -= 1;
                self.terms.swap(position, self.len);
            }
            if factor != 0 {
                *self.terms.get_mut(self.len)? = (value, factor);
                self.len += 1;
            }
        }
        (self.constant.unsigned_abs() < 1 << 100).then_some(self)
    }

    pub fn minus(self, other: &Self) -> Option<Self> {
        self.plus(other, -1)
    }

    pub fn times(&self, times: i128) -> Option<Self> {
        Self::constant(0).plus(self, times)
    }
}
