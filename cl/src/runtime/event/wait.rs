//! Learning how a command ended.
//!
//! A command is *proven* once `clWaitForEvents` has succeeded for its own event, and for those of
//! all the commands that it rests on. Nothing else will do: blocking reads, `clFinish`, an event's
//! status and a callback's status each report success for failed work on some driver.
//!
//! | Function | Calls the driver | Blocks | Success is proof |
//! |---|---|---|---|
//! | [`is_proven`](EventState::is_proven) | no | no | yes |
//! | [`try_prove`](EventState::try_prove) | yes | no | yes |
//! | [`wait`](EventState::wait) and its variants | yes | yes | yes |
//! | [`wait_unproven`](EventState::wait_unproven) | yes | yes | no |
//! | [`reported_status`](EventState::reported_status) | yes | no | no |

use std::{
    sync::{Arc, atomic::Ordering},
    thread,
    time::{Duration, Instant},
};

use super::{EventState, Origin, polling, prove_commands};
use crate::{
    base::{Error, ErrorCode, ErrorKind, Result, sys},
    device::Quirk,
    driver,
};

pub(super) const UNKNOWN: u8 = 0;
/// The command came from a blocking call, so polling for its end would only cost time.
const RETURNED: u8 = 1;
/// Its own wait has succeeded, but those of the commands that it rests on may not have.
const RAN: u8 = 2;
const PROVEN: u8 = 3;
const FAILED: u8 = 4;

/// What `clWaitForEvents` returns for a command that failed.
const FAILURE: sys::cl_int = sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

impl EventState {
    /// Whether the command is already known to have run.
    pub(crate) fn is_proven(&self) -> bool {
        self.progress() == PROVEN
            || matches!(&self.origin, Origin::Ours(queue, position) if queue.log.is_proven(*position))
    }

    /// Proves the command if it has ended, and tells whether it has. It does not flush.
    pub(crate) fn try_prove(self: &Arc<Self>) -> Result<bool> {
        self.context().check()?;
        if self.progress() == UNKNOWN
            && !self.is_proven()
            && self.reported_status()? > sys::CL_COMPLETE
        {
            return Ok(false);
        }
        self.prove().map(|()| true)
    }

    /// Blocks until the command is proven.
    pub(crate) fn wait(self: &Arc<Self>) -> Result<()> {
        self.context().check()?;
        if self.must_be_polled() { self.wait_until(None).map(drop) } else { self.prove() }
    }

    /// Like [`wait`](Self::wait), but even after an error nothing uses the command's memory.
    pub(crate) fn wait_or_drain(self: &Arc<Self>) -> Result<()> {
        // A call that is not in the log counts as proven once a later command is. It may still run
        // then, so its own event is waited for too.
        self.wait().and_then(|()| self.wait_for_own_command()).inspect_err(|_| {
            // A command can fail before the copy that it waits for has ended.
            self.queue().inspect(|queue| queue.copiers.wait());
            if !self.context().in_flight.has_lost_device()
                && self.wait_for_own_command().is_err()
                && self.progress() != FAILED
            {
                self.queue().inspect(|queue| queue.drain());
            }
        })
    }

    /// Polls until the command is proven or `deadline` has passed, and tells which came first.
    pub(crate) fn wait_until(self: &Arc<Self>, deadline: Option<Instant>) -> Result<bool> {
        self.context().check()?;
        if self.progress() == UNKNOWN && !self.is_proven() {
            self.flush()?;
        }
        self.poll(deadline, &|| self.try_prove())
    }

    /// Blocks until the command itself has run. Unlike a proof, that takes no lock, which a thread
    /// that an exit has stopped might hold.
    #[inline]
    pub(crate) fn wait_unproven(&self) -> Result<()> {
        self.flush()?;
        if self.must_be_polled() {
            self.poll(None, &|| self.context().check().map(|()| !self.is_reported_pending()))?;
        }
        self.wait_for_own_command().and_then(|()| self.context().check())
    }

