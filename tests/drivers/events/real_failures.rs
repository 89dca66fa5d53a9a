//! Faults that a real driver shows with no help from the shim.

use std::{sync::Barrier, thread, time::Duration};

use cl::{ErrorKind, UserEvent, prelude::*, sys};
use cl_tests::{Child, Driver, assert_error, queue, require, supported};

/// PoCL compiles a kernel at its first launch, and that fails where it finds no linker.
fn after_a_failed_launch(check: fn(&Queue, &Kernel, &mut Buffer<u32>) -> cl::Result<Vec<u32>>) {
    require!(Driver::current() == Driver::Pocl7, "only PoCL 7 fails a launch for want of a linker");
    let cache = tempfile::tempdir().unwrap();
    Child::new().env("PATH", "/nonexistent").env("POCL_CACHE_DIR", cache.path()).run(|| {
        let queue = queue();
        let seven = queue.context().build("kernel void seven(global uint *x) { *x = 7; }")?;
        let result = check(&queue, &seven.kernel("seven")?, &mut queue.upload(&[0])?);
        assert_error(result, ErrorKind::CommandFailed, &[]);
        assert_error(queue.finish(), ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

/// Long enough for the launch to have failed, after which PoCL runs later commands as usual.
const OTHER_WORK: Duration = Duration::from_secs(2);

#[test]
fn a_plain_launch_that_fails_late_gives_no_old_data() {
    after_a_failed_launch(|queue, kernel, x| {
        // SAFETY: one work-item, which writes the one element.
        unsafe { queue.launch(kernel, 1, &mut *x)? };
        thread::sleep(OTHER_WORK);
        queue.download(x)
    });
}

#[test]
fn a_launch_in_a_stream_that_fails_late_gives_no_old_data() {
    after_a_failed_launch(|queue, kernel, x| {
        let mut stream = queue.stream();
        // SAFETY: one work-item, which writes the one element.
        unsafe { stream.then(cmd::launch(kernel, 1, &mut *x))? };
        thread::sleep(OTHER_WORK);
        stream.then(cmd::download(x))?.wait()
    });
}

#[test]
fn an_empty_command_keeps_its_wait_list() -> cl::Result<()> {
    let queue = queue();
    let (mut empty, go) = (queue.zeros::<u32>(0)?, UserEvent::new(queue.context())?);
    // SAFETY: nothing is released through a raw handle.
    queue.submit(cmd::fill(&mut empty, 1).after([unsafe { go.as_event() }]))?;
    let next = queue.marker()?;
    assert!(!next.wait_timeout(super::MOMENT)?);
    go.complete()?;
    next.wait()
}

#[test]
fn threads_can_wait_on_out_of_order_queues_together() {
    Child::new().run(|| {
        let plain = queue();
        let builder = Queue::builder(plain.context(), plain.device()).out_of_order(true);
        let queues = [supported!(builder.clone().build()), builder.build()?];
        let start = Barrier::new(6);
        let work = |thread: usize| {
            let mut buffer = queues[0].zeros::<u32>(256)?;
            start.wait();
            for round in 0..3000 {
                queues[(round + thread) % 2].fill(&mut buffer, round as u32)?;
                let values = queues[(round / 3 + thread) % 2].enqueue(cmd::download(&buffer))?;
                assert_eq!(values.wait()?[0], round as u32);
            }
            Ok::<_, cl::Error>(())
        };
        thread::scope(|scope| (0..6).for_each(|id| _ = scope.spawn(move || work(id).unwrap())));
        Ok(())
    });
}

#[test]
fn a_map_on_a_sub_device_comes_after_the_write_before_it() -> cl::Result<()> {
    let parts = supported!(cl_tests::device().split_equally(1));
    require!(parts.len() > 1, "the device has one compute unit");
    let context = Context::builder(&parts[..2]).build()?;
    let (first, second) = (Queue::new(&context, &parts[0])?, Queue::new(&context, &parts[1])?);
    for round in 0..200 {
        let mut buffer = first.upload(&[1u32; 1024])?;
        drop(first.map(&buffer)?);
        second.write(&mut buffer.slice_mut(..256)?, &[2; 256])?;
        assert_eq!(*second.map(&buffer.slice(..256)?)?, [2; 256], "in round {round}");
    }
    Ok(())
}

#[test]
fn a_barrier_from_another_thread_does_not_hold_up_the_commands_before_it() -> cl::Result<()> {
    let queue = queue();
    let queue =
        supported!(Queue::builder(queue.context(), queue.device()).out_of_order(true).build());
    let mut buffers = (0..100).map(|_| queue.zeros::<u8>(4)).collect::<cl::Result<Vec<_>>>()?;
    for _ in 0..50 {
        let (go, start) = (UserEvent::new(queue.context())?, Barrier::new(2));
        let fills = thread::scope(|threads| {
            let fills = threads.spawn(|| {
                start.wait();
                buffers.iter_mut().map(|it| queue.enqueue(cmd::fill(it, 1))).collect::<Vec<_>>()
            });
            start.wait();
            // SAFETY: nothing is released through a raw handle.
            let barrier = queue.enqueue(cmd::barrier().after([unsafe { go.as_event() }]));
            (fills.join().unwrap(), barrier)
        });
        let (fills, barrier) = (fills.0, fills.1?);
        // Whichever side of the barrier each is on, asking must not block.
        fills.into_iter().try_for_each(|fill| fill?.is_complete().map(drop))?;
        assert!(!barrier.is_complete()?);
        go.complete()?;
        queue.finish()?;
    }
    Ok(())
}

#[test]
fn a_finish_that_fails_beside_a_running_kernel_is_an_error() {
    require!(Driver::current().is_pocl(), "only PoCL touches a failed command's event again");
    Child::new().run(|| {
        let queue = queue();
        let queue = Queue::builder(queue.context(), queue.device()).out_of_order(true).build()?;
        let source = "kernel void slow(global uint *x, uint n) { while (n--) *x = *x * *x + n; }";
        let slow = queue.context().build(source)?.kernel("slow")?;
        let (mut x, mut y) = (queue.zeros::<u32>(1)?, queue.zeros::<u32>(1)?);
        let go = UserEvent::new(queue.context())?;
        // SAFETY: one work-item, which writes the one element. Nothing is released by a raw handle.
        unsafe {
            queue.launch(&slow, 1, (&mut x, 500_000_000u32))?;
            queue.submit(cmd::fill(&mut y, 1).after([go.as_event()]))?;
        }
        thread::scope(|threads| {
            threads.spawn(|| assert_error(queue.finish(), ErrorKind::CommandFailed, &[]));
            thread::sleep(Duration::from_millis(100));
            drop(go);
        });
        Ok(())
    });
}

#[test]
fn the_failure_of_a_foreign_command_on_the_same_queue_is_seen() {
    let survives = [Driver::Intel, Driver::Rusticl].contains(&Driver::current());
    require!(survives, "this driver does not go on after a raw user event has failed");
    Child::new().run(|| {
        let queue = queue();
        let (buffer, mut marker) = (queue.upload(&[1u8; 4])?, std::ptr::null_mut());
        // SAFETY: the handles are valid, the marker's reference is ours, and the user event ends.
        unsafe {
            let go = sys::clCreateUserEvent(queue.context().as_raw(), std::ptr::null_mut());
            sys::clEnqueueMarkerWithWaitList(queue.as_raw(), 1, &raw const go, &raw mut marker);
            let reading =
                queue.enqueue(cmd::download(&buffer).after([&Event::from_raw(marker)?]))?;
            sys::clSetUserEventStatus(go, sys::CL_OUT_OF_RESOURCES);
            assert_error(reading.wait(), ErrorKind::CommandFailed, &[]);
        }
        Ok(())
    });
}
