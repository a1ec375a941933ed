//! Reshapes the rare kernel that WGSL's drivers could not take: they inline every call, and limit
//! how deeply statements nest. The lane walks past guarded stretches instead, as in [`lockstep`].

use super::compose::Compose;
use super::lockstep::{self, Bound, Company};
use crate::emit::inlining::inlined_size;
use crate::footprint::Footprints;
use crate::visit::walk;
use crate::{Error, Kernel, Stmt};

/// The most statements that a driver is left to make by inlining.
const MOST_INLINED: usize = 30_000;
/// How deeply statements may nest, the loops around them aside.
const TALLEST: u32 = 48;
/// How deeply they may nest in all. WGSL allows 127 braces, and later passes add a few.
const CEILING: u32 = 110;

pub(super) fn flatten(kernel: &mut Kernel) -> Result<(), Error> {
    if inlining_adds(kernel) > MOST_INLINED {
        share_functions(kernel);
    }
    let exceeds = |kernel: &Kernel, limit| kernel.bodies().any(|body| height(body) > limit);
    if exceeds(kernel, TALLEST) {
        let is_tall = |stmt: &Stmt| height(std::slice::from_ref(stmt)) > TALLEST;
        lockstep::walk_through(
            kernel,
            Company::Alone(is_tall),
            (1, 1),
            |walker, builder, body, function| {
                if function.is_none() {
                    walker.set(builder, Bound::Here);
                }
                walker.body(builder, body);
            },
        );
    }
    if exceeds(kernel, CEILING) {
        return Err(Error::Lacks("room for loops that nest so deeply".into()));
    }
    Ok(())
}

/// How deeply the statements of a body nest.
fn height(body: &[Stmt]) -> u32 {
    let nested = body.iter().flat_map(Stmt::bodies);
    nested.map(|body| 1 + height(body)).max().unwrap_or(0)
}

/// How many more statements a kernel would have with every call inlined.
fn inlining_adds(kernel: &Kernel) -> usize {
    let ones = vec![1; kernel.functions.len()];
    let mut sizes = ones.clone();
    for function in Footprints::new(kernel).called {
        sizes[function.index()] = inlined_size(&kernel.functions[function.index()], &sizes);
    }
    let written = kernel.bodies().map(|body| inlined_size(body, &ones)).sum();
    inlined_size(&kernel.body, &sizes).saturating_sub(written)
}

/// Puts every body in one loop, once. A call sends the lane on to the callee's, and a return sends
/// it round to the caller's.
fn share_functions(kernel: &mut Kernel) {
    let calls = |stmt: &Stmt| {
        let mut found = false;
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            found |= matches!(stmt, Stmt::Call(_))
        });
        found
    };
    let mut callees = Vec::new();
    lockstep::walk_through(
        kernel,
        Company::Alone(calls),
        (1, 1),
        |walker, builder, body, function| {
            if let Some(function) = function {
                return callees.push((function, body));
            }
            walker.set(builder, Bound::Here);
            builder.repeat(|builder, exit| {
                walker.body(builder, body);
                let ended = walker.is(builder, Bound::Here);
                builder.when(ended, |builder| builder.push(Stmt::Break(exit)));
                while let Some((function, body)) = callees.pop() {
                    walker.place(builder, function, body);
                }
            });
        },
    );
}
