//! Command queues.

mod builder;
mod context_local;
mod on_device;

use std::sync::Arc;

pub use builder::{QueueBuilder, QueueHint};
pub use on_device::DeviceQueue;

use crate::{
    base::{Result, bail, debug_as, sys},
    device::{Device, Support},
    driver::{self, Requirement, eq_by_handle, library, take_over},
    objects::Context,
    runtime::{Owned, QueueOwner, QueueState},
};

/// Markers, barriers, fills and images are made by calls that older drivers lack.
const NEEDS: Requirement = driver::ENQUEUE_MARKER_WITH_WAIT_LIST.named("a queue");

/// Runs commands on one device.
///
/// Each command has a plain method here, such as [`launch`](Self::launch) or [`read`](Self::read).
/// For a wait list or an event, pass the same command from [`cmd`](crate::cmd) to
/// [`enqueue`](Self::enqueue).
///
/// Commands that touch the same memory run in the order in which they were enqueued, across
/// queues and threads, and on out-of-order queues too. Clones refer to the same queue, and dropping
/// the last one waits for its work, unless a [user event](crate::UserEvent) is open or a
/// [timeout](crate::Event::wait_timeout) has run out on a command that is still running. A host that
/// gets some 20,000 commands ahead of the device is slowed to the device's pace.
///
/// ```
/// # use cl::prelude::*;
/// let queue = Queue::auto()?;
/// let numbers = queue.upload(&[1, 2, 3])?;
/// let mut padded = queue.zeros::<i32>(5)?;
/// queue.copy(&numbers, &mut padded.slice_mut(1..4)?)?;
/// assert_eq!(queue.download(&padded)?, [0, 1, 2, 3, 0]);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_command_queue")]
#[doc(alias = "clReleaseCommandQueue")]
#[derive(Clone)]
pub struct Queue {
    /// Dropping the last reference to it waits for the queue's work.
    owner: Arc<QueueOwner>,
    context: Context,
}

impl Queue {
    /// Makes a context and an in-order queue on [`Device::auto`]: the most capable device, unless
    /// `OPENCL_DEVICE` names another.
    pub fn auto() -> Result<Self> {
        let device = Device::auto()?;
        Self::new(&Context::new(&device)?, &device)
    }

    /// Makes an in-order queue.
    #[doc(alias = "clCreateCommandQueue")]
    #[doc(alias = "clCreateCommandQueueWithProperties")]
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        Self::builder(context, device).build()
    }

    /// Starts a queue with options, such as profiling.
    pub fn builder(context: &Context, device: &Device) -> QueueBuilder {
        QueueBuilder::new(context, device)
    }

    /// The queue's context.
    #[doc(alias = "CL_QUEUE_CONTEXT")]
    #[must_use]
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that runs the queue's commands.
    #[doc(alias = "CL_QUEUE_DEVICE")]
    #[must_use]
    #[inline]
    pub fn device(&self) -> &Device {
        &self.owner.device
    }

    /// Sends the enqueued commands to the device. Every wait does this by itself.
    #[doc(alias = "clFlush")]
    pub fn flush(&self) -> Result<()> {
        self.context().state().check()?;
        self.owner.flush()
    }

    /// Waits for every command enqueued so far. It is an error if any of them failed.
    #[doc(alias = "clFinish")]
    pub fn finish(&self) -> Result<()> {
        self.owner.finish()?;
        self.owner.context.in_flight.sweep();
        Ok(())
    }

    /// The handle. It stays valid while this queue lives.
    ///
    /// Commands that are enqueued through it are not ordered with other queues' use of the same
    /// memory. [`cmd::foreign`](crate::cmd::foreign) does that.
    ///
    /// From the first call on, the queue never counts as idle, so each [`finish`](Self::finish) and
    /// some transfers cost a marker.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_command_queue {
        self.owner.expose();
        self.raw()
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
    /// `raw` is a valid queue from the loaded library, and nobody changes its properties.
    #[doc(alias = "clRetainCommandQueue")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_command_queue) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { retain_state(raw) }.map(|state| Self::of(&state))
    }

    /// The user's handle for `state`.
    pub(crate) fn of(state: &Arc<QueueState>) -> Self {
        let owner = QueueOwner::of(state);
        Self { context: Context::from_owner(&owner.context), owner }
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_command_queue {
        self.owner.raw()
    }

    #[inline]
    pub(crate) fn support(&self) -> &Support {
        self.owner.support()
    }

    #[inline]
    pub(crate) fn owner(&self) -> &Arc<QueueOwner> {
        &self.owner
    }
}

/// Our state for a queue that another library may have made.
///
/// # Safety
/// `raw` is a valid queue.
#[inline]
pub(super) unsafe fn retain_state(raw: sys::cl_command_queue) -> Result<Arc<QueueState>> {
    if let Some(state) = QueueState::find(raw) {
        return Ok(state);
    }
    // SAFETY: the caller promises a valid handle.
    let (handle, device, flags) = unsafe { retain_handle(raw) }?;
    if flags & sys::CL_QUEUE_ON_DEVICE != 0 {
        bail!(InvalidInput, "this queue is on the device, so it is a `DeviceQueue`, not a `Queue`");
    }
    device.support().require(&NEEDS)?;
    let state = QueueState::register(handle, device, flags);
    state.context().note_queue();
    state.expose();
    Ok(state)
}

/// Retains a foreign queue, and asks for its device and flags.
///
/// # Safety
/// `raw` is a valid queue.
#[inline]
unsafe fn retain_handle(
    raw: sys::cl_command_queue,
) -> Result<(Owned<sys::_cl_command_queue>, Device, sys::cl_command_queue_properties)> {
    library::load()?;
    // SAFETY: the caller promises a valid handle, and each query gives the type that it is read as.
    unsafe {
        let context: Context = driver::get_command_queue_info(raw, sys::CL_QUEUE_CONTEXT)?;
        let device = driver::get_command_queue_info(raw, sys::CL_QUEUE_DEVICE)?;
        let flags = driver::get_command_queue_info(raw, sys::CL_QUEUE_PROPERTIES)?;
        context.state().keep_sub_device(&device)?;
        Ok((Owned::retain(raw, context.state())?, device, flags))
    }
}

eq_by_handle!(Queue);

debug_as!(Queue, |queue| { raw: queue.raw(), device: queue.device(), in_order: queue.owner.in_order });
