//! Events, and how they prove that commands ran.

mod polling;
mod proof;
mod wait;
pub(crate) mod watcher;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU8, Ordering},
    },
    task::Waker,
};

pub(super) use proof::prove_commands;

use crate::{
    base::{Mutex, Result, sys},
    device::Quirk,
    driver::{Reference, turns::OpenUserEvent},
    runtime::{ContextState, Position, QueueState},
};

/// What the clones of an `Event` share.
pub(crate) struct EventState {
    reference: Reference<sys::_cl_event>,
    pub(crate) origin: Origin,
    /// One of the constants in `wait`.
    progress: AtomicU8,
    flushed: AtomicBool,
    /// A bit for each callback that the driver was asked for.
    callbacks: AtomicU8,
    pub(crate) wakers: Mutex<Wakers>,
    /// For a timed command of several calls, the first one's event. It has the time of the start.
    first_part: OnceLock<Arc<EventState>>,
    /// The same for a replay. Only its profile starts there, since a trace shows each of its commands.
    pub(crate) first_command: OnceLock<Arc<EventState>>,
    /// Set for another library's event, which may be or rest on a user event.
    pub(crate) maybe_open: OnceLock<OpenUserEvent>,
}

pub(crate) enum Origin {
    /// A command that we enqueued.
    Ours(Arc<QueueState>, Position),
    /// Another library's command.
    Foreign(Arc<QueueState>),
    /// A user event, or one that stands for something outside OpenCL.
    Host { context: Arc<ContextState>, has_waiters: AtomicBool, must_not_fail: AtomicBool },
}

/// The tasks that await one event. They share one watch, so dropped futures leave nothing behind.
#[derive(Default)]
pub(crate) struct Wakers {
    /// Sorted by the future's key.
    pub(crate) by_future: Vec<(u64, Waker)>,
    pub(crate) watched: bool,
}

impl Wakers {
    /// Sets or removes a future's waker, and returns the one before.
    #[inline]
    pub(crate) fn set(&mut self, key: u64, waker: Option<Waker>) -> Option<Waker> {
        let index = self.by_future.partition_point(|(other, _)| *other < key);
        let is_known = self.by_future.get(index).is_some_and(|(other, _)| *other == key);
        let earlier = is_known.then(|| self.by_future.remove(index).1);
        if let Some(waker) = waker {
            self.by_future.insert(index, (key, waker));
        }
        earlier
    }
}

impl Origin {
    pub(crate) fn host(context: &Arc<ContextState>) -> Self {
        let context = Arc::clone(context);
        Self::Host { context, has_waiters: false.into(), must_not_fail: false.into() }
    }
}

impl EventState {
    pub(crate) fn new(reference: Reference<sys::_cl_event>, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            reference,
            origin,
            progress: AtomicU8::new(wait::UNKNOWN),
            flushed: AtomicBool::new(false),
            callbacks: AtomicU8::new(0),
            wakers: Mutex::default(),
            first_part: OnceLock::new(),
            first_command: OnceLock::new(),
            maybe_open: OnceLock::new(),
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_event {
        self.reference.raw()
    }

    /// The event that tells when the command was queued and started.
    pub(crate) fn raw_of_start(&self) -> sys::cl_event {
        self.first_part.get().map_or(self.raw(), |first| first.raw())
    }

    /// The event that tells when the command, or the replay that it ends, was queued and started.
    #[inline]
    pub(crate) fn raw_of_first(&self) -> sys::cl_event {
        self.first_command.get().map_or(self.raw_of_start(), |first| first.raw())
    }

    /// Makes this event stand for a command that began with `first`.
    pub(crate) fn note_first_part(&self, first: &Arc<Self>) {
        if self.queue().is_some_and(|queue| queue.is_timed()) {
            _ = self.first_part.set(Arc::clone(first.first_part.get().unwrap_or(first)));
        }
    }

    pub(crate) fn queue(&self) -> Option<&Arc<QueueState>> {
        match &self.origin {
            Origin::Ours(queue, _) | Origin::Foreign(queue) => Some(queue),
            Origin::Host { .. } => None,
        }
    }

    pub(crate) fn context(&self) -> &Arc<ContextState> {
        match &self.origin {
            Origin::Ours(queue, _) | Origin::Foreign(queue) => queue.context(),
            Origin::Host { context, .. } => context,
        }
    }

    pub(crate) fn is_on(&self, queue: &Arc<QueueState>) -> bool {
        self.queue().is_some_and(|own| Arc::ptr_eq(own, queue))
    }

    /// Whether every later command of `queue` runs after this one anyway, and proves it.
    pub(crate) fn precedes(&self, queue: &Arc<QueueState>) -> bool {
        queue.in_order && matches!(&self.origin, Origin::Ours(own, _) if Arc::ptr_eq(own, queue))
    }

    /// Readies the event for the wait list of a command on `queue`.
    pub(super) fn prepare_for_waiter(self: &Arc<Self>, queue: &Arc<QueueState>) -> Result<()> {
        queue.context().check_member("an event", self.context())?;
        if !matches!(self.origin, Origin::Ours(..)) {
            // Behind a failed event, one driver hangs and another runs the command.
            self.try_prove()?;
            self.note_waiter();
        }
        if let Origin::Host { must_not_fail, .. } = &self.origin
            && !queue.in_order
            && queue.device.has(Quirk::FAILURE_BREAKS_OUT_OF_ORDER)
        {
            must_not_fail.store(true, Ordering::Release);
        }
        queue.depend_on(self);
        if self.is_on(queue) { Ok(()) } else { self.flush() }
    }

    /// Notes that commands may wait on this event, so that failing it poisons the context.
    pub(crate) fn note_waiter(&self) {
        if let Origin::Host { has_waiters, .. } = &self.origin {
            has_waiters.store(true, Ordering::Release);
        }
    }

    /// Makes sure that the command will start.
    pub(crate) fn flush(&self) -> Result<()> {
        if let Some(queue) = self.queue()
            && !self.flushed.load(Ordering::Acquire)
        {
            queue.flush()?;
            self.flushed.store(true, Ordering::Release);
        }
        Ok(())
    }
}
