//! Takes one sample: time, CPU time and allocations.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    mem,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// The cost of doing a row's work once.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Sample {
    pub seconds: f64,
    /// The whole process's CPU time, as a share of one core.
    pub cpu_share: f64,
    /// By Rust code on the calling thread.
    pub allocations: f64,
}

/// Handed to a contender, which times the part of its work that counts.
pub struct Clock {
    /// How often [`time`](Self::time) runs the work.
    pub repeats: u32,
    /// Whether to check all of a large result, and not only places spread over it.
    pub thorough: bool,
    pub sample: Option<Sample>,
}

impl Clock {
    /// Times `work`, which is given the number of each repeat. Returns the last result.
    #[inline]
    pub fn time<T>(&mut self, mut work: impl FnMut(u32) -> Result<T>) -> Result<T> {
        let (allocations, cpu, start) = (ALLOCATIONS.get(), own_cpu_time(), Instant::now());
        for repeat in 0..self.repeats - 1 {
            work(repeat)?;
        }
        let last = work(self.repeats - 1)?;
        let (elapsed, cpu) = (start.elapsed(), own_cpu_time() - cpu);
        self.sample = Some(Sample {
            seconds: elapsed.as_secs_f64() / f64::from(self.repeats),
            cpu_share: cpu.div_duration_f64(elapsed),
            allocations: (ALLOCATIONS.get() - allocations) as f64 / f64::from(self.repeats),
        });
        Ok(last)
    }

    /// For work that another process did.
    pub fn record(&mut self, seconds: f64) {
        self.sample = Some(Sample { seconds, ..Sample::default() });
    }
}

fn own_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` can be written.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Of the child processes that have ended, and of theirs.
pub fn children_cpu_seconds() -> f64 {
    // SAFETY: the struct is all numbers, and can be written.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6).sum()
}

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}
