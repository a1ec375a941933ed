//! Kernels of groups.

mod collectives;
mod places;
mod refusals;

/// Defines a function that launches groups, and gives what a body gives in each of `len` lanes.
macro_rules! each_lane {
    ($name:ident, |$group:ident| -> $result:ty $body:block) => {
        fn $name(
            groups: sortie::group::Groups,
            device: &Device,
            len: usize,
        ) -> sortie::Result<Vec<$result>> {
            let mut results = device.zeros::<$result>(len)?;
            let slots = results.as_scattered();
            groups.for_each(kernel!(|$group| {
                let result: $result = $body;
                // SAFETY: each lane has an element of its own.
                unsafe { slots.set($group.index() * $group.lanes() + $group.lane(), result) }
            }))?;
            results.to_vec()
        }
    };
}
use each_lane;
