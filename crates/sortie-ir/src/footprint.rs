//! What statements may do, with the bodies nested in them and the functions that they call.

use std::collections::BTreeSet;

use crate::visit::walk;
use crate::{Atomic, Builtin, Function, Kernel, MemoryId, Op, Stmt};

/// The lanes that take part in something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Subgroup,
    Group,
}

impl Scope {
    /// The lanes that must all reach a statement together, if it is a collective one.
    pub(crate) const fn of(stmt: &Stmt) -> Option<Self> {
        match stmt {
            Stmt::Barrier | Stmt::Let(_, Op::Builtin(Builtin::Deserted)) => Some(Self::Group),
            Stmt::SubgroupBarrier | Stmt::Let(_, Op::Shuffle(..) | Op::Ballot(_)) => {
                Some(Self::Subgroup)
            }
            _ => None,
        }
    }
}

/// What some statements may do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    /// The memories that they read or write.
    pub touched: BTreeSet<MemoryId>,
    pub written: BTreeSet<MemoryId>,
    /// Whether they may end the lane.
    pub stops: bool,
    /// Whether they hold a barrier, a shuffle or a ballot.
    pub collective: bool,
    /// Whether they hold a barrier or a fence, past which other lanes' writes may show.
    pub orders: bool,
}

impl Footprint {
    fn absorb(&mut self, other: &Self) {
        self.touched.extend(&other.touched);
        self.written.extend(&other.written);
        self.stops |= other.stops;
        self.collective |= other.collective;
        self.orders |= other.orders;
    }
}

/// The footprints of a kernel's functions.
pub(crate) struct Footprints {
    functions: Vec<Option<Footprint>>,
    /// The functions that can be reached, each after those that it calls.
    pub called: Vec<Function>,
}

impl Footprints {
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let mut footprints = Self {
            functions: vec![None; kernel.functions.len()],
            called: Vec::new(),
        };
        footprints.add_callees(kernel, &kernel.body);
        footprints
    }

    fn add_callees(&mut self, kernel: &Kernel, body: &[Stmt]) {
        walk(body, &mut |stmt| {
            if let Stmt::Call(function) = *stmt
                && self.functions[function.index()].is_none()
            {
                let callee = &kernel.functions[function.index()];
                self.add_callees(kernel, callee);
                self.functions[function.index()] = Some(self.of(callee));
                self.called.push(function);
            }
        });
    }

    /// A function's footprint, which is empty if nothing reaches it.
    pub(crate) fn function(&self, function: Function) -> &Footprint {
        static EMPTY: Footprint = Footprint {
            touched: BTreeSet::new(),
            written: BTreeSet::new(),
            stops: false,
            collective: false,
            orders: false,
        };
        self.functions[function.index()].as_ref().unwrap_or(&EMPTY)
    }

    pub(crate) fn of(&self, body: &[Stmt]) -> Footprint {
        let mut footprint = Footprint::default();
        walk(body, &mut |stmt| {
            footprint.touched.extend(stmt.memory());
            footprint.collective |= Scope::of(stmt).is_some();
            match *stmt {
                Stmt::Let(_, Op::Atomic(Atomic::Load, ..)) => {}
                Stmt::Let(_, Op::Atomic(_, memory, ..)) | Stmt::Store(memory, ..) => {
                    footprint.written.insert(memory);
                }
                Stmt::Fault(..) | Stmt::GiveUp(_) => footprint.stops = true,
                Stmt::Barrier
                | Stmt::SubgroupBarrier
                | Stmt::Fence
                | Stmt::Let(_, Op::Builtin(Builtin::Deserted)) => footprint.orders = true,
                Stmt::Call(function) => footprint.absorb(self.function(function)),
                _ => {}
            }
        });
        footprint
    }

    pub(crate) fn of_one(&self, stmt: &Stmt) -> Footprint {
        self.of(std::slice::from_ref(stmt))
    }
}

/// Whether any statement of a kernel passes a test.
pub(crate) fn contains(kernel: &Kernel, test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    kernel.walk(|stmt| found |= test(stmt));
    found
}

/// Whether a statement may jump to a label outside itself.
pub(crate) fn jumps_out(stmt: &Stmt) -> bool {
    let (mut inside, mut found) = (BTreeSet::new(), false);
    walk(std::slice::from_ref(stmt), &mut |stmt| match stmt {
        Stmt::Block(label, _) | Stmt::Loop(label, _) => drop(inside.insert(label)),
        Stmt::Break(label) | Stmt::Continue(label) => found |= !inside.contains(label),
        _ => {}
    });
    found
}
