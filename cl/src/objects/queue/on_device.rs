//! Queues that kernels enqueue to.

use std::sync::Arc;

use super::retain_handle;
use crate::{
    base::{Result, Version, bail, reply::handle_reply, sys},
    device::Device,
    driver::{self, Requirement, eq_by_handle, take_over},
    objects::{Context, Opaque},
    runtime::Owned,
};

/// A queue on the device, to which kernels add more kernels. It is a `queue_t` as an argument.
///
/// See [`QueueBuilder::build_on_device`](crate::QueueBuilder::build_on_device).
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let on_device = Queue::builder(queue.context(), queue.device()).build_on_device(None)?;
/// assert!(on_device.size()? > 0);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DeviceQueue {
    pub(crate) queue: Arc<Opaque>,
    device: Device,
}

impl DeviceQueue {
    #[inline]
    pub(super) fn new(handle: Owned<sys::_cl_command_queue>, device: Device) -> Self {
        Self { queue: Opaque::new(handle, true), device }
    }

    /// A driver without such queues may make one all the same, or end the process.
    #[inline]
    pub(super) fn check_support(device: &Device, size: Option<u32>) -> Result<()> {
        const WHAT: &str = "queues on the device";
        let support = device.support();
        support.require(&Requirement::version(WHAT, Version::V2_0))?;
        if device.max_on_device_queues()? == 0
            || device.queue_on_device_properties()?.is_empty()
            || (support.version() >= Version::V3_0
                && device.device_enqueue_capabilities()?.is_empty())
        {
            return Err(support.unsupported(WHAT));
        }
        let limit = device.queue_on_device_max_size()?;
        let Some(size) = size.filter(|&size| size > limit) else { return Ok(()) };
        bail!(OutOfMemory, "a queue of {size} bytes is past the device's limit of {limit}")
    }

    /// Whether a queue can become the default later. If not, it has to be made as the default.
    #[inline]
    pub(super) fn default_is_replaceable(device: &Device) -> Result<bool> {
        let version = device.support().version();
        if version < Version::V3_0 {
            return Ok(version >= Version::V2_1);
        }
        let capabilities = device.device_enqueue_capabilities()?.bits();
        Ok(capabilities & sys::CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT != 0)
    }

    /// Makes this the queue that `get_default_queue()` gives to kernels. Keep it alive for them.
    ///
    /// On a device whose default cannot be replaced, every `DeviceQueue` is the default already.
    #[doc(alias = "clSetDefaultDeviceCommandQueue")]
    #[inline]
    pub fn make_default(&self) -> Result<()> {
        if !Self::default_is_replaceable(&self.device)? {
            return Ok(());
        }
        let (context, device) = (self.context().raw(), self.device.raw());
        // SAFETY: the device offers the call, and the queue is on it and in this context.
        unsafe { driver::set_default_device_command_queue(context, device, self.raw()) }
    }

    /// The queue's size in bytes.
    #[doc(alias = "CL_QUEUE_SIZE")]
    #[inline]
    pub fn size(&self) -> Result<u32> {
        // SAFETY: the queue is valid, and the reply is a number.
        unsafe { driver::get_command_queue_info(self.raw(), sys::CL_QUEUE_SIZE) }
    }

    /// The queue's context.
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.queue.context
    }

    /// The device that the queue is on.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The handle. It stays valid while this queue lives.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_command_queue {
        self.queue.raw()
    }

    /// Takes over the caller's reference to a queue. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_command_queue) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a queue with its present owner.
    ///
    /// # Safety
    /// `raw` is a valid queue from the loaded library, made with `CL_QUEUE_ON_DEVICE`.
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_command_queue) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        unsafe { retain_handle(raw) }.map(|(handle, device, _)| Self::new(handle, device))
    }

    fn raw(&self) -> sys::cl_command_queue {
        self.queue.raw()
    }
}

handle_reply!(DeviceQueue: sys::cl_command_queue);
eq_by_handle!(DeviceQueue);
