//! A command's result, held back until the command has run.

use std::{
    pin::Pin,
    sync::Arc,
    task::{self, Poll, ready},
};

use super::{Event, EventFuture};
use crate::{
    base::{Result, debug_as, format_err},
    runtime::{ContextOwner, StagedRead, Submission, Work},
};

/// A result that is still being made, such as the `Vec` of a read or the guard of a map.
///
/// [`wait`](Self::wait) for it or `.await` it. It may be dropped or forgotten: what it holds stays
/// alive until the device is done with it.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let buffer = queue.upload(&[1, 2, 3])?;
/// let reading = queue.enqueue(cmd::read(&buffer, vec![0; 3]))?;
/// assert_eq!(reading.wait()?, [1, 2, 3]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Pending<T> {
    done: EventFuture,
    value: Option<T>,
    /// Has the contents of `value`, which is a `Vec`.
    staged: Option<StagedRead>,
    context: Arc<ContextOwner>,
    /// Disposes of a value that nobody took, once the work has ended.
    abandon: Option<fn(T, Work, &ContextOwner)>,
}

impl<T: Send + 'static> Pending<Vec<T>> {
    /// For a `Vec` that the command of `submission` uses. On an error,
    /// [`Error::recover`](crate::Error::recover) has it.
    pub(crate) fn in_use(
        value: Vec<T>,
        staged: Option<StagedRead>,
        submission: &mut Submission<'_>,
    ) -> Result<Self> {
        if let Err(error) = submission.event() {
            return Err(error.keeping(value));
        }
        let mut pending = Self::new(value, submission)?;
        pending.staged = staged;
        pending.abandon = Some(|value, work, context| {
            context.in_flight.release_after(work, value.capacity() * size_of::<T>(), value);
        });
        Ok(pending)
    }
}

impl<T> Pending<T> {
    /// For a value that may be dropped while the command of `submission` runs.
    pub(crate) fn new(value: T, submission: &mut Submission<'_>) -> Result<Self> {
        let done = Event(submission.event()?).into_future();
        let context = &submission.queue().context;
        Ok(Self {
            done,
            value: Some(value),
            staged: None,
            context: Arc::clone(context),
            abandon: None,
        })
    }

    /// The command's event.
    #[must_use]
    pub fn event(&self) -> &Event {
        &self.done.event
    }

    /// Blocks until the command has run, and returns its result.
    pub fn wait(mut self) -> Result<T> {
        self.event().wait()?;
        self.take()
    }

    /// For when the command has run.
    fn take(&mut self) -> Result<T> {
        if let Some(read) = self.staged.take() {
            // SAFETY: the read has run, and its `Vec` is still here.
            unsafe { read.finish() };
        }
        let taken = || format_err!(InvalidInput, "this future has already given its result");
        self.value.take().ok_or_else(taken)
    }
}

// The value is never pinned.
impl<T> Unpin for Pending<T> {}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<T>> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        Poll::Ready(self.take())
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if let (Some(value), Some(abandon)) = (self.value.take(), self.abandon) {
            abandon(value, Work::of(&self.done.event.0), &self.context);
        }
    }
}

debug_as!(Pending<T>, |pending| { event: pending.event() });
