//! Matches patterns: tests that jump away on failure, and bindings.

use sortie_ir::{Binary, Value};
use sortie_tree::{Arm, BinaryOp, Binding, Expr, Literal, Local, Pattern, Sequence};

use super::flow::ExitId;
use super::place::Holds;
use super::{Flow, Lowering, Place, Val};

/// How one pattern is being matched.
#[derive(Clone, Copy)]
struct Mode<'a> {
    /// Where to go on failure, unless the pattern is known to match.
    fail: Option<ExitId>,
    /// Whether a plain name binds a reference, because one was looked through.
    by_reference: bool,
    /// Or-patterns that are held to one of their alternatives.
    picks: &'a [(&'static Pattern, usize)],
}

impl Mode<'_> {
    fn new(fail: Option<ExitId>) -> Self {
        Self {
            fail,
            by_reference: false,
            picks: &[],
        }
    }
}

/// Visits a pattern and all that is inside it.
fn walk(pattern: &'static Pattern, visit: &mut impl FnMut(&'static Pattern)) {
    visit(pattern);
    match pattern {
        Pattern::Bind(_, _, Some(inner)) | Pattern::Deref(inner) => walk(inner, visit),
        Pattern::Struct(_, fields) => fields.iter().for_each(|(_, field)| walk(field, visit)),
        Pattern::Or(alternatives) => alternatives.iter().for_each(|one| walk(one, visit)),
        Pattern::Tuple(_, all) | Pattern::Slice(all) => {
            let all = all
                .before
                .iter()
                .chain(all.rest.as_deref())
                .chain(&all.after);
            all.for_each(|one| walk(one, visit));
        }
        _ => {}
    }
}

/// The names that a pattern binds, each once.
fn bindings(pattern: &'static Pattern) -> Vec<(Local, Binding)> {
    let mut found = Vec::new();
    walk(pattern, &mut |inner| {
        if let Pattern::Bind(local, binding, _) = *inner
            && !found.contains(&(local, binding))
        {
            found.push((local, binding));
        }
    });
    found
}

fn borrows_mutably(pattern: &'static Pattern) -> bool {
    (bindings(pattern).iter()).any(|&(_, binding)| binding == Binding::RefMut)
}

impl Lowering {
    /// Lowers a `let` with no value.
    pub(super) fn declare(&mut self, pattern: &'static Pattern) -> Flow<()> {
        let mut locals = bindings(pattern).into_iter();
        locals.try_for_each(|(local, _)| self.bind(local, Binding::Mut, Val::Unset))
    }

    fn bind(&mut self, local: Local, binding: Binding, val: Val) -> Flow<()> {
        let place = match binding {
            Binding::Mut => self.variable(&val)?,
            _ => self.freeze(val)?,
        };
        self.frame().locals.insert(local, place);
        Ok(())
    }

    /// What a pattern has bound, as one value that can be carried out of a block.
    pub(super) fn pack(&mut self, pattern: &'static Pattern) -> Flow<Val> {
        let locals = bindings(pattern).into_iter();
        let values = locals.map(|(local, _)| self.local(local).and_then(|at| self.read(&at)));
        Ok(Val::Struct(None, values.collect::<Flow<_>>()?))
    }

    pub(super) fn unpack(&mut self, pattern: &'static Pattern, packed: Val) -> Flow<()> {
        let mut pairs = bindings(pattern).into_iter().zip(packed.fields());
        pairs.try_for_each(|((local, binding), val)| self.bind(local, binding, val.clone()))
    }

    pub(super) fn match_expr(
        &mut self,
        pattern: &'static Pattern,
        source: &'static Expr,
        fail: Option<ExitId>,
    ) -> Flow<()> {
        if let Pattern::Bind(_, Binding::Plain | Binding::Mut, None) = pattern {
            let val = self.value(source)?;
            return self.match_value(pattern, val, fail);
        }
        let place = self.place(source, borrows_mutably(pattern))?;
        self.pattern(pattern, place, Mode::new(fail))
    }

    pub(super) fn match_value(
        &mut self,
        pattern: &'static Pattern,
        val: Val,
        fail: Option<ExitId>,
    ) -> Flow<()> {
        if let Pattern::Bind(local, binding @ (Binding::Plain | Binding::Mut), None) = *pattern {
            return self.bind(local, binding, val);
        }
        let place = self.freeze(val)?;
        self.pattern(pattern, place, Mode::new(fail))
    }

    pub(super) fn lower_match(
        &mut self,
        source: &'static Expr,
        arms: &'static [Arm],
        depth: Option<u32>,
    ) -> Flow<Val> {
        let place = self.place(source, arms.iter().any(|arm| borrows_mutably(&arm.pattern)))?;
        self.with_exit(depth, |this, done| {
            for (i, arm) in arms.iter().enumerate() {
                let sure = this.alternative(done, |this, fail| {
                    match &arm.guard {
                        Some(guard) => this.guarded(&arm.pattern, guard, &place, fail)?,
                        None => {
                            let mode = Mode::new((i + 1 < arms.len()).then_some(fail));
                            this.pattern(&arm.pattern, place.clone(), mode)?;
                        }
                    }
                    this.value_as(&arm.body, depth)
                })?;
                if let Some(val) = sure {
                    return Ok(val);
                }
            }
            this.leave(sortie_ir::Stmt::Unreachable)
        })
    }

