//! Lets one thread at a time into a driver that is not thread-safe.
//!
//! A call there may be waiting for a user event, whose end needs other threads' calls. The driver
//! does not tell, so while a user event is open, a call that takes long is assumed to be waiting.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::*},
    },
    thread,
    time::{Duration, Instant},
};

use crate::base::{Mutex, outside_lock_order, rank};

const LONG_CALL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(20);

/// The next thread holds the lock, so that one which calls often cannot keep the others out.
static TURNS: Mutex<Vec<Turn>, { rank::TURN }> = Mutex::new(Vec::new());
static OPEN_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);
static ENDED_USER_EVENTS: AtomicU64 = AtomicU64::new(0);

/// A call that may not have returned.
struct Turn {
    /// How many calls its thread is in.
    calls: Arc<AtomicUsize>,
    /// It is assumed to be waiting for as long as this is the number of ended user events.
    waits_at: Option<u64>,
}

/// Runs `enter`, which must raise `calls`, once it is this thread's turn or none `is_needed`.
pub(super) fn take<T>(
    calls: Arc<AtomicUsize>,
    is_needed: fn() -> bool,
    enter: impl FnOnce() -> T,
) -> T {
    // A call takes only the locks of its callbacks, which no thread holds around another call.
    outside_lock_order(|| {
        let (mut turns, start) = (TURNS.lock(), Instant::now());
        loop {
            let now = Some(ENDED_USER_EVENTS.load(Relaxed));
            turns.retain(|turn| turn.calls.load(Acquire) > 0);
            if start.elapsed() >= LONG_CALL && OPEN_USER_EVENTS.load(Relaxed) > 0 {
                turns.iter_mut().for_each(|turn| turn.waits_at = now);
            }
            if !is_needed() || turns.iter().all(|turn| turn.waits_at == now) {
                turns.push(Turn { calls, waits_at: None });
                return enter();
            }
            thread::sleep(POLL_INTERVAL);
        }
    })
}

/// Counts a user event that calls can wait for, or an event that may rest on one, until it is dropped.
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
        ENDED_USER_EVENTS.fetch_add(1, Relaxed);
    }
}
