//! Copies in host memory that run between a queue's commands, on a thread of ours.
//!
//! A copy waits for one command, and later commands wait for the copy through a user event, its
//! gate. Each copy is queued after the command that it waits for and before those that wait for it,
//! so making them in turn cannot deadlock.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar},
    thread,
};

use super::QueueState;
use crate::{
    base::{Error, Mutex, Result},
    driver::process,
    runtime::{
        EventState, Gate,
        threads::{self, HostBox, IDLE_TIMEOUT},
    },
};

/// The copies of one queue.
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
}

struct HostCopy {
    after: Option<Arc<EventState>>,
    from: HostBox,
    to: HostBox,
    gate: Gate,
}

impl QueueState {
    /// Copies `from` to `to` once `after` has run, and returns the event of that copy. If the
    /// context is poisoned by then, the event ends and nothing is copied.
    ///
    /// # Safety
    /// The boxes meet the rules of [`threads::copy`] from when `after` has run, until the event has
    /// ended or [`Copier::wait`] has returned.
    #[inline]
    pub(crate) unsafe fn copy_after(
        &self,
        after: Option<Arc<EventState>>,
        from: HostBox,
        to: HostBox,
    ) -> Result<Arc<EventState>> {
        let gate = Gate::new(self.context())?;
        let event = Arc::clone(&gate.event);
        let mut state = self.copier.state.lock();
        if !state.has_thread {
            let copier = Arc::clone(&self.copier);
            let thread = thread::Builder::new().name("cl-transfers".into());
            thread
                .spawn(move || copier.run())
                .map_err(|error| Error::io("cannot start the thread for transfers", &error))?;
            state.has_thread = true;
        }
        state.waiting.push_back(HostCopy { after, from, to, gate });
        state.queued += 1;
        drop(state);
        self.copier.changed.notify_all();
        Ok(event)
    }
}

impl Copier {
    /// Blocks until the copies that are queued now have ended.
    pub(crate) fn wait(&self) {
        if process::has_lost_threads() {
            return;
        }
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
        match self.after.as_ref().map_or_else(|| context.check(), EventState::wait) {
            // SAFETY: the promises made to `copy_after`.
            Ok(()) => unsafe { threads::copy(self.from, self.to) },
            Err(error) => _ = context.poison(error),
        }
    }
}
