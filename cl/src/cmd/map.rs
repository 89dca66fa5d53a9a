//! Mapping linear device memory for the host.

use super::Command;
use crate::{
    base::{Result, bail, sys},
    driver,
    objects::{
        Buffer, DeviceSlice, DeviceSliceMut, Event, Mapped, MappedBuffer, MappedMut, Pending,
        Queue, View, ViewMut,
    },
    runtime::{Address, Mapping, Span, Submission},
};

/// The command that [`map`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Map<'a, T>(View<'a, T>);

/// The command that [`map_mut`] and [`map_discard`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct MapMut<'a, T>(ViewMut<'a, T>, sys::cl_map_flags);

/// The command that [`unmap`] makes. Dropping it unmaps too.
#[derive(Debug)]
pub struct Unmap(Mapping);

/// Maps `memory` for reading. See [`Queue::map`].
pub fn map<T>(memory: &impl DeviceSlice<Element = T>) -> Map<'_, T> {
    Map(memory.as_view())
}

/// Maps `memory` for reading and writing. See [`Queue::map_mut`].
pub fn map_mut<T>(memory: &mut impl DeviceSliceMut<Element = T>) -> MapMut<'_, T> {
    MapMut(memory.as_view_mut(), sys::CL_MAP_READ | sys::CL_MAP_WRITE)
}

/// Maps `memory` for writing, without fetching what it holds.
///
/// # Safety
/// No element is read, by the host or later by the device, before it has been written.
#[doc(alias = "CL_MAP_WRITE_INVALIDATE_REGION")]
pub unsafe fn map_discard<T>(memory: &mut impl DeviceSliceMut<Element = T>) -> MapMut<'_, T> {
    MapMut(memory.as_view_mut(), sys::CL_MAP_WRITE_INVALIDATE_REGION)
}

/// Ends a map's guard as a command, for its event or its place in a stream.
pub fn unmap(guard: impl Into<Unmap>) -> Unmap {
    guard.into()
}

impl<'a, T: 'a> Command for Map<'a, T> {
    type Output = Pending<Mapped<'a, T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Self::Output> {
        let mapping = enqueue(submission, self.0.span, sys::CL_MAP_READ)?;
        // SAFETY: the mapping covers the view, and `Pending` holds the guard back until it has run.
        let guard = unsafe { Mapped::new(mapping, self.0.len()) }?;
        Pending::new(guard, submission)
    }
}

impl<'a, T: 'a> Command for MapMut<'a, T> {
    type Output = Pending<MappedMut<'a, T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Self::Output> {
        let mapping = enqueue(submission, self.0.span, self.1)?;
        // SAFETY: as for `Map`, and the flags are for writing.
        let guard = unsafe { MappedMut::new(mapping, self.0.span.len::<T>()) }?;
        Pending::new(guard, submission)
    }
}

impl Command for Unmap {
    type Output = Event;

    #[inline]
    fn issue(mut self, submission: &mut Submission<'_>) -> Result<()> {
        self.0.unmap(submission)
    }
}

impl<T> From<Mapped<'_, T>> for Unmap {
    fn from(guard: Mapped<'_, T>) -> Self {
        Self(guard.mapping)
    }
}

impl<T> From<MappedMut<'_, T>> for Unmap {
    fn from(guard: MappedMut<'_, T>) -> Self {
        guard.0.into()
    }
}

#[inline]
fn enqueue(
    submission: &mut Submission<'_>,
    span: Span<'_>,
    flags: sys::cl_map_flags,
) -> Result<Mapping> {
    // SAFETY: the span is inside its allocation, and SVM exists only where its calls do.
    Mapping::enqueue(submission, span, flags, &mut |at| unsafe {
        match span.address() {
            Address::Object(object, start) => {
                driver::enqueue_map_buffer(at, object.0, false, flags, start, span.bytes)
            }
            Address::Svm(pointer) => {
                driver::enqueue_svm_map(at, false, flags, pointer.0.cast(), span.bytes)?;
                Ok(pointer.0.cast())
            }
            Address::Usm(_) | Address::Host(_) => bail!(
                Access,
                "USM cannot be mapped; use `host()` for host or shared USM, or read it"
            ),
        }
    })
}

/// Mapping memory. For maps that do not block, see [`cmd::map`](map).
impl Queue {
    /// Waits for the writes to `memory`, and gives the host its elements in place.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// let mut buffer = queue.zeros::<u32>(3)?;
    /// queue.map_mut(&mut buffer)?[1] = 5;
    /// assert_eq!(*queue.map(&buffer)?, [0, 5, 0]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clEnqueueMapBuffer")]
    #[doc(alias = "clEnqueueSVMMap")]
    pub fn map<'a, T>(&self, memory: &'a impl DeviceSlice<Element = T>) -> Result<Mapped<'a, T>> {
        self.enqueue(map(memory))?.wait()
    }

    /// Waits for every use of `memory`, and gives the host its elements to change.
    pub fn map_mut<'a, T>(
        &self,
        memory: &'a mut impl DeviceSliceMut<Element = T>,
    ) -> Result<MappedMut<'a, T>> {
        self.enqueue(map_mut(memory))?.wait()
    }

    /// Like [`map_mut`](Self::map_mut), but the guard owns the buffer. On an error,
    /// [`Error::recover`](crate::Error::recover) has it.
    pub fn map_owned<T: Copy>(&self, mut buffer: Buffer<T>) -> Result<MappedBuffer<T>> {
        match self.map_mut(&mut buffer).map(|guard| guard.0.mapping) {
            // SAFETY: this is the mapping of a guard for all of the buffer, and it has run.
            Ok(mapping) => unsafe { MappedBuffer::new(mapping, buffer) },
            Err(error) => Err(error.keeping(buffer)),
        }
    }
}
