//! A set of commands to wait for.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use crate::{
    base::{Error, Result},
    runtime::{ContextState, EventState, QueueState},
};

/// How long [`Work::throttle`] waits for a device that may be waiting for the host.
const LONGEST_THROTTLE: Duration = Duration::from_secs(1);

/// Commands that have to end before the host may touch or free something.
#[derive(Clone)]
pub(crate) struct Work {
    context: Arc<ContextState>,
    events: Vec<Arc<EventState>>,
    /// The queues whose work has no event to stand for it, since they refused a marker.
    unmarked: Vec<(Arc<QueueState>, Error)>,
}

impl Work {
    pub(crate) fn new(context: &Arc<ContextState>, events: Vec<Arc<EventState>>) -> Self {
        // Unflushed work might never end. If this fails, a wait flushes again.
        events.iter().for_each(|event| _ = event.flush());
        Self { context: Arc::clone(context), events, unmarked: vec![] }
    }

    /// As [`of`](Self::of), for a command that another call will flush.
    pub(super) fn unflushed(event: &Arc<EventState>) -> Self {
        Self { events: vec![Arc::clone(event)], ..Self::new(event.context(), vec![]) }
    }

    pub(crate) fn of(event: &Arc<EventState>) -> Self {
        Self::new(event.context(), vec![Arc::clone(event)])
    }

    /// Everything enqueued on `queue` so far.
    pub(crate) fn on(queue: &Arc<QueueState>) -> Self {
        let mut work = Self::new(queue.context(), vec![]);
        work.add_queue(queue);
        work
    }

    pub(super) fn add_open_gates(&mut self) {
        for queue in QueueState::of_context(&self.context) {
            self.events.extend(queue.copiers.last_gates());
        }
    }

    pub(crate) fn add(&mut self, event: &Arc<EventState>) {
        _ = event.flush();
        self.events.push(Arc::clone(event));
    }

    /// Adds everything enqueued on `queue` so far, and returns the event for it if there is one.
    pub(crate) fn add_queue(&mut self, queue: &Arc<QueueState>) -> Option<Arc<EventState>> {
        let end = queue.end().map_err(|error| self.unmarked.push((Arc::clone(queue), error)));
        end.ok().flatten().inspect(|end| self.add(end))
    }

    /// Asks again for the markers that were refused, without which the work never counts as ended.
    pub(super) fn retry_marker(&mut self) {
        for (queue, _) in std::mem::take(&mut self.unmarked) {
            self.add_queue(&queue);
        }
    }

    /// Never true in a poisoned context: a command can fail while those before it still run, and
    /// one that failed half-way is in no record.
    pub(crate) fn has_ended(&self) -> bool {
        self.unmarked.is_empty()
            && self.events.iter().all(|event| event.try_prove().unwrap_or(false))
            && self.context.check().is_ok()
    }

    pub(crate) fn wait(&self) -> Result<()> {
        match self.unmarked.first() {
            Some((_, error)) => return Err(error.clone()),
            None => self.events.iter().try_for_each(EventState::wait)?,
        }
        self.context.check()
    }

    /// Blocks until the driver is done with the work, whether it ran or failed. Returns false if
    /// that may never be, since a device is lost.
    pub(crate) fn wait_or_drain(&self) -> bool {
        if self.wait().is_err() {
            if self.context.in_flight.has_lost_device() {
                return false;
            }
            QueueState::of_context(&self.context).iter().for_each(|queue| queue.drain());
        }
        true
    }

    /// Waits in order to slow the host to the device's pace, and tells whether the work has ended.
    /// Errors are left to the next command or wait.
    pub(crate) fn throttle(&self) -> bool {
        let in_flight = &self.context.in_flight;
        if !in_flight.may_wait_for_host.load(Ordering::Relaxed) && !in_flight.has_overdue() {
            return self.wait().is_ok();
        }
        let deadline = Instant::now().checked_add(LONGEST_THROTTLE);
        self.events.iter().all(|event| event.wait_until(deadline).unwrap_or(false))
            && self.has_ended()
    }
}
