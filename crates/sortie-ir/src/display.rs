//! Prints a kernel as text, for dumps and tests.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use crate::{Kernel, Memory, Op, Scalar, Stmt, Type, Value};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (ty, bits) = (self.ty(), self.bits());
        match ty {
            Type::Bool => write!(f, "{}", bits == 1),
            Type::F32 => write!(f, "{:?}{ty}", f32::from_bits(bits as u32)),
            Type::F64 => write!(f, "{:?}{ty}", f64::from_bits(bits as u64)),
            _ if ty.is_signed() => write!(f, "{}{ty}", self.signed()),
            _ => write!(f, "{bits}{ty}"),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let narrow = if self.narrow { " narrow" } else { "" };
        let fast_math = if self.fast_math { " fast_math" } else { "" };
        writeln!(
            f,
            "kernel {} {:?}{narrow}{fast_math}",
            self.name, self.shape
        )?;
        for (index, memory) in self.memories.iter().enumerate() {
            match memory {
                Memory::Private { ty, len } => writeln!(f, "m{index}: Private [{ty}; {len}]")?,
                Memory::Constant { ty, elements } => {
                    writeln!(f, "m{index}: Constant {ty} {elements:?}")?;
                }
                _ => writeln!(f, "m{index}: {memory:?}")?,
            }
        }
        for (variable, label) in BTreeMap::from_iter(&self.renewed) {
            let ty = self.variables[variable.index()];
            writeln!(f, "x{}: {ty} in l{}", variable.0, label.0)?;
        }
        for (index, body) in self.functions.iter().enumerate() {
            write!(f, "f{index} ")?;
            self.write_body(f, body, 0)?;
            writeln!(f)?;
        }
        self.write_body(f, &self.body, 0)
    }
}

impl Kernel {
    fn write_body(&self, f: &mut Formatter, body: &[Stmt], indent: usize) -> fmt::Result {
        writeln!(f, "{{")?;
        for stmt in body {
            write!(f, "{:1$}", "", indent + 2)?;
            self.write_head(f, stmt)?;
            for (index, body) in stmt.bodies().enumerate() {
                if index == 0 || !body.is_empty() {
                    f.write_str(if index == 0 { " " } else { " else " })?;
                    self.write_body(f, body, indent + 2)?;
                }
            }
            writeln!(f)?;
        }
        write!(f, "{:indent$}}}", "")
    }

    /// Writes a statement without its nested bodies.
    pub(crate) fn write_head(&self, f: &mut impl fmt::Write, stmt: &Stmt) -> fmt::Result {
        match stmt {
            Stmt::Let(value, op) => {
                write!(f, "v{}: {} = ", value.0, self.ty(*value))?;
                write_op(f, *op)
            }
            Stmt::Set(variable, _) => write!(f, "set x{}", variable.0),
            Stmt::Store(memory, ..) => write!(f, "store m{}", memory.0),
            Stmt::If(..) => write!(f, "if"),
            Stmt::Block(label, _) => write!(f, "block l{}", label.0),
            Stmt::Loop(label, _) => write!(f, "loop l{}", label.0),
            Stmt::Break(label) => write!(f, "break l{}", label.0),
            Stmt::Continue(label) => write!(f, "continue l{}", label.0),
            Stmt::Call(function) => write!(f, "call f{}", function.0),
            Stmt::Fault(site, _) => write!(f, "fault s{}", site.0),
            Stmt::Blame(_) => write!(f, "blame"),
            Stmt::GiveUp(memory) => write!(f, "give_up m{}", memory.0),
            Stmt::Print(site, _) => write!(f, "print s{}", site.0),
            Stmt::Barrier => write!(f, "barrier"),
            Stmt::SubgroupBarrier => write!(f, "subgroup_barrier"),
            Stmt::Fence => write!(f, "fence"),
            Stmt::Unreachable => write!(f, "unreachable"),
        }?;
        let mut result = Ok(());
        stmt.for_each_operand(|value| result = result.and(self.write_operand(f, value)));
        result
    }

    fn write_operand(&self, f: &mut impl fmt::Write, value: Value) -> fmt::Result {
        match self.constant(value) {
            Some(scalar) => write!(f, " {scalar}"),
            None => write!(f, " v{}", value.0),
        }
    }
}

fn write_op(f: &mut impl fmt::Write, op: Op) -> fmt::Result {
    match op {
        Op::Unary(op, _) => write!(f, "{op:?}"),
        Op::Binary(op, ..) => write!(f, "{op:?}"),
        Op::MulAdd(..) => write!(f, "MulAdd"),
        Op::Rounded(op, ..) => write!(f, "Rounded {op:?}"),
        Op::Select(..) => write!(f, "Select"),
        Op::Cast(..) => write!(f, "Cast"),
        Op::Bitcast(..) => write!(f, "Bitcast"),
        Op::Builtin(builtin) => write!(f, "{builtin:?}"),
        Op::Get(variable) => write!(f, "Get x{}", variable.0),
        Op::Load(_, memory, _) => write!(f, "Load m{}", memory.0),
        Op::Atomic(op, memory, ..) => write!(f, "Atomic {op:?} m{}", memory.0),
        Op::Shuffle(..) => write!(f, "Shuffle"),
        Op::Ballot(_) => write!(f, "Ballot"),
    }
}
