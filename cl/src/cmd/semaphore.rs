//! Signalling a semaphore, and waiting on one.

use std::{ptr, sync::Arc};

use super::Command;
use crate::{
    base::{Error, ErrorKind, Result},
    driver::{self, Enqueue},
    objects::{Event, Semaphore},
    runtime::{CallKind, Label, QueueState, Submission},
};

/// The command that [`signal_semaphore`] and [`wait_semaphore`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct SemaphoreCommand<'a> {
    semaphore: &'a Semaphore,
    signals: bool,
    payload: Option<u64>,
}

/// Signals `semaphore` after all earlier commands of the queue, and flushes the queue.
#[doc(alias = "clEnqueueSignalSemaphoresKHR")]
pub fn signal_semaphore(semaphore: &Semaphore) -> SemaphoreCommand<'_> {
    SemaphoreCommand { semaphore, signals: true, payload: None }
}

/// Holds back all later commands of the queue until `semaphore` is signalled, and resets it.
#[doc(alias = "clEnqueueWaitSemaphoresKHR")]
pub fn wait_semaphore(semaphore: &Semaphore) -> SemaphoreCommand<'_> {
    SemaphoreCommand { semaphore, signals: false, payload: None }
}

impl SemaphoreCommand<'_> {
    /// The value to set or to wait for, which a Direct3D fence needs. Other semaphores ignore it.
    pub fn payload(self, payload: u64) -> Self {
        Self { payload: Some(payload), ..self }
    }

    fn check(&self, queue: &QueueState, signalled: Option<bool>) -> Result<()> {
        queue.context().check_member("the semaphore", self.semaphore.context().state())?;
        // In a poisoned context, that is the error to report.
        queue.context().check()?;
        let problem = if queue.device != *self.semaphore.device() {
            "the semaphore was made for another device than the queue's"
        } else if signalled != Some(self.signals) {
            return Ok(());
        } else if self.signals {
            "the semaphore is signalled already; enqueue a wait before the next signal"
        } else {
            "nothing has signalled the semaphore, so this wait could hang; enqueue the signal first"
        };
        Err(Error::new(ErrorKind::InvalidInput, problem))
    }

    #[inline]
    fn enqueue(&self, at: Enqueue<'_>) -> Result<()> {
        let function = match self.signals {
            true => driver::enqueue_signal_semaphores_khr,
            false => driver::enqueue_wait_semaphores_khr,
        };
        let payload = self.payload.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the semaphore is of the queue's device and context, and `check` found that
        // signals and waits alternate.
        unsafe {
            function(self.semaphore.support().functions(), at, 1, &self.semaphore.raw(), payload)
        }
    }
}

impl Command for SemaphoreCommand<'_> {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        let (queue, mut state) = (submission.queue(), self.semaphore.state.lock());
        self.check(queue, state.signalled)?;
        if self.signals && !queue.in_order {
            submission.wait_for(queue.marker(&[])?);
        }
        // Waiting for the previous command keeps signals and waits in turn across queues. If a
        // signal fails, its wait then fails too, and does not hang.
        if let Some(last) = &state.last {
            submission.wait_for(Arc::clone(last));
        }
        submission.keep_event();
        let label = Label::new(if self.signals { "signal" } else { "wait" });
        submission.step(&mut [], label, &mut |at| self.enqueue(at))?;
        let event = submission.event()?;
        if state.signalled.is_some() {
            (state.signalled, state.last) = (Some(self.signals), Some(event.clone()));
        }
        if self.signals {
            // Another API cannot flush this queue, and the signal cannot be taken back.
            return queue.flush().map_err(|error| queue.context().poison(error));
        }
        if !queue.in_order {
            submission.wait_for(event);
            let barrier = submission.sync_step(CallKind::Barrier);
            // The signal is used up, and later commands would run ahead of it.
            barrier.map_err(|error| queue.context().poison(error))?;
        }
        Ok(())
    }
}
