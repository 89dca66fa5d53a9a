//! Enqueuing several steps in stages, as one command.

use std::{mem, sync::Arc};

use super::{CallKind, CallRequest, Label, QueueState, Step};
use crate::{
    base::{Error, ErrorKind, Result},
    runtime::EventState,
};

/// A step of a chain. It runs after all steps of earlier stages, and perhaps beside those of its own.
pub(crate) struct ChainedStep<'a> {
    pub(crate) step: &'a Step,
    pub(crate) label: Label<'a>,
    pub(crate) stage: usize,
}

impl QueueState {
    /// Enqueues `steps`, and returns an event for the end of all if that is wanted. A refusal after no
    /// more than `harmless` steps, each a stage of its own, comes beside that event, since the
    /// records must still learn of those steps. A later one poisons the context.
    ///
    /// # Safety
    /// As for [`Step::enqueue`].
    #[inline]
    pub(crate) unsafe fn enqueue_chain<'a>(
        self: &Arc<Self>,
        steps: impl ExactSizeIterator<Item = ChainedStep<'a>>,
        harmless: usize,
        waits: &[Arc<EventState>],
        wants_event: bool,
    ) -> Result<(Option<Arc<EventState>>, Result<()>)> {
        let (count, needs_events) = (steps.len(), !self.in_order || self.is_timed());
        if count == 0 {
            let marker = (wants_event || !waits.is_empty()).then(|| self.marker(waits));
            return Ok((marker.transpose()?, Ok(())));
        }
        let stopped = |error: Error| {
            let error = error.explain(ErrorKind::CommandFailed, "the command stopped half-way");
            self.context().poison(error)
        };
        let (mut waits, mut events, mut last_stage, mut untraced) =
            (waits.to_vec(), vec![], 0, None);
        let mut first = None;
        for (index, ChainedStep { step, label, stage }) in steps.enumerate() {
            let starts_stage = mem::replace(&mut last_stage, stage) != stage;
            if index > 0 && (starts_stage || self.in_order) {
                waits = self.wait_list_for(mem::take(&mut events)).map_err(stopped)?;
            }
            let may_be_last = index + 1 == count || index < harmless;
            let wants_event = needs_events || (wants_event && may_be_last);
            let request = CallRequest {
                kind: CallKind::Work,
                waits: &waits,
                wants_event,
                label: Some(label),
            };
            // SAFETY: the caller's promises.
            match self.enqueue(request, &mut |at| unsafe { step.enqueue(self.support(), at) }) {
                Ok(None) => {}
                Ok(Some(event)) => {
                    untraced.take().inspect(|earlier| event.note_first_part(earlier));
                    untraced = label.name.is_empty().then(|| Arc::clone(&event));
                    if index == 0 && count > 1 && self.profiling {
                        first = Some(Arc::clone(&event));
                    }
                    events.push(event);
                }
                Err(error) if index == 0 => return Err(error),
                Err(error) if index <= harmless => return Ok((waits.pop(), Err(error))),
                Err(error) => return Err(stopped(error)),
            }
        }
        let end = match events.len() {
            2.. if wants_event => Some(self.join(&events).map_err(stopped)?),
            _ => events.pop().filter(|_| wants_event),
        };
        if let (Some(end), Some(first)) = (&end, first) {
            _ = end.first_command.set(first);
        }
        Ok((end, Ok(())))
    }
}
