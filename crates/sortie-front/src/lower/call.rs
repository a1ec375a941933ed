//! Inlines calls of functions and closures, and looks up what the current one knows.

use rustc_hash::FxHashMap;
use sortie_tree::{At, Closure, Code, Expr, FactId, Local};

use super::cell::Shape;
use super::flow::ExitId;
use super::instance::Instance;
use super::value::{Func, Same};
use super::{Flow, Lowering, Place, Val, type_name};
use crate::{Fact, Location};

/// The most calls that a kernel may inline.
const MAX_CALLS: usize = 1 << 20;
/// The deepest that calls may nest.
const MAX_DEPTH: usize = 1000;
/// How often a function may be among its own callers. The linker merges instances of a generic
/// function that have the same facts, so a few can be there without recursion.
const MAX_REENTRIES: usize = 16;

/// What a function passes on to its closures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub instance: Same<Instance>,
    /// Where its faults point, if it tracks its caller.
    caller: Option<Location>,
    /// The function whose crate decides whether overflow is checked.
    pub profile: Same<Instance>,
}

/// A call being inlined.
pub(super) struct Frame {
    pub context: Context,
    pub locals: FxHashMap<Local, Place>,
    pub labels: FxHashMap<u32, ExitId>,
    /// Where `return` goes.
    pub end: ExitId,
    is_closure: bool,
}

