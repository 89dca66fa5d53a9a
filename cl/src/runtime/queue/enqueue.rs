//! Making one `clEnqueue…` call. Every command passes here.

use std::{ptr, sync::Arc};

use smallvec::SmallVec;

use super::{QueueState, log::Accepted};
use crate::{
    base::{Result, format_err, sys},
    driver::{self, Enqueue, Reference},
    runtime::{EventState, Origin, retry_after_freeing, trace},
};

/// Passes all of an [`Enqueue`] to the driver. If it fails nothing was enqueued, and it may be
/// called once more after memory was freed.
pub(crate) type DriverCall<'f> = &'f mut dyn FnMut(Enqueue<'_>) -> Result<()>;

/// What a call is named in a trace, and the bytes that it moves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label<'a> {
    pub(crate) name: &'a str,
    pub(crate) bytes: usize,
}

impl<'a> Label<'a> {
    /// For a call whose time is shown as part of a later one's.
    pub(crate) const UNTRACED: Self = Self { name: "", bytes: 0 };

    #[inline]
    pub(crate) fn new(name: &'a str) -> Self {
        Self { name, bytes: 0 }
    }

    pub(crate) fn moving(name: &'a str, bytes: usize) -> Self {
        Self { name, bytes }
    }
}

/// Markers and barriers without a wait list come after everything, even on an out-of-order queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    Work,
    Marker,
    Barrier,
}

/// How a call is to be made.
#[derive(Clone, Copy)]
pub(crate) struct CallRequest<'a> {
    pub(crate) kind: CallKind,
    pub(crate) waits: &'a [Arc<EventState>],
    pub(crate) wants_event: bool,
    /// A call of our own has none. Without a wait list it is not logged either, so it must be a
    /// marker, or be waited for by its caller.
    pub(crate) label: Option<Label<'a>>,
}

impl QueueState {
    /// Makes `call`, and returns its event if that is wanted. On an error nothing is in flight.
    #[inline]
    pub(crate) fn enqueue(
        self: &Arc<Self>,
        request: CallRequest<'_>,
        call: DriverCall<'_>,
    ) -> Result<Option<Arc<EventState>>> {
        let _no_failure = self.context().in_flight.block_failures();
        self.context().check()?;
        if self.logs_every_command || request.wants_event || !request.waits.is_empty() {
            return self.enqueue_with_event(request, call);
        }
        retry_after_freeing(|| {
            call(Enqueue { queue: self.raw(), waits: &[], event: ptr::null_mut() })
        })?;
        self.log.add(1);
        Ok(None)
    }

    fn enqueue_with_event(
        self: &Arc<Self>,
        request: CallRequest<'_>,
        call: DriverCall<'_>,
    ) -> Result<Option<Arc<EventState>>> {
        let CallRequest { kind, wants_event, label, .. } = request;
        let (mut waits, mut raw_waits) = (vec![], SmallVec::<[sys::cl_event; 8]>::new());
        for event in request.waits {
            event.prepare_for_waiter(self)?;
            if !event.precedes(self) {
                raw_waits.push(event.raw());
                waits.push(Arc::clone(event));
            }
        }
        let follows_all = self.in_order || (kind != CallKind::Work && waits.is_empty());
        // Both are read before the call, since other threads' later commands may be logged first.
        let earlier_commands = follows_all.then(|| self.log.count());
        let barrier = if self.in_order { None } else { self.log.barrier() };
        let mut event = ptr::null_mut();
        retry_after_freeing(|| {
            call(Enqueue { queue: self.raw(), waits: &raw_waits, event: &raw mut event })
        })?;
        if event.is_null() {
            self.drain();
            let cause = format_err!(Driver, "the driver gave no event for a command");
            return Err(self.context().poison(cause));
        }
        // SAFETY: the driver has just made this event for us.
        let event = unsafe { Reference::adopt(event) };
        if label.is_none() && waits.is_empty() {
            let origin = Origin::Ours(Arc::clone(self), self.log.next_position(earlier_commands));
            let event = EventState::new(event, origin);
            if self.may_wait_for_user_event() {
                // PoCL crashes if a command fails after its event was released.
                self.context().in_flight.keep_until_ended(&event);
            }
            return Ok(Some(event));
        }
        waits.extend(barrier);
        let trace = label.and_then(trace::Slice::new);
        Ok(self.log.push(
            self,
            Accepted { event, kind, earlier_commands, waits, trace },
            wants_event,
        ))
    }

    /// [`enqueue`](Self::enqueue), for a call whose event is wanted.
    pub(crate) fn enqueue_for_event(
        self: &Arc<Self>,
        kind: CallKind,
        label: Option<Label<'_>>,
        waits: &[Arc<EventState>],
        call: DriverCall<'_>,
    ) -> Result<Arc<EventState>> {
        let event = self.enqueue(CallRequest { kind, waits, wants_event: true, label }, call)?;
        Ok(event.expect("`enqueue` gives an event that is wanted"))
    }

    /// Logs the events of commands that another library has enqueued here.
    #[inline]
    pub(crate) fn log_foreign(self: &Arc<Self>, events: Vec<Reference<sys::_cl_event>>) {
        for event in events {
            let (kind, waits) = (CallKind::Work, vec![]);
            self.log.push(
                self,
                Accepted { event, kind, earlier_commands: None, waits, trace: None },
                false,
            );
        }
    }

    /// Enqueues a marker or a barrier that the user asked for.
    #[inline]
    pub(crate) fn enqueue_sync(
        self: &Arc<Self>,
        kind: CallKind,
        waits: &[Arc<EventState>],
        wants_event: bool,
    ) -> Result<Option<Arc<EventState>>> {
        let (name, function): (_, unsafe fn(Enqueue<'_>) -> _) = match kind {
            CallKind::Barrier => ("barrier", driver::enqueue_barrier_with_wait_list),
            _ => ("marker", driver::enqueue_marker_with_wait_list),
        };
        let request = CallRequest { kind, waits, wants_event, label: Some(Label::new(name)) };
        // SAFETY: `enqueue` passes a valid queue and wait list.
        self.enqueue(request, &mut |at| unsafe { function(at) })
    }

    /// An event for the end of `waits`, or with none, of everything enqueued so far.
    pub(crate) fn marker(self: &Arc<Self>, waits: &[Arc<EventState>]) -> Result<Arc<EventState>> {
        // SAFETY: `enqueue` passes a valid queue and wait list.
        self.enqueue_for_event(CallKind::Marker, None, waits, &mut |at| unsafe {
            driver::enqueue_marker_with_wait_list(at)
        })
    }
}
