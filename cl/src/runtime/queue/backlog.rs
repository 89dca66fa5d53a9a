//! Keeps a queue from growing without bound.
//!
//! Some drivers start nothing until a flush, and others accept commands faster than they run them
//! until memory is gone. And the log has to be emptied even if the user never waits.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{QueueOwner, QueueState};
use crate::{
    base::{Mutex, Result, rank},
    device::Quirk,
    driver,
    runtime::Work,
};

/// The commands between two looks at the device's progress.
const BATCH: u64 = 1024;
/// How far the host may get ahead of the device, in commands.
const MOST_AHEAD: u64 = 19 * 1024;

#[derive(Default)]
pub(super) struct Backlog {
    /// The queue's count of commands when the current batch began.
    batch_start: AtomicU64,
    /// The batches that have not ended, each with the count at its end.
    batches: Mutex<VecDeque<(u64, Work)>, { rank::BACKLOG }>,
}

impl Backlog {
    /// Call this before each command.
    #[inline]
    pub(super) fn admit(&self, queue: &Arc<QueueState>) {
        if self.is_full(queue) {
            self.end_batch(queue);
        }
    }

    #[inline]
    fn is_full(&self, queue: &QueueState) -> bool {
        queue.log.count() >= self.batch_start.load(Relaxed) + BATCH
    }

    /// Flushes, proves the batches that have ended, and waits if too many have not. Errors are left
    /// to the command that follows.
    #[cold]
    fn end_batch(&self, queue: &Arc<QueueState>) {
        if queue.context().check().is_err() {
            return;
        }
        // The other threads of this queue stop here too, until the next batch begins.
        let mut batches = self.batches.lock();
        if !self.is_full(queue) {
            return;
        }
        let count = queue.log.count();
        batches.push_back((count, self.batch(queue)));
        while let Some((end, oldest)) = batches.front() {
            let is_too_old = count - end >= MOST_AHEAD;
            if is_too_old && !queue.may_wait_for_user_event() {
                if !oldest.throttle() {
                    // The device may be waiting for commands that are yet to come, so let more in.
                    batches.clear();
                }
            } else if !is_too_old && !oldest.has_ended() {
                break;
            }
            batches.pop_front();
        }
        self.batch_start.store(count, Relaxed);
    }

    /// The current batch, and with it all earlier ones.
    fn batch(&self, queue: &Arc<QueueState>) -> Work {
        if !queue.markers_are_slow() {
            return Work::on(queue);
        }
        // The command that joined the batch before is among these.
        let events = queue.log.events_since(self.batch_start.load(Relaxed), queue);
        queue.join(&events).map_or_else(|_| Work::on(queue), |end| Work::of(&end))
    }
}

impl QueueOwner {
    /// Blocks until everything enqueued so far is proven.
    pub(crate) fn finish(&self) -> Result<()> {
        if self.markers_are_slow() {
            let latest = self.backlog.batches.lock().back().cloned();
            latest.map_or(Ok(()), |(_, batch)| batch.wait())?;
        }
        let Some(end) = self.end()? else { return Ok(()) };
        if self.device.has(Quirk::WAITS_FOR_UNMAPS_SLOWLY)
            && !self.waits_are_unsafe()
            && end.is_unmap()
        {
            // SAFETY: the queue is valid. The wait below tells how its commands ended.
            _ = unsafe { driver::finish(self.raw()) };
        }
        end.wait()
    }
}
