//! The outstanding uses of one allocation: the crate's one ordering mechanism.
//!
//! An allocation is divided into segments, each with a [`History`] of its own. Most have only one.
//! A command on a part cuts the segments at that part's ends, so it waits for no other part, and
//! neighbours are joined again once their histories are alike.

use std::{ops::Range, sync::Arc};

use smallvec::SmallVec;

use super::{MemoryUse, history::History, mark::Marks, sub_buffer::SubBuffers};
use crate::{
    base::{Error, Result, format_err},
    device::Device,
    runtime::{ContextState, EventState, QueueState, Work},
};

/// Past this many no segment is cut, so a command is ordered with all of those that it touches.
const MOST_SEGMENTS: usize = 128;
/// After this many uses in a row on one in-order queue, memory first settles there again.
const USES_TO_SETTLE: u64 = 16;

pub(super) struct Record {
    /// In order, and the first starts at zero. Each ends where the next starts.
    segments: SmallVec<[Segment; 1]>,
    run: Run,
    /// By `[is_part][writes]`, the address of the queue on which such a use would change nothing
    /// here, or zero. It follows from the other fields, and spares a plain launch their checks.
    unchanged_on: [[usize; 2]; 2],
    pub(super) marks: Marks,
    pub(super) sub_buffers: SubBuffers,
    /// The devices that can use the memory, where that is not all of its context's.
    pub(super) devices: Option<Box<[Device]>>,
    /// For SVM with atomics, the latest command that is no kernel. It comes after all earlier ones.
    pub(super) last_transfer: Option<Arc<EventState>>,
}

#[derive(Default)]
struct Segment {
    start: usize,
    history: History,
}

/// The latest uses that needed events, as far as they were all on one queue.
#[derive(Default)]
struct Run {
    /// The queue's id, unless the memory is unused.
    queue: Option<u64>,
    uses: u64,
    is_long: bool,
    has_changed_queue: bool,
    /// Each time doubles the uses that it takes, since moving on from one queue waits for all of it.
    times_long: u32,
}

impl Run {
    fn count(&mut self, queue: &QueueState) {
        if self.queue.replace(queue.id) != Some(queue.id) {
            (self.uses, self.is_long, self.has_changed_queue) = (0, false, true);
        }
        self.uses += 1;
        let is_long = self.uses.checked_shr(self.times_long) == Some(USES_TO_SETTLE);
        if is_long && queue.in_order && !self.is_long {
            (self.is_long, self.times_long) = (true, self.times_long + 1);
        }
    }

    /// Whether the memory has stayed on `queue` for long enough to do without events there.
    fn settles_on(&self, queue: &QueueState) -> bool {
        // Another queue would then wait for all of this one, which may be waiting for the host.
        let is_risky =
            || self.has_changed_queue && queue.context().in_flight.may_ever_wait_for_host();
        self.is_long && self.queue == Some(queue.id) && !is_risky()
    }
}

impl Default for Record {
    fn default() -> Self {
        Self {
            segments: SmallVec::from_buf([Segment::default()]),
            run: Run::default(),
            unchanged_on: Default::default(),
            marks: Marks::None,
            sub_buffers: SubBuffers::default(),
            devices: None,
            last_transfer: None,
        }
    }
}

impl Record {
    /// For memory whose every use has an event anyway. A host's read then waits for no other read.
    pub(super) fn with_events() -> Self {
        let run = Run { queue: Some(0), times_long: u32::MAX, ..Run::default() };
        Self { run, ..Self::default() }
    }

    /// Whether `one`, without an event on `queue`, would wait for nothing and change nothing here.
    #[inline]
    pub(super) fn needs_no_ordering(&self, one: &MemoryUse<'_>, queue: &Arc<QueueState>) -> bool {
        self.unchanged_on[usize::from(one.is_part)][usize::from(one.writes)]
            == Arc::as_ptr(queue).addr()
            && matches!(self.marks, Marks::None)
    }

    /// Whether commands on the memory's other parts may come to run beside one on `queue`.
    pub(super) fn may_be_shared(&self, queue: &QueueState) -> bool {
        (!queue.in_order || queue.context().has_had_several_queues()) && !self.run.settles_on(queue)
    }

    /// Whether parts of the memory have different uses outstanding.
    pub(super) fn is_divided(&self) -> bool {
        self.segments.len() > 1
    }

    /// Whether a command on `queue` would need no event, as far as the memory is not divided.
    pub(super) fn is_only_on(&self, queue: &Arc<QueueState>) -> bool {
        self.segments[0].history.is_only_on(queue) || (self.run.queue.is_none() && queue.in_order)
    }

    /// Adds what `one` must wait for on `queue`, and tells whether it needs an event.
    ///
    /// If the command `expects_others` to run beside it, it keeps an event even on the memory's own
    /// queue. Otherwise the next queue would have to wait for all of this one.
    pub(super) fn prepare(
        &mut self,
        one: &MemoryUse<'_>,
        queue: &Arc<QueueState>,
        expects_others: bool,
        waits: &mut Vec<Arc<EventState>>,
    ) -> Result<bool> {
        if self.devices.as_ref().is_some_and(|all| !all.contains(&queue.device)) {
            return Err(out_of_reach(&queue.device));
        }
        self.forget_shortcuts();
        if self.run.queue.is_none() {
            self.start_on(queue);
        }
        let (range, may_omit_event) = (one.range(), !expects_others || self.run.settles_on(queue));
        if one.is_part {
            if self.segments.len() >= MOST_SEGMENTS {
                self.join(0..self.segments.len());
            }
            self.cut(range.start, queue, may_omit_event)?;
            self.cut(range.end, queue, may_omit_event)?;
        } else {
            self.sub_buffers.before_use_of_whole(queue.context());
        }
        let (touched, mut needs_event) = (self.touched_by(range), false);
        for Segment { history, .. } in &mut self.segments[touched] {
            if !(may_omit_event && history.is_only_on(queue)) {
                history.start_keeping_events()?;
                needs_event = true;
            }
            history.add_waits(queue, one.writes, waits)?;
        }
        Ok(needs_event)
    }

