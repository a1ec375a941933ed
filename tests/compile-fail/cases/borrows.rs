use sortie::prelude::*;

fn two_writers(mut xs: Buffer<u32>) {
    let _ = xs.iter_mut().zip(xs.chunks_mut(2)); //~ xs.chunks_mut => as mutable more than once
}

fn two_slices(mut xs: Buffer<u32>) {
    let (_, _) = (xs.slice_mut(..2), xs.slice_mut(1..)); //~ xs.slice_mut(1 => as mutable more than once
}

fn a_copy_onto_itself(mut xs: Buffer<u32>) {
    let _ = xs.slice_mut(1..).copy_from(xs.slice(..2)); //~ xs.slice( => also borrowed as mutable
}

fn a_writing_chain_twice(mut xs: Buffer<u32>) {
    let slots = xs.iter_mut();
    let _ = slots.zip(slots); //~ slots) => use of moved value
}

fn a_writing_chain_in_a_kernel(device: Device, mut xs: Buffer<u32>) {
    let slots = &xs.iter_mut();
    let _ = device.groups(2).for_each(kernel!(|group| *group.item(&slots, 0).unwrap() = 1)); //~ group.item => is unsafe
}

fn collected_into_what_it_reads(device: Device, mut xs: Buffer<u32>) {
    let _ = device.range(0..5).map(kernel!(|i| xs[4 - i])).collect_into(&mut xs); //~ &mut xs) => also borrowed as immutable
}

fn read_beside_its_atomics(mut xs: Buffer<u32>) {
    let bins = xs.as_atomic();
    let _ = xs.iter().for_each(kernel!(|&x| bins[0].store(x, Ordering::Relaxed))); //~ xs.iter => also borrowed as mutable
}

fn a_scattered_write(device: Device, mut xs: Buffer<usize>) {
    let slots = xs.as_scattered();
    let _ = device.range(0..5).for_each(kernel!(|i| slots.set(0, i))); //~ slots.set => is unsafe
}

fn a_kernel_outlives_its_buffer(device: Device, xs: Buffer<u32>) {
    let read = kernel!(|i: usize| xs[i]);
    drop(xs); //~ xs) => because it is borrowed
    let _ = device.range(0..5).map(read).to_vec();
}

fn a_slice_outlives_its_buffer(xs: Buffer<u32>) -> sortie::Slice<'static, u32> {
    xs.slice(1..) //~ xs.slice => referencing function parameter
}

fn an_element_leaves_as_a_result(xs: Buffer<u32>) {
    let _ = xs.iter().to_vec(); //~ to_vec => cannot be stored on a device
}

fn an_element_leaves_through_the_host(xs: Buffer<u32>) {
    let kept = std::sync::Mutex::new(Vec::new());
    let _ = xs.iter().for_each(kernel!(|n| host(|| kept.lock().unwrap().push(n)))); //~ xs.iter => does not live long enough
}
