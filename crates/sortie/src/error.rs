//! What can go wrong, and how it is told.

/// The result of anything that Sortie does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A panic in a kernel. When several items panic, it is that of the lowest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}, at {file}:{line}:{column}, in item {item}")]
pub struct Fault {
    /// What Rust says for the same panic.
    pub message: String,
    /// The source file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The index of the item.
    pub item: u64,
}

/// Why something could not be done. The device goes on working unless the error is a driver's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A kernel panicked.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// A kernel holds something that cannot be compiled for a device.
    #[error("{what}, at {place}")]
    Unsupported {
        /// What it is, and why it cannot be compiled.
        what: String,
        /// Where it is, as `file:line:column`.
        place: String,
    },
    /// A kernel needs something that this device lacks, or breaks a rule of groups.
    #[error("`{kernel}` cannot run on {device}: {reason}")]
    Refused {
        /// The kernel's name.
        kernel: String,
        /// The device's name.
        device: String,
        /// What is wrong.
        reason: sortie_ir::Error,
    },
    /// No device has this name.
    #[error(
        "there is no device `{name}`{}; the devices are {}",
        reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default(),
        known.join(", ")
    )]
    UnknownDevice {
        /// The name that was asked for.
        name: String,
        /// Why its family is absent, if it names one that is.
        reason: Option<String>,
        /// The names of the devices that there are.
        known: Vec<String>,
    },
    /// One launch was given buffers of two devices.
    #[error("a launch on {launch} was given a buffer on {buffer}; copy it over with `copy_from`")]
    MixedDevices {
        /// The device of the launch.
        launch: String,
        /// The device of the buffer.
        buffer: String,
    },
    /// A slice does not lie inside what it was taken from.
    #[error("the range {start}..{end} is out of bounds for a slice of length {len}")]
    OutOfRange {
        /// The start of the range.
        start: usize,
        /// Its end.
        end: usize,
        /// The length of the buffer or slice.
        len: usize,
    },
    /// The two sides of a copy differ in length.
    #[error("the source has length {from}, but the destination has length {to}")]
    LengthMismatch {
        /// The length of the source.
        from: usize,
        /// The length of the destination.
        to: usize,
    },
    /// There is no room for a buffer.
    #[error(
        "{device} is out of memory: {bytes} bytes were asked for; drop other buffers, or stream \
         the data with `Device::iter`"
    )]
    OutOfMemory {
        /// The device's name, with the limit of one buffer if that is what was passed.
        device: String,
        /// The size that was asked for.
        bytes: u128,
    },
    /// An argument that makes no sense, such as a chunk size of zero.
    #[error("{0}")]
    InvalidArgument(String),
    /// A foreign kernel was not found, or was given arguments or a range that do not fit it.
    #[error("kernel `{kernel}`: {problem}")]
    Kernel {
        /// The kernel's name, with its parameters where they help.
        kernel: String,
        /// What was wrong.
        problem: String,
    },
    /// A driver's compiler rejected a source.
    #[error("`{name}` did not build:\n{log}")]
    Build {
        /// The name of the kernel or file.
        name: String,
        /// The compiler's log.
        log: String,
    },
    /// A driver reported an error.
    #[error("{call} failed: {message}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// What it said.
        message: String,
    },
}
