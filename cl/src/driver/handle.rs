//! Counted references to the driver's objects.

use std::fmt;

use crate::base::{Result, always_copy};

/// The opaque type behind a handle that has a retain and a release call. The impls are generated.
pub(crate) trait Counted: Sized + 'static {
    /// # Safety
    /// `raw` is valid.
    unsafe fn retain(raw: *mut Self) -> Result<()>;

    /// # Safety
    /// The caller gives up a reference to `raw`.
    unsafe fn release(raw: *mut Self) -> Result<()>;
}

/// A handle or device pointer that may cross threads. It owns nothing.
#[repr(transparent)]
pub(crate) struct Raw<T>(pub(crate) *mut T);

// SAFETY: it is only an address, and each use of it is `unsafe` on its own account.
unsafe impl<T> Send for Raw<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Raw<T> {}

impl<T> Raw<T> {
    /// The pointer. A closure that calls this captures the whole `Raw`, and so stays `Send`.
    #[inline]
    pub(crate) fn get(self) -> *mut T {
        self.0
    }
}

always_copy!(Raw<T>);

impl<T> PartialEq for Raw<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> fmt::Debug for Raw<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One reference, released as soon as it is dropped. Most objects need the runtime's `Owned`.
#[derive(Debug)]
pub(crate) struct Reference<T: Counted>(Raw<T>);

impl<T: Counted> Reference<T> {
    /// # Safety
    /// `raw` is valid, and the caller gives up one reference to it.
    #[inline]
    pub(crate) unsafe fn adopt(raw: *mut T) -> Self {
        Self(Raw(raw))
    }

    /// # Safety
    /// `raw` is valid.
    pub(crate) unsafe fn retain(raw: *mut T) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        unsafe { T::retain(raw) }?;
        Ok(Self(Raw(raw)))
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut T {
        self.0.get()
    }
}

impl<T: Counted> Drop for Reference<T> {
    fn drop(&mut self) {
        // SAFETY: this reference is ours. If the release fails, there is nothing left to try.
        _ = unsafe { T::release(self.raw()) };
    }
}

/// The body of every `from_raw`: gives up the caller's reference once `retained` has its own.
///
/// # Safety
/// The caller owns a reference to `raw`. It keeps it only if `retained` is an error.
pub(crate) unsafe fn take_over<T: Counted, O>(raw: *mut T, retained: Result<O>) -> Result<O> {
    // SAFETY: the caller gives up its reference.
    retained.inspect(|_| drop(unsafe { Reference::adopt(raw) }))
}

/// Makes two values of a type with a `raw()` equal if they have the same handle.
macro_rules! eq_by_handle {
    ($type:ty) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.raw() == other.raw()
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
                self.raw().hash(hasher);
            }
        }
    };
}
pub(crate) use eq_by_handle;
