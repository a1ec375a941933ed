//! Prints statements.
//!
//! WGSL can leave only the innermost loop. So a block that is left early is a loop of one turn, and
//! a jump further out sets a flag, which is tested after each loop on its way.

use std::collections::BTreeSet;

use super::printer::Printer;
use crate::{Label, Op, Stmt, Type, Value, eval};

/// Where a jump goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Jump {
    After(Label),
    Again(Label),
}

impl Jump {
    fn of(stmt: &Stmt) -> Option<Self> {
        match *stmt {
            Stmt::Break(label) => Some(Self::After(label)),
            Stmt::Continue(label) => Some(Self::Again(label)),
            _ => None,
        }
    }

    fn flag(self) -> String {
        match self {
            Self::After(label) => format!("after{}", label.index()),
            Self::Again(label) => format!("again{}", label.index()),
        }
    }
}

/// A WGSL loop that is being printed.
pub(super) struct Construct {
    label: Label,
    /// The jumps that `break` makes.
    breaks: Vec<Jump>,
    /// The jumps that leave it with a flag.
    passing: BTreeSet<Jump>,
    /// The flags that it declares, being the outermost that their jumps pass.
    flags: BTreeSet<Jump>,
}

/// Whether a body makes a jump that neither the end of the body nor a `break` there could make.
fn needs_loop(body: &[Stmt], jump: Jump) -> bool {
    let Some((last, rest)) = body.split_last() else {
        return false;
    };
    let mut found = false;
    crate::visit::walk(rest, &mut |stmt| found |= Jump::of(stmt) == Some(jump));
    found
        || match last {
            Stmt::If(_, yes, no) => needs_loop(yes, jump) || needs_loop(no, jump),
            Stmt::Block(_, body) => needs_loop(body, jump),
            _ => false,
        }
}

