#![allow(nonstandard_style)]

use sortie::prelude::*;

#[device]
struct Pair(u32, u32);

const limit: u32 = 3;

#[device]
fn lower_case_constant(x: u32) -> bool {
    matches!(x, limit) //~ limit => cannot shadow constants
}

#[device]
fn Sigma(x: u32) -> u32 { x } //~ Sigma => write it in lower case

fn Swapped(a: u32, b: u32) -> Pair {
    Pair(b, a)
}

#[device]
fn function_like_a_constructor() -> Pair {
    Swapped(1, 2) //~ Swapped => not a tuple struct or tuple variant
}

#[device]
trait Area {
    fn area(&self) -> u32;
}

impl Pair {
    fn area(&self) -> u32 {
        self.0 * self.1
    }
}

#[device]
impl Area for Pair {
    fn area(&self) -> u32 { 0 } //~ area => mark its `impl` `#[device]`, or rename it
}

#[device]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Corner(u32, u32); //~ Corner => hidden by `fn(Corner, Corner)

impl Corner {
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }
}

#[device]
trait Add {} //~ Add => rename it

#[device]
struct Cube<const N: usize>;

impl<const N: usize> Cube<N> {
    fn area(&self) -> u32 {
        1
    }
}

#[device]
impl<const N: usize> Area for Cube<N> {
    fn area(&self) -> u32 { 0 } //~ area => has its own method
}

#[device]
trait Scaled {
    fn scaled<T: Into<u32>>(&self, by: T) -> u32;

    fn doubled(&self) -> u32 {
        self.scaled(2_u32)
    }
}

#[device]
struct HidesGeneric;

impl HidesGeneric {
    fn scaled<T: Into<u32>>(&self, by: T) -> u32 {
        by.into()
    }
}

#[device]
impl Scaled for HidesGeneric {
    fn scaled<T: Into<u32>>(&self, _: T) -> u32 { 0 } //~ scaled => has its own method
}

#[device]
struct HidesDefault;

impl HidesDefault {
    fn doubled(&self) -> u32 {
        1
    }
}

#[device]
impl Scaled for HidesDefault { //~ HidesDefault => HidesDefault::doubled
    fn scaled<T: Into<u32>>(&self, _: T) -> u32 { 0 }
}

#[device]
struct OfNumbers<'a, T: Copy>(&'a T);

impl OfNumbers<'_, f64> {
    fn area(&self) -> u32 {
        1
    }
}

#[device]
impl<'a, T: Copy> Area for OfNumbers<'a, T> {
    fn area(&self) -> u32 { 0 } //~ area => has its own method
}

#[device]
struct OfShapes<S: Area>(S);

impl<S: Area> OfShapes<S> {
    fn area(&self) -> u32 {
        1
    }
}

#[device]
impl<S: Area> Area for OfShapes<S> {
    fn area(&self) -> u32 { 0 } //~ area => has its own method
}

#[device]
#[derive(Clone)]
struct OwnClone<T>(T); //~ OwnClone => has its own method

impl<T> OwnClone<T> {
    fn clone(&self) -> u32 {
        1
    }
}
