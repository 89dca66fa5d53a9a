//! What every command is, and the two ways to put one on a queue.
//!
//! [`Queue::submit`] and [`Queue::enqueue`] start a [`Submission`], and pass it to the command's
//! `issue`. That checks the command, and gives the submission its driver calls, each with the memory
//! that it uses. The submission orders them after the earlier uses of that memory.
//!
//! A [`Recordable`] command gives its calls to a [`Sink`] instead, which passes them on to a
//! submission, or keeps them in a recording.

use super::Sink;
use crate::{
    base::Result,
    objects::{Buffer, Event, Pending, Queue},
    runtime::Submission,
};

/// Work for a queue. The functions in [`cmd`](crate::cmd) make these, and no other crate can.
#[must_use = "a command does nothing until it is enqueued"]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a command",
    note = "commands come from the functions in `cl::cmd`"
)]
pub trait Command: Sized {
    /// What enqueuing it returns: its [`Event`], or a [`Pending`] result.
    type Output: Output;

    /// Makes the command wait for `events`, which are of the same context.
    ///
    /// Commands that share memory are ordered without this.
    fn after<'e>(self, events: impl IntoIterator<Item = &'e Event>) -> After<Self> {
        After { command: self, events: events.into_iter().cloned().collect() }
    }

    /// Checks the command, and makes its driver calls through `submission`.
    #[doc(hidden)]
    fn issue(self, submission: &mut Submission<'_>) -> Result<<Self::Output as Output>::Value>;
}

/// A command that touches no host memory, so that it can be recorded and replayed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be recorded",
    note = "launches, copies, fills and barriers can; read and write between replays instead"
)]
pub trait Recordable: Sized {
    /// Checks the command, and breaks it down into steps for `sink`.
    #[doc(hidden)]
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()>;
}

impl<C: Recordable> Command for C {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        self.lower(&mut Sink::on_queue(submission))
    }
}

/// A command with a wait list. See [`Command::after`].
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct After<C> {
    command: C,
    events: Vec<Event>,
}

impl<C: Command> Command for After<C> {
    type Output = C::Output;

    fn issue(self, submission: &mut Submission<'_>) -> Result<<C::Output as Output>::Value> {
        self.events.into_iter().for_each(|event| submission.wait_for(event.0));
        self.command.issue(submission)
    }
}

/// What enqueuing a command returns: an [`Event`] or a [`Pending`], and for an
/// [upload](super::upload()) the new buffer beside that.
pub trait Output: sealed::Sealed {
    /// What the command itself makes, before it is known whether its event is wanted.
    #[doc(hidden)]
    type Value;

    #[doc(hidden)]
    fn assemble(value: Self::Value, event: Event) -> Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Event {}
    impl<T> Sealed for super::Pending<T> {}
    impl<T, O: Sealed> Sealed for (super::Buffer<T>, O) {}
}

impl Output for Event {
    type Value = ();

    fn assemble((): (), event: Event) -> Self {
        event
    }
}

impl<T> Output for Pending<T> {
    type Value = Self;

    fn assemble(pending: Self, _: Event) -> Self {
        pending
    }
}

impl<T, O: Output> Output for (Buffer<T>, O) {
    type Value = (Buffer<T>, O::Value);

    fn assemble((buffer, value): Self::Value, event: Event) -> Self {
        (buffer, O::assemble(value, event))
    }
}

/// Running commands from [`cmd`](crate::cmd).
impl Queue {
    /// Enqueues a command, and returns its [`Event`], or a [`Pending`] result.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// let mut buffer = queue.zeros::<u8>(3)?;
    /// let filled = queue.enqueue(cmd::fill(&mut buffer, 7))?;
    /// let bytes = queue.enqueue(cmd::download(&buffer).after([&filled]))?;
    /// assert_eq!(bytes.wait()?, [7, 7, 7]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn enqueue<C: Command>(&self, command: C) -> Result<C::Output> {
        let mut submission = Submission::new(self.owner(), true);
        let value = command.issue(&mut submission)?;
        Ok(C::Output::assemble(value, Event(submission.event()?)))
    }

    /// Enqueues a command whose event is not needed. This is cheaper on some drivers.
    #[inline]
    pub fn submit(&self, command: impl Command<Output = Event>) -> Result<()> {
        let mut submission = Submission::new(self.owner(), false);
        command.issue(&mut submission)?;
        submission.finish()
    }
}
