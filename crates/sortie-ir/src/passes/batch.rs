//! Runs several items of a light kernel in one lane, a statement at a time.
//!
//! Items are independent, so any interleaving of them is right. This one puts each item's load or
//! store beside the next item's, where they overlap in time and can merge into a vector. The
//! optimiser then finds what the items share.
//!
//! A batch that faults has written nothing, and its lane takes the items again one by one. So a
//! batch may also *bet*, and fault if it loses: that its items lie in one row of a picture, and that
//! none but the last is clamped at the row's end. Neighbouring pixels then share their loads.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::Compose;
use crate::visit::walk;
use crate::{
    Binary, Body, Builder, Builtin, Kernel, Label, Memory, Op, Shape, Stmt, Type, Value, Variable,
};

/// The most statements in a batch, which bounds the registers that it needs.
const BUDGET: u32 = 768;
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
    bets: FxHashMap<Value, Bet>,
}

/// What a batch of neighbours expects of a value.
#[derive(Clone, Copy, PartialEq)]
enum Bet {
    /// It is a row's number, the same for all items.
    Same,
    /// It is a quotient or remainder of the items' positions, which no multiple of the divisor parts.
    Unbroken,
    /// It is the lesser of a column and a limit, which only the last item may pass.
    Unclamped { column: Value, limit: Value },
}

impl Batch {
    /// Plans the batches of a kernel of items, if it is light enough.
    pub(super) fn plan(kernel: &Kernel) -> Option<Self> {
        if kernel.shape != Shape::Items || !kernel.functions.is_empty() {
            return None;
        }
        let mut survey = Survey {
            kernel,
            strides: FxHashMap::default(),
            ops: FxHashMap::default(),
            fixed: FxHashSet::default(),
            bets: FxHashMap::default(),
            size: 0,
            suits: true,
            has_written: false,
            widest: 0,
            scatters: false,
        };
        for stmt in kernel.body.iter().filter(|stmt| !is_assumption(stmt)) {
            survey.bet(stmt);
            walk(std::slice::from_ref(stmt), &mut |stmt| survey.visit(stmt));
        }
        let affordable = 1 << (BUDGET / survey.size.max(1)).checked_ilog2()?;
        let consecutive = survey.widest > 0 && !survey.scatters;
        let wanted = if consecutive {
            (VECTOR >> survey.widest.trailing_zeros()) as u32
        } else {
            survey.bets.clear();
            SCATTERED
        };
        let items = wanted.min(affordable);
        (survey.suits && items > 1).then_some(Self {
            items,
            consecutive,
            bets: survey.bets,
        })
    }

    /// How far apart a lane's items are.
    pub(super) fn step(&self, lanes: u32) -> u64 {
        if self.consecutive { 1 } else { lanes.into() }
    }

    /// Makes a kernel run a whole batch, whose first item is [`Builtin::Item`].
    pub(super) fn interleave(&self, kernel: &mut Kernel, lanes: u32) {
        Builder::rebuild(kernel, |builder, body, _| {
            let mut first = builder.builtin(Builtin::Item);
            if self.consecutive {
                first = builder.with(Binary::And, first, !u64::from(self.items - 1));
            }
            let twin = |nth| Twin {
                item: builder.with(Binary::Add, first, nth * self.step(lanes)),
                values: FxHashMap::default(),
                variables: FxHashMap::default(),
                labels: FxHashMap::default(),
            };
            let mut twins: Vec<_> = (0..self.items.into()).map(twin).collect();
            if builder.kernel().narrow {
                let last = twins[twins.len() - 1].item;
                let exists = builder.with(Binary::Le, last, i32::MAX as u64);
                builder.push(Stmt::If(exists, Vec::new(), vec![Stmt::Unreachable]));
            }
            for stmt in &body {
                twins.iter_mut().for_each(|twin| twin.push(builder, stmt));
                if let Stmt::Let(value, op) = *stmt
                    && let Some(&bet) = self.bets.get(&value)
                {
                    bet.place(builder, &mut twins, value, op);
                }
            }
        });
    }
}

impl Bet {
    /// Faults unless the bet is won, and gives each item the value that it then has.
    fn place(self, builder: &mut Builder, twins: &mut [Twin], value: Value, op: Op) {
        let require = |builder: &mut Builder, op, a, b| {
            let won = builder.binary(op, a, b);
            let lost = builder.with(Binary::Eq, won, 0);
            builder.when(lost, Builder::stop);
        };
        let (first, last) = (twins[0].value(value), twins.len() - 1);
        match (self, op) {
            (Self::Unclamped { column, limit }, _) => {
                for twin in twins[..last].iter_mut().rev() {
                    require(builder, Binary::Le, twin.value(column), twin.value(limit));
                    twin.values.insert(value, twin.value(column));
                }
            }
            (Self::Unbroken, Op::Binary(op, position, by)) => {
                let [start, end] = [0, last].map(|nth| twins[nth].value(position));
                let by = twins[0].value(by);
                let column = builder.binary(Binary::Rem, start, by);
                let room = builder.binary(Binary::Sub, by, column);
                let way = builder.number(builder.ty(value), last as u64);
                require(builder, Binary::Le, start, end);
                require(builder, Binary::Lt, way, room);
                for (nth, twin) in (0..).zip(twins) {
                    let ahead = if op == Binary::Rem { nth } else { 0 };
                    twin.values
                        .insert(value, builder.with(Binary::Add, first, ahead));
                }
            }
            _ => {
                for twin in &mut twins[1..] {
                    require(builder, Binary::Eq, twin.value(value), first);
                    twin.values.insert(value, first);
                }
            }
        }
    }
}

