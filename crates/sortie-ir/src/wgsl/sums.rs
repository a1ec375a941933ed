//! Sees an index as a few unknown terms plus a constant.

use rustc_hash::FxHashMap;

use crate::{Binary, Kernel, Op, Type, Value};

/// The most terms that are worth adding up again at each access.
const MOST_TERMS: usize = 3;

/// The values that have been printed and are sums of `U32`.
#[derive(Default)]
pub(super) struct Sums(FxHashMap<Value, (Vec<Value>, u32)>);

impl Sums {
    pub fn note(&mut self, kernel: &Kernel, value: Value, op: Op) {
        if let (Op::Binary(Binary::Add, a, b), Type::U32) = (op, kernel.ty(value)) {
            let (a, b) = (self.of(kernel, a), self.of(kernel, b));
            if a.0.len() + b.0.len() <= MOST_TERMS {
                (self.0).insert(value, ([a.0, b.0].concat(), a.1.wrapping_add(b.1)));
            }
        }
    }

    pub fn of(&self, kernel: &Kernel, value: Value) -> (Vec<Value>, u32) {
        match (kernel.constant(value), self.0.get(&value)) {
            (Some(constant), _) => (Vec::new(), constant.bits() as u32),
            (None, Some(sum)) => sum.clone(),
            (None, None) => (vec![value], 0),
        }
    }
}
