//! Numbers the distinct steps of some formulas, so that each is worked out once.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Node, Op};
use crate::Result;
use crate::error::decline;

/// How deep a formula may be, and how many steps a kernel may have.
const MOST_DEPTH: usize = 1500;
const MOST_STEPS: usize = 20_000;

/// What tells one step from another.
type Identity = (Discriminant<Op>, [usize; 3], [usize; 3]);

#[derive(Default)]
pub(crate) struct Program {
    /// Each step, after those of its arguments, with their numbers.
    pub steps: Vec<(Node, [usize; 3])>,
    numbers: FxHashMap<Identity, usize>,
    /// By the address of a node, which is kept so that the address is not reused.
    seen: FxHashMap<usize, (Node, usize)>,
}

impl Program {
    /// The number of a formula's last step.
    pub fn add(&mut self, node: &Node) -> Result<usize> {
        if node.depth > MOST_DEPTH || self.steps.len() > MOST_STEPS {
            return decline("it is too large");
        }
        Ok(self.number(node))
    }

    pub fn add_all<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Result<Vec<usize>> {
        nodes.into_iter().map(|node| self.add(node)).collect()
    }

    fn number(&mut self, node: &Node) -> usize {
        if let Some(&(_, number)) = self.seen.get(&node.address()) {
            return number;
        }
        let mut args = [usize::MAX; 3];
        for (number, arg) in args.iter_mut().zip(&node.args) {
            *number = self.number(arg);
        }
        let detail = match &node.op {
            Op::Flag(flag) => [usize::from(*flag), 0, 0],
            Op::Fixed(integer) => [*integer as usize, 0, 0],
            // Arguments that happen to be equal stay apart, or other values would need another kernel.
            Op::Integer(_) | Op::Real(_) => [node.address(), 0, 0],
            Op::Read(array) => [
                Arc::as_ptr(&array.storage).addr(),
                array.offset,
                array.stride,
            ],
            Op::Find(table) => [Arc::as_ptr(table).addr(), 0, 0],
            _ => [0; 3],
        };
        let next = self.steps.len();
        let number = *self
            .numbers
            .entry((discriminant(&node.op), detail, args))
            .or_insert(next);
        if number == next {
            self.steps.push((node.clone(), args));
        }
        self.seen.insert(node.address(), (node.clone(), number));
        number
    }

    /// Whether a step has the same value in any two rows in which some others have.
    pub fn follows_from(&self, step: usize, given: &[usize]) -> bool {
        let mut known = vec![false; self.steps.len()];
        let mut pending = given.to_vec();
        while let Some(number) = pending.pop() {
            known[number] = true;
            let (node, [first, second, _]) = &self.steps[number];
            match node.op {
                Op::Add | Op::Subtract if self.is_shift(number) => {
                    pending.push(if node.args[0].varies { *first } else { *second });
                }
                Op::Read(_) if node.is_unique => pending.push(*first),
                _ => {}
            }
        }
        for (number, (node, args)) in self.steps.iter().enumerate() {
            known[number] |=
                !node.is_row() && args[..node.args.len()].iter().all(|&arg| known[arg]);
        }
        known[step]
    }

    /// Whether a sum or difference is of an integer and a constant, and so can be undone.
    fn is_shift(&self, step: usize) -> bool {
        let node = &self.steps[step].0;
        node.kind == super::node::Kind::Integer && node.args.iter().any(|arg| !arg.varies)
    }
}
