//! Whether this process may call the driver. It may not once the driver's threads are gone: in the
//! child of a fork, and at the very end of a process on Windows. Nor may most threads during an
//! exit, which destroys the driver's statics. And where the driver is not thread-safe, threads take
//! [`turns`].

use std::{
    cell::Cell,
    ptr,
    sync::{
        Arc, Once, OnceLock, Weak,
        atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering, compiler_fence},
    },
    thread,
    time::{Duration, Instant},
};

use super::{system, turns};
use crate::base::{Error, ErrorKind, Mutex, Result, bail};

const RUNNING: u8 = 0;
const EXITING: u8 = 1;
const FORKED: u8 = 2;
/// Running, with one thread at a time in the driver.
const TAKING_TURNS: u8 = 3;

/// A thread that got an error at once might panic, or start an exit of its own. One that never got
/// any would hang an exit handler that joins it.
const EXIT_PAUSE: Duration = Duration::from_secs(2);

static STATE: AtomicU8 = AtomicU8::new(RUNNING);
/// When our exit handler returned.
static EXIT_HANDLED: OnceLock<Instant> = OnceLock::new();
/// Each thread's `COUNTER`.
static THREADS: Mutex<Vec<Weak<AtomicUsize>>> = Mutex::new(Vec::new());
/// Stands in for `COUNTER` on threads whose locals have been destroyed.
static LATE_CALLS: AtomicUsize = AtomicUsize::new(0);
static REFUSES_LATE_CALLS: AtomicBool = AtomicBool::new(false);
static ON_THREAD_END: OnceLock<fn()> = OnceLock::new();

thread_local! {
    static COUNTER: Counter = Counter::register();
    /// The number in `COUNTER` while that exists. Having no destructor, this is quicker to reach.
    static CALLS: Cell<*const AtomicUsize> = const { Cell::new(ptr::null()) };
    static RUNS_THE_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// How many driver calls a thread is in. Only it writes here, which needs no atomic addition.
struct Counter(Arc<AtomicUsize>);

impl Counter {
    fn register() -> Self {
        let (calls, mut threads) = (Arc::default(), THREADS.lock());
        threads.retain(|thread| thread.strong_count() > 0);
        threads.push(Arc::downgrade(&calls));
        CALLS.set(Arc::as_ptr(&calls));
        Self(calls)
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        CALLS.set(ptr::null());
        ON_THREAD_END.get().inspect(|hook| hook());
    }
}

/// Counts one driver call while it lives, so that an exit can wait for it. It holds its thread's
/// `CALLS`, or null if it is counted in `LATE_CALLS`.
pub(crate) struct InDriver(*const AtomicUsize);

impl InDriver {
    #[inline]
    fn new(calls: *const AtomicUsize) -> Self {
        let call = Self(calls);
        call.count(1);
        // An exit pauses before it reads the counts, which takes the place of a costly fence here.
        compiler_fence(Ordering::SeqCst);
        call
    }

    #[inline]
    fn count(&self, change: usize) {
        // SAFETY: this cannot leave its thread, whose `COUNTER` is not dropped inside a call.
        match unsafe { self.0.as_ref() } {
            Some(calls) => {
                calls.store(calls.load(Ordering::Relaxed).wrapping_add(change), Ordering::Release)
            }
            None => _ = LATE_CALLS.fetch_add(change, Ordering::SeqCst),
        }
    }
}

impl Drop for InDriver {
    #[inline]
    fn drop(&mut self) {
        self.count(1usize.wrapping_neg());
    }
}

/// Fails if this thread may not call the driver.
#[inline]
pub(crate) fn check() -> Result<()> {
    if is_running() { Ok(()) } else { refuse() }
}

#[inline]
fn is_running() -> bool {
    STATE.load(Ordering::Relaxed) == RUNNING && !system::has_killed_other_threads()
}

/// [`check`], for a call that an exit has to wait for.
#[inline]
pub(crate) fn enter() -> Result<InDriver> {
    let calls = CALLS.get();
    if !calls.is_null() {
        let call = InDriver::new(calls);
        if is_running() {
            return Ok(call);
        }
    }
    enter_with_care()
}

/// [`enter`], for a call so short that an exit need not wait for it.
#[inline]
pub(crate) fn enter_for_query() -> Result<Option<InDriver>> {
    if is_running() { Ok(None) } else { enter_with_care().map(Some) }
}

#[cold]
fn enter_with_care() -> Result<InDriver> {
    loop {
        check()?;
        let call = match COUNTER.try_with(|counter| Arc::clone(&counter.0)) {
            Ok(counter) => {
                let (calls, is_nested) =
                    (Arc::as_ptr(&counter), counter.load(Ordering::Relaxed) > 0);
                match is_taking_turns() && !is_nested {
                    true => turns::take(counter, is_taking_turns, || InDriver::new(calls)),
                    false => InDriver::new(calls),
                }
            }
            Err(_) if REFUSES_LATE_CALLS.load(Ordering::Relaxed) => bail!(
                Unsupported,
                "this driver does not support calls from the destructor of a thread-local"
            ),
            Err(_) => InDriver::new(ptr::null()),
        };
        if !is_exiting() || RUNS_THE_EXIT.get() {
            return Ok(call);
        }
    }
}

/// Call this for each new context. Threads take turns until there has been one of a thread-safe
/// driver, whose waits may need calls from our other threads.
pub(crate) fn start_using_driver(is_thread_safe: bool) {
    static USES_THREAD_SAFE_DRIVER: Mutex<bool> = Mutex::new(false);
    let mut is_free = USES_THREAD_SAFE_DRIVER.lock();
    *is_free |= is_thread_safe;
    let (old, new) = if *is_free { (TAKING_TURNS, RUNNING) } else { (RUNNING, TAKING_TURNS) };
    _ = STATE.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst);
}

