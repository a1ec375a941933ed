//! Lowers expressions, as values and as places.

use std::rc::Rc;

use sortie_ir::Value;
use sortie_tree::{At, Expr, FactId, Label};

use super::flow::ExitId;
use super::instance::Instance;
use super::place::Holds;
use super::value::{Fields, Func, Same};
use super::{Flow, Lowering, Place, Val, type_name};
use crate::{Adt, Fact};

pub(super) fn is_place(expr: &Expr) -> bool {
    use Expr::*;
    matches!(
        expr,
        Local(_) | Shadowed(..) | Field(..) | Index(..) | Deref(_)
    )
}

impl Lowering {
    /// Where an expression's value lies. `mutable` says that it is about to be written.
    pub(super) fn place(&mut self, expr: &'static Expr, mutable: bool) -> Flow<Place> {
        match expr {
            Expr::Local(local) => self.local(*local),
            Expr::Shadowed(locals, choice) => match locals.get(self.choice(*choice)?) {
                Some(&local) => self.local(local),
                None => self.refuse("a macro gives this name two meanings: rename one of them"),
            },
            Expr::Field(base, name) => {
                let base = self
                    .place(base, mutable)
                    .and_then(|at| self.deref_all(at))?;
                self.named_field(&base, 0, name)
            }
            Expr::Index(base, index, fact, at) => self.index(base, index, *fact, *at, mutable),
            Expr::Deref(inner) if is_place(inner) => {
                self.place(inner, mutable).and_then(|at| self.deref(&at))
            }
            Expr::Deref(inner) => self.value(inner).and_then(|val| self.target(val)),
            _ => self.value(expr).and_then(|val| self.freeze(val)),
        }
    }

    fn index(
        &mut self,
        base: &'static Expr,
        index: &'static Expr,
        fact: FactId,
        at: At,
        mutable: bool,
    ) -> Flow<Place> {
        self.locate(at);
        let callee = match (self.fact(fact)?, mutable) {
            (Fact::Index(callee, _), false) | (Fact::Index(_, Some(callee)), true) => callee,
            (Fact::Index(..), true) => {
                return self.refuse("this writes through `IndexMut`: mark that impl `#[device]`");
            }
            _ => {
                let base = self
                    .place(base, mutable)
                    .and_then(|at| self.deref_all(at))?;
                let slice = self.as_slice(base)?;
                let index = self.condition(index)?;
                self.locate(at);
                self.check_index(index, slice.len.expect("it is a slice"))?;
                return Ok(self.offset(&slice, index, None));
            }
        };
        let callee = Instance::of(callee);
        let receiver = self.receiver(callee, base)?;
        let element = self.call_with(callee, vec![receiver], std::slice::from_ref(index), at)?;
        self.target(element)
    }

    /// The position of a field among these names. A position in digits needs none.
    fn field_index(&self, names: &[&str], name: &str) -> Flow<usize> {
        let index = name.parse().ok();
        let bare = |name| str::trim_start_matches(name, "r#");
        let index = index.or_else(|| names.iter().position(|&known| bare(known) == bare(name)));
        index.map_or_else(|| self.confused(&format!("a field `{name}`")), Ok)
    }

    pub(super) fn named_field(&mut self, place: &Place, variant: usize, name: &str) -> Flow<Place> {
        let names = match self.holds(place) {
            Holds::Struct(adt, _) => adt.map_or(&[][..], |adt| adt.fields),
            Holds::Enum(adt) => adt.variants[variant].fields,
            _ => return self.lacks(place, "a struct"),
        };
        self.field(place, variant, self.field_index(names, name)?)
    }

