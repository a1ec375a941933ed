use sortie::prelude::*;

#[device]
trait Shape: Copy {}

#[device]
trait Measure: Sized {
    fn area(&self) -> u32 { 0 }
    fn scaled<T>(self, _by: T, _again: T) -> u32 { 0 }
    fn grow(&mut self) {}
    fn unit() -> u32 { 0 }
}

#[device]
impl<T: Shape> Measure for T {}

#[device]
#[derive(Clone, Copy)]
struct Square(u32);

#[device]
impl Shape for Square {}

impl Square {
    /// The trait's gives 0.
    #[inline]
    pub fn area<'a>(&'a self) -> u32 { self.0 * self.0 }
    fn scaled<T>(mut self, _by: T, _again: T) -> u32 { self.0 += 1; self.0 }
    fn grow(&mut self) { self.0 += 1 }
    fn unit() -> u32 { 1 }
    fn into(self) -> Self { Self(0) }
}

#[device]
fn by_reference(square: &Square) -> u32 {
    square.area() //~ area => is not device code
}

#[device]
fn by_value(square: Square) -> u32 {
    square.scaled(1, 2) //~ scaled => is not device code
}

#[device]
fn by_mutable_reference(mut square: Square) {
    square.grow() //~ grow => is not device code
}

#[device]
fn by_path() -> u32 {
    Square::unit() //~ unit => is not device code
}

#[device]
fn from_std(square: Square) -> Square {
    square.into() //~ into => is not device code
}

fn inside_a_function() {
    #[device]
    #[derive(Clone, Copy)]
    enum Stack<T> { Of(T) }

    #[device]
    impl<T: Shape> Shape for Stack<T> {}

    impl<T> Stack<T> where T: Shape {
        fn scaled<U>(self, _by: U, _again: U) -> u32 { 1 }
    }

    #[device]
    fn generic<T: Shape>(stack: Stack<T>) -> u32 {
        stack.scaled(1, 2) //~ scaled => is not device code
    }
}
