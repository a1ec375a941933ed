//! Backtracking behind a trait, with an explicit stack: queens, and colourings of a graph.

use std::ops::{BitOr, ControlFlow, Index, IndexMut, Not};

use sortie::prelude::*;

use crate::on_each_device;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Set(u16);

#[device]
impl Set {
    const fn below(n: usize) -> Self {
        Self((1 << n) - 1)
    }

    fn without(self, other: Self) -> Self {
        !(!self | other)
    }
}

#[device]
impl BitOr for Set {
    type Output = Self;
    fn bitor(self, Self(other): Self) -> Self {
        Self(self.0 | other)
    }
}

#[device]
impl Not for Set {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0)
    }
}

#[device]
impl Iterator for Set {
    type Item = u8;
    fn next(&mut self) -> Option<u8> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as u8)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

#[device]
#[derive(Clone, Copy, Default)]
struct Level {
    untried: Set,
    chosen: u8,
}

#[device]
struct Trail<const DEPTH: usize>([Level; DEPTH]);

#[device]
impl<const DEPTH: usize> Index<usize> for Trail<DEPTH> {
    type Output = Level;
    fn index(&self, depth: usize) -> &Level {
        &self.0[depth]
    }
}

#[device]
impl<const DEPTH: usize> IndexMut<usize> for Trail<DEPTH> {
    fn index_mut(&mut self, depth: usize) -> &mut Level {
        &mut self.0[depth]
    }
}

#[device]
trait Puzzle {
    fn size(&self) -> usize;
    fn options(&self, earlier: &[Level]) -> Set;

    /// Visits each solution that starts with `first`.
    fn solve<B>(&self, first: u8, mut visit: impl FnMut(&[Level]) -> ControlFlow<B>) -> Option<B> {
        let mut trail = Trail([Level::default(); 10]);
        trail[0].untried = Set(1 << first);
        let mut depth = 0;
        'search: loop {
            while let Some(choice) = trail[depth].untried.next() {
                trail[depth].chosen = choice;
                let so_far = &trail.0[..=depth];
                if so_far.len() < self.size() {
                    let untried = self.options(so_far);
                    depth += 1;
                    trail[depth] = Level {
                        untried,
                        ..trail[depth]
                    };
                    continue 'search;
                }
                if let ControlFlow::Break(found) = visit(so_far) {
                    break 'search Some(found);
                }
            }
            depth = depth.checked_sub(1)?;
        }
    }

    fn count(&self, first: u8) -> u32 {
        let mut count = 0;
        self.solve::<()>(first, |_| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }
}

#[device]
#[derive(Clone, Copy)]
struct Queens {
    side: u8,
}

#[device]
impl Puzzle for Queens {
    fn size(&self) -> usize {
        self.side.into()
    }

    fn options(&self, earlier: &[Level]) -> Set {
        let attacks = earlier.iter().rev().zip(1..).map(|(level, distance)| {
            let column = 1_u32 << level.chosen;
            Set((column | column << distance | column >> distance) as u16)
        });
        Set::below(self.size()).without(attacks.fold(Set(0), BitOr::bitor))
    }
}

#[device]
struct Colouring<'a> {
    edges: &'a [(u8, u8)],
    colours: usize,
}

#[device]
impl Puzzle for Colouring<'_> {
    fn size(&self) -> usize {
        let ends = self.edges.iter().flat_map(|&(a, b)| [a, b]);
        ends.max().map_or(0, |last| last as usize + 1)
    }

    fn options(&self, earlier: &[Level]) -> Set {
        let mut free = Set::below(self.colours);
        let this = earlier.len() as u8;
        for edge in self.edges {
            match *edge {
                (a, b) | (b, a) if a == this && b < this => {
                    free = free.without(Set(1 << earlier[b as usize].chosen));
                }
                _ => (),
            }
        }
        free
    }
}

#[device]
fn first_solution(puzzle: &impl Puzzle, first: u8) -> Option<u64> {
    puzzle.solve(first, |levels| {
        let digits = levels.iter().map(|level| u64::from(level.chosen));
        ControlFlow::Break(digits.fold(0, |number, digit| number * 10 + digit))
    })
}

#[test]
fn queens() {
    let queens = Queens { side: 8 };
    let native = Vec::from_iter((0..8).map(|i| (queens.count(i), first_solution(&queens, i))));
    assert_eq!(native.iter().map(|(count, _)| count).sum::<u32>(), 92);
    on_each_device(|device| {
        let solve = kernel!(|i| (queens.count(i as u8), first_solution(&queens, i as u8)));
        assert_eq!(device.range(0..8).map(solve).to_vec()?, native);
        Ok(())
    });
}

/// A kernel in a method captures fields of `self`.
struct Graph {
    edges: Buffer<(u8, u8)>,
    fewest: usize,
}

impl Graph {
    fn colourings(&self, device: &Device) -> sortie::Result<Vec<u32>> {
        let count = kernel!(|more| {
            let colours = self.fewest + more;
            Colouring {
                edges: &self.edges,
                colours,
            }
            .count(0)
                * colours as u32
        });
        device.range(0..3).map(count).to_vec()
    }
}

#[test]
fn colourings_of_the_petersen_graph() {
    let spokes = |i| [(i, (i + 1) % 5), (i, i + 5), (i + 5, (i + 2) % 5 + 5)];
    let edges = Vec::from_iter((0..5).flat_map(spokes));
    on_each_device(|device| {
        let (edges, fewest) = (device.upload(&edges)?, 2);
        // The values of its chromatic polynomial.
        assert_eq!(
            Graph { edges, fewest }.colourings(device)?,
            [0, 120, 12_960]
        );
        Ok(())
    });
}
