//! Std's shadows neither hide a user's code nor pass over it.

use sortie::prelude::*;

use super::compare::few_devices;
use super::digest::all;

// The shadows have helpers of these names.
#[device]
fn power(x: u32) -> u32 {
    x + 1
}

#[device]
struct Word(u32);

#[device]
trait Span {
    fn ends(&self) -> u32;
}

#[device]
impl Span for std::ops::Range<usize> {
    fn ends(&self) -> u32 {
        7
    }
}

agree!(
    names_of_helpers_are_free,
    few_devices(),
    [1, 5],
    |x: u32| {
        [power(x), Word(x).0, Span::ends(&(0..3)), (0..3).ends()];
    }
);

/// Counts down, and says how far it has to go.
#[device]
struct Countdown(u32);

#[device]
impl Iterator for Countdown {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0..self.0).size_hint()
    }
}

#[device]
impl ExactSizeIterator for Countdown {}

#[device]
impl std::iter::Sum<u32> for Word {
    fn sum<I: Iterator<Item = u32>>(items: I) -> Self {
        Self(items.fold(1, |a, b| a * 2 + b))
    }
}

agree!(
    an_iterator_of_the_users_has_every_method,
    few_devices(),
    [0, 1, 9],
    |n: u32| {
        Countdown(n)
            .step_by(2)
            .zip([1, 2, 3])
            .map(|(a, b)| a * b)
            .sum::<Word>()
            .0;
        (
            Countdown(n).skip(2).enumerate().last(),
            Countdown(n).count(),
            Countdown(n).skip(2).len(),
        );
        (
            Iterator::nth(&mut Countdown(n), 2),
            <Countdown as Iterator>::size_hint(&Countdown(n)),
            DoubleEndedIterator::nth_back(&mut (0..n), 1),
        );
    }
);

/// A collection without a heap.
#[device]
#[derive(Default)]
struct Stack {
    items: [u32; 6],
    len: usize,
}

#[device]
impl Stack {
    fn digest(self) -> u64 {
        all(self.items.into_iter().take(self.len))
    }
}

#[device]
impl Extend<u32> for Stack {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, items: I) {
        for item in items {
            self.items[self.len] = item;
            self.len += 1;
        }
    }
}

#[device]
impl FromIterator<u32> for Stack {
    fn from_iter<I: IntoIterator<Item = u32>>(items: I) -> Self {
        let mut stack = Self::default();
        stack.extend(items);
        stack
    }
}

agree!(
    a_collection_of_the_users_can_be_collected,
    crate::devices(),
    [0, 1, 3, 6, 9],
    |n: u32| {
        Countdown(n).collect::<Stack>().digest();
        (0..n)
            .map(|x| 4_u32.checked_sub(x))
            .collect::<Option<Stack>>()
            .map(Stack::digest);
        (0..n)
            .map(|x| if x < 2 { Ok(()) } else { Err(x) })
            .collect::<Result<(), _>>();
        {
            let (thirds, rest): (Stack, Stack) = (0..n).partition(|x| x % 3 == 0);
            (thirds.digest(), rest.digest())
        };
        {
            let (ups, downs): (Stack, Stack) = (0..n).zip(Countdown(n)).unzip();
            (ups.digest(), downs.digest())
        };
    }
);

#[device]
struct Generation(u32);

#[device]
impl Clone for Generation {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[test]
fn a_written_clone_is_not_replaced_by_a_copy() {
    crate::on_each_device(|device| {
        let clones = kernel!(|i| [Generation(i as u32)].clone()[0].0);
        let error = device.range(0..1).map(clones).to_vec().unwrap_err();
        assert!(
            error.to_string().contains("clones a `Generation`"),
            "{error}"
        );
        Ok(())
    });
}
