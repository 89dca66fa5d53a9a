//! The one thread that watches events for futures and closures.
//!
//! It polls, because drivers lose callbacks and NVIDIA's come milliseconds late. Other drivers'
//! callbacks only cut a pause short.

use std::{
    collections::VecDeque,
    ffi::c_void,
    sync::{Arc, Condvar},
    time::{Duration, Instant},
};

use super::{EventState, Origin, polling};
use crate::{
    base::{Mutex, Result, enums::ExecutionStatus, sync::spawn, sys},
    driver::process,
    runtime::threads,
};

/// Runs on the watcher's thread or the caller's, so it must not block.
pub(crate) type Action = Box<dyn FnOnce(&EventState, Result<()>) + Send>;

struct Watch {
    event: Arc<EventState>,
    goal: ExecutionStatus,
    action: Action,
}

struct Inbox {
    watches: Vec<Watch>,
    signalled: bool,
    running: bool,
}

static INBOX: Mutex<Inbox> =
    Mutex::new(Inbox { watches: vec![], signalled: false, running: false });
static CHANGED: Condvar = Condvar::new();

/// The commands of two threads may run against the order of their numbers, so at times all are polled.
const FULL_PASS_EVERY: Duration = Duration::from_millis(250);

/// Calls `action` once `event` has reached `goal` or failed.
#[inline]
pub(crate) fn watch(event: &Arc<EventState>, goal: ExecutionStatus, action: Action) -> Result<()> {
    process::check()?;
    if event.context().check().is_ok() {
        event.flush()?;
    }
    let watch = Watch { event: Arc::clone(event), goal, action };
    if let Some(outcome) = watch.outcome() {
        watch.fire(outcome);
        return Ok(());
    }
    if event.queue().is_some_and(|queue| !queue.can_flush()) {
        // This driver runs commands only inside a flush or a wait, which would spin on our thread.
        event.context().in_flight.when_unblocked(Box::new(|| {
            let outcome = watch.event.wait();
            watch.fire(outcome);
        }));
        return Ok(());
    }
    if !event.driver_spins() {
        event.request_callback_once(1 << goal.raw(), goal.raw(), wake);
    }
    send_to_watcher(watch)
}

#[inline]
fn send_to_watcher(watch: Watch) -> Result<()> {
    let mut inbox = INBOX.lock();
    if !inbox.running {
        spawn("cl-watcher", Box::new(|| Watcher::default().run()))?;
        inbox.running = true;
    }
    inbox.watches.push(watch);
    drop(inbox);
    CHANGED.notify_one();
    Ok(())
}

/// Has the watcher look now.
#[inline]
pub(crate) fn signal() {
    INBOX.lock().signalled = true;
    CHANGED.notify_one();
}

#[inline]
extern "system" fn wake(_event: sys::cl_event, _status: sys::cl_int, _data: *mut c_void) {
    signal();
}

#[derive(Default)]
struct Watcher {
    /// For each in-order queue, the watches for completion, oldest command first.
    by_queue: Vec<VecDeque<Watch>>,
    unordered: Vec<Watch>,
}

impl Watcher {
    #[inline]
    fn run(mut self) {
        let (mut last_activity, mut next_full_pass) =
            (Instant::now(), Instant::now() + FULL_PASS_EVERY);
        let mut pause = None;
        loop {
            let mut inbox = INBOX.lock();
            if let Some(pause) = pause.filter(|_| inbox.watches.is_empty() && !inbox.signalled) {
                inbox = inbox.wait_timeout(&CHANGED, pause);
            }
            inbox.signalled = false;
            let arrived = std::mem::take(&mut inbox.watches);
            let now = Instant::now();
            if !arrived.is_empty() {
                last_activity = now;
            } else if self.is_empty() && now - last_activity >= threads::IDLE_TIMEOUT {
                inbox.running = false;
                return;
            }
            drop(inbox);

            arrived.into_iter().for_each(|watch| self.add(watch));
            if process::is_exiting() {
                // Releasing the events would call the driver.
                return std::mem::forget(self);
            }
            let full_pass = now >= next_full_pass;
            if self.pass(full_pass) {
                last_activity = Instant::now();
            }
            let took = now.elapsed();
            if full_pass {
                next_full_pass = now + FULL_PASS_EVERY.max(took * 100);
            }
            pause = self.pause(last_activity.elapsed(), took);
        }
    }

    fn is_empty(&self) -> bool {
        self.by_queue.is_empty() && self.unordered.is_empty()
    }

    #[inline]
    fn add(&mut self, watch: Watch) {
        let Some(sequence) = watch.sequence() else { return self.unordered.push(watch) };
        let is_same_queue = |list: &&mut VecDeque<Watch>| {
            list[0].event.queue().is_some_and(|queue| watch.event.is_on(queue))
        };
        match self.by_queue.iter_mut().find(is_same_queue) {
            Some(list) => {
                list.insert(list.partition_point(|it| it.sequence() <= Some(sequence)), watch)
            }
            None => self.by_queue.push([watch].into()),
        }
    }

    /// Fires the watches that are due, and tells whether any was.
    #[inline]
    fn pass(&mut self, full: bool) -> bool {
        let mut any = false;
        let mut fire_or_keep = |watch: Watch| match watch.outcome() {
            Some(outcome) => {
                watch.fire(outcome);
                any = true;
                None
            }
            None => Some(watch),
        };
        self.unordered =
            std::mem::take(&mut self.unordered).into_iter().filter_map(&mut fire_or_keep).collect();
        for list in &mut self.by_queue {
            if full {
                *list = std::mem::take(list).into_iter().filter_map(&mut fire_or_keep).collect();
            }
            while let Some(oldest) = list.pop_front() {
                if let Some(pending) = fire_or_keep(oldest) {
                    list.push_front(pending);
                    break;
                }
            }
        }
        self.by_queue.retain(|list| !list.is_empty());
        any
    }

    #[inline]
    fn pause(&self, quiet_for: Duration, pass_took: Duration) -> Option<Duration> {
        if self.is_empty() {
            return Some(threads::IDLE_TIMEOUT);
        }
        let oldest = self.by_queue.iter().filter_map(VecDeque::front);
        let polled_only = oldest.chain(&self.unordered).any(|watch| watch.event.driver_spins());
        let pause = polling::pause(quiet_for, polled_only)?;
        let pause = if polled_only { pause } else { pause.max(polling::FALLBACK_PAUSE) };
        // With thousands of events to poll, the passes themselves must not fill a core.
        Some(pause.max((pass_took * 20).min(quiet_for)))
    }
}

impl Watch {
    #[inline]
    fn fire(self, outcome: Result<()>) {
        threads::contain(move || (self.action)(&self.event, outcome));
    }

    #[inline]
    fn outcome(&self) -> Option<Result<()>> {
        let has_reached_goal = self.event.try_prove().and_then(|has_run| {
            let is_early_goal = self.goal != ExecutionStatus::COMPLETE;
            Ok(has_run
                || (is_early_goal
                    && (0..=self.goal.raw()).contains(&self.event.reported_status()?)))
        });
        has_reached_goal.map(|reached| reached.then_some(())).transpose()
    }

    /// The command's place in its queue, if it cannot be due before those ahead of it.
    fn sequence(&self) -> Option<u64> {
        match &self.event.origin {
            Origin::Ours(queue, position)
                if queue.in_order && self.goal == ExecutionStatus::COMPLETE =>
            {
                Some(position.sequence)
            }
            _ => None,
        }
    }
}
