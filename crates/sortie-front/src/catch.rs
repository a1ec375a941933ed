//! Catches a panic with its place, and keeps the panic hook silent about it.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

/// A panic that [`catch`] stopped.
#[derive(Clone, Debug)]
pub struct Caught {
    /// Its message.
    pub message: String,
    /// Its file, line and column, unless another hook took the place of ours as it ran.
    pub location: Option<(String, u32, u32)>,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<(String, u32, u32)>> = const { RefCell::new(None) };
}

static INSTALLED: AtomicBool = AtomicBool::new(false);

/// Lives in our hook, so that it is dropped when `set_hook` replaces that.
struct Installed;

impl Drop for Installed {
    fn drop(&mut self) {
        INSTALLED.store(false, Ordering::Release);
    }
}

#[cold]
fn install() {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    if INSTALLED.load(Ordering::Acquire) || std::thread::panicking() {
        return;
    }
    let (previous, installed) = (panic::take_hook(), Installed);
    panic::set_hook(Box::new(move |info| {
        let _ = &installed;
        if CATCHING.get() {
            let at = info.location();
            LOCATION.set(at.map(|at| (at.file().into(), at.line(), at.column())));
        } else {
            previous(info);
        }
    }));
    INSTALLED.store(true, Ordering::Release);
}

/// Runs a closure, and gives its panic as an error. Where panics abort, this one does too.
#[inline]
pub fn catch<R>(run: impl FnOnce() -> R) -> Result<R, Caught> {
    if !INSTALLED.load(Ordering::Acquire) {
        install();
    }
    let outer = CATCHING.replace(cfg!(panic = "unwind"));
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    CATCHING.set(outer);
    result.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn std::any::Any + Send>) -> Caught {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(payload.downcast_ref().copied());
    Caught {
        message: message.unwrap_or("Box<dyn Any>").into(),
        location: LOCATION.take(),
    }
}
