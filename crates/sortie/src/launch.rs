//! The low-level way to run a kernel, which iterator chains and run-time kernels are built on.
//!
//! Build a [`Kernel`] with [`sortie_ir::Builder`], [`compile`](Device::compile) it, and
//! [`launch`](Device::launch) it with a [`Binding`] for each of its buffers.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use sortie_ir::{Kernel, Program, Site};

use crate::backend::{self, Entry};
pub use crate::buffer::Region;
use crate::device::Card;
use crate::kernel::Origin;
use crate::settings::SETTINGS;
use crate::{Device, Error, Fault, Result, log, profile};

/// What a launch does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Only reads it.
    Read,
    /// May read and write any of it.
    Write,
    /// Writes all of the region, and reads nothing that was there. If the region is a whole
    /// buffer, that ends an earlier fault's hold on it.
    Overwrite,
}

/// One buffer of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'a> {
    /// Its bytes.
    pub region: Region<'a>,
    /// What the launch does to them.
    pub access: Access,
}

/// Knows what the [`Site`]s of a kernel say. Operands are bits, extended with zeros.
pub trait Sites: Send + Sync + 'static {
    /// The fault that `item` met at a site.
    fn fault(&self, site: Site, operands: &[u128], item: u64) -> Fault;
    /// The text that a site prints, with its newline if it has one.
    fn print(&self, site: Site, operands: &[u128]) -> String;
}

/// For a kernel whose sites need no more than their numbers.
impl Sites for () {
    fn fault(&self, site: Site, operands: &[u128], item: u64) -> Fault {
        Fault {
            message: format!("fault {} with {operands:?}", site.0),
            file: "<ir>".into(),
            line: site.0,
            column: 1,
            item,
        }
    }

    fn print(&self, site: Site, operands: &[u128]) -> String {
        format!("print {} with {operands:?}\n", site.0)
    }
}

/// A kernel that is ready to launch on any handle to one device. Clones are cheap.
#[derive(Clone)]
pub struct Compiled(pub(crate) Arc<Loaded>, Option<Origin>);

pub(crate) struct Loaded {
    pub card: &'static Card,
    pub program: Arc<Program>,
    pub sites: Box<dyn Sites>,
    pub entry: Entry,
}

impl Compiled {
    /// The program that runs.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The same kernel, whose faults in Sortie's own code are placed at this launch.
    #[inline]
    pub(crate) fn launched_by(&self, origin: Origin) -> Self {
        Self(self.0.clone(), Some(origin))
    }

    pub(crate) fn fault(&self, site: Site, operands: &[u128], item: u64) -> Fault {
        let fault = match site {
            Site::LOOP_CUT => Fault {
                message: "the driver cut a long loop short: use a newer one".into(),
                file: self.0.program.kernel.name.clone(),
                line: 0,
                column: 0,
                item,
            },
            _ => self.0.sites.fault(site, operands, item),
        };
        match self.1 {
            Some(origin) => origin.adopt(fault),
            None => fault,
        }
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kernel, device) = (&self.0.program.kernel.name, &self.0.card.info.name);
        write!(f, "`{kernel}` on {device}")
    }
}

impl Device {
    /// Optimises a kernel and builds it for this device, or loads what was built before from the
    /// disk cache. On `cpu` the result is interpreted, unless the feature `jit` is on.
    pub fn compile(&self, kernel: Kernel, sites: impl Sites) -> Result<Compiled> {
        self.compile_boxed(kernel, Box::new(sites))
    }

    fn compile_boxed(&self, kernel: Kernel, sites: Box<dyn Sites>) -> Result<Compiled> {
        let card = self.card();
        log::dump_lowered(&kernel);
        if SETTINGS.check_cuda {
            backend::check_cuda(&kernel)?;
        }
        let name = kernel.name.clone();
        let program = profile::on_host("compile", &name, || Program::new(kernel, &card.target));
        let program = program.map_err(|reason| Error::Refused {
            kernel: name,
            device: self.name().into(),
            reason,
        })?;
        log::dump(&program, card.target.dialect);
        let program = Arc::new(program);
        let entry = card.backend()?.load(&program)?;
        let loaded = Loaded {
            card,
            program,
            sites,
            entry,
        };
        Ok(Compiled(Arc::new(loaded), None))
    }

    /// What `make` gave the first time that any handle to this device asked for this key and type.
    /// It is kept as long as the process lives; an error is not kept.
    ///
    /// A key is usually the address of a function or static, and a number for its variants.
    #[inline]
    pub fn cached<T: Any + Send + Sync>(
        &self,
        key: (usize, u128),
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&'static T> {
        let (card, key) = (self.card(), (key.0, key.1, std::any::TypeId::of::<T>()));
        let value = match card.recall(&key) {
            Some(value) => value,
            None => card.remember(key, Box::new(make()?)),
        };
        Ok(value.downcast_ref().expect("the key holds the type"))
    }

    /// Queues a kernel over `count` items, or `count` groups if it is a kernel of groups.
    ///
    /// `arguments` are the bytes of its [`sortie_ir::Memory::Arguments`]. If a buffer that it reads is spoilt
    /// by a fault, it does nothing and spoils those it would write; the fault is returned here if
    /// it is known already, and otherwise by the next wait.
    ///
    /// # Safety
    ///
    /// `bindings` must be the kernel's buffers in order, each aligned as it declares, with the
    /// access that it makes. The kernel must stay inside them, and leave valid values there.
    #[inline]
    pub unsafe fn launch(
        &self,
        compiled: &Compiled,
        count: u64,
        bindings: &[Binding],
        arguments: &[u8],
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.queue().launch(compiled, count, bindings, arguments) }
    }

    /// Runs native code over buffers on `cpu` under the rules of a launch: it is not run if a
    /// buffer that it reads is spoilt, and an error from it spoils the buffers that it writes.
    pub fn run_native<R>(
        &self,
        bindings: &[Binding],
        run: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.queue().before_native(bindings)?;
        let result = profile::native(run);
        crate::queue::after_native(bindings, result.as_ref().err());
        result
    }
}
