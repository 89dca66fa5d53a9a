//! The one owner of a context's work in flight, and of the releases that wait for it.
//!
//! Dropping something must not free memory that the device still uses, break the specification's
//! rule on user events, or block for good. So nothing is released directly:
//!
//! - [`InFlight::release_after`] keeps a thing until some [`Work`] has ended.
//! - [`InFlight::release`] makes a release call when and where that is safe.
//!
//! Other code that would wait without being asked to asks [`InFlight::no_user_event_is_open`] first,
//! and a drop asks [`InFlight::all_work_ends`].

mod gate;
mod user_events;
mod work;

use std::{
    collections::VecDeque,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

pub(crate) use self::{
    gate::Gate,
    user_events::{UserEventDependency, UserEventState},
    work::Work,
};
use crate::{
    base::{Mutex, sync::unique_id},
    device::{Connections, Device, Quirk},
    driver::process,
    runtime::{EventState, threads},
};
use user_events::UserEvents;

/// How much dropped memory may be in flight where the device's memory is the host's.
const MOST_BYTES: usize = 16 << 20;
/// Releases are counted in units of at least this, since each may take a marker.
const SMALLEST_COUNT: usize = 1 << 20;

pub(crate) struct InFlight {
    user_events: UserEvents,
    gates: UserEvents,
    /// Those that are making the releases that gates held up.
    threads_releasing: AtomicUsize,
    retained: Mutex<Retained>,
    most_bytes: usize,
    uncounted_bytes: AtomicUsize,
    /// Commands on which a `wait_timeout` ran out. They may never end.
    overdue: Mutex<Vec<Weak<EventState>>>,
    any_overdue: AtomicBool,
    /// For devices on other machines. Once one is lost, all work counts as overdue.
    pub(crate) connections: Option<Connections>,
    /// Whether commands may wait for the host by a means that we cannot see.
    may_wait_for_host: AtomicBool,
    /// The driver cannot take a release from a thread of ours.
    single_threaded: bool,
}

#[derive(Default)]
struct Retained {
    entries: VecDeque<Entry>,
    bytes: usize,
}

struct Entry {
    /// Smaller for an older entry.
    number: u64,
    work: Work,
    bytes: usize,
    _thing: Box<dyn Send>,
}

impl InFlight {
    pub(super) fn new(devices: &[Device]) -> Self {
        let share = |device: &Device| match device.limits() {
            limits if device.features().discrete => {
                usize::try_from(limits.global_mem / 8).unwrap_or(usize::MAX)
            }
            _ => MOST_BYTES,
        };
        Self {
            user_events: UserEvents::default(),
            gates: UserEvents::default(),
            threads_releasing: AtomicUsize::new(0),
            retained: Mutex::default(),
            most_bytes: devices.iter().map(share).min().unwrap_or(MOST_BYTES),
            uncounted_bytes: AtomicUsize::new(0),
            overdue: Mutex::default(),
            any_overdue: AtomicBool::new(false),
            connections: Connections::of(devices),
            may_wait_for_host: AtomicBool::new(false),
            single_threaded: devices[0].has(Quirk::NOT_THREAD_SAFE),
        }
    }

    /// Makes a release call: at once, or after the user events that are open now.
    #[inline]
    pub(crate) fn release(&self, release: impl FnOnce() + Send + 'static) {
        if process::has_lost_threads() || self.has_lost_device() {
            std::mem::forget(release);
        } else if !self.gates.any_open()
            && self.no_user_event_is_open()
            && !self.any_overdue.load(Relaxed)
            && self.connections.is_none()
        {
            release();
        } else if let Some(release) = self.gates.defer(Box::new(release), true) {
            self.release_past_user_events(release);
        }
    }

    fn release_past_user_events(&self, release: Box<dyn FnOnce() + Send>) {
        if let Some(release) = self.user_events.defer(release, true) {
            self.run_releases(vec![release]);
        }
    }

    /// A release may block until the device is idle. If that depends on this thread, or may never
    /// happen, another thread makes it.
    fn run_releases(&self, releases: Vec<Box<dyn FnOnce() + Send>>) {
        let is_safe_here = self.single_threaded || releases.is_empty() || self.all_work_ends();
        let connections = self.connections;
        let run = move || {
            releases
                .into_iter()
                .for_each(|release| _ = Connections::round_trip(connections, release));
        };
        if is_safe_here { run() } else { threads::run(run) }
    }

    /// Drops `thing` on a later call, once `work` has ended. It holds `bytes` of memory.
    pub(crate) fn release_after(&self, mut work: Work, bytes: usize, thing: impl Send + 'static) {
        if bytes > 0 && self.gates.any_open() {
            // They hold up the release, so until they end the memory counts as in flight.
            work.add_open_gates();
        }
        self.retain(Entry { number: unique_id(), work, bytes, _thing: Box::new(thing) });
    }

    /// Keeps `event` alive until its command has ended. It drops nothing, so any lock may be held.
    pub(crate) fn keep_until_ended(&self, event: &Arc<EventState>) {
        let work = Work::unflushed(event);
        self.retained.lock().push(Entry {
            number: unique_id(),
            work,
            bytes: 0,
            _thing: Box::new(()),
        });
    }

    fn retain(&self, entry: Entry) {
        if process::has_lost_threads() {
            return std::mem::forget(entry);
        }
        if !entry.work.has_ended() {
            self.retained.lock().push(entry);
        }
        // Each call adds up to two entries: this one, and one for its work's marker. Checking
        // three keeps the list bounded at a constant cost.
        self.drop_ended(3);
    }

    /// Notes the release of an object whose `bytes` the driver keeps until `work` has ended.
    pub(crate) fn count_released(&self, bytes: usize, work: &mut dyn FnMut() -> Work) {
        if self.uncounted_bytes.fetch_add(bytes, Relaxed).saturating_add(bytes) >= SMALLEST_COUNT {
            self.release_after(work(), self.uncounted_bytes.swap(0, Relaxed), ());
        }
    }

    /// Drops the things whose work has ended.
    pub(crate) fn sweep(&self) {
        self.drop_ended(usize::MAX);
    }

    /// Looks at up to `most` things. It drops them outside the lock, since that may add others.
    fn drop_ended(&self, most: usize) {
        let count = self.retained.lock().entries.len().min(most);
        for _ in 0..count {
            let Some(mut entry) = self.retained.lock().pop() else { return };
            entry.work.retry_marker();
            if !entry.work.has_ended() {
                self.retained.lock().push(entry);
            }
        }
    }

    /// Call this before an allocation. It keeps a host that is faster than its device from filling
    /// memory with what it has dropped. Two things may always be in flight, whatever their size.
    pub(crate) fn wait_for_room(&self) {
        loop {
            let retained = self.retained.lock();
            if retained.bytes <= self.most_bytes
                || retained.entries.len() <= 2
                || !self.no_user_event_is_open()
            {
                return;
            }
            let oldest = retained.entries.iter().min_by_key(|entry| entry.number);
            let oldest = oldest.map(|entry| entry.work.clone());
            drop(retained);
            if !oldest.is_some_and(|work| work.throttle()) {
                return;
            }
            self.sweep();
        }
    }

    /// Waits for and drops all things, and tells if there were any.
    pub(super) fn wait_and_release(&self) -> bool {
        let entries = std::mem::take(&mut *self.retained.lock()).entries;
        if entries.iter().all(|entry| entry.work.wait_or_drain()) {
            return !entries.is_empty();
        }
        std::mem::forget(entries);
        false
    }

    /// While one is open, a wait that the user did not ask for could be a deadlock.
    #[inline]
    pub(crate) fn no_user_event_is_open(&self) -> bool {
        !self.user_events.any_open()
    }

    /// No user event is open, and the user has given up on no command that is still running.
    pub(crate) fn all_work_ends(&self) -> bool {
        self.no_user_event_is_open() && !self.has_overdue()
    }

    /// Whether [`release`](Self::release) would now make its call before it returns.
    pub(crate) fn releases_at_once(&self) -> bool {
        !self.gates.any_open() && self.all_work_ends()
    }

    /// Notes that a wait for `event` has timed out.
    #[inline]
    pub(super) fn note_overdue(&self, event: &Arc<EventState>) {
        // Only the context's owner empties `retained`, and without one no drop is left to wait.
        let Some(_owner) = event.context().owner.lock().upgrade() else { return };
        let (weak, mut overdue) = (Arc::downgrade(event), self.overdue.lock());
        if !overdue.iter().any(|other| other.ptr_eq(&weak)) {
            overdue.retain(|other| other.strong_count() > 0);
            overdue.push(weak);
            self.any_overdue.store(true, Relaxed);
            drop(overdue);
            self.release_after(Work::of(event), 0, ());
        }
    }

    /// From then on no wait may end, so the driver keeps whatever memory it has.
    #[inline]
    pub(crate) fn has_lost_device(&self) -> bool {
        self.connections.is_some_and(|connections| connections.check().is_err())
    }

    /// Whether a command that timed out is still running. Its event is kept until it has ended,
    /// so a dangling reference counts as ended.
    pub(crate) fn has_overdue(&self) -> bool {
        if self.has_lost_device() {
            return true;
        }
        while self.any_overdue.load(Relaxed) {
            let latest = self.overdue.lock().last().cloned().unwrap_or_default();
            if latest.upgrade().is_some_and(|event| event.is_reported_pending()) {
                return true;
            }
            let mut overdue = self.overdue.lock();
            overdue.pop_if(|last| last.ptr_eq(&latest));
            self.any_overdue.store(!overdue.is_empty(), Relaxed);
        }
        false
    }

    /// Like [`has_overdue`](Self::has_overdue), but it calls no driver, so it may say so wrongly.
    pub(super) fn may_have_overdue(&self) -> bool {
        let overdue = self.overdue.lock().clone();
        Connections::any_was_lost()
            || overdue.iter().filter_map(Weak::upgrade).any(|event| !event.is_proven())
    }

    /// Whether the program has shown that it holds commands up, by a user event or another means.
    pub(crate) fn may_ever_wait_for_host(&self) -> bool {
        self.may_wait_for_host.load(Relaxed) || self.user_events.any_ever_opened()
    }

    /// Notes that commands may wait for the host through shared memory, a semaphore, a native kernel
    /// or another library's event. From then on, [`Work::throttle`] gives up after a while.
    pub(crate) fn expect_waits_for_host(&self) {
        self.may_wait_for_host.store(true, Relaxed);
    }
}

impl Retained {
    fn push(&mut self, entry: Entry) {
        self.bytes = self.bytes.wrapping_add(entry.bytes);
        self.entries.push_back(entry);
    }

    fn pop(&mut self) -> Option<Entry> {
        self.entries.pop_front().inspect(|entry| self.bytes = self.bytes.wrapping_sub(entry.bytes))
    }
}
