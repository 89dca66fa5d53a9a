//! The slice that a map or a host guard gives access to.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
    slice,
};

use crate::{
    base::{Result, bail},
    driver::Raw,
};

/// Acts as a `&'a mut [T]`. It is no reference, since the memory may be unmapped or freed while its
/// guard is still being dropped.
pub(super) struct Elements<'a, T> {
    start: Raw<T>,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> Elements<'_, T> {
    /// # Safety
    /// Whenever the result is dereferenced, `pointer` leads to `len` initialised elements that
    /// nothing else writes. While it is dereferenced mutably, nothing else reads them either.
    pub(super) unsafe fn new(pointer: *mut u8, len: usize) -> Result<Self> {
        let start = if len == 0 { std::ptr::dangling_mut() } else { pointer.cast::<T>() };
        if start.is_null() || !start.is_aligned() {
            bail!(
                Misaligned,
                "the driver's memory at {start:?} lacks the {} bytes of alignment that `{}` needs; \
                 read and write it instead, or cast it to a scalar type",
                align_of::<T>(),
                std::any::type_name::<T>()
            );
        }
        Ok(Self { start: Raw(start), len, borrow: PhantomData })
    }
}

impl<T> Deref for Elements<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the promises made to `new`, and its checks.
        unsafe { slice::from_raw_parts(self.start.0, self.len) }
    }
}

impl<T> DerefMut for Elements<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the promises made to `new`, and its checks.
        unsafe { slice::from_raw_parts_mut(self.start.0, self.len) }
    }
}

impl<T> Drop for Elements<'_, T> {
    /// Makes the borrow last until the guard is dropped, so that a conflict fails to compile.
    fn drop(&mut self) {}
}

/// Makes a guard deref to, and print as, the slice that one of its fields derefs to.
macro_rules! derefs_to_slice {
    (mut $guard:ty, $($field:tt)+) => {
        derefs_to_slice!($guard, $($field)+);

        impl<T> std::ops::DerefMut for $guard {
            fn deref_mut(&mut self) -> &mut [T] {
                &mut self.$($field)+
            }
        }
    };
    ($guard:ty, $($field:tt)+) => {
        impl<T> std::ops::Deref for $guard {
            type Target = [T];

            fn deref(&self) -> &[T] {
                &self.$($field)+
            }
        }

        impl<T: std::fmt::Debug> std::fmt::Debug for $guard {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                <[T]>::fmt(self, f)
            }
        }
    };
}
pub(super) use derefs_to_slice;
