//! A kernel: structured statements over values, variables and memories.
//!
//! # Invariants
//!
//! - A [`Value`] is a constant, or is defined by exactly one [`Stmt::Let`] and is used only later
//!   in that statement's body, nested bodies included. What must outlive a body, or differ between
//!   the ways into a point, goes through a [`Variable`].
//! - A variable or label belongs to one body: the kernel's, or a function's. Functions share
//!   memories, which is also how they take arguments and give results. They do not recurse.
//! - A jump names a block or loop that encloses it. Nothing follows a statement that
//!   [leaves](Stmt::leaves) its body.
//! - No two memories overlap where either is written.

use rustc_hash::FxHashMap;

use crate::{Builtin, Op, Scalar, Type, Unary};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The handle's number: handles of one kind count up from 0 in their kernel.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An immutable scalar.
    Value
    /// A mutable scalar, private to a lane.
    Variable
    /// A [`Memory`] of a kernel.
    MemoryId
    /// The name of a block or loop.
    Label
    /// A body that is emitted once and called from many places.
    Function
}

/// Names a fault or a print. Whoever builds the kernel knows its message and place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

impl Site {
    /// The fault of a kernel whose driver has ended a loop early. No builder may use it.
    pub const LOOP_CUT: Self = Self(u32::MAX);
}

/// Statements that run in order.
pub type Body = Vec<Stmt>;

/// One step of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    /// Defines a value.
    Let(Value, Op),
    /// Writes a variable.
    Set(Variable, Value),
    /// Writes the second value to a memory at the first, an index that is in bounds and aligned.
    Store(MemoryId, Value, Value),
    /// Runs the first body if the value is true, else the second.
    If(Value, Body, Body),
    /// Runs a body that [`Stmt::Break`] can leave early.
    Block(Label, Body),
    /// Runs a body again and again, until a jump leaves it.
    Loop(Label, Body),
    /// Goes on after a block or loop.
    Break(Label),
    /// Starts a loop's body again.
    Continue(Label),
    /// Runs a function.
    Call(Function),
    /// Stops the lane and records the site with these operands, if its item is the lowest to fault.
    Fault(Site, Vec<Value>),
    /// Says which item (`U64`) this lane's later faults belong to, in a kernel of groups. Until
    /// then it is the lane's index in the launch.
    Blame(Value),
    /// Stops the item and marks it for the host: sets its bit in this buffer of `U32` words.
    GiveUp(MemoryId),
    /// Appends the site and these operands to the queue's log, if there is room.
    Print(Site, Vec<Value>),
    /// Waits for every lane of the group, and shows each what the others wrote before it.
    Barrier,
    /// The same for the lanes of one subgroup.
    SubgroupBarrier,
    /// Orders this lane's accesses before it ahead of those after it, for the whole device.
    Fence,
    /// Is never reached.
    Unreachable,
}

impl Stmt {
    /// Whether this is a jump or a stop, after which its body cannot go on.
    pub const fn leaves(&self) -> bool {
        use Stmt::*;
        matches!(
            self,
            Break(_) | Continue(_) | Fault(..) | GiveUp(_) | Unreachable
        )
    }
}

/// Something that is read or written at a `U64` index.
#[derive(Clone, Debug, PartialEq)]
pub enum Memory {
    /// A buffer bound at launch, indexed in bytes. Buffers are bound in the order of their handles.
    Buffer {
        /// Whether the kernel may write to it.
        writable: bool,
        /// A power of two that divides its address. Memory is allocated in multiples of 16 bytes,
        /// so an aligned read of 16 that holds one valid byte is harmless.
        align: u32,
    },
    /// The launch's plain arguments, read-only and indexed in bytes. A kernel has one at most.
    Arguments {
        /// Its size.
        bytes: u32,
    },
    /// Memory that the lanes of a group share, indexed in bytes, aligned to 16 and not cleared.
    Shared {
        /// Its size.
        bytes: u32,
    },
    /// A lane's own array, indexed in elements and not cleared.
    Private {
        /// The type of an element.
        ty: Type,
        /// The number of elements.
        len: u32,
    },
    /// A read-only table, indexed in elements.
    Constant {
        /// The type of an element.
        ty: Type,
        /// The elements' bits.
        elements: Vec<u128>,
    },
}

