//! Kernels in OpenCL C, CUDA C or PTX, launched on Sortie's buffers with checked arguments.
//!
//! ```
//! use sortie::Device;
//! use sortie::foreign::{Language, Source};
//!
//! let text = "__kernel void scale(__global float* y, __global const float* x, float a) {
//!     y[get_global_id(0)] = a * x[get_global_id(0)];
//! }";
//! # if Device::best_for(Language::OpenCl).is_err() { return Ok(()); }
//! let device = Device::best_for(Language::OpenCl)?;
//! let mut scale = device.build(&Source::new(Language::OpenCl, text))?.kernel("scale")?;
//! let (x, mut y) = (device.upload(&[1.0_f32, 2.0])?, device.zeros::<f32>(2)?);
//!
//! scale.bind((&mut y, &x, 3.0_f32))?;
//! // SAFETY: each item touches its own element of two buffers of this length.
//! unsafe { scale.launch(2)? };
//! assert_eq!(y.to_vec()?, [3.0, 6.0]);
//!
//! let wrong = scale.set("a", 3.0_f64).unwrap_err().to_string();
//! assert_eq!(wrong, "kernel `scale`: `float a` wants a value of f32, but got a value of f64");
//! # Ok::<(), sortie::Error>(())
//! ```

mod argument;
mod kernel;
mod range;
mod signature;
mod source;

use std::fmt;
use std::sync::Arc;

pub(crate) use argument::Bytes;
pub use argument::{Argument, Arguments, Local};
pub use kernel::Kernel;
pub use range::Range;
pub(crate) use range::{Extent, Limits};
pub use signature::{Element, Number, Parameter, Passing, Signature};
pub use source::{Language, Source};

use crate::backend::Imported;
use crate::device::Card;
use crate::{Device, Error, Result};

/// The kernels of one [`Source`], built for a device.
#[derive(Clone)]
pub struct Module {
    device: Device,
    name: String,
    kernels: Vec<Arc<Imported>>,
}

impl Device {
    /// Opens the best device that takes a language: the one that `SORTIE_DEVICE` names, if it does.
    pub fn best_for(language: Language) -> Result<Self> {
        Self::best_where(|info| info.languages.contains(&language))?.ok_or_else(|| {
            let reasons = Card::absent().map(|it| format!("; no {}: {}", it.family, it.reason));
            let reasons = String::from_iter(reasons);
            Error::InvalidArgument(format!("no device takes {language}{reasons}"))
        })
    }

    /// Builds foreign kernels, or loads them from the disk cache.
    pub fn build(&self, source: &Source) -> Result<Module> {
        let (device, name, language) = (self.name(), source.name.clone(), source.language);
        if !self.info().languages.contains(&language) {
            let problem = format!("{name} is {language}, which {device} does not take");
            return Err(Error::InvalidArgument(problem));
        }
        let kernels = self.queue().backend.import(source)?;
        Ok(Module {
            device: self.clone(),
            name,
            kernels: kernels.into_iter().map(Arc::new).collect(),
        })
    }
}

impl Module {
    /// The signature of each kernel.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.kernels.iter().map(|kernel| &kernel.signature)
    }

    /// A kernel by its name, with no argument bound. An overloaded one goes by its symbol.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let named = |it: &Signature| it.name == name || it.symbol == name;
        let found = Vec::from_iter(self.kernels.iter().filter(|it| named(&it.signature)));
        let problem = match found[..] {
            [kernel] => return Ok(Kernel::new(&self.device, kernel)),
            [] => {
                let names = Vec::from_iter(self.signatures().map(|it| &*it.name));
                format!(
                    "{} does not have it; it has [{}]",
                    self.name,
                    names.join(", ")
                )
            }
            _ => {
                let symbols = Vec::from_iter(found.iter().map(|it| &*it.signature.symbol));
                format!("it is overloaded; ask for {}", symbols.join(" or "))
            }
        };
        let kernel = name.into();
        Err(Error::Kernel { kernel, problem })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}", self.name, self.device.name())
    }
}