    fn poll(&self, deadline: Option<Instant>, is_done: &dyn Fn() -> Result<bool>) -> Result<bool> {
        let (start, may_spin) = (Instant::now(), self.driver_spins());
        let is_remote = self.queue().is_some_and(|queue| queue.device.has(Quirk::IS_REMOTE));
        while !is_done()? {
            let now = Instant::now();
            let left = deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(now));
            if left.is_zero() {
                return Ok(false);
            }
            match polling::pause(now - start, may_spin) {
                Some(pause) if is_remote => {
                    self.sleep_until_callback(pause.max(polling::FALLBACK_PAUSE).min(left));
                }
                Some(pause) => thread::sleep(pause.min(left)),
                None => std::hint::spin_loop(),
            }
        }
        Ok(true)
    }

    /// [`wait_until`](Self::wait_until) for the user, who may give up on the command afterwards.
    #[inline]
    pub(crate) fn wait_or_give_up(self: &Arc<Self>, deadline: Option<Instant>) -> Result<bool> {
        let has_run = self.wait_until(deadline)?;
        if !has_run && self.queue().is_some() {
            self.context().in_flight.note_overdue(self);
        }
        Ok(has_run)
    }

    /// The status that the driver reports. A status of complete proves nothing.
    pub(crate) fn reported_status(&self) -> Result<sys::cl_int> {
        // SAFETY: the event is valid, and the reply is a number.
        unsafe { driver::get_event_info(self.raw(), sys::CL_EVENT_COMMAND_EXECUTION_STATUS) }
    }

    pub(crate) fn is_reported_pending(&self) -> bool {
        !self.is_proven() && self.reported_status().is_ok_and(|status| status > sys::CL_COMPLETE)
    }

    pub(crate) fn is_unmap(&self) -> bool {
        // SAFETY: the event is valid, and the reply is a number.
        let command = unsafe { driver::get_event_info(self.raw(), sys::CL_EVENT_COMMAND_TYPE) };
        matches!(command, Ok(sys::CL_COMMAND_UNMAP_MEM_OBJECT | sys::CL_COMMAND_SVM_UNMAP))
    }

    /// Notes that the call that made this event was a blocking one.
    pub(crate) fn note_blocking_call(&self) {
        self.progress.fetch_max(RETURNED, Ordering::AcqRel);
    }

    pub(super) fn note_proven(&self) {
        self.progress.fetch_max(PROVEN, Ordering::AcqRel);
    }

    /// Whether `clWaitForEvents` has succeeded for this event.
    pub(super) fn own_wait_succeeded(&self) -> bool {
        matches!(self.progress(), RAN | PROVEN)
    }

    pub(super) fn driver_spins(&self) -> bool {
        self.context().devices[0].has(Quirk::WAIT_SPINS)
    }

    fn must_be_polled(&self) -> bool {
        self.driver_spins() || self.queue().is_some_and(|queue| queue.waits_are_unsafe())
    }

    fn progress(&self) -> u8 {
        self.progress.load(Ordering::Acquire)
    }

    /// Blocks in the driver if the command has not ended.
    fn prove(self: &Arc<Self>) -> Result<()> {
        if !self.is_proven() {
            self.wait_for_own_command()?;
            if let Origin::Ours(queue, position) = &self.origin {
                prove_commands(queue, *position)?;
            }
            self.note_proven();
        }
        // Memory that it read may have been left by a command that failed on another queue.
        self.context().check()
    }

    /// Calls `clWaitForEvents`, once, and remembers the answer.
    pub(super) fn wait_for_own_command(&self) -> Result<()> {
        let failure = || Error::driver(driver::WAIT_FOR_EVENTS.what, FAILURE);
        let error = match self.progress() {
            RAN | PROVEN => return Ok(()),
            FAILED => failure(),
            // SAFETY: the list is one valid event. The call flushes its queue.
            _ => match unsafe { driver::wait_for_events(&[self.raw()]) } {
                // Without a code, we kept the call from the driver, and nothing is known.
                Err(error) if error.code().is_none() => return Err(error),
                Err(error) => error,
                // Some drivers let the wait for a failed user event succeed.
                Ok(()) if self.queue().is_none() && self.reported_status()? < 0 => failure(),
                Ok(()) => return Ok(_ = self.progress.fetch_max(RAN, Ordering::AcqRel)),
            },
        };
        let has_failed = error.code() == Some(ErrorCode::from_raw(FAILURE));
        let subject = if self.queue().is_some() { "a command" } else { "the user event" };
        // SAFETY: the event is valid.
        let error = unsafe { explain_failure(subject, &[self.raw()], error) };
        let error = if self.queue().is_some() { self.context().poison(error) } else { error };
        // The context is poisoned before another thread can see this.
        if has_failed {
            self.progress.store(FAILED, Ordering::Release);
        }
        Err(error)
    }
}

/// Adds to the `error` of a wait for `events` the status that one of them ended with.
///
/// # Safety
/// The events are valid.
#[cold]
pub(super) unsafe fn explain_failure(
    subject: &str,
    events: &[sys::cl_event],
    error: Error,
) -> Error {
    const STATUS: sys::cl_event_info = sys::CL_EVENT_COMMAND_EXECUTION_STATUS;
    // SAFETY: the events are valid, and the reply is a number.
    let status = |&event: &_| unsafe { driver::get_event_info::<sys::cl_int>(event, STATUS) }.ok();
    let diagnosis = match events.iter().filter_map(status).find(|&status| status < 0) {
        Some(status) => format!("{subject} ended with {} ({status})", ErrorCode::from_raw(status)),
        None => format!("{subject} did not run"),
    };
    error.explain(ErrorKind::CommandFailed, diagnosis)
}
