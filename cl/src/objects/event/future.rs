//! Awaiting an event.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use super::Event;
use crate::{
    base::{Result, enums::ExecutionStatus, sync::unique_id},
    driver::process,
    runtime::{EventState, threads, watcher},
};

/// What `event.await` waits on. It works on any executor, and may be dropped or forgotten.
///
/// ```
/// # use cl::prelude::*;
/// async fn clear(queue: &Queue, buffer: &mut Buffer<f32>) -> cl::Result<()> {
///     queue.enqueue(cmd::fill(buffer, 0.0))?.await
/// }
/// ```
#[must_use = "futures do nothing unless they are polled"]
#[derive(Debug)]
pub struct EventFuture {
    pub(super) event: Event,
    key: Option<u64>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, key: None }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        self.clone().into_future()
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        if self.event.is_complete()? {
            return Poll::Ready(Ok(()));
        }
        let (key, waker) = (*self.key.get_or_insert_with(unique_id), task.waker().clone());
        let event = &self.event.0;
        let mut wakers = event.wakers.lock();
        let _dropped_after_the_lock = wakers.set(key, Some(waker));
        let watched = std::mem::replace(&mut wakers.watched, true);
        drop(wakers);
        if !watched {
            let action = Box::new(|event: &EventState, _| wake_all(event));
            watcher::watch(event, ExecutionStatus::COMPLETE, action)
                .inspect_err(|_| wake_all(event))?;
        }
        Poll::Pending
    }
}

#[inline]
fn wake_all(event: &EventState) {
    let wakers = std::mem::take(&mut *event.wakers.lock());
    for (_, waker) in wakers.by_future {
        threads::contain(|| waker.wake());
    }
}

impl Drop for EventFuture {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key.filter(|_| !process::has_lost_threads()) {
            let _dropped_after_the_lock = self.event.0.wakers.lock().set(key, None);
        }
    }
}
