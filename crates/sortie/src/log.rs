//! What `SORTIE_LOG` and `SORTIE_DUMP` show.

use std::fmt::Arguments;
use std::fs;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use sortie_ir::{Dialect, Program};

use crate::Device;
use crate::settings::SETTINGS;

/// Whether launches should be announced: `SORTIE_LOG` or `SORTIE_PROFILE` is set.
#[inline]
pub fn enabled() -> bool {
    SETTINGS.log || SETTINGS.profile.is_some()
}

/// Shows a launch, if `SORTIE_LOG` is set. `arguments` gives the name and value of each.
#[inline]
pub fn launch(
    device: &Device,
    kernel: &str,
    count: u64,
    arguments: impl FnOnce() -> Vec<(String, String)>,
) {
    if SETTINGS.profile.is_some() && device.runs_native() {
        crate::profile::announce(kernel);
    }
    if SETTINGS.log {
        show_launch(device.name(), kernel, count, &arguments());
    }
}

#[cold]
fn show_launch(device: &str, kernel: &str, count: u64, arguments: &[(String, String)]) {
    let pairs = arguments.iter().map(|(name, is)| format!("{name} = {is}"));
    let arguments = Vec::from_iter(pairs).join(", ");
    note(format_args!(
        "{device}: launch {kernel}({arguments}) over {count}"
    ));
}

/// Shows one line, if `SORTIE_LOG` is set.
pub(crate) fn note(line: Arguments) {
    if SETTINGS.log {
        eprintln!("sortie: {line}");
    }
}

/// Writes a program's IR and source to the folder that `SORTIE_DUMP` names, if it is set.
pub(crate) fn dump(program: &Program, dialect: Dialect) {
    let Some(folder) = &SETTINGS.dump else { return };
    let source = program.source();
    let hash = FxBuildHasher.hash_one(&source) as u32;
    let stem = format!("{}-{hash:08x}", program.kernel.name);
    let write = |extension, text: &str| fs::write(folder.join(format!("{stem}.{extension}")), text);
    let written = fs::create_dir_all(folder)
        .and_then(|()| write("ir", &program.kernel.to_string()))
        .and_then(|()| match dialect {
            Dialect::Cuda => write("cu", &source),
            Dialect::OpenCl | Dialect::OpenClPtx => write("cl", &source),
            Dialect::Interpreter => Ok(()),
        });
    if let Err(error) = written {
        eprintln!("sortie: cannot write to {}: {error}", folder.display());
    }
}
