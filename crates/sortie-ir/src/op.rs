//! Operations: what gives a value. Each means what Rust means by it, and none traps.

use crate::{MemoryId, Type, Value, Variable};

/// The right-hand side of a [`Stmt::Let`](crate::Stmt::Let).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An operation on one value.
    Unary(Unary, Value),
    /// An operation on two values.
    Binary(Binary, Value, Value),
    /// `a * b + c` on floats, rounded once.
    MulAdd(Value, Value, Value),
    /// [`Binary::Add`] or [`Binary::Mul`] on two floats, rounded as the low two bits of a `U32` say:
    /// to nearest, down, up or towards zero. It may run only where [`Builtin::Rounds`] is true.
    Rounded(Binary, Value, Value, Value),
    /// The second value if the first is true, else the third.
    Select(Value, Value, Value),
    /// Rust's `as`: integers wrap, floats saturate and NaN gives 0. `Bool` casts to integers only.
    Cast(Type, Value),
    /// The same bits as another type of the same size.
    Bitcast(Type, Value),
    /// Where this lane is in its launch.
    Builtin(Builtin),
    /// What was last set in a variable: unspecified, but harmless, if nothing was.
    Get(Variable),
    /// Reads a memory at an index, which must be in bounds and aligned.
    Load(Type, MemoryId, Value),
    /// Gives what a buffer or shared memory held at an index, and updates it with an operand, in
    /// one indivisible step with relaxed ordering. The operand's type is the type in memory.
    Atomic(Atomic, MemoryId, Value, Value),
    /// The first value as the lane of this subgroup numbered by the second (`U32`, modulo the
    /// subgroup's size) has it. Every lane of the subgroup must take part.
    Shuffle(Value, Value),
    /// A `U64` with a bit set for each lane of this subgroup where the value is true. Every lane
    /// of the subgroup must take part.
    Ballot(Value),
}

/// An operation on one value. The result has the operand's type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Wraps on integers.
    Neg,
    /// On `Bool` and integers.
    Not,
    /// Gives a `U32`.
    CountOnes,
    /// Gives a `U32`.
    LeadingZeros,
    /// Gives a `U32`.
    TrailingZeros,
    /// `reverse_bits`.
    ReverseBits,
    /// `swap_bytes`.
    SwapBytes,
    /// On floats.
    Abs,
    /// Exactly rounded.
    Sqrt,
    /// `floor`.
    Floor,
    /// `ceil`.
    Ceil,
    /// `trunc`.
    Trunc,
    /// Halves go away from zero.
    Round,
    /// Halves go to the even neighbour.
    RoundTiesEven,
    /// A float function that devices only approximate.
    Math(Math),
}

/// A float function whose last digits differ between devices, so it is never folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Math {
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Ln1p,
    Log2,
    Log10,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// An operation on two values of one type. The result has that type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Wraps on integers.
    Add,
    /// Wraps on integers.
    Sub,
    /// Wraps on integers.
    Mul,
    /// The upper half of the full product of two integers.
    MulHigh,
    /// On integers, a zero divisor and `MIN / -1` give an unspecified value.
    Div,
    /// On integers, a zero divisor and `MIN % -1` give an unspecified value.
    Rem,
    /// On `Bool` and integers.
    And,
    /// On `Bool` and integers.
    Or,
    /// On `Bool` and integers.
    Xor,
    /// The amount is a `U32`, taken modulo the width.
    Shl,
    /// The amount is a `U32`, taken modulo the width. Signed types keep their sign.
    Shr,
    /// The amount is a `U32`, taken modulo the width.
    RotateLeft,
    /// On floats, a NaN gives the other operand.
    Min,
    /// On floats, a NaN gives the other operand.
    Max,
    /// Gives a `Bool`.
    Eq,
    /// Gives a `Bool`.
    Ne,
    /// Gives a `Bool`.
    Lt,
    /// Gives a `Bool`.
    Le,
    /// Whether `Add` wraps.
    AddOverflows,
    /// Whether `Sub` wraps.
    SubOverflows,
    /// Whether `Mul` wraps.
    MulOverflows,
    /// `powf`, approximate like [`Math`].
    Pow,
    /// `atan2`, approximate like [`Math`].
    Atan2,
    /// `hypot`, approximate like [`Math`].
    Hypot,
}

impl Binary {
    /// Whether the second operand is an amount, a `U32` whatever the first is.
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::RotateLeft)
    }

    /// Whether the result is a `Bool` whatever the operands are.
    pub const fn is_test(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Eq | Ne | Lt | Le | AddOverflows | SubOverflows | MulOverflows
        )
    }
}

/// What an [`Op::Atomic`] leaves in memory. Integers have 32 or 64 bits; floats have `Load`,
/// `Swap` and `Add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// What was there: the operand only gives the type.
    Load,
    /// The operand.
    Swap,
    /// The operand if what was there equals this value, else what was there.
    CompareExchange(Value),
    /// The sum, wrapped.
    Add,
    /// The smaller.
    Min,
    /// The larger.
    Max,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that just one has.
    Xor,
}

/// A lane's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// The index of the item (`U64`), in a kernel of [`Shape::Items`](crate::Shape::Items).
    Item,
    /// The index of the group in the launch (`U64`).
    Group,
    /// The number of groups in the launch (`U64`).
    Groups,
    /// The index of the lane in its group (`U32`).
    Lane,
    /// The index of the lane's subgroup in its group (`U32`). Subgroups are runs of lanes.
    Subgroup,
    /// Whether any item of this launch has faulted by now (`Bool`), read anew each time. A lane
    /// that waits on another group polls it, since that group may have stopped.
    Abandoned,
    /// Waits as a barrier does, and says whether a lane of the group has stopped (`Bool`). Only the
    /// passes that follow the optimiser make it.
    Deserted,
    /// Whether the device has [`Op::Rounded`] (`Bool`). It becomes a constant before the optimiser.
    Rounds,
}
