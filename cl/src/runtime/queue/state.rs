//! The driver's queue, as events and memory records know it.

use std::{
    ptr,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{QueueOwner, copier::Copiers, log::CommandLog};
use crate::{
    base::{
        Mutex, Result,
        sync::{Directory, unique_id},
        sys,
    },
    device::{Device, Quirk, Support},
    driver::{self, Enqueue, Raw, Reference, process},
    runtime::{ContextState, EventState, Owned, UserEventDependency, exit, trace},
};

static QUEUES: Directory<QueueState> = Directory::new();

pub(crate) struct QueueState {
    handle: Owned<sys::_cl_command_queue>,
    pub(crate) id: u64,
    pub(crate) device: Device,
    pub(crate) in_order: bool,
    /// Whether the user asked for profiling. A trace turns it on in the driver regardless.
    pub(crate) profiling: bool,
    /// Whether even a plain command gets an event, to prove that it ran or to trace it.
    pub(super) logs_every_command: bool,
    pub(crate) log: CommandLog,
    pub(crate) user_events: UserEventDependency,
    pub(crate) copiers: Copiers,
    flush_is_deferred: AtomicBool,
    pub(super) owner: Mutex<Weak<QueueOwner>>,
}

impl QueueState {
    /// Makes a queue on the host. `device` is in `context`, and knows `flags` and `properties`.
    pub(crate) fn create(
        context: &Arc<ContextState>,
        device: &Device,
        flags: sys::cl_command_queue_properties,
        properties: &[sys::cl_queue_properties],
    ) -> Result<Arc<Self>> {
        let traced = if trace::start()? { sys::CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let handle = Self::create_handle(context, device, flags | traced, properties)?;
        Ok(Self::register(handle, device.clone(), flags))
    }

    /// As [`create`](Self::create). `properties` are names and values, which need a property list.
    pub(crate) fn create_handle(
        context: &Arc<ContextState>,
        device: &Device,
        flags: sys::cl_command_queue_properties,
        properties: &[sys::cl_queue_properties],
    ) -> Result<Owned<sys::_cl_command_queue>> {
        let (context_handle, device) = (Raw(context.raw()), device.clone());
        let flag_pair = [sys::CL_QUEUE_PROPERTIES as _, flags];
        let list = [if flags == 0 { &[][..] } else { &flag_pair }, properties, &[0]].concat();
        let needs_list = !properties.is_empty();
        // SAFETY: the device is in the context and offers the call, and the list ends in zero.
        unsafe {
            Owned::create(context, move || {
                let (raw, id, support) = (context_handle.get(), device.raw(), device.support());
                if support.meets(&driver::CREATE_COMMAND_QUEUE_WITH_PROPERTIES) {
                    driver::create_command_queue_with_properties(raw, id, list.as_ptr())
                } else if needs_list {
                    let functions = support.functions();
                    driver::create_command_queue_with_properties_khr(
                        functions,
                        raw,
                        id,
                        list.as_ptr(),
                    )
                } else {
                    driver::create_command_queue(raw, id, flags)
                }
            })
        }
    }

    /// The one state for this handle.
    pub(crate) fn register(
        handle: Owned<sys::_cl_command_queue>,
        device: Device,
        flags: sys::cl_command_queue_properties,
    ) -> Arc<Self> {
        exit::register_handler();
        let state = Arc::new(Self {
            handle,
            id: unique_id(),
            in_order: flags & sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            profiling: flags & sys::CL_QUEUE_PROFILING_ENABLE != 0,
            logs_every_command: !device.has(Quirk::FAILS_ALL_LATER_WAITS) || trace::is_on(),
            device,
            log: CommandLog::default(),
            user_events: UserEventDependency::default(),
            copiers: Copiers::default(),
            flush_is_deferred: AtomicBool::new(false),
            owner: Mutex::default(),
        });
        QUEUES.register(state.raw().addr(), &state)
    }

    pub(crate) fn find(raw: sys::cl_command_queue) -> Option<Arc<Self>> {
        QUEUES.find(raw.addr())
    }

    pub(crate) fn all() -> Vec<Arc<Self>> {
        if process::has_lost_threads() { vec![] } else { QUEUES.all() }
    }

    pub(crate) fn of_context(context: &Arc<ContextState>) -> Vec<Arc<Self>> {
        let mut queues = Self::all();
        queues.retain(|queue| Arc::ptr_eq(queue.context(), context));
        queues
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_command_queue {
        self.handle.raw()
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextState> {
        self.handle.context()
    }

    #[inline]
    pub(crate) fn support(&self) -> &Support {
        self.device.support()
    }

    /// Whether events' times are looked at, so that a command should not be split for speed.
    pub(crate) fn is_timed(&self) -> bool {
        self.profiling || trace::is_on()
    }

    /// Notes that others may enqueue through the raw handle.
    pub(crate) fn expose(&self) {
        self.log.expose();
        self.context().in_flight.expect_waits_for_host();
    }

    /// Whether blocking in the driver may hang, crash or return early, so that a wait must poll first.
    pub(crate) fn waits_are_unsafe(&self) -> bool {
        (!self.in_order && self.device.has(Quirk::OUT_OF_ORDER_WAITS_DEADLOCK))
            || self.device.has(Quirk::WAITS_RETURN_EARLY)
            || self.device.has(Quirk::WAITS_OVERFLOW_THE_STACK)
            || self.context().in_flight.connections.is_some()
    }

    /// Where a flush runs the queue, it would hang on a command that is waiting for the host.
    pub(crate) fn can_flush(&self) -> bool {
        !(self.device.has(Quirk::FLUSH_BLOCKS) && self.may_wait_for_user_event())
    }

    /// Flushes now, or as soon as that is possible.
    pub(crate) fn flush(self: &Arc<Self>) -> Result<()> {
        if self.can_flush() {
            // SAFETY: the queue is valid.
            return unsafe { driver::flush(self.raw()) };
        }
        if !self.flush_is_deferred.swap(true, Ordering::Relaxed) {
            let queue = Arc::clone(self);
            self.context().in_flight.when_unblocked(Box::new(move || {
                queue.flush_is_deferred.store(false, Ordering::Relaxed);
                _ = queue.flush();
            }));
        }
        Ok(())
    }

    /// An event for the end of everything enqueued so far, unless all of that is proven.
    pub(crate) fn end(self: &Arc<Self>) -> Result<Option<Arc<EventState>>> {
        self.context().check()?;
        if self.log.is_idle() {
            return Ok(None);
        }
        self.log.last_event(self).map_or_else(|| self.marker(&[]), Ok).map(Some)
    }

    /// Blocks until no more work is under way here, whether that work ran or failed.
    pub(crate) fn drain(&self) {
        self.copiers.wait();
        if self.context().in_flight.has_lost_device() {
            return;
        }
        let mut marker = ptr::null_mut();
        let at = Enqueue { queue: self.raw(), waits: &[], event: &raw mut marker };
        // SAFETY: the queue is valid, and the marker's one reference is ours.
        unsafe {
            if self.device.has(Quirk::FINISH_SKIPS_FLUSHED)
                && driver::enqueue_marker_with_wait_list(at).is_ok()
            {
                _ = driver::wait_for_events(&[Reference::adopt(marker).raw()]);
            }
            // A driver that refuses twice has lost the device, and touches no memory any more.
            _ = driver::finish(self.raw()).or_else(|_| driver::finish(self.raw()));
        }
    }
}