fn is_taking_turns() -> bool {
    STATE.load(Ordering::Relaxed) == TAKING_TURNS
}

/// Spares this thread's calls their turn until it is dropped. It is for one that others wait for.
pub(crate) fn skip_turns() -> Option<InDriver> {
    let enter = |counter: &Counter| InDriver::new(Arc::as_ptr(&counter.0));
    is_taking_turns().then(|| COUNTER.try_with(enter).ok())?
}

#[cold]
fn refuse() -> Result<()> {
    const IS_EXITING: &str = "the process is exiting, so OpenCL can no longer be used";
    let message = if is_forked() {
        "this process was forked after its first use of OpenCL, and drivers do not work in such a \
         child; fork before the first use, or start a new program"
    } else if has_lost_threads() {
        IS_EXITING
    } else if !is_exiting() || RUNS_THE_EXIT.get() {
        return Ok(());
    } else {
        while EXIT_HANDLED.get().is_none_or(|handled| handled.elapsed() < EXIT_PAUSE) {
            thread::sleep(Duration::from_millis(50));
        }
        IS_EXITING
    };
    Err(Error::new(ErrorKind::NoDriver, message))
}

/// Whether all other threads have vanished, by a fork or at the end of a process on Windows. Their
/// work never ends and their locks stay locked, so drops do nothing then.
#[inline]
pub(crate) fn has_lost_threads() -> bool {
    is_forked() || system::has_killed_other_threads()
}

#[inline]
pub(crate) fn is_forked() -> bool {
    STATE.load(Ordering::Relaxed) == FORKED
}

pub(crate) fn is_exiting() -> bool {
    STATE.load(Ordering::Relaxed) == EXITING
}

/// Call this before the first use of the driver.
pub(super) fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        // In a shared library, our threads, exit handler and callbacks would outlive an unload.
        system::keep_this_code_loaded();
        #[cfg(unix)]
        {
            type Handler = Option<extern "C" fn()>;
            unsafe extern "C" {
                safe fn pthread_atfork(before: Handler, parent: Handler, child: Handler) -> i32;
            }
            extern "C" fn in_child() {
                STATE.store(FORKED, Ordering::Relaxed);
            }
            pthread_atfork(None, None, Some(in_child));
        }
    });
}

/// Has each thread that has called the driver run `hook` when its locals are destroyed.
pub(crate) fn on_thread_end(hook: fn()) {
    ON_THREAD_END.get_or_init(|| hook);
}

/// For a driver that has thread-locals of its own, which are destroyed just before ours.
pub(crate) fn refuse_calls_from_ending_threads() {
    REFUSES_LATE_CALLS.store(true, Ordering::Relaxed);
}

/// Holds up every other thread at its next driver call. False if that was done before.
pub(crate) fn begin_exit() -> bool {
    take_part_in_exit();
    let exit = |state| matches!(state, RUNNING | TAKING_TURNS).then_some(EXITING);
    STATE.fetch_update(Ordering::SeqCst, Ordering::SeqCst, exit).is_ok()
}

/// Lets this thread go on calling the driver.
pub(crate) fn take_part_in_exit() {
    RUNS_THE_EXIT.set(true);
}

pub(crate) fn takes_part_in_exit() -> bool {
    RUNS_THE_EXIT.get()
}

/// Whether any thread is inside a driver call. It is exact a moment after [`begin_exit`].
pub(crate) fn is_in_use() -> bool {
    let is_busy = |calls: &AtomicUsize| calls.load(Ordering::Acquire) > 0;
    is_busy(&LATE_CALLS) || THREADS.lock().iter().filter_map(Weak::upgrade).any(|it| is_busy(&it))
}

/// Starts the time after which the threads that are held up get an error.
pub(crate) fn end_exit() {
    EXIT_HANDLED.get_or_init(Instant::now);
}
