//! What the macros must get right with no types to go by: names, derives and std's macros.

mod derives;
mod messages;
mod names;

/// Compares a `#[device]` function on each device with its native self, for each `n` below 64.
macro_rules! compare {
    ($function:path) => {{
        let expected = Vec::from_iter((0..64).map(|n| $function(n)));
        assert!(expected.iter().any(|one| *one != expected[0]));
        crate::on_each_device(|device| {
            let results = device.range(0..64).map(kernel!(|n| $function(n as u32)));
            assert_eq!(results.to_vec()?, expected);
            Ok(())
        });
    }};
}
use compare;
