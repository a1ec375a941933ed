//! Builds a kernel statement by statement, folding operations on constants as it goes.

use rustc_hash::FxHashMap;

use crate::{
    Binary, Body, Function, Kernel, Label, Memory, MemoryId, Op, Scalar, Shape, Stmt, Type, Unary,
    Value, Variable, eval,
};

/// A kernel under construction.
///
/// Statements go to the innermost open body: [`open`](Self::open) one, fill it,
/// [`close`](Self::close) it, and [`push`](Self::push) the statement that holds it.
pub struct Builder {
    kernel: Kernel,
    /// The bodies around the one being filled, which is the kernel's `body`.
    outer: Vec<Body>,
    constants: FxHashMap<Scalar, Value>,
}

impl Builder {
    /// Starts an empty kernel.
    pub fn new(name: impl Into<String>, shape: Shape) -> Self {
        let kernel = Kernel {
            name: name.into(),
            shape,
            narrow: false,
            fast_math: false,
            values: Vec::new(),
            variables: Vec::new(),
            renewed: FxHashMap::default(),
            memories: Vec::new(),
            functions: Vec::new(),
            labels: 0,
            body: Vec::new(),
        };
        Self {
            kernel,
            outer: Vec::new(),
            constants: FxHashMap::default(),
        }
    }

    /// Goes on with a finished kernel. Its body is handed back, to be pushed again as it should be.
    pub fn reopen(mut kernel: Kernel) -> (Self, Body) {
        let body = std::mem::take(&mut kernel.body);
        let constants = (kernel.values.iter().zip(0..))
            .filter_map(|(&(_, scalar), index)| Some((scalar?, Value(index))))
            .collect();
        let builder = Self {
            kernel,
            outer: Vec::new(),
            constants,
        };
        (builder, body)
    }

    /// Builds each body of a kernel anew, functions first. `fill` gets the old body and the
    /// function that has it, if any, and pushes the statements that replace it.
    pub fn rebuild(kernel: &mut Kernel, mut fill: impl FnMut(&mut Self, Body, Option<Function>)) {
        let blank = Self::new("", kernel.shape).finish();
        let (mut builder, body) = Self::reopen(std::mem::replace(kernel, blank));
        for index in 0..builder.kernel.functions.len() {
            let body = std::mem::take(&mut builder.kernel.functions[index]);
            builder.open();
            fill(&mut builder, body, Some(Function(index as u32)));
            builder.kernel.functions[index] = builder.close();
        }
        fill(&mut builder, body, None);
        *kernel = builder.finish();
    }

    /// Passes every statement of a kernel, in order, to `replace`, which pushes it or what is to
    /// stand in its place. The bodies nested in a statement have been through it already.
    pub fn rewrite(kernel: &mut Kernel, mut replace: impl FnMut(&mut Self, Stmt)) {
        Self::rebuild(kernel, |builder, body, _| {
            builder.replace_all(body, &mut replace)
        });
    }

    fn replace_all(&mut self, body: Body, replace: &mut impl FnMut(&mut Self, Stmt)) {
        for mut stmt in body {
            for nested in stmt.bodies_mut() {
                self.open();
                self.replace_all(std::mem::take(nested), replace);
                *nested = self.close();
            }
            replace(self, stmt);
        }
    }

    /// The kernel so far, for the types of its values and its memories.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Ends the kernel.
    pub fn finish(self) -> Kernel {
        assert!(self.outer.is_empty(), "a body is still open");
        self.kernel
    }

    /// How many values have been made, as a measure of size.
    pub fn size(&self) -> usize {
        self.kernel.values.len()
    }

    /// A constant.
    pub fn constant(&mut self, scalar: impl Into<Scalar>) -> Value {
        let (scalar, values) = (scalar.into(), &mut self.kernel.values);
        *self.constants.entry(scalar).or_insert_with(|| {
            values.push((scalar.ty(), Some(scalar)));
            Value(values.len() as u32 - 1)
        })
    }

    /// A new variable.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.kernel.variables.push(ty);
        Variable(self.kernel.variables.len() as u32 - 1)
    }

    /// A new variable for use inside a loop, which no turn reads before that turn has set it. The
    /// optimiser could not tell that of an enum's field, which is set on only some paths.
    pub fn variable_in(&mut self, ty: Type, turning: Label) -> Variable {
        let variable = self.variable(ty);
        self.kernel.renewed.insert(variable, turning);
        variable
    }

    /// A new memory.
    pub fn memory(&mut self, memory: Memory) -> MemoryId {
        self.kernel.memories.push(memory);
        MemoryId(self.kernel.memories.len() as u32 - 1)
    }

    /// A memory's description, to fill in a table or a size.
    pub fn memory_mut(&mut self, memory: MemoryId) -> &mut Memory {
        &mut self.kernel.memories[memory.index()]
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.kernel.labels += 1;
        Label(self.kernel.labels - 1)
    }

    /// A new function.
    pub fn function(&mut self, body: Body) -> Function {
        self.kernel.functions.push(body);
        Function(self.kernel.functions.len() as u32 - 1)
    }

    /// Starts a nested body.
    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.kernel.body));
    }

    /// Ends the innermost nested body.
    pub fn close(&mut self) -> Body {
        let outer = self.outer.pop().expect("no body is open");
        std::mem::replace(&mut self.kernel.body, outer)
    }

    /// Appends a statement, unless the body has already been left.
    pub fn push(&mut self, stmt: Stmt) {
        if !self.kernel.body.last().is_some_and(Stmt::leaves) {
            self.kernel.body.push(stmt);
        }
    }

    /// The value of an operation.
    pub fn op(&mut self, op: Op) -> Value {
        if let Some(scalar) = eval::fold(op, |value| self.kernel.constant(value)) {
            return self.constant(scalar);
        }
        if let Op::Select(condition, yes, no) = op
            && let Some(condition) = self.kernel.constant(condition)
        {
            return if condition.bits() == 1 { yes } else { no };
        }
        let value = self.value(self.kernel.result_type(op));
        self.push(Stmt::Let(value, op));
        value
    }

    /// A new value, which the caller must define.
    pub(crate) fn value(&mut self, ty: Type) -> Value {
        self.kernel.values.push((ty, None));
        Value(self.kernel.values.len() as u32 - 1)
    }

    /// The value of an operation on one value.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.op(Op::Unary(op, a))
    }

    /// The value of an operation on two values.
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op, a, b))
    }

    /// `value as ty`.
    pub fn cast(&mut self, ty: Type, value: Value) -> Value {
        if self.kernel.ty(value) == ty {
            value
        } else {
            self.op(Op::Cast(ty, value))
        }
    }
}
