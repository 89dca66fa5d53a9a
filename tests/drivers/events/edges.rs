//! The ends of threads and of the process.

use std::{cell::RefCell, process, sync::mpsc, thread, time::Duration};

use cl::{Pending, Pinned, prelude::*};
use cl_tests::{Child, Driver, queue, require, under_wine};

use super::{SOURCE, add, add_kernel, hold, receive};

/// Exits are races, so each is tried several times. `CL_TEST_EXITS` asks for more.
fn assert_exits_cleanly(body: impl Fn(usize) -> cl::Result<()>) {
    let runs = std::env::var("CL_TEST_EXITS").map_or(2, |runs| runs.parse().unwrap());
    for run in 0..runs {
        // With a cache, only the first run would be compiling when it exits.
        let child = Child::new().env("POCL_KERNEL_CACHE", "0").env("OPENCL_CACHE", "0");
        if let Some(ended) = child.limit(Duration::from_secs(180)).spawn(|| body(run)).wait() {
            assert_eq!(ended.status.code(), Some(42), "run {run}: {ended:?}");
        }
    }
}

#[test]
fn the_process_exits_with_a_first_launch_and_closures_in_flight() {
    assert_exits_cleanly(|run| {
        let queue = queue();
        let kernel = queue.context().build(SOURCE)?.kernel("add")?;
        let mut buffer = queue.zeros(1024)?;
        for _ in 0..20 {
            let added = queue.enqueue(add(&kernel, &mut buffer, 1))?;
            if run % 2 == 1 {
                let queue = queue.clone();
                added.on_complete(move |_| drop(queue.marker()))?;
            }
        }
        let _pending = queue.enqueue(cmd::download(&buffer))?;
        process::exit(42)
    });
}

#[test]
fn the_process_exits_from_a_closure_while_another_blocks() {
    assert_exits_cleanly(|_| {
        let queue = queue();
        let (marker, (_sender, never)) = (queue.marker()?, mpsc::channel::<()>());
        marker.on_complete(move |_| _ = never.recv())?;
        marker.on_complete(|_| process::exit(42))?;
        loop {
            thread::park();
        }
    });
}

type Objects = (Queue, Kernel, Buffer<u32>, Pinned<u32>, Pending<Vec<u32>>);

thread_local! {
    static LOCAL: RefCell<Option<Objects>> = const { RefCell::new(None) };
}

/// The local is older than any of the driver's or ours, so it is destroyed after them.
fn leave_work_in_a_local() -> cl::Result<Event> {
    LOCAL.take();
    let queue = queue();
    let (kernel, mut buffer) = (add_kernel(&queue)?, queue.zeros(64)?);
    let mut pinned = Pinned::zeros(queue.context(), 64)?;
    let added = queue.enqueue(add(&kernel, &mut buffer, 1))?;
    queue.submit(cmd::read(&buffer, &mut pinned))?;
    let pending = queue.enqueue(cmd::download(&buffer))?;
    LOCAL.set(Some((queue, kernel, buffer, pinned, pending)));
    Ok(added)
}

#[test]
fn objects_are_dropped_in_thread_local_destructors() {
    require!(Driver::current() != Driver::Oclgrind, "its own thread-local is destroyed first");
    Child::new().run(|| {
        for _ in 0..3 {
            assert!(thread::spawn(leave_work_in_a_local).join().unwrap()?.is_complete()?);
        }
        leave_work_in_a_local().map(drop)
    });
}

#[test]
fn a_thread_panics_with_a_user_event_open() -> cl::Result<()> {
    let (queue, (sender, outcomes)) = (queue(), mpsc::channel());
    let panicked = thread::spawn(move || {
        let _go = hold(&queue).unwrap();
        queue.marker().unwrap().on_complete(move |outcome| sender.send(outcome).unwrap()).unwrap();
        panic!("on purpose");
    });
    assert!(panicked.join().is_err() && receive(&outcomes).is_err());
    Ok(())
}

#[test]
fn an_out_of_order_queue_can_be_dropped_while_the_driver_still_has_a_hand_on_it() {
    require!(!under_wine(), "Wine has no destructor callbacks");
    /// Keeps the driver's thread in a command that has completed.
    extern "system" fn linger(_: cl::sys::cl_event, _: i32, _: *mut std::ffi::c_void) {
        thread::sleep(Duration::from_millis(3));
    }
    require!(Driver::current() == Driver::Intel, "a fault of Intel's");
    Child::new().run(|| {
        let plain = queue();

        // Each round could cost the driver a thread.
        for _ in 0..64 {
            let builder = Queue::builder(plain.context(), plain.device());
            let queue = builder.out_of_order(true).build()?;
            let buffer = Buffer::builder(&queue).host_backed().upload(&[7u8])?;
            let read = queue.enqueue(cmd::download(&buffer))?;
            // SAFETY: the event is valid, and the callback touches nothing.
            unsafe {
                let (event, none) = (read.event().as_raw(), std::ptr::null_mut());
                cl::sys::clSetEventCallback(event, cl::sys::CL_COMPLETE, Some(linger), none);
            }
            assert!(read.event().wait_timeout(Duration::from_secs(20))?);
            assert_eq!(read.wait()?, [7]);
        }
        Ok(())
    });
}
