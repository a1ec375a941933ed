//! Records branches, loops and blocks.

use sortie_front::{Step, Steps};

use super::{Builder, Var};
use crate::kernel;

/// The end of a [`block`](Builder::block) that gives a `T`.
#[derive(Debug)]
pub struct Exit<T>(Var<T>);

impl<T> Clone for Exit<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Exit<T> {}

impl<'a> Builder<'a> {
    fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> Var<T>) -> Steps {
        let outer = std::mem::take(&mut self.steps);
        self.words.push(Steps::OPEN);
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let result = body(self);
        self.depth -= 1;
        let result = self.number(result);
        self.words.extend([Steps::CLOSE, result]);
        let steps = std::mem::replace(&mut self.steps, outer);
        Steps { steps, result }
    }

    /// `if condition { yes } else { no }`.
    pub fn if_else<T>(
        &mut self,
        condition: Var<bool>,
        yes: impl FnOnce(&mut Self) -> Var<T>,
        no: impl FnOnce(&mut Self) -> Var<T>,
    ) -> Var<T> {
        let (yes, no) = (self.nested(yes), self.nested(no));
        self.push(Step::If(self.number(condition), yes, no))
    }

    /// `if condition { body }`.
    pub fn if_then(&mut self, condition: Var<bool>, body: impl FnOnce(&mut Self)) -> Var<()> {
        let yes = |b: &mut Self| {
            body(b);
            b.unit()
        };
        self.if_else(condition, yes, Self::unit)
    }

    /// `loop { if !turn() { break } }`.
    pub fn repeat(&mut self, turn: impl FnOnce(&mut Self) -> Var<bool>) -> Var<()> {
        let turn = self.nested(turn);
        self.push(Step::Repeat(turn))
    }

    /// `while let Some(item) = next() { body(item) }`.
    pub fn while_some<T: 'a>(
        &mut self,
        next: impl FnOnce(&mut Self) -> Var<Option<T>>,
        body: impl FnOnce(&mut Self, Var<T>),
    ) -> Var<()> {
        self.block(|b, done| {
            b.repeat(|b| {
                let (next, unit) = (next(b), b.unit());
                let item = b.some_or_leave(next, done, unit);
                body(b, item);
                b.constant(true)
            })
        })
    }

    /// `for index in start..end { body(index) }`.
    pub fn for_range(
        &mut self,
        start: Var<usize>,
        end: Var<usize>,
        body: impl FnOnce(&mut Self, Var<usize>),
    ) -> Var<()> {
        let range = self.call((start, end), kernel!(|start, end| start..end));
        let range = self.variable(range);
        self.while_some(|b| b.call((range,), kernel!(|range| range.next())), body)
    }

    /// A labelled block, which [`leave`](Self::leave) ends early.
    pub fn block<T>(&mut self, body: impl FnOnce(&mut Self, Exit<T>) -> Var<T>) -> Var<T> {
        let end = self.reserve();
        let body = self.nested(|b| body(b, Exit(end)));
        self.define(end, Step::Block(body))
    }

    /// `break 'block value`. Nothing after it runs, so what it gives has any type.
    pub fn leave<T, Any>(&mut self, block: Exit<T>, value: Var<T>) -> Var<Any> {
        self.push(Step::Leave(self.number(block.0), self.number(value)))
    }

    /// `if condition { break 'block value }`.
    pub fn leave_if<T>(&mut self, condition: Var<bool>, block: Exit<T>, value: Var<T>) {
        self.if_else(condition, |b| b.leave(block, value), Self::unit);
    }

    /// `let Some(inner) = option else { break 'block value }`.
    pub fn some_or_leave<T: 'a, U>(
        &mut self,
        option: Var<Option<T>>,
        block: Exit<U>,
        value: Var<U>,
    ) -> Var<T> {
        let none = self.call((option,), kernel!(|option| option.is_none()));
        self.leave_if(none, block, value);
        self.call((option,), kernel!(|option| option.unwrap()))
    }
}
