//! User events, and what has to be put off while one is open.
//!
//! The specification forbids releasing objects while commands wait on a user event, and only the
//! host can end one, so a wait that the user did not ask for could be a deadlock.
//!
//! Each user event gets a number when commands can first wait on it. Something that is put off
//! waits for those that were open at the time. Later ones cannot hold up its commands, so user
//! events that overlap do not keep it for good.

use std::{
    collections::VecDeque,
    sync::{
        Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard,
        atomic::{AtomicU64, Ordering},
    },
};

use super::InFlight;
use crate::{
    base::{ErrorCode, Mutex, Result, bail, format_err, sys},
    device::Quirk,
    driver::{self, Reference, process, turns::OpenUserEvent},
    runtime::{ContextOwner, ContextState, EventState, Origin, QueueState, watcher},
};

type Action = Box<dyn FnOnce() + Send>;

/// The open user events of one context.
#[derive(Default)]
pub(super) struct UserEvents {
    /// The first number in `Lists::open`, or zero.
    oldest_open: AtomicU64,
    lists: Mutex<Lists>,
    /// Enqueues share this, and failing a user event takes it alone: some drivers hang or run a
    /// command that is enqueued behind a failed event. Calls that block share it too, and opening a
    /// user event takes it alone. It ranks between a record and the pool.
    change_lock: RwLock<()>,
}

#[derive(Default)]
struct Lists {
    /// The latest number given out. The first is one.
    newest: u64,
    open: VecDeque<u64>,
    deferred: VecDeque<Deferred>,
}

pub(super) struct Deferred {
    /// It is due once no user event up to this number is open.
    after: u64,
    is_release: bool,
    pub(super) action: Action,
}

impl UserEvents {
    #[inline]
    pub(super) fn any_open(&self) -> bool {
        self.oldest_open.load(Ordering::Acquire) != 0
    }

    pub(super) fn any_deferred(&self) -> bool {
        !self.lists.lock().deferred.is_empty()
    }

    pub(super) fn any_ever_opened(&self) -> bool {
        self.lists.lock().newest > 0
    }

    /// Keeps `action` until the user events that are open now have ended, or else gives it back.
    pub(super) fn defer(&self, action: Action, is_release: bool) -> Option<Action> {
        let mut lists = self.lists.lock();
        if lists.open.is_empty() {
            return Some(action);
        }
        let after = lists.newest;
        lists.deferred.push_back(Deferred { after, is_release, action });
        None
    }

    #[inline]
    pub(super) fn open(&self) -> u64 {
        let lists = &mut *self.lists.lock();
        lists.newest += 1;
        lists.open.push_back(lists.newest);
        self.oldest_open.store(lists.open[0], Ordering::Release);
        lists.newest
    }

    /// Notes that a user event has ended, and tells whether any deferred action can run now.
    #[inline]
    pub(super) fn close(&self, number: u64) -> bool {
        let mut lists = self.lists.lock();
        if let Ok(index) = lists.open.binary_search(&number) {
            lists.open.remove(index);
        }
        self.oldest_open.store(lists.open.front().copied().unwrap_or(0), Ordering::Release);
        lists.due() > 0
    }

    pub(super) fn take_due(&self) -> Vec<Deferred> {
        let mut lists = self.lists.lock();
        let due = lists.due();
        lists.deferred.drain(..due).collect()
    }
}

impl Lists {
    fn due(&self) -> usize {
        let oldest = self.open.front().copied().unwrap_or(u64::MAX);
        self.deferred.partition_point(|one| one.after < oldest)
    }
}

#[inline]
pub(super) fn new_user_event(context: &Arc<ContextState>) -> Result<Arc<EventState>> {
    // SAFETY: the context is valid, and the new event's one reference is ours.
    let reference = unsafe { Reference::adopt(driver::create_user_event(context.raw())?) };
    Ok(EventState::new(reference, Origin::host(context)))
}

impl InFlight {
    /// Runs `action` once the user events that are open now have ended, on the thread that ends the last.
    pub(crate) fn when_unblocked(&self, action: Action) {
        if let Some(action) = self.user_events.defer(action, false) {
            action();
        }
    }

