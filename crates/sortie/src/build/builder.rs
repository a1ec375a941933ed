//! Records the steps of a function: its values, calls and variables.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sortie_front::{Recipe, Step, Steps};

use super::plan::{Describe, Plan};
use super::{Tuple, Var, Vars};
use crate::kernel::{Binder, Capture};
use crate::{Code, Data, Kernel, Result};

/// A [`Capture`] whose type is forgotten.
pub(super) trait Captured: Sync {
    fn bind_to<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()>;
}

impl<C: Capture> Captured for C {
    fn bind_to<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        self.bind(binder)
    }
}

/// Records a [`Built`](super::Built) function, whose captures live for `'a`.
pub struct Builder<'a> {
    id: u64,
    /// How many values have been numbered.
    pub(super) values: usize,
    /// The steps of the innermost branch, loop or block.
    pub(super) steps: Vec<(usize, Step)>,
    /// How many of those are open, and the most that have been.
    pub(super) depth: usize,
    pub(super) deepest: usize,
    /// Tells this function from any other.
    pub(super) words: Vec<usize>,
    captures: Vec<Box<dyn Captured + 'a>>,
    describe: Vec<Describe>,
    /// The position among the captures of each kernel that captures nothing.
    empty: Vec<(usize, usize)>,
}

impl<'a> Builder<'a> {
    pub(super) fn start<A>() -> (Self, Var<A>) {
        static BUILDERS: AtomicU64 = AtomicU64::new(0);
        let mut builder = Self {
            id: BUILDERS.fetch_add(1, Ordering::Relaxed),
            values: 0,
            steps: Vec::new(),
            depth: 0,
            deepest: 0,
            words: Vec::new(),
            captures: Vec::new(),
            describe: Vec::new(),
            empty: Vec::new(),
        };
        // A `Callable` passes its own captures first.
        let parameters = builder.push(Step::Param(1));
        (builder, parameters)
    }

    pub(super) fn finish<R>(mut self, result: Var<R>) -> (Plan, Vec<Box<dyn Captured + 'a>>) {
        let result = self.number(result);
        self.words.push(result);
        self.words.extend(self.describe.iter().map(|&f| f as usize));
        let recipe = Recipe {
            captures: self.captures.len(),
            values: self.values,
            body: Steps {
                steps: self.steps,
                result,
            },
        };
        let plan = Plan::new(Arc::new(recipe), self.describe, self.words, self.deepest);
        (plan, self.captures)
    }

    /// Another builder's value gets a number that no step has, which the lowering refuses.
    pub(super) fn number<T>(&self, var: Var<T>) -> usize {
        if var.builder == self.id {
            var.number
        } else {
            usize::MAX
        }
    }

    pub(super) fn reserve<T>(&mut self) -> Var<T> {
        self.values += 1;
        Var {
            builder: self.id,
            number: self.values - 1,
            ty: PhantomData,
        }
    }

    pub(super) fn define<T>(&mut self, var: Var<T>, step: Step) -> Var<T> {
        step.identify(&mut self.words);
        self.steps.push((var.number, step));
        var
    }

    pub(super) fn push<T>(&mut self, step: Step) -> Var<T> {
        let var = self.reserve();
        self.define(var, step)
    }

    /// Runs a piece of Rust on a tuple of values. What it captures becomes arguments of the launch.
    pub fn call<V, K>(&mut self, arguments: V, piece: Kernel<V::Tuple, K>) -> Var<K::Output>
    where
        V: Vars<Tuple: 'a>,
        K: Code<V::Tuple> + 'a,
    {
        // Pieces with nothing to bind are often called thousands of times.
        let identity = Kernel::<V::Tuple, K>::describe as Describe as usize;
        let known = self.empty.iter().find(|known| known.0 == identity);
        let position = known.map(|known| known.1).unwrap_or_else(|| {
            let position = self.keep(piece);
            self.empty
                .extend((size_of::<K>() == 0).then_some((identity, position)));
            position
        });
        let piece = self.push::<()>(Step::Capture(position)).number;
        let captures = self.push::<()>(Step::Field(piece, 0)).number;
        let captures = self.push::<()>(Step::Borrow(captures)).number;
        let arguments = self.tuple(arguments).number;
        self.push(Step::Call(K::tree, vec![captures, arguments]))
    }

