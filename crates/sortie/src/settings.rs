//! The environment variables that Sortie heeds, read once.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

/// See `docs/devices.md` for what each means.
pub(crate) struct Settings {
    pub log: bool,
    pub dump: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub check_cuda: bool,
    pub memory: Option<usize>,
    #[cfg(feature = "wgpu")]
    pub webgpu_limits: bool,
    #[cfg(feature = "wgpu")]
    pub wgpu_subnormals: bool,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    log: switch("SORTIE_LOG"),
    dump: path("SORTIE_DUMP"),
    profile: path("SORTIE_PROFILE"),
    cache: match path("SORTIE_CACHE") {
        Some(folder) => (folder.as_os_str() != "off").then_some(folder),
        None => dirs::cache_dir().map(|folder| folder.join("sortie")),
    },
    check_cuda: switch("SORTIE_CHECK_CUDA"),
    memory: env::var("SORTIE_MEMORY").ok().and_then(|bytes| {
        let parsed = bytes.parse().ok();
        if parsed.is_none() {
            eprintln!("sortie: SORTIE_MEMORY is ignored: `{bytes}` is not a number of bytes");
        }
        parsed
    }),
    #[cfg(feature = "wgpu")]
    wgpu_subnormals: switch("SORTIE_WGPU_SUBNORMALS"),
    #[cfg(feature = "wgpu")]
    webgpu_limits: path("SORTIE_WGPU_LIMITS").is_some_and(|limits| {
        if !["webgpu", "adapter"].map(PathBuf::from).contains(&limits) {
            eprintln!("sortie: SORTIE_WGPU_LIMITS is ignored: it is `webgpu` or `adapter`");
        }
        limits.as_os_str() == "webgpu"
    }),
});

/// The value of a variable that is set and not empty.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn switch(name: &str) -> bool {
    path(name).is_some_and(|value| value.as_os_str() != "0")
}
