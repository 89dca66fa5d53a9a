//! Small tools for shared state.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
};

use super::{Error, Mutex, Result, rank};

/// Compilers recurse deeply, and expect a main thread's stack.
pub(crate) const COMPILER_STACK: usize = 16 << 20;

/// Starts a thread. Taking a box, this is compiled once for all threads.
pub(crate) fn spawn(name: &str, run: Box<dyn FnOnce() + Send>) -> Result<JoinHandle<()>> {
    spawn_with(thread::Builder::new(), name, run)
}

pub(crate) fn spawn_with(
    builder: thread::Builder,
    name: &str,
    run: Box<dyn FnOnce() + Send>,
) -> Result<JoinHandle<()>> {
    let started = builder.name(name.into()).spawn(run);
    started.map_err(|error| Error::io(format_args!("cannot start the thread {name}"), &error))
}

/// A value that is made once, by one thread at a time. A failure to make it is not remembered.
pub(crate) struct OnceOk<T> {
    value: OnceLock<T>,
    making: Mutex<(), { rank::ONCE }>,
}

impl<T> OnceOk<T> {
    pub(crate) const fn new() -> Self {
        Self { value: OnceLock::new(), making: Mutex::new(()) }
    }

    #[inline]
    pub(crate) fn get_or_make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _making = self.making.lock();
        match self.value.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

/// A number larger than any before it. Drivers reuse a freed handle's address; this is never reused.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Finds our state for a handle, so that every route to a queue or context leads to the same one.
/// The entry of a state that is gone stays until the next one is registered.
pub(crate) struct Directory<T>(Mutex<Vec<(usize, Weak<T>)>>);

impl<T> Directory<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn find(&self, handle: usize) -> Option<Arc<T>> {
        self.0.lock().iter().find(|(known, _)| *known == handle)?.1.upgrade()
    }

    /// Registers `state`, or returns the one that another thread registered first.
    pub(crate) fn register(&self, handle: usize, state: &Arc<T>) -> Arc<T> {
        let mut entries = self.0.lock();
        entries.retain(|(_, state)| state.strong_count() > 0);
        let index = entries.iter().position(|(known, _)| *known == handle).unwrap_or_else(|| {
            entries.push((handle, Weak::new()));
            entries.len() - 1
        });
        upgrade_or_make(&mut entries[index].1, || Arc::clone(state))
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().iter().filter_map(|(_, state)| state.upgrade()).collect()
    }
}

/// Upgrades `slot`, or points it at a new value.
pub(crate) fn upgrade_or_make<T>(slot: &mut Weak<T>, make: impl FnOnce() -> Arc<T>) -> Arc<T> {
    slot.upgrade().unwrap_or_else(|| {
        let value = make();
        *slot = Arc::downgrade(&value);
        value
    })
}
