//! Gives each fault a place in the user's code.

use std::fmt;

use sortie_front::{Caught, Location, Messages};
use sortie_ir::Site;

use crate::Fault;
use crate::launch::Sites;

/// Where a launch comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// The method that made it.
    pub name: &'static str,
    /// The user's last kernel in it, or else the call of that method.
    location: &'static std::panic::Location<'static>,
}

impl Origin {
    #[inline]
    #[track_caller]
    pub fn here(name: &'static str) -> Self {
        let location = std::panic::Location::caller();
        Self { name, location }
    }

    /// Notes a kernel that is part of the launch.
    #[inline]
    pub fn enter(&mut self, kernel: &'static std::panic::Location<'static>) {
        if !is_ours(kernel.file()) {
            self.location = kernel;
        }
    }

    pub fn location(self) -> Location {
        Location {
            file: self.location.file(),
            line: self.location.line(),
            column: self.location.column(),
        }
    }

    /// The same place if it is the user's, and otherwise this one.
    pub fn place(self, location: Location) -> Location {
        if is_ours(location.file) {
            return self.location();
        }
        location
    }

    /// The same fault, moved here unless its place is the user's.
    pub fn adopt(self, fault: Fault) -> Fault {
        match is_ours(&fault.file) {
            true => fault_at(self.location(), fault.message, fault.item),
            false => fault,
        }
    }

    /// A fault that has no better place than this.
    pub fn fault(self, message: String, item: usize) -> Fault {
        fault_at(self.location(), message, item as u64)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.location)
    }
}

#[inline]
fn is_ours(file: &str) -> bool {
    const SOURCES: &str = file!().split_at(file!().len() - "kernel/fault.rs".len()).0;
    file.starts_with(SOURCES)
}

fn is_std(file: &str) -> bool {
    let file = file.replace('\\', "/");
    let inside = |name| file.contains(&format!("library/{name}/src/"));
    ["core", "alloc", "std"].into_iter().any(inside)
}

fn fault_at(location: Location, message: String, item: u64) -> Fault {
    Fault {
        message,
        file: location.file.into(),
        line: location.line,
        column: location.column,
        item,
    }
}

/// A native panic as a fault. One that points into a library is looked up in `messages`, where
/// a device would have put it.
#[cold]
pub(crate) fn native_fault(
    caught: Caught,
    item: usize,
    messages: &Messages,
    origin: Origin,
) -> Fault {
    let (message, item) = (caught.message, item as u64);
    match caught.location {
        Some((file, line, column)) if !is_ours(&file) && !is_std(&file) => Fault {
            message,
            file,
            line,
            column,
            item,
        },
        _ => {
            let location = messages.find(&message).unwrap_or(origin.location());
            origin.adopt(fault_at(location, message, item))
        }
    }
}

impl Sites for Messages {
    fn fault(&self, site: Site, operands: &[u128], item: u64) -> Fault {
        fault_at(self.location(site), self.text(site, operands), item)
    }

    fn print(&self, site: Site, operands: &[u128]) -> String {
        self.text(site, operands)
    }
}
