//! Making a buffer.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Buffer, MemObject, MemoryOptions};
use crate::{
    base::{
        Result, debug_as, ensure,
        sys::{self, cl_mem_flags, cl_mem_properties},
    },
    objects::Queue,
    runtime::{Allocation, HostAccess, KernelAccess},
};

/// The options of a new [`Buffer`]. See [`Buffer::builder`].
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let weights = Buffer::builder(&queue).kernel_access(cl::KernelAccess::ReadOnly).upload(&[0.5f32; 9])?;
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
pub struct BufferBuilder<'q, T> {
    pub(crate) options: MemoryOptions<'q>,
    element: PhantomData<fn(T) -> T>,
}

impl<T> Buffer<T> {
    /// Starts a buffer with options, such as access flags. Without any, there are
    /// [`Queue::upload`], [`Queue::zeros`] and the like.
    pub fn builder(queue: &Queue) -> BufferBuilder<'_, T> {
        BufferBuilder { options: MemoryOptions::new(queue), element: PhantomData }
    }
}

impl<T> BufferBuilder<'_, T> {
    /// Limits what kernels may do.
    pub fn kernel_access(mut self, kernel_access: KernelAccess) -> Self {
        self.options.kernel_access = kernel_access;
        self
    }

    /// Limits what the host may do once the buffer has its first contents.
    pub fn host_access(mut self, host_access: HostAccess) -> Self {
        self.options.host_access = host_access;
        self
    }

    /// Has the driver allocate where the host can reach it, which makes maps cheap.
    #[doc(alias = "CL_MEM_ALLOC_HOST_PTR")]
    pub fn host_reachable(mut self) -> Self {
        self.options.flags = self.options.flags & !HOST_MEMORY | sys::CL_MEM_ALLOC_HOST_PTR;
        self
    }

    /// Backs the buffer with page-aligned host memory, which is freed after the driver's last use.
    #[doc(alias = "CL_MEM_USE_HOST_PTR")]
    pub fn host_backed(mut self) -> Self {
        self.options.flags = self.options.flags & !HOST_MEMORY | sys::CL_MEM_USE_HOST_PTR;
        self
    }

    /// Adds flags by number, such as a vendor's.
    ///
    /// # Safety
    /// The devices know `flags`, none of which needs a host pointer, and the buffer still holds what
    /// is written to it.
    pub unsafe fn raw_flags(mut self, flags: cl_mem_flags) -> Self {
        self.options.flags |= flags;
        self
    }

    /// Adds properties by number, without a final zero. Needs OpenCL 3.0.
    ///
    /// # Safety
    /// The devices know the properties, and their values are what the specification asks.
    #[doc(alias = "clCreateBufferWithProperties")]
    pub unsafe fn raw_properties(mut self, properties: &[cl_mem_properties]) -> Self {
        self.options.add_raw_properties(properties);
        self
    }

    /// Makes the buffer, of `len` elements that hold whatever was there before.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub unsafe fn uninit(&self, len: usize) -> Result<Buffer<T>>
    where
        T: Pod,
    {
        self.options.allocate_buffer(self.size_for(len)?, None).map(Buffer::new)
    }

    /// Makes the buffer over the caller's own memory. It is an error unless that is aligned to
    /// [`Device::mem_base_addr_align`](crate::Device::mem_base_addr_align) bits.
    ///
    /// # Safety
    /// `memory` points to `len` initialised elements. Nothing else uses or frees it until the
    /// buffer is [destroyed](MemObject::on_destroyed).
    pub unsafe fn over_host_memory(&self, memory: *mut T, len: usize) -> Result<Buffer<T>>
    where
        T: Pod,
    {
        let (context, bytes) = (self.options.queue.context(), self.size_for(len)?);
        if bytes == 0 {
            return self.options.allocate_buffer(0, None).map(Buffer::new);
        }
        // A driver may accept such memory, and crash in a kernel that uses vectors.
        for device in context.devices() {
            let alignment = device.limits().base_align;
            ensure!(
                memory.addr().is_multiple_of(alignment),
                Misaligned,
                "the host memory starts at {memory:?}, and on {device} it must start at a \
                 multiple of {alignment} bytes; `host_backed` allocates such memory"
            );
        }
        let flags = self.options.all_flags() & !HOST_MEMORY | sys::CL_MEM_USE_HOST_PTR;
        // SAFETY: the caller's promises.
        let object = unsafe { self.options.create(flags, bytes, None, memory.cast()) }?;
        let allocation = Allocation::of_object(context.owner(), object, bytes, flags);
        Ok(Buffer::new(MemObject::new(allocation)))
    }

    pub(crate) fn size_for(&self, len: usize) -> Result<usize> {
        Allocation::size_for::<T>(self.options.queue.context().state(), len)
    }
}

impl<T> Clone for BufferBuilder<'_, T> {
    fn clone(&self) -> Self {
        Self { options: self.options.clone(), element: PhantomData }
    }
}

debug_as!(BufferBuilder<'_, T>, |builder| (builder.options));

/// The two flags that ask for host memory, which exclude each other.
const HOST_MEMORY: cl_mem_flags = sys::CL_MEM_ALLOC_HOST_PTR | sys::CL_MEM_USE_HOST_PTR;

impl MemoryOptions<'_> {
    pub(crate) fn asks_for_host_memory(&self) -> bool {
        self.flags & HOST_MEMORY != 0
    }

    /// Without `contents`, the memory holds freed data.
    pub(crate) fn allocate_buffer(
        &self,
        bytes: usize,
        contents: Option<&[u8]>,
    ) -> Result<MemObject> {
        // SAFETY: every caller's contents have `bytes` bytes.
        unsafe { self.allocate(bytes, None, contents) }
    }
}
