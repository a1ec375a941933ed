//! The iterators that cut a slice where a closure says.

use std::slice::{
    ChunkBy, ChunkByMut, RSplit, RSplitMut, RSplitN, RSplitNMut, Split, SplitInclusive,
    SplitInclusiveMut, SplitMut, SplitN, SplitNMut,
};

use super::split::halves;
use crate::device;

/// The parts of each: what is left, the closure, and the most items that may still come.
type Runs<'a, T, P> = (&'a [T], P, usize);

#[device(std)]
impl<T> [T] {
    fn split<P: FnMut(&T) -> bool>(&self, separates: P) -> Split<'_, T, P> {
        intrinsic::same((self, separates, usize::MAX))
    }
    fn split_mut<P: FnMut(&T) -> bool>(&mut self, separates: P) -> SplitMut<'_, T, P> {
        intrinsic::same(self.split(separates))
    }
    fn splitn<P: FnMut(&T) -> bool>(&self, n: usize, separates: P) -> SplitN<'_, T, P> {
        intrinsic::same((self, separates, n))
    }
    fn splitn_mut<P: FnMut(&T) -> bool>(&mut self, n: usize, separates: P) -> SplitNMut<'_, T, P> {
        intrinsic::same(self.splitn(n, separates))
    }
    fn rsplit<P: FnMut(&T) -> bool>(&self, separates: P) -> RSplit<'_, T, P> {
        intrinsic::same(self.split(separates))
    }
    fn rsplit_mut<P: FnMut(&T) -> bool>(&mut self, separates: P) -> RSplitMut<'_, T, P> {
        intrinsic::same(self.split(separates))
    }
    fn rsplitn<P: FnMut(&T) -> bool>(&self, n: usize, separates: P) -> RSplitN<'_, T, P> {
        intrinsic::same(self.splitn(n, separates))
    }
    fn rsplitn_mut<P: FnMut(&T) -> bool>(
        &mut self,
        n: usize,
        separates: P,
    ) -> RSplitNMut<'_, T, P> {
        intrinsic::same(self.splitn(n, separates))
    }
    fn split_inclusive<P: FnMut(&T) -> bool>(&self, ends: P) -> SplitInclusive<'_, T, P> {
        intrinsic::same(self.split(ends))
    }
    fn split_inclusive_mut<P: FnMut(&T) -> bool>(
        &mut self,
        ends: P,
    ) -> SplitInclusiveMut<'_, T, P> {
        intrinsic::same(self.split(ends))
    }
    fn chunk_by<P: FnMut(&T, &T) -> bool>(&self, together: P) -> ChunkBy<'_, T, P> {
        intrinsic::same((self, together, usize::MAX))
    }
    fn chunk_by_mut<P: FnMut(&T, &T) -> bool>(&mut self, together: P) -> ChunkByMut<'_, T, P> {
        intrinsic::same(self.chunk_by(together))
    }
}

/// Takes `len` elements from the front of a slice.
#[device(std)]
fn cut<'a, T>(rest: &mut &'a [T], len: usize) -> &'a [T] {
    let (run, after) = halves(*rest, len);
    *rest = after;
    run
}

/// Takes all but `len` elements from the back of a slice.
#[device(std)]
fn cut_back<'a, T>(rest: &mut &'a [T], len: usize) -> &'a [T] {
    let (before, run) = halves(*rest, len);
    *rest = before;
    run
}

/// The next of at most `most` runs. The last is all that `take` has left.
#[device(std)]
fn run_or_rest<'a, T>(
    rest: &mut &'a [T],
    most: &mut usize,
    take: impl FnOnce(&mut &'a [T]) -> Option<&'a [T]>,
) -> Option<&'a [T]> {
    *most = most.checked_sub(1)?;
    if *most > 0
        && let Some(run) = take(rest)
    {
        return Some(run);
    }
    *most = 0;
    Some(*rest)
}

#[device(std)]
fn up_to_separator<'a, T, P: FnMut(&T) -> bool>(
    (rest, separates, most): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    run_or_rest(rest, most, |rest| {
        let len = rest.iter().position(|item| separates(item))?;
        Some(halves(cut(rest, len.wrapping_add(1)), len).0)
    })
}

#[device(std)]
fn through_separator<'a, T, P: FnMut(&T) -> bool>(
    (rest, ends, _): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    let last = rest.len().checked_sub(1)?;
    let last = rest.iter().position(|item| ends(item)).unwrap_or(last);
    Some(cut(rest, last.wrapping_add(1)))
}

#[device(std)]
fn while_together<'a, T, P: FnMut(&T, &T) -> bool>(
    (rest, together, _): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    let last = rest.len().checked_sub(1)?;
    let last = rest
        .array_windows()
        .position(|[a, b]| !together(a, b))
        .unwrap_or(last);
    Some(cut(rest, last.wrapping_add(1)))
}

#[device(std)]
fn back_to_separator<'a, T, P: FnMut(&T) -> bool>(
    (rest, separates, most): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    run_or_rest(rest, most, |rest| {
        let len = rest.iter().rposition(|item| separates(item))?;
        Some(halves(cut_back(rest, len), 1).1)
    })
}

#[device(std)]
fn back_to_end<'a, T, P: FnMut(&T) -> bool>(
    (rest, ends, _): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    let end = rest.split_last()?.1.iter().rposition(|item| ends(item));
    Some(cut_back(rest, end.map_or(0, |end| end.wrapping_add(1))))
}

#[device(std)]
fn back_while_together<'a, T, P: FnMut(&T, &T) -> bool>(
    (rest, together, _): &mut Runs<'a, T, P>,
) -> Option<&'a [T]> {
    rest.last()?;
    let end = rest.array_windows().rposition(|[a, b]| !together(a, b));
    Some(cut_back(rest, end.map_or(0, |end| end.wrapping_add(1))))
}

/// Each line has the function that gives an iterator's next item, and any that gives its last.
macro_rules! runs {
    (@ $iterator:ident($($param:ty),*) $Trait:ident $method:ident $body:ident) => {
        #[device(std)]
        impl<'a, T: 'a, P: FnMut($($param),*) -> bool> $Trait for $iterator<'a, T, P> {
            fn $method(&mut self) -> Option<Self::Item> {
                intrinsic::same($body::<T, P>(intrinsic::same(self)))
            }
        }
    };
    ($($iterator:ident $params:tt => $next:ident $($back:ident)?,)*) => {$(
        runs!(@ $iterator $params Iterator next $next);
        $(runs!(@ $iterator $params DoubleEndedIterator next_back $back);)?
    )*};
}

runs! {
    Split(&T) => up_to_separator back_to_separator,
    SplitMut(&T) => up_to_separator back_to_separator,
    SplitN(&T) => up_to_separator,
    SplitNMut(&T) => up_to_separator,
    RSplit(&T) => back_to_separator up_to_separator,
    RSplitMut(&T) => back_to_separator up_to_separator,
    RSplitN(&T) => back_to_separator,
    RSplitNMut(&T) => back_to_separator,
    SplitInclusive(&T) => through_separator back_to_end,
    SplitInclusiveMut(&T) => through_separator back_to_end,
    ChunkBy(&T, &T) => while_together back_while_together,
    ChunkByMut(&T, &T) => while_together back_while_together,
}
