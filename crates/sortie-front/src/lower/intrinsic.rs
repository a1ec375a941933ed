//! What each function of the [`intrinsic`](crate::intrinsic) module lowers to.

use sortie_ir::{Atomic, Binary, Builtin, Math, Memory, Op, Stmt, Unary, Value};
use sortie_tree::{Expr, FactId};

use super::cell::{Shape, Storage};
use super::{Flow, Lowering, Place, Val, type_name};

/// A function from the names of an enum's variants to them.
macro_rules! by_name {
    ($function:ident, $enum:ident: $($name:ident)*) => {
        fn $function(name: &str) -> Option<$enum> {
            match name {
                $(stringify!($name) => Some($enum::$name),)*
                _ => None,
            }
        }
    };
}

by_name!(unary, Unary: Neg Not CountOnes LeadingZeros TrailingZeros ReverseBits SwapBytes Abs Sqrt
    Floor Ceil Trunc Round RoundTiesEven);
by_name!(math, Math: Exp Exp2 ExpM1 Ln Ln1p Log2 Log10 Cbrt Sin Cos Tan Asin Acos Atan Sinh Cosh
    Tanh Asinh Acosh Atanh);
by_name!(binary, Binary: Add Sub Mul MulHigh Div Rem And Or Xor Shl Shr RotateLeft Min Max Eq Ne Lt
    Le AddOverflows SubOverflows MulOverflows Pow Atan2 Hypot);
by_name!(atomic, Atomic: Load Swap Add Min Max And Or Xor);
by_name!(builtin, Builtin: Item Group Groups Lane Subgroup Abandoned Rounds);

