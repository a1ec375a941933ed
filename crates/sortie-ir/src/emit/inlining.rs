//! Chooses the functions that a driver must not inline. Left alone it inlines every call, which
//! takes time that grows with the number of paths through the calls.

use std::collections::BTreeSet;

use crate::footprint::Footprints;
use crate::visit::walk;
use crate::{Function, Kernel, Stmt};

/// The most statements that a kernel may have with every call inlined.
const WHOLE: usize = 50_000;
/// In a larger kernel, the most that a function may have and still be inlined.
const FUNCTION: usize = 1_000;

/// The functions to keep as calls.
pub(super) fn kept_apart(kernel: &Kernel, footprints: &Footprints) -> BTreeSet<Function> {
    let inlining_up_to = |most: usize| {
        let (mut sizes, mut apart) = (vec![1; kernel.functions.len()], BTreeSet::new());
        for &function in &footprints.called {
            let size = inlined_size(&kernel.functions[function.index()], &sizes);
            // PoCL must see every barrier in the entry point.
            if size > most && !footprints.function(function).collective {
                apart.insert(function);
            } else {
                sizes[function.index()] = size;
            }
        }
        (inlined_size(&kernel.body, &sizes), apart)
    };
    match inlining_up_to(usize::MAX) {
        (..=WHOLE, none) => none,
        _ => inlining_up_to(FUNCTION).1,
    }
}

/// The statements of a body, where a call of each function counts as `sizes` says.
pub(crate) fn inlined_size(body: &[Stmt], sizes: &[usize]) -> usize {
    let mut size = 0_usize;
    walk(body, &mut |stmt| {
        size = size.saturating_add(match stmt {
            Stmt::Call(function) => sizes[function.index()],
            _ => 1,
        });
    });
    size
}

#[test]
fn only_a_kernel_with_many_paths_keeps_calls() {
    let kept = |levels| {
        let mut builder = crate::Builder::new("calls", crate::Shape::Items);
        let leaf = builder.function(vec![Stmt::Fence]);
        let thrice = |inner, _| builder.function(vec![Stmt::Call(inner); 3]);
        let top = (0..levels).fold(leaf, thrice);
        builder.push(Stmt::Call(top));
        let kernel = builder.finish();
        let kept = kept_apart(&kernel, &Footprints::new(&kernel));
        Vec::from_iter(kept.iter().map(|function| function.index()))
    };
    assert_eq!(kept(9), [0; 0]);
    assert_eq!(kept(50), [7, 14, 21, 28, 35, 42, 49]);
}
