use sortie::prelude::*;

fn helper(x: u32) -> u32 {
    x
}

struct Plain(u32);
const PLAIN: Plain = Plain(1);

#[device]
struct Marked(u32);

impl Marked {
    fn get(&self) -> u32 {
        self.0
    }
}

impl std::ops::Neg for Marked {
    type Output = Self;
    fn neg(self) -> Self {
        self
    }
}

impl Iterator for Marked {
    type Item = u32;
    fn next(&mut self) -> Option<u32> {
        None
    }
}

#[derive(PartialEq)]
#[device]
struct DerivedFirst(u32);

#[device]
fn function(x: u32) -> u32 {
    1 + helper(x) //~ helper => mark it `#[device]`
}

#[device]
fn function_as_a_value(x: Option<u32>) -> Option<u32> {
    x.map(helper) //~ helper => mark it `#[device]`
}

#[device]
fn method(x: Marked) -> u32 {
    x.get() //~ get => this method of `Marked` is not device code
}

mod elsewhere {
    impl super::Marked {
        pub fn far(&self) -> u32 {
            0
        }
    }
}

#[device]
fn method_from_another_module(x: Marked) -> u32 {
    x.far() //~ far => no method named `far__marked_device`
}

#[device]
fn constructor() -> u32 {
    Plain(1).0 //~ Plain => mark it `#[device]`
}

#[device]
fn constant() -> u32 {
    PLAIN.0 //~ PLAIN => mark it `#[device]`
}

#[device]
fn operator(x: Marked) -> Marked {
    -x //~ - => mark its `impl` `#[device]`
}

#[device]
fn iterator(x: Marked) {
    for _ in x {} //~ x { => mark its `impl` `#[device]`
}

#[device]
fn derived(x: DerivedFirst) -> bool {
    x == x //~ == => put `#[device]` above `#[derive]`
}

#[device]
trait Shape {
    fn sides(&self) -> u32 {
        0
    }
}

impl Shape for Marked {} //~ impl => mark_this_impl_with_device

fn generic<T: Data + std::ops::Add<Output = T>>(xs: &Buffer<T>) {
    let _ = xs.iter().map(kernel!(|&x| x + x)); //~ + => needs `#[device(bounds)]`
}
