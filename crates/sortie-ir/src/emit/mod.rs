//! Prints a finished kernel as CUDA C or OpenCL C.
//!
//! The dialects differ mostly in a preamble of macros, so one printer serves them all. The source
//! includes no header, and the only name in it that the printer did not make is the entry point's.

mod collective;
mod expression;
pub(crate) mod inlining;
pub(crate) mod scopes;
mod statement;
mod storage;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::footprint::{Footprint, Footprints, contains};
use crate::{Dialect, Function, Kernel, Label, MemoryId, Program, Stmt, Variable};

/// The deepest indentation, beyond which the spaces would outweigh the code.
const DEEPEST: usize = 24;

/// The name of a kernel's entry point, which no keyword or built-in function has.
pub(crate) fn entry_name(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    "sortie_"
        .chars()
        .chain(name.chars().map(keep).take(48))
        .collect()
}

/// A program's source.
pub(crate) fn source(program: &Program) -> String {
    let fusing = match (program.dialect, program.kernel.fast_math) {
        (Dialect::Cuda, _) => "",
        (_, true) => "#pragma OPENCL FP_CONTRACT ON\n",
        (_, false) => "#pragma OPENCL FP_CONTRACT OFF\n",
    };
    let [language, extras] = match program.dialect {
        Dialect::Cuda if program.starts_early => [include_str!("cuda.h"), include_str!("early.h")],
        Dialect::Cuda => [include_str!("cuda.h"), ""],
        Dialect::OpenClPtx => [include_str!("opencl.h"), include_str!("ptx.h")],
        _ => [include_str!("opencl.h"), include_str!("portable.h")],
    };
    let meets = program.lanes > 1 && contains(&program.kernel, |stmt| *stmt == Stmt::Barrier);
    let barriers = if meets { "#define BARRIERS\n" } else { "" };
    let access = include_str!("access.h");
    [
        fusing,
        language,
        extras,
        barriers,
        access,
        "\n",
        &definitions(program),
    ]
    .concat()
}

/// What follows the preamble.
pub(crate) fn definitions(program: &Program) -> String {
    let kernel = &program.kernel;
    let footprints = Footprints::new(kernel);
    let mut used = vec![false; kernel.values.len()];
    kernel.walk(|stmt| stmt.for_each_operand(|value| used[value.index()] = true));
    let mut printer = Printer {
        program,
        kernel,
        dialect: program.dialect,
        subgroup: program.subgroup,
        whole: footprints.of(&kernel.body),
        frame: storage::frame(kernel, &footprints),
        apart: inlining::kept_apart(kernel, &footprints),
        footprints,
        used,
        function: None,
        declarations: Vec::new().into_iter(),
        hoisted: Vec::new(),
        loops: Vec::new(),
        jumps: FxHashSet::default(),
        depth: 0,
        text: String::new(),
    };
    printer.declare_globals();
    for function in printer.footprints.called.clone() {
        printer.function(function);
    }
    printer.entry();
    printer.text
}

struct Printer<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    dialect: Dialect,
    subgroup: u32,
    footprints: Footprints,
    whole: Footprint,
    frame: BTreeSet<MemoryId>,
    /// The functions that the driver must not inline.
    apart: BTreeSet<Function>,
    /// Whether each value is an operand of anything.
    used: Vec<bool>,
    /// The function being printed, unless it is the entry point.
    function: Option<Function>,
    /// The variables of each of its bodies that is yet to be printed.
    declarations: std::vec::IntoIter<Vec<Variable>>,
    /// The declarations that go at its start.
    hoisted: Vec<String>,
    loops: Vec<Label>,
    /// The C labels that have been jumped to and not yet printed.
    jumps: FxHashSet<(&'static str, Label)>,
    depth: usize,
    text: String,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text
            .extend(std::iter::repeat_n("  ", self.depth.min(DEEPEST)));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    /// Whether a function returns `true` when its lane has stopped.
    fn returns_stop(&self, function: Function) -> bool {
        self.dialect != Dialect::Cuda && self.footprints.function(function).stops
    }

    fn outermost_body(&mut self, body: &[Stmt]) {
        self.declarations = scopes::declarations(body).into_iter();
        let start = self.text.len();
        self.body(body);
        let lines = self.hoisted.chunks(8).map(|line| line.join(" "));
        let lines = String::from_iter(lines.map(|line| format!("  {line}\n")));
        self.text.insert_str(start, &lines);
        self.hoisted.clear();
    }

    /// Declares a local, and gives what to assign it by. In OpenCL C that is done at the start of
    /// the function: clang sends a jump out of a scope with locals through a switch, which NVIDIA's
    /// version leaves in the loops.
    fn declare(&mut self, ty: &str, name: String) -> String {
        if self.dialect == Dialect::Cuda {
            return format!("{ty} {name}");
        }
        self.hoisted.push(format!("{ty} {name};"));
        name
    }

    fn function(&mut self, function: Function) {
        self.function = Some(function);
        let cold = self.function == self.program.recorder || self.apart.contains(&function);
        let linkage = if cold { "COLD" } else { "FUNCTION" };
        let (result, end) = match self.returns_stop(function) {
            true => ("bool", "  return false;\n}\n"),
            false => ("void", "}\n"),
        };
        self.line(format!(
            "{linkage} {result} {} {{",
            self.signature(function)
        ));
        self.outermost_body(&self.kernel.functions[function.index()]);
        self.line(end);
    }

    fn entry(&mut self) {
        self.function = None;
        let (lanes, name) = (self.program.lanes, &self.kernel.name);
        self.line(format!(
            "KERNEL({lanes}) void {name}(\n    {}) {{",
            self.entry_parameters()
        ));
        self.depth = 1;
        if self.program.starts_early {
            self.line("take_turn(block);");
        }
        self.declare_locals();
        if lanes == 1 && self.dialect == Dialect::OpenCl {
            // PoCL 7 may run a lone lane's loops twice, unless they seem to depend on the lane.
            self.line("if (LANE != 0u) return;");
        }
        self.depth = 0;
        self.outermost_body(&self.kernel.body);
        self.line("}");
    }
}
