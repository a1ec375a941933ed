//! One suite, run on every device present, or on the devices and families in `SORTIE_TEST_DEVICES`.

mod algorithms;
mod buffers;
mod built;
mod devices;
mod expansion;
mod foreign;
mod groups;
mod hand_built;
mod interop;
mod kernels;
mod language;
mod library;
mod limits;
mod operations;
mod ops;
mod programs;
mod queue;
mod replay;
mod shapes;
mod twins;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::ffi::OsString;
use std::process::{Command, Output};
use std::sync::LazyLock;

use sortie::{Device, Error, ir};

/// Khronos's OpenCL loader cuts its list of drivers short in place, so a child gets this copy.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

/// A new handle to each device under test. `cpu:ir` counts as present.
pub fn devices() -> Vec<Device> {
    LazyLock::force(&ENVIRONMENT);
    let mut devices = Device::all();
    devices.push(Device::open("cpu:ir").unwrap());
    let Some(names) = std::env::var("SORTIE_TEST_DEVICES")
        .ok()
        .filter(|names| !names.is_empty())
    else {
        return devices;
    };
    let fits = |name: &str, device: &Device| {
        let numbered = device.name().trim_end_matches(char::is_numeric);
        device.name() == name || numbered.strip_suffix(':') == Some(name)
    };
    for name in names.split(',') {
        let present = devices.iter().any(|device| fits(name, device));
        assert!(present, "{:?}", Device::open(name));
    }
    devices.retain(|device| names.split(',').any(|name| fits(name, device)));
    devices
}

/// Whether an error names a feature that the device really lacks.
pub fn lacks(device: &Device, error: &Error) -> bool {
    let Error::Refused {
        reason: ir::Error::Lacks(what),
        ..
    } = error
    else {
        return false;
    };
    let info = device.info();
    let has = match what.as_str() {
        "`f64`" => info.f64,
        "64-bit atomics" => info.atomics64,
        _ => true,
    };
    !has
}

/// Whether a device says that it may take a subnormal float of this many bytes for zero.
pub fn flushes(device: &Device, bytes: usize) -> bool {
    let info = device.info();
    match bytes {
        4 => (info.caveats.iter()).any(|caveat| caveat.contains("subnormal f32")),
        _ => !info.exact_f64,
    }
}

/// Runs a check on each of [`devices`], and says on which it failed. It may end early on a device
/// that [`lacks`] something.
pub fn on_each_device(check: impl Fn(&Device) -> sortie::Result<()>) {
    for device in devices() {
        println!("on {device}");
        if let Err(error) = check(&device) {
            assert!(lacks(&device, &error), "on {device}: {error}");
        }
    }
}

/// Whether `SORTIE_TEST_SHORT` asks for fewer long inputs and launches, as racecheck needs.
pub fn is_short() -> bool {
    std::env::var_os("SORTIE_TEST_SHORT").is_some()
}

/// Whether this process was started by [`rerun`].
pub fn is_rerun() -> bool {
    std::env::var_os("SORTIE_TEST_RERUN").is_some()
}

/// Runs the calling test again in a new process with these variables, and gives what it printed.
pub fn rerun(variables: &[(&str, &str)]) -> String {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture"]);
    command.envs(ENVIRONMENT.iter().cloned());
    command.env("SORTIE_TEST_RERUN", "1");
    let Output {
        status,
        stdout,
        stderr,
    } = command.envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    let passed = status.success() && text.contains("1 passed");
    assert!(passed, "{status}\n{text}");
    text
}