fn is_assumption(stmt: &Stmt) -> bool {
    let never = |body: &Body| body.iter().all(|stmt| *stmt == Stmt::Unreachable);
    matches!(stmt, Stmt::If(..)) && stmt.bodies().all(never)
}

/// What decides the size and order of a batch.
struct Survey<'a> {
    kernel: &'a Kernel,
    /// For each value that goes up by a fixed step from one item to the next, the step.
    strides: FxHashMap<Value, u64>,
    /// The operations that every item runs before it writes.
    ops: FxHashMap<Value, Op>,
    /// Those of them that depend on the arguments alone.
    fixed: FxHashSet<Value>,
    bets: FxHashMap<Value, Bet>,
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
                match (self.kernel.memory(memory), self.stride(index), stmt) {
                    (Memory::Buffer { align: 16.., .. }, Some(stride @ 1..), _) => {
                        self.widest = self.widest.max(stride);
                    }
                    (Memory::Arguments { .. }, Some(0), Stmt::Let(value, _)) => {
                        self.size -= 1;
                        self.strides.insert(*value, 0);
                    }
                    (Memory::Private { .. } | Memory::Shared { .. }, ..) => self.suits = false,
                    _ => self.scatters |= stores,
                }
            }
            Stmt::Let(_, Op::Atomic(..)) => self.has_written = true,
            Stmt::Let(value, op) => {
                let stride = self.stride_of(op).or(self.stride(value));
                self.size -= u32::from(stride == Some(0));
                self.strides.extend(stride.map(|stride| (value, stride)));
            }
            Stmt::Fault(..) | Stmt::GiveUp(_) => self.suits &= !self.has_written,
            Stmt::Loop(..) | Stmt::Call(_) | Stmt::Print(..) | Stmt::Blame(_) => self.suits = false,
            _ => {}
        }
    }

    fn stride(&self, value: Value) -> Option<u64> {
        let fixed = self.kernel.constant(value).map(|_| 0);
        fixed.or_else(|| self.strides.get(&value).copied())
    }

    fn stride_of(&self, op: Op) -> Option<u64> {
        let mut same = op.is_pure();
        op.for_each_operand(|operand| same &= self.stride(operand) == Some(0));
        let number = |value| Some(self.kernel.constant(value)?.bits() as u64);
        match op {
            Op::Builtin(Builtin::Item) => Some(1),
            _ if same => Some(0),
            Op::Cast(ty, a) if ty.is_integer() => self.stride(a),
            Op::Binary(Binary::Add, a, b) => self.stride(a)?.checked_add(self.stride(b)?),
            Op::Binary(Binary::Sub, a, b) => self.stride(a)?.checked_sub(self.stride(b)?),
            Op::Binary(Binary::Mul, a, b) => self.stride(a)?.checked_mul(number(b)?),
            Op::Binary(Binary::Shl, a, b) => self.stride(a)?.checked_shl(number(b)? as u32),
            Op::Binary(Binary::Or, a, b) => number(b).and(self.stride(a)),
            _ => None,
        }
    }

    /// Looks for a bet in a statement that every item runs.
    fn bet(&mut self, stmt: &Stmt) -> Option<()> {
        let (&Stmt::Let(value, op), false) = (stmt, self.has_written) else {
            return None;
        };
        self.ops.insert(value, op);
        let mut fixed = match op {
            Op::Load(_, memory, _) => {
                matches!(self.kernel.memory(memory), Memory::Arguments { .. })
            }
            _ => op.is_pure() && !matches!(op, Op::Builtin(_)),
        };
        op.for_each_operand(|operand| fixed &= self.is_fixed(operand));
        self.fixed.extend(fixed.then_some(value));
        let (Op::Binary(op, a, b), Type::U32 | Type::U64) = (op, self.kernel.ty(value)) else {
            return None;
        };
        let is_width = |value| self.fixed.contains(&value);
        let bet = match (op, self.stride(a)?, self.stride(b)) {
            (Binary::Div | Binary::Rem, 1, _) if is_width(b) && self.counts_items(a) => {
                self.strides.insert(value, (op == Binary::Rem).into());
                Bet::Unbroken
            }
            (Binary::Sub, 1, None) => {
                let Op::Binary(Binary::Mul, x, y) = *self.ops.get(&b)? else {
                    return None;
                };
                let row = [(x, y), (y, x)]
                    .into_iter()
                    .find(|pair| is_width(pair.1))?
                    .0;
                self.ops.get(&row)?;
                self.bets.insert(row, Bet::Same);
                self.strides.extend([(row, 0), (b, 0)]);
                return Some(());
            }
            (Binary::Min, 1, Some(0)) if !self.bets.is_empty() => Bet::Unclamped {
                column: a,
                limit: b,
            },
            (Binary::Min, 0, Some(1)) if !self.bets.is_empty() => Bet::Unclamped {
                column: b,
                limit: a,
            },
            _ => return None,
        };
        self.bets.insert(value, bet);
        Some(())
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.kernel.constant(value).is_some() || self.fixed.contains(&value)
    }

    /// Whether a value is sure to be the item plus something fixed: a stride is only a guide.
    fn counts_items(&self, value: Value) -> bool {
        let is_fixed = |value| self.is_fixed(value);
        match self.ops.get(&value) {
            Some(Op::Builtin(Builtin::Item)) => true,
            Some(&Op::Binary(Binary::Add, a, b)) if is_fixed(a) => self.counts_items(b),
            Some(&Op::Binary(Binary::Add, a, b)) if is_fixed(b) => self.counts_items(a),
            _ => false,
        }
    }
}

/// One item's copy of the body.
struct Twin {
    item: Value,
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
            Stmt::Fault(..) | Stmt::GiveUp(_) => return builder.stop(),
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
