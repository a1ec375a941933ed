//! Lowers a tree and its facts to IR.
//!
//! Types are worked out on the way. An expression gives a [`Val`], which is made of IR scalars. A
//! variable is a [`Cell`], which takes its shape from what is stored in it. A reference is a
//! [`Place`]: the cells that it may point to, and an index. No pointer reaches the IR.

mod argument;
mod call;
mod cell;
mod constant;
mod expr;
mod fault;
mod flow;
mod instance;
mod intrinsic;
mod operator;
mod outline;
mod pattern;
mod place;
mod read;
mod recipe;
mod slow_path;
mod text;
mod type_name;
mod value;
mod write;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sortie_ir::{Binary, Builder, Op, Scalar, Stmt, Type, Unary, Value};

use crate::{Entry, Layout, Location, Lowered, Messages, Recipe, Refusal};
use call::Frame;
use cell::{Cell, CellId, Pass};
use flow::Exit;
use instance::Instance;
use outline::Calls;
use slow_path::Effects;
use value::{Place, Same, Val};

/// The lowering recurses once for each nested expression of each inlined call.
const STACK_BYTES: usize = 256 << 20;

/// Lowers a kernel.
pub fn lower(entry: Entry) -> Result<Lowered, Refusal> {
    let instance = Instance::of(entry.callee);
    let location = instance.location(instance.function.at);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let thread = thread.spawn(move || Lowering::new(&entry, location).run(instance, &entry));
    let thread = thread.map_err(|error| Refusal {
        why: format!("no thread could be started to compile the kernel: {error}"),
        location,
    })?;
    (thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Why the lowering of an expression gave nothing.
enum Stop {
    /// The code after it is never reached.
    Dead,
    Refused(Box<Refusal>),
}

type Flow<T> = Result<T, Stop>;

struct Lowering {
    ir: Builder,
    messages: Messages,
    checked: bool,
    subgroup: u32,
    /// The latest place in the user's code.
    location: Location,
    frames: Vec<Frame>,
    calls: usize,
    callees: FxHashMap<Same<Instance>, Calls>,
    recipes: Vec<Arc<Recipe>>,
    exits: Vec<Exit>,
    cells: Vec<Cell>,
    /// The loops around the code being lowered.
    passes: Vec<Pass>,
    /// Counts the loops entered so far, from 1.
    clock: u32,
    /// Constants by the address of their fact.
    constants: FxHashMap<usize, Val>,
    /// The frozen cells of constant values, so that each pass over a loop finds the same ones.
    statics: FxHashMap<Val, CellId>,
    tables: FxHashMap<Val, Val>,
    layouts: Vec<(Layout, usize)>,
    views: FxHashMap<(CellId, usize), CellId>,
    /// The cells that take so many elements of another at a time.
    rows: FxHashMap<(CellId, u64), CellId>,
    text_tables: Option<text::TextTables>,
    effects: Effects,
}

impl Lowering {
    fn new(entry: &Entry, location: Location) -> Self {
        Self {
            ir: Builder::new(&entry.name, entry.shape),
            messages: Messages::default(),
            checked: entry.checked,
            subgroup: entry.subgroup,
            location,
            frames: Vec::new(),
            calls: 0,
            callees: FxHashMap::default(),
            recipes: Vec::new(),
            exits: Vec::new(),
            cells: Vec::new(),
            passes: Vec::new(),
            clock: 1,
            constants: FxHashMap::default(),
            statics: FxHashMap::default(),
            tables: FxHashMap::default(),
            layouts: Vec::new(),
            views: FxHashMap::default(),
            rows: FxHashMap::default(),
            text_tables: None,
            effects: Effects::default(),
        }
    }

    fn run(mut self, instance: &'static Instance, entry: &Entry) -> Result<Lowered, Refusal> {
        let arguments = self.arguments(entry);
        if let Err(Stop::Refused(refusal)) = arguments.and_then(|args| self.call(instance, args)) {
            return Err(*refusal);
        }
        self.fill_text_tables();
        let mut kernel = self.ir.finish();
        (kernel.narrow, kernel.fast_math) = (entry.narrow, entry.fast_math);
        Ok(Lowered {
            kernel,
            messages: self.messages,
            slow_path: self.effects.slow_path,
        })
    }

    fn refuse<T>(&self, why: impl Into<String>) -> Flow<T> {
        Err(Stop::Refused(Box::new(Refusal {
            why: why.into(),
            location: self.location,
        })))
    }

    /// Refuses code whose values lack the parts that its types promise.
    fn confused<T>(&self, wanted: &str) -> Flow<T> {
        self.refuse(format!(
            "this cannot run on a device: it needs {wanted} here, and has something else"
        ))
    }

    /// Ends the current body with a statement that leaves it.
    fn leave<T>(&mut self, stmt: Stmt) -> Flow<T> {
        self.ir.push(stmt);
        Err(Stop::Dead)
    }

    fn ty(&self, value: Value) -> Type {
        self.ir.kernel().ty(value)
    }

    /// A value's bits, if it is a constant.
    fn known(&self, value: Value) -> Option<u128> {
        self.ir.kernel().constant(value).map(Scalar::bits)
    }

    fn number(&mut self, ty: Type, bits: u128) -> Value {
        self.ir.constant(Scalar::new(ty, bits))
    }

    fn zero(&mut self) -> Value {
        self.ir.constant(0_u64)
    }

    fn not(&mut self, condition: Value) -> Value {
        self.ir.unary(Unary::Not, condition)
    }

    /// Whether a `U32` is this number.
    fn is(&mut self, value: Value, number: usize) -> Value {
        let number = self.ir.constant(number as u32);
        self.ir.binary(Binary::Eq, value, number)
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(0) => no,
            None if yes != no => self.ir.op(Op::Select(condition, yes, no)),
            _ => yes,
        }
    }

    /// `base + index * stride`, on `U64`.
    fn step(&mut self, base: Value, mut index: Value, stride: u64) -> Value {
        if stride != 1 {
            let stride = self.ir.constant(stride);
            index = self.ir.binary(Binary::Mul, index, stride);
        }
        match (self.known(base), self.known(index)) {
            (Some(0), _) => index,
            (_, Some(0)) => base,
            _ => self.ir.binary(Binary::Add, base, index),
        }
    }
}
