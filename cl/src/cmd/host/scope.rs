//! Transfers that borrow slices and do not block.

use std::{cell::OnceCell, collections::VecDeque, marker::PhantomData};

use super::kinds::{HostMemory, HostSource, Lifetime, Transfer, Writable};
use crate::{
    base::{Mutex, Result, always_copy, debug_as, rank},
    objects::Event,
    runtime::{StagedRead, StandIn, Submission},
};

/// Runs `body`, whose transfers may borrow slices without blocking, then waits for them.
///
/// It waits after an error or a panic too.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.zeros::<u8>(3)?;
/// let (input, mut output) = ([1, 2, 3], [0; 3]);
/// cl::scope(|scope| {
///     queue.submit(cmd::write(&mut buffer, scope.lend(&input)))?;
///     queue.submit(cmd::read(&buffer, scope.lend_mut(&mut output)))
/// })?;
/// assert_eq!(output, input);
/// # Ok::<(), cl::Error>(())
/// ```
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { transfers: Transfers::default(), borrows: PhantomData };
    let result = body(&scope);
    let waited = scope.transfers.wait();
    result.and_then(|value| waited.map(|()| value))
}

/// Lends slices to transfers. See [`scope`].
#[derive(Debug)]
pub struct Scope<'env> {
    transfers: Transfers,
    /// Invariant, so that a borrow cannot be shorter than the scope.
    borrows: PhantomData<fn(&'env ()) -> &'env ()>,
}

/// The transfers of a scope that may still be running. Dropping it waits for them.
#[derive(Debug, Default)]
struct Transfers(Mutex<VecDeque<Started>, { rank::POOL }>);

#[derive(Debug)]
struct Started {
    event: Event,
    staged: Option<StagedRead>,
    _stand_in: Option<StandIn>,
}

/// A slice that a transfer may read until its [`scope`] ends.
pub struct Lent<'scope, T>(&'scope [T], &'scope Transfers);

/// A slice that a transfer may write until its [`scope`] ends.
pub struct LentMut<'scope, T>(&'scope mut [T], &'scope Transfers);

impl<'env> Scope<'env> {
    /// Lends `slice` as the source of a transfer.
    #[must_use]
    pub fn lend<T>(&self, slice: &'env [T]) -> Lent<'_, T> {
        Lent(slice, &self.transfers)
    }

    /// Lends `slice` as the target of a transfer.
    #[must_use]
    pub fn lend_mut<T>(&self, slice: &'env mut [T]) -> LentMut<'_, T> {
        LentMut(slice, &self.transfers)
    }
}

impl Transfers {
    fn start<T>(
        &self,
        elements: *const [T],
        writable: bool,
        submission: &mut Submission<'_>,
        transfer: Transfer<'_>,
    ) -> Result<()> {
        let staged = OnceCell::new();
        let mut host = HostMemory::new(elements, Lifetime::UntilTaken(&staged));
        // SAFETY: the slice outlives the scope, which keeps the stand-in until the event has ended.
        let stand_in = unsafe {
            StandIn::replace(&mut host.pointer, host.bytes, writable, submission.queue())
        }?;
        transfer(submission, host)?;
        let event = Event(submission.event()?);
        self.0.lock().push_back(Started {
            event,
            staged: staged.into_inner(),
            _stand_in: stand_in,
        });
        while let Some(oldest) = self.take_oldest_if_run() {
            oldest.end();
        }
        Ok(())
    }

    /// Never the latest, which has only just started.
    #[inline]
    fn take_oldest_if_run(&self) -> Option<Started> {
        let mut running = self.0.lock();
        let has_run = running.len() > 1 && running[0].event.0.try_prove().unwrap_or(false);
        if has_run { running.pop_front() } else { None }
    }

    /// Waits for all, and returns the first error.
    #[inline]
    fn wait(&self) -> Result<()> {
        let running = std::mem::take(&mut *self.0.lock());
        running.iter().for_each(|transfer| _ = transfer.event.0.flush());
        let wait = |transfer: Started| transfer.event.0.wait_or_drain().map(|()| transfer.end());
        running.into_iter().map(wait).fold(Ok(()), Result::and)
    }
}

impl Started {
    /// For when the transfer has run.
    #[inline]
    fn end(self) {
        if let Some(read) = self.staged {
            // SAFETY: the read has run, and the scope still borrows the slice, as this keeps a stand-in.
            unsafe { read.finish() };
        }
    }
}

impl Drop for Transfers {
    #[inline]
    fn drop(&mut self) {
        _ = self.wait();
    }
}

impl<T> HostSource<T> for Lent<'_, T> {
    type Output = Event;

    fn lend(self, submission: &mut Submission<'_>, transfer: Transfer<'_>) -> Result<()> {
        self.1.start(self.0, false, submission, transfer)
    }
}

impl<T> HostSource<T> for LentMut<'_, T> {
    type Output = Event;

    fn lend(self, submission: &mut Submission<'_>, transfer: Transfer<'_>) -> Result<()> {
        self.1.start(&raw mut *self.0, true, submission, transfer)
    }
}

impl<T> Writable<T> for LentMut<'_, T> {}

always_copy!(Lent<'_, T>);

debug_as!(Lent<'_, T>, |lent| { len: lent.0.len() });

debug_as!(LentMut<'_, T>, |lent| { len: lent.0.len() });
