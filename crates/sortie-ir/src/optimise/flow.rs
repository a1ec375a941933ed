//! The order, dominators and loops of a graph.

use super::graph::{Exit, Graph};

impl Graph<'_> {
    /// Drops the blocks that cannot be reached, and numbers the rest so that only a jump from a
    /// latch goes backwards. Gives the ways into each block, in order.
    pub fn sort(&mut self) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.blocks.len()];
        let mut finished = Vec::with_capacity(self.blocks.len());
        let mut stack = vec![(0, self.blocks[0].exit.targets())];
        while let Some((block, targets)) = stack.last_mut() {
            match targets.next_back() {
                Some(target) if std::mem::replace(&mut seen[target], true) => {}
                Some(target) => stack.push((target, self.blocks[target].exit.targets())),
                None => {
                    finished.push(*block);
                    stack.pop();
                }
            }
        }
        finished.reverse();
        let mut numbers = vec![0; self.blocks.len()];
        for (number, &block) in finished.iter().enumerate() {
            numbers[block] = number;
        }
        let mut sources = vec![Vec::new(); finished.len()];
        let renumber = |block: usize| {
            let mut moved = std::mem::take(&mut self.blocks[block]);
            moved.exit.map_targets(|target| {
                sources[numbers[target]].push(numbers[block]);
                numbers[target]
            });
            moved
        };
        self.blocks = finished.into_iter().map(renumber).collect();
        sources
    }
}

/// Whether a block of a sorted graph, with these ways in, is a header.
pub(super) fn is_header(block: usize, sources: &[usize]) -> bool {
    sources.last().is_some_and(|&latch| latch >= block)
}

/// A loop of a graph.
pub(super) struct Loop {
    pub header: usize,
    pub entry: usize,
    pub latch: usize,
    /// The loop around it.
    pub parent: Option<usize>,
    /// In order: the blocks from which it can turn again, and the stops that they branch to.
    pub blocks: Vec<usize>,
}

impl Loop {
    pub fn contains(&self, block: usize) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

/// A step of a walk over the tree of dominators.
#[derive(Clone, Copy)]
pub(super) enum Visit {
    Enter(usize),
    Leave(usize),
}

/// The shape of a sorted graph.
pub(super) struct Flow {
    /// The ways into each block, in order.
    pub sources: Vec<Vec<usize>>,
    /// The last block that every way to each block goes through.
    pub dominators: Vec<usize>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    /// The innermost loop of each block.
    pub loop_of: Vec<Option<usize>>,
}

impl Flow {
    /// Sorts a graph and studies it.
    pub fn of(graph: &mut Graph) -> Self {
        let sources = graph.sort();
        let mut dominators = vec![0; sources.len()];
        for block in 1..sources.len() {
            let forward = sources[block].iter().copied().filter(|&from| from < block);
            // From the last, so that many exits from one long path walk up it only once.
            let common = forward.rev().reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (a.min(b), dominators[a.max(b)]);
                }
                a
            });
            dominators[block] = common.unwrap_or(0);
        }
        let mut flow = Self {
            loop_of: vec![None; sources.len()],
            sources,
            dominators,
            loops: Vec::new(),
        };
        flow.find_loops(graph);
        flow
    }

    fn find_loops(&mut self, graph: &Graph) {
        let mut seen_by = vec![0; self.sources.len()];
        for header in (0..self.sources.len()).rev() {
            if !self.is_header(header) {
                continue;
            }
            let [entry, latch] = self.sources[header][..] else {
                unreachable!("a header has two ways in");
            };
            let (mut blocks, mut pending) = (vec![header], vec![latch]);
            seen_by[header] = header;
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut seen_by[block], header) != header {
                    blocks.push(block);
                    pending.extend(&self.sources[block]);
                }
            }
            let targets = blocks
                .iter()
                .flat_map(|&at| graph.blocks[at].exit.targets());
            pending.extend(targets.filter(|&at| matches!(graph.blocks[at].exit, Exit::Stop(_))));
            blocks.extend(pending);
            blocks.sort_unstable();
            let index = self.loops.len();
            for &block in &blocks {
                let innermost = *self.loop_of[block].get_or_insert(index);
                if innermost != index {
                    self.loops[innermost].parent.get_or_insert(index);
                }
            }
            self.loops.push(Loop {
                header,
                entry,
                latch,
                parent: None,
                blocks,
            });
        }
    }

    pub fn is_header(&self, block: usize) -> bool {
        is_header(block, &self.sources[block])
    }

    /// The loop that a block is the header of.
    pub fn loop_at(&self, block: usize) -> Option<&Loop> {
        self.loops_around(block)
            .next()
            .filter(|found| found.header == block)
    }

    /// The loops that contain a block, from the innermost.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.loop_of[block], |&index| self.loops[index].parent)
            .map(|index| &self.loops[index])
    }

    /// In order, the blocks that run in every whole turn of a loop.
    pub fn spine(&self, of: &Loop) -> Vec<usize> {
        let earlier = |&block: &usize| (block != of.header).then(|| self.dominators[block]);
        let mut spine: Vec<_> = std::iter::successors(Some(of.latch), earlier).collect();
        spine.reverse();
        spine
    }

    /// Enters each block inside its dominators, and after all its ways in but a latch.
    pub fn walk(&self) -> Vec<Visit> {
        let mut sizes = vec![2; self.dominators.len()];
        for block in (1..sizes.len()).rev() {
            sizes[self.dominators[block]] += sizes[block];
        }
        let mut visits = vec![Visit::Leave(0); sizes[0]];
        let mut free = vec![0; sizes.len()];
        for (block, &size) in sizes.iter().enumerate() {
            let start = free[self.dominators[block]];
            free[self.dominators[block]] += size;
            free[block] = start + 1;
            visits[start] = Visit::Enter(block);
            visits[start + size - 1] = Visit::Leave(block);
        }
        visits
    }
}
