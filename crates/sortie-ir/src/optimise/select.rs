//! Replaces a branch with selects, where both its arms are tiny and meet at once.

use super::graph::{Exit, Graph};
use crate::{Binary, Op, Stmt, Unary};

/// The most operations and selects that a branch is worth.
const LARGEST: usize = 6;

/// Gives whether anything changed.
pub(super) fn select(graph: &mut Graph) -> bool {
    let mut changed = false;
    for index in (0..graph.blocks.len()).rev() {
        let Exit::Branch(condition, yes, no) = graph.blocks[index].exit else {
            continue;
        };
        let arms = [&graph.blocks[yes], &graph.blocks[no]];
        let (Exit::Jump(target, first), Exit::Jump(other, second)) = (&arms[0].exit, &arms[1].exit)
        else {
            continue;
        };
        let pairs = first.iter().copied().zip(second.iter().copied());
        let stmts = arms.iter().flat_map(|arm| &arm.stmts);
        let size = stmts.clone().count() + pairs.clone().filter(|(a, b)| a != b).count();
        // A header's ways in are never the two arms of one branch.
        if target != other || size > LARGEST || !stmts.clone().all(is_cheap) {
            continue;
        }
        let (target, pairs, stmts) = (
            *target,
            Vec::from_iter(pairs),
            Vec::from_iter(stmts.cloned()),
        );
        graph.blocks[index].stmts.extend(stmts);
        let choose = |(yes, no)| match yes == no {
            true => yes,
            false => graph.append(index, Op::Select(condition, yes, no)),
        };
        let arguments = pairs.into_iter().map(choose).collect();
        graph.blocks[index].exit = Exit::Jump(target, arguments);
        changed = true;
    }
    changed
}

/// Whether a statement may as well run when its result is not wanted.
pub(super) fn is_cheap(stmt: &Stmt) -> bool {
    use Binary::*;
    match *stmt {
        Stmt::Let(_, Op::Unary(Unary::Math(_) | Unary::Sqrt, _))
        | Stmt::Let(_, Op::Binary(Div | Rem | Pow | Atan2 | Hypot, ..)) => false,
        Stmt::Let(_, op) => op.is_pure(),
        _ => false,
    }
}
