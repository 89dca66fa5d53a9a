//! The outstanding uses of one allocation: the crate's one ordering mechanism.

use std::sync::Arc;

use super::mark::Marks;
use crate::{
    base::{Error, Result, format_err},
    device::Device,
    runtime::{ContextState, EventState, QueueState, Work},
};

/// Past this many, finished reads are dropped and the others are merged.
const MOST_READS: usize = 16;
/// After this many uses in a row on one in-order queue, shared memory first belongs to it again.
const USES_TO_SETTLE: u64 = 16;

#[derive(Default)]
pub(super) struct Record {
    history: History,
    run: Run,
    pub(super) marks: Marks,
    /// The devices that can use the memory, where that is not all of its context's.
    pub(super) devices: Option<Box<[Device]>>,
    /// For SVM with atomics, the latest command that is no kernel. It comes after all earlier ones.
    pub(super) last_transfer: Option<Arc<EventState>>,
}

#[derive(Default)]
enum History {
    #[default]
    Unused,
    /// Every use was on one in-order queue, which orders them without events.
    OneQueue {
        queue: Arc<QueueState>,
        /// The latest use's event, if it happened to have one.
        last: Option<Arc<EventState>>,
    },
    /// The last write, and the reads since.
    Events { write: Option<Arc<EventState>>, reads: Vec<Arc<EventState>> },
}

/// The latest uses, as far as they were all on one queue.
#[derive(Default)]
struct Run {
    queue: u64,
    uses: u64,
    /// Each time doubles the uses that it takes, since moving on from one queue waits for all of it.
    times_settled: u32,
}

impl Record {
    /// For memory whose every use has an event anyway. A host's read then waits for no other read.
    pub(super) fn with_events() -> Self {
        let run = Run { times_settled: u32::MAX, ..Run::default() };
        Self { history: History::Events { write: None, reads: vec![] }, run, ..Self::default() }
    }

    /// Whether a command without an event on `queue` would leave this record as it is.
    #[inline]
    pub(super) fn needs_no_ordering(&self, queue: &Arc<QueueState>) -> bool {
        matches!(&self.history, History::OneQueue { queue: own, last: None } if Arc::ptr_eq(own, queue))
            && matches!(self.marks, Marks::None)
    }

    /// Adds what a command on `queue` must wait for, and tells whether it needs an event.
    #[inline]
    pub(super) fn prepare(
        &mut self,
        queue: &Arc<QueueState>,
        writes: bool,
        waits: &mut Vec<Arc<EventState>>,
    ) -> Result<bool> {
        match &self.history {
            History::OneQueue { queue: own, .. } if Arc::ptr_eq(own, queue) => Ok(false),
            _ if self.devices.as_ref().is_some_and(|all| !all.contains(&queue.device)) => {
                Err(out_of_reach(&queue.device))
            }
            History::Unused if queue.in_order => Ok(false),
            _ => self.prepare_with_events(queue, writes, waits).map(|()| true),
        }
    }

    fn prepare_with_events(
        &mut self,
        queue: &Arc<QueueState>,
        writes: bool,
        waits: &mut Vec<Arc<EventState>>,
    ) -> Result<()> {
        match &mut self.history {
            History::Unused => self.history = History::Events { write: None, reads: vec![] },
            History::OneQueue { queue: own, last } => {
                let write = if last.is_some() { last.clone() } else { own.end()? };
                self.history = History::Events { write, reads: vec![] };
            }
            History::Events { reads, .. } if !writes && reads.len() >= MOST_READS => {
                // Each in-order queue has at most one read here, so a known one adds none.
                if !reads.iter().any(|read| read.precedes(queue)) {
                    reads.retain(|read| !read.try_prove().unwrap_or(false));
                }
                // On an in-order queue the marker would hold up the commands behind it.
                if !queue.in_order && reads.len() >= MOST_READS / 2 {
                    *reads = vec![queue.marker(reads)?];
                }
            }
            History::Events { .. } => {}
        }
        for event in self.conflicts(writes) {
            if !event.precedes(queue) && !waits.iter().any(|other| Arc::ptr_eq(other, event)) {
                waits.push(event.clone());
            }
        }
        Ok(())
    }

