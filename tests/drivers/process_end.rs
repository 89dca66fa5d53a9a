//! A process can always end: beside busy threads, after giving up on a kernel, and as the child of a
//! fork.

use std::{
    cell::OnceCell,
    process, thread,
    time::{Duration, Instant},
};

use cl::prelude::*;
use cl_tests::{Child, Driver, queue, require};

const STATUS: i32 = 3;

/// Runs `body` in a child, which has to exit with `STATUS`. Returns what it printed.
#[track_caller]
fn exits(body: impl FnOnce() -> cl::Result<()>) -> String {
    let child = Child::new().spawn(|| body().map(|()| process::exit(STATUS)));
    child.wait().map_or_else(String::new, |ended| {
        assert_eq!(ended.status.code(), Some(STATUS), "{}\n{}", ended.status, ended.output);
        ended.output
    })
}

/// Leaves a thread repeating `work`, which has run at least once.
fn keep_busy(mut work: impl FnMut() -> cl::Result<()> + Send + 'static) -> cl::Result<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || {
        sender.send(work()).unwrap();
        loop {
            // An error would end the process with another status.
            work().unwrap_or_else(|_| process::abort());
        }
    });
    receiver.recv().unwrap().map(|()| thread::sleep(Duration::from_millis(50)))
}

#[test]
fn while_another_thread_launches() {
    exits(|| {
        let queue = queue();
        let source = "kernel void stir(global uint *x) { for (int i = 0; i < 2000; i++) *x = *x * 1664525u ^ *x >> 7; }";
        let (stir, mut x) =
            (queue.context().build(source)?.kernel("stir")?, queue.zeros::<u32>(1)?);
        // SAFETY: one work-item, which writes the one element.
        keep_busy(move || unsafe { queue.launch(&stir, 1, &mut x) })
    });
}

#[test]
fn while_our_thread_copies_for_a_transfer() {
    require!(cfg!(unix), "on Windows, `process::exit` runs no exit handler");
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> i32;
    }
    // An exit that gives up on the work skips this.
    extern "C" fn older_handler() {
        _ = std::io::Write::write_all(&mut std::io::stderr(), b"older handler");
    }
    let output = exits(|| {
        atexit(older_handler);
        let queue = queue();
        let buffer = queue.zeros::<u8>(32 << 20)?;
        let readings = [(); 3].map(|()| queue.enqueue(cmd::download(&buffer)).unwrap());
        let first = readings[0].event().clone();
        std::mem::forget((readings, buffer, queue));
        if Driver::current() != Driver::Oclgrind {
            thread::spawn(move || first.wait());
        }
        Ok(())
    });
    assert!(output.is_empty() || output.contains("older handler"), "{output}");
}

#[test]
fn while_another_thread_waits() {
    for _ in 0..5 {
        exits(|| {
            let queue = queue();
            let mut buffer = queue.zeros::<u32>(1024)?;
            keep_busy(move || {
                queue.fill(&mut buffer, 1).and_then(|()| queue.download(&buffer)).map(drop)
            })
        });
    }
}

#[test]
fn during_a_build() {
    for has_queue in [true, false] {
        exits(|| {
            let device = cl_tests::device();
            let context = Context::new(&device)?;
            let _queue = has_queue.then(|| Queue::new(&context, &device));
            // The process id keeps it out of every cache.
            let id = process::id();
            let kernel = |i| {
                format!(
                    "kernel void k{i}(global float *x) {{ *x = sin(x[{i}]) + pow(x[1], {id}.f); }}\n"
                )
            };
            let source: String = (0..40).map(kernel).collect();
            thread::spawn(move || context.build(source).map(drop));
            thread::sleep(Duration::from_millis(50));
            Ok(())
        });
    }
}

#[test]
fn from_a_thread_that_never_used_the_driver() {
    for pause in [10, 100, 300] {
        exits(|| {
            let mut round = 0;
            keep_busy(move || {
                round += 1;
                let (queue, id) = (queue(), process::id());
                let source =
                    format!("kernel void k(global float *x) {{ *x = pow(*x, {id}.{round}f); }}");
                let kernel = queue.context().build(source)?.kernel("k")?;
                // SAFETY: one work-item, which writes the one element.
                unsafe { queue.launch(&kernel, 1, &mut queue.zeros::<f32>(1)?)? };
                queue.finish()
            })
            .map(|()| thread::sleep(Duration::from_millis(pause)))
        });
    }
}

