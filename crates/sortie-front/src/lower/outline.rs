//! Emits a function once and calls it, where inlining it again would bloat the kernel.
//!
//! Arguments and the result go through private memories. What a reference to a local points to is
//! copied in, and out again if it is mutable, which Rust's rules on aliasing make exact.

use rustc_hash::FxHashMap;
use sortie_ir::{Function, Stmt, Type};

use super::cell::{Kind, Storage};
use super::instance::Instance;
use super::value::{Func, Same};
use super::{CellId, Flow, Lowering, Place, Stop, Val, type_name};

/// A function is outlined once its inlined copies have this many values together..
const TOTAL_SIZE: usize = 20_000;
/// ..and this many each.
const LEAST_SIZE: usize = 200;

/// How a function has been called so far.
#[derive(Default)]
pub(super) struct Calls {
    inlined: usize,
    size: usize,
    /// Set if it gives an item up, works with other lanes, or returns a reference to a local.
    must_inline: bool,
    bodies: FxHashMap<Vec<Part>, Outlined>,
}

#[derive(Clone)]
struct Outlined {
    function: Function,
    params: Vec<CellId>,
    /// Nothing if it never returns.
    result: Option<CellId>,
}

/// One step of a walk over arguments. Those with the same steps can share a body.
#[derive(PartialEq, Eq, Hash)]
enum Part {
    Scalar(Type),
    Variants(Vec<bool>),
    Array(u64),
    Func(Func),
    Ref(Vec<CellId>, Option<u128>),
    Fields(usize),
    Lent,
}

/// An argument as it is passed: for a reference to a local, what that holds.
struct Passed {
    val: Val,
    lent: Option<(Place, bool)>,
}

impl Lowering {
    /// Makes a call, inlined unless the callee has been too often.
    pub(super) fn call_or_inline(
        &mut self,
        callee: &'static Instance,
        args: Vec<Val>,
    ) -> Flow<Val> {
        let calls = self.callees.entry(Same(callee)).or_default();
        let bloats = calls.size >= TOTAL_SIZE.max(calls.inlined * LEAST_SIZE);
        if (bloats || callee.function.never_inline)
            && !calls.must_inline
            && let Some(result) = self.call_outlined(callee, &args)?
        {
            return Ok(result);
        }
        let before = self.ir.size();
        let result = self.inline_call(callee, args);
        let calls = self.callees.entry(Same(callee)).or_default();
        calls.inlined += 1;
        calls.size += self.ir.size() - before;
        result
    }

    fn call_outlined(&mut self, callee: &'static Instance, args: &[Val]) -> Flow<Option<Val>> {
        let (mut passed, mut parts) = (Vec::new(), Vec::new());
        for (position, arg) in args.iter().enumerate() {
            let ty = callee.param(position).unwrap_or_default();
            let arg = self.coerce(arg.clone(), Some(type_name::peel(ty).0))?;
            let one = match arg {
                Val::Ref(place) if !self.lasts(&place) => {
                    if place.len.is_some_and(|len| self.known(len).is_none()) {
                        return Ok(None);
                    }
                    parts.push(Part::Lent);
                    let val = self.read(&place)?;
                    let lent = Some((place, type_name::is_mutable_reference(ty)));
                    Passed { val, lent }
                }
                val => Passed { val, lent: None },
            };
            if !self.describe(&one.val, &mut parts)? {
                return Ok(None);
            }
            passed.push(one);
        }

        let known = self.callees[&Same(callee)].bodies.get(&parts).cloned();
        let params = match &known {
            Some(outlined) => outlined.params.clone(),
            None => passed.iter().map(|_| self.interface_cell()).collect(),
        };
        let zero = self.zero();
        for (&param, arg) in params.iter().zip(&passed) {
            self.write_cell(param, zero, &arg.val)?;
        }
        let outlined = match known {
            Some(outlined) => Some(outlined),
            None => self.outline(callee, params, &passed)?,
        };
        let calls = self.callees.entry(Same(callee)).or_default();
        let Some(outlined) = outlined else {
            calls.must_inline = true;
            return Ok(None);
        };
        calls.bodies.insert(parts, outlined.clone());

        self.ir.push(Stmt::Call(outlined.function));
        let Some(result) = outlined.result else {
            return self.leave(Stmt::Unreachable);
        };
        for (&param, arg) in outlined.params.iter().zip(&passed) {
            if let Some((place, true)) = &arg.lent {
                let val = self.read_cell(param, zero)?;
                self.write(place, &val)?;
            }
        }
        self.read_cell(result, zero).map(Some)
    }

    fn interface_cell(&mut self) -> CellId {
        self.add_cell(Storage::Private(1), Kind::Mutable, self.clock)
    }

    /// Lowers a function's body on what its parameters' cells hold now.
    fn outline(
        &mut self,
        callee: &'static Instance,
        params: Vec<CellId>,
        passed: &[Passed],
    ) -> Flow<Option<Outlined>> {
        let (result, zero) = (self.interface_cell(), self.zero());
        let before = (self.effects.given_up, self.effects.cooperated);
        let mut sound = true;
        let (body, returns) = self.body(|this| {
            let arg = |(&cell, arg): (&CellId, &Passed)| match arg.lent {
                Some(_) => this.borrow(Place::new(cell, zero, None), false),
                None => this.read_cell(cell, zero),
            };
            let args = params.iter().zip(passed).map(arg).collect::<Flow<_>>()?;
            let val = this.inline_call(callee, args)?;
            // Nothing that outlives the call may point to its locals, nor to the copies.
            let copies = params.iter().map(|&cell| this.read_cell(cell, zero));
            for val in copies.collect::<Flow<Vec<_>>>()?.iter().chain([&val]) {
                sound &= this.describe(val, &mut Vec::new())?;
            }
            match sound {
                true => this.write_cell(result, zero, &val),
                false => Err(Stop::Dead),
            }
        })?;
        sound &= before == (self.effects.given_up, self.effects.cooperated);
        Ok(sound.then(|| Outlined {
            function: self.ir.function(body),
            params,
            result: returns.map(|()| result),
        }))
    }

    /// Whether a place is in a memory that every function can reach.
    fn lasts(&self, place: &Place) -> bool {
        let mut cells = place.ways.iter().map(|way| self.cell(way.cell));
        cells.all(|cell| cell.born == 0)
    }

    /// Lists a value's parts. Gives false if it points to a local.
    fn describe(&mut self, val: &Val, parts: &mut Vec<Part>) -> Flow<bool> {
        parts.push(match val {
            Val::Unset | Val::Layout(_) => return Ok(false),
            Val::Ref(place) if !self.lasts(place) => return Ok(false),
            Val::Ref(place) => {
                let cells = place.ways.iter().map(|way| way.cell).collect();
                Part::Ref(cells, place.len.and_then(|len| self.known(len)))
            }
            Val::Scalar(value) | Val::Text(value) => Part::Scalar(self.ty(*value)),
            Val::Enum(_, _, variants) => {
                Part::Variants(variants.iter().map(Option::is_some).collect())
            }
            Val::Func(func, _) => Part::Func(*func),
            Val::Struct(_, fields) => Part::Fields(fields.len()),
            Val::Array(_) | Val::Repeat(..) | Val::Stored(_) => {
                Part::Array(val.array_len().unwrap_or(0))
            }
        });
        if let Val::Stored(run) = val
            && run.len > 0
        {
            let zero = self.zero();
            return self
                .nth(val, zero)
                .and_then(|first| self.describe(&first, parts));
        }
        for field in val.fields() {
            if !self.describe(field, parts)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
