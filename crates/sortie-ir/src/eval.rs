//! What each pure operation gives on constants.

use crate::{Op, Scalar, Value};

/// The result of `op`, if it is pure and exact and `constant` knows all its operands.
pub(crate) fn fold(op: Op, constant: impl Fn(Value) -> Option<Scalar>) -> Option<Scalar> {
    match op {
        Op::Select(condition, yes, no) => constant(if constant(condition)?.bits() == 1 {
            yes
        } else {
            no
        }),
        _ => None,
    }
}
