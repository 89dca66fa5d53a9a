//! Chains of commands.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use crate::{
    base::{Result, debug_as},
    cmd::{Command, Output},
    objects::{Event, EventFuture, Queue},
    runtime::{EventState, Submission},
};

/// A chain of stages on one queue. Each stage waits for all of the stage before it.
///
/// [`then`](Self::then) starts a stage, and [`also`](Self::also) adds a command that may run beside
/// it. Both enqueue at once, keep no borrow, and return what [`Queue::enqueue`] would. Dropping a
/// stream cancels nothing.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let (mut a, mut b) = (queue.zeros::<i32>(2)?, queue.zeros::<i32>(4)?);
/// let mut stream = queue.stream();
/// stream.then(cmd::write(&mut a, vec![1, 2]))?;
/// stream.also(cmd::fill(&mut b, 9))?;
/// stream.then(cmd::copy(&a, &mut b.slice_mut(..2)?))?;
/// let guard = stream.then(cmd::map(&b))?;
/// stream.wait()?;
/// assert_eq!(*guard.wait()?, [1, 2, 9, 9]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Stream {
    queue: Queue,
    /// What the current stage waits for.
    previous: Vec<Arc<EventState>>,
    current: Vec<Event>,
}

impl Queue {
    /// Starts an empty [`Stream`].
    #[must_use]
    #[inline]
    pub fn stream(&self) -> Stream {
        Stream { queue: self.clone(), previous: vec![], current: vec![] }
    }
}

impl Stream {
    /// Enqueues `command` as a new stage.
    pub fn then<C: Command>(&mut self, command: C) -> Result<C::Output> {
        let queue = self.queue.owner();
        // An in-order queue keeps the stages in order itself.
        let stage = match queue.in_order {
            true => vec![],
            false => {
                queue.wait_list_for(self.current.iter().map(|it| Arc::clone(&it.0)).collect())?
            }
        };
        let (output, event) = enqueue(&self.queue, &stage, command)?;
        self.previous = stage;
        self.current.clear();
        self.current.push(event);
        Ok(output)
    }

    /// Enqueues `command` as part of the latest stage.
    pub fn also<C: Command>(&mut self, command: C) -> Result<C::Output> {
        let (output, event) = enqueue(&self.queue, &self.previous, command)?;
        self.current.push(event);
        Ok(output)
    }

    /// The events of the latest stage. Waiting for them orders other work after the whole stream.
    #[must_use]
    pub fn events(&self) -> &[Event] {
        &self.current
    }

    /// The queue that the stream runs on.
    #[must_use]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Blocks until every command so far has run. `.await` does the same without blocking.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        // That proves the earlier stages too. The newest comes first, so that only one wait sleeps.
        Event::wait_all(self.current.iter().rev())
    }
}

debug_as!(Stream, |stream| { queue: stream.queue, events: stream.current });

fn enqueue<C: Command>(
    queue: &Queue,
    stage: &[Arc<EventState>],
    command: C,
) -> Result<(C::Output, Event)> {
    let mut submission = Submission::new(queue.owner(), true);
    stage.iter().for_each(|event| submission.wait_for(Arc::clone(event)));
    let value = command.issue(&mut submission)?;
    let event = Event(submission.event()?);
    Ok((C::Output::assemble(value, event.clone()), event))
}

/// What `stream.await` waits on.
#[must_use = "futures do nothing unless they are polled"]
#[derive(Debug)]
pub struct StreamFuture(Vec<EventFuture>);

impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = StreamFuture;

    #[inline]
    fn into_future(self) -> StreamFuture {
        StreamFuture(self.current.iter().map(IntoFuture::into_future).collect())
    }
}

impl IntoFuture for Stream {
    type Output = Result<()>;
    type IntoFuture = StreamFuture;

    #[inline]
    fn into_future(self) -> StreamFuture {
        (&self).into_future()
    }
}

impl Future for StreamFuture {
    type Output = Result<()>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        while let Some(newest) = self.0.last_mut() {
            ready!(Pin::new(newest).poll(task))?;
            self.0.pop();
        }
        Poll::Ready(Ok(()))
    }
}
