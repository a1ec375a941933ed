//! Makes sure that all the lanes of a group or subgroup reach its barriers and shuffles together.
//!
//! A graph says what each value, and the reaching of each statement, depends on. A barrier that
//! depends on something that differs between lanes is refused. A read of changing memory at one
//! index could differ too, if it races with a write; where a barrier depends on one, it is *settled*:
//! rewritten so that all the lanes get the same answer.

mod choice;

use rustc_hash::FxHashMap;

use super::address::Addresses;
use super::compose::{Compose, alias};
use crate::footprint::{Scope, contains};
use crate::{
    Atomic, Binary, Builder, Builtin, Error, Function, Kernel, Label, Memory, MemoryId, Op, Stmt,
    Value, Variable,
};

/// Refuses a kernel whose lanes could miss each other, and settles the reads that decide it.
pub(super) fn enforce(kernel: &mut Kernel, lanes: u32, subgroup: u32) -> Result<(), Error> {
    if !contains(kernel, |stmt| Scope::of(stmt).is_some()) {
        return Ok(());
    }
    let mut graph = Graph {
        kernel,
        addresses: Addresses::new(kernel),
        subgroup,
        one_subgroup: lanes == subgroup,
        sources: FxHashMap::default(),
        ramps: FxHashMap::default(),
        meetings: Vec::new(),
        points: 0,
    };
    for (body, index) in kernel.bodies().zip(0..) {
        graph.body(body, Node::Entry(Function(index)));
    }
    let settled = graph.check()?;
    let mut scratch = None;
    Builder::rewrite(kernel, |builder, stmt| match stmt {
        Stmt::Let(value, op) if settled.contains_key(&value) => {
            let known = match settled[&value] {
                Scope::Group => settle_in_group(builder, op, &mut scratch),
                Scope::Subgroup => {
                    let (own, first) = (builder.op(op), builder.constant(0_u32));
                    builder.op(Op::Shuffle(own, first))
                }
            };
            alias(builder, value, known);
        }
        _ => builder.push(stmt),
    });
    Ok(())
}

/// Reads while no lane of the group can write. Other groups can write to a buffer at any time, so
/// there one lane reads for all.
fn settle_in_group(builder: &mut Builder, read: Op, scratch: &mut Option<MemoryId>) -> Value {
    let only_reads = |stmt: &&Stmt| matches!(stmt, Stmt::Let(_, op) if !op.has_effect());
    let mut earlier = builder.kernel().body.iter().rev().skip_while(only_reads);
    if earlier.next() != Some(&Stmt::Barrier) {
        builder.push(Stmt::Barrier);
    }
    let value = match read {
        Op::Load(_, memory, _) | Op::Atomic(_, memory, ..)
            if matches!(builder.kernel().memory(memory), Memory::Shared { .. }) =>
        {
            builder.op(read)
        }
        _ => {
            let scratch =
                *scratch.get_or_insert_with(|| builder.memory(Memory::Shared { bytes: 8 }));
            let lane = builder.builtin(Builtin::Lane);
            let first = builder.with(Binary::Eq, lane, 0);
            builder.when(first, |builder| {
                let value = builder.op(read);
                builder.store_at(scratch, 0, value);
            });
            builder.push(Stmt::Barrier);
            builder.load_at(builder.kernel().result_type(read), scratch, 0)
        }
    };
    builder.push(Stmt::Barrier);
    value
}

/// Something that may differ between lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Value),
    Variable(Variable),
    Private(MemoryId),
    /// Whether a function is running.
    Entry(Function),
    /// Whether some point is reached.
    Point(u32),
    /// Differs between lanes.
    Lanes,
}

/// What a node depends on.
#[derive(Default)]
struct Sources {
    /// What must be the same in a whole group for the node to be.
    group: Vec<Node>,
    /// The same for a subgroup, where less is enough.
    subgroup: Option<Vec<Node>>,
    races: bool,
}

