use sortie::prelude::*;

#[device] //~ #[device] => DeviceTypesCannotImplementDrop
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[device] //~ #[device] => DeviceTypesCannotImplementDeref
struct Wrapper(u32);

#[device]
impl std::ops::Deref for Wrapper { //~ Deref => write a method instead
    type Target = u32;
    fn deref(&self) -> &u32 {
        &self.0
    }
}

#[device]
union Bits { a: u32 } //~ union => goes on a function, a struct

#[device(fast)] //~ fast => write `#[device]`
fn option() {}

#[device]
trait Total {
    fn total(&self) -> u32;
}

#[device] //~ #[device] => mark_the_trait_with_device_slices
impl Total for [u32] {
    fn total(&self) -> u32 {
        0
    }
}

fn not_a_closure() {
    let _ = kernel!(option); //~ option => takes a closure
}
