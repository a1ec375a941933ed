//! The bound on what one launch prints when it runs natively.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many times one launch may print.
const LIMIT: usize = 1024;

thread_local! {
    static CURRENT: RefCell<Option<PrintBudget>> = const { RefCell::new(None) };
}

/// Counts the prints of one launch, on all of its threads.
#[derive(Clone, Debug, Default)]
pub struct PrintBudget(Arc<AtomicUsize>);

impl PrintBudget {
    /// Runs part of the launch.
    #[inline]
    pub fn scope<R>(&self, run: impl FnOnce() -> R) -> R {
        struct Restore(Option<PrintBudget>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        run()
    }
}

/// Counts a print, and says whether it may go ahead. Outside a launch it always may.
pub fn may_print() -> bool {
    let count = |budget: &PrintBudget| budget.0.fetch_add(1, Ordering::Relaxed);
    let earlier = CURRENT.with_borrow(|budget| budget.as_ref().map_or(0, count));
    if earlier == LIMIT {
        println!("(a launch prints at most {LIMIT} times; the rest is left out)");
    }
    earlier < LIMIT
}

/// Wraps `println!` and its kin. The arguments are evaluated even if nothing is printed.
#[doc(hidden)]
#[macro_export]
macro_rules! bounded {
    ($print:ident, $($args:tt)+) => {
        match ::core::format_args!($($args)+) {
            text if $crate::shadow::may_print() => ::std::$print!("{text}"),
            _ => {}
        }
    };
    ($print:ident,) => {
        $crate::bounded!($print, "")
    };
}