#[test]
fn after_giving_up_on_a_kernel() {
    let can_give_up = Driver::current().is_pocl() || Driver::current() == Driver::Intel;
    require!(can_give_up, "an endless kernel could hang this device, or ends by itself");
    for drops in [true, false] {
        let output = exits(|| {
            let queue = queue();
            let source = "kernel void endless(volatile global int *x) { while (*x == 0) {} }";
            let (endless, mut x) =
                (queue.context().build(source)?.kernel("endless")?, queue.zeros::<i32>(1)?);
            // SAFETY: one work-item, which reads the one element.
            let done = unsafe { queue.enqueue(cmd::launch(&endless, 1, &mut x))? };
            let reading = queue.enqueue(cmd::download(&x))?;
            assert!(!done.wait_timeout(Duration::from_millis(300))?);
            let all = (done, reading, x, endless, queue);
            if drops {
                drop(all)
            } else {
                std::mem::forget(all)
            }
            println!("the kernel does not end");
            Ok(())
        });
        assert!(Child::is_this_process() || output.contains("the kernel does not end"));
    }
}

#[test]
fn a_timeout_on_a_command_that_then_ends_changes_nothing() -> cl::Result<()> {
    let (queue, start) = (queue(), Instant::now());
    let mut buffer = queue.zeros::<u8>(1 << 20)?;
    while queue.enqueue(cmd::fill(&mut buffer, 1))?.wait_timeout(Duration::ZERO)?
        && start.elapsed().as_millis() < 100
    {}
    queue.finish()?;
    let last = queue.enqueue(cmd::fill(&mut buffer, 2))?;
    drop(queue);
    assert!(last.is_complete()?);
    Ok(())
}

/// Runs `work` in a forked child, and asserts that it exits with `STATUS` within seconds.
#[cfg(unix)]
#[track_caller]
fn in_a_fork(work: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: the child only runs `work`, and exits.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(20);
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                libc::_exit(if outcome.is_ok() { STATUS } else { 1 })
            }
            child => libc::waitpid(child, &raw mut status, 0),
        }
    };
    assert_eq!(status, STATUS << 8);
}

#[test]
#[cfg(unix)]
fn a_forked_child_gets_errors_and_can_drop_everything() {
    use cl::ErrorKind;
    use cl_tests::assert_error;

    Child::new().run(|| {
        let queue = queue();
        let program = queue.context().build("kernel void nothing(int n) {}")?;
        let (kernel, mut x) = (program.kernel("nothing")?, queue.upload(&[1, 2])?);
        let pinned = cl::Pinned::<u8>::zeros(queue.context(), 1)?;
        let big = queue.filled(1u8, 1 << 22)?;
        let pending = queue.enqueue(cmd::download(&big))?;
        in_a_fork(|| {
            let refused =
                |result: cl::Result<()>| assert_error(result, ErrorKind::NoDriver, &["fork"]);
            refused(queue.download(&x).map(drop));
            refused(queue.fill(&mut x, 3));
            // SAFETY: the kernel does nothing.
            refused(unsafe { queue.launch(&kernel, 1, (1,)) });
            refused(queue.finish());
            refused(pending.event().wait());
            refused(pending.event().on_complete(drop));
            refused(pinned.host().map(drop));
            refused(queue.zeros::<u8>(1).map(drop));
            refused(queue.context().build("").map(drop));
            refused(queue.device().max_compute_units().map(drop));
            refused(Queue::auto().map(drop));
        });
        let mut all = Some((pending, big, pinned, kernel, program, x, queue));
        in_a_fork(|| drop(all.take()));
        let (pending, .., x, queue) = all.unwrap();
        assert_eq!((queue.download(&x)?, pending.wait()?[9]), (vec![1, 2], 1));
        Ok(())
    });
}

#[test]
fn a_queue_can_live_in_a_thread_local() {
    thread_local!(static QUEUE: OnceCell<Queue> = const { OnceCell::new() });
    Child::new().run(|| {
        let download = |cell: &OnceCell<Queue>| {
            let queue = cell.get_or_init(queue);
            queue.download(&queue.zeros::<u8>(1)?)
        };
        assert_eq!(thread::spawn(move || QUEUE.with(download)).join().unwrap()?, [0]);
        Ok(())
    });
}