/// The jumps that leave a body, with the points that they leave from.
type Jumps = Vec<(Label, bool, Node)>;

struct Graph<'a> {
    kernel: &'a Kernel,
    addresses: Addresses,
    subgroup: u32,
    one_subgroup: bool,
    sources: FxHashMap<Node, Sources>,
    /// The values that are the lane plus multiples of the subgroup's size, with those multiples.
    ramps: FxHashMap<Value, Vec<Node>>,
    meetings: Vec<(Scope, Node)>,
    points: u32,
}

impl Graph<'_> {
    fn depend(&mut self, node: Node, on: impl IntoIterator<Item = Node>) {
        self.sources.entry(node).or_default().group.extend(on);
    }

    fn point(&mut self, on: impl IntoIterator<Item = Node>) -> Node {
        self.points += 1;
        self.depend(Node::Point(self.points), on);
        Node::Point(self.points)
    }

    fn body(&mut self, body: &[Stmt], mut here: Node) -> Jumps {
        let mut all = Vec::new();
        for stmt in body {
            let jumps = self.stmt(stmt, here);
            if !jumps.is_empty() {
                here = self.point(jumps.iter().map(|jump| jump.2).chain([here]));
                all.extend(jumps);
            }
        }
        all
    }

    fn stmt(&mut self, stmt: &Stmt, here: Node) -> Jumps {
        self.meetings
            .extend(Scope::of(stmt).map(|scope| (scope, here)));
        let mut jumps = Vec::new();
        match *stmt {
            Stmt::Let(value, op) => self.value(value, op, here),
            Stmt::Set(variable, value) => {
                self.depend(Node::Variable(variable), [Node::Value(value)])
            }
            Stmt::Store(memory, index, value) => {
                let on = [Node::Value(index), Node::Value(value), here];
                self.depend(Node::Private(memory), on);
            }
            Stmt::If(condition, ..) => {
                let inside = self.point([here, Node::Value(condition)]);
                jumps.extend(stmt.bodies().flat_map(|body| self.body(body, inside)));
            }
            Stmt::Block(label, ref body) => {
                jumps = self.body(body, here);
                jumps.retain(|jump| jump.0 != label);
            }
            Stmt::Loop(label, ref body) => {
                let head = self.point([here]);
                jumps = self.body(body, head);
                let exits = jumps
                    .iter()
                    .filter(|jump| (jump.0, jump.1) != (label, true));
                self.depend(head, exits.map(|jump| jump.2));
                jumps.retain(|jump| jump.0 != label);
            }
            Stmt::Break(label) => jumps.push((label, false, here)),
            Stmt::Continue(label) => jumps.push((label, true, here)),
            Stmt::Call(function) => self.depend(Node::Entry(function), [here]),
            _ => {}
        }
        jumps
    }

    fn value(&mut self, value: Value, op: Op, here: Node) {
        let mut sources = Sources::default();
        op.for_each_operand(|operand| sources.group.push(Node::Value(operand)));
        match op {
            Op::Get(variable) => sources.group.push(Node::Variable(variable)),
            Op::Load(_, memory, _) => match self.kernel.memory(memory) {
                Memory::Private { .. } => sources.group.push(Node::Private(memory)),
                memory => sources.races = memory.is_writable(),
            },
            Op::Atomic(Atomic::Load, ..) | Op::Builtin(Builtin::Abandoned) => sources.races = true,
            Op::Atomic(..) | Op::Builtin(Builtin::Lane) => sources.group.push(Node::Lanes),
            Op::Builtin(Builtin::Subgroup) => {
                sources.group.push(Node::Lanes);
                sources.subgroup = Some(Vec::new());
            }
            Op::Ballot(_) => sources.subgroup = Some(Vec::new()),
            Op::Shuffle(_, lane) => sources.subgroup = Some(vec![Node::Value(lane)]),
            Op::Binary(op, a, b) => sources.subgroup = self.step(op, a, b),
            _ => {}
        }
        if sources.races {
            sources.group.push(here);
        }
        if let Some(multiples) = self.ramp(op) {
            self.ramps.insert(value, multiples);
        }
        self.sources.insert(Node::Value(value), sources);
    }

    fn is_multiple(&self, value: Value) -> bool {
        self.addresses.of(value).alignment() >= self.subgroup.ilog2()
    }

    /// What `ramp` depends on within a subgroup apart from the lane, and `other`.
    fn with_ramp(&self, ramp: Value, other: Value) -> Option<Vec<Node>> {
        Some([self.ramps.get(&ramp)?.as_slice(), &[Node::Value(other)]].concat())
    }

    fn ramp(&self, op: Op) -> Option<Vec<Node>> {
        match op {
            Op::Builtin(Builtin::Lane) if self.subgroup.is_power_of_two() => Some(Vec::new()),
            Op::Cast(ty, a) if ty.is_integer() && !ty.is_signed() => self.ramps.get(&a).cloned(),
            Op::Binary(Binary::Add, a, b) if self.is_multiple(b) => self.with_ramp(a, b),
            Op::Binary(Binary::Add, a, b) if self.is_multiple(a) => self.with_ramp(b, a),
            _ => None,
        }
    }

    /// If an operation on a ramp changes only between subgroups, what else it depends on.
    fn step(&self, op: Binary, a: Value, b: Value) -> Option<Vec<Node>> {
        let number = |value| Some(self.kernel.constant(value)?.bits() as u32);
        let ends_subgroup = |value| number(value).is_some_and(|n| !n % self.subgroup == 0);
        let drops_lane = |amount| amount % self.kernel.ty(a).bits() >= self.subgroup.ilog2();
        let (ramp_first, ramp_second) = match op {
            Binary::Div | Binary::And => (self.is_multiple(b), false),
            Binary::Shr => (number(b).is_some_and(drops_lane), false),
            Binary::Lt => (self.is_multiple(b), ends_subgroup(a)),
            Binary::Le => (ends_subgroup(b), self.is_multiple(a)),
            _ => (false, false),
        };
        let first = self.with_ramp(a, b).filter(|_| ramp_first);
        first.or_else(|| self.with_ramp(b, a).filter(|_| ramp_second))
    }

    /// Follows each meeting to its sources, and gives the reads to settle.
    fn check(mut self) -> Result<FxHashMap<Value, Scope>, Error> {
        let mut pending = std::mem::take(&mut self.meetings);
        pending.retain(|&(scope, _)| scope == Scope::Group || self.subgroup > 1);
        // Barriers come off first, so that a node is settled for the widest scope that needs it.
        pending.sort_by_key(|&(scope, _)| scope);
        let (mut seen, mut settled) = (FxHashMap::default(), FxHashMap::default());
        while let Some((scope, node)) = pending.pop() {
            if node == Node::Lanes {
                return Err(refusal(scope));
            }
            let (None, Some(sources)) = (seen.insert(node, scope), self.sources.get(&node)) else {
                continue;
            };
            if let (Node::Value(value), true) = (node, sources.races) {
                settled.insert(value, scope);
            }
            if let Node::Variable(variable) = node {
                let conditions = choice::conditions(self.kernel, variable).into_iter();
                pending.extend(conditions.map(|condition| (scope, Node::Value(condition))));
            }
            let on = match &sources.subgroup {
                Some(less) if scope == Scope::Subgroup || self.one_subgroup => less,
                _ => &sources.group,
            };
            pending.extend(on.iter().map(|&node| (scope, node)));
        }
        Ok(settled)
    }
}

fn refusal(scope: Scope) -> Error {
    let (what, whole) = match scope {
        Scope::Group => ("barrier", "group"),
        Scope::Subgroup => ("subgroup operation", "subgroup"),
    };
    Error::Refused(format!(
        "a {what} is under a condition that may differ between the lanes of a {whole}, so it could \
         hang: move it out of that branch or loop, and let no lane return before it"
    ))
}
