//! Prints statements.

use super::Printer;
use super::expression::{bitcast, holder};
use crate::{Binary, Builtin, Dialect, Label, Memory, Op, Stmt, Unary, Value};

impl Printer<'_> {
    /// Prints the next body of the current function, one level deeper.
    pub(super) fn body(&mut self, body: &[Stmt]) {
        self.depth += 1;
        for variable in self.declarations.next().unwrap_or_default() {
            let ty = holder(self.kernel.variables[variable.index()]);
            let variable = self.declare(ty, format!("x{}", variable.index()));
            self.line(format!("{variable} = 0;"));
        }
        body.iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let line = match *stmt {
            Stmt::Let(value, op) => return self.define(value, op),
            Stmt::Set(variable, value) => format!("x{} = {};", variable.index(), self.value(value)),
            Stmt::Store(memory, index, value) => {
                let place = self.place(memory, index, self.kernel.ty(value));
                format!("{place} = {};", self.value(value))
            }
            Stmt::If(condition, ref yes, ref no) => return self.branch(condition, yes, no),
            Stmt::Block(label, ref body) => return self.block(label, body),
            Stmt::Loop(label, ref body) => return self.repeat(label, body),
            Stmt::Break(label) if self.loops.last() == Some(&label) => "break;".into(),
            Stmt::Continue(label) if self.loops.last() == Some(&label) => "continue;".into(),
            Stmt::Break(label) => self.jump("after", label),
            Stmt::Continue(label) => self.jump("again", label),
            Stmt::Call(function) => match self.invocation(function) {
                call if self.returns_stop(function) => format!("if ({call}) {}", self.stop()),
                call => format!("{call};"),
            },
            Stmt::Fault(..) => self.stop().into(),
            // A lone lane has none to wait for.
            Stmt::Barrier if self.program.lanes == 1 => ";".into(),
            Stmt::Barrier => "group_barrier();".into(),
            Stmt::SubgroupBarrier => format!("subgroup_barrier({});", self.members()),
            Stmt::Fence => "device_fence();".into(),
            Stmt::Unreachable if self.dialect == Dialect::Cuda => "__builtin_unreachable();".into(),
            Stmt::Unreachable => return,
            Stmt::Blame(_) | Stmt::GiveUp(_) | Stmt::Print(..) => {
                unreachable!("the passes leave no {stmt:?}")
            }
        };
        self.line(line);
    }

    /// The statement that ends the lane. Without an instruction for it, functions pass the word up.
    fn stop(&self) -> &'static str {
        match (self.dialect, self.function) {
            (_, None) => "return;",
            (Dialect::Cuda, _) => r#"{ asm volatile("exit;"); __builtin_unreachable(); }"#,
            _ => "return true;",
        }
    }

    fn define(&mut self, value: Value, op: Op) {
        let ty = self.kernel.ty(value);
        let text = match op {
            Op::Atomic(op, memory, index, a) => return self.atomic(value, op, (memory, index), a),
            Op::Rounded(op, a, b, mode) => return self.rounded(value, op, [a, b, mode]),
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::MulAdd(a, b, c) => self.call("fma", &[a, b, c]),
            Op::Select(condition, yes, no) => {
                let [condition, yes, no] = [condition, yes, no].map(|value| self.value(value));
                format!("{condition} ? {yes} : {no}")
            }
            Op::Cast(to, a) => self.cast(to, a),
            Op::Bitcast(to, a) => bitcast(self.kernel.ty(a), to, self.value(a)),
            Op::Get(variable) => format!("x{}", variable.index()),
            Op::Load(_, memory, index) => match self.kernel.memory(memory) {
                Memory::Constant { .. } => {
                    bitcast(ty.unsigned(), ty, self.place(memory, index, ty))
                }
                _ => self.place(memory, index, ty),
            },
            Op::Shuffle(own, lane) => self.shuffle(own, lane),
            Op::Ballot(own) => format!("ballot_word({}, {})", self.members(), self.value(own)),
            Op::Builtin(Builtin::Lane) => "LANE".into(),
            Op::Builtin(Builtin::Group) => "GROUP".into(),
            Op::Builtin(Builtin::Deserted) => format!("count_lanes() != {}", self.program.lanes),
            Op::Builtin(builtin) => unreachable!("the passes leave no {builtin:?}"),
        };
        let text = match ty.bits() == 16 && self.may_become_negation(op) {
            true => format!("opaque({text})"),
            false => text,
        };
        let value = self.declare(holder(ty), self.value(value));
        self.line(format!("{value} = {text};"));
    }

    /// Whether NVIDIA's compiler might make this a negation in 16 bits, which its assembler does
    /// not wrap: `i16::MIN` turns positive. It is kept in 32 bits instead.
    fn may_become_negation(&self, op: Op) -> bool {
        self.dialect != Dialect::OpenCl
            && match op {
                Op::Unary(op, _) => op == Unary::Neg,
                Op::Binary(op, ..) => {
                    matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)
                }
                Op::Cast(_, from) => self.kernel.ty(from).bits() > 16,
                _ => false,
            }
    }

    /// Prints an instruction for each mode, so that lanes may differ in theirs. The assembler turns
    /// these branches into predicates, where it would turn predicates into selects.
    fn rounded(&mut self, result: Value, op: Binary, operands: [Value; 3]) {
        let (ty, result) = (holder(self.kernel.ty(result)), self.value(result));
        let [a, b, mode] = operands.map(|value| self.value(value));
        let op = format!("{op:?}").to_lowercase();
        let register = if ty == "f32" { 'f' } else { 'd' };
        let mut code = format!("{op}.rn.{ty} t, %1, %2;");
        for (number, suffix) in [(1, "rm"), (2, "rp"), (3, "rz")] {
            code += &format!(" setp.ne.u32 p, %3, {number}; @p bra past_{suffix};");
            code += &format!(" {op}.{suffix}.{ty} t, %1, %2; past_{suffix}:");
        }
        self.line(format!(
            r#"{ty} {result}; asm("{{ .reg .pred p; .reg .{ty} t; {code} mov.{ty} %0, t; }}" : "={register}"({result}) : "{register}"({a}), "{register}"({b}), "r"({mode} & 3u));"#
        ));
    }

    fn branch(&mut self, condition: Value, yes: &[Stmt], no: &[Stmt]) {
        let condition = self.value(condition);
        let stops = |body: &[Stmt]| matches!(body.last(), Some(Stmt::Fault(..)));
        self.line(match (stops(yes), stops(no)) {
            (true, false) => format!("if (unlikely({condition})) {{"),
            (false, true) => format!("if (!unlikely(!{condition})) {{"),
            _ => format!("if ({condition}) {{"),
        });
        self.body(yes);
        if !no.is_empty() {
            self.line("} else {");
        }
        self.body(no);
        self.line("}");
    }

    fn block(&mut self, label: Label, body: &[Stmt]) {
        // C++ forbids a jump past a declaration. C does not, and clang limits how deep braces nest.
        if self.dialect == Dialect::Cuda {
            self.line("{");
            self.body(body);
            self.line("}");
        } else {
            self.body(body);
        }
        self.land("after", label);
    }

    fn repeat(&mut self, label: Label, body: &[Stmt]) {
        self.loops.push(label);
        self.line("for (;;) {{");
        self.body(body);
        match self.jumps.remove(&("again", label)) {
            true => self.line(format!("}} again{}:; }}", label.index())),
            false => self.line("}}"),
        }
        self.loops.pop();
        self.land("after", label);
    }

    fn jump(&mut self, kind: &'static str, label: Label) -> String {
        self.jumps.insert((kind, label));
        format!("goto {kind}{};", label.index())
    }

    fn land(&mut self, kind: &'static str, label: Label) {
        if self.jumps.remove(&(kind, label)) {
            self.line(format!("{kind}{}:;", label.index()));
        }
    }
}
