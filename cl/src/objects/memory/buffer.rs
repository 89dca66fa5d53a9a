//! Buffers.

use std::{fmt, marker::PhantomData, ops::Deref};

use bytemuck::Pod;

use super::{DeviceSlice, DeviceSliceMut, MemObject, View, ViewMut};
use crate::{
    base::{Result, bail, sys},
    device::Quirk,
    driver::take_over,
};

/// An array on the device.
///
/// It has one owner: a command takes `&` to read it and `&mut` to write it, and runs after the
/// earlier commands that it conflicts with, on whatever queue. It may be dropped while commands
/// still use it. Sizes and offsets count elements; see [`DeviceSlice`] for ranges.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.filled(1.5f32, 4)?;
/// queue.write(&mut buffer.slice_mut(2..)?, &[8.0, 9.0])?;
/// assert_eq!(queue.download(&buffer)?, [1.5, 1.5, 8.0, 9.0]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Buffer<T> {
    object: MemObject,
    /// Every constructor proves that `T` meets the rules of `Pod`, so no command asks again.
    element: PhantomData<fn(T) -> T>,
}

impl<T> Buffer<T> {
    /// `object` is a buffer of whole elements of a type that meets the rules of `Pod`.
    pub(crate) fn new(object: MemObject) -> Self {
        Self { object, element: PhantomData }
    }

    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.allocation.whole().len::<T>()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.allocation.bytes == 0
    }
}

impl<T: 'static> Buffer<T> {
    /// The same bytes as elements of another type. On an error,
    /// [`Error::recover`](crate::Error::recover) has the buffer.
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>> {
        // SAFETY: `U` is `Pod`.
        unsafe { self.cast_unchecked() }
    }

    /// [`cast`](Self::cast), for another crate's plain type that cannot be made `Pod`. Every
    /// command takes the result.
    ///
    /// # Safety
    /// `U` meets the rules of [`Pod`]: it has no padding and no pointers, and any bits are valid.
    pub unsafe fn cast_unchecked<U: Copy + 'static>(self) -> Result<Buffer<U>> {
        match self.allocation.whole().check_cast::<U>() {
            Ok(()) => Ok(Buffer::new(self.object)),
            Err(error) => Err(error.keeping(self)),
        }
    }
}

impl<T: Pod> Buffer<T> {
    /// Takes over the caller's reference to a buffer. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    pub unsafe fn from_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a buffer with another library.
    ///
    /// # Safety
    /// `raw` is a valid buffer from the loaded library, whose contents are initialised and whose
    /// commands have ended. While the result lives, nothing else uses that memory, except inside
    /// [`cmd::foreign`](crate::cmd::foreign) or while the result is idle.
    #[doc(alias = "clRetainMemObject")]
    pub unsafe fn retain_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        let (object, kind) = unsafe { MemObject::retain(raw) }?;
        if kind != sys::CL_MEM_OBJECT_BUFFER {
            bail!(InvalidInput, "this memory object is a {}, not a buffer", object.mem_type()?);
        }
        object.allocation.whole().check_cast::<T>()?;
        let context = object.context();
        if context.state().has(Quirk::IGNORES_SUB_BUFFER_ORIGINS) && object.offset()? > 0 {
            let what = "sub-buffers, whose origins its driver ignores; adopt the whole buffer, and \
                        take a view of it";
            return Err(context.support().unsupported(what));
        }
        Ok(Self::new(object))
    }
}

impl<T> Deref for Buffer<T> {
    type Target = MemObject;

    #[inline]
    fn deref(&self) -> &MemObject {
        &self.object
    }
}

impl<T: Copy + 'static> DeviceSlice for Buffer<T> {
    type Element = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::new(self.allocation.whole())
    }
}

impl<T: Copy + 'static> DeviceSliceMut for Buffer<T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.allocation.whole())
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.allocation.whole().describe::<T>("Buffer", f)
    }
}
