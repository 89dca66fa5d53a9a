//! The failure sweep: each driver call of a workload is refused in turn, and each of its commands
//! fails in turn after it was accepted.
//!
//! A workload asserts its own results, so a run that neither panics nor hangs ended in an error or
//! a right result. The sweep adds that the error blames the driver, and that nothing leaks.

/// Unwraps a result. After a refusal it tries once more, which has to work unless the context is
/// poisoned. With work that adds to its memory, this also shows that the refused call did nothing.
macro_rules! again {
    ($attempt:expr) => {
        'done: {
            match $attempt {
                Ok(value) => break 'done value,
                // The sweep skips the workload, or objects if a fault is the cause.
                Err(error) if error.kind() == cl::ErrorKind::Unsupported => return Err(error),
                Err(error) => $crate::sweep::assert_blames_the_driver(&error),
            }
            $attempt.inspect_err($crate::sweep::assert_poisoned)?
        }
    };
}

mod events;
mod images;
mod interop;
mod kernels;
mod memory;
mod objects;
mod programs;
mod shared_memory;

use std::{
    env, thread,
    time::{Duration, Instant},
};

use cl::{Error, ErrorKind, Program, Queue, Result, Version, sys};
use cl_tests::{
    Child, Driver, require,
    shim::{Setup, Shim},
    skip,
};

/// How each run of a workload starts. No fault strikes before the workload does.
struct Sweep {
    pose: fn(&Shim),
    queue: fn() -> Result<Queue>,
    /// Each value of the queue's `out_of_order` to sweep.
    orders: &'static [bool],
    child: Child,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Refusal,
    FailedCommand,
}

fn in_order() -> Sweep {
    let child = Child::new().limit(Duration::from_secs(600));
    Sweep { pose: |_| (), queue: Queue::auto, orders: &[false], child }
}

fn both_orders() -> Sweep {
    Sweep { orders: &[false, true], ..in_order() }
}

/// The faults are the shim's, so one driver is enough: the one with the most features.
fn is_wanted() -> bool {
    Driver::current() == Driver::Intel || env::var_os("CL_TEST_SWEEP").is_some()
}

const NOT_WANTED: &str = "the sweep runs on Intel's driver, and elsewhere with CL_TEST_SWEEP=1";

impl Sweep {
    fn run(self, workload: impl Fn(&Queue) -> Result<()>) {
        self.run_with(|_| Ok(()), |queue, ()| workload(queue));
    }

    fn run_with_program(self, source: &str, workload: impl Fn(&Queue, &Program) -> Result<()>) {
        let build = |queue: &Queue| {
            let builder = Program::builder(queue.context()).source(source);
            if source.contains("pipe") { builder.standard(Version::V2_0) } else { builder }.build()
        };
        self.run_with(build, workload);
    }

    fn run_with<T>(
        self,
        prepare: impl Fn(&Queue) -> Result<T>,
        workload: impl Fn(&Queue, &T) -> Result<()>,
    ) {
        require!(is_wanted(), "{NOT_WANTED}");
        let cache = tempfile::tempdir().unwrap();
        Setup::default().child(self.child.env("OPENCL_CACHE", cache.path())).run(|shim| {
            (self.pose)(shim);
            let start = |out_of_order| {
                let plain = (self.queue)()?;
                let builder = Queue::builder(plain.context(), plain.device());
                let queue = builder.out_of_order(out_of_order).build()?;
                Ok::<_, Error>((prepare(&queue)?, queue))
            };
            for &out_of_order in self.orders {
                match start(out_of_order).and_then(|(prepared, queue)| workload(&queue, &prepared))
                {
                    Err(error) if error.kind() == ErrorKind::Unsupported => skip!("{error}"),
                    faultless => faultless?,
                }
                shim.assert_clean();
                for fault in [Fault::Refusal, Fault::FailedCommand] {
                    let began = Instant::now();
                    for n in 0.. {
                        let (prepared, queue) = start(out_of_order)?;
                        let run = || {
                            let result = workload(&queue, &prepared);
                            drop(prepared);
                            result.map(|()| queue)
                        };
                        if !strike(shim, fault, n, run) {
                            let took = began.elapsed();
                            println!(
                                "swept {n} of {fault:?} in {took:.1?}, out of order: {out_of_order}"
                            );
                            break;
                        }
                    }
                }
            }
            Ok(())
        });
    }
}

/// Runs a workload with its `n`th call or command failing. Returns whether it has that many.
fn strike(shim: &Shim, fault: Fault, n: usize, run: impl FnOnce() -> Result<Queue>) -> bool {
    let _culprit = Culprit(shim, fault, n);
    match fault {
        Fault::Refusal => shim.fail_nth_call(n, sys::CL_OUT_OF_RESOURCES),
        Fault::FailedCommand => shim.fail_nth_command(n),
    }
    match run() {
        Ok(queue) => assert_memory_goes(shim, &queue),
        Err(error) => {
            assert!(!shim.failed_calls().is_empty(), "an error without a fault: {error}");
            assert_blames_the_driver(&error);
        }
    }
    shim.assert_clean();
    !shim.end_failures().is_empty()
}

/// A context that lives on must not hold on to what a fault left behind.
fn assert_memory_goes(shim: &Shim, queue: &Queue) {
    if shim.failed_calls().is_empty() {
        // The fault is still to come, and is for the queue's drop.
        return;
    }
    let began = Instant::now();
    while queue.finish().is_ok() {
        queue.context().trim();
        let mut live = shim.live();
        live.retain(|object| ["cl_mem", "allocation"].contains(&object.kind));
        if live.is_empty() {
            return;
        }
        assert!(began.elapsed().as_secs() < 3, "the context holds on to {live:#?}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Names the fault if its run panics.
struct Culprit<'a>(&'a Shim, Fault, usize);

impl Drop for Culprit<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("under {:?} {}: {:?}", self.1, self.2, self.0.failed_calls());
        }
    }
}

/// The program is right, so an error that says otherwise sends its author the wrong way.
#[track_caller]
fn assert_blames_the_driver(error: &Error) {
    let kinds = [ErrorKind::Driver, ErrorKind::OutOfMemory, ErrorKind::CommandFailed];
    assert!(kinds.contains(&error.kind()), "an error of the kind {:?}: {error}", error.kind());
}

#[track_caller]
fn assert_poisoned(error: &Error) {
    assert_eq!(error.kind(), ErrorKind::CommandFailed, "the second try failed too: {error}");
}

/// Another queue of the same context and device.
fn sibling(queue: &Queue) -> Result<Queue> {
    Ok(again!(Queue::new(queue.context(), queue.device())))
}
