//! The threads that run users' closures.
//!
//! One thread runs them in turn. While some are waiting, a spare thread watches the line, and joins
//! in if it stops moving. So there are about as many threads as closures that block.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex},
    thread,
    time::{Duration, Instant},
};

use super::{LINGER, contain, hold_off_exit};
use crate::sync::{lock, wait_timeout};

/// How long a closure may hold up the others.
const PATIENCE: Duration = Duration::from_millis(2);

struct Line {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
    busy: usize,
    last_start: Option<Instant>,
}

static LINE: Mutex<Line> =
    Mutex::new(Line { waiting: VecDeque::new(), idle: 0, busy: 0, last_start: None });
static CHANGED: Condvar = Condvar::new();

/// Runs `closure` on a thread of ours, with its panics contained.
pub(crate) fn run(closure: impl FnOnce() + Send + 'static) {
    push(Box::new(closure));
}

fn push(closure: Box<dyn FnOnce() + Send>) {
    let mut line = lock(&LINE);
    line.waiting.push_back(closure);
    line.alert_a_spare();
}

impl Line {
    fn alert_a_spare(&mut self) {
        if self.idle > 0 {
            CHANGED.notify_one();
        } else if thread::Builder::new().name("cl-closures".into()).spawn(work).is_ok() {
            // If none can start, the next closure to come or to end tries again.
            self.idle += 1;
        }
    }

    /// How long a thread that has been idle should leave the line to the busy ones.
    fn patience_left(&self) -> Duration {
        let last_start = self.last_start.filter(|_| self.busy > 0);
        last_start.map_or(Duration::ZERO, |start| PATIENCE.saturating_sub(start.elapsed()))
    }
}

fn work() {
    let mut line = lock(&LINE);
    let mut idle_since = Instant::now();
    loop {
        let pause = if line.waiting.is_empty() {
            LINGER.saturating_sub(idle_since.elapsed())
        } else {
            line.patience_left()
        };
        if !pause.is_zero() {
            line = wait_timeout(&CHANGED, line, pause);
            continue;
        }
        line.idle -= 1;
        if line.waiting.is_empty() {
            return;
        }
        line.busy += 1;
        while let Some(closure) = line.waiting.pop_front() {
            line.last_start = Some(Instant::now());
            if !line.waiting.is_empty() {
                line.alert_a_spare();
            }
            drop(line);
            match hold_off_exit() {
                Some(_before_exit) => _ = contain(closure),
                None => std::mem::forget(closure),
            }
            line = lock(&LINE);
            // Once the line moves again, one thread is enough.
            if line.busy > 1 {
                break;
            }
        }
        line.busy -= 1;
        line.idle += 1;
        idle_since = Instant::now();
    }
}
