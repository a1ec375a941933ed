//! Turns a graph back into a structured body.
//!
//! A block with one way in is written where that way is. Any other is a *follower*: it is written
//! after a labelled block that holds all its ways in. What comes after a loop follows the loop.

use rustc_hash::FxHashMap;

use super::doom;
use super::flow::Flow;
use super::graph::{Exit, Graph};
use crate::{Body, Builder, Label, Op, Shape, Stmt, Unary, Value, Variable};

/// How deep `else` may nest, since drivers' parsers have limits.
const DEEPEST_ELSE: usize = 24;

/// The body that a graph stands for, with values, variables and labels from `out`.
pub(super) fn export(mut graph: Graph, out: &mut Builder) -> Body {
    if graph.source.shape != Shape::Items {
        doom::unshare(&mut graph);
    }
    let flow = Flow::of(&mut graph);
    graph.demote(|defined, used| {
        let innermost = flow.loops_around(defined).next();
        innermost.is_some_and(|around| !around.contains(used))
    });
    let count = graph.blocks.len();
    let mut exporter = Exporter {
        doomed: doom::doomed(&graph),
        followers: vec![Vec::new(); count],
        loop_followers: vec![Vec::new(); count],
        labels: vec![None; count],
        turns: FxHashMap::default(),
        weights: (0..count).map(|block| graph.size([block])).collect(),
        values: vec![None; graph.notes.len()],
        variables: FxHashMap::default(),
        carriers: FxHashMap::default(),
        uses: FxHashMap::default(),
        end: out.label(),
        graph: &graph,
        flow: &flow,
        out,
    };
    exporter.place();
    let body = vec![Stmt::Block(exporter.end, exporter.tree(0))];
    exporter.tidy(body, None, 0)
}

struct Exporter<'a> {
    graph: &'a Graph<'a>,
    flow: &'a Flow,
    out: &'a mut Builder,
    doomed: Vec<bool>,
    /// In order, the blocks that follow each block's exit.
    followers: Vec<Vec<usize>>,
    /// In order, the blocks that follow each header's loop.
    loop_followers: Vec<Vec<usize>>,
    /// What to break out of to reach each follower.
    labels: Vec<Option<Label>>,
    /// The label of each header's loop.
    turns: FxHashMap<usize, Label>,
    /// The size of what is written in each block's place.
    weights: Vec<usize>,
    values: Vec<Option<Value>>,
    variables: FxHashMap<Variable, Variable>,
    /// The variable that carries each parameter.
    carriers: FxHashMap<Value, Variable>,
    /// How many breaks name each label.
    uses: FxHashMap<Label, usize>,
    end: Label,
}

