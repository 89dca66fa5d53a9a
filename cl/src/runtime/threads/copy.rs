//! A large `memcpy`, shared among a few threads. One core cannot keep a PCIe link busy.

use std::{
    sync::{
        Arc, Condvar, LazyLock,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use super::IDLE_TIMEOUT;
use crate::{
    base::{Mutex, Placed, sync::spawn},
    driver::Raw,
};

const SMALLEST_PIECE: usize = 128 << 10;
/// A huge page. For much more, `memcpy` turns to a method that is slow at some alignments.
const LARGEST_PIECE: usize = 2 << 20;
/// The next chunk of a transfer comes sooner than a sleeping thread wakes.
const STAY_AWAKE: Duration = Duration::from_micros(300);

/// Counting the caller. Of many cores, half are left to the rest of the program.
static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, |cores| (cores.get() / 2).clamp(2, 8).min(cores.get()))
});

struct Workers {
    job: Option<Arc<Job>>,
    count: usize,
}

static WORKERS: Mutex<Workers> = Mutex::new(Workers { job: None, count: 0 });
static POSTED: Condvar = Condvar::new();
static JOBS_POSTED: AtomicU64 = AtomicU64::new(0);

/// A box of bytes in the host's memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostBox {
    pub(crate) base: Raw<u8>,
    pub(crate) placed: Placed,
}

impl HostBox {
    pub(crate) fn packed(start: *const u8, region: [usize; 3]) -> Self {
        Self { base: Raw(start.cast_mut()), placed: Placed::packed(region) }
    }

    pub(crate) fn start(self) -> *mut u8 {
        self.base.0.wrapping_add(self.placed.offset)
    }
}

struct Job {
    from: HostBox,
    to: HostBox,
    bytes: usize,
    piece: usize,
    claimed: AtomicUsize,
    copied: AtomicUsize,
}

/// Copies between two boxes of one size. The caller takes part, so it never waits for a thread to
/// start or wake.
///
/// # Safety
/// `from` can be read, `to` can be written, and they do not overlap.
pub(crate) unsafe fn copy(mut from: HostBox, mut to: HostBox) {
    let bytes = to.placed.bytes();
    if from.placed.extent() == bytes && to.placed.extent() == bytes {
        from = HostBox::packed(from.start(), [bytes, 1, 1]);
        to = HostBox::packed(to.start(), [bytes, 1, 1]);
    }
    if bytes < 4 * SMALLEST_PIECE || *THREADS == 1 {
        // SAFETY: the caller's promises.
        return unsafe { copy_range(from, to, 0, bytes) };
    }
    let piece = bytes.div_ceil(*THREADS).next_multiple_of(SMALLEST_PIECE).min(LARGEST_PIECE);
    let job = Arc::new(Job { from, to, bytes, piece, claimed: 0.into(), copied: 0.into() });

    let mut workers = WORKERS.lock();
    workers.job = Some(Arc::clone(&job));
    JOBS_POSTED.fetch_add(1, Ordering::Release);
    let start = || spawn("cl-copy", Box::new(work)).is_ok();
    while workers.count + 1 < bytes.div_ceil(piece).min(*THREADS) && start() {
        workers.count += 1;
    }
    drop(workers);
    POSTED.notify_all();

    job.copy_pieces();
    while job.copied.load(Ordering::Acquire) < bytes {
        thread::yield_now();
    }
}

impl Job {
    fn copy_pieces(&self) {
        loop {
            // Pieces start at multiples of their size, so that two threads rarely fault on one page.
            let (lead, claimed) = (
                self.to.start().addr() % self.piece,
                self.claimed.fetch_add(self.piece, Ordering::Relaxed),
            );
            let offset = claimed.saturating_sub(lead);
            if offset >= self.bytes {
                return;
            }
            let bytes = (claimed + self.piece - lead).min(self.bytes) - offset;
            // SAFETY: the piece is in bounds and ours alone, and `copy` does not return before
            // it has been counted.
            unsafe { copy_range(self.from, self.to, offset, bytes) };
            self.copied.fetch_add(bytes, Ordering::Release);
        }
    }
}

/// Copies `bytes` bytes from `offset`, which both count as if the boxes had no gaps.
///
/// # Safety
/// As for [`copy`], and the range is inside the boxes.
unsafe fn copy_range(from: HostBox, to: HostBox, offset: usize, mut bytes: usize) {
    let width = to.placed.region[0];
    let (mut row, mut column) = (offset / width, offset % width);
    while bytes > 0 {
        let run = bytes.min(width - column);
        // SAFETY: the caller's promises.
        unsafe {
            let source = from.base.0.add(from.placed.row(row) + column);
            to.base.0.add(to.placed.row(row) + column).copy_from_nonoverlapping(source, run);
        }
        (row, column, bytes) = (row + 1, 0, bytes - run);
    }
}

fn work() {
    let mut seen = 0;
    loop {
        let idle_since = Instant::now();
        let nothing_new = || JOBS_POSTED.load(Ordering::Acquire) == seen;
        while nothing_new() && idle_since.elapsed() < STAY_AWAKE {
            std::hint::spin_loop();
        }
        let mut workers = WORKERS.lock();
        while nothing_new() {
            if idle_since.elapsed() >= IDLE_TIMEOUT {
                workers.count -= 1;
                return;
            }
            workers = workers.wait_timeout(&POSTED, IDLE_TIMEOUT);
        }
        seen = JOBS_POSTED.load(Ordering::Acquire);
        let job = workers.job.clone();
        drop(workers);
        job.inspect(|job| job.copy_pieces());
    }
}
