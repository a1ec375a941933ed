//! The text of foreign kernels, with its defines and includes.

use std::collections::HashSet;
use std::fmt::{self, Display, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, process};

use xxhash_rust::xxh3::Xxh3;

use super::Signature;
use crate::{Device, Error, Result, backend};

/// A language of foreign kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// OpenCL C, for `opencl` devices.
    OpenCl,
    /// CUDA C, for `cuda` devices.
    Cuda,
    /// PTX, for `cuda` devices.
    Ptx,
}

impl Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OpenCl => "OpenCL C",
            Self::Cuda => "CUDA C",
            Self::Ptx => "PTX",
        })
    }
}

/// Foreign kernels as text, for [`Device::build`].
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) language: Language,
    /// What the compiler's log calls it.
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) options: Vec<String>,
    defines: Vec<(String, String)>,
}

/// A source as a compiler is given it.
pub(crate) struct Prepared {
    /// It differs whenever a define or an included file does, so it can be a key in any cache.
    pub text: String,
    /// Whether every included file is known. If not, the text never repeats.
    pub repeatable: bool,
    /// The lines ahead of the user's first.
    pub heading: usize,
}

impl Source {
    /// Text in a language.
    pub fn new(language: Language, text: impl Into<String>) -> Self {
        Self {
            language,
            name: "source".into(),
            text: text.into(),
            includes: Vec::new(),
            options: Vec::new(),
            defines: Vec::new(),
        }
    }

    /// Reads a `.cl`, `.cu` or `.ptx` file. Its folder is searched for includes.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let problem = |why: &dyn Display| Error::InvalidArgument(format!("{name}: {why}"));
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let language = match extension.to_str() {
            Some("cl") => Language::OpenCl,
            Some("cu") => Language::Cuda,
            Some("ptx") => Language::Ptx,
            _ => return Err(problem(&"the name must end in .cl, .cu or .ptx")),
        };
        let bytes = fs::read(path).map_err(|error| problem(&error))?;
        if bytes.contains(&0) {
            return Err(problem(
                &"it has zero bytes, as UTF-16 has: save it as UTF-8",
            ));
        }
        let text = String::from_utf8_lossy(&bytes)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let source = Self::new(language, text.trim_start_matches('\u{feff}'));
        Ok(Self { name, ..source }.include(path.parent().unwrap_or(path)))
    }

    /// Defines a macro.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder to search for includes.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = Path::new(".").join(folder);
        self.includes
            .push(std::path::absolute(&folder).unwrap_or(folder));
        self
    }

    /// Passes an option to the compiler, such as `-cl-std=CL2.0` or `--use_fast_math`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Its language.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The signatures of its kernels. For CUDA C and PTX this needs no GPU.
    pub fn signatures(&self) -> Result<Vec<Signature>> {
        match Device::best_for(self.language) {
            Ok(device) => Ok(device.build(self)?.signatures().cloned().collect()),
            Err(error) => backend::signatures_without_device(self).unwrap_or(Err(error)),
        }
    }

    pub(crate) fn prepare(&self) -> Result<Prepared> {
        let mut text = String::new();
        for (name, value) in &self.defines {
            let named = name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic());
            if !named || name.contains('\n') || value.contains('\n') {
                let problem = format!("`{name}` cannot be defined as `{value}`");
                return Err(Error::InvalidArgument(problem));
            }
            _ = writeln!(text, "#define {name} {value}");
        }
        let name = self.name.replace('\\', "\\\\").replace('"', "\\\"");
        _ = writeln!(text, "#line 1 \"{name}\"\n{}\n", self.text);

        let mut scan = Scan {
            folders: &self.includes,
            seen: HashSet::new(),
            hash: Xxh3::new(),
            complete: !self.options.iter().any(|option| adds_includes(option)),
        };
        scan.text(&self.text, Path::new("."));
        if !scan.complete {
            let unique = format!("{:?}", (SystemTime::now(), process::id()));
            scan.hash.update(unique.as_bytes());
        }
        // A driver's own cache may look at nothing but this text.
        _ = writeln!(text, "#define SORTIE_INCLUDES {:x}", scan.hash.digest128());
        let repeatable = scan.complete;
        let heading = self.defines.len() + 1;
        Ok(Prepared {
            text,
            repeatable,
            heading,
        })
    }
}

fn adds_includes(option: &str) -> bool {
    (option.split_whitespace()).any(|word| word.starts_with("-I") || word.contains("include"))
}

/// Hashes every file that a text might include, whatever its conditions say.
struct Scan<'a> {
    folders: &'a [PathBuf],
    seen: HashSet<PathBuf>,
    hash: Xxh3,
    complete: bool,
}

impl Scan<'_> {
    fn text(&mut self, text: &str, home: &Path) {
        let directives = text.lines().filter_map(|line| {
            let (_, directive) = line.split_once('#')?;
            directive.trim_start().strip_prefix("include")
        });
        for target in directives {
            let quoted = target.trim_start().strip_prefix(['"', '<']);
            let Some((name, _)) = quoted.and_then(|rest| rest.split_once(['"', '>'])) else {
                self.complete = false;
                continue;
            };
            let folders = self.folders.iter().map(PathBuf::as_path);
            for folder in folders.chain([home, Path::new(".")]) {
                self.file(&folder.join(name));
            }
        }
    }

    fn file(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        if self.seen.insert(real.clone())
            && let Ok(bytes) = fs::read(&real)
        {
            let heading = format!("{real:?} {}", bytes.len());
            self.hash.update(heading.as_bytes());
            self.hash.update(&bytes);
            let home = path.parent().unwrap_or(path);
            self.text(&String::from_utf8_lossy(&bytes), home);
        }
    }
}
