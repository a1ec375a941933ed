use sortie::prelude::*;

fn vector(device: &Device, xs: Vec<u32>) {
    let _ = device.range(0..1).map(kernel!(|i| xs[i])); //~ xs[ => upload
}

fn slice(device: &Device, xs: &[u32]) {
    let _ = device.range(0..1).map(kernel!(|i| xs[i])); //~ xs[ => upload
}

#[derive(Clone, Copy)]
struct Plain(usize);

fn unmarked(device: &Device, plain: Plain) {
    let _ = device.range(0..1).map(kernel!(|i| (i, plain).0)); //~ plain) => `Plain: Data`
}

fn closure(device: &Device) {
    let twice = |i: usize| 2 * i;
    let _ = device.range(0..1).map(kernel!(|i| twice(i))); //~ twice( => cannot refer to local variables
}
