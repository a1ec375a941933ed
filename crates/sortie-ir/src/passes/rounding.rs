//! Tells a kernel whether its device has directed rounding.

use super::compose::alias;
use crate::footprint::contains;
use crate::{Builder, Builtin, Dialect, Kernel, Op, Stmt, Target};

/// Leaves no [`Builtin::Rounds`]. The optimiser then drops the branch that the device cannot take.
pub(super) fn answer(kernel: &mut Kernel, target: &Target) {
    let asks = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Op::Builtin(Builtin::Rounds)));
    if !contains(kernel, asks) {
        return;
    }
    let rounds = matches!(target.dialect, Dialect::Cuda | Dialect::OpenClPtx);
    Builder::rewrite(kernel, |builder, stmt| match stmt {
        Stmt::Let(value, Op::Builtin(Builtin::Rounds)) => {
            let known = builder.constant(rounds);
            alias(builder, value, known);
        }
        _ => builder.push(stmt),
    });
}
