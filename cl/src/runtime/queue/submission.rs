//! One command on its way to a queue.

use std::sync::Arc;

use super::{CallKind, CallRequest, DriverCall, Label, QueueOwner};
use crate::{
    base::{Result, debug_as},
    runtime::{EventState, LockedRecords, MemoryUse, try_without_ordering},
};

/// One command on its way to a queue. It may take several steps, or none.
///
/// A step is one or more driver calls that are ordered as a whole among the other uses of their
/// memory. The memory's records also put each step after the one before.
pub struct Submission<'a> {
    queue: &'a Arc<QueueOwner>,
    waits: Vec<Arc<EventState>>,
    wants_event: bool,
    /// That of the latest step.
    event: Option<Arc<EventState>>,
    has_taken_step: bool,
}

/// Makes the calls of a step, with the wait list and the wish for an event that it is given. The
/// event that it returns ends after all of them. If it fails after its first call, it poisons the
/// context.
type StepCalls<'f> = &'f mut dyn FnMut(&[Arc<EventState>], bool) -> Result<Option<Arc<EventState>>>;

impl<'a> Submission<'a> {
    #[inline]
    pub(crate) fn new(queue: &'a Arc<QueueOwner>, wants_event: bool) -> Self {
        queue.backlog.admit(queue);
        Self { queue, waits: Vec::new(), wants_event, event: None, has_taken_step: false }
    }

    #[inline]
    pub(crate) fn queue(&self) -> &'a Arc<QueueOwner> {
        self.queue
    }

    /// Makes every later step wait for `event`.
    pub(crate) fn wait_for(&mut self, event: Arc<EventState>) {
        self.waits.push(event);
    }

    pub(crate) fn has_waits(&self) -> bool {
        !self.waits.is_empty()
    }

    /// Makes every later step create an event.
    pub(crate) fn keep_event(&mut self) {
        self.wants_event = true;
    }

    /// A step of one call. `uses` lists all the memory that it touches.
    #[inline]
    pub(crate) fn step(
        &mut self,
        uses: &mut [MemoryUse<'_>],
        label: Label<'_>,
        call: DriverCall<'_>,
    ) -> Result<()> {
        let (queue, label) = (self.queue, Some(label));
        self.step_of_several_calls(uses, &mut |waits, wants_event| {
            queue.enqueue(CallRequest { kind: CallKind::Work, waits, wants_event, label }, call)
        })
    }

    /// A marker, or a barrier.
    #[inline]
    pub(crate) fn sync_step(&mut self, kind: CallKind) -> Result<()> {
        self.has_taken_step = true;
        self.event = self.queue.enqueue_sync(kind, &self.waits, self.wants_event)?;
        Ok(())
    }

    /// Locks the records of `uses`, runs `calls` after what they say to wait for, and updates them.
    #[inline]
    pub(crate) fn step_of_several_calls(
        &mut self,
        uses: &mut [MemoryUse<'_>],
        calls: StepCalls<'_>,
    ) -> Result<()> {
        self.has_taken_step = true;
        if self.waits.is_empty()
            && !self.wants_event
            && let Some(outcome) = try_without_ordering(uses, self.queue, &mut || calls(&[], false))
        {
            self.event = outcome?;
            return Ok(());
        }
        self.ordered_step(uses, calls)
    }

    fn ordered_step(&mut self, uses: &mut [MemoryUse<'_>], calls: StepCalls<'_>) -> Result<()> {
        let (mut records, mut waits) = (LockedRecords::lock(uses, self.queue)?, self.waits.clone());
        let needs_event = records.prepare(self.queue, &mut waits)?;
        self.event = calls(&waits, needs_event || self.wants_event)?;
        records.commit(self.queue, self.event.as_ref());
        Ok(())
    }

    /// Sleeps until a step with `uses` could start at once.
    pub(crate) fn wait_until_ready(&mut self, uses: &mut [MemoryUse<'_>]) -> Result<()> {
        let waits = self.wait_list(uses)?;
        let ready = match waits.is_empty() {
            true if self.queue.in_order => self.queue.end()?,
            true => None,
            false => Some(self.queue.join(&waits)?),
        };
        ready.map_or(Ok(()), |ready| ready.wait())
    }

    /// Whether a step with `uses` is known to have nothing to wait for.
    pub(crate) fn is_ready(&self, uses: &mut [MemoryUse<'_>]) -> bool {
        self.queue.log.is_idle() && self.wait_list(uses).is_ok_and(|waits| waits.is_empty())
    }

    fn wait_list(&self, uses: &mut [MemoryUse<'_>]) -> Result<Vec<Arc<EventState>>> {
        let mut waits = self.waits.clone();
        LockedRecords::lock(uses, self.queue)?.prepare(self.queue, &mut waits).map(|_| waits)
    }

    /// The event of the command so far: its last step's, or a marker if it took no step.
    pub(crate) fn event(&mut self) -> Result<Arc<EventState>> {
        match &self.event {
            Some(event) => Ok(Arc::clone(event)),
            None => Ok(Arc::clone(self.event.insert(self.queue.marker(&self.waits)?))),
        }
    }

    /// Ends a command whose event is not wanted. An empty one still holds its queue to its wait list.
    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        match self.has_taken_step {
            true => Ok(()),
            false if self.waits.is_empty() => self.queue.context.check(),
            false => self.event().map(drop),
        }
    }
}

debug_as!(Submission<'_>, |submission| { queue: submission.queue.raw() });
