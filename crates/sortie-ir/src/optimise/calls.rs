//! Chooses the functions to inline, and finds which body each private memory then belongs to.

use super::arrays::Arrays;
use crate::visit::walk;
use crate::{Function, Kernel, Memory, Stmt};

/// The most statements that inlining one function may add.
const GROWTH: usize = 4000;

/// How a kernel's functions are used. A body is named by its function's index, and the kernel's
/// own comes after them.
pub(super) struct Calls {
    pub inlined: Vec<bool>,
    /// The bodies that are left, each after those that it calls.
    pub kept: Vec<usize>,
    /// The bodies that are left and use each memory.
    users: Vec<Vec<usize>>,
}

impl Calls {
    pub fn of(kernel: &Kernel) -> Self {
        let bodies: Vec<_> = kernel.bodies().collect();
        let main = bodies.len() - 1;
        let (mut sizes, mut callees) = (vec![0; bodies.len()], vec![Vec::new(); bodies.len()]);
        for (index, body) in bodies.iter().enumerate() {
            walk(body, &mut |stmt| match stmt {
                Stmt::Call(function) => callees[index].push(function.index()),
                _ => sizes[index] += 1,
            });
        }
        let (mut order, mut counts) = (Vec::new(), vec![0; bodies.len()]);
        visit(main, &callees, &mut counts, &mut order);
        let mut inlined = vec![false; bodies.len()];
        for &body in &order {
            let taken = callees[body].iter().filter(|&&callee| inlined[callee]);
            sizes[body] += taken.map(|&callee| sizes[callee]).sum::<usize>();
            inlined[body] = body != main && sizes[body] * (counts[body] - 1) <= GROWTH;
        }
        order.retain(|&body| !inlined[body]);
        let mut users = vec![Vec::new(); kernel.memories.len()];
        for &owner in &order {
            let mut pending = vec![owner];
            while let Some(body) = pending.pop() {
                pending.extend(callees[body].iter().filter(|&&callee| inlined[callee]));
                walk(bodies[body], &mut |stmt| {
                    if let Some(users) = stmt.memory().map(|memory| &mut users[memory.index()])
                        && users.last() != Some(&owner)
                    {
                        users.push(owner);
                    }
                });
            }
        }
        Self {
            inlined,
            kept: order,
            users,
        }
    }

    /// The private memories of a body that is left.
    pub fn arrays(&self, kernel: &Kernel, body: usize) -> Arrays {
        let owns = |(memory, users): (&Memory, &Vec<usize>)| {
            matches!(memory, Memory::Private { .. }) && *users == [body]
        };
        let owned = kernel.memories.iter().zip(&self.users).map(owns).collect();
        Arrays::new(owned, body < kernel.functions.len())
    }

    /// The new handle of a function that is left.
    pub fn renumbered(&self, function: Function) -> Function {
        let earlier = self
            .kept
            .iter()
            .take_while(|&&body| body != function.index());
        Function(earlier.count() as u32)
    }
}

/// Counts the calls that can be reached from a body, and lists the bodies, callees first.
fn visit(body: usize, callees: &[Vec<usize>], counts: &mut [usize], order: &mut Vec<usize>) {
    for &callee in &callees[body] {
        counts[callee] += 1;
        if counts[callee] == 1 {
            visit(callee, callees, counts, order);
        }
    }
    order.push(body);
}
