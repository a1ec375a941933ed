//! Kernels and the chains that launch them.

mod captures;
mod chains;
mod faults;
mod huge;
mod known_faults;
mod settings;
mod slow_path;
mod streaming;

use sortie::{Device, Error, Fault, Kind, Result};

/// Like [`crate::on_each_device`], for checks with many kernels. A driver for the host's own cores
/// compiles so slowly that it is left out, unless `SORTIE_TEST_LONG` is set.
pub fn on_quick_devices(check: impl Fn(&Device) -> Result<()>) {
    let long = std::env::var_os("SORTIE_TEST_LONG").is_some();
    crate::on_each_device(|device| {
        let slow = device.info().kind == Kind::Cpu && !device.name().starts_with("cpu");
        if long || !slow { check(device) } else { Ok(()) }
    });
}

/// Seeded numbers below `limit`.
pub fn numbers(len: usize, limit: u32) -> Vec<u32> {
    let mut state = len as u64 + 1;
    let next = |_| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(11);
        (state >> 32) as u32 % limit
    };
    (0..len).map(next).collect()
}

/// The fault that something must have ended with.
#[track_caller]
pub fn fault<T>(result: Result<T>) -> Fault {
    match result {
        Err(Error::Fault(fault)) => fault,
        Err(other) => panic!("not a fault: {other}"),
        Ok(_) => panic!("there was no fault"),
    }
}

/// Checks for an error that says something.
#[track_caller]
pub fn assert_says<T>(result: Result<T>, text: &str) {
    let message = result.err().expect("there was no error").to_string();
    assert!(message.contains(text), "{message}");
}
