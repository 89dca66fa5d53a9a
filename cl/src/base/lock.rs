//! Locks, and the order in which a thread may take them. Debug builds check it.

use std::{
    cell::Cell,
    fmt,
    ops::{Deref, DerefMut},
    sync::{self, Condvar, PoisonError},
    time::Duration,
};

/// The order of all locks. A thread that holds one may take only those of a later rank.
pub(crate) mod rank {
    /// A queue's batches of commands, while the host waits for the device to catch up.
    pub(crate) const BACKLOG: u8 = 0;
    /// A semaphore's state, which says whether a signal or a wait comes next.
    pub(crate) const SEMAPHORE: u8 = 1;
    /// A program's kernels, or a kernel's variants.
    pub(crate) const KERNELS: u8 = 2;
    /// A kernel's arguments, from setting the first until the launch is enqueued.
    pub(crate) const ARGUMENTS: u8 = 3;
    /// An allocation's record. A command takes several, in the order of their addresses.
    pub(crate) const RECORD: u8 = 4;
    /// A context's pool of buffers, its staging memory, or the transfers of a scope.
    pub(crate) const POOL: u8 = 5;
    /// The list of a queue's copiers.
    pub(crate) const COPIERS: u8 = 6;
    /// Held by the one thread that is proving that a context's commands ran.
    pub(crate) const PROOF: u8 = 7;
    /// The file of the timeline.
    pub(crate) const TRACE: u8 = 8;
    /// Guards making a value once. Making a platform's values needs its others, so these nest.
    pub(crate) const ONCE: u8 = 9;
    /// Held by the next thread to call a driver that is not thread-safe.
    pub(crate) const TURN: u8 = 10;
    /// Every other lock. Nothing is locked under it, so nothing is dropped there that may lock.
    pub(crate) const LEAF: u8 = 11;

    pub(super) const NESTING: [u8; 2] = [RECORD, ONCE];
}

thread_local! {
    /// A bit for each rank that this thread holds.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// A mutex with a [`rank`]. It ignores poisoning, since `Drop` must not panic.
#[derive(Default)]
pub(crate) struct Mutex<T, const RANK: u8 = { rank::LEAF }>(sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T> {
    guard: sync::MutexGuard<'a, T>,
    _held: Held,
}

impl<T, const RANK: u8> Mutex<T, RANK> {
    pub(crate) const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let _held = Held::in_order(RANK);
        MutexGuard { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _held }
    }

    /// This never waits, so it may be called in any order.
    #[inline]
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(MutexGuard { guard: self.0.try_lock().ok()?, _held: Held::new(RANK) })
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> MutexGuard<'_, T> {
    /// Unlocks until `condvar` is notified or `timeout` has passed.
    pub(crate) fn wait_timeout(self, condvar: &Condvar, timeout: Duration) -> Self {
        let woken = condvar.wait_timeout(self.guard, timeout);
        Self { guard: woken.unwrap_or_else(PoisonError::into_inner).0, ..self }
    }
}

/// Runs `code` as if this thread held no lock. Something else has to rule out a deadlock.
pub(crate) fn outside_lock_order<R>(code: impl FnOnce() -> R) -> R {
    let held = HELD.replace(0);
    let result = code();
    HELD.set(held);
    result
}

/// One lock's bit in [`HELD`], which a drop clears. It is zero if an outer lock has the same rank.
struct Held(u32);

impl Held {
    #[inline]
    fn new(rank: u8) -> Self {
        Self(if cfg!(debug_assertions) {
            1 << rank & !HELD.replace(HELD.get() | 1 << rank)
        } else {
            0
        })
    }

    #[inline]
    fn in_order(rank: u8) -> Self {
        debug_assert!(
            HELD.get() >> (rank + u8::from(rank::NESTING.contains(&rank))) == 0,
            "a lock of rank {rank} under rank {}",
            HELD.get().ilog2()
        );
        Self::new(rank)
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() & !self.0);
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T: fmt::Debug, const RANK: u8> fmt::Debug for Mutex<T, RANK> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::{Mutex, rank};

    #[test]
    #[should_panic(expected = "a lock of rank 4 under rank 5")]
    fn locks_are_taken_only_in_order() {
        let (record, pool) =
            (Mutex::<_, { rank::RECORD }>::new(()), Mutex::<_, { rank::POOL }>::new(()));
        drop((record.lock(), pool.lock()));
        drop((pool.lock(), record.lock()));
    }
}
