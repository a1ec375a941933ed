//! What a kernel can capture: values, buffers, and tuples of those.

use sortie_front::Argument;

use super::{Binder, Cpu, Describer, Role};
use crate::launch::Access;
use crate::{Buffer, Data, Result, Slice};

/// Something that becomes arguments of a launch.
///
/// Its type alone decides the kernel that is compiled, so a new value never compiles another.
/// Kernels and [chains](crate::Chain) are captures too, which is how a chain becomes one pass.
///
/// # Safety
///
/// The three methods must visit the same parts in the same order, and the argument must have the
/// shape that device code expects of `View`. Delegating each to the same other captures does that.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    note = "a kernel captures `Copy` values of numbers or `#[device]` types, and buffers; \
            upload a `Vec` or a slice first"
)]
pub unsafe trait Capture: Sync {
    /// What it is inside a kernel.
    type View: Copy + Send + Sync;

    /// Where the view comes from, in a compiled kernel.
    fn describe(describer: &mut Describer) -> Argument;

    /// Adds its values and buffers to a launch.
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()>;

    /// The view, for native code.
    fn view(&self, cpu: &mut Cpu) -> Self::View;
}

/// Implements [`Capture`] for a tuple struct of captures, whose view is the same struct of views.
macro_rules! capture_fields {
    ($name:ident <$($param:ident),*> $($index:tt: $field:ty),*) => {
        // SAFETY: each method visits every field in order.
        unsafe impl<$($param: $crate::kernel::Capture),*> $crate::kernel::Capture
            for $name<$($param),*>
        {
            type View = $name<$($param::View),*>;

            fn describe(describer: &mut $crate::kernel::Describer) -> sortie_front::Argument {
                let fields = vec![$(<$field as $crate::kernel::Capture>::describe(describer)),*];
                sortie_front::Argument::Struct(None, fields)
            }

            #[inline]
            fn bind<'b>(&'b self, binder: &mut $crate::kernel::Binder<'b>) -> $crate::Result<()> {
                $($crate::kernel::Capture::bind(&self.$index, binder)?;)*
                Ok(())
            }

            #[inline]
            fn view(&self, cpu: &mut $crate::kernel::Cpu) -> Self::View {
                $name($($crate::kernel::Capture::view(&self.$index, cpu)),*)
            }
        }
    };
}
pub(crate) use capture_fields;

/// A captured value.
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub T);

// SAFETY: it is one value throughout.
unsafe impl<T: Data> Capture for Value<T> {
    type View = T;

    fn describe(describer: &mut Describer) -> Argument {
        describer.value::<T>()
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.value(&self.0);
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> T {
        self.0
    }
}

/// A captured reference to a value.
#[derive(Clone, Copy, Debug)]
pub struct Borrowed<'a, T>(pub(super) &'a T);

// SAFETY: it is one value throughout.
unsafe impl<'a, T: Data> Capture for Borrowed<'a, T> {
    type View = &'a T;

    fn describe(describer: &mut Describer) -> Argument {
        Argument::Ref(Box::new(describer.value::<T>()))
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.value(self.0);
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> &'a T {
        self.0
    }
}

/// A reference to anything at all, which a kernel uses only inside [`host`](crate::host).
#[derive(Debug)]
pub struct OnHost<'a, T: ?Sized>(pub(super) &'a T);

impl<T: ?Sized> Clone for OnHost<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for OnHost<'_, T> {}

// SAFETY: no device code names it. Since `T` borrows nothing, it cannot keep an item's reference.
unsafe impl<'a, T: Sync + ?Sized + 'static> Capture for OnHost<'a, T> {
    type View = &'a T;

    fn describe(describer: &mut Describer) -> Argument {
        <()>::describe(describer)
    }

    #[inline]
    fn bind(&self, _: &mut Binder) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> &'a T {
        self.0
    }
}

/// A captured length or index, which is a `usize` inside the kernel.
///
/// While every count and every buffer's length is below 2^31, a launch takes a variant of its
/// kernel that knows so, and computes with 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Count(pub usize);

// SAFETY: it is one count throughout.
unsafe impl Capture for Count {
    type View = usize;

    fn describe(describer: &mut Describer) -> Argument {
        describer.count()
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.count(self.0);
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> usize {
        self.0
    }
}

/// A captured number that is a constant `usize` inside the kernel, for tuning. Unlike any other
/// capture, each value compiles a kernel of its own. A launch may have six.
#[derive(Clone, Copy, Debug)]
pub struct Fixed(pub u16);

// SAFETY: it is one constant throughout.
unsafe impl Capture for Fixed {
    type View = usize;

    fn describe(describer: &mut Describer) -> Argument {
        describer.fixed()
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.fixed(self.0)
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> usize {
        self.0.into()
    }
}

// SAFETY: it is one buffer throughout, which is borrowed for reading as long as the view lasts.
unsafe impl<'a, T: Data> Capture for Slice<'a, T> {
    type View = &'a [T];

    fn describe(describer: &mut Describer) -> Argument {
        describer.buffer::<T>(false)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(*self, Access::Read, Role::Whole)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> &'a [T] {
        // SAFETY: the elements are there, and nothing writes to them while they are borrowed.
        unsafe { std::slice::from_raw_parts(cpu.locate(self), self.len()) }
    }
}

// SAFETY: it is its slice throughout.
unsafe impl<'a, T: Data> Capture for &'a Buffer<T> {
    type View = &'a [T];

    fn describe(describer: &mut Describer) -> Argument {
        Slice::<T>::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        binder.buffer(self.as_slice(), Access::Read, Role::Whole)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> &'a [T] {
        self.as_slice().view(cpu)
    }
}

// SAFETY: it is what it refers to throughout.
unsafe impl<C: Capture> Capture for &C {
    type View = C::View;

    fn describe(describer: &mut Describer) -> Argument {
        C::describe(describer)
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        C::bind(self, binder)
    }

    #[inline]
    fn view(&self, cpu: &mut Cpu) -> C::View {
        C::view(self, cpu)
    }
}

macro_rules! tuples {
    ($(($($param:ident $index:tt),*))*) => {$(
        // SAFETY: each method visits every field in order.
        #[allow(unused_variables, clippy::unused_unit)]
        unsafe impl<$($param: Capture),*> Capture for ($($param,)*) {
            type View = ($($param::View,)*);

            fn describe(describer: &mut Describer) -> Argument {
                Argument::Struct(None, vec![$($param::describe(describer)),*])
            }

            #[inline]
            fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
                $(self.$index.bind(binder)?;)*
                Ok(())
            }

            #[inline]
            fn view(&self, cpu: &mut Cpu) -> Self::View {
                ($(self.$index.view(cpu),)*)
            }
        }
    )*};
}
tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// A kernel's captures, as nested pairs that end in `()`.
#[doc(hidden)]
pub trait List: Capture {
    /// Binds each under its name.
    fn bind_named<'b>(&'b self, names: &[&'static str], binder: &mut Binder<'b>) -> Result<()>;
}

impl List for () {
    #[inline]
    fn bind_named(&self, _: &[&'static str], _: &mut Binder) -> Result<()> {
        Ok(())
    }
}

impl<Head: Capture, Tail: List> List for (Head, Tail) {
    #[inline]
    fn bind_named<'b>(&'b self, names: &[&'static str], binder: &mut Binder<'b>) -> Result<()> {
        let (name, rest) = names.split_first().unwrap_or((&"_", &[]));
        self.0.bind(binder.named(name))?;
        self.1.bind_named(rest, binder)
    }
}