impl Memory {
    /// Whether a kernel may write to it.
    pub const fn is_writable(&self) -> bool {
        matches!(
            self,
            Self::Buffer { writable: true, .. } | Self::Shared { .. } | Self::Private { .. }
        )
    }
}

/// How a kernel's body is spread over a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// It runs once for each item, and the compiler gives items to lanes.
    Items,
    /// It runs once for each lane of each group.
    Groups {
        /// The size of a group.
        lanes: u32,
    },
}

/// A whole kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// An identifier, for logs and profilers.
    pub name: String,
    /// How the body is spread over a launch.
    pub shape: Shape,
    /// Whether every launch has fewer than 2^31 items, or lanes in all.
    pub narrow: bool,
    /// Whether float operations may be fused, reordered and approximated.
    pub fast_math: bool,
    pub(crate) values: Vec<(Type, Option<Scalar>)>,
    pub(crate) variables: Vec<Type>,
    /// The variables that hold nothing at the start of each turn of a loop.
    pub(crate) renewed: FxHashMap<Variable, Label>,
    pub(crate) memories: Vec<Memory>,
    pub(crate) functions: Vec<Body>,
    pub(crate) labels: u32,
    pub(crate) body: Body,
}

impl Kernel {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    /// A value as a constant, if it is one.
    pub fn constant(&self, value: Value) -> Option<Scalar> {
        self.values[value.index()].1
    }

    /// What a handle names.
    pub fn memory(&self, memory: MemoryId) -> &Memory {
        &self.memories[memory.index()]
    }

    /// Every memory, in the order of their handles.
    pub fn memories(&self) -> &[Memory] {
        &self.memories
    }

    /// Makes a function of another kernel, which has the same memories and no functions.
    pub(crate) fn adopt(&mut self, mut other: Kernel) -> Function {
        let (values, variables) = (self.values.len() as u32, self.variables.len() as u32);
        other.walk_mut(|stmt| {
            stmt.map_operands(|value| Value(value.0 + values));
            if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = stmt {
                variable.0 += variables;
            }
            match stmt {
                Stmt::Let(value, _) => value.0 += values,
                Stmt::Block(label, _)
                | Stmt::Loop(label, _)
                | Stmt::Break(label)
                | Stmt::Continue(label) => label.0 += self.labels,
                _ => {}
            }
        });
        self.values.extend(other.values);
        self.variables.extend(other.variables);
        self.labels += other.labels;
        self.functions.push(other.body);
        Function(self.functions.len() as u32 - 1)
    }

    /// The type of what an operation gives.
    pub fn result_type(&self, op: Op) -> Type {
        match op {
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, _)
            | Op::Builtin(Builtin::Lane | Builtin::Subgroup) => Type::U32,
            Op::Binary(op, ..) if op.is_test() => Type::Bool,
            Op::Builtin(Builtin::Abandoned | Builtin::Deserted | Builtin::Rounds) => Type::Bool,
            Op::Builtin(_) | Op::Ballot(_) => Type::U64,
            Op::Cast(ty, _) | Op::Bitcast(ty, _) | Op::Load(ty, ..) => ty,
            Op::Get(variable) => self.variables[variable.index()],
            Op::Unary(_, like)
            | Op::Binary(_, like, _)
            | Op::MulAdd(like, ..)
            | Op::Rounded(_, like, ..)
            | Op::Select(_, like, _)
            | Op::Atomic(.., like)
            | Op::Shuffle(like, _) => self.ty(like),
        }
    }
}
