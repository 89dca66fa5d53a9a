//! The options that the builders of buffers, images, SVM and USM have in common.

use std::{ffi::c_void, ptr};

use super::{MemObject, host_backed, object_limit};
use crate::{
    base::{
        Result,
        enums::MemObjectType,
        flags::DeviceType,
        records::ImageFormat,
        sys::{self, cl_mem_flags, cl_mem_properties},
    },
    device::Quirk,
    driver::{self, Requirement},
    objects::Queue,
    runtime::{Allocation, HostAccess, KernelAccess, Owned, PoolKey, in_ordinary_memory},
};

#[derive(Clone, Debug)]
pub(crate) struct MemoryOptions<'q> {
    pub(crate) queue: &'q Queue,
    pub(crate) kernel_access: KernelAccess,
    pub(crate) host_access: HostAccess,
    /// The flags other than those for access.
    pub(crate) flags: cl_mem_flags,
    /// Names and values, without a final zero.
    pub(crate) properties: Vec<cl_mem_properties>,
    /// What the properties need.
    needs: Vec<Requirement>,
}

/// An image to make, as the driver takes it and as the pool knows it.
pub(crate) struct ImageSpec {
    pub(crate) format: sys::cl_image_format,
    pub(crate) shape: sys::cl_image_desc,
    pub(crate) pool_key: (MemObjectType, [usize; 3], ImageFormat),
}

impl<'q> MemoryOptions<'q> {
    pub(crate) fn new(queue: &'q Queue) -> Self {
        let (kernel_access, host_access) = Default::default();
        Self { queue, kernel_access, host_access, flags: 0, properties: vec![], needs: vec![] }
    }

    /// The same options, for memory whose first command is on `queue`.
    pub(crate) fn on<'other>(&self, queue: &'other Queue) -> MemoryOptions<'other> {
        let Self { kernel_access, host_access, flags, properties, needs, .. } = self.clone();
        MemoryOptions { queue, kernel_access, host_access, flags, properties, needs }
    }

    pub(crate) fn all_flags(&self) -> cl_mem_flags {
        self.flags | self.kernel_access.flags() | self.host_access.flags()
    }

    /// Where kernels may only read `other`, or only write it, makes that so for this memory too.
    pub(crate) fn inherit_kernel_access(&mut self, other: &Allocation) {
        if other.flags & sys::CL_MEM_READ_ONLY != 0 {
            self.kernel_access = KernelAccess::ReadOnly;
        } else if other.flags & sys::CL_MEM_WRITE_ONLY != 0 {
            self.kernel_access = KernelAccess::WriteOnly;
        }
    }

    pub(crate) fn add_properties(&mut self, properties: &[cl_mem_properties], needs: Requirement) {
        self.properties.extend(properties);
        self.needs.push(needs);
    }

    /// For properties that only the user knows.
    pub(crate) fn add_raw_properties(&mut self, properties: &[cl_mem_properties]) {
        let needs = driver::CREATE_BUFFER_WITH_PROPERTIES.named("memory properties");
        self.add_properties(properties, needs);
    }

    /// Makes a buffer, or else `image`, of `bytes` bytes. Without `contents` it holds freed data, and
    /// may come from the pool.
    ///
    /// # Safety
    /// `contents` have `bytes` bytes, and `image` is over no buffer.
    pub(crate) unsafe fn allocate(
        &self,
        bytes: usize,
        image: Option<&ImageSpec>,
        contents: Option<&[u8]>,
    ) -> Result<MemObject> {
        let (context, flags) = (self.queue.context().owner(), self.all_flags());
        context.check()?;
        // SAFETY: each `host` below is what its flags ask for, and has `bytes` bytes.
        let create = |flags, bytes, host| unsafe { self.create(flags, bytes, image, host) };
        let contents = contents.unwrap_or_default();
        let allocation = if flags & sys::CL_MEM_USE_HOST_PTR != 0 {
            host_backed::allocate(context, bytes, flags, contents, |host| {
                create(flags, bytes, host)
            })?
        } else if !contents.is_empty() {
            // The driver only reads them, and only during the call.
            let contents = in_ordinary_memory(contents);
            let object = create(
                flags | sys::CL_MEM_COPY_HOST_PTR,
                bytes,
                contents.as_ptr().cast_mut().cast(),
            )?;
            Allocation::of_object(context, object, bytes, flags)
        } else if self.properties.is_empty() {
            let key = PoolKey { flags, image: image.map(|image| image.pool_key) };
            let create = |bytes| create(flags, bytes, ptr::null_mut());
            context.pool.allocate(self.queue.owner(), bytes, key, &create)?
        } else {
            Allocation::of_object(context, create(flags, bytes, ptr::null_mut())?, bytes, flags)
        };
        Ok(MemObject::new(allocation))
    }

    /// Has the driver make a buffer, or else `image`. An image over a buffer has zero `bytes`.
    ///
    /// # Safety
    /// `host` is what `flags` ask for, and a buffer that `image` is over is large enough.
    pub(crate) unsafe fn create(
        &self,
        mut flags: cl_mem_flags,
        bytes: usize,
        image: Option<&ImageSpec>,
        host: *mut c_void,
    ) -> Result<Owned<sys::_cl_mem>> {
        let context = self.queue.context().owner();
        // The driver has no empty buffers.
        let bytes = if image.is_none() { bytes.max(1) } else { bytes };
        Allocation::check_size(context, bytes as u128)?;
        for needs in &self.needs {
            context.support.require(needs)?;
        }
        if bytes > 0 && self.allocates_late() && flags & HAS_MEMORY == 0 {
            flags |= sys::CL_MEM_ALLOC_HOST_PTR;
        }
        let mut list = self.properties.clone();
        list.push(0);
        let (raw, list) = (context.raw(), list.as_ptr());
        // SAFETY: the caller's promises. The list ends in zero, and its needs include its call.
        let create = || unsafe {
            match (image, self.properties.is_empty()) {
                (None, true) => driver::create_buffer(raw, flags, bytes, host),
                (None, false) => {
                    driver::create_buffer_with_properties(raw, list, flags, bytes, host)
                }
                (Some(ImageSpec { format, shape, .. }), true) => {
                    driver::create_image(raw, flags, format, shape, host)
                }
                (Some(ImageSpec { format, shape, .. }), false) => {
                    driver::create_image_with_properties(raw, list, flags, format, shape, host)
                }
            }
        };
        let object =
            context.allocate(bytes, || match context.has(Quirk::HAS_ROOM_FOR_FEW_OBJECTS) {
                // SAFETY: `create` makes a memory object.
                true => unsafe { object_limit::create_within(&create) },
                false => create(),
            })?;
        // SAFETY: the new reference is ours.
        Ok(unsafe { Owned::adopt(object, context) })
    }

    fn allocates_late(&self) -> bool {
        let mut devices = self.queue.context().devices().iter();
        self.properties.is_empty()
            && devices
                .all(|it| it.has(Quirk::ALLOCATES_LATE) && it.features().kind == DeviceType::CPU)
    }
}

/// With one of these flags, an object has its memory from the start.
const HAS_MEMORY: cl_mem_flags = sys::CL_MEM_USE_HOST_PTR | sys::CL_MEM_COPY_HOST_PTR;
