//! What `SORTIE_LOG` and `SORTIE_DUMP` show.

use std::fmt::Arguments;
use std::fs;
use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::FxBuildHasher;
use sortie_ir::{Dialect, Kernel, Program};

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

/// Writes a kernel as it is before it is optimised, if `SORTIE_DUMP` names a folder.
pub(crate) fn dump_lowered(kernel: &Kernel) {
    if let Some(folder) = &SETTINGS.dump {
        write_all(folder, &kernel.name, &[("lowered", kernel.to_string())]);
    }
}

/// Writes a program's source and IR, if `SORTIE_DUMP` names a folder.
pub(crate) fn dump(program: &Program, dialect: Dialect) {
    let Some(folder) = &SETTINGS.dump else { return };
    let extension = match dialect {
        Dialect::Cuda => "cu",
        Dialect::OpenCl | Dialect::OpenClPtx => "cl",
        Dialect::Wgsl(_) => "wgsl",
        Dialect::Interpreter => "ir",
    };
    let files = [
        (extension, program.source()),
        ("ir", program.kernel.to_string()),
    ];
    write_all(folder, &program.kernel.name, &files);
}

/// Writes each text to a file with its extension. A hash of the first ends their names.
fn write_all(folder: &Path, name: &str, files: &[(&str, String)]) {
    let hash = FxBuildHasher.hash_one(&files[0].1) as u32;
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let write = |(extension, text): &(_, String)| {
        fs::write(folder.join(format!("{name}-{hash:08x}.{extension}")), text)
    };
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| files.iter().try_for_each(write)) {
        eprintln!("sortie: cannot write to {}: {error}", folder.display());
    }
}