impl Printer<'_> {
    /// Prints the next body of the current function, one level deeper. To run off its end is to
    /// make the jumps in `tail`.
    pub(super) fn body(&mut self, body: &[Stmt], tail: &[Jump]) {
        self.depth += 1;
        self.statements(body, tail);
        self.depth -= 1;
    }

    fn statements(&mut self, body: &[Stmt], tail: &[Jump]) {
        for variable in self.declarations.next().unwrap_or_default() {
            let ty = self.holder(self.kernel.variables[variable.index()]);
            self.line(format!("var x{} = {ty}();", variable.index()));
        }
        for (position, stmt) in body.iter().enumerate() {
            let next = match &body[position + 1..] {
                [] => tail,
                _ => &[],
            };
            let passing = &self.arrays.passing;
            let touches = !passing.is_empty() && {
                let touched = self.footprints.of_one(stmt).touched;
                passing.iter().any(|memory| touched.contains(memory))
            };
            let unshown = self.unshown || touches;
            self.unshown |= touches && matches!(stmt, Stmt::Loop(..));
            self.stmt(stmt, next);
            self.unshown = unshown && *stmt != Stmt::Barrier;
        }
    }

    fn stmt(&mut self, stmt: &Stmt, tail: &[Jump]) {
        let line = match *stmt {
            Stmt::Let(value, op) => return self.define(value, op),
            Stmt::Set(variable, value) => format!("x{} = {};", variable.index(), self.value(value)),
            Stmt::Store(memory, index, value) => return self.store(memory, index, value),
            Stmt::If(condition, ref yes, ref no) => {
                let condition = self.value(condition);
                self.line(format!("if {condition} {{"));
                let unshown = self.unshown;
                self.body(yes, tail);
                self.unshown = unshown;
                if !no.is_empty() {
                    self.line("} else {");
                }
                self.body(no, tail);
                "}".into()
            }
            Stmt::Block(label, ref body) if !needs_loop(body, Jump::After(label)) => {
                return self.statements(body, &[tail, &[Jump::After(label)]].concat());
            }
            Stmt::Block(label, ref body) => return self.repeat(label, body, tail, true),
            Stmt::Loop(label, ref body) => return self.repeat(label, body, tail, false),
            Stmt::Break(label) => return self.jump(Jump::After(label), tail),
            Stmt::Continue(label) => return self.jump(Jump::Again(label), tail),
            Stmt::Call(function) if Some(function) == self.program.recorder => {
                "faulted = true;".into()
            }
            Stmt::Call(function) if self.footprints.function(function).stops => {
                format!("function{}(); if stopped {{ return; }}", function.index())
            }
            Stmt::Call(function) => format!("function{}();", function.index()),
            Stmt::Fault(..) => "stopped = true; return;".into(),
            // A lone lane has none to wait for.
            Stmt::Barrier | Stmt::SubgroupBarrier if self.program.lanes == 1 => return,
            Stmt::Barrier if self.unshown => "storageBarrier(); workgroupBarrier();".into(),
            Stmt::Barrier => "workgroupBarrier();".into(),
            Stmt::SubgroupBarrier => "subgroupBarrier();".into(),
            Stmt::Unreachable => return,
            Stmt::Blame(_) | Stmt::GiveUp(_) | Stmt::Print(..) | Stmt::Fence => {
                unreachable!("the passes leave no {stmt:?}")
            }
        };
        self.line(line);
    }

    fn define(&mut self, value: Value, op: Op) {
        self.sums.note(self.kernel, value, op);
        let text = match (eval::fold(op, |value| self.kernel.constant(value)), op) {
            (Some(scalar), _) => self.constant(scalar),
            (_, Op::Atomic(op, memory, index, a)) => self.atomic(value, op, (memory, index), a),
            (_, Op::Load(ty, memory, index)) => self.load(value, ty, memory, index),
            (_, Op::Get(variable)) => format!("x{}", variable.index()),
            (_, Op::Shuffle(own, lane)) => self.shuffle(own, lane),
            (_, Op::Ballot(own)) => {
                let own = self.value(own);
                self.line(format!(
                    "let votes{} = subgroupBallot({own});",
                    value.index()
                ));
                self.join(Type::U64, |word| format!("votes{}[{word}]", value.index()))
            }
            _ => self.expression(op),
        };
        self.line(format!("let v{} = {text};", value.index()));
    }

    fn shuffle(&mut self, own: Value, lane: Value) -> String {
        let (ty, own, lane) = (self.kernel.ty(own), self.value(own), self.value(lane));
        let lane = format!("{lane} & {}u", self.program.subgroup - 1);
        self.join(ty, |word| {
            format!("subgroupShuffle({}, {lane})", self.word(ty, &own, word))
        })
    }

    /// Prints a loop, or a block as a loop that turns `once`.
    fn repeat(&mut self, label: Label, body: &[Stmt], tail: &[Jump], once: bool) {
        let breaks = [tail, &[Jump::After(label)]].concat();
        let inner_tail = if once {
            breaks.clone()
        } else {
            vec![Jump::Again(label)]
        };
        self.constructs.push(Construct {
            label,
            breaks,
            passing: BTreeSet::new(),
            flags: BTreeSet::new(),
        });
        let start = self.text.len();
        self.line("loop {");
        self.body(body, &inner_tail);
        self.line(if once { "break; }" } else { "}" });
        let ended = self.constructs.pop().expect("it was pushed above");
        let declare = |jump: &Jump| format!("var {}_{} = false; ", jump.flag(), label.index());
        let flags = String::from_iter(ended.flags.iter().map(declare));
        self.text.insert_str(start, &flags);
        for jump in ended.passing {
            let (flag, step) = (self.flag(jump, label), self.step(jump));
            self.line(format!("if {flag} {{ {step} }}"));
        }
    }

    /// The loops that a jump from here must leave with a flag.
    fn passed(&mut self, jump: Jump) -> &mut [Construct] {
        let makes = |construct: &Construct| {
            construct.breaks.contains(&jump) || jump == Jump::Again(construct.label)
        };
        let maker = self.constructs.iter().rposition(makes);
        &mut self.constructs[maker.expect("a jump is inside its target") + 1..]
    }

    /// The flag of a jump that has just left the loop with this label.
    fn flag(&mut self, jump: Jump, left: Label) -> String {
        let outermost = self
            .passed(jump)
            .first()
            .map_or(left, |construct| construct.label);
        format!("{}_{}", jump.flag(), outermost.index())
    }

    /// What takes a jump out of the innermost loop, or round it.
    fn step(&mut self, jump: Jump) -> &'static str {
        if let Some(innermost) = self.passed(jump).last_mut() {
            innermost.passing.insert(jump);
        }
        match self.constructs.last() {
            Some(innermost) if jump == Jump::Again(innermost.label) => "continue;",
            _ => "break;",
        }
    }

    fn jump(&mut self, jump: Jump, tail: &[Jump]) {
        if tail.contains(&jump) {
            return;
        }
        if let Some(outermost) = self.passed(jump).first_mut() {
            outermost.flags.insert(jump);
            let line = format!("{}_{} = true;", jump.flag(), outermost.label.index());
            self.line(line);
        }
        let step = self.step(jump);
        self.line(step);
    }
}
