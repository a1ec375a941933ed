//! Declares a module for each file of `$SORTIE_SHARED/programs`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=SORTIE_SHARED");
    println!("cargo::rerun-if-env-changed=SORTIE_PROGRAM");
    let modules = match env::var_os("SORTIE_SHARED") {
        // A relative path counts from the repository's root, not from this package.
        Some(shared) => modules(&Path::new("../..").join(shared).join("programs"))?,
        None => String::new(),
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("programs.rs"), modules)
}

fn modules(folder: &Path) -> io::Result<String> {
    let folder = folder
        .canonicalize()
        .map_err(|error| io::Error::other(format!("{}: {error}", folder.display())))?;
    println!("cargo::rerun-if-changed={}", folder.display());
    let wanted = env::var("SORTIE_PROGRAM").unwrap_or_default();
    let mut modules = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(stem) = name.strip_suffix(".rs").filter(|s| s.contains(&wanted)) {
            let module = stem.replace('-', "_");
            modules.push(format!("#[path = {path:?}]\nmod r#{module};\n"));
        }
    }
    if modules.is_empty() {
        let folder = folder.display();
        return Err(io::Error::other(format!("no *{wanted}*.rs in {folder}")));
    }
    modules.sort();
    Ok(modules.concat())
}
