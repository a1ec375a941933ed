//! Builds CUDA C and PTX that were written elsewhere.

use super::module::{Function, Module};
use super::nvrtc::{self, Nvrtc};
use super::{Cuda, dwarf, ptx};
use crate::backend::{Imported, c_string};
use crate::cache::CACHE;
use crate::foreign::{Language, Limits, Signature, Source};
use crate::{Error, Result};

const STDINT: &str = include_str!("include/stdint.h");

/// Headers of C that NVRTC lacks. What kernels use of the empty ones is built in.
const HEADERS: [(&str, &str); 8] = [
    ("stdint.h", STDINT),
    ("cstdint", "#include <stdint.h>\n"),
    ("stddef.h", "\n"),
    ("stdbool.h", "\n"),
    ("stdio.h", "\n"),
    ("string.h", "\n"),
    ("assert.h", "\n"),
    ("math.h", "\n"),
];

/// Compiles a user's CUDA C, or finds it in the cache.
fn compile(nvrtc: &Nvrtc, source: &Source, own: &[&str]) -> Result<Vec<u8>> {
    let prepared = source.prepare()?;
    let toolkit =
        nvrtc::toolkits().flat_map(|root| ["include", "include/cccl"].map(|f| root.join(f)));
    let folders = source
        .includes
        .iter()
        .cloned()
        .chain(toolkit.filter(|folder| folder.is_dir()));
    let folders = Vec::from_iter(folders.map(|folder| format!("-I{}", folder.display())));
    let options = folders.iter().chain(&source.options).map(String::as_str);
    let options = Vec::from_iter(own.iter().copied().chain(options));
    let setting = format!("NVRTC {:?} {options:?} {HEADERS:?}", nvrtc.version);
    let key = [&setting, &prepared.text].map(|part| part.as_bytes());
    let key = prepared.repeatable.then_some(&key[..]);
    CACHE.get(
        &source.name,
        key,
        |binary| Ok(binary.to_vec()),
        || {
            let binary = nvrtc.compile(&source.name, &prepared.text, &options, &HEADERS)?;
            Ok((binary.clone(), binary))
        },
    )
}

/// The signatures in CUDA C or PTX, as they are for a card of this capability.
fn signatures(source: &Source, capability: i32) -> Result<Vec<Signature>> {
    let signatures = if source.language == Language::Ptx {
        ptx::signatures(&source.text)
    } else {
        let nvrtc = nvrtc::required()?;
        let architecture = nvrtc.architecture(capability).unwrap_or_default();
        // Only machine code has debug information that can be read, and it is never run.
        let architecture = architecture.replace("compute_", "sm_");
        dwarf::signatures(&compile(nvrtc, source, &[&architecture, "--device-debug"])?)
    };
    signatures.ok_or_else(|| Error::Build {
        name: source.name.clone(),
        log: "the parameters of its kernels cannot be read".into(),
    })
}

/// The signatures as they are for a recent card, if the language is one of CUDA's.
pub(crate) fn signatures_without_device(source: &Source) -> Option<Result<Vec<Signature>>> {
    (source.language != Language::OpenCl).then(|| signatures(source, 90))
}

impl Cuda {
    pub(super) fn import_source(&self, source: &Source) -> Result<Vec<Imported>> {
        let image = match source.language {
            Language::Ptx => c_string(&source.text)?.into_bytes_with_nul(),
            _ => compile(self.nvrtc, source, &[&self.architecture])?,
        };
        let module = Module::load(self.context, &source.name, &image)?;
        let import = |signature: Signature| {
            let function = Function::new(&module, &signature.symbol)?;
            let shared_bytes = self
                .shared_bytes
                .saturating_sub(function.static_shared_bytes()?);
            function.allow_shared(shared_bytes)?;
            let limits = Limits {
                max_lanes: function.max_lanes,
                group: None,
                offsets: false,
                shared_bytes: shared_bytes as usize,
            };
            Ok(Imported {
                signature,
                entry: Box::new(function),
                limits,
                slice_align: 1,
            })
        };
        signatures(source, self.capability)?
            .into_iter()
            .map(import)
            .collect()
    }
}
