//! Transfers through our own host memory.
//!
//! A small write is copied there, so it need not wait for the commands before it. On a discrete
//! device, ordinary memory goes in chunks through pinned blocks, with our copies overlapping the
//! device's. If the call must not block, all chunks are enqueued at once, and wait for the copies.

use std::{cell::OnceCell, sync::Arc};

use super::{
    kinds::Lifetime,
    transfer::{HostTransfer, QUICK_COPY},
};
use crate::{
    base::{Result, sys},
    runtime::{
        EventState, Label, Lease, LockedRecords, QueueOwner, StagedRead, Staging, Submission,
        threads::HostBox,
    },
};

/// Up to here, copying a write costs less than waiting for it.
const SMALL_WRITE: usize = 16 << 10;
/// Below this the driver's own staging is as fast, so ours only helps when the queue is busy.
const LARGE_WRITE: usize = 2 << 20;
const SMALLEST_CHUNK: usize = QUICK_COPY;
const CHUNKS_IN_FLIGHT: usize = 3;

/// Whether a write of `bytes` from a slice would now be copied aside, and wait for nothing. The memory
/// that it writes may be on the host.
pub(crate) fn write_is_copied_aside(queue: &QueueOwner, bytes: usize, is_on_host: bool) -> bool {
    let most =
        if queue.device.features().discrete && !is_on_host { SMALLEST_CHUNK } else { SMALL_WRITE };
    bytes <= most && queue.context.staging.has_idle_block(bytes)
}

fn is_faster(submission: &Submission<'_>, transfer: &HostTransfer<'_>) -> bool {
    let queue = submission.queue();
    let (bytes, allocation) = (transfer.bytes(), transfer.device.allocation());
    let crosses_a_bus = queue.device.features().discrete
        && !allocation.host_visible
        && allocation.flags & (sys::CL_MEM_USE_HOST_PTR | sys::CL_MEM_ALLOC_HOST_PTR) == 0;
    let may_do_without =
        transfer.blocks() && bytes <= QUICK_COPY && queue.device.features().discrete;
    if may_do_without
        && !queue.context.staging.is_worth_pinning()
        && (!transfer.device.writes || submission.is_ready(&mut [transfer.device]))
    {
        return false;
    }
    match (transfer.device.writes, transfer.blocks()) {
        (true, true) if bytes <= SMALL_WRITE => true,
        (true, true) => crosses_a_bus && (bytes >= LARGE_WRITE || !queue.log.is_idle()),
        _ => crosses_a_bus,
    }
}

/// Where to leave a read for its owner to finish, if it is small and does not block.
fn left_to_owner<'a>(transfer: &HostTransfer<'a>) -> Option<&'a OnceCell<StagedRead>> {
    let Lifetime::UntilTaken(place) = transfer.lifetime else { return None };
    (!transfer.device.writes && transfer.bytes() <= QUICK_COPY).then_some(place)
}

/// A ring of staging blocks. A transfer is cut into chunks, which use the blocks in turn.
pub(super) struct Ring {
    blocks: Vec<Lease>,
    /// The size of a whole chunk: a part of one row, rows of one slice, or slices.
    chunk: [usize; 3],
    /// How many chunks there are along each axis.
    counts: [usize; 3],
}

impl Ring {
    /// `None` where the transfer goes another way.
    pub(super) fn lease(submission: &Submission<'_>, transfer: &HostTransfer<'_>) -> Option<Self> {
        let queue = submission.queue();
        if !is_faster(submission, transfer)
            || !(left_to_owner(transfer).is_some() || transfer.may_copy(queue))
        {
            return None;
        }
        let total = transfer.bytes();
        // Large blocks take milliseconds to pin, which only a large transfer earns back.
        let mut most =
            if total >= 64 << 20 { 8 << 20 } else { (total / 4).clamp(SMALLEST_CHUNK, 1 << 20) };
        loop {
            if let Some(ring) = Self::with_chunks(most, queue, transfer) {
                return Some(ring);
            }
            // Other threads may hold all blocks of that size. Smaller ones still beat the driver's way.
            most = Staging::next_smaller_block(most).filter(|&bytes| bytes >= SMALLEST_CHUNK)?;
        }
    }

    /// For chunks of up to `most` bytes.
    fn with_chunks(
        most: usize,
        queue: &Arc<QueueOwner>,
        transfer: &HostTransfer<'_>,
    ) -> Option<Self> {
        let [width, rows, slices] = transfer.host.placed.region;
        let chunk = [
            width.min(most - most % transfer.unit()),
            (most / width).clamp(1, rows),
            (most / (width * rows)).clamp(1, slices),
        ];
        let counts = [width.div_ceil(chunk[0]), rows.div_ceil(chunk[1]), slices.div_ceil(chunk[2])];
        let mut ring = Self { blocks: Vec::new(), chunk, counts };
        while ring.blocks.len() < ring.chunks().min(CHUNKS_IN_FLIGHT)
            && let Some(block) = queue.context.staging.lease(queue, chunk[0] * chunk[1] * chunk[2])
        {
            ring.blocks.push(block);
        }
        (!ring.blocks.is_empty()).then_some(ring)
    }

    fn chunks(&self) -> usize {
        self.counts[0] * self.counts[1] * self.counts[2]
    }

