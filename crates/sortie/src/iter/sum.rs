//! Sums of numbers.

use std::hint::black_box;
use std::sync::LazyLock;

use super::Chain;
use super::collect::{collect_into, spoil};
use super::reduce::{Fold, must_hold_one};
use crate::kernel::Origin;
use crate::{Code, Data, Kernel, Result, SliceMut, device, kernel};

/// An integer or a float, which [`Chain::sum`] can give.
#[device]
pub trait Number: Data {
    #[doc(hidden)]
    const INTEGER: bool;
    #[doc(hidden)]
    const NOTHING: Self;
    /// The sum, wrapped; and 1 or -1 if it wrapped upwards or downwards.
    #[doc(hidden)]
    fn add_carrying(self, other: Self) -> (Self, i64);
}

/// A number or a reference to one, which [`Chain::sum`] can take.
#[device]
#[diagnostic::on_unimplemented(
    message = "`sum` adds integers and floats, not `{Self}`",
    note = "use `reduce(identity, kernel!(|a, b| a + b))`"
)]
pub trait Summand {
    /// The number.
    type Total: Number;
    #[doc(hidden)]
    fn summand(self) -> Self::Total;
}

#[device]
impl<T: Summand + Copy> Summand for &T {
    type Total = T::Total;

    #[inline(always)]
    fn summand(self) -> T::Total {
        (*self).summand()
    }
}

macro_rules! summands {
    ($($number:ident)*) => {$(
        #[device]
        impl Summand for $number {
            type Total = Self;

            #[inline(always)]
            fn summand(self) -> Self {
                self
            }
        }
    )*};
}

macro_rules! integers {
    ($($number:ident)*) => {$(
        summands!($number);

        #[device]
        impl Number for $number {
            const INTEGER: bool = true;
            const NOTHING: Self = 0;

            #[inline(always)]
            fn add_carrying(self, other: Self) -> (Self, i64) {
                let (sum, wrapped) = self.overflowing_add(other);
                (sum, if other > 0 { wrapped as i64 } else { -(wrapped as i64) })
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! floats {
    ($($number:ident)*) => {$(
        summands!($number);

        #[device]
        impl Number for $number {
            const INTEGER: bool = false;
            const NOTHING: Self = -0.0;

            #[inline(always)]
            fn add_carrying(self, other: Self) -> (Self, i64) {
                (self + other, 0)
            }
        }
    )*};
}
floats!(f32 f64);

const OVERFLOW: &str = "attempt to add with overflow";

/// Whether this build checks for overflow, which stable Rust tells only by doing so.
static CHECKS: LazyLock<bool> = LazyLock::new(|| {
    if cfg!(panic = "abort") {
        return cfg!(debug_assertions);
    }
    sortie_front::catch(|| black_box(u8::MAX) + 1).is_err()
});

fn wrapping<S: Number>(origin: Origin) -> Fold<S, impl Code<(S, S), Output = S>, true> {
    Fold::new(
        S::NOTHING,
        kernel!(|a: S, b: S| a.add_carrying(b).0),
        origin,
    )
}

/// A wrapped sum and its carries. Whether those cancel does not depend on the order of the items.
type Exact<S> = (S, i64);

type Pair<T> = (T, T);

fn exact<S: Number>(
    origin: Origin,
) -> Fold<Exact<S>, impl Code<Pair<Exact<S>>, Output = Exact<S>>, true> {
    let add = kernel!(|a: Exact<S>, b: Exact<S>| {
        let (sum, carry) = a.0.add_carrying(b.0);
        (sum, a.1.wrapping_add(b.1).wrapping_add(carry))
    });
    Fold::new((S::NOTHING, 0), add, origin)
}

fn value<I: Summand>() -> Kernel<(I,), impl Code<(I,), Output = I::Total>> {
    kernel!(|item: I| item.summand())
}

fn exact_value<I: Summand>() -> Kernel<(I,), impl Code<(I,), Output = Exact<I::Total>>> {
    kernel!(|item: I| (item.summand(), 0))
}

/// A sum that wraps in every build.
pub(super) fn unchecked_sum<C: Chain<Item: Number>>(chain: &C, origin: Origin) -> Result<C::Item> {
    wrapping(origin).total(chain)
}

pub(super) fn sum<S: Number, C>(chain: C, origin: Origin) -> Result<S>
where
    C: Chain<Item: Summand<Total = S>>,
{
    if !(S::INTEGER && *CHECKS) {
        return unchecked_sum(&chain.map(value()), origin);
    }
    let last = chain.span()?.saturating_sub(1);
    match exact(origin).total(&chain.map(exact_value()))? {
        (sum, 0) => Ok(sum),
        _ => Err(origin.fault(OVERFLOW.into(), last).into()),
    }
}

pub(super) fn sum_into<S: Number, C>(chain: C, target: SliceMut<S>, origin: Origin) -> Result<()>
where
    C: Chain<Item: Summand<Total = S>>,
{
    if !(S::INTEGER && *CHECKS) {
        return wrapping(origin).total_into(&chain.map(value()), target);
    }
    must_hold_one(&target)?;
    let total = exact(origin).resident(&chain.map(exact_value()));
    let total = total.inspect_err(|error| spoil(&target, error))?;
    let checked = total.iter().map(kernel!(|&(sum, carries)| {
        assert!(carries == 0, "attempt to add with overflow");
        sum
    }));
    collect_into(&checked, target, origin)
}
