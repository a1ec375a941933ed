//! The passes that take a kernel from its builder to a printer or the interpreter.

mod address;
mod batch;
pub(crate) mod compose;
mod cut_loops;
mod faults;
mod flatten;
mod launch;
mod limits;
mod lockstep;
pub(crate) mod parts;
mod roll_call;
mod rounding;
mod spread;
#[cfg(test)]
mod tests;
mod uniformity;
mod vectorise;
mod words;

pub(crate) use faults::compose_messages;
pub(crate) use limits::shared_layout;
pub(crate) use spread::Spread;

use crate::optimise::{Precondition, hasten};
use crate::{Dialect, Error, Function, Kernel, Shape, Target, narrow, optimise, split_wide};

/// What the passes found out about a kernel.
pub(crate) struct Finished {
    pub launch: launch::Launch,
    pub spread: Spread,
    pub reports: faults::Reports,
}

/// Faster forms of a kernel of items, which serve for most of its launches. Each is a function of
/// the kernel that nothing calls.
#[derive(Default)]
pub(crate) struct Twins {
    /// It lacks some checks.
    swift: Option<Function>,
    /// When it may run.
    pub precondition: Option<Precondition>,
    /// It runs several items, of the swift form if there is one.
    batch: Option<(Function, batch::Batch)>,
}

/// Narrows a kernel, and gives it its twins.
fn narrow_with_twins(kernel: &mut Kernel, target: &Target) -> Twins {
    let (swift, precondition) = hasten(kernel).unzip();
    let single = swift.as_ref().unwrap_or(kernel);
    let batch = batch::Batch::plan(single).map(|batch| {
        let mut twin = single.clone();
        batch.interleave(&mut twin, spread::item_lanes(target));
        (twin, batch)
    });
    narrow(kernel);
    let mut adopt = |mut twin: Kernel| {
        narrow(&mut twin);
        kernel.adopt(twin)
    };
    Twins {
        swift: swift.map(&mut adopt),
        precondition,
        batch: batch.map(|(twin, batch)| (adopt(twin), batch)),
    }
}

/// Checks a kernel and optimises it. It means the same afterwards.
pub(crate) fn improve(kernel: &mut Kernel, target: &Target) -> Result<Twins, Error> {
    let malformed = |rule| Error::Refused(format!("the kernel is malformed: {rule}"));
    kernel.validate().map_err(malformed)?;
    compose_messages(kernel)?;
    rounding::answer(kernel, target);
    optimise(kernel);
    split_wide(kernel);
    limits::check_shape(kernel, target)?;
    if let Shape::Groups { lanes } = kernel.shape {
        uniformity::enforce(kernel, lanes, target.subgroup_lanes(lanes))?;
    }
    Ok(narrow_with_twins(kernel, target))
}

/// Fits an improved kernel to its launches and its device. The optimiser must not see the result.
pub(crate) fn finish(
    kernel: &mut Kernel,
    twins: Twins,
    target: &Target,
) -> Result<Finished, Error> {
    let launch = launch::Launch::bind(kernel, target);
    let spread = spread::spread(kernel, twins, &launch, target);
    let subgroup = target.subgroup_lanes(spread.lanes);
    let wgsl = match target.dialect {
        Dialect::Wgsl(features) => Some(features),
        _ => None,
    };
    if wgsl.is_some() {
        flatten::flatten(kernel)?;
    }
    if wgsl.is_some_and(|features| features.cuts_loops) {
        cut_loops::detect(kernel, &launch);
    }
    let needs_roll_calls = roll_call::insert(kernel, spread.lanes, subgroup);
    let reports = faults::make_explicit(kernel, &launch, target.atomics64);
    if target.dialect == Dialect::OpenCl || wgsl.is_some() {
        lockstep::emulate(kernel, spread.lanes, target, needs_roll_calls);
    }
    limits::check_resources(kernel, target)?;
    if let Some(features) = wgsl {
        words::shorten(kernel, features.int64);
    }
    if target.dialect != Dialect::Interpreter {
        vectorise::vectorise(kernel);
    }
    if wgsl.is_some() {
        parts::cut(kernel);
    }
    debug_assert_eq!(kernel.validate(), Ok(()));
    Ok(Finished {
        launch,
        spread,
        reports,
    })
}
