//! The end of the process. Drivers crash if they are in use while their statics are destroyed.
//!
//! So our exit handler stops other threads from calling the driver, and waits for the calls and
//! commands that are under way. Since those may never end, it waits only for a while.
//!
//! In a DLL, Windows runs the handler only after it has killed all other threads, the driver's
//! among them. Nothing can end then, so nothing is waited for. `std::process::exit` kills them in
//! the same way there, and runs no handler of the program's.

use std::{
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{
    base::sync::spawn,
    driver::process,
    runtime::{QueueState, threads, trace},
};

const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// For a program that has given up on a command.
const LONGEST_WAIT_IF_OVERDUE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

static REGISTERED: Once = Once::new();

/// Call this after the driver has started, since the last handler to be registered runs first.
pub(crate) fn register_handler() {
    REGISTERED.call_once(|| {
        system::register_handler();
        process::on_thread_end(thread_ended);
    });
}

/// Registers the handler again from time to time, so that it stays the first to run.
///
/// A driver's compiler makes statics as late as a kernel's first launch, and those would be
/// destroyed before a handler from earlier runs.
pub(crate) struct HandlerRenewal(AtomicUsize);

impl HandlerRenewal {
    pub(crate) const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// Notes that the driver may have made statics. A handler cannot be unregistered, so only the
    /// first few calls register one, and then each that doubles the count.
    pub(crate) fn note(&self) {
        if renews_handler(self.0.fetch_add(1, Ordering::Relaxed) + 1) {
            renew_handler();
        }
    }
}

fn renews_handler(nth: usize) -> bool {
    nth <= 16 || nth.is_power_of_two()
}

fn renew_handler() {
    if REGISTERED.is_completed() && !process::has_lost_threads() {
        system::register_handler();
    }
}

/// `exit` drops its thread's locals before it calls any handler, so one that is registered from
/// there comes first. The ordinary end of a thread looks the same.
fn thread_ended() {
    static THREAD_ENDS: HandlerRenewal = HandlerRenewal::new();
    if thread::current().name() == Some("main") { renew_handler() } else { THREAD_ENDS.note() }
}

/// Tells whether the driver is idle, so that the exit can go on safely.
fn stop_using_driver() -> bool {
    let mut is_idle = true;
    threads::contain(|| {
        // A forked child leaves the trace to its parent.
        if process::is_forked() {
            return;
        }
        if process::has_lost_threads() {
            return trace::finish();
        }
        if !process::begin_exit() {
            return;
        }
        let (start, queues) = (Instant::now(), QueueState::all());
        let gave_up = queues.iter().any(|queue| queue.context().in_flight.may_have_overdue());
        let limit = if gave_up { LONGEST_WAIT_IF_OVERDUE } else { LONGEST_WAIT };
        // On another thread, so that this one can give up, and since this one's locals are gone.
        let draining = spawn("cl-exit", Box::new(|| drain(queues)));
        while draining.as_ref().is_ok_and(|thread| !thread.is_finished()) && is_idle {
            thread::sleep(POLL_INTERVAL);
            is_idle = start.elapsed() < limit;
        }
        trace::finish();
        process::end_exit();
    });
    is_idle
}

fn drain(queues: Vec<std::sync::Arc<QueueState>>) {
    process::take_part_in_exit();
    thread::sleep(POLL_INTERVAL);
    while process::is_in_use() {
        thread::sleep(POLL_INTERVAL);
    }
    for queue in queues.iter().filter(|queue| !queue.may_wait_for_user_event()) {
        queue.drain();
    }
    if trace::is_on() {
        queues
            .iter()
            .filter(|queue| !queue.may_wait_for_user_event())
            .for_each(|queue| queue.log.clear(queue));
    }
    // Other threads may hold the locks that their release takes.
    std::mem::forget(queues);
}

/// glibc tells a handler the exit status, so it can end the process before a busy driver's statics
/// are destroyed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::{
        ffi::{c_int, c_void},
        ptr,
    };

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }

    /// `main` may return without ever having used the driver, so its thread is marked at start-up.
    #[used]
    #[unsafe(link_section = ".init_array")]
    static AT_START: extern "C" fn() = {
        struct MainThread;
        impl Drop for MainThread {
            fn drop(&mut self) {
                super::renew_handler();
            }
        }
        thread_local!(static MAIN_THREAD: MainThread = const { MainThread });
        extern "C" fn mark_thread() {
            _ = MAIN_THREAD.try_with(|_| ());
        }
        mark_thread
    };

    pub(super) fn register_handler() {
        // SAFETY: this code is never unloaded once it has used the driver, so the handler stays valid.
        unsafe { on_exit(handler, ptr::null_mut()) };
    }

    extern "C" fn handler(status: c_int, _data: *mut c_void) {
        if !super::stop_using_driver() {
            // SAFETY: null stands for all of C's streams.
            unsafe { fflush(ptr::null_mut()) };
            _exit(status);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    pub(super) fn register_handler() {
        atexit(handler);
    }

    extern "C" fn handler() {
        super::stop_using_driver();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_million_threads_leave_few_handlers() {
        assert_eq!((1..=1 << 20).filter(|&nth| super::renews_handler(nth)).count(), 32);
    }
}