    /// A chunk of `whole`, and its block.
    fn chunk<'a>(
        &mut self,
        whole: &HostTransfer<'a>,
        index: usize,
    ) -> (HostTransfer<'a>, &mut Lease) {
        let (mut origin, mut region, mut rest) = ([0; 3], [0; 3], index);
        for axis in 0..3 {
            origin[axis] = rest % self.counts[axis] * self.chunk[axis];
            region[axis] = self.chunk[axis].min(whole.host.placed.region[axis] - origin[axis]);
            rest /= self.counts[axis];
        }
        let turn = index % self.blocks.len();
        (whole.part(origin, region), &mut self.blocks[turn])
    }
}

pub(super) fn transfer(
    submission: &mut Submission<'_>,
    whole: &HostTransfer<'_>,
    ring: Ring,
) -> Result<()> {
    if whole.device.writes && !whole.blocks() {
        // Misuse is refused before there is a copy to wait for.
        LockedRecords::lock(&mut [whole.device], submission.queue())?;
    }
    let mut chunks = Chunks { submission, whole, ring, events: vec![], has_queued_copies: false };
    if let Some(place) = left_to_owner(whole) {
        chunks.enqueue(0, whole.label())?;
        _ = place.set(StagedRead { block: chunks.ring.blocks.remove(0), to: whole.host });
        return Ok(());
    }
    let outcome = if whole.device.writes { chunks.write() } else { chunks.read() };
    if outcome.is_err() && chunks.has_queued_copies {
        // The caller takes its memory back.
        whole.wait_for_copies();
    }
    outcome
}

/// A staged transfer while it is being enqueued.
struct Chunks<'t, 'q> {
    submission: &'t mut Submission<'q>,
    whole: &'t HostTransfer<'t>,
    ring: Ring,
    /// One for each chunk so far.
    events: Vec<Arc<EventState>>,
    has_queued_copies: bool,
}

impl Chunks<'_, '_> {
    fn write(&mut self) -> Result<()> {
        for index in 0..self.ring.chunks() {
            // If the block is free by now, a small copy needs no other thread.
            let busy = &mut self.ring.chunk(self.whole, index).1.busy_until;
            busy.take_if(|busy| busy.try_prove().unwrap_or(false));
            self.copy(index)?;
            self.enqueue(index, self.label_of(index))?;
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        let (count, ahead) = (self.ring.chunks(), self.ring.blocks.len());
        for index in 0..count + ahead {
            if index >= ahead {
                self.copy(index - ahead)?;
            }
            if index < count {
                let label =
                    if self.whole.blocks() { self.label_of(index) } else { Label::UNTRACED };
                self.enqueue(index, label)?;
            }
        }
        if self.whole.blocks() { Ok(()) } else { self.end_after_last_copy() }
    }

    /// Gives a read that does not block an event that ends after its last copy, by reading one
    /// element again. A marker would not do: PoCL's waits for every earlier command, even on an
    /// out-of-order queue, and NVIDIA's has no true times.
    fn end_after_last_copy(&mut self) -> Result<()> {
        self.events.iter().for_each(|read| self.submission.wait_for(Arc::clone(read)));
        let block = self.ring.chunk(self.whole, self.ring.chunks() - 1).1;
        let element = self.whole.part([0; 3], [self.whole.unit(), 1, 1]);
        let end = move_part(self.submission, element, block, self.whole.label())?;
        end.note_first_part(&self.events[0]);
        // The queue's next transfer can wait for an event of that queue.
        self.ring.blocks.iter_mut().for_each(|block| block.busy_until = Some(Arc::clone(&end)));
        end.flush()
    }

    /// The last chunk stands for all in a trace.
    fn label_of(&self, index: usize) -> Label<'static> {
        if index + 1 == self.ring.chunks() { self.whole.label() } else { Label::UNTRACED }
    }

    /// Copies a chunk between the host's memory and its block, once that block is ready.
    fn copy(&mut self, index: usize) -> Result<()> {
        let (chunk, block) = self.ring.chunk(self.whole, index);
        let staged = HostBox::packed(block.pointer(), chunk.host.placed.region);
        // SAFETY: the block is large enough, and stays busy until the copy has ended.
        block.busy_until =
            unsafe { chunk.copy(self.submission.queue(), block.busy_until.clone(), staged) }?;
        self.has_queued_copies |= block.busy_until.is_some();
        Ok(())
    }

    fn enqueue(&mut self, index: usize, label: Label<'_>) -> Result<()> {
        let is_last = index + 1 == self.ring.chunks();
        let (chunk, block) = self.ring.chunk(self.whole, index);
        let event = move_part(self.submission, chunk, block, label)?;
        self.events.first().filter(|_| is_last).inspect(|first| event.note_first_part(first));
        self.events.push(Arc::clone(&event));
        if chunk.device.writes && self.whole.bytes() <= SMALL_WRITE {
            Ok(())
        } else {
            event.flush()
        }
    }
}

/// Has the driver move `part` between the device and `block`, once that block is ready.
fn move_part(
    submission: &mut Submission<'_>,
    part: HostTransfer<'_>,
    block: &mut Lease,
    label: Label<'_>,
) -> Result<Arc<EventState>> {
    let host = HostBox::packed(block.pointer(), part.host.placed.region);
    let staged = HostTransfer { host, lifetime: Lifetime::UntilEvent, ..part };
    staged.direct(submission, block.busy_until.clone(), label)?;
    Ok(Arc::clone(block.busy_until.insert(submission.event()?)))
}
