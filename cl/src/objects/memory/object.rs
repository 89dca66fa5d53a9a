//! What buffers, images and pipes have in common.

use std::sync::Arc;

use crate::{
    base::{Result, debug_as, enums::MemObjectType, flags::MemFlags, reply::handle_reply, sys},
    device::Quirk,
    driver::{self, library},
    objects::Context,
    runtime::{Allocation, Owned, on_memory_destroyed, requested_size, threads},
};

/// The driver's object behind a [`Buffer`](crate::Buffer), an image or a pipe, which deref to it.
#[doc(alias = "cl_mem")]
#[doc(alias = "clReleaseMemObject")]
pub struct MemObject {
    /// Dropping the last reference to it pools or releases the memory, without a wait.
    pub(crate) allocation: Arc<Allocation>,
    context: Context,
}

/// Identifies a memory object while it lives, and owns nothing. Queries return it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MemId(usize);

impl MemObject {
    pub(crate) fn new(allocation: Allocation) -> Self {
        Self::of(Arc::new(allocation))
    }

    pub(crate) fn of(allocation: Arc<Allocation>) -> Self {
        Self { context: Context::from_owner(&allocation.context), allocation }
    }

    /// Shares a foreign object, and returns it with its type.
    ///
    /// # Safety
    /// `raw` is a valid memory object.
    #[inline]
    pub(crate) unsafe fn retain(raw: sys::cl_mem) -> Result<(Self, sys::cl_mem_object_type)> {
        library::load()?;
        // SAFETY: the caller promises a valid handle, and each query gives the type it is read as.
        unsafe {
            let context: Context = driver::get_mem_object_info(raw, sys::CL_MEM_CONTEXT)?;
            let kind = driver::get_mem_object_info(raw, sys::CL_MEM_TYPE)?;
            let flags = driver::get_mem_object_info(raw, sys::CL_MEM_FLAGS)?;
            let bytes = requested_size(raw)
                .map_or_else(|| driver::get_mem_object_info(raw, sys::CL_MEM_SIZE), Ok)?;
            let object = Owned::retain(raw, context.state())?;
            Ok((Self::new(Allocation::of_object(context.owner(), object, bytes, flags)), kind))
        }
    }

    /// The object's context.
    #[doc(alias = "CL_MEM_CONTEXT")]
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The object's size in bytes. For a buffer that is the size asked for, even where the driver's
    /// object is larger.
    #[doc(alias = "CL_MEM_SIZE")]
    #[inline]
    pub fn size(&self) -> Result<usize> {
        if self.allocation.bytes > 0 && self.mem_type()? == MemObjectType::BUFFER {
            return Ok(self.allocation.bytes);
        }
        // SAFETY: the object is alive, and the reply is a number.
        unsafe { driver::get_mem_object_info(self.raw(), sys::CL_MEM_SIZE) }
    }

    /// Where the object was allocated, and who may read and write it.
    #[doc(alias = "CL_MEM_FLAGS")]
    #[inline]
    pub fn flags(&self) -> Result<MemFlags> {
        // SAFETY: the object is alive, and the reply is a number.
        let flags: MemFlags =
            unsafe { driver::get_mem_object_info(self.raw(), sys::CL_MEM_FLAGS) }?;
        // The user is not told of flags that we may add by ourselves.
        let allocates_late = self.allocation.context.has(Quirk::ALLOCATES_LATE);
        let ours =
            sys::CL_MEM_COPY_HOST_PTR | if allocates_late { sys::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        Ok(MemFlags::from_bits_retain(flags.bits() & !(ours & !self.allocation.flags)))
    }

    /// The id by which queries name this object.
    #[must_use]
    pub fn id(&self) -> MemId {
        MemId::of(self.raw())
    }

    /// The handle. It stays valid while this object lives, and its memory is never reused.
    ///
    /// Commands that use it are ordered with ours only inside [`cmd::foreign`](crate::cmd::foreign).
    /// Where a program's sizes vary, the driver's buffer may be up to a quarter larger than this one.
    #[must_use]
    #[inline]
    pub fn as_raw(&self) -> sys::cl_mem {
        self.allocation.expose();
        self.raw()
    }

    /// Runs `closure` on a thread of ours when the driver destroys the object.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    pub fn on_destroyed(&self, closure: impl FnOnce() + Send + 'static) -> Result<()> {
        // SAFETY: the object is valid.
        unsafe { on_memory_destroyed(self.as_raw(), Box::new(|| threads::run(closure))) }
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_mem {
        self.allocation.object()
    }
}

impl MemId {
    pub(crate) fn of(raw: sys::cl_mem) -> Self {
        Self(raw.addr())
    }
}

handle_reply!(MemId: sys::cl_mem => |raw| Ok(MemId::of(raw)));

debug_as!(MemObject, |object| (object.raw()));

debug_as!(MemId, |id| (format_args!("{:#x}", id.0)));