    /// Matches a pattern with a guard, which is tried for each way that the names can be bound.
    fn guarded(
        &mut self,
        pattern: &'static Pattern,
        guard: &'static Expr,
        place: &Place,
        fail: ExitId,
    ) -> Flow<()> {
        let mut ways = vec![Vec::new()];
        walk(pattern, &mut |or| {
            if let Pattern::Or(alternatives) = or
                && !bindings(or).is_empty()
            {
                let extend = |picks: &Vec<_>| {
                    Vec::from_iter(
                        (0..alternatives.len()).map(|i| [picks, &[(or, i)][..]].concat()),
                    )
                };
                ways = ways.iter().flat_map(extend).collect();
            }
        });
        self.first_of(pattern, ways.len(), Some(fail), |this, i, fail| {
            let mode = Mode {
                picks: &ways[i],
                ..Mode::new(fail)
            };
            this.pattern(pattern, place.clone(), mode)?;
            fail.map_or(Ok(()), |fail| this.test(guard, fail))
        })
    }

    /// Tries several ways to bind a pattern's names, in turn.
    fn first_of(
        &mut self,
        pattern: &'static Pattern,
        count: usize,
        fail: Option<ExitId>,
        mut attempt: impl FnMut(&mut Self, usize, Option<ExitId>) -> Flow<()>,
    ) -> Flow<()> {
        if count == 1 {
            return attempt(self, 0, fail);
        }
        let bound = self.with_exit(None, |this, done| {
            for i in 0..count - 1 {
                let sure = this.alternative(done, |this, fail| {
                    attempt(this, i, Some(fail))?;
                    this.pack(pattern)
                })?;
                if let Some(bound) = sure {
                    return Ok(bound);
                }
            }
            attempt(this, count - 1, fail)?;
            this.pack(pattern)
        })?;
        self.unpack(pattern, bound)
    }

    fn pattern(&mut self, pattern: &'static Pattern, place: Place, mut mode: Mode) -> Flow<()> {
        match pattern {
            Pattern::Wild => Ok(()),
            &Pattern::Bind(local, binding, ref inner) => {
                if let Some(inner) = inner {
                    self.pattern(inner, place.clone(), mode)?;
                }
                let val = match binding {
                    Binding::Plain if mode.by_reference => self.borrow(place, false)?,
                    Binding::Plain | Binding::Mut => self.read(&place)?,
                    Binding::Ref | Binding::RefMut => {
                        self.borrow(place, binding == Binding::RefMut)?
                    }
                };
                self.bind(local, binding, val)
            }
            Pattern::Deref(inner) => {
                mode.by_reference = false;
                (self.deref(&place)).and_then(|place| self.pattern(inner, place, mode))
            }
            Pattern::Or(alternatives) => {
                match mode.picks.iter().find(|(or, _)| std::ptr::eq(*or, pattern)) {
                    Some(&(_, pick)) => self.pattern(&alternatives[pick], place, mode),
                    None => {
                        self.first_of(pattern, alternatives.len(), mode.fail, |this, i, fail| {
                            this.pattern(&alternatives[i], place.clone(), Mode { fail, ..mode })
                        })
                    }
                }
            }
            _ => {
                mode.by_reference |= matches!(self.holds(&place), Holds::Ref);
                (self.deref_all(place)).and_then(|place| self.structure(pattern, place, mode))
            }
        }
    }

    /// Matches a pattern that looks through references, on what they point to.
    fn structure(&mut self, pattern: &'static Pattern, place: Place, mode: Mode) -> Flow<()> {
        match pattern {
            Pattern::Constant(expr @ Expr::Literal(literal, _)) if is_number(literal) => {
                self.bound(&place, BinaryOp::Eq, expr, mode.fail)
            }
            Pattern::Constant(expr) => {
                let constant = self.place(expr, false)?;
                self.equal(place, constant, mode.fail)
            }
            Pattern::Range(low, high, inclusive) => {
                let below = if *inclusive {
                    BinaryOp::Le
                } else {
                    BinaryOp::Lt
                };
                let ends = [(BinaryOp::Ge, low), (below, high)].into_iter();
                let mut ends = ends.filter_map(|(op, end)| Some((op, end.as_ref()?)));
                ends.try_for_each(|(op, end)| self.bound(&place, op, end, mode.fail))
            }
            Pattern::Tuple(name, all) => {
                let (variant, count) = self.open(&place, name.as_deref(), mode.fail)?;
                if all.rest.is_none() && all.before.len() != count {
                    return self.refuse("in a kernel, write a constant's name in capitals");
                }
                let after = (count.saturating_sub(all.after.len())..).zip(&all.after);
                (all.before.iter().enumerate().chain(after)).try_for_each(|(i, inner)| {
                    let field = self.field(&place, variant, i)?;
                    self.pattern(inner, field, mode)
                })
            }
            Pattern::Struct(name, fields) => {
                let (variant, _) = self.open(&place, Some(name), mode.fail)?;
                fields.iter().try_for_each(|(name, inner)| {
                    let field = self.named_field(&place, variant, name)?;
                    self.pattern(inner, field, mode)
                })
            }
            Pattern::Slice(all) => self.slice_pattern(all, place, mode),
            _ => self.pattern(pattern, place, mode),
        }
    }

