//! Lets one thread at a time into a driver that is not thread-safe.
//!
//! A call there may be waiting for a user event, whose end needs other threads' calls. The driver
//! does not tell, so while a user event is open, a call that takes long is assumed to be waiting.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use crate::base::{Mutex, outside_lock_order, rank};

const LONG_CALL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(20);

/// Held by the thread that is next, so that one which calls often cannot keep the others out.
static NEXT: Mutex<(), { rank::TURN }> = Mutex::new(());
static OPEN_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);
/// How many of the threads in the driver are assumed to be waiting for a user event.
static WAITING: AtomicUsize = AtomicUsize::new(0);

/// Runs `enter` once it is this thread's turn. That must add it to `threads_in_driver`.
pub(super) fn take<T>(threads_in_driver: fn() -> usize, enter: impl FnOnce() -> T) -> T {
    // A call takes only the locks of its callbacks, which no thread holds around another call.
    outside_lock_order(|| {
        let (_next, start) = (NEXT.lock(), Instant::now());
        loop {
            let others = threads_in_driver();
            if others <= WAITING.fetch_min(others, Relaxed) {
                return enter();
            }
            if start.elapsed() >= LONG_CALL && OPEN_USER_EVENTS.load(Relaxed) > 0 {
                WAITING.store(others, Relaxed);
            }
            thread::sleep(POLL_INTERVAL);
        }
    })
}

/// Counts a user event that calls can wait for, until it is dropped.
pub(crate) struct OpenUserEvent(());

impl OpenUserEvent {
    pub(crate) fn new() -> Self {
        OPEN_USER_EVENTS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for OpenUserEvent {
    fn drop(&mut self) {
        OPEN_USER_EVENTS.fetch_sub(1, Relaxed);
        WAITING.store(0, Relaxed);
    }
}
