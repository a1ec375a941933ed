//! NVRTC, which compiles CUDA C and needs no GPU.

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::LazyLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use sortie_ir::Program;

use crate::backend::c_string;
use crate::cache::CACHE;
use crate::{Error, Result, settings};

pub(super) struct Nvrtc {
    pub version: (i32, i32),
    /// The compute capabilities that it knows, such as 90, in rising order.
    capabilities: Vec<i32>,
}

pub(super) static NVRTC: LazyLock<Result<Nvrtc, String>> = LazyLock::new(|| {
    // SAFETY: NVRTC is sound to load.
    let present = || unsafe { sys::is_culib_present() };
    if !present() && !toolkits().any(|root| preload(&root) && present()) {
        let advice = "install CUDA's toolkit, or set CUDA_PATH to where it is";
        return Err(format!("NVRTC (libnvrtc) was not found: {advice}"));
    }
    let (mut version, mut count) = ((0, 0), 0);
    // SAFETY: the library is there, and each pointer has room for what is written.
    unsafe {
        sys::nvrtcVersion(&mut version.0, &mut version.1);
        if version.0 < 12 {
            return Err(format!("NVRTC {} is older than 12", version.0));
        }
        sys::nvrtcGetNumSupportedArchs(&mut count);
        let mut capabilities = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr());
        Ok(Nvrtc {
            version,
            capabilities,
        })
    }
});

pub(super) fn required() -> Result<&'static Nvrtc> {
    NVRTC.as_ref().map_err(|reason| Error::Driver {
        call: "loading NVRTC",
        message: reason.clone(),
    })
}

/// Where CUDA's toolkit may be.
pub(super) fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME"].map(settings::path);
    let usual = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from);
    named.into_iter().flatten().chain(usual)
}

/// Loads a toolkit's NVRTC by its path, after which the system's loader knows it by name.
fn preload(root: &Path) -> bool {
    let folders = ["lib64", "lib", "bin"].map(|folder| root.join(folder).read_dir());
    let files = folders.into_iter().flatten().flatten().flatten();
    let libraries = files.filter(|file| {
        let name = file.file_name().to_string_lossy().into_owned();
        let starts = ["libnvrtc.so.", "libnvrtc-builtins.so.", "nvrtc"];
        starts.iter().any(|start| name.starts_with(start)) && !name.contains(".alt.")
    });
    // SAFETY: NVRTC is sound to load.
    let loaded = libraries.filter_map(|file| unsafe { libloading::Library::new(file.path()) }.ok());
    loaded.map(std::mem::forget).count() > 0
}

fn check(call: &'static str, result: nvrtcResult) -> Result<()> {
    result.result().map_err(|_| Error::Driver {
        call,
        message: format!("{result:?}"),
    })
}

/// Strings for C, and the pointers to them.
fn c_strings<'a>(
    texts: impl Iterator<Item = &'a str>,
) -> Result<(Vec<CString>, Vec<*const c_char>)> {
    let texts: Vec<CString> = texts.map(c_string).collect::<Result<_>>()?;
    let pointers = texts.iter().map(|text| text.as_ptr()).collect();
    Ok((texts, pointers))
}

struct Compilation(nvrtcProgram);

impl Compilation {
    fn output(
        &self,
        size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is alive, and the vector has the size that NVRTC asked for.
        unsafe {
            check("nvrtcGetSize", size(self.0, &mut len))?;
            let mut bytes = vec![0_u8; len];
            check("nvrtcGet", get(self.0, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: it was made by `nvrtcCreateProgram`, and is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

impl Nvrtc {
    /// What to compile for a card: its own machine code, or PTX if it is newer than NVRTC.
    pub fn architecture(&self, capability: i32) -> Option<String> {
        let known = *self.capabilities.iter().rfind(|&&c| c <= capability)?;
        let kind = if known == capability { "sm" } else { "compute" };
        Some(format!("--gpu-architecture={kind}_{known}"))
    }

    /// A cubin, or PTX with its closing zero if the architecture is a virtual one.
    /// Each header is a name and a text.
    pub fn compile(
        &self,
        name: &str,
        source: &str,
        options: &[&str],
        headers: &[(&str, &str)],
    ) -> Result<Vec<u8>> {
        let (_options, pointers) = c_strings(options.iter().copied())?;
        let (_names, names) = c_strings(headers.iter().map(|header| header.0))?;
        let (_texts, texts) = c_strings(headers.iter().map(|header| header.1))?;
        let (file, source, mut raw) = (c_string(name)?, c_string(source)?, null_mut());
        // SAFETY: the strings outlive the calls.
        let (program, result) = unsafe {
            let (source, file) = (source.as_ptr(), file.as_ptr());
            let (count, texts, names) = (headers.len() as _, texts.as_ptr(), names.as_ptr());
            let made = sys::nvrtcCreateProgram(&mut raw, source, file, count, texts, names);
            check("nvrtcCreateProgram", made)?;
            let result = sys::nvrtcCompileProgram(raw, pointers.len() as _, pointers.as_ptr());
            (Compilation(raw), result)
        };
        if result != nvrtcResult::NVRTC_SUCCESS {
            let log = program.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            // NVRTC refuses one at the start of an included file, and quotes it unseen.
            let mark = "<a byte-order mark: save the file without it>";
            let log = log.to_string_lossy().trim().replace('\u{feff}', mark);
            let name = name.into();
            return Err(Error::Build { name, log });
        }
        if options.iter().any(|option| option.contains("=compute_")) {
            program.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)
        } else {
            program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
        }
    }

    /// What `load` makes of a program's binary, from the cache if it is there. The options must
    /// name an architecture.
    pub fn build<T>(
        &self,
        program: &Program,
        options: &[&str],
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let floats = match program.kernel.fast_math {
            true => "--use_fast_math",
            false => "--fmad=false",
        };
        let (name, source) = (&program.kernel.name, program.source());
        let options = [options, &[floats, "--std=c++17", "-w"]].concat();
        let setting = format!("NVRTC {:?} {options:?}", self.version);
        let key = [&setting, &source].map(|part| part.as_bytes());
        CACHE.get(name, Some(&key), &load, || {
            let binary = self.compile(name, &source, &options, &[])?;
            Ok((load(&binary)?, binary))
        })
    }
}
