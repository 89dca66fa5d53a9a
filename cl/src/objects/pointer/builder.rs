//! Allocating SVM and USM.

use bytemuck::Pod;

use crate::{
    base::{Result, bail, debug_as, sys},
    objects::{DeviceSliceMut, MemoryOptions, Queue},
    runtime::{Allocation, byte_size},
};

/// The size of OpenCL C's largest type, which is as far as drivers align.
const LARGEST_ALIGNMENT: usize = 128;

/// The options of a new SVM or USM allocation of the type `M`. That type's `builder` makes it.
///
/// ```
/// # let queue = cl::Queue::auto()?;
/// let svm = cl::svm::CoarseSvm::builder(&queue).alignment(128).upload(&[1.0f32, 2.0])?;
/// assert_eq!(svm.as_raw().addr() % 128, 0);
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
pub struct AllocationBuilder<'q, M> {
    pub(crate) request: Request<'q>,
    allocate: fn(&Request<'_>) -> Result<M>,
}

/// What to allocate.
#[derive(Clone, Debug)]
pub(crate) struct Request<'q> {
    /// For USM, the flags and properties are those of its extension.
    pub(crate) options: MemoryOptions<'q>,
    pub(crate) bytes: usize,
    alignment: usize,
}

impl Request<'_> {
    /// The size and alignment to ask the driver for. It has no empty allocations, and its default
    /// alignment suits every type but the widest vectors of an embedded device.
    pub(crate) fn layout(&self) -> (usize, sys::cl_uint) {
        let alignment = if self.alignment == LARGEST_ALIGNMENT { self.alignment } else { 0 };
        (self.bytes.max(1), alignment as sys::cl_uint)
    }
}

impl<'q, M> AllocationBuilder<'q, M> {
    pub(crate) fn new(queue: &'q Queue, allocate: fn(&Request<'_>) -> Result<M>) -> Self {
        let request = Request { options: MemoryOptions::new(queue), bytes: 0, alignment: 1 };
        Self { request, allocate }
    }

    /// Aligns the first element to at least `bytes`: a power of two, up to 128.
    pub fn alignment(mut self, bytes: usize) -> Self {
        self.request.alignment = bytes;
        self
    }
}

impl<T: Pod, M: DeviceSliceMut<Element = T>> AllocationBuilder<'_, M> {
    /// Allocates `len` elements that hold whatever was there before.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub unsafe fn uninit(&self, len: usize) -> Result<M> {
        self.allocate(len)
    }

    pub(crate) fn allocate(&self, len: usize) -> Result<M> {
        let asked = self.request.alignment;
        let context = self.request.options.queue.context().state();
        let (bytes, alignment) = (byte_size::<T>(len)?, asked.max(align_of::<T>()));
        if !asked.is_power_of_two() || alignment > LARGEST_ALIGNMENT {
            let wrong = if asked.is_power_of_two() { alignment } else { asked };
            bail!(
                Misaligned,
                "SVM and USM are aligned to a power of two up to {LARGEST_ALIGNMENT} bytes, \
                 not to {wrong}"
            );
        }
        Allocation::check_size(context, bytes as u128)?;
        // Dropped allocations whose work has ended give their room to this one.
        context.in_flight.sweep();
        let memory = (self.allocate)(&Request { bytes, alignment, ..self.request.clone() })?;
        let address = memory.as_view().span.address().position();
        if !address.is_multiple_of(alignment) {
            bail!(Misaligned, "the driver gave {address:#x} for an alignment of {alignment}");
        }
        Ok(memory)
    }
}

impl<M> Clone for AllocationBuilder<'_, M> {
    fn clone(&self) -> Self {
        Self { request: self.request.clone(), allocate: self.allocate }
    }
}

debug_as!(AllocationBuilder<'_, M>, |builder| (builder.request));