    /// Keeps user events from failing until the guard is dropped. It is free while none is open.
    #[inline]
    pub(crate) fn block_failures(&self) -> Option<RwLockReadGuard<'_, ()>> {
        let change_lock = &self.user_events.change_lock;
        self.user_events
            .any_open()
            .then(|| change_lock.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// If no user event is open, keeps it so until the guard is dropped. A call that blocks under a
    /// lock needs this, since the thread that would end a user event may need that lock first.
    pub(crate) fn block_user_events(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.user_events.change_lock.try_read().ok().filter(|_| self.no_user_event_is_open())
    }
}

/// The newest user event that a queue's commands may be waiting on, directly or through others.
#[derive(Default)]
pub(crate) struct UserEventDependency(AtomicU64);

impl QueueState {
    /// Whether the commands enqueued here so far may be held up by a user event that is open.
    #[inline]
    pub(crate) fn may_wait_for_user_event(&self) -> bool {
        let oldest_open = self.context().in_flight.user_events.oldest_open.load(Ordering::Acquire);
        oldest_open != 0 && self.user_events.0.load(Ordering::Relaxed) >= oldest_open
    }

    /// Notes that a command of this queue waits on `event`.
    pub(crate) fn depend_on(&self, event: &EventState) {
        let number = match &event.origin {
            Origin::Ours(queue, _) => queue.user_events.0.load(Ordering::Relaxed),
            _ => self.context().in_flight.user_events.lists.lock().newest,
        };
        self.user_events.0.fetch_max(number, Ordering::Relaxed);
    }
}

/// One user event. Dropping it while it is open fails it.
pub(crate) struct UserEventState {
    pub(crate) event: Arc<EventState>,
    /// While this lives, so does the owner of what it puts off.
    context: Arc<ContextOwner>,
    /// Set once commands can wait on it.
    number: OnceLock<(u64, OpenUserEvent)>,
    ended: bool,
}

impl UserEventState {
    /// The status that a dropped user event gets.
    const ABANDONED: sys::cl_int = sys::CL_INVALID_EVENT;

    #[inline]
    pub(crate) fn new(context: &Arc<ContextOwner>) -> Result<Self> {
        if context.has(Quirk::USER_EVENTS_DEADLOCK) {
            bail!(Unsupported, "user events hang {}", context.devices[0].label());
        }
        let event = new_user_event(context)?;
        Ok(Self { event, context: Arc::clone(context), number: OnceLock::new(), ended: false })
    }

    /// Call this before any command can wait on the event.
    #[inline]
    pub(crate) fn share(&self) {
        let user_events = &self.context.in_flight.user_events;
        self.number.get_or_init(|| {
            let _no_blocking_call = user_events.change_lock.write();
            (user_events.open(), OpenUserEvent::new())
        });
    }

    /// Completes the event, or fails it with a negative `status`.
    #[inline]
    pub(crate) fn end(&mut self, mut status: sys::cl_int) -> Result<()> {
        process::check()?;
        let change_lock = &self.context.in_flight.user_events.change_lock;
        let no_enqueues =
            (status < 0).then(|| change_lock.write().unwrap_or_else(PoisonError::into_inner));
        if let Origin::Host { has_waiters, must_not_fail, .. } = &self.event.origin
            && status < 0
            && has_waiters.load(Ordering::Acquire)
        {
            let cause = match status {
                Self::ABANDONED => "was dropped while it was open".into(),
                _ => format!("was failed with {} ({status})", ErrorCode::from_raw(status)),
            };
            self.context
                .poison(format_err!(CommandFailed, "it waited on a user event that {cause}"));
            if must_not_fail.load(Ordering::Acquire) {
                // That driver runs all but the first command behind a failure anyway, and the
                // poison hides what they did.
                status = sys::CL_COMPLETE;
            }
        }
        let _call = process::skip_turns();
        // SAFETY: the event is a valid user event, and still open.
        unsafe { driver::set_user_event_status(self.event.raw(), status) }?;
        drop(no_enqueues);
        self.ended = true;
        Ok(())
    }
}

impl Drop for UserEventState {
    #[inline]
    fn drop(&mut self) {
        // Unless it ends, everything behind it hangs, so a refusal is worth a second try.
        for _ in 0..2 {
            if !self.ended {
                _ = self.end(Self::ABANDONED);
            }
        }
        let Some((number, _)) = self.number.take().filter(|_| !process::has_lost_threads()) else {
            return;
        };
        let (in_flight, mut releases) = (&self.context.in_flight, vec![]);
        in_flight.user_events.close(number);
        for Deferred { is_release, action, .. } in in_flight.user_events.take_due() {
            if is_release { releases.push(action) } else { action() }
        }
        in_flight.run_releases(releases);
        watcher::signal();
    }
}