    pub(super) fn variant_index(&self, adt: &Adt, name: &str) -> Flow<usize> {
        let find = |name: &str| adt.variants.iter().position(|variant| variant.name == name);
        let (name, others) = name.split_once(' ').unwrap_or((name, ""));
        match (
            find(name),
            others.split(' ').find(|&old| find(old).is_some()),
        ) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(old)) => self.refuse(format!(
                "this file renames `{old}` as `{name}`, and `{0}` has both: write `{0}::{old}` or \
                 `{0}::{name}`",
                adt.name
            )),
            (None, _) => self.refuse(format!(
                "`{}` has no variant `{name}`: in a kernel, call a variant by its own name, and \
                 write a constant's name in capitals",
                adt.name
            )),
        }
    }

    pub(super) fn value(&mut self, expr: &'static Expr) -> Flow<Val> {
        self.value_as(expr, None)
    }

    /// The scalar that an expression gives.
    pub(super) fn condition(&mut self, expr: &'static Expr) -> Flow<Value> {
        self.value(expr).and_then(|val| self.scalar(val))
    }

    pub(super) fn values(&mut self, exprs: &'static [Expr]) -> Flow<Fields> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn label(&mut self, label: Label) -> ExitId {
        self.frame().labels[&label.0]
    }

    /// An expression's value, coerced to a type that so many references lead.
    pub(super) fn value_as(&mut self, expr: &'static Expr, depth: Option<u32>) -> Flow<Val> {
        let val = match expr {
            Expr::Local(_)
            | Expr::Shadowed(..)
            | Expr::Field(..)
            | Expr::Index(..)
            | Expr::Deref(_) => self.place(expr, false).and_then(|at| self.read(&at)),
            Expr::Literal(literal, ty) => {
                let ty = ty.map(|ty| self.type_name(ty)).transpose()?;
                self.literal(literal, ty.and_then(type_name::scalar))
            }
            Expr::Constant(fact) => self.constant_at(*fact),
            Expr::Function(fact) => Ok(Val::Func(
                Func::Item(Same(self.callee(*fact)?)),
                Rc::default(),
            )),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Tuple(fields) => self.values(fields).map(Val::tuple),
            Expr::Array(elements) => self.values(elements).map(Val::Array),
            Expr::Repeat(element, ty) => self.value(element).and_then(|val| self.repeat(val, *ty)),
            Expr::Construct {
                adt,
                name,
                fields,
                base,
            } => self.construct(*adt, name, fields, base.as_deref()),
            Expr::Borrow(inner, mutable) => {
                (self.place(inner, *mutable)).and_then(|at| self.borrow(at, *mutable))
            }
            Expr::Coerce(inner, ty) => {
                self.value_as(inner, Some(type_name::peel(self.type_name(*ty)?).0))
            }
            Expr::Cast(inner, ty) => {
                let ty = self.type_name(*ty)?;
                let val = self.value_as(inner, Some(type_name::peel(ty).0))?;
                self.cast(val, ty)
            }
            Expr::Unary(op, inner, fact, at) => self.unary(*op, inner, *fact, *at),
            Expr::Binary(op, left, right, fact, at) => self.binary(*op, left, right, *fact, *at),
            Expr::AssignOp(op, left, right, fact, at) => {
                self.assign_op(*op, left, right, *fact, *at)
            }
            Expr::Assign(left, right) => {
                let val = self.value(right)?;
                let place = self.place(left, true).and_then(|at| self.thaw(at))?;
                self.write(&place, &val).map(|()| Val::unit())
            }
            Expr::And(left, right) | Expr::Or(left, right) => {
                let (left, goes_on) = (self.condition(left)?, matches!(expr, Expr::And(..)));
                self.branch(left, |this, taken| match taken == goes_on {
                    true => this.value(right),
                    false => Ok(Val::Scalar(this.ir.constant(taken))),
                })
            }
            Expr::Call(fact, args, at) => {
                self.locate(*at);
                self.call_with(self.callee(*fact)?, Vec::new(), args, *at)
            }
            Expr::Method(fact, args, at) => {
                self.locate(*at);
                let callee = self.callee(*fact)?;
                let receiver = self.receiver(callee, &args[0])?;
                self.call_with(callee, vec![receiver], &args[1..], *at)
            }
            Expr::Apply(callee, args, at) => self.apply(callee, args, *at),
            Expr::Intrinsic(name, args, result) => self.intrinsic(name, args, *result),
            Expr::Block(block) => self.block(block, depth),
            Expr::Let(..) => self.confused("an expression"),
            Expr::If(condition, yes, no) => self.lower_if(condition, yes, no.as_deref(), depth),
            Expr::Match(source, arms) => self.lower_match(source, arms, depth),
            Expr::Loop(label, condition, body) => self.lower_loop(*label, depth, |this, exit| {
                (condition.as_ref()).map_or(Ok(()), |condition| this.test(condition, exit))?;
                this.value(body)
            }),
            Expr::For {
                label,
                pattern,
                source,
                into_iter,
                next,
                body,
                at,
            } => {
                let source = self.value(source)?;
                self.locate(*at);
                self.lower_for(*label, pattern, source, [*into_iter, *next], body)
            }
            Expr::Break(label, val) => {
                let exit = self.label(*label);
                self.jump_with(exit, val.as_deref())
            }
            Expr::Continue(label) => {
                let exit = self.label(*label);
                self.next_turn(exit)
            }
            Expr::Return(val) => {
                let end = self.frame().end;
                self.jump_with(end, val.as_deref())
            }
            Expr::Panic(format, at) => self.panic(format, *at),
            Expr::Print(format) => self.print(format),
            Expr::Host(at) => self.give_up(*at),
        }?;
        self.coerce(val, depth)
    }

    /// An array of the given type, all of one element.
    pub(super) fn repeat(&mut self, element: Val, ty: FactId) -> Flow<Val> {
        match type_name::array_len(self.type_name(ty)?) {
            Some(len) => Ok(Val::Repeat(Rc::new(element), len)),
            None => self.confused("an array"),
        }
    }

    fn construct(
        &mut self,
        adt: FactId,
        name: &str,
        written: &'static [(String, Expr)],
        base: Option<&'static Expr>,
    ) -> Flow<Val> {
        let Fact::Adt(adt) = self.fact(adt)? else {
            return self.confused("a `#[device]` struct or enum");
        };
        let is_enum = !adt.variants.is_empty();
        let variant = is_enum.then(|| self.variant_index(adt, name)).transpose()?;
        let names = variant.map_or(adt.fields, |variant| adt.variants[variant].fields);
        if base.is_none() && written.len() != names.len() {
            return self.refuse(format!(
                "`{name}` is taken for a constructor: in a kernel, write a function's name in \
                 lower case and a constant's in capitals"
            ));
        }
        let mut fields = vec![None; names.len()];
        for (name, expr) in written {
            fields[self.field_index(names, name)?] = Some(self.value(expr)?);
        }
        let base = base.map(|base| self.place(base, false)).transpose()?;
        let field = |(i, field): (usize, Option<Val>)| match (field, &base) {
            (None, Some(base)) => self.field(base, 0, i).and_then(|at| self.read(&at)),
            (field, _) => Ok(field.unwrap_or(Val::Unset)),
        };
        let fields = fields
            .into_iter()
            .enumerate()
            .map(field)
            .collect::<Flow<_>>()?;
        Ok(match variant {
            Some(variant) => self.variant(Same(adt), variant, fields),
            None => Val::Struct(Some(Same(adt)), fields),
        })
    }
}
