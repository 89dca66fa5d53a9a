//! The driver's own command buffers, by `cl_khr_command_buffer`.

use std::sync::Arc;

use super::Script;
use crate::{
    base::{
        Extension, Result, Version,
        flags::{CommandQueueProperties, DeviceCommandBufferCapabilities as Capabilities},
        sys,
    },
    device::Quirk,
    driver::{self, Enqueue, Raw, Record},
    objects::{Opaque, Queue},
    runtime::{
        Address::{Object, Svm},
        QueueState, Step,
    },
};

/// From this revision on, a command buffer can always be enqueued behind its previous replay.
const NEVER_PENDING: Version = Version::new(0, 9, 8);

pub(crate) struct NativeCommandBuffer {
    raw: Raw<sys::_cl_command_buffer_khr>,
    queue: Arc<QueueState>,
}

impl NativeCommandBuffer {
    /// `None` if the driver cannot record `script`, as may be the case for a kernel that prints. A
    /// replay then enqueues each step again, with the same results.
    pub(crate) fn record(queue: &Queue, script: &Script) -> Option<Self> {
        let has_sampler = script.objects.iter().any(|object| object.is::<Opaque>());
        if script.steps.is_empty()
            || (has_sampler && queue.device().has(Quirk::CANNOT_RECORD_SAMPLERS))
        {
            return None;
        }
        let properties = [sys::CL_COMMAND_BUFFER_FLAGS_KHR, flags_for(queue)?, 0];
        let functions = queue.support().functions();
        // SAFETY: the device has the extension, the queue is valid, and the list ends in zero.
        let raw = unsafe {
            driver::create_command_buffer_khr(functions, 1, &queue.raw(), properties.as_ptr())
        };
        let native = Self { raw: Raw(raw.ok()?), queue: Arc::clone(queue.owner()) };
        let mut previous = vec![];
        for stage in script.stages() {
            let waits = if native.queue.in_order { &[][..] } else { &previous };
            // SAFETY: the script keeps the objects that its steps name.
            let points = stage.iter().map(|one| unsafe { native.add(&one.step, waits) });
            previous = points.collect::<Option<_>>()?;
        }
        // SAFETY: the command buffer is valid.
        unsafe { driver::finalize_command_buffer_khr(functions, native.raw()) }.ok()?;
        Some(native)
    }

    /// Records `step` to run after `waits`, and returns the point where it ends.
    ///
    /// # Safety
    /// The objects that the step was made from are alive.
    unsafe fn add(
        &self,
        step: &Step,
        waits: &[sys::cl_sync_point_khr],
    ) -> Option<sys::cl_sync_point_khr> {
        let (table, mut point) = (self.functions(), 0);
        let at = Record { command_buffer: self.raw(), waits, sync_point: &raw mut point };
        // SAFETY: the command that made the step checked it, and its objects are alive.
        let recorded = unsafe {
            match step {
                Step::Launch { kernel, range } => {
                    driver::command_nd_range_kernel_khr(table, at, kernel.0, range)
                }
                &Step::Copy { from: Object(from, start), to: Object(to, end), bytes } => {
                    driver::command_copy_buffer_khr(table, at, from.0, to.0, start, end, bytes)
                }
                Step::Copy { from: Svm(from), to: Svm(to), bytes } => {
                    driver::command_svm_memcpy_khr(table, at, to.0.cast(), from.0.cast(), *bytes)
                }
                Step::Fill { to: Object(to, start), bytes, pattern, pattern_size: size } => {
                    driver::command_fill_buffer_khr(
                        table,
                        at,
                        to.0,
                        &pattern[..*size],
                        *start,
                        *bytes,
                    )
                }
                Step::Fill { to: Svm(to), bytes, pattern, pattern_size: size } => {
                    driver::command_svm_mem_fill_khr(
                        table,
                        at,
                        to.0.cast(),
                        &pattern[..*size],
                        *bytes,
                    )
                }
                Step::CopyRect { from, to, region } => {
                    driver::command_copy_buffer_rect_khr(table, at, from, to, region)
                }
                Step::CopyImage { from, to, region } => {
                    driver::command_copy_image_khr(table, at, from, to, region)
                }
                Step::CopyBufferToImage { from, offset, to, region } => {
                    driver::command_copy_buffer_to_image_khr(table, at, from.0, to, *offset, region)
                }
                Step::CopyImageToBuffer { from, to, offset, region } => {
                    driver::command_copy_image_to_buffer_khr(table, at, from, to.0, region, *offset)
                }
                Step::FillImage { to, color, region } => {
                    driver::command_fill_image_khr(table, at, to, color, region)
                }
                // The extension has nothing for USM.
                Step::Copy { .. } | Step::Fill { .. } => return None,
            }
        };
        recorded.ok().map(|()| point)
    }

    /// Whether a replay on `queue` can use this. Behind an open user event it cannot: failing that
    /// event would fail steps whose events we do not hold, which can crash the driver.
    #[inline]
    pub(crate) fn suits(&self, queue: &Arc<QueueState>) -> bool {
        Arc::ptr_eq(&self.queue, queue) && queue.context().in_flight.no_user_event_is_open()
    }

    /// # Safety
    /// The call is for a queue that this [`suits`](Self::suits), comes after the previous replay,
    /// and the recorded objects are alive.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, at: Enqueue<'_>) -> Result<()> {
        // SAFETY: the caller's promises. With no list of queues, the driver takes the recorded one.
        unsafe { driver::enqueue_command_buffer_khr(self.functions(), at, self.raw()) }
    }

    /// The handle, through which others may then enqueue on our queue.
    pub(crate) fn expose(&self) -> sys::cl_command_buffer_khr {
        self.queue.expose();
        self.raw()
    }

    fn raw(&self) -> sys::cl_command_buffer_khr {
        self.raw.get()
    }

    fn functions(&self) -> &'static sys::ExtensionFunctions {
        self.queue.support().functions()
    }
}

/// The flags for a command buffer on `queue` that can be replayed while it is pending, if there are
/// any such.
fn flags_for(queue: &Queue) -> Option<sys::cl_command_buffer_flags_khr> {
    let (device, extension) = (queue.device(), Extension::KHR_COMMAND_BUFFER);
    if !device.support().has(extension) {
        return None;
    }
    let properties = queue.properties().ok()?;
    // Revision 0.9.5 lacks this query, and always takes a queue with profiling.
    let supported = device.command_buffer_supported_queue_properties();
    let supported = supported.unwrap_or(CommandQueueProperties::PROFILING_ENABLE);
    let required = device.command_buffer_required_queue_properties().ok()?;
    if !properties.contains(required) || !supported.contains(properties) {
        return None;
    }
    if device.extension_revision(extension) >= Some(NEVER_PENDING) {
        return Some(0);
    }
    let capabilities = device.command_buffer_capabilities().ok()?;
    let simultaneous = capabilities.contains(Capabilities::SIMULTANEOUS_USE);
    simultaneous.then_some(sys::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR)
}

impl Drop for NativeCommandBuffer {
    fn drop(&mut self) {
        let (raw, functions) = (self.raw, self.functions());
        self.queue.context().in_flight.release(move || {
            // SAFETY: this reference is ours. The driver keeps the object until its replays end.
            _ = unsafe { driver::release_command_buffer_khr(functions, raw.get()) };
        });
    }
}