impl Lowering {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a call is being lowered")
    }

    pub(super) fn context(&self) -> Context {
        self.frames.last().expect("a call is being lowered").context
    }

    /// Notes the place that faults and refusals point to from now on.
    pub(super) fn locate(&mut self, at: At) {
        let context = self.context();
        self.location = context.caller.unwrap_or(context.instance.location(at));
    }

    pub(super) fn local(&mut self, local: Local) -> Flow<Place> {
        let place = self.frame().locals.get(&local).cloned();
        place.map_or_else(|| self.confused("a variable"), Ok)
    }

    pub(super) fn fact(&self, id: FactId) -> Flow<Fact> {
        match self.context().instance.tree.facts[id.0 as usize] {
            Fact::Refused(why) => self.refuse(why),
            fact => Ok(fact),
        }
    }

    pub(super) fn type_name(&self, id: FactId) -> Flow<&'static str> {
        match self.fact(id)? {
            Fact::Type(name) => Ok(name),
            _ => self.confused("a type"),
        }
    }

    pub(super) fn choice(&self, id: FactId) -> Flow<usize> {
        match self.fact(id)? {
            Fact::Choice(choice) => Ok(choice),
            _ => self.confused("a choice"),
        }
    }

    pub(super) fn callee(&self, id: FactId) -> Flow<&'static Instance> {
        match self.fact(id)? {
            Fact::Callee(callee) => Ok(Instance::of(callee)),
            _ => self.confused("a function"),
        }
    }

    /// Evaluates the rest of a call's arguments, each coerced to its parameter, and makes it.
    pub(super) fn call_with(
        &mut self,
        callee: &'static Instance,
        mut args: Vec<Val>,
        rest: &'static [Expr],
        at: At,
    ) -> Flow<Val> {
        for arg in rest {
            let depth = callee.param(args.len()).map(|ty| type_name::peel(ty).0);
            args.push(self.value_as(arg, depth)?);
        }
        self.locate(at);
        self.call(callee, args)
    }

    /// Borrows or dereferences a receiver until it fits the callee's first parameter.
    pub(super) fn receiver(&mut self, callee: &Instance, receiver: &'static Expr) -> Flow<Val> {
        let ty = callee.param(0).unwrap_or_default();
        let (depth, mutable) = (type_name::peel(ty).0, type_name::is_mutable_reference(ty));
        if depth == 0 && !super::expr::is_place(receiver) {
            let mut val = self.value(receiver)?;
            while let Val::Ref(place) = &val {
                val = self.read(place)?;
            }
            return Ok(val);
        }
        let mut place = self.place(receiver, mutable)?;
        while self.depth(&place) > depth {
            place = self.deref(&place)?;
        }
        match self.depth(&place) < depth {
            true => self.borrow(place, mutable),
            false => self.read(&place),
        }
    }

    pub(super) fn call(&mut self, callee: &'static Instance, args: Vec<Val>) -> Flow<Val> {
        match callee.function.std || callee.function.track_caller {
            true => self.inline_call(callee, args),
            false => self.call_or_inline(callee, args),
        }
    }

    pub(super) fn inline_call(&mut self, callee: &'static Instance, args: Vec<Val>) -> Flow<Val> {
        let (function, instance) = (callee.function, Same(callee));
        let reentries = |frame: &&Frame| !frame.is_closure && frame.context.instance == instance;
        if !function.std && self.frames.iter().filter(reentries).count() >= MAX_REENTRIES {
            return self.refuse(format!(
                "`{}` calls itself, and a device has no stack for recursion: write it as a loop",
                function.name
            ));
        }
        let outer = self.frames.last().map(|frame| frame.context.profile);
        let context = Context {
            instance,
            caller: (function.std || function.track_caller).then_some(self.location),
            profile: outer.filter(|_| function.std).unwrap_or(instance),
        };
        self.inline(context, &function.code, None, args)
    }

    fn inline(
        &mut self,
        context: Context,
        code: &'static Code,
        captures: Option<FxHashMap<Local, Place>>,
        args: Vec<Val>,
    ) -> Flow<Val> {
        self.calls += 1;
        if self.calls > MAX_CALLS || self.frames.len() > MAX_DEPTH {
            return self.refuse(format!(
                "the kernel is too large: with each call inlined, it makes over {MAX_CALLS} calls \
                 or nests them over {MAX_DEPTH} deep"
            ));
        }
        if args.len() != code.params.len() {
            return self.confused("an argument for each parameter");
        }
        let depth = |id| context.instance.type_at(id).map(|ty| type_name::peel(ty).0);
        let (result, location) = (code.result.and_then(depth), self.location);
        let val = self.with_exit(result, |this, end| {
            this.frames.push(Frame {
                context,
                is_closure: captures.is_some(),
                locals: captures.unwrap_or_default(),
                labels: FxHashMap::default(),
                end,
            });
            if context.caller.is_none() && !this.frame().is_closure {
                this.locate(context.instance.function.at);
            }
            let bound = (code.params.iter().zip(args)).try_for_each(|((pattern, ty), arg)| {
                let arg = this.coerce(arg, depth(*ty))?;
                this.match_value(pattern, arg, None)
            });
            let val = bound.and_then(|()| this.value_as(&code.body, result));
            this.frames.pop();
            val
        });
        self.location = location;
        val
    }

    /// A closure as a value. It holds a copy of each capture if it is `move`, else a reference.
    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Val> {
        let mut owns_state = false;
        let capture = |local: &Local| match self.frame().locals.get(local).cloned() {
            None => Ok(Val::Unset),
            Some(place) if closure.by_move => {
                owns_state |= self.is_mutable(&place);
                self.read(&place)
            }
            Some(place) => Ok(Val::Ref(place)),
        };
        let captures = closure.captures.iter().map(capture).collect::<Flow<_>>()?;
        Ok(Val::Func(
            Func::Closure(Same(closure), self.context(), owns_state),
            captures,
        ))
    }

    /// Calls a function or closure that is a value.
    pub(super) fn apply(
        &mut self,
        callee: &'static Expr,
        args: &'static [Expr],
        at: At,
    ) -> Flow<Val> {
        let mut place = self
            .place(callee, false)
            .and_then(|at| self.deref_all(at))?;
        let (closure, context, owns_state) = match *self.shape(place.ways[0].cell) {
            Shape::Func(func, _) | Shape::Frozen(Val::Func(func, _), ..) => match func {
                Func::Item(instance) => return self.call_with(instance.0, Vec::new(), args, at),
                Func::Recipe(recipe) => {
                    let (args, captures) = (self.values(args)?, self.read(&place)?);
                    self.locate(at);
                    return self.follow(
                        recipe,
                        captures.fields().chain(&args[..]).cloned().collect(),
                    );
                }
                Func::Closure(closure, context, owns_state) => (closure.0, context, owns_state),
            },
            _ => return self.lacks(&place, "a `#[device]` function or a closure"),
        };
        let args = args
            .iter()
            .map(|arg| self.value(arg))
            .collect::<Flow<_>>()?;
        self.locate(at);
        // Called by value, a closure may change what it owns though it is not itself `mut`.
        if owns_state {
            place = self.thaw(place)?;
        }
        let mut captures = FxHashMap::default();
        for (i, &local) in closure.captures.iter().enumerate() {
            let mut capture = self.field(&place, 0, i)?;
            if !closure.by_move {
                match self.read(&capture)? {
                    Val::Ref(place) => capture = place,
                    _ => continue,
                }
            }
            captures.insert(local, capture);
        }
        self.inline(context, &closure.code, Some(captures), args)
    }
}

impl Instance {
    fn type_at(&self, id: FactId) -> Option<&'static str> {
        match self.tree.facts[id.0 as usize] {
            Fact::Type(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn param(&self, position: usize) -> Option<&'static str> {
        self.type_at(self.function.code.params.get(position)?.1)
    }
}
