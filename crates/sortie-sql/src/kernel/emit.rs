//! Records the steps of a [`Program`] with Sortie's builder.

use sortie::algorithm::Lookup;
use sortie::build::{Builder, Var};
use sortie::kernel::Value;
use sortie::{Data, kernel};

use super::node::Kind;
use super::rules::{nonzero, order, shift};
use super::{Array, Node, Op, Program, Table};

/// The value of a step.
#[derive(Clone, Copy)]
enum Held {
    Flag(Var<bool>),
    Integer(Var<i64>),
    Real(Var<f64>),
}

/// What a step takes from the launch.
#[derive(Clone, Copy)]
enum Input<'a> {
    None,
    Value(Held),
    Bytes(Var<&'a [u8]>),
    Shorts(Var<&'a [u16]>),
    Words(Var<&'a [u32]>),
    Wide(Var<&'a [u64]>),
    /// An array that is read four numbers at a time.
    FourBytes(Var<&'a [u32]>),
    Fours(Var<&'a [u64]>),
    One(Var<Lookup<'a, u64>>),
    Two(Var<Lookup<'a, (u64, u64)>>),
}

/// A program with its arguments captured.
pub(super) struct Emitter<'a> {
    program: &'a Program,
    inputs: Vec<Input<'a>>,
    /// The number of rows, at least 1.
    len: usize,
}

/// The steps that have been recorded for one row.
pub(super) struct Row<'e, 'a> {
    emitter: &'e Emitter<'a>,
    pub index: Var<usize>,
    held: Vec<Option<Held>>,
}

impl<'a> Emitter<'a> {
    /// If `fours` is set, the rows must be taken with [`four`](Self::four).
    pub fn new(b: &mut Builder<'a>, program: &'a Program, len: usize, fours: bool) -> Self {
        let input = |(node, _): &'a (Node, _)| match &node.op {
            Op::Integer(integer) => Input::Value(Held::Integer(b.capture(Value(*integer)))),
            Op::Real(real) => Input::Value(Held::Real(b.capture(Value(*real)))),
            Op::Find(table) => match &**table {
                Table::One(table) => Input::One(b.capture(table)),
                Table::Two(table) => Input::Two(b.capture(table)),
            },
            Op::Read(array)
                if fours && array.padded && array.len >= len && node.args[0].is_row() =>
            {
                match array.width {
                    1 => Input::FourBytes(b.capture(array.fours())),
                    _ => Input::Fours(b.capture(array.fours())),
                }
            }
            Op::Read(array) => match array.width {
                1 => Input::Bytes(b.capture(array.span())),
                2 => Input::Shorts(b.capture(array.span())),
                4 => Input::Words(b.capture(array.span())),
                _ => Input::Wide(b.capture(array.span())),
            },
            _ => Input::None,
        };
        let inputs = program.steps.iter().map(input).collect();
        Self {
            program,
            inputs,
            len,
        }
    }

    /// The row with an index, which must be below the number of rows.
    pub fn row(&self, index: Var<usize>) -> Row<'_, 'a> {
        let held = vec![None; self.inputs.len()];
        Row {
            emitter: self,
            index,
            held,
        }
    }

    /// The rows from `4 * four` on, the first of which must exist. Each comes with whether it does.
    pub fn four(&self, b: &mut Builder<'a>, four: Var<usize>) -> [(Row<'_, 'a>, Var<bool>); 4] {
        let last = b.capture(sortie::kernel::Count(self.len - 1));
        let mut rows = [0, 1, 2, 3_usize].map(|place| {
            let place = b.constant(place);
            let both = b.call(
                (four, place, last),
                kernel!(|four, place, last| {
                    let index = four.wrapping_mul(4).wrapping_add(place);
                    (index.min(last), index <= last)
                }),
            );
            let (index, exists) = b.split(both);
            (self.row(index), exists)
        });
        for (step, (&input, (node, _))) in self.inputs.iter().zip(&self.program.steps).enumerate() {
            let (Op::Read(array), Input::FourBytes(_) | Input::Fours(_)) = (&node.op, input) else {
                continue;
            };
            let (bits, count) = (8 * array.width, array.width.div_ceil(2));
            let words = Vec::from_iter((0..count).map(|word| {
                let at = (four, b.constant(count), b.constant(word));
                let at = b.call(
                    at,
                    kernel!(|four, count, word| four.wrapping_mul(count).wrapping_add(word)),
                );
                match input {
                    Input::FourBytes(words) => load(b, words, at, false),
                    Input::Fours(words) => load(b, words, at, false),
                    _ => unreachable!("only these are read in fours"),
                }
            }));
            for (place, (row, _)) in rows.iter_mut().enumerate() {
                let (by, mask) = (
                    b.constant((place * bits % 64) as u32),
                    b.constant(u64::MAX >> (64 - bits)),
                );
                let number = b.call(
                    (words[place * bits / 64], by, mask),
                    kernel!(|word, by, mask| { ((word as u64).wrapping_shr(by) & mask) as i64 }),
                );
                row.held[step] = Some(Held::Integer(number));
            }
        }
        rows
    }
}

/// An unsigned number that an array can hold.
#[sortie::device]
trait Number: Data {
    fn widened(self) -> i64;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        #[sortie::device]
        impl Number for $number {
            fn widened(self) -> i64 {
                self as i64
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64);

/// An element of a slice that is not empty. The index must be in bounds unless it is to be `clamped`.
fn load<'a, T: Number>(
    b: &mut Builder<'a>,
    from: Var<&'a [T]>,
    at: Var<usize>,
    clamped: bool,
) -> Var<i64> {
    let at = match clamped {
        true => b.call(
            (from, at),
            kernel!(|from, at| at.min(from.len().wrapping_sub(1))),
        ),
        false => at,
    };
    b.call(
        (from, at),
        // SAFETY: the index is clamped, or it is of a row of an array that has one for each.
        kernel!(|from, at| unsafe { *from.get_unchecked(at) }.widened()),
    )
}

impl<'a> Row<'_, 'a> {
    pub fn flag(&mut self, b: &mut Builder<'a>, step: usize) -> Var<bool> {
        match self.value(b, step) {
            Held::Flag(flag) => flag,
            _ => unreachable!("the step is a flag"),
        }
    }

    pub fn integer(&mut self, b: &mut Builder<'a>, step: usize) -> Var<i64> {
        match self.value(b, step) {
            Held::Integer(integer) => integer,
            _ => unreachable!("the step is an integer"),
        }
    }

    /// An integer or a real as 64 bits.
    pub fn bits(&mut self, b: &mut Builder<'a>, step: usize) -> Var<u64> {
        match self.value(b, step) {
            Held::Flag(flag) => b.call((flag,), kernel!(|flag| flag as u64)),
            Held::Integer(integer) => b.call((integer,), kernel!(|integer| integer as u64)),
            Held::Real(real) => b.call((real,), kernel!(|real| real.to_bits())),
        }
    }

    /// Records `body` where each of some flags holds, and works out each only if those before hold.
    pub fn guarded(
        &mut self,
        b: &mut Builder<'a>,
        stages: &[usize],
        body: &mut dyn FnMut(&mut Builder<'a>, &mut Self),
    ) {
        let Some((&first, rest)) = stages.split_first() else {
            return body(b, self);
        };
        let holds = self.flag(b, first);
        b.if_then(holds, |b| self.guarded(b, rest, body));
    }

    fn value(&mut self, b: &mut Builder<'a>, step: usize) -> Held {
        if let Some(held) = self.held[step] {
            return held;
        }
        let (node, numbers) = &self.emitter.program.steps[step];
        let args = Vec::from_iter(
            numbers[..node.args.len()]
                .iter()
                .map(|&arg| self.value(b, arg)),
        );
        let held = self.step(b, node, self.emitter.inputs[step], &args);
        *self.held[step].insert(held)
    }

    #[inline(never)]
    fn step(&self, b: &mut Builder<'a>, node: &Node, input: Input<'a>, args: &[Held]) -> Held {
        use Held::{Flag, Integer, Real};
        match (&node.op, input, args) {
            (_, Input::Value(value), _) => value,
            (Op::Row, ..) => Integer(b.call((self.index,), kernel!(|index| index as i64))),
            (&Op::Flag(flag), ..) => Flag(b.constant(flag)),
            (&Op::Fixed(integer), ..) => Integer(b.constant(integer)),
            (Op::Read(array), _, &[Integer(at)]) => {
                Integer(self.read(b, array, input, &node.args[0], at))
            }
            (_, Input::One(table), &[Integer(key)]) => Integer(b.call(
                (table, key),
                kernel!(|table, key| { table.get(key as u64).map_or(-1, |group| group as i64) }),
            )),
            (_, Input::Two(table), &[Integer(x), Integer(y)]) => Integer(b.call(
                (table, x, y),
                kernel!(|table, x, y| {
                    table
                        .get((x as u64, y as u64))
                        .map_or(-1, |group| group as i64)
                }),
            )),
            (_, _, &[Flag(which), Integer(yes), Integer(no)]) => Integer(choose(b, which, yes, no)),
            (_, _, &[Flag(which), Real(yes), Real(no)]) => Real(choose(b, which, yes, no)),
            (Op::And, _, &[Flag(x), Flag(y)]) => Flag(b.call((x, y), kernel!(|x, y| x & y))),
            (Op::Or, _, &[Flag(x), Flag(y)]) => Flag(b.call((x, y), kernel!(|x, y| x | y))),
            (Op::Order, _, &[Integer(x), Real(y)]) => {
                Integer(b.call((x, y), kernel!(|x, y| order(x, y))))
            }
            (op, _, &[Integer(x), Integer(y)]) if node.kind == Kind::Flag => {
                Flag(test(b, op, x, y))
            }
            (op, _, &[Integer(x), Integer(y)]) => Integer(integers(b, op, &node.args, x, y)),
            (op, _, &[Real(x), Real(y)]) => reals(b, op, x, y),
            (op, _, &[arg]) => unary(b, op, arg),
            (op, ..) => unreachable!("{op:?} has other operands"),
        }
    }

    fn read(
        &self,
        b: &mut Builder<'a>,
        array: &Array,
        input: Input<'a>,
        index: &Node,
        at: Var<i64>,
    ) -> Var<i64> {
        let clamped = !index.is_row() || array.len < self.emitter.len;
        let mut at = if index.is_row() {
            self.index
        } else {
            b.call((at,), kernel!(|at| at as usize))
        };
        if array.stride > array.width {
            let step = b.constant(array.stride / array.width);
            at = b.call((at, step), kernel!(|at, step| at.wrapping_mul(step)));
        }
        match input {
            Input::Bytes(from) => load(b, from, at, clamped),
            Input::Shorts(from) => load(b, from, at, clamped),
            Input::Words(from) => load(b, from, at, clamped),
            Input::Wide(from) => load(b, from, at, clamped),
            _ => unreachable!("an array that is read in fours has been read"),
        }
    }
}

fn choose<'a, T: Data>(b: &mut Builder<'a>, which: Var<bool>, yes: Var<T>, no: Var<T>) -> Var<T> {
    b.if_else(which, |_| yes, |_| no)
}

fn unary(b: &mut Builder, op: &Op, arg: Held) -> Held {
    use Held::{Flag, Integer, Real};
    match (op, arg) {
        (Op::Not, Flag(x)) => Flag(b.call((x,), kernel!(|x| !x))),
        (Op::FromFlag, Flag(x)) => Integer(b.call((x,), kernel!(|x| x as i64))),
        (Op::Abs, Integer(x)) => Integer(b.call((x,), kernel!(|x| x.wrapping_abs()))),
        (Op::ToReal, Integer(x)) => Real(b.call((x,), kernel!(|x| x as f64))),
        (Op::FromBits, Integer(x)) => Real(b.call((x,), kernel!(|x| f64::from_bits(x as u64)))),
        (Op::FromSingle, Integer(x)) => {
            Real(b.call((x,), kernel!(|x| f32::from_bits(x as u32) as f64)))
        }

        (Op::Abs, Real(x)) => Real(b.call((x,), kernel!(|x| x.abs()))),
        (Op::ToInteger, Real(x)) => Integer(b.call((x,), kernel!(|x| x as i64))),
        (Op::ToBits, Real(x)) => Integer(b.call((x,), kernel!(|x| x.to_bits() as i64))),
        _ => unreachable!("{op:?} has another operand"),
    }
}

fn test(b: &mut Builder, op: &Op, x: Var<i64>, y: Var<i64>) -> Var<bool> {
    match op {
        Op::Equal => b.call((x, y), kernel!(|x, y| x == y)),
        Op::Less => b.call((x, y), kernel!(|x, y| x < y)),
        Op::LessOrEqual => b.call((x, y), kernel!(|x, y| x <= y)),
        Op::Below => b.call((x, y), kernel!(|x, y| (x as u64) < y as u64)),
        Op::AddOverflows => b.call((x, y), kernel!(|x, y| x.overflowing_add(y).1)),
        Op::SubtractOverflows => b.call((x, y), kernel!(|x, y| x.overflowing_sub(y).1)),
        Op::MultiplyOverflows => b.call((x, y), kernel!(|x, y| x.overflowing_mul(y).1)),
        _ => unreachable!("{op:?} is no test"),
    }
}

fn integers(b: &mut Builder, op: &Op, args: &[Node], x: Var<i64>, y: Var<i64>) -> Var<i64> {
    // Division is several times quicker in 32 bits.
    let narrow = args
        .iter()
        .all(|arg| arg.range.0 >= 0 && arg.range.1 <= u32::MAX.into());
    match op {
        Op::Add => b.call((x, y), kernel!(|x, y| x.wrapping_add(y))),
        Op::Subtract => b.call((x, y), kernel!(|x, y| x.wrapping_sub(y))),
        Op::Multiply => b.call((x, y), kernel!(|x, y| x.wrapping_mul(y))),
        Op::Divide if narrow => b.call(
            (x, y),
            kernel!(|x, y| (x as u32 / (y as u32).max(1)) as i64),
        ),
        Op::Remainder if narrow => b.call(
            (x, y),
            kernel!(|x, y| (x as u32 % (y as u32).max(1)) as i64),
        ),
        Op::Divide => b.call((x, y), kernel!(|x, y| x.wrapping_div(nonzero(y)))),
        Op::Remainder => b.call((x, y), kernel!(|x, y| x.wrapping_rem(nonzero(y)))),
        Op::Xor => b.call((x, y), kernel!(|x, y| x ^ y)),
        Op::BitAnd => b.call((x, y), kernel!(|x, y| x & y)),
        Op::BitOr => b.call((x, y), kernel!(|x, y| x | y)),
        Op::Shift => b.call((x, y), kernel!(|x, y| shift(x, y))),
        _ => unreachable!("{op:?} is not for integers"),
    }
}

fn reals(b: &mut Builder, op: &Op, x: Var<f64>, y: Var<f64>) -> Held {
    use Held::{Flag, Real};
    match op {
        Op::Equal => Flag(b.call((x, y), kernel!(|x, y| x == y))),
        Op::Less => Flag(b.call((x, y), kernel!(|x, y| x < y))),
        Op::LessOrEqual => Flag(b.call((x, y), kernel!(|x, y| x <= y))),
        Op::Add => Real(b.call((x, y), kernel!(|x, y| x + y))),
        Op::Subtract => Real(b.call((x, y), kernel!(|x, y| x - y))),
        Op::Multiply => Real(b.call((x, y), kernel!(|x, y| x * y))),
        Op::Divide => Real(b.call((x, y), kernel!(|x, y| x / y))),
        _ => unreachable!("{op:?} is not for reals"),
    }
}
