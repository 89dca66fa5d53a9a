//! The three kinds of USM: which devices reach each, and how it is allocated.

use std::ffi::c_void;

use crate::{
    base::{Error, ErrorCode, Result, sys},
    device::Device,
    driver::{self, Raw},
    objects::{Block, PointerMemory, Request},
    runtime::Address,
};

pub(super) const PLACEMENTS: sys::cl_mem_alloc_flags_intel =
    sys::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL
        | sys::CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Host,
    Device,
    Shared,
}

impl Kind {
    #[inline]
    pub(super) fn allocate(self, request: &Request<'_>) -> Result<PointerMemory> {
        let (context, device) = (request.options.queue.context(), request.options.queue.device());
        context.support().require(&driver::HOST_MEM_ALLOC_INTEL.named(self.name()))?;
        let (mut devices, mut is_exclusive) = (vec![], false);
        for user in context.devices() {
            let capabilities = self.capabilities(user, device)?;
            if capabilities & sys::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0 {
                is_exclusive |=
                    capabilities & sys::CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL == 0;
                devices.push(user.clone());
            }
        }
        device.support().require_feature(devices.contains(device), self.name())?;

        let flags = request.options.flags;
        let mut pointer = self.ask_driver(request, flags);
        // A placement is only a hint, and nothing tells which drivers predate it.
        let is_refused = |error: &Error| error.code() == Some(ErrorCode::INVALID_PROPERTY);
        if flags & PLACEMENTS != 0 && pointer.as_ref().is_err_and(is_refused) {
            pointer = self.ask_driver(request, flags & !PLACEMENTS);
        }
        // SAFETY: the allocation is new, and ours.
        let block = unsafe { Block::new(context, Address::Usm(Raw(pointer?.cast())), true) };
        Ok(PointerMemory::new(context, block, request.bytes, |allocation| {
            allocation.host_visible = self != Self::Device;
            allocation.is_exclusive = is_exclusive;
            allocation.restrict_to(devices);
        }))
    }

    /// The caller has checked that the request's device has this kind.
    #[inline]
    fn ask_driver(
        self,
        request: &Request<'_>,
        flags: sys::cl_mem_alloc_flags_intel,
    ) -> Result<*mut c_void> {
        let (context, device) = (request.options.queue.context(), request.options.queue.device());
        let mut list = request.options.properties.clone();
        if flags != 0 {
            list.extend([sys::CL_MEM_ALLOC_FLAGS_INTEL, flags]);
        }
        list.push(0);
        let (usm, (size, alignment)) = (context.support().functions(), request.layout());
        let (raw, owner, list) = (context.raw(), device.raw(), list.as_ptr());
        // SAFETY: the device is in the context and has this kind, and the list ends in zero.
        context.owner().allocate(size, || unsafe {
            match self {
                Self::Host => driver::host_mem_alloc_intel(usm, raw, list, size, alignment),
                Self::Device => {
                    driver::device_mem_alloc_intel(usm, raw, owner, list, size, alignment)
                }
                Self::Shared => {
                    driver::shared_mem_alloc_intel(usm, raw, owner, list, size, alignment)
                }
            }
        })
    }

    /// What `user` can do with memory of this kind that was allocated for `owner`.
    #[inline]
    fn capabilities(self, user: &Device, owner: &Device) -> Result<sys::cl_bitfield> {
        let capabilities = match self {
            Self::Host => user.host_mem_capabilities_intel()?,
            Self::Device if user == owner => user.device_mem_capabilities_intel()?,
            Self::Device => return Ok(0),
            Self::Shared if user == owner => {
                user.single_device_shared_mem_capabilities_intel()?
                    | user.cross_device_shared_mem_capabilities_intel()?
            }
            Self::Shared => {
                user.cross_device_shared_mem_capabilities_intel()?
                    & owner.cross_device_shared_mem_capabilities_intel()?
            }
        };
        Ok(capabilities.bits())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Host => "host USM",
            Self::Device => "device USM",
            Self::Shared => "shared USM",
        }
    }
}
