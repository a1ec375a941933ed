//! Copies parts of a graph. What a part defines for the rest goes through variables meanwhile.

use rustc_hash::FxHashMap;

use super::graph::{Block, Exit, Graph};
use crate::{Op, Stmt};

impl Graph<'_> {
    /// Passes a value through a variable wherever `escapes` holds of the block that defines it and
    /// another that uses it.
    pub fn demote(&mut self, escapes: impl Fn(usize, usize) -> bool) {
        let definitions = self.definitions();
        let (mut variables, mut sets) = (FxHashMap::default(), Vec::new());
        for index in 0..self.blocks.len() {
            let mut block = std::mem::take(&mut self.blocks[index]);
            let (mut gets, mut copies) = (Vec::new(), FxHashMap::default());
            block.map_operands(|value| {
                let defined = definitions[value.index()].block;
                if defined == index || defined == 0 || !escapes(defined, index) {
                    return value;
                }
                let ty = self.ty(value);
                let variable = *variables.entry(value).or_insert_with(|| {
                    let variable = self.pool.variable(ty);
                    sets.push((defined, Stmt::Set(variable, value)));
                    variable
                });
                *copies.entry(value).or_insert_with(|| {
                    let copy = self.value(ty);
                    gets.push(Stmt::Let(copy, Op::Get(variable)));
                    copy
                })
            });
            block.stmts.splice(0..0, gets);
            self.blocks[index] = block;
        }
        for (block, set) in sets {
            self.blocks[block].stmts.push(set);
        }
    }

    /// Makes disjoint regions fit to be copied: each is then left only by jumps, for which it may
    /// gain blocks, and its values are used only inside it.
    pub fn isolate(&mut self, regions: &mut [Vec<usize>]) {
        let mut region_of = vec![None; self.blocks.len()];
        for (index, region) in regions.iter().enumerate() {
            region.iter().for_each(|&at| region_of[at] = Some(index));
        }
        for (index, region) in regions.iter_mut().enumerate() {
            for block in region.clone() {
                if let mut exit @ Exit::Branch(..) = self.blocks[block].exit.clone() {
                    exit.map_targets(|target| {
                        if region_of[target] == Some(index) {
                            return target;
                        }
                        region_of.push(Some(index));
                        region.push(self.blocks.len());
                        self.add_block(Block::ending(Exit::Jump(target, Vec::new())))
                    });
                    self.blocks[block].exit = exit;
                }
            }
        }
        self.demote(|defined, used| {
            region_of[defined].is_some() && region_of[defined] != region_of[used]
        });
    }

    /// Copies an isolated region, whose blocks are in order. Gives the copy of each block.
    pub fn copy(&mut self, region: &[usize]) -> impl Fn(usize) -> usize + use<> {
        let copies: FxHashMap<_, _> = region.iter().copied().zip(self.blocks.len()..).collect();
        let copy_of = move |block| copies.get(&block).copied().unwrap_or(block);
        let mut values = FxHashMap::default();
        for &index in region {
            let mut block = self.blocks[index].clone();
            let lets = block.stmts.iter_mut().filter_map(|stmt| match stmt {
                Stmt::Let(value, _) => Some(value),
                _ => None,
            });
            for value in block.params.iter_mut().chain(lets) {
                let copy = self.value(self.ty(*value));
                self.notes[copy.index()] = self.notes[value.index()];
                values.insert(std::mem::replace(value, copy), copy);
            }
            block.map_operands(|value| values.get(&value).copied().unwrap_or(value));
            block.exit.map_targets(&copy_of);
            self.add_block(block);
        }
        copy_of
    }
}
