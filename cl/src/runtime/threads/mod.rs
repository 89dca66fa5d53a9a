//! The threads that this crate starts. Each starts on first need, and ends once it is idle.

mod closures;
mod copy;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

pub(crate) use closures::run;
pub(crate) use copy::{HostBox, copy};

/// How long an idle thread stays for more work.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_millis(500);

/// Runs the user's code, and tells whether it returned. The panic hook has reported it if not.
pub(crate) fn contain(code: impl FnOnce()) -> bool {
    let Err(payload) = catch_unwind(AssertUnwindSafe(code)) else { return true };
    // Dropping the payload is the user's code too.
    catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
    false
}