impl Exporter<'_> {
    fn place(&mut self) {
        for block in (1..self.graph.blocks.len()).rev() {
            let mut parent = self.flow.dominators[block];
            let around = self.flow.loops_around(parent);
            let left = around.take_while(|around| !around.contains(block)).last();
            let ways_in = self.flow.sources[block].len() - usize::from(self.flow.is_header(block));
            let left = left.filter(|_| !self.doomed[block] || ways_in > 1);
            if let Some(left) = left {
                parent = left.header;
                self.loop_followers[parent].insert(0, block);
            } else if ways_in > 1 {
                self.followers[parent].insert(0, block);
            }
            if left.is_some() || ways_in > 1 {
                self.labels[block] = Some(self.out.label());
            }
            self.weights[parent] += self.weights[block];
        }
    }

    /// A block and all that is written in its place.
    fn tree(&mut self, block: usize) -> Body {
        let (mut body, mut next) = (Vec::new(), Some(block));
        while let Some(block) = next {
            next = match self.flow.is_header(block) {
                true => self.whole_loop(block, &mut body),
                false => self.block(block, &mut body),
            };
        }
        body
    }

    /// Writes a loop, and gives the block to write next.
    fn whole_loop(&mut self, header: usize, body: &mut Body) -> Option<usize> {
        let followers = std::mem::take(&mut self.loop_followers[header]);
        let first = followers.first().and_then(|&first| self.labels[first]);
        let label = first.unwrap_or_else(|| self.out.label());
        self.turns.insert(header, label);
        let mut inner = Vec::new();
        if let Some(next) = self.block(header, &mut inner) {
            inner.extend(self.tree(next));
        }
        self.follow(Stmt::Loop(label, inner), &followers, body)
    }

    /// Writes `inner`, which leads to the first follower, and the followers but the last.
    fn follow(&mut self, mut inner: Stmt, followers: &[usize], body: &mut Body) -> Option<usize> {
        for pair in followers.windows(2) {
            let mut nested = vec![inner];
            nested.extend(self.tree(pair[0]));
            inner = Stmt::Block(self.labels[pair[1]]?, nested);
        }
        body.push(inner);
        followers.last().copied()
    }

    /// Writes a block, and gives the block to write next.
    fn block(&mut self, block: usize, body: &mut Body) -> Option<usize> {
        for &param in &self.graph.blocks[block].params {
            body.push(Stmt::Let(self.value(param), Op::Get(self.carrier(param))));
        }
        for stmt in &self.graph.blocks[block].stmts {
            body.push(self.renamed(stmt));
        }
        let followers = std::mem::take(&mut self.followers[block]);
        let Some(&first) = followers.first() else {
            return self.exit(block, body);
        };
        let mut inner = Vec::new();
        if let Some(next) = self.exit(block, &mut inner) {
            inner.extend(self.tree(next));
        }
        self.follow(Stmt::Block(self.labels[first]?, inner), &followers, body)
    }

    fn exit(&mut self, block: usize, body: &mut Body) -> Option<usize> {
        match self.graph.blocks[block].exit {
            Exit::Jump(target, ref arguments) => {
                for (&param, &argument) in self.graph.blocks[target].params.iter().zip(arguments) {
                    body.push(Stmt::Set(self.carrier(param), self.value(argument)));
                }
                if target > block {
                    return self.go_to(target, body);
                }
                body.push(Stmt::Continue(self.turns[&target]));
            }
            Exit::Branch(condition, yes, no) => {
                // Only the lighter arm is nested, which keeps a run of checks flat.
                let nest_yes = self.weight(yes) <= self.weight(no);
                let (nested, flat) = if nest_yes { (yes, no) } else { (no, yes) };
                let mut arm = Vec::new();
                if self.go_to(nested, &mut arm).is_some() {
                    arm = self.tree(nested);
                }
                let condition = self.value(condition);
                body.push(match nest_yes {
                    true => Stmt::If(condition, arm, Vec::new()),
                    false => Stmt::If(condition, Vec::new(), arm),
                });
                return self.go_to(flat, body);
            }
            Exit::Stop(ref stmt) => body.push(self.renamed(stmt)),
            Exit::Return => body.push(self.leave(self.end)),
        }
        None
    }

    fn weight(&self, arm: usize) -> (bool, usize) {
        let size = match self.graph.blocks[arm].exit {
            Exit::Stop(_) => 0,
            _ if self.labels[arm].is_some() => 1,
            _ => 1 + self.weights[arm],
        };
        (!self.doomed[arm], size)
    }

    /// Breaks to a follower, or gives the block to write here.
    fn go_to(&mut self, target: usize, body: &mut Body) -> Option<usize> {
        let Some(label) = self.labels[target] else {
            return Some(target);
        };
        body.push(self.leave(label));
        None
    }

    fn leave(&mut self, label: Label) -> Stmt {
        *self.uses.entry(label).or_default() += 1;
        Stmt::Break(label)
    }

    fn renamed(&mut self, stmt: &Stmt) -> Stmt {
        let mut stmt = stmt.clone();
        stmt.map_operands(|value| self.value(value));
        if let Stmt::Set(variable, _) | Stmt::Let(_, Op::Get(variable)) = &mut stmt {
            let ty = self.graph.pool.kernel().variables[variable.index()];
            let slot = self.variables.entry(*variable);
            *variable = *slot.or_insert_with(|| self.out.variable(ty));
        }
        if let Stmt::Let(value, _) = &mut stmt {
            *value = self.value(*value);
        }
        stmt
    }

    fn value(&mut self, value: Value) -> Value {
        *self.values[value.index()].get_or_insert_with(|| match self.graph.scalar(value) {
            Some(scalar) => self.out.constant(scalar),
            None => self.out.value(self.graph.ty(value)),
        })
    }

    fn carrier(&mut self, param: Value) -> Variable {
        let slot = self.carriers.entry(param);
        *slot.or_insert_with(|| self.out.variable(self.graph.ty(param)))
    }

    /// Replaces breaks with `else`, and drops the blocks that then have none. `end` is a jump that
    /// means the same as reaching the end of this body.
    fn tidy(&mut self, mut body: Body, end: Option<&Stmt>, depth: usize) -> Body {
        if end.is_some()
            && body.last() == end
            && let Some(Stmt::Break(label)) = body.pop()
        {
            *self.uses.entry(label).or_default() -= 1;
        }
        let (mut tidied, mut rest) = (Vec::with_capacity(body.len()), body.into_iter());
        while let Some(stmt) = rest.next() {
            match stmt {
                Stmt::If(mut condition, mut yes, mut no) => {
                    let arm = yes.last().or(no.last());
                    let ends = end.is_some() && arm == end && depth < DEEPEST_ELSE;
                    if ends {
                        *(if yes.is_empty() { &mut yes } else { &mut no }) =
                            rest.by_ref().collect();
                    }
                    let end = end.filter(|_| ends);
                    let mut arms = [yes, no].map(|arm| self.tidy(arm, end, depth + 1));
                    if arms[0].is_empty() {
                        let opposite = self.out.value(crate::Type::Bool);
                        tidied.push(Stmt::Let(opposite, Op::Unary(Unary::Not, condition)));
                        condition = opposite;
                        arms.reverse();
                    }
                    let [yes, no] = arms;
                    tidied.push(Stmt::If(condition, yes, no));
                }
                Stmt::Block(label, inner) => {
                    let inner = self.tidy(inner, Some(&Stmt::Break(label)), depth + 1);
                    let leaves = inner.last().is_some_and(Stmt::leaves);
                    match self.uses.get(&label) {
                        Some(1..) => tidied.push(Stmt::Block(label, inner)),
                        _ if leaves && rest.len() > 0 => tidied.push(Stmt::Block(label, inner)),
                        _ => tidied.extend(inner),
                    }
                }
                Stmt::Loop(label, inner) => {
                    let inner = self.tidy(inner, Some(&Stmt::Continue(label)), depth + 1);
                    tidied.push(Stmt::Loop(label, inner));
                }
                _ => tidied.push(stmt),
            }
        }
        tidied
    }
}