    /// Notes the command that [`prepare`](Self::prepare) was called for.
    #[inline]
    pub(super) fn commit(
        &mut self,
        queue: &Arc<QueueState>,
        writes: bool,
        event: Option<&Arc<EventState>>,
    ) {
        match &mut self.history {
            History::OneQueue { last, .. } => *last = event.cloned(),
            History::Unused => {
                self.history = History::OneQueue { queue: Arc::clone(queue), last: event.cloned() };
            }
            History::Events { write, reads } if writes => {
                *write = event.cloned();
                reads.clear();
                self.settle(queue, event);
            }
            History::Events { reads, .. } => {
                reads.retain(|read| !read.precedes(queue));
                reads.extend(event.cloned());
                self.settle(queue, event);
            }
        }
    }

    /// Goes back to needing no events, once the memory has stayed on `queue` for long enough.
    fn settle(&mut self, queue: &Arc<QueueState>, event: Option<&Arc<EventState>>) {
        let run = &mut self.run;
        (run.uses, run.queue) = (if run.queue == queue.id { run.uses + 1 } else { 1 }, queue.id);
        if !queue.in_order || run.uses.checked_shr(run.times_settled) != Some(USES_TO_SETTLE) {
            return;
        }
        run.uses = 0;
        // Another queue would then wait for all of this one, which may be waiting for the host.
        if queue.context().in_flight.may_ever_wait_for_host() {
            return;
        }
        // The latest use came after the last write, but not after other queues' reads.
        let is_behind =
            |read: &Arc<EventState>| read.precedes(queue) || read.try_prove().unwrap_or(false);
        if matches!(&self.history, History::Events { reads, .. } if reads.iter().all(is_behind)) {
            run.times_settled += 1;
            self.history = History::OneQueue { queue: Arc::clone(queue), last: event.cloned() };
        }
    }

    /// What must end before the host may read the memory, or write or free it.
    pub(super) fn work(&mut self, context: &Arc<ContextState>, writes: bool) -> Work {
        if let History::OneQueue { queue, last: last @ None } = &mut self.history {
            let work = Work::on(queue);
            *last = work.events().first().cloned();
            return work;
        }
        Work::new(context, self.conflicts(writes).cloned().collect())
    }

    /// Readies the record for a new owner on `queue`, unless that would tie it to other queues.
    pub(super) fn prepare_reuse(&mut self, queue: &Arc<QueueState>) -> bool {
        if let History::OneQueue { queue: own, last: None } = &self.history {
            return Arc::ptr_eq(own, queue);
        }

        if !self
            .conflicts(true)
            .all(|event| event.is_on(queue) || event.try_prove().unwrap_or(false))
        {
            return false;
        }
        if queue.in_order {
            self.history = History::OneQueue { queue: Arc::clone(queue), last: None };
        }
        true
    }

    pub(super) fn involves(&self, queue: &Arc<QueueState>) -> bool {
        match &self.history {
            History::Unused => false,
            History::OneQueue { queue: own, .. } => Arc::ptr_eq(own, queue),
            History::Events { write, reads } => {
                write.iter().chain(reads).any(|event| event.is_on(queue))
            }
        }
    }

    /// The unproven commands that a new read or write comes after.
    fn conflicts(&self, writes: bool) -> impl Iterator<Item = &Arc<EventState>> {
        let (write, reads): (_, &[Arc<EventState>]) = match &self.history {
            History::Unused => (None, &[]),
            History::OneQueue { last, .. } => (last.as_ref(), &[]),
            History::Events { write, reads } => (write.as_ref(), if writes { reads } else { &[] }),
        };
        write.into_iter().chain(reads).filter(|event| !event.is_proven())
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
