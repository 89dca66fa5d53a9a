//! Copies in host memory that run between a queue's commands, on a thread of ours.
//!
//! A copy waits for one command, and later commands wait for the copy through a user event, its
//! gate. Each copy is queued after the command that it waits for and before those that wait for it,
//! so making them in turn cannot deadlock. Proving the commands is left to whoever waits for the last.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Weak},
};

use super::QueueState;
use crate::{
    base::{Mutex, Result, rank, sync::spawn},
    driver::process,
    runtime::{
        ContextState, EventState, Gate,
        threads::{self, HostBox, IDLE_TIMEOUT},
    },
};

/// Past this many transfers at once, an out-of-order queue leaves the others to the driver.
const MOST_COPIERS: usize = 8;

/// An in-order queue has one copier. On another queue each transfer has its own, so that it waits
/// for no other.
#[derive(Default)]
pub(crate) struct Copiers(Mutex<Vec<Arc<Copier>>, { rank::COPIERS }>);

/// Makes copies in turn.
#[derive(Default)]
pub(crate) struct Copier {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<HostCopy>,
    queued: u64,
    ended: u64,
    has_thread: bool,
    last_gate: Weak<EventState>,
}

struct HostCopy {
    after: Option<Arc<EventState>>,
    from: HostBox,
    to: HostBox,
    gate: Gate,
}

impl QueueState {
    /// The copier for one transfer.
    pub(crate) fn copier(&self) -> Option<Arc<Copier>> {
        let mut copiers = self.copiers.0.lock();
        let is_free = |copier: &&Arc<Copier>| {
            let state = copier.state.lock();
            let is_taken = Arc::strong_count(copier) > 1 + usize::from(state.has_thread);
            self.in_order || (state.ended == state.queued && !is_taken)
        };
        if let Some(copier) = copiers.iter().find(is_free) {
            return Some(Arc::clone(copier));
        }
        let new = (copiers.len() < MOST_COPIERS).then(Arc::default);
        copiers.extend(new.clone());
        new
    }
}

impl Copiers {
    /// Blocks until the copies that are queued now have ended.
    pub(crate) fn wait(&self) {
        if !process::has_lost_threads() {
            let copiers = self.0.lock().clone();
            copiers.iter().for_each(|copier| copier.wait());
        }
    }

    /// Events whose end is the end of all copies that are queued now.
    pub(crate) fn last_gates(&self) -> Vec<Arc<EventState>> {
        let mut gates = vec![];
        for copier in &*self.0.lock() {
            let state = copier.state.lock();
            gates.extend((state.ended < state.queued).then(|| state.last_gate.upgrade()).flatten());
        }
        gates
    }
}

impl Copier {
    /// Copies `from` to `to` once `after` has run, and returns the event of that copy. If the
    /// context is poisoned by then, the event ends and nothing is copied.
    ///
    /// # Safety
    /// The boxes meet the rules of [`threads::copy`] from when `after` has run, until the event has
    /// ended or [`wait`](Self::wait) has returned.
    #[inline]
    pub(crate) unsafe fn copy_after(
        self: &Arc<Self>,
        context: &Arc<ContextState>,
        after: Option<Arc<EventState>>,
        from: HostBox,
        to: HostBox,
    ) -> Result<Arc<EventState>> {
        let gate = Gate::new(context)?;
        let event = Arc::clone(&gate.event);
        let mut state = self.state.lock();
        if !state.has_thread {
            let copier = Arc::clone(self);
            spawn("cl-transfers", Box::new(move || copier.run()))?;
            state.has_thread = true;
        }
        state.waiting.push_back(HostCopy { after, from, to, gate });
        (state.queued, state.last_gate) = (state.queued + 1, Arc::downgrade(&event));
        drop(state);
        self.changed.notify_all();
        Ok(event)
    }

    /// Blocks until the copies that are queued now have ended.
    pub(crate) fn wait(&self) {
        let mut state = self.state.lock();
        let queued = state.queued;
        while state.ended < queued {
            state = state.wait_timeout(&self.changed, IDLE_TIMEOUT);
        }
    }

    #[inline]
    fn run(&self) {
        // An exit waits for the queue, which waits for this thread.
        process::take_part_in_exit();
        let mut state = self.state.lock();
        loop {
            if state.waiting.is_empty() {
                state = state.wait_timeout(&self.changed, IDLE_TIMEOUT);
            }
            let Some(copy) = state.waiting.pop_front() else { break };
            drop(state);
            copy.run();
            state = self.state.lock();
            state.ended += 1;
            self.changed.notify_all();
        }
        state.has_thread = false;
    }
}

impl HostCopy {
    #[inline]
    fn run(self) {
        let context = self.gate.event.context();
        match self.after.as_ref().map_or_else(|| context.check(), |after| after.wait_unproven()) {
            // SAFETY: the promises made to `copy_after`.
            Ok(()) => unsafe { threads::copy(self.from, self.to) },
            Err(error) => _ = context.poison(error),
        }
    }
}