    /// Tests that a place holds a struct, or the named variant: gives its index and field count.
    fn open(
        &mut self,
        place: &Place,
        name: Option<&str>,
        fail: Option<ExitId>,
    ) -> Flow<(usize, usize)> {
        match (self.holds(place), name) {
            (Holds::Struct(_, count), _) => Ok((0, count)),
            (Holds::Enum(adt), Some(name)) => {
                let variant = self.variant_index(&adt, name)?;
                Ok((variant, self.require_variant(place, variant, fail)?))
            }
            _ => self.lacks(
                place,
                "a struct or an enum (write a constant's name in capitals)",
            ),
        }
    }

    fn require_variant(
        &mut self,
        place: &Place,
        variant: usize,
        fail: Option<ExitId>,
    ) -> Flow<usize> {
        let count = self.variant_fields(place, variant);
        let holds = match count {
            Some(_) => self.tag(place).map(|tag| self.is(tag, variant))?,
            None => self.ir.constant(false),
        };
        self.require(holds, fail)?;
        Ok(count.unwrap_or(0))
    }

    /// Compares the scalar in a place with a literal or a constant.
    fn bound(
        &mut self,
        place: &Place,
        op: BinaryOp,
        with: &'static Expr,
        fail: Option<ExitId>,
    ) -> Flow<()> {
        let value = self.scalar(Val::Ref(place.clone()))?;
        let with = match with {
            Expr::Literal(literal, _) => self.literal(literal, Some(self.ty(value)))?,
            constant => self.value(constant)?,
        };
        let with = self.scalar(with)?;
        let holds = self.compare(op, value, with);
        self.require(holds, fail)
    }

    /// Compares a place with a constant, part by part.
    fn equal(&mut self, place: Place, constant: Place, fail: Option<ExitId>) -> Flow<()> {
        let (place, constant) = (self.deref_all(place)?, self.deref_all(constant)?);
        let (variant, count) = match self.read(&constant)? {
            Val::Scalar(b) | Val::Text(b) => {
                let (Val::Scalar(a) | Val::Text(a)) = self.read(&place)? else {
                    return self.lacks(&place, "a number");
                };
                let holds = self.ir.binary(Binary::Eq, a, b);
                return self.require(holds, fail);
            }
            Val::Struct(_, fields) => (0, fields.len()),
            Val::Enum(_, tag, _) => {
                let variant = self.array_len(tag)? as usize;
                (variant, self.require_variant(&place, variant, fail)?)
            }
            array => {
                let len = array.array_len().unwrap_or(0);
                let (place, constant) = (self.as_slice(place)?, self.as_slice(constant)?);
                self.require_len(&place, Binary::Eq, len, fail)?;
                return (0..len).try_for_each(|i| {
                    let i = self.ir.constant(i);
                    let (a, b) = (
                        self.offset(&place, i, None),
                        self.offset(&constant, i, None),
                    );
                    self.equal(a, b, fail)
                });
            }
        };
        (0..count).try_for_each(|i| {
            let (a, b) = (
                self.field(&place, variant, i)?,
                self.field(&constant, variant, i)?,
            );
            self.equal(a, b, fail)
        })
    }

    /// Tests `least op len`, and gives `len - least`.
    fn require_len(
        &mut self,
        slice: &Place,
        op: Binary,
        least: u64,
        fail: Option<ExitId>,
    ) -> Flow<Value> {
        let (least, len) = (self.ir.constant(least), slice.len.expect("it is a slice"));
        let holds = self.ir.binary(op, least, len);
        self.require(holds, fail)?;
        Ok(self.ir.binary(Binary::Sub, len, least))
    }

    fn slice_pattern(&mut self, all: &'static Sequence, place: Place, mode: Mode) -> Flow<()> {
        let slice = self.as_slice(place)?;
        let op = all.rest.as_ref().map_or(Binary::Eq, |_| Binary::Le);
        let least = all.before.len() + all.after.len();
        let spare = self.require_len(&slice, op, least as u64, mode.fail)?;
        for (i, inner) in all.before.iter().chain(&all.after).enumerate() {
            let mut index = self.ir.constant(i);
            if i >= all.before.len() {
                index = self.step(spare, index, 1);
            }
            let element = self.offset(&slice, index, None);
            self.pattern(inner, element, mode)?;
        }
        let start = self.ir.constant(all.before.len());
        let rest = self.offset(&slice, start, Some(spare));
        (all.rest.as_ref()).map_or(Ok(()), |inner| self.pattern(inner, rest, mode))
    }
}

fn is_number(literal: &Literal) -> bool {
    matches!(literal, Literal::Int(_) | Literal::Float(..))
}
