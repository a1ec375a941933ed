use sortie::prelude::*;

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[device]
fn heap_macros() {
    let _ = vec![1]; //~ vec => use an array or a buffer, or move this into `host(|| ..)`
    let _ = format!("a"); //~ format => a device has no heap
}

#[device]
fn vector() -> Vec<u32> {
    Vec::new() //~ Vec => use an array or a buffer
}

#[device]
fn boxed() -> Box<u32> {
    Box::new(1) //~ Box => needs a heap
}

#[device]
fn collected() -> Vec<u32> {
    (0..3).collect() //~ collect => use an array or a buffer
}

#[device]
fn copied(xs: &[u32]) -> Vec<u32> {
    xs.to_vec() //~ to_vec => needs a heap
}

#[device]
fn text(x: u32) -> String {
    x.to_string() //~ to_string => needs a heap
}

#[device]
fn dynamic(_: &dyn Fn()) {} //~ dyn F => use a generic or an enum

#[device]
fn function_pointer(_: fn()) {} //~ fn() => use `impl Fn`

#[device]
struct Pointer(*const u8); //~ *const => use a reference or an index

#[device]
async fn later() {} //~ async => cannot run on a device

#[device]
fn own_macro(x: u32) -> u32 {
    square!(x) //~ square => write out what it stands for
}

#[device]
fn operating_system() -> u32 {
    std::process::id() //~ id( => call it inside `host(|| ..)`
}

#[device]
fn configured_arm(x: u32) -> u32 {
    match x {
        #[cfg(unix)] //~ #[cfg => only statements can have `#[cfg]`
        0 => 1,
        _ => 2,
    }
}