impl Lowering {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        args: &'static [Expr],
        result: FactId,
    ) -> Flow<Val> {
        let location = self.location;
        let args = self.values(args)?;
        self.location = location;
        let cooperates = [
            "barrier",
            "subgroup_barrier",
            "shuffle",
            "ballot",
            "shared",
            "blame",
        ];
        self.effects.cooperated += usize::from(cooperates.contains(&name));
        match (name, &args[..]) {
            ("same", [val]) => Ok(val.clone()),
            ("read", [from]) => self.target(from.clone()).and_then(|at| self.read(&at)),
            ("clone", [from]) => {
                let val = self.target(from.clone()).and_then(|at| self.read(&at))?;
                self.check_clone(&val).map(|()| val)
            }
            ("uninit", []) => self.repeat(Val::Unset, result),
            ("zeroed", &[Val::Layout(layout)]) => Ok(self.zeroed(&self.layouts[layout].0.clone())),
            ("element" | "part", [slice, start, len @ ..]) => {
                let (slice, start) = (self.slice(slice)?, self.scalar(start.clone())?);
                let len = len
                    .first()
                    .map(|len| self.scalar(len.clone()))
                    .transpose()?;
                let place = self.offset(&slice, start, len);
                self.borrow(place, false)
            }
            ("reinterpret", &[ref slice, Val::Layout(layout), Val::Scalar(len)]) => self
                .slice(slice)
                .and_then(|at| self.reinterpret(at, layout, len)),
            ("rows", &[ref slice, Val::Scalar(width), Val::Scalar(len)]) => {
                self.slice(slice).and_then(|at| self.rows(at, width, len))
            }
            ("text_bytes", [text]) => self.text_bytes(text),
            ("shared", &[Val::Layout(layout), Val::Scalar(len)]) => self.shared(layout, len),
            ("select", &[Val::Scalar(condition), ref yes, ref no]) => {
                self.choose(condition, yes, no)
            }
            ("shuffle", &[ref val, Val::Scalar(lane)]) => self.shuffle(val, lane),
            ("cast", [val]) => self.cast(val.clone(), self.type_name(result)?),
            ("atomic", &[ref op, ref at, Val::Scalar(operand)]) => {
                let op = self.named(op, atomic)?;
                self.atomic(op, at, operand)
            }
            ("compare_exchange", &[ref at, Val::Scalar(current), Val::Scalar(new)]) => {
                self.atomic(Atomic::CompareExchange(current), at, new)
            }
            ("refuse", [why]) => self
                .named(why, |why| Some(why.to_owned()))
                .and_then(|why| self.refuse(why)),
            ("assume", &[Val::Scalar(holds)]) => {
                let fails = self.not(holds);
                self.when(fails, |this| this.leave(Stmt::Unreachable))?;
                Ok(Val::unit())
            }
            ("barrier", []) => Ok(self.statement(Stmt::Barrier)),
            ("subgroup_barrier", []) => Ok(self.statement(Stmt::SubgroupBarrier)),
            ("fence", []) => Ok(self.statement(Stmt::Fence)),
            ("blame", &[Val::Scalar(item)]) => Ok(self.statement(Stmt::Blame(item))),
            _ => self.scalar_intrinsic(name, &args, result).map(Val::Scalar),
        }
    }

    fn scalar_intrinsic(&mut self, name: &str, args: &[Val], result: FactId) -> Flow<Value> {
        use Val::Scalar;
        let op = match (name, args) {
            ("len", [slice]) => return Ok(self.slice(slice)?.len.expect("it is a slice")),
            ("variant", [of]) => return self.target(of.clone()).and_then(|at| self.tag(&at)),
            ("overflow_checks", []) => return Ok(self.ir.constant(self.overflow_checks())),
            ("subgroup_lanes", []) => return Ok(self.ir.constant(self.subgroup)),
            ("lanes", []) => {
                return Ok(self.ir.constant(match self.ir.kernel().shape {
                    sortie_ir::Shape::Groups { lanes } => lanes,
                    sortie_ir::Shape::Items => 1,
                }));
            }
            ("bitcast", &[Scalar(a)]) => match type_name::scalar(self.type_name(result)?) {
                Some(ty) if ty == self.ty(a) => return Ok(a),
                Some(ty) => Op::Bitcast(ty, a),
                None => return self.confused("a number's type"),
            },
            ("unary", &[ref op, Scalar(a)]) => Op::Unary(
                self.named(op, |op| unary(op).or(math(op).map(Unary::Math)))?,
                a,
            ),
            ("binary", &[ref op, Scalar(a), Scalar(b)]) => {
                Op::Binary(self.named(op, binary)?, a, b)
            }
            ("mul_add", &[Scalar(a), Scalar(b), Scalar(c)]) => Op::MulAdd(a, b, c),
            ("rounded", &[ref op, Scalar(a), Scalar(b), Scalar(mode)]) => {
                Op::Rounded(self.named(op, binary)?, a, b, mode)
            }
            ("builtin", [name]) => Op::Builtin(self.named(name, builtin)?),
            ("ballot", &[Scalar(condition)]) => Op::Ballot(condition),
            _ if args.contains(&Val::Unset) => return self.leave(Stmt::Unreachable),
            _ => return self.confused(&format!("other arguments for the intrinsic `{name}`")),
        };
        Ok(self.ir.op(op))
    }

    /// Refuses to clone by copying a value whose own `clone` may do something else.
    fn check_clone(&mut self, val: &Val) -> Flow<()> {
        match val {
            Val::Struct(Some(adt), _) | Val::Enum(adt, ..) if !adt.derives_clone => {
                self.refuse(format!(
                    "this clones a `{}` without calling its `clone`: derive `Clone` below \
                     `#[device]`, or call `clone` on the value itself",
                    adt.name
                ))
            }
            Val::Stored(run) if run.len > 0 => {
                let zero = self.zero();
                let first = self.nth(val, zero)?;
                self.check_clone(&first)
            }
            _ => val.fields().try_for_each(|field| self.check_clone(field)),
        }
    }

    fn statement(&mut self, stmt: Stmt) -> Val {
        self.ir.push(stmt);
        Val::unit()
    }

    /// What a string that is a constant names.
    fn named<T>(&mut self, text: &Val, parse: impl Fn(&str) -> Option<T>) -> Flow<T> {
        let text = self.target(text.clone()).and_then(|at| self.read(&at))?;
        if let Val::Text(index) = text
            && let Some(index) = self.known(index)
            && let Some(named) = parse(&self.messages.texts[index as usize])
        {
            return Ok(named);
        }
        self.confused("the name of an operation")
    }

    /// The slice or array behind any number of references.
    fn slice(&mut self, reference: &Val) -> Flow<Place> {
        let place = self.target(reference.clone())?;
        self.deref_all(place).and_then(|place| self.as_slice(place))
    }

    fn reinterpret(&mut self, mut slice: Place, layout: usize, len: Value) -> Flow<Val> {
        for way in &mut slice.ways {
            let Storage::Bytes(memory, offset) = self.cell(way.cell).storage else {
                return self
                    .refuse("only a buffer or a shared array can be viewed as another type");
            };
            let key = (way.cell, layout);
            way.cell = self.views.get(&key).copied().unwrap_or_else(|| {
                let (layout, size) = self.layouts[layout].clone();
                self.laid_out(&layout, memory, offset, size)
            });
            self.views.insert(key, way.cell);
        }
        slice.len = Some(len);
        Ok(Val::Ref(slice))
    }

    fn rows(&mut self, mut slice: Place, width: Value, len: Value) -> Flow<Val> {
        let width = self.array_len(width)?;
        for way in &mut slice.ways {
            let key = (way.cell, width);
            way.cell = self.rows.get(&key).copied().unwrap_or_else(|| {
                let (row, stride) = (self.field_cells(way.cell, 1)[0], self.cell(way.cell).stride);
                let cell = self.cell_mut(row);
                (cell.shape, cell.stride) = (Shape::Array(way.cell, width), width * stride);
                row
            });
            self.rows.insert(key, way.cell);
        }
        slice.len = Some(len);
        Ok(Val::Ref(slice))
    }

    fn shared(&mut self, layout: usize, len: Value) -> Flow<Val> {
        let (layout, size) = self.layouts[layout].clone();
        let Some(count) = self.known(len) else {
            return self.refuse("the length of a shared array must be a constant");
        };
        let bytes = u32::try_from(count * size as u128).unwrap_or(u32::MAX);
        let memory = self.ir.memory(Memory::Shared { bytes });
        let cell = self.laid_out(&layout, memory, 0, size);
        Ok(Val::Ref(Place::new(cell, self.zero(), Some(len))))
    }

    fn choose(&mut self, condition: Value, yes: &Val, no: &Val) -> Flow<Val> {
        match (yes, no) {
            (&Val::Scalar(yes), &Val::Scalar(no)) => {
                Ok(Val::Scalar(self.select(condition, yes, no)))
            }
            (Val::Struct(adt, yes), Val::Struct(_, no)) => {
                let fields = yes
                    .iter()
                    .zip(&no[..])
                    .map(|(a, b)| self.choose(condition, a, b));
                Ok(Val::Struct(*adt, fields.collect::<Flow<_>>()?))
            }
            _ => self.branch(condition, |_, taken| {
                Ok(if taken { yes } else { no }.clone())
            }),
        }
    }

    fn shuffle(&mut self, val: &Val, lane: Value) -> Flow<Val> {
        let mut shuffle = |this: &mut Self, part: &Val| this.shuffle(part, lane);
        Ok(match val {
            Val::Scalar(value) => Val::Scalar(self.ir.op(Op::Shuffle(*value, lane))),
            Val::Enum(adt, tag, variants) => {
                let tag = match self.known(*tag) {
                    Some(_) => *tag,
                    None => self.ir.op(Op::Shuffle(*tag, lane)),
                };
                self.map_fields(&Val::Enum(*adt, tag, variants.clone()), &mut shuffle)?
            }
            array if array.array_len().is_some() => {
                let elements = self.elements(array)?;
                Val::Array(
                    elements
                        .iter()
                        .map(|e| shuffle(self, e))
                        .collect::<Flow<_>>()?,
                )
            }
            other => self.map_fields(other, &mut shuffle)?,
        })
    }

    fn atomic(&mut self, op: Atomic, at: &Val, operand: Value) -> Flow<Val> {
        if op != Atomic::Load {
            self.effects.atomic.get_or_insert(self.location);
        }
        let place = self.target(at.clone()).and_then(|at| self.deref_all(at))?;
        self.each_way(&place, &mut |this, way| {
            let Storage::Bytes(memory, offset) = this.cell(way.cell).storage else {
                return this.refuse("an atomic must lie in a buffer or a shared array");
            };
            let address = this.address(way.index, offset);
            Ok(Val::Scalar(
                this.ir.op(Op::Atomic(op, memory, address, operand)),
            ))
        })
    }
}
