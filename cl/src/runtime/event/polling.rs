//! How often to poll: late by about a hundredth of the wait, for a few percent of a core.
//! Where a driver calls back in time, that cuts a pause short.

use std::{
    ffi::c_void,
    ptr,
    sync::{Condvar, atomic::Ordering},
    time::Duration,
};

use super::EventState;
use crate::{
    base::{Mutex, sys},
    driver,
};

/// A sleep ends some 70 µs late, and a closure starts later still. That is well under 3% only of a
/// wait that is longer than this.
const SPIN: Duration = Duration::from_millis(8);
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
/// Where a callback should come, polling only has to catch the ones that are lost.
pub(super) const FALLBACK_PAUSE: Duration = Duration::from_millis(1);

/// The pause before the next poll, after waiting for `waited`. `None` means none at all, which is
/// only for drivers that spin themselves: on a CPU device it would take a core from the kernel.
pub(super) fn pause(waited: Duration, may_spin: bool) -> Option<Duration> {
    (!may_spin || waited >= SPIN).then(|| (waited / 100).clamp(SHORTEST_SLEEP, LONGEST_SLEEP))
}

static CALLBACKS_SO_FAR: Mutex<u64> = Mutex::new(0);
static CALLED_BACK: Condvar = Condvar::new();

impl EventState {
    /// Asks the driver to call `callback` at `status`, unless `bit` shows that this was done. Once is
    /// enough, and PoCL takes longer to add each further one. Polling covers for a refusal.
    pub(super) fn request_callback_once(
        &self,
        bit: u8,
        status: sys::cl_int,
        callback: extern "system" fn(sys::cl_event, sys::cl_int, *mut c_void),
    ) {
        if self.callbacks.fetch_or(bit, Ordering::Relaxed) & bit == 0 {
            // SAFETY: the event is valid, and the callback is safe to call with any arguments.
            _ = unsafe {
                driver::set_event_callback(self.raw(), status, Some(callback), ptr::null_mut())
            };
        }
    }

    /// Sleeps for `pause`, or less if the driver calls back. A plain sleep would add a third to a
    /// round trip to a server, and spinning or yielding adds milliseconds on a busy host.
    pub(super) fn sleep_until_callback(&self, pause: Duration) {
        // The bits below are the watcher's, one for each status.
        self.request_callback_once(1 << 4, sys::CL_COMPLETE, wake);
        // The driver may call back under a lock of its own, so it is not asked under ours.
        let before = *CALLBACKS_SO_FAR.lock();
        if self.is_reported_pending() {
            let callbacks = CALLBACKS_SO_FAR.lock();
            if *callbacks == before {
                drop(callbacks.wait_timeout(&CALLED_BACK, pause));
            }
        }
    }
}

extern "system" fn wake(_event: sys::cl_event, _status: sys::cl_int, _data: *mut c_void) {
    *CALLBACKS_SO_FAR.lock() += 1;
    CALLED_BACK.notify_all();
}
