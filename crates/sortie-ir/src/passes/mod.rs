//! The passes that take a kernel from its builder to a printer or the interpreter.

mod address;
mod batch;
mod compose;
mod faults;
mod launch;
mod limits;
mod lockstep;
mod roll_call;
mod spread;
mod uniformity;
mod vectorise;

use crate::footprint::contains;
use crate::{Dialect, Error, Kernel, Shape, Stmt, Target, narrow, optimise, split_wide};

/// What the passes found out about a kernel.
pub(crate) struct Prepared {
    pub launch: launch::Launch,
    pub spread: spread::Spread,
    pub reports: faults::Reports,
}

/// Runs every pass.
pub(crate) fn prepare(kernel: &mut Kernel, target: &Target) -> Result<Prepared, Error> {
    let malformed = |rule| Error::Refused(format!("the kernel is malformed: {rule}"));
    kernel.validate().map_err(malformed)?;
    faults::compose_messages(kernel)?;
    optimise(kernel);
    let is_wide =
        |stmt: &Stmt| matches!(*stmt, Stmt::Let(value, _) if kernel.ty(value).bits() > 64);
    let had_wide = contains(kernel, is_wide);
    split_wide(kernel);
    if had_wide {
        optimise(kernel);
    }
    limits::check_shape(kernel, target)?;
    if let Shape::Groups { lanes } = kernel.shape {
        uniformity::enforce(kernel, lanes, target.subgroup_lanes(lanes))?;
    }
    narrow(kernel);

    let launch = launch::Launch::bind(kernel, target);
    let spread = spread::spread(kernel, &launch, target);
    let subgroup = target.subgroup_lanes(spread.lanes);
    let needs_roll_calls = roll_call::insert(kernel, spread.lanes, subgroup);
    let reports = faults::make_explicit(kernel, &launch);
    if target.dialect == Dialect::OpenCl {
        lockstep::emulate(kernel, spread.lanes, subgroup, needs_roll_calls);
    }
    if target.dialect != Dialect::Interpreter {
        vectorise::vectorise(kernel);
    }
    debug_assert_eq!(kernel.validate(), Ok(()));
    limits::check_resources(kernel, target)?;
    Ok(Prepared {
        launch,
        spread,
        reports,
    })
}

pub(crate) use limits::shared_layout;
