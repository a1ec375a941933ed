//! Chooses where each variable is declared: as deep as it can be, which shows that it is dead
//! elsewhere.

use rustc_hash::FxHashMap;

use crate::{Op, Stmt, Variable};

/// For each body of a function, numbered in the order that they start, the variables it declares.
pub(crate) fn declarations(function: &[Stmt]) -> Vec<Vec<Variable>> {
    let mut finder = Finder::default();
    finder.body(function, 0, false);
    let mut declarations = vec![Vec::new(); finder.bodies.len()];
    let mut variables: Vec<_> = finder.variables.into_iter().collect();
    variables.sort_unstable_by_key(|&(variable, _)| variable);
    for (variable, uses) in variables {
        // Unless it is set afresh, it may carry a value from one turn of a loop to the next.
        let fresh = uses.first_set_in == Some(uses.around_all);
        let outside_loops = finder.bodies[uses.around_all].outside_loops;
        declarations[if fresh {
            uses.around_all
        } else {
            outside_loops
        }]
        .push(variable);
    }
    declarations
}

struct Nesting {
    parent: usize,
    /// The innermost body, this or one around it, that is in no loop.
    outside_loops: usize,
}

struct Uses {
    /// The innermost body around all of them.
    around_all: usize,
    /// The body of the first, if it sets the variable.
    first_set_in: Option<usize>,
}

#[derive(Default)]
struct Finder {
    bodies: Vec<Nesting>,
    variables: FxHashMap<Variable, Uses>,
}

impl Finder {
    fn body(&mut self, body: &[Stmt], parent: usize, in_loop: bool) {
        let this = self.bodies.len();
        let outside_loops = if in_loop {
            self.bodies[parent].outside_loops
        } else {
            this
        };
        self.bodies.push(Nesting {
            parent,
            outside_loops,
        });
        for stmt in body {
            if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = *stmt {
                let uses = self.variables.entry(variable).or_insert(Uses {
                    around_all: this,
                    first_set_in: matches!(stmt, Stmt::Set(..)).then_some(this),
                });
                // A body's number is above its parent's.
                let mut other = this;
                while other != uses.around_all {
                    let deeper = other.max(uses.around_all);
                    other = other.min(uses.around_all);
                    uses.around_all = self.bodies[deeper].parent;
                }
            }
            let in_loop = in_loop || matches!(stmt, Stmt::Loop(..));
            stmt.bodies()
                .for_each(|body| self.body(body, this, in_loop));
        }
    }
}
