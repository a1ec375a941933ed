//! Runs several items of a light kernel in one lane, a statement at a time.
//!
//! Items are independent, so any interleaving of them is right. This one puts each item's load or
//! store beside the next item's, where they overlap in time and can merge into a vector.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::Compose;
use crate::visit::walk;
use crate::{
    Binary, Body, Builder, Builtin, Kernel, Label, Memory, Op, Stmt, Type, Value, Variable,
};

/// The most statements in a batch, which bounds the registers that it needs.
const BUDGET: u32 = 512;
/// The bytes of the widest access.
const VECTOR: u64 = 16;
/// The items in a batch whose accesses cannot merge.
const SCATTERED: u32 = 4;

/// How a lane takes several items.
pub(super) struct Batch {
    /// How many.
    pub items: u32,
    /// Whether they are neighbours. If not, neighbouring lanes take neighbouring items.
    pub consecutive: bool,
    /// The values that are the same for all items.
    shared: FxHashSet<Value>,
}

impl Batch {
    /// Plans the batches of a kernel of items, if it is light enough.
    pub(super) fn plan(kernel: &Kernel) -> Option<Self> {
        let mut survey = Survey {
            kernel,
            strides: FxHashMap::default(),
            size: 0,
            suits: true,
            has_written: false,
            widest: 0,
            scatters: false,
        };
        walk(&kernel.body, &mut |stmt| survey.visit(stmt));
        let affordable = 1 << (BUDGET / survey.size.max(1)).checked_ilog2()?;
        let consecutive = survey.widest > 0 && !survey.scatters;
        let wanted = if consecutive {
            (VECTOR >> survey.widest.trailing_zeros()) as u32
        } else {
            SCATTERED
        };
        let items = wanted.min(affordable);
        (survey.suits && items > 1).then(|| Self {
            items,
            consecutive,
            shared: shared_values(kernel),
        })
    }

    /// Pushes `body` for all the `items`. One that would stop jumps to `retreat`, before any of
    /// them has written anything.
    pub(super) fn interleave(
        &self,
        builder: &mut Builder,
        body: &Body,
        items: Vec<Value>,
        retreat: Label,
    ) {
        let twin = |item| Twin {
            item,
            retreat,
            values: FxHashMap::default(),
            variables: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        let mut twins: Vec<_> = items.into_iter().map(twin).collect();
        for stmt in body {
            let (first, others) = twins.split_at_mut(1);
            first[0].push(builder, stmt);
            for twin in others {
                match stmt {
                    Stmt::Let(value, _) if self.shared.contains(value) => {
                        twin.values.insert(*value, first[0].values[value]);
                    }
                    _ => twin.push(builder, stmt),
                }
            }
        }
    }
}

fn shared_values(kernel: &Kernel) -> FxHashSet<Value> {
    let mut shared = FxHashSet::default();
    for stmt in &kernel.body {
        if let Stmt::Let(value, op) = *stmt {
            let mut same = match op {
                Op::Load(_, memory, _) => !kernel.memory(memory).is_writable(),
                Op::Builtin(_) => false,
                _ => op.is_pure(),
            };
            op.for_each_operand(|operand| {
                same &= kernel.constant(operand).is_some() || shared.contains(&operand);
            });
            if same {
                shared.insert(value);
            }
        }
    }
    shared
}

/// What decides the size and order of a batch.
struct Survey<'a> {
    kernel: &'a Kernel,
    /// For each value that is a constant plus a multiple of the item, the multiple.
    strides: FxHashMap<Value, u64>,
    size: u32,
    suits: bool,
    has_written: bool,
    /// The largest stride at which an aligned buffer is walked.
    widest: u64,
    /// Whether a buffer is written in any other way.
    scatters: bool,
}

