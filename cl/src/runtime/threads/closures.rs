//! The pool of worker threads that runs users' closures.
//!
//! One worker runs the queued closures in turn. While any are queued, an idle worker stands by,
//! and starts the next one if the latest takes long. So a closure that blocks holds up no other.
//! Closures that compute gain nothing from more threads than cores, so the idle worker waits far
//! longer while those fill every core.

use std::{
    collections::VecDeque,
    fs,
    path::Path,
    sync::{Arc, Condvar, LazyLock},
    thread,
    time::{Duration, Instant},
};

use super::{IDLE_TIMEOUT, contain};
use crate::{
    base::{Mutex, sync::spawn},
    driver::process,
};

/// How long the latest closure may hold up the next one.
const DELAY: Duration = Duration::from_millis(2);
/// Added for each thread past the number of cores that would then compute. The delay cannot be
/// endless, since a closure may spin until a later one has run.
const DELAY_PER_EXCESS_THREAD: Duration = Duration::from_millis(100);
/// Added instead for each running closure, where the system does not tell which threads compute.
const DELAY_PER_UNKNOWN_THREAD: Duration = Duration::from_micros(100);
/// How many blocked threads are inspected at most, so that thousands of them stay cheap.
const MOST_BLOCKED_INSPECTED: usize = 64;
/// One to run closures, and one to stand by.
const MOST_IDLE: usize = 2;

static POOL: Mutex<Pool> =
    Mutex::new(Pool { queue: VecDeque::new(), running: Vec::new(), started: 0, idle_workers: 0 });
static QUEUE_NEEDS_WORKER: Condvar = Condvar::new();

struct Pool {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    /// In the order of their starts.
    running: Vec<RunningClosure>,
    /// How many closures have been started.
    started: u64,
    idle_workers: usize,
}

#[derive(Clone)]
struct RunningClosure {
    /// The value of [`Pool::started`] that its start gave.
    number: u64,
    since: Instant,
    /// The file in which Linux shows the state of the closure's thread.
    stat_file: Option<Arc<Path>>,
}

/// Runs `closure` on a thread of ours, with its panics contained.
pub(crate) fn run(closure: impl FnOnce() + Send + 'static) {
    push(Box::new(closure));
}

fn push(closure: Box<dyn FnOnce() + Send>) {
    let mut pool = POOL.lock();
    pool.queue.push_back(closure);
    pool.wake_or_start_worker();
}

impl Pool {
    fn wake_or_start_worker(&mut self) {
        if self.idle_workers > 0 {
            QUEUE_NEEDS_WORKER.notify_one();
        } else if spawn("cl-closures", Box::new(work)).is_ok() {
            // If none can start, the next closure to come or to start tries again.
            self.idle_workers += 1;
        }
    }

    /// For how long the latest closure has run, unless it has ended.
    fn age_of_latest(&self) -> Option<Duration> {
        let latest = self.running.last().filter(|closure| closure.number == self.started)?;
        Some(latest.since.elapsed())
    }
}

/// The life of a worker, which starts as an idle one.
fn work() {
    let stat_file: Option<Arc<Path>> = fs::read_link("/proc/thread-self")
        .ok()
        .map(|thread| Path::new("/proc").join(thread).join("stat").into());
    let mut idle_since = Instant::now();
    let mut pool = POOL.lock();
    loop {
        let may_start = match pool.age_of_latest() {
            None => true,
            Some(age) if age < DELAY || pool.queue.is_empty() => false,
            Some(age) => {
                // Without the lock, or the workers that wait for it would look blocked.
                let (running, started) = (pool.running.clone(), pool.started);
                drop(pool);
                let delay = delay_beside(&running);
                pool = POOL.lock();
                age >= delay && pool.started == started
            }
        };
        if may_start && let Some(closure) = pool.queue.pop_front() {
            pool.idle_workers -= 1;
            pool.started += 1;
            let (number, stat_file) = (pool.started, stat_file.clone());
            pool.running.push(RunningClosure { number, since: Instant::now(), stat_file });
            if !pool.queue.is_empty() {
                pool.wake_or_start_worker();
            }
            drop(pool);
            if process::is_exiting() {
                std::mem::forget(closure);
            } else {
                contain(closure);
            }
            idle_since = Instant::now();
            pool = POOL.lock();
            pool.running.retain(|closure| closure.number != number);
            pool.idle_workers += 1;
            continue;
        }
        let pause = if pool.queue.is_empty() {
            IDLE_TIMEOUT.saturating_sub(idle_since.elapsed())
        } else {
            DELAY
        };
        if pause.is_zero() || pool.idle_workers > MOST_IDLE {
            pool.idle_workers -= 1;
            return;
        }
        pool = pool.wait_timeout(&QUEUE_NEEDS_WORKER, pause);
    }
}

/// For how long the latest of `running` must have run before another closure starts beside them.
fn delay_beside(running: &[RunningClosure]) -> Duration {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    let (mut computing, mut blocked) = (0, 0);
    for closure in running.iter().rev() {
        match closure.stat_file.as_deref().map(is_computing) {
            None => return DELAY + DELAY_PER_UNKNOWN_THREAD * running.len() as u32,
            Some(true) => computing += 1,
            Some(false) if blocked == MOST_BLOCKED_INSPECTED => break,
            Some(false) => blocked += 1,
        }
    }
    DELAY + DELAY_PER_EXCESS_THREAD * usize::saturating_sub(computing + 1, *CORES) as u32
}

/// Whether a thread runs or waits for a core. Unlike its CPU time, that holds on a loaded machine.
fn is_computing(stat_file: &Path) -> bool {
    // The file reads `1234 (name) R …`, and only the name can hold a parenthesis.
    let stat = fs::read_to_string(stat_file).unwrap_or_default();
    stat.rsplit(')').next().is_some_and(|fields| fields.starts_with(" R"))
}
