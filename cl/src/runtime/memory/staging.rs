//! The host memory that a context keeps for staged transfers.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use super::HostBlock;
use crate::{
    base::{Mutex, Result, debug_as, rank},
    device::Device,
    runtime::{
        ContextOwner, ContextState, EventState, QueueOwner, QueueState, Work,
        threads::{self, HostBox},
    },
};

/// The sizes of blocks, and how many of each there may be: 48 MiB in all.
const CLASSES: [(usize, usize); 5] =
    [(4 << 10, 256), (64 << 10, 48), (256 << 10, 16), (1 << 20, 8), (8 << 20, 4)];
/// Pinning the first block takes a millisecond, and saves a small transfer some microseconds.
const TRANSFERS_TO_PAY_FOR_PINNING: u32 = 100;

#[derive(Default)]
pub(crate) struct Staging {
    classes: [Mutex<Class, { rank::POOL }>; CLASSES.len()],
    /// For each device that has needed one.
    side_queues: Mutex<Vec<Arc<QueueState>>, { rank::POOL }>,
    /// How many small transfers have asked whether to stage, up to [`TRANSFERS_TO_PAY_FOR_PINNING`].
    small_transfers: AtomicU32,
}

#[derive(Default)]
struct Class {
    /// Oldest first, each with the transfer that may still be using it.
    available: VecDeque<(HostBlock, Option<Arc<EventState>>)>,
    /// Counts the leased ones too.
    blocks: usize,
}

/// A block in the hands of one transfer. Dropping it makes it available again.
pub(crate) struct Lease {
    block: Option<HostBlock>,
    context: Arc<ContextOwner>,
    class: usize,
    /// The latest command or copy that uses the block.
    pub(crate) busy_until: Option<Arc<EventState>>,
}

/// A small read whose data waits in its block until someone takes the result.
///
/// The thread that takes it can copy it in less time than ours would need to wake up.
pub(crate) struct StagedRead {
    pub(crate) block: Lease,
    pub(crate) to: HostBox,
}

impl Staging {
    /// The fastest host memory for the devices of `context`.
    pub(crate) fn allocate(&self, context: &Arc<ContextState>, bytes: usize) -> Result<HostBlock> {
        let Some(device) = context.devices.iter().find(|device| device.features().discrete) else {
            return HostBlock::on_heap(bytes);
        };
        HostBlock::pinned(self.side_queue(context, device)?, bytes)
    }

    /// A queue of ours, for maps and writes that must not wait behind the user's commands.
    pub(crate) fn side_queue(
        &self,
        context: &Arc<ContextState>,
        device: &Device,
    ) -> Result<Arc<QueueState>> {
        let mut queues = self.side_queues.lock();
        if let Some(queue) = queues.iter().find(|queue| queue.device == *device) {
            return Ok(Arc::clone(queue));
        }
        QueueState::create(context, device, 0, &[]).inspect(|queue| queues.push(Arc::clone(queue)))
    }

    /// Counts a small transfer, and tells whether there have been enough to pin memory for them.
    pub(crate) fn is_worth_pinning(&self) -> bool {
        let count = |seen| (seen < TRANSFERS_TO_PAY_FOR_PINNING).then_some(seen + 1);
        self.small_transfers.fetch_update(Relaxed, Relaxed, count).is_err()
    }

    /// The size of the largest block that is smaller than `bytes`.
    pub(crate) fn next_smaller_block(bytes: usize) -> Option<usize> {
        Some(CLASSES[class_of(bytes)?.checked_sub(1)?].0)
    }

    /// Whether [`lease`](Self::lease) would now give a block that is not busy.
    pub(crate) fn has_idle_block(&self, bytes: usize) -> bool {
        let Some(index) = class_of(bytes) else { return false };
        let class = self.classes[index].lock();
        class.blocks < CLASSES[index].1
            || class.available.front().is_some_and(|(_, busy)| {
                busy.as_ref().is_none_or(|busy| busy.try_prove().unwrap_or(false))
            })
    }

    /// A block of at least `bytes`, unless getting one would mean waiting for another queue.
    ///
    /// It may still be busy with an earlier transfer on `queue`.
    pub(crate) fn lease(&self, queue: &Arc<QueueOwner>, bytes: usize) -> Option<Lease> {
        let index = class_of(bytes)?;
        let (class, (bytes, most)) = (&self.classes[index], CLASSES[index]);
        let lease = |(block, busy): (_, Option<Arc<EventState>>)| Lease {
            block: Some(block),
            context: Arc::clone(&queue.context),
            class: index,
            busy_until: busy.filter(|busy| !busy.is_proven()),
        };

        let mut state = class.lock();
        // Another of the smallest blocks is cheaper than asking the driver about one.
        let may_ask = index > 0 || state.blocks >= most;
        let is_free = |busy: &Option<Arc<EventState>>| {
            busy.as_ref().is_none_or(|busy| {
                busy.is_proven() || (may_ask && busy.try_prove().unwrap_or(false))
            })
        };
        if state.available.front().is_some_and(|(_, busy)| is_free(busy)) {
            return state.available.pop_front().map(lease);
        }
        if state.blocks < most {
            state.blocks += 1;
            drop(state);
            let block = self.allocate(queue.context(), bytes);
            return block
                .inspect_err(|_| class.lock().blocks -= 1)
                .ok()
                .map(|new| lease((new, None)));
        }
        // On an out-of-order queue, a transfer that did not block may be waiting for anything.
        let can_wait = queue.context().in_flight.no_user_event_is_open()
            && (queue.in_order || queue.copiers.last_gates().is_empty());
        let usable = |(_, busy): &(_, Option<Arc<EventState>>)| {
            (can_wait && busy.as_ref().is_some_and(|busy| busy.is_on(queue))) || is_free(busy)
        };
        let oldest = state.available.iter().position(usable)?;
        state.available.remove(oldest).map(lease)
    }

    /// Frees each block, at once if it is idle, and else when its transfer has ended.
    pub(crate) fn release(&self, context: &Arc<ContextState>) {
        for class in &self.classes {
            let mut class = class.lock();
            let blocks = std::mem::take(&mut class.available);
            class.blocks -= blocks.len();
            drop(class);
            for (block, busy) in blocks {
                context.in_flight.release_after(Work::new(context, Vec::from_iter(busy)), 0, block);
            }
        }
    }
}

fn class_of(bytes: usize) -> Option<usize> {
    CLASSES.iter().position(|&(size, _)| bytes <= size)
}

impl Lease {
    pub(crate) fn pointer(&self) -> *mut u8 {
        self.block.as_ref().map_or(std::ptr::null_mut(), HostBlock::pointer)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(block) = self.block.take() else { return };
        let mut class = self.context.staging.classes[self.class].lock();
        match self.busy_until.take() {
            None => class.available.push_front((block, None)),
            busy => class.available.push_back((block, busy)),
        }
    }
}

impl StagedRead {
    /// Copies the data to where it was asked for.
    ///
    /// # Safety
    /// The read has run, and nothing else uses the memory of `to`, which is alive.
    #[inline]
    pub(crate) unsafe fn finish(self) {
        let from = HostBox::packed(self.block.pointer(), self.to.placed.region);
        // SAFETY: the caller's promises, and the block is ours.
        unsafe { threads::copy(from, self.to) };
    }
}

debug_as!(StagedRead, |read| { bytes: read.to.placed.bytes() });
