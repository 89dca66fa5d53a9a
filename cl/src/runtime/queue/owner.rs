//! What a queue keeps for as long as the user can reach it, and what happens when that ends.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use super::{Position, QueueState, backlog::Backlog};
use crate::{
    base::sync::upgrade_or_make,
    device::Quirk,
    driver::process,
    runtime::{ContextLocals, ContextOwner, Work, prove_commands, trace},
};

/// The user's `Queue` keeps this alive. Events and memory keep only the [`QueueState`].
pub(crate) struct QueueOwner {
    pub(crate) state: Arc<QueueState>,
    pub(super) backlog: Backlog,
    /// Keeps alive the values that libraries have for this context.
    pub(crate) locals: OnceLock<Arc<ContextLocals>>,
    pub(crate) context: Arc<ContextOwner>,
}

impl QueueOwner {
    pub(crate) fn of(state: &Arc<QueueState>) -> Arc<Self> {
        let context = ContextOwner::of(state.context());
        upgrade_or_make(&mut state.owner.lock(), || {
            let context = Arc::clone(&context);
            Arc::new(Self {
                state: Arc::clone(state),
                backlog: Backlog::default(),
                locals: OnceLock::new(),
                context,
            })
        })
    }
}

impl Deref for QueueOwner {
    type Target = Arc<QueueState>;

    #[inline]
    fn deref(&self) -> &Arc<QueueState> {
        &self.state
    }
}

impl Drop for QueueOwner {
    /// Waits for the queue's work if it can: drivers crash when a process exits with a launch in
    /// flight.
    fn drop(&mut self) {
        if process::has_lost_threads() {
            return;
        }
        let cleanup = Cleanup { queue: Arc::clone(&self.state), commands: self.log.count() };
        let (work, in_flight) = (Work::on(&self.state), &self.context.in_flight);
        if in_flight.all_work_ends() && work.wait_or_drain() {
            drop(cleanup);
            in_flight.sweep();
        } else {
            in_flight.release_after(work, 0, cleanup);
        }
        self.context.pool.release_buffers_of(&self.state);
    }
}

/// Dropped once the first `commands` of a queue have ended. It empties the queue's log, which would
/// otherwise keep the queue alive.
struct Cleanup {
    queue: Arc<QueueState>,
    commands: u64,
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let queue = &self.queue;
        // On a driver that fails all later waits, only a wait that succeeded is proof, and there
        // may have been none. So its log is emptied without marking anything as proven.
        if queue.device.has(Quirk::FAILS_ALL_LATER_WAITS)
            || prove_commands(queue, Position::after_first(self.commands)).is_err()
        {
            queue.log.clear(queue);
        }
        if !queue.in_order
            && queue.device.has(Quirk::LATE_RELEASE_HANGS)
            && !queue.may_wait_for_user_event()
        {
            queue.drain();
        }
        trace::flush();
    }
}
