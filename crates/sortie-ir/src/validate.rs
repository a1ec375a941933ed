//! Checks a kernel's invariants and types, to catch a mistake in whatever built or changed it.

use crate::{Atomic, Binary, Kernel, Label, Memory, MemoryId, Op, Stmt, Type, Unary, Value};

impl Kernel {
    /// Checks the invariants and the types.
    ///
    /// # Errors
    ///
    /// The first statement that breaks a rule, and the rule.
    pub fn validate(&self) -> Result<(), String> {
        let mut validator = Validator {
            kernel: self,
            scopes: vec![Scope::Ahead; self.values.len()],
            owners: vec![None; self.variables.len()],
            seen_labels: vec![false; self.labels as usize],
            enclosing: Vec::new(),
            owner: 0,
        };
        self.bodies().enumerate().try_for_each(|(owner, body)| {
            validator.owner = owner;
            validator.body(body)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Ahead,
    Inside,
    Ended,
}

struct Validator<'a> {
    kernel: &'a Kernel,
    scopes: Vec<Scope>,
    /// The function that each variable belongs to.
    owners: Vec<Option<usize>>,
    seen_labels: Vec<bool>,
    /// The labels around the statement, and whether each names a loop.
    enclosing: Vec<(Label, bool)>,
    owner: usize,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Validator<'_> {
    fn body(&mut self, body: &[Stmt]) -> Result<(), String> {
        for (index, stmt) in body.iter().enumerate() {
            let depth = self.enclosing.len();
            require(!stmt.leaves() || index + 1 == body.len(), "is not last")
                .and_then(|()| self.stmt(stmt))
                .map_err(|rule| {
                    let mut head = String::new();
                    let _ = self.kernel.write_head(&mut head, stmt);
                    format!("`{head}` {rule}")
                })?;
            stmt.bodies().try_for_each(|body| self.body(body))?;
            self.enclosing.truncate(depth);
        }
        for stmt in body {
            if let Stmt::Let(value, _) = stmt {
                self.scopes[value.index()] = Scope::Ended;
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Verdict {
        let kernel = self.kernel;
        let mut visible = true;
        stmt.for_each_operand(|value| {
            visible &=
                kernel.constant(value).is_some() || self.scopes[value.index()] == Scope::Inside;
        });
        require(visible, "uses a value that is out of scope")?;
        if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = stmt {
            let owner = *self.owners[variable.index()].get_or_insert(self.owner);
            require(owner == self.owner, "uses another function's variable")?;
        }
        match *stmt {
            Stmt::Let(value, op) => {
                let scope = std::mem::replace(&mut self.scopes[value.index()], Scope::Inside);
                let fresh = scope == Scope::Ahead && kernel.constant(value).is_none();
                require(fresh, "defines a value again")?;
                require(kernel.ty(value) == kernel.result_type(op), "is mistyped")?;
                self.op(op)
            }
            Stmt::Set(variable, value) => self.typed(value, kernel.variables[variable.index()]),
            Stmt::Store(memory, index, value) => {
                require(kernel.memory(memory).is_writable(), "writes what is fixed")?;
                self.access(memory, index, kernel.ty(value))
            }
            Stmt::If(condition, ..) => self.typed(condition, Type::Bool),
            Stmt::Block(label, _) | Stmt::Loop(label, _) => {
                self.enclosing.push((label, matches!(stmt, Stmt::Loop(..))));
                let seen = std::mem::replace(&mut self.seen_labels[label.index()], true);
                require(!seen, "uses a label again")
            }
            Stmt::Break(label) => require(
                self.enclosing.iter().any(|outer| outer.0 == label),
                "is outside its target",
            ),
            Stmt::Continue(label) => require(
                self.enclosing.contains(&(label, true)),
                "is outside its loop",
            ),
            Stmt::Call(function) => require(
                function.index() < kernel.functions.len() && function.index() != self.owner,
                "recurses or calls nothing",
            ),
            Stmt::Blame(item) => self.typed(item, Type::U64),
            _ => Ok(()),
        }
    }

    fn typed(&self, value: Value, ty: Type) -> Verdict {
        require(self.kernel.ty(value) == ty, "has a mistyped operand")
    }

    fn access(&self, memory: MemoryId, index: Value, accessed: Type) -> Verdict {
        let unsigned = matches!(self.kernel.ty(index), Type::U32 | Type::U64);
        require(unsigned, "has a mistyped index")?;
        match *self.kernel.memory(memory) {
            Memory::Private { ty, .. } | Memory::Constant { ty, .. } => {
                require(ty == accessed, "differs in type from the elements")
            }
            _ => Ok(()),
        }
    }

    fn op(&self, op: Op) -> Verdict {
        let ty = |value| self.kernel.ty(value);
        let takes = |holds| require(holds, "does not take this type");
        match op {
            Op::Unary(op, a) => takes(unary_takes(op, ty(a))),
            Op::Binary(op, a, b) => {
                takes(binary_takes(op, ty(a)))?;
                self.typed(b, if op.is_shift() { Type::U32 } else { ty(a) })
            }
            Op::MulAdd(a, b, c) => takes(ty(a).is_float() && ty(a) == ty(b) && ty(a) == ty(c)),
            Op::Rounded(op, a, b, mode) => {
                takes(matches!(op, Binary::Add | Binary::Mul) && ty(a).is_float())?;
                self.typed(b, ty(a)).and(self.typed(mode, Type::U32))
            }
            Op::Select(condition, yes, no) => self
                .typed(condition, Type::Bool)
                .and(self.typed(no, ty(yes))),
            Op::Cast(to, a) => takes(to.is_integer() || to.is_float() && ty(a) != Type::Bool),
            Op::Bitcast(to, a) => takes(to.bytes() == ty(a).bytes()),
            Op::Builtin(_) | Op::Get(_) => Ok(()),
            Op::Load(loaded, memory, index) => self.access(memory, index, loaded),
            Op::Atomic(op, memory, index, a) => {
                if let Atomic::CompareExchange(old) = op {
                    self.typed(old, ty(a))?;
                }
                let on_floats = matches!(op, Atomic::Load | Atomic::Swap | Atomic::Add);
                takes(matches!(ty(a).bits(), 32 | 64) && (on_floats || ty(a).is_integer()))?;
                self.access(memory, index, ty(a))
            }
            Op::Shuffle(_, lane) => self.typed(lane, Type::U32),
            Op::Ballot(a) => self.typed(a, Type::Bool),
        }
    }
}

fn unary_takes(op: Unary, ty: Type) -> bool {
    use Unary::*;
    match op {
        Neg => ty != Type::Bool,
        Not => !ty.is_float(),
        CountOnes | LeadingZeros | TrailingZeros | ReverseBits | SwapBytes => ty.is_integer(),
        Abs | Sqrt | Floor | Ceil | Trunc | Round | RoundTiesEven | Math(_) => ty.is_float(),
    }
}

fn binary_takes(op: Binary, ty: Type) -> bool {
    use Binary::*;
    match op {
        Eq | Ne | Lt | Le | Min | Max => true,
        Add | Sub | Mul | Div | Rem => ty != Type::Bool,
        And | Or | Xor => !ty.is_float(),
        MulHigh | Shl | Shr | RotateLeft | AddOverflows | SubOverflows | MulOverflows => {
            ty.is_integer()
        }
        Pow | Atan2 | Hypot => ty.is_float(),
    }
}
