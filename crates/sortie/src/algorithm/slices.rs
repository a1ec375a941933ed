//! The algorithms that are methods of buffers and slices.

use std::cmp::Ordering;

use super::key::{Key, same};
use super::{must_be_pure, runs, sort, top};
use crate::kernel::Origin;
use crate::kernel::primitive::lend;
use crate::{Buffer, Code, Data, Kernel, Result, Slice, SliceMut, kernel};

macro_rules! sorts {
    ($($owner:ty),*) => {$(
        impl<T: Data> $owner {
            /// Sorts [keys](Key). It takes about one more copy of them, and may wait.
            ///
            /// ```
            /// let mut numbers = sortie::Device::best()?.upload(&[2.5, -0.0, 9.0, -7.0_f32])?;
            /// numbers.slice_mut(1..).sort()?;
            /// assert_eq!(numbers.to_vec()?, [2.5, -7.0, -0.0, 9.0]);
            /// # Ok::<(), sortie::Error>(())
            /// ```
            #[track_caller]
            pub fn sort(&mut self) -> Result<()>
            where
                T: Key,
            {
                sort::sort(self.as_mut_slice(), Origin::here("sort"))
            }

            /// Sorts by a [key](Key) of each element, and keeps equal ones in order. The kernel
            /// runs several times for each, so it may not write.
            ///
            /// ```
            /// use sortie::prelude::*;
            /// use std::cmp::Reverse;
            ///
            /// let mut scores = Device::best()?.upload(&[('a', 1), ('b', 9), ('c', 1_u32)])?;
            /// scores.sort_by_key(kernel!(|score| Reverse(score.1)))?;
            /// assert_eq!(scores.to_vec()?, [('b', 9), ('a', 1), ('c', 1)]);
            /// # Ok::<(), sortie::Error>(())
            /// ```
            #[track_caller]
            pub fn sort_by_key<'x, K: Code<(&'x T,), Output: Key>>(&mut self, key: Kernel<(&'x T,), K>) -> Result<()> {
                sort::sort_by_key(self.as_mut_slice(), key, Origin::here("sort_by_key"))
            }

            /// Sorts [keys](Key), moves as many values with them, and keeps equal ones in order.
            #[track_caller]
            pub fn sort_with<'v, V: Data>(&mut self, values: impl Into<SliceMut<'v, V>>) -> Result<()>
            where
                T: Key,
            {
                sort::sort_with(self.as_mut_slice(), values.into(), Origin::here("sort_with"))
            }

            /// Sorts by a comparison, and keeps equal elements in order. A key is quicker.
            ///
            /// If the comparison is not a total order, the elements all stay, in some order.
            #[track_caller]
            pub fn sort_by<'x, K>(&mut self, compare: Kernel<(&'x T, &'x T), K>) -> Result<()>
            where
                K: Code<(&'x T, &'x T), Output = Ordering>,
            {
                sort::sort_by(self.as_mut_slice(), compare, Origin::here("sort_by"))
            }
        }
    )*};
}
sorts!(Buffer<T>, SliceMut<'_, T>);

macro_rules! readers {
    ($($owner:ty),*) => {$(
        impl<T: Data> $owner {
            /// Merges these sorted [keys](Key) with others.
            #[track_caller]
            pub fn merge<'o>(&self, other: impl Into<Slice<'o, T>>) -> Result<Buffer<T>>
            where
                T: Key,
            {
                sort::merge((self.slice(..), other.into()), Origin::here("merge"))
            }

            /// Merges two slices that a comparison has sorted. Among equal elements, this one's
            /// come first.
            #[track_caller]
            pub fn merge_by<'o, 'x, K>(&self, other: impl Into<Slice<'o, T>>, compare: Kernel<(&'x T, &'x T), K>) -> Result<Buffer<T>>
            where
                K: Code<(&'x T, &'x T), Output = Ordering>,
            {
                sort::merge_by((self.slice(..), other.into()), compare, Origin::here("merge_by"))
            }

            /// The `count` greatest [keys](Key), or all if there are fewer, from the greatest down.
            /// It waits.
            #[track_caller]
            pub fn top_k(&self, count: usize) -> Result<Buffer<T>>
            where
                T: Key,
            {
                top::top_k(self.slice(..), count, itself(), Origin::here("top_k"))
            }

            /// The `count` elements with the greatest keys, from the greatest down. Among equal
            /// keys, the earlier come first. It waits.
            #[track_caller]
            pub fn top_k_by_key<'x, K: Code<(&'x T,), Output: Key>>(&self, count: usize, key: Kernel<(&'x T,), K>) -> Result<Buffer<T>> {
                let origin = Origin::here("top_k_by_key");
                must_be_pure(self.device(), &key, origin)?;
                top::top_k(self.slice(..), count, key, origin)
            }

            /// The first of each run of equal [keys](Key), in a new buffer. It waits.
            #[track_caller]
            pub fn deduped(&self) -> Result<Buffer<T>>
            where
                T: Key,
            {
                dedup(self.slice(..), itself(), Origin::here("deduped"))
            }

            /// The first element of each run with equal keys, in a new buffer. It waits.
            #[track_caller]
            pub fn deduped_by_key<'x, K: Code<(&'x T,), Output: Key>>(&self, key: Kernel<(&'x T,), K>) -> Result<Buffer<T>> {
                dedup(self.slice(..), key, Origin::here("deduped_by_key"))
            }

            /// The key and the length of each run of equal [keys](Key). It waits.
            #[track_caller]
            pub fn run_lengths(&self) -> Result<(Buffer<T>, Buffer<usize>)>
            where
                T: Key,
            {
                runs::run_lengths(self.slice(..), Origin::here("run_lengths"))
            }
        }
    )*};
}
readers!(Buffer<T>, Slice<'_, T>, SliceMut<'_, T>);

impl<T: Data> Buffer<T> {
    /// Keeps the first of each run of equal [keys](Key). It waits.
    #[track_caller]
    pub fn dedup(&mut self) -> Result<()>
    where
        T: Key,
    {
        *self = self.deduped()?;
        Ok(())
    }

    /// Keeps the first element of each run with equal keys. It waits.
    #[track_caller]
    pub fn dedup_by_key<'x, K: Code<(&'x T,), Output: Key>>(
        &mut self,
        key: Kernel<(&'x T,), K>,
    ) -> Result<()> {
        *self = self.deduped_by_key(key)?;
        Ok(())
    }
}

fn itself<'x, K: Key>() -> Kernel<(&'x K,), impl Code<(&'x K,), Output = K>> {
    kernel!(|key: &'x K| *key)
}

fn dedup<'x, T: Data, K: Key>(
    rows: Slice<T>,
    key: Kernel<(&'x T,), impl Code<(&'x T,), Output = K>>,
    origin: Origin,
) -> Result<Buffer<T>> {
    // SAFETY: a key holds no reference, and nor can anything that a kernel captures.
    let equal = kernel!(|a: T, b: T| unsafe { same(key.call((lend(&a),)), key.call((lend(&b),))) });
    runs::dedup(rows, equal, origin)
}
