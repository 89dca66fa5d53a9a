//! What this process uses, as Linux reports it. Only a [`Child`](crate::Child) is alone in one.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

/// How many threads have a name that starts with `prefix`.
#[must_use]
pub fn threads(prefix: &str) -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}

/// The most memory that has been resident at once, in MiB.
#[must_use]
pub fn peak_mib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
}

/// Whether freed memory is reused at once, which AddressSanitizer prevents.
#[must_use]
pub fn reuses_memory() -> bool {
    std::env::var_os("ASAN_OPTIONS").is_none()
}

/// Waits until `condition` holds, and panics if that takes half a minute.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "the condition never came true");
        thread::sleep(Duration::from_millis(1));
    }
}
