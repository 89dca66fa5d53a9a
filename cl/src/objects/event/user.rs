//! Events that the host ends.

use std::sync::Arc;

use super::Event;
use crate::{
    base::{ErrorCode, Result, debug_as, enums::ExecutionStatus, format_err, sys},
    objects::Context,
    runtime::UserEventState,
};

/// An event that the host completes or fails, once. Dropping it while it is open fails it.
///
/// If it fails after a command was made to wait on it, that command has failed too, which
/// [poisons](Context) the context. Some drivers run such commands regardless, so a kernel behind a
/// user event has to be sound to run even then.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.zeros::<u8>(2)?;
/// let go = cl::UserEvent::new(queue.context())?;
/// // SAFETY: `go` is completed before anything waits, and no other library shares the context.
/// queue.submit(cmd::fill(&mut buffer, 9).after([unsafe { go.as_event() }]))?;
/// go.complete()?;
/// assert_eq!(queue.download(&buffer)?, [9, 9]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct UserEvent {
    state: UserEventState,
    event: Event,
    context: Context,
}

impl UserEvent {
    /// Makes an open user event.
    #[doc(alias = "clCreateUserEvent")]
    #[inline]
    pub fn new(context: &Context) -> Result<Self> {
        let state = UserEventState::new(context.owner())?;
        Ok(Self { event: Event(Arc::clone(&state.event)), state, context: context.clone() })
    }

    /// The event, for wait lists, waits, futures and closures.
    ///
    /// What is dropped in the context from now on is released only after this user event has ended,
    /// and until then dropping a queue does not wait.
    ///
    /// # Safety
    /// The specification forbids releasing any object but an event while a command waits on an open
    /// user event. Nothing may do so through a raw handle, in another library or in another
    /// context. The user event must end before the process does.
    #[inline]
    pub unsafe fn as_event(&self) -> &Event {
        self.state.share();
        &self.event
    }

    /// Lets the commands that wait on this event run.
    #[doc(alias = "clSetUserEventStatus")]
    #[inline]
    pub fn complete(mut self) -> Result<()> {
        self.state.end(sys::CL_COMPLETE)
    }

    /// Fails this event, and every command that waits on it. `code` must be negative.
    #[inline]
    pub fn fail(mut self, code: ErrorCode) -> Result<()> {
        let status = code.raw();
        if status >= 0 {
            let error =
                format_err!(InvalidInput, "a user event fails with a negative code, not {status}");
            return Err(error.keeping(self));
        }
        self.state.end(status)
    }

    /// The event's context.
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The event's state, which is `SUBMITTED` while it is open.
    pub fn status(&self) -> Result<ExecutionStatus> {
        self.event.status()
    }
}

debug_as!(UserEvent, |user| (user.event.raw()));
