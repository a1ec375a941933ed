//! Finds the conditions that choose what a variable holds.
//!
//! A branch chooses only if its two ways go on to store different sequences of values. So lanes may
//! part and still agree, as they do where the optimiser has copied one store into both arms.

use rustc_hash::FxHashMap;

use crate::visit::walk;
use crate::{Kernel, Label, Op, Stmt, Value, Variable};

/// Names the stores that lie ahead of some point. It is `None` if a lane stops before it uses the
/// variable again.
type Future = Option<u32>;

/// No store lies ahead.
const SETTLED: Future = Some(0);

/// The conditions on which two lanes must agree to store the same values in a variable. An optimised
/// kernel uses each variable in one body only.
pub(super) fn conditions(kernel: &Kernel, variable: Variable) -> Vec<Value> {
    let mut search = Search {
        variable,
        conditions: Vec::new(),
        stores: FxHashMap::default(),
        jumps: FxHashMap::default(),
        names: 0,
    };
    for body in kernel.bodies() {
        search.before(body, SETTLED);
    }
    search.conditions
}

struct Search {
    variable: Variable,
    conditions: Vec<Value>,
    /// The name of a store and what follows it.
    stores: FxHashMap<(Value, Future), Future>,
    /// What follows a break, and what a `continue`.
    jumps: FxHashMap<Label, (Future, Future)>,
    names: u32,
}

impl Search {
    fn name(&mut self) -> Future {
        self.names += 1;
        Some(self.names)
    }

    /// The future at the start of a body, given that at its end.
    fn before(&mut self, body: &[Stmt], mut next: Future) -> Future {
        for stmt in body.iter().rev() {
            next = match *stmt {
                Stmt::Set(variable, value) if variable == self.variable => {
                    let name = self.name();
                    *self.stores.entry((value, next)).or_insert(name)
                }
                Stmt::Let(_, Op::Get(variable)) if variable == self.variable => next.or(SETTLED),
                Stmt::If(condition, ref yes, ref no) => {
                    match (self.before(yes, next), self.before(no, next)) {
                        (Some(yes), Some(no)) if yes != no => {
                            self.conditions.push(condition);
                            self.name()
                        }
                        (yes, no) => yes.or(no),
                    }
                }
                Stmt::Block(label, ref body) => {
                    self.jumps.insert(label, (next, None));
                    self.before(body, next)
                }
                Stmt::Loop(label, ref body) => self.before_loop(label, body, next),
                Stmt::Break(label) => self.jumps[&label].0,
                Stmt::Continue(label) => self.jumps[&label].1,
                _ if stmt.leaves() => None,
                _ => next,
            };
        }
        next
    }

    fn before_loop(&mut self, label: Label, body: &[Stmt], after: Future) -> Future {
        let (mut stores, known) = (false, self.conditions.len());
        walk(body, &mut |stmt| {
            stores |= matches!(*stmt, Stmt::Set(variable, _) if variable == self.variable);
        });
        // One more turn of a loop that stores nothing changes nothing, if its ways out all agree.
        let again = if stores { self.name() } else { None };
        self.jumps.insert(label, (after, again));
        let start = self.before(body, again);
        if !stores && self.conditions.len() > known {
            walk(body, &mut |stmt| {
                if let Stmt::If(condition, ..) = *stmt
                    && has_jump(stmt)
                {
                    self.conditions.push(condition);
                }
            });
        }
        start
    }
}

fn has_jump(stmt: &Stmt) -> bool {
    let mut found = false;
    walk(std::slice::from_ref(stmt), &mut |stmt| {
        found |= matches!(stmt, Stmt::Break(_) | Stmt::Continue(_));
    });
    found
}