impl Survey<'_> {
    fn visit(&mut self, stmt: &Stmt) {
        self.size += 1;
        match *stmt {
            Stmt::Let(_, Op::Load(_, memory, index)) | Stmt::Store(memory, index, _) => {
                let stores = matches!(stmt, Stmt::Store(..));
                self.has_written |= stores;
                match (self.kernel.memory(memory), self.strides.get(&index)) {
                    (Memory::Buffer { align: 16.., .. }, Some(&stride)) => {
                        self.widest = self.widest.max(stride);
                    }
                    (Memory::Private { .. } | Memory::Shared { .. }, _) => self.suits = false,
                    _ => self.scatters |= stores,
                }
            }
            Stmt::Let(_, Op::Atomic(..)) => self.has_written = true,
            Stmt::Let(value, op) => {
                let stride = self.stride(op);
                self.strides.extend(stride.map(|stride| (value, stride)));
            }
            Stmt::Fault(..) | Stmt::GiveUp(_) => self.suits &= !self.has_written,
            Stmt::Loop(..) | Stmt::Call(_) | Stmt::Print(..) | Stmt::Blame(_) => self.suits = false,
            _ => {}
        }
    }

    fn stride(&self, op: Op) -> Option<u64> {
        let stride = |value| self.strides.get(&value).copied();
        let scale = |op, varying, fixed| {
            let (stride, number) = (stride(varying)?, self.kernel.constant(fixed)?.bits() as u64);
            match op {
                Binary::Add | Binary::Sub | Binary::Or => Some(stride),
                Binary::Mul => stride.checked_mul(number),
                Binary::Shl => stride.checked_shl(number as u32),
                _ => None,
            }
        };
        match op {
            Op::Builtin(Builtin::Item) => Some(1),
            Op::Cast(ty, a) if ty.is_integer() => stride(a),
            Op::Binary(op @ (Binary::Add | Binary::Mul), a, b) => {
                scale(op, a, b).or_else(|| scale(op, b, a))
            }
            Op::Binary(op, a, b) => scale(op, a, b),
            _ => None,
        }
    }
}

/// One item's copy of the body.
struct Twin {
    item: Value,
    retreat: Label,
    values: FxHashMap<Value, Value>,
    variables: FxHashMap<Variable, Variable>,
    labels: FxHashMap<Label, Label>,
}

impl Twin {
    fn push(&mut self, builder: &mut Builder, stmt: &Stmt) {
        let copy = match *stmt {
            Stmt::Let(value, op) => {
                let copy = match op {
                    Op::Builtin(Builtin::Item) => self.item,
                    Op::Get(variable) => {
                        let variable = self.variable(builder, variable, builder.ty(value));
                        builder.get(variable)
                    }
                    _ => builder.op(op.map_operands(|operand| self.value(operand))),
                };
                self.values.insert(value, copy);
                return;
            }
            Stmt::Set(variable, value) => {
                let variable = self.variable(builder, variable, builder.ty(value));
                Stmt::Set(variable, self.value(value))
            }
            Stmt::If(condition, ref yes, ref no) => Stmt::If(
                self.value(condition),
                self.body(builder, yes),
                self.body(builder, no),
            ),
            Stmt::Block(label, ref body) => {
                let copy = builder.label();
                self.labels.insert(label, copy);
                Stmt::Block(copy, self.body(builder, body))
            }
            Stmt::Break(label) => Stmt::Break(self.labels[&label]),
            Stmt::Fault(..) | Stmt::GiveUp(_) => Stmt::Break(self.retreat),
            _ => {
                let mut copy = stmt.clone();
                copy.map_operands(|operand| self.value(operand));
                copy
            }
        };
        builder.push(copy);
    }

    fn body(&mut self, builder: &mut Builder, body: &Body) -> Body {
        builder.open();
        body.iter().for_each(|stmt| self.push(builder, stmt));
        builder.close()
    }

    fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn variable(&mut self, builder: &mut Builder, variable: Variable, ty: Type) -> Variable {
        let entry = self.variables.entry(variable);
        *entry.or_insert_with(|| builder.variable(ty))
    }
}