    fn keep<C: Capture + 'a>(&mut self, capture: C) -> usize {
        self.captures.push(Box::new(capture));
        self.describe.push(C::describe);
        self.captures.len() - 1
    }

    /// Makes a buffer, a [`Value`](crate::kernel::Value) or any other capture an argument of the
    /// launch. To use it in several branches, capture it before them.
    pub fn capture<C: Capture + 'a>(&mut self, capture: C) -> Var<C::View> {
        let position = self.keep(capture);
        self.push(Step::Capture(position))
    }

    /// A value that is compiled in, so that another value makes another kernel.
    pub fn constant<T: Data>(&mut self, value: T) -> Var<T> {
        let mut bytes = vec![0; T::SIZE.next_multiple_of(size_of::<usize>())];
        value.encode(&mut bytes);
        let var = self.push(Step::Constant(value.as_constant()));
        self.words.push(T::layout as fn() -> _ as usize);
        let words = bytes.as_chunks().0.iter();
        self.words
            .extend(words.map(|&word| usize::from_ne_bytes(word)));
        var
    }

    /// `()`.
    pub fn unit(&mut self) -> Var<()> {
        self.tuple(())
    }

    /// One value from a tuple of them.
    pub fn tuple<V: Vars>(&mut self, fields: V) -> Var<V::Tuple> {
        let fields = self.numbers(&fields.untyped());
        self.push(Step::Tuple(fields))
    }

    /// The fields of a tuple.
    pub fn split<T: Tuple>(&mut self, tuple: Var<T>) -> T::Vars {
        let tuple = self.number(tuple);
        T::vars(|position| self.push(Step::Field(tuple, position)))
    }

    /// An array.
    pub fn array<T, const N: usize>(&mut self, elements: [Var<T>; N]) -> Var<[T; N]> {
        self.push(Step::Array(self.numbers(&elements)))
    }

    /// A new array, as a slice. Its length is a constant of the kernel, so the elements stay in
    /// registers while they are indexed by constants or by loops that unroll.
    pub fn slice<T>(&mut self, elements: &[Var<T>]) -> Var<&'a [T]> {
        self.slice_mut(elements).retyped()
    }

    /// As [`slice`](Self::slice), with elements that can be changed.
    pub fn slice_mut<T>(&mut self, elements: &[Var<T>]) -> Var<&'a mut [T]> {
        let array = self.push::<()>(Step::Array(self.numbers(elements)));
        self.variable(array).retyped()
    }

    /// A shared reference to a copy of a value.
    pub fn borrow<T>(&mut self, value: Var<T>) -> Var<&'a T> {
        self.push(Step::Borrow(self.number(value)))
    }

    /// A new variable, which carries a value out of a branch or from one turn of a loop to the next.
    pub fn variable<T>(&mut self, first: Var<T>) -> Var<&'a mut T> {
        self.push(Step::Variable(self.number(first)))
    }

    /// What a variable holds now.
    pub fn get<T: Copy>(&mut self, variable: Var<&mut T>) -> Var<T> {
        self.push(Step::Read(self.number(variable)))
    }

    /// Changes a variable.
    pub fn set<T>(&mut self, variable: Var<&mut T>, value: Var<T>) -> Var<()> {
        self.push(Step::Write(self.number(variable), self.number(value)))
    }

    fn numbers<T>(&self, vars: &[Var<T>]) -> Vec<usize> {
        vars.iter().map(|&var| self.number(var)).collect()
    }
}
