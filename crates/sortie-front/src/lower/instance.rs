//! A function's tree and facts, read once for the whole process.

use std::hint::black_box;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use sortie_tree::{At, Function};

use crate::{Callee, Location, Tree, catch};

/// One instance of a function. There are only as many as the program has code, so none is freed.
pub(super) struct Instance {
    pub function: &'static Function,
    pub tree: Tree,
    overflow_checks: OnceLock<bool>,
}

#[derive(Default)]
struct Known {
    instances: FxHashMap<usize, &'static Instance>,
    functions: FxHashMap<(usize, usize), &'static Function>,
}

impl Instance {
    pub fn of(callee: Callee) -> &'static Self {
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        let known = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.instances.entry(callee as usize).or_insert_with(|| {
            let tree = callee();
            let syntax = (tree.syntax.as_ptr().addr(), tree.syntax.len());
            let parse = || &*Box::leak(Box::new(Function::from_bytes(tree.syntax)));
            Box::leak(Box::new(Self {
                function: known.functions.entry(syntax).or_insert_with(parse),
                tree,
                overflow_checks: OnceLock::new(),
            }))
        })
    }

    pub fn location(&self, at: At) -> Location {
        let at = if at.line == 0 { self.tree.invoked } else { at };
        Location {
            file: self.tree.file,
            line: at.line,
            column: at.column,
        }
    }

    /// Whether its crate was built with overflow checks.
    pub fn overflow_checks(&self) -> bool {
        *self.overflow_checks.get_or_init(|| {
            if cfg!(panic = "unwind") {
                catch(|| (self.tree.increment)(black_box(u8::MAX))).is_err()
            } else {
                self.tree.debug_assertions
            }
        })
    }
}
