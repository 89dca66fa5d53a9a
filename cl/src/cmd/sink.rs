//! Where the steps of a recordable command go: to a queue, or into a recording.

use std::{any::Any, sync::Arc};

use crate::{
    base::Result,
    objects::{Kernel, Script},
    runtime::{
        CallKind, ChainedStep, Isolated, Label, MemoryUse, QueueOwner, Span, Step, Submission,
    },
};

/// Takes the steps of a [`Recordable`](super::Recordable) command. A step is one checked driver call.
#[expect(missing_debug_implementations, reason = "no other crate can name it")]
pub struct Sink<'s, 'q>(Target<'s, 'q>);

enum Target<'s, 'q> {
    Queue(&'s mut Submission<'q>),
    Recording(&'q Arc<QueueOwner>, &'s mut Script),
}

impl<'s, 'q> Sink<'s, 'q> {
    #[inline]
    pub(crate) fn on_queue(submission: &'s mut Submission<'q>) -> Self {
        Self(Target::Queue(submission))
    }

    pub(crate) fn recording(queue: &'q Arc<QueueOwner>, script: &'s mut Script) -> Self {
        Self(Target::Recording(queue, script))
    }

    #[inline]
    pub(super) fn queue(&self) -> &'q Arc<QueueOwner> {
        match &self.0 {
            Target::Queue(submission) => submission.queue(),
            Target::Recording(queue, _) => queue,
        }
    }

    /// As [`Span::isolate`]. A replay is ordered by whole allocations, so a recording would not gain.
    #[inline]
    pub(super) fn isolate<'a>(&self, span: Span<'a>, writes: bool) -> Result<Isolated<'a>> {
        match &self.0 {
            Target::Queue(submission) => span.isolate(submission, writes),
            Target::Recording(..) => Ok(span.unisolated()),
        }
    }

    /// `uses` lists all the memory that `step` touches.
    #[inline]
    pub(super) fn step(
        &mut self,
        uses: &mut [MemoryUse<'_>],
        label: Label<'_>,
        step: &Step,
    ) -> Result<()> {
        let queue = self.queue();
        match &mut self.0 {
            Target::Queue(submission) => {
                // SAFETY: the command still borrows what it made the step from.
                submission.step(uses, label, &mut |at| unsafe { step.enqueue(queue.support(), at) })
            }
            Target::Recording(_, script) => {
                for one in &*uses {
                    queue.context.check_member("the memory", &one.allocation().context)?;
                }
                script.push(uses, label, *step);
                Ok(())
            }
        }
    }

    /// Steps that events, profiles and the timeline show as one. The first `harmless` of them write
    /// only temporaries, so the command can still be refused after those.
    pub(super) fn steps(
        &mut self,
        uses: &mut [MemoryUse<'_>],
        label: Label<'_>,
        steps: &[Step],
        harmless: usize,
    ) -> Result<()> {
        let queue = self.queue();
        let label = |index| if index + 1 == steps.len() { label } else { Label::UNTRACED };
        let Target::Queue(submission) = &mut self.0 else {
            return (0..steps.len()).try_for_each(|at| self.step(uses, label(at), &steps[at]));
        };
        let mut outcome = Ok(());
        submission.step_of_several_calls(uses, &mut |waits, wants_event| {
            let chained = |stage| ChainedStep { step: &steps[stage], label: label(stage), stage };
            let chain = (0..steps.len()).map(chained);
            let latest;
            // SAFETY: the command still borrows what it made the steps from.
            (latest, outcome) =
                unsafe { queue.enqueue_chain(chain, harmless, waits, wants_event) }?;
            Ok(latest)
        })?;
        outcome
    }

    #[inline]
    pub(super) fn barrier(&mut self) -> Result<()> {
        match &mut self.0 {
            Target::Queue(submission) => return submission.sync_step(CallKind::Barrier),
            Target::Recording(_, script) => script.push_barrier(),
        }
        Ok(())
    }

    /// For a recording, a kernel object that it keeps, and whose arguments nothing else changes.
    #[inline]
    pub(super) fn private_kernel(&mut self, kernel: &Kernel) -> Result<Option<Kernel>> {
        let Target::Recording(_, script) = &mut self.0 else { return Ok(None) };
        let private = kernel.duplicate()?;
        script.objects.push(Arc::new(private.clone()));
        Ok(Some(private))
    }

    /// Has a recording keep alive other objects that a step names.
    #[inline]
    pub(super) fn keep(&mut self, objects: &[Arc<dyn Any + Send + Sync>]) {
        if let Target::Recording(_, script) = &mut self.0 {
            script.objects.extend_from_slice(objects);
        }
    }
}
