//! User events of our own, which a thread of ours ends.
//!
//! Releases are put off for them as for any user event. But they end without the program's help, so
//! it is safe to wait while one is open.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use super::{InFlight, user_events::new_user_event};
use crate::{
    base::{Result, sys},
    driver,
    runtime::{ContextState, EventState, QueueState, threads},
};

/// Holds up the commands that wait on its event until it is dropped.
pub(crate) struct Gate {
    pub(crate) event: Arc<EventState>,
    number: u64,
}

impl Gate {
    #[inline]
    pub(crate) fn new(context: &Arc<ContextState>) -> Result<Self> {
        Ok(Self { event: new_user_event(context)?, number: context.in_flight.gates.open() })
    }
}

impl Drop for Gate {
    #[inline]
    fn drop(&mut self) {
        let context = self.event.context();
        // It never fails, which several drivers cannot take. The context's poison tells of errors.
        // SAFETY: the event is a valid user event, and still open.
        let complete =
            || unsafe { driver::set_user_event_status(self.event.raw(), sys::CL_COMPLETE) };
        // Unless it ends, everything behind it hangs, so a refusal is worth a second try.
        if let Err(error) = complete().or_else(|_| complete()) {
            context.poison(error);
        }
        if context.in_flight.gates.close(self.number) {
            // A release may block until later gates have opened, which this thread does.
            let context = Arc::clone(context);
            threads::run(move || context.in_flight.release_past_gates());
        }
    }
}

impl InFlight {
    /// Makes the releases that only gates held up.
    fn release_past_gates(&self) {
        self.threads_releasing.fetch_add(1, SeqCst);
        let due = self.gates.take_due();
        due.into_iter().for_each(|deferred| self.release_past_user_events(deferred.action));
        self.threads_releasing.fetch_sub(1, SeqCst);
    }
}

impl ContextState {
    /// Waits for the gates that are open, and for the releases that they hold up. It tells whether
    /// there were any.
    pub(crate) fn wait_for_gates(self: &Arc<Self>) -> bool {
        let in_flight = &self.in_flight;
        let is_releasing = || in_flight.threads_releasing.load(SeqCst) > 0;
        if !in_flight.gates.any_deferred() && !is_releasing() {
            return false;
        }
        QueueState::of_context(self).iter().for_each(|queue| queue.copiers.wait());
        in_flight.release_past_gates();
        // One of those threads may be this one, further up its stack.
        let start = Instant::now();
        while is_releasing() && start.elapsed() < Duration::from_secs(1) {
            thread::yield_now();
        }
        true
    }
}
