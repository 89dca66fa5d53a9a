//! What the pointers of a [`kernels!`](crate::kernels) method take.
//!
//! An [`Arg`] passes for any of them, and is checked at the launch. So `Arg::reading(&x)` serves a
//! kernel that only reads `x` but omits `const`.

use super::{Arg, DeviceSlice, DeviceSliceMut, KernelArg, Null, View, ViewMut};
use crate::base::types::{ClType, Half, Lanes, Vector};

/// An argument for a `global const T*` or a `constant T*`: `&` to a buffer, SVM or USM, a view,
/// [`Null`], or an `Option` of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory of `{T}`",
    label = "the kernel reads this through a pointer",
    note = "pass `&buffer` or a view; `Queue::upload` makes a buffer of host data"
)]
pub trait Input<T> {
    /// The argument, as a launch checks and sets it.
    fn as_arg(&self) -> Arg<'_>;
}

/// An argument for a `global T*`: `&mut` to a buffer, SVM or USM, a [`ViewMut`], [`Null`], or an
/// `Option` of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not writable device memory of `{T}`",
    label = "the kernel may write through this pointer",
    note = "pass `&mut buffer`, or declare the parameter `const` if the kernel only reads it"
)]
pub trait Output<T> {
    /// The argument, as a launch checks and sets it.
    fn as_arg(&self) -> Arg<'_>;
}

/// A kernel's pointer to `Self` takes memory whose elements are `E`. For others, cast the view.
#[diagnostic::on_unimplemented(
    message = "the kernel takes memory of `{Self}`, not of `{E}`",
    label = "its elements are `{E}`"
)]
pub trait Accepts<E> {}

/// The type behind a pointer that only the driver's compiler can tell. It is checked at the launch.
#[derive(Debug)]
pub enum Unknown {}

impl<E> Accepts<E> for Unknown {}
impl<T: ClType> Accepts<T> for T {}
impl<T: Lanes<N>, const N: usize> Accepts<T> for Vector<T, N> {}
impl Accepts<u8> for i8 {}
impl Accepts<u16> for Half {}
#[cfg(feature = "half")]
impl Accepts<half::f16> for Half {}
#[cfg(feature = "half")]
impl<const N: usize> Accepts<half::f16> for Vector<Half, N> where Half: Lanes<N> {}
#[cfg(feature = "num-complex")]
impl Accepts<num_complex::Complex32> for Vector<f32, 2> {}
#[cfg(feature = "num-complex")]
impl Accepts<num_complex::Complex64> for Vector<f64, 2> {}

impl<S: DeviceSlice, T: Accepts<S::Element>> Input<T> for &S {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::reading(*self)
    }
}

impl<S: DeviceSlice, T: Accepts<S::Element>> Input<T> for &mut S {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::reading(&**self)
    }
}

impl<S: DeviceSliceMut, T: Accepts<S::Element>> Output<T> for &mut S {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::writing(self)
    }
}

/// Implements a trait for types that are kernel arguments already.
macro_rules! as_kernel_arg {
    ($($trait:ident for [$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> $trait<T> for $type {
            #[inline]
            fn as_arg(&self) -> Arg<'_> {
                KernelArg::as_arg(self)
            }
        }
    )*};
}

as_kernel_arg! {
    Input for [E: Copy + 'static, T: Accepts<E>] View<'_, E>;
    Input for [E: 'static, T: Accepts<E>] ViewMut<'_, E>;
    Output for [E: 'static, T: Accepts<E>] ViewMut<'_, E>;
    Input for [T] Null;
    Output for [T] Null;
    Input for [T] Arg<'_>;
    Output for [T] Arg<'_>;
}

/// `None` is a null pointer.
impl<T, A: Input<T>> Input<T> for Option<A> {
    fn as_arg(&self) -> Arg<'_> {
        self.as_ref().map_or(KernelArg::as_arg(&Null), A::as_arg)
    }
}

/// `None` is a null pointer.
impl<T, A: Output<T>> Output<T> for Option<A> {
    fn as_arg(&self) -> Arg<'_> {
        self.as_ref().map_or(KernelArg::as_arg(&Null), A::as_arg)
    }
}