    /// Notes the command that [`prepare`](Self::prepare) was called for.
    pub(super) fn commit(
        &mut self,
        one: &MemoryUse<'_>,
        queue: &Arc<QueueState>,
        event: Option<&Arc<EventState>>,
    ) {
        let Range { start: first, end } = self.touched_by(one.range());
        let touched = &mut self.segments[first..end];
        if !touched.iter().all(|segment| segment.history.is_only_on(queue)) {
            self.run.count(queue);
        }
        let settles = self.run.settles_on(queue);
        for Segment { history, .. } in touched {
            history.note_use(queue, one.writes, event);
            if settles {
                history.settle_on(queue);
            }
        }
        self.join(first.saturating_sub(1)..self.segments.len().min(end + 1));
        self.find_shortcuts();
    }

    /// What must end before the host may read the memory, or write or free it.
    pub(super) fn work(&mut self, context: &Arc<ContextState>, writes: bool) -> Work {
        self.forget_shortcuts();
        let mut work = Work::new(context, vec![]);
        self.segments.iter_mut().for_each(|segment| segment.history.add_work(writes, &mut work));
        work
    }

    /// Readies the record for a new owner on `queue`, unless that would tie it to other queues.
    pub(super) fn prepare_reuse(&mut self, queue: &Arc<QueueState>) -> bool {
        if !self.segments.iter().all(|segment| segment.history.is_pending_only_on(queue)) {
            return false;
        }
        if queue.in_order {
            self.segments.truncate(1);
            self.start_on(queue);
            self.segments[0].history.note_use(queue, true, None);
            self.find_shortcuts();
        }
        true
    }

    pub(super) fn involves(&self, queue: &Arc<QueueState>) -> bool {
        self.segments.iter().any(|segment| segment.history.involves(queue))
    }

    /// Call this after a sub-buffer may have been added.
    pub(super) fn note_sub_buffers(&mut self) {
        if self.sub_buffers.slow_down_whole() {
            self.unchanged_on[0] = [0; 2];
        }
    }

    /// Call this before each launch on a view. One that others may run beside needs an event, even
    /// on the memory's own queue.
    pub(super) fn expect_part(&mut self, queue: &QueueState) {
        if self.may_be_shared(queue) {
            self.unchanged_on[1] = [0; 2];
        }
    }

    /// Sends the next use through [`prepare`](Self::prepare).
    fn forget_shortcuts(&mut self) {
        self.unchanged_on = Default::default();
    }

    fn find_shortcuts(&mut self) {
        self.forget_shortcuts();
        let [only] = &self.segments[..] else { return };
        let address =
            |writes| only.history.unchanged_on(writes).map_or(0, |it| Arc::as_ptr(it).addr());
        self.unchanged_on = [[address(false), address(true)]; 2];
        self.note_sub_buffers();
    }

    /// Gives undivided memory to its first queue.
    fn start_on(&mut self, queue: &Arc<QueueState>) {
        self.run = Run { queue: Some(queue.id), ..Run::default() };
        if queue.in_order {
            self.segments[0].history.settle_on(queue);
        }
    }

    /// The indexes of the segments that have bytes of `range`, which is not empty.
    fn touched_by(&self, range: Range<usize>) -> Range<usize> {
        self.index_at(range.start)..self.index_at(range.end - 1) + 1
    }

    fn index_at(&self, byte: usize) -> usize {
        self.segments.partition_point(|segment| segment.start <= byte) - 1
    }

    /// Makes a segment start at `byte`, unless there are too many or it would gain nothing.
    fn cut(&mut self, byte: usize, queue: &Arc<QueueState>, may_omit_event: bool) -> Result<()> {
        let (index, is_full) = (self.index_at(byte), self.segments.len() >= MOST_SEGMENTS);
        let Segment { start, history } = &mut self.segments[index];
        let is_an_end = byte == *start || byte == usize::MAX;
        if !(is_an_end || is_full || (may_omit_event && history.is_only_on(queue))) {
            history.start_keeping_events()?;
            let history = history.clone();
            self.segments.insert(index + 1, Segment { start: byte, history });
        }
        Ok(())
    }

    /// Joins those neighbours among `indexes` whose histories are alike.
    fn join(&mut self, indexes: Range<usize>) {
        for index in indexes.skip(1).rev() {
            if self.segments[index].history.is_like(&self.segments[index - 1].history) {
                self.segments.remove(index);
            }
        }
    }
}

#[cold]
fn out_of_reach(device: &Device) -> Error {
    format_err!(
        Access,
        "this memory was allocated for another device, and {} ({:?}) cannot reach it; \
         use a queue of its own device, or host USM",
        device.label(),
        device.raw()
    )
}
