//! What is past a limit of docs/limits.md is refused quickly, and in little memory.

use sortie::Result;
use sortie::build::{Builder, Built, Var};
use sortie::kernel::Fixed;
use sortie::prelude::*;

use crate::kernels::assert_says;
use crate::{is_rerun, rerun};

type Function = Built<'static, (usize,), usize>;

/// Ends this process if it takes over 20 s of processor time, and fails allocations past 2 GiB.
fn cap() {
    #[cfg(unix)]
    for (resource, most) in [(libc::RLIMIT_CPU, 20), (libc::RLIMIT_DATA, 2 << 30)] {
        let limit = libc::rlimit {
            rlim_cur: most,
            rlim_max: most,
        };
        // SAFETY: the pointer is to a whole limit.
        assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
    }
}

fn nest(b: &mut Builder, x: Var<usize>, depth: usize) -> Var<usize> {
    match depth {
        0 => x,
        _ => b.block(|b, _| nest(b, x, depth - 1)),
    }
}

/// A function that calls the one before it twice, this many times over.
fn doubled(levels: usize) -> &'static Function {
    let first = &*Box::leak(Box::new(Function::new(|_, (x,)| x)));
    (0..levels).fold(first, |inner, _| {
        let twice = |b: &mut Builder<'static>, (x,)| {
            (0..2).fold(x, |x, _| {
                b.call((x,), kernel!(move |x: usize| inner.call((x,))))
            })
        };
        Box::leak(Box::new(Function::new(twice)))
    })
}

fn built_functions(device: &Device) -> Result<()> {
    let run = |f: &Function| device.range(0..2).map(kernel!(|i| f.call((i,)))).to_vec();
    assert_eq!(run(&Function::new(|b, (x,)| nest(b, x, 1000)))?, [0, 1]);
    assert_says(
        run(&Function::new(|b, (x,)| nest(b, x, 1001))),
        "over 1000 levels",
    );
    assert_eq!(run(doubled(3))?, [0, 1]);
    assert_says(run(doubled(60)), "over 1000 uses");
    let long =
        Function::new(|b, (x,)| (0..1 << 18).fold(x, |x, _| b.call((x,), kernel!(|x| x + 1))));
    assert_says(run(&long), "over 1048576 steps");
    Ok(())
}

fn kernels(device: &Device) {
    let items = || device.range(0..2);
    assert_says(
        items().map(kernel!(|i| [i; 1 << 20][i])).to_vec(),
        "1 MiB at most",
    );
    assert_says(
        items().map(kernel!(|i| [i as u8; 1 << 25][i])).to_vec(),
        "elements at most",
    );
    let [a, b, c, d, e, f, g] = [Fixed(1); 7];
    assert_says(
        items().map(kernel!(|_| a + b + c + d + e + f + g)).to_vec(),
        "six `Fixed` at most",
    );
    assert_says(
        device
            .groups(1)
            .lanes(1 << 20)
            .for_each(kernel!(|group| group.barrier())),
        "lanes",
    );
}

fn sizes(device: &Device) {
    let items = |len| device.range(0..len);
    assert_says(items((1 << 47) + 1).count(), "the most is 2^47");
    assert_says(items(1 << 46).to_vec(), "out of memory");
    assert_says(items(1 << 46).collect::<Buffer<_>>(), "out of memory");
    assert_says(items(2).histogram(usize::MAX), "out of memory");
    assert_says(device.zeros::<u64>(usize::MAX), "out of memory");
}

#[test]
fn each_limit_is_refused_under_a_cap_on_memory_and_time() -> Result<()> {
    if !is_rerun() {
        let few_threads = ("RAYON_NUM_THREADS", "2");
        rerun(&[few_threads, ("SORTIE_CHECK_CUDA", "0")]);
        return Ok(());
    }
    cap();
    for device in [Device::open("cpu")?, Device::open("cpu:ir")?] {
        built_functions(&device)?;
        kernels(&device);
        sizes(&device);
    }
    Ok(())
}
