//! Prints a module: its declarations, its functions and its entry point.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::control::Construct;
use super::expression::holder;
use super::memory::Arrays;
use super::sums::Sums;
use super::{Features, Layout, library};
use crate::emit::scopes;
use crate::footprint::Footprints;
use crate::{Dialect, Kernel, Program, Stmt, Type, Variable};

/// The deepest indentation, beyond which the spaces would outweigh the code.
const DEEPEST: usize = 24;

pub(super) struct Printer<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub features: Features,
    pub footprints: Footprints,
    pub arrays: Arrays,
    pub sums: Sums,
    /// The variables of each body of the current function that is yet to be printed.
    pub declarations: std::vec::IntoIter<Vec<Variable>>,
    /// The lines that go at the start of the current function.
    pub preamble: BTreeSet<String>,
    /// The WGSL loops around the current statement.
    pub constructs: Vec<Construct>,
    /// Whether a buffer that lanes pass data through may have been used since the last barrier.
    pub unshown: bool,
    pub depth: usize,
    pub text: String,
}

/// A program's source.
pub(super) fn source(program: &Program, layout: &Layout) -> String {
    let Dialect::Wgsl(features) = program.dialect else {
        panic!("the program was not made for WGSL");
    };
    let kernel = &program.kernel;
    let footprints = Footprints::new(kernel);
    let mut printer = Printer {
        program,
        kernel,
        features,
        arrays: Arrays::new(program, features, layout, &footprints),
        footprints,
        sums: Sums::default(),
        declarations: Vec::new().into_iter(),
        preamble: BTreeSet::new(),
        constructs: Vec::new(),
        unshown: false,
        depth: 0,
        text: String::new(),
    };
    printer.declare_memories(layout);
    for function in printer.footprints.called.clone() {
        let name = format!("function{}", function.index());
        printer.unshown = !printer.arrays.passing.is_empty();
        printer.function(&name, &kernel.functions[function.index()]);
    }
    printer.unshown = false;
    printer.function("run", &kernel.body);
    printer.entry();
    library::link(printer.text, features)
}

impl Printer<'_> {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let indent = "  ".repeat(self.depth.min(DEEPEST));
        let _ = writeln!(self.text, "{indent}{}", line.as_ref());
    }

    pub fn holder(&self, ty: Type) -> &'static str {
        holder(ty, self.features)
    }

    fn function(&mut self, name: &str, body: &[Stmt]) {
        self.line(format!("\nfn {name}() {{"));
        self.declarations = scopes::declarations(body).into_iter();
        let start = self.text.len();
        self.body(body, &[]);
        let lines = std::mem::take(&mut self.preamble).into_iter();
        let lines = String::from_iter(lines.map(|line| format!("  {line}\n")));
        self.text.insert_str(start, &lines);
        self.line("}");
    }

    /// A fault is recorded here, once, since drivers would copy the recorder to every check.
    fn entry(&mut self) {
        let (lanes, name) = (self.program.lanes, &self.kernel.name);
        let groups = self.arrays.block_word(self.program.groups_at());
        let record = self
            .program
            .recorder
            .filter(|function| self.footprints.called.contains(function));
        let record =
            record.map(|function| format!("  if faulted {{ function{}(); }}\n", function.index()));
        self.line(format!(
            "
var<private> lane: u32;
var<private> group: u32;
// The driver cannot know that this is zero, so it cannot rewrite what depends on it.
var<private> zero: u32;
var<private> stopped: bool;
var<private> faulted: bool;

@compute @workgroup_size({lanes})
fn {name}(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) size: vec3<u32>) {{
  lane = index;
  group = id.x + id.y * size.x;
  zero = {groups} >> 31u;
  if id.x + id.y * size.x < {groups} {{ run(); }}
{}}}",
            record.unwrap_or_default()
        ));
    }
}
