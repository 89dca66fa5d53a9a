//! The options that the builders of buffers, images, SVM and USM have in common.

use std::ptr;

use crate::{
    base::{
        Result,
        flags::DeviceType,
        sys::{self, cl_mem_flags, cl_mem_properties},
    },
    device::Quirk,
    driver::{self, Requirement},
    objects::Queue,
    runtime::{Allocation, HostAccess, KernelAccess, Owned, PoolKey},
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

    pub(crate) fn add_properties(&mut self, properties: &[cl_mem_properties], needs: Requirement) {
        self.properties.extend(properties);
        self.needs.push(needs);
    }

    /// For properties that only the user knows.
    pub(crate) fn add_raw_properties(&mut self, properties: &[cl_mem_properties]) {
        let needs = driver::CREATE_BUFFER_WITH_PROPERTIES.named("memory properties");
        self.add_properties(properties, needs);
    }

    /// Has `create` make a buffer or an image of `bytes` bytes. It gets the flags to pass, and the
    /// list of properties, which is null if there are none and else allowed by the context. An
    /// object over another one has zero `bytes`.
    ///
    /// # Safety
    /// `create` gives a new object of the queue's context.
    pub(crate) unsafe fn create(
        &self,
        mut flags: cl_mem_flags,
        bytes: usize,
        create: &dyn Fn(cl_mem_flags, *const cl_mem_properties) -> Result<sys::cl_mem>,
    ) -> Result<Owned<sys::_cl_mem>> {
        let context = self.queue.context().owner();
        Allocation::check_size(context, bytes as u128)?;
        for needs in &self.needs {
            context.support.require(needs)?;
        }
        if bytes > 0 && self.allocates_late() && flags & HAS_MEMORY == 0 {
            flags |= sys::CL_MEM_ALLOC_HOST_PTR;
        }
        let mut list = self.properties.clone();
        list.push(0);
        let list = if self.properties.is_empty() { ptr::null() } else { list.as_ptr() };
        let object = context.allocate(bytes, || create(flags, list))?;
        // SAFETY: the caller's promise.
        Ok(unsafe { Owned::adopt(object, context) })
    }

    /// Memory from the pool if it can be, and else from `create`, which is given the size.
    pub(crate) fn reuse_or_create(
        &self,
        bytes: usize,
        key: PoolKey,
        create: &dyn Fn(usize) -> Result<Owned<sys::_cl_mem>>,
    ) -> Result<Allocation> {
        let context = self.queue.context().owner();
        match self.properties.is_empty() {
            true => context.pool.allocate(self.queue.owner(), bytes, key, create),
            false => Ok(Allocation::of_object(context, create(bytes)?, bytes, key.flags)),
        }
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
