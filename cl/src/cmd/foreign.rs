//! Commands that another library enqueues.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
};

use super::Command;
use crate::{
    base::{Mutex, Result, debug_as, outside_lock_order, sys},
    driver::{self, Reference},
    objects::Event,
    runtime::{
        Address, CallKind, CallRequest, EventState, Label, MemoryUse, QueueState, Submission,
    },
};

/// The command that [`foreign`] makes.
#[must_use = "a command does nothing until it is enqueued"]
pub struct Foreign<'a, F> {
    enqueue: F,
    memory: Vec<MemoryUse<'a>>,
}

/// The handles for a [`foreign`] command. They are valid during its closure.
#[derive(Debug)]
#[non_exhaustive]
pub struct ForeignCall {
    /// The queue to enqueue on.
    pub queue: sys::cl_command_queue,
    /// What [`Foreign::uses`] listed, in that order.
    pub memory: Vec<RawMemory>,
    tracked: Mutex<Vec<Reference<sys::_cl_event>>>,
}

impl ForeignCall {
    /// Takes over the event of one of the commands that the closure has enqueued.
    ///
    /// If that command fails, later waits then report it, as for a command of this crate. Some
    /// drivers report the failure of a command to nobody but its event.
    ///
    /// # Safety
    /// `event` is that of a command on [`queue`](Self::queue), and the caller gives up a reference.
    #[inline]
    pub unsafe fn track(&self, event: sys::cl_event) {
        // SAFETY: the caller's promise.
        self.tracked.lock().push(unsafe { Reference::adopt(event) });
    }
}

/// Where memory is, as C sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawMemory {
    /// The buffer, image or pipe. Null for SVM and USM.
    pub object: sys::cl_mem,
    /// Where a view starts in `object`, in bytes.
    pub byte_offset: usize,
    /// The first byte of SVM or USM. Null for anything else.
    pub pointer: *mut c_void,
    /// The size in bytes.
    pub bytes: usize,
}

/// Has `enqueue` put work on the raw queue, and orders that work like any other command.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let (a, mut b) = (queue.upload(&[1u8, 2])?, queue.zeros::<u8>(2)?);
/// // SAFETY: the copy reads only `a` and writes only `b`, both whole.
/// let copy = unsafe {
///     cmd::foreign(|call| {
///         let (a, b, none) = (call.memory[0].object, call.memory[1].object, std::ptr::null());
///         let mut event = std::ptr::null_mut();
///         let status = cl::sys::clEnqueueCopyBuffer(call.queue, a, b, 0, 0, 2, 0, none, &mut event);
///         cl::Error::check("clEnqueueCopyBuffer", status).map(|()| call.track(event))
///     })
/// };
/// queue.submit(copy.uses(&a).uses(&mut b))?;
/// assert_eq!(queue.download(&b)?, [1, 2]);
/// # Ok::<(), cl::Error>(())
/// ```
///
/// # Safety
/// The work goes on the given queue only. Of this crate's memory it touches only what
/// [`uses`](Foreign::uses) lists, within bounds, and writes only what is listed as `&mut`.
///
/// `enqueue` runs while that memory is locked, so it must not enqueue or wait through this crate.
pub unsafe fn foreign<'a, F: FnOnce(&ForeignCall) -> Result<()>>(enqueue: F) -> Foreign<'a, F> {
    Foreign { enqueue, memory: Vec::new() }
}

impl<'a, F> Foreign<'a, F> {
    /// Lists memory that the work reads (`&`) or writes (`&mut`).
    pub fn uses(mut self, memory: impl Into<MemoryUse<'a>>) -> Self {
        self.memory.push(memory.into());
        self
    }
}

impl<F: FnOnce(&ForeignCall) -> Result<()>> Command for Foreign<'_, F> {
    type Output = Event;

    fn issue(mut self, submission: &mut Submission<'_>) -> Result<()> {
        let queue = submission.queue();
        let memory = self.memory.iter().map(expose).collect();
        let mut raw = ForeignCall { queue: queue.raw(), memory, tracked: Mutex::default() };
        queue.context.in_flight.expect_waits_for_host();
        let (mut enqueue, mut outcome) = (Some(self.enqueue), Ok(Ok(())));
        let stepped =
            submission.step_of_several_calls(&mut self.memory, &mut |waits, wants_event| {
                // Other libraries take no wait list, and may enqueue any number of commands.
                if !waits.iter().all(|event| event.precedes(queue)) {
                    queue.enqueue_sync(CallKind::Barrier, waits, false)?;
                }
                let no_failure = queue.context.in_flight.block_failures();
                queue.context.check()?;
                // Even if it fails or panics it may have enqueued some, so the step is recorded.
                if let Some(enqueue) = enqueue.take() {
                    outcome =
                        outside_lock_order(|| catch_unwind(AssertUnwindSafe(|| enqueue(&raw))));
                }
                drop(no_failure);
                queue.log_foreign(std::mem::take(raw.tracked.get_mut()));
                // Without its end, the work would be in flight with nothing to order later commands by.
                mark_end(queue, wants_event).map_err(|error| queue.context.poison(error))
            });
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(stepped)
    }
}

/// Counts the foreign work as one command. A marker stands for it, where that needs an event.
fn mark_end(queue: &Arc<QueueState>, wants_event: bool) -> Result<Option<Arc<EventState>>> {
    let label = Some(Label::new("foreign"));
    let request = CallRequest { kind: CallKind::Marker, waits: &[], wants_event, label };
    queue.enqueue(request, &mut |at| match at.event.is_null() {
        true => Ok(()),
        // SAFETY: `enqueue` passes a valid queue.
        false => unsafe { driver::enqueue_marker_with_wait_list(at) },
    })
}

#[inline]
fn expose(memory: &MemoryUse<'_>) -> RawMemory {
    let span = memory.span;
    span.allocation.expose();
    RawMemory {
        object: span.allocation.object(),
        byte_offset: if let Address::Object(_, offset) = span.address() { offset } else { 0 },
        pointer: span.address().pointer().cast(),
        bytes: span.bytes,
    }
}

debug_as!(Foreign<'_, F>, |foreign| { memory: foreign.memory });
