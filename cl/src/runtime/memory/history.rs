//! The outstanding uses of one range of bytes.

use std::sync::Arc;

use crate::{
    base::Result,
    runtime::{EventState, QueueState, Work},
};

/// Past this many, finished reads are dropped and the others are merged.
const MOST_READS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct History {
    /// The last write, or a later command of the same queue.
    write: Option<Arc<EventState>>,
    /// The reads since.
    reads: Vec<Arc<EventState>>,
    /// The in-order queue that has the range to itself, and so orders its uses without events.
    only_queue: Option<Arc<QueueState>>,
    /// What `only_queue` has done with the range after `write` and `reads`.
    without_events: Uses,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Uses {
    #[default]
    None,
    Reads,
    /// Perhaps reads too.
    Writes,
}

impl History {
    pub(super) fn is_only_on(&self, queue: &Arc<QueueState>) -> bool {
        self.only_queue.as_ref().is_some_and(|only| Arc::ptr_eq(only, queue))
    }

    /// From now on, commands on `queue` need no events. It is in-order, and has the latest use.
    pub(super) fn settle_on(&mut self, queue: &Arc<QueueState>) {
        if !self.is_only_on(queue) {
            self.only_queue = Some(Arc::clone(queue));
        }
    }

    /// From now on, every command keeps an event. The queue's end stands for the earlier ones.
    pub(super) fn start_keeping_events(&mut self) -> Result<()> {
        if let Some(only) = self.queue_to_wait_for(true) {
            let end = only.end()?;
            self.note_end_of_uses(end);
        }
        self.only_queue = None;
        Ok(())
    }

    /// The queue on which a read or write without an event would leave this history as it is.
    pub(super) fn unchanged_on(&self, writes: bool) -> Option<&Arc<QueueState>> {
        self.queue_to_wait_for(!writes)
    }

    /// Adds the events that a read or write on `queue` must wait for. No other queue has the range to
    /// itself.
    pub(super) fn add_waits(
        &mut self,
        queue: &Arc<QueueState>,
        writes: bool,
        waits: &mut Vec<Arc<EventState>>,
    ) -> Result<()> {
        if !writes && self.reads.len() >= MOST_READS {
            self.shorten_reads(queue)?;
        }
        for event in self.conflicts(writes) {
            if !event.precedes(queue) && !waits.iter().any(|other| Arc::ptr_eq(other, event)) {
                waits.push(event.clone());
            }
        }
        Ok(())
    }

    fn shorten_reads(&mut self, queue: &Arc<QueueState>) -> Result<()> {
        // Each in-order queue has at most one read here, so a known one adds none.
        if !self.reads.iter().any(|read| read.precedes(queue)) {
            self.reads.retain(|read| !read.try_prove().unwrap_or(false));
        }
        // On an in-order queue the marker would hold up the commands behind it.
        if !queue.in_order && self.reads.len() >= MOST_READS / 2 {
            self.reads = vec![queue.join(&self.reads)?];
        }
        Ok(())
    }

    /// Notes a command that waits for what [`add_waits`](Self::add_waits) gave. It has an event
    /// unless `queue` has the range to itself.
    pub(super) fn note_use(
        &mut self,
        queue: &Arc<QueueState>,
        writes: bool,
        event: Option<&Arc<EventState>>,
    ) {
        self.reads.retain(|read| !writes && !read.precedes(queue));
        if writes {
            self.write = None;
        }
        let this_use = if writes { Uses::Writes } else { Uses::Reads };
        self.without_events = self.without_events.max(this_use);
        if event.is_some() {
            self.note_end_of_uses(event.cloned());
        }
    }

    /// Lets `end` stand for the uses that have no events. `None` says that they are proven.
    fn note_end_of_uses(&mut self, end: Option<Arc<EventState>>) {
        match std::mem::take(&mut self.without_events) {
            Uses::Writes => self.write = end,
            _ => self.reads.extend(end),
        }
    }

    /// Adds what must end before the host may read the range, or write or free it.
    pub(super) fn add_work(&mut self, writes: bool, work: &mut Work) {
        self.conflicts(writes).for_each(|event| work.add(event));
        if let Some(end) = self.queue_to_wait_for(writes).and_then(|only| work.add_queue(only)) {
            self.note_end_of_uses(Some(end));
        }
    }

    /// Whether every use has ended or is on `queue`.
    pub(super) fn is_pending_only_on(&self, queue: &Arc<QueueState>) -> bool {
        let is_no_obstacle =
            |event: &Arc<EventState>| event.is_on(queue) || event.try_prove().unwrap_or(false);
        self.queue_to_wait_for(true).is_none_or(|only| Arc::ptr_eq(only, queue))
            && self.conflicts(true).all(is_no_obstacle)
    }

    pub(super) fn involves(&self, queue: &Arc<QueueState>) -> bool {
        self.is_only_on(queue) || self.write.iter().chain(&self.reads).any(|it| it.is_on(queue))
    }

    /// Whether any later command would be ordered alike by both.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let same_conflicts = |writes| {
            self.conflicts(writes).map(Arc::as_ptr).eq(other.conflicts(writes).map(Arc::as_ptr))
        };
        self.without_events == other.without_events
            && self.only_queue.as_ref().map(Arc::as_ptr)
                == other.only_queue.as_ref().map(Arc::as_ptr)
            && same_conflicts(false)
            && same_conflicts(true)
    }

    /// `only_queue`, if a new read or write comes after uses there that have no events.
    fn queue_to_wait_for(&self, writes: bool) -> Option<&Arc<QueueState>> {
        let least = if writes { Uses::Reads } else { Uses::Writes };
        self.only_queue.as_ref().filter(|_| self.without_events >= least)
    }

    /// The unproven events that a new read or write comes after.
    fn conflicts(&self, writes: bool) -> impl Iterator<Item = &Arc<EventState>> {
        let reads = if writes { &self.reads[..] } else { &[] };
        self.write.iter().chain(reads).filter(|event| !event.is_proven())
    }
}
