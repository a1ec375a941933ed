//! Keeps the lanes that run on from meeting one that has stopped.
//!
//! A stopped lane has not written what the others expect, and has nothing to shuffle. So after a
//! fault its subgroup stops at the next shuffle and its group at the next barrier: none of them
//! sees a wrong value, so none can follow one out of bounds or report a fault that is not real.
//! Only the first meeting after a check has to call the roll.

use rustc_hash::FxHashMap;

use super::compose::Compose;
use crate::footprint::{Footprints, Scope};
use crate::{Binary, Body, Builder, Builtin, Kernel, Label, Op, Stmt};

/// Inserts the roll calls, and says whether there were any.
pub(super) fn insert(kernel: &mut Kernel, lanes: u32, subgroup: u32) -> bool {
    let footprints = Footprints::new(kernel);
    let whole = footprints.of(&kernel.body);
    if lanes == 1 || !whole.stops || !whole.collective {
        return false;
    }
    let mut roll = Roll {
        footprints,
        subgroup,
        at_exits: FxHashMap::default(),
        called: false,
    };
    Builder::rebuild(kernel, |builder, body, function| {
        roll.body(builder, body, function.map_or(Doubt::None, |_| Doubt::Both));
    });
    roll.called
}

/// Who may have lost a lane without knowing it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// A subgroup that is still running is whole, but its group may not be.
    Group,
    Both,
}

struct Roll {
    footprints: Footprints,
    subgroup: u32,
    /// The doubt with which each block or loop is left by a jump.
    at_exits: FxHashMap<Label, Doubt>,
    called: bool,
}

impl Roll {
    fn body(&mut self, builder: &mut Builder, body: Body, mut doubt: Doubt) -> Doubt {
        for mut stmt in body {
            match (Scope::of(&stmt), doubt) {
                (Some(Scope::Group), Doubt::Group | Doubt::Both) => {
                    let deserted = builder.builtin(Builtin::Deserted);
                    builder.when(deserted, Builder::stop);
                    (doubt, self.called) = (Doubt::None, true);
                    continue;
                }
                (Some(Scope::Subgroup), Doubt::Both) if self.subgroup > 1 => {
                    let here = builder.constant(true);
                    let present = builder.op(Op::Ballot(here));
                    let deserted =
                        builder.with(Binary::Ne, present, u64::MAX >> (64 - self.subgroup));
                    builder.when(deserted, Builder::stop);
                    (doubt, self.called) = (Doubt::Group, true);
                }
                _ => {}
            }
            doubt = self.after(builder, &mut stmt, doubt);
            builder.push(stmt);
        }
        doubt
    }

    /// The doubt after a statement, whose nested bodies are given their roll calls.
    fn after(&mut self, builder: &mut Builder, stmt: &mut Stmt, mut doubt: Doubt) -> Doubt {
        match stmt {
            Stmt::Fault(..) => return Doubt::Both,
            Stmt::Break(label) => {
                let at_exit = self.at_exits.entry(*label).or_insert(doubt);
                *at_exit = doubt.max(*at_exit);
            }
            Stmt::Call(_) | Stmt::Loop(..) if self.footprints.of_one(stmt).stops => {
                doubt = Doubt::Both;
            }
            _ => {}
        }
        let nested = stmt.bodies_mut().map(|body| {
            builder.open();
            let at_end = self.body(builder, std::mem::take(body), doubt);
            *body = builder.close();
            at_end
        });
        let at_end = nested.max().unwrap_or(doubt);
        match stmt {
            Stmt::Block(label, _) | Stmt::Loop(label, _) => {
                at_end.max(self.at_exits.remove(label).unwrap_or(Doubt::None))
            }
            _ => at_end,
        }
    }
}
