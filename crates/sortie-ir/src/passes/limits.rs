//! Refuses a kernel that asks for more than its device has.

use crate::footprint::{Footprints, Scope, contains};
use crate::{Builtin, Dialect, Error, Kernel, Memory, MemoryId, Op, Shape, Stmt, Target, Type};

/// Checks that a kernel's statements suit its shape, and its groups the device.
pub(super) fn check_shape(kernel: &Kernel, target: &Target) -> Result<(), Error> {
    let refuse = |rule: &str| Err(Error::Refused(rule.into()));
    let Shape::Groups { lanes } = kernel.shape else {
        let needs_group = |stmt: &Stmt| match stmt {
            Stmt::Let(_, Op::Builtin(builtin)) => {
                !matches!(builtin, Builtin::Item | Builtin::Abandoned)
            }
            _ => Scope::of(stmt).is_some(),
        };
        if contains(kernel, needs_group) {
            return refuse("only a kernel of groups has lanes, barriers and shuffles");
        }
        return Ok(());
    };
    if lanes == 0 {
        return refuse("a group needs at least one lane");
    }
    if lanes > target.max_lanes {
        return Err(Error::Lacks(format!(
            "room for a group of {lanes} lanes: it has room for {}",
            target.max_lanes
        )));
    }
    let needs_item = |stmt: &Stmt| {
        matches!(
            stmt,
            Stmt::GiveUp(_) | Stmt::Let(_, Op::Builtin(Builtin::Item))
        )
    };
    if contains(kernel, needs_item) {
        return refuse("a kernel of groups has no items to number or to hand to the host");
    }
    let subgroup = target.subgroup_lanes(lanes);
    let divides = subgroup.is_power_of_two() && lanes.is_multiple_of(subgroup);
    if !divides && contains(kernel, |stmt| Scope::of(stmt) == Some(Scope::Subgroup)) {
        return Err(Error::Refused(format!(
            "a group of {lanes} lanes does not divide into subgroups: use a power of two, or a \
             multiple of {}",
            target.subgroup_lanes(u32::MAX)
        )));
    }
    Ok(())
}

/// Checks the types and the shared memory of a finished kernel.
pub(super) fn check_resources(kernel: &Kernel, target: &Target) -> Result<(), Error> {
    let has_f64 = |stmt: &Stmt| {
        let mut found = matches!(*stmt, Stmt::Let(value, _) if kernel.ty(value) == Type::F64);
        stmt.for_each_operand(|value| found |= kernel.ty(value) == Type::F64);
        found
    };
    if !target.f64 && contains(kernel, has_f64) {
        return Err(Error::Lacks("`f64`".into()));
    }
    let has_atomic64 = |stmt: &Stmt| match *stmt {
        Stmt::Let(value, Op::Atomic(..)) => kernel.ty(value).bits() == 64,
        _ => false,
    };
    if !target.atomics64 && contains(kernel, has_atomic64) {
        return Err(Error::Lacks("64-bit atomics".into()));
    }
    let is_fence = |stmt: &Stmt| *stmt == Stmt::Fence;
    if matches!(target.dialect, Dialect::Wgsl(_)) && contains(kernel, is_fence) {
        return Err(Error::Lacks("fences".into()));
    }
    let (_, bytes) = shared_layout(kernel);
    if bytes > target.shared_bytes.into() {
        return Err(Error::Lacks(format!(
            "{bytes} bytes of shared memory: it has {}",
            target.shared_bytes
        )));
    }
    Ok(())
}

/// Lays the shared memories that are used end to end: where each starts, and the size of them all.
pub(crate) fn shared_layout(kernel: &Kernel) -> (Vec<(MemoryId, u64)>, u64) {
    let (mut starts, mut end) = (Vec::new(), 0);
    for memory in Footprints::new(kernel).of(&kernel.body).touched {
        if let Memory::Shared { bytes } = *kernel.memory(memory) {
            starts.push((memory, end));
            end += u64::from(bytes.max(1)).next_multiple_of(16);
        }
    }
    (starts, end)
}
