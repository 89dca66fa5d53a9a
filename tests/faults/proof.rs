//! No wait succeeds, and no data reaches the host, after a command that it rests on has failed.
//!
//! The shim fails that one command only. Every later one runs, and reports success.

use std::{sync::mpsc, time::Duration};

use cl::{ErrorKind, Pinned, Result, prelude::*};
use cl_tests::{assert_error, queue, shim};

type Way = fn(&Queue, &Buffer<u32>) -> Result<()>;

/// Each way for the host to learn of a buffer's contents, or that they are ready.
const WAYS: [(&str, Way); 11] = [
    ("download", |queue, buffer| queue.download(buffer).map(drop)),
    ("map", |queue, buffer| queue.map(buffer).map(drop)),
    ("pending", |queue, buffer| queue.enqueue(cmd::download(buffer))?.wait().map(drop)),
    ("future", |queue, buffer| pollster::block_on(queue.enqueue(cmd::download(buffer))?).map(drop)),
    ("timeout", |queue, buffer| copied(queue, buffer)?.wait_timeout(Duration::MAX).map(drop)),
    ("polling", |queue, buffer| {
        let event = copied(queue, buffer)?;
        while !event.is_complete()? {}
        Ok(())
    }),
    ("closure", |queue, buffer| {
        let (sender, receiver) = mpsc::channel();
        copied(queue, buffer)?.on_complete(move |outcome| sender.send(outcome).unwrap())?;
        receiver.recv().unwrap()
    }),
    ("finish", |queue, buffer| queue.duplicate(buffer).and_then(|_| queue.finish())),
    ("pinned", |queue, buffer| {
        let mut pinned = Pinned::zeros(queue.context(), buffer.len())?;
        queue.submit(cmd::read(buffer, &mut pinned))?;
        pinned.host().map(drop)
    }),
    ("scope", |queue, buffer| {
        let mut host = [0; 4];
        cl::scope(|scope| queue.submit(cmd::read(buffer, scope.lend_mut(&mut host))))
    }),
    ("stream", |queue, buffer| {
        let mut stream = queue.stream();
        let _reading = stream.then(cmd::download(buffer))?;
        stream.then(cmd::marker())?;
        stream.wait()
    }),
];

fn copied(queue: &Queue, buffer: &Buffer<u32>) -> Result<Event> {
    // SAFETY: the copy writes all of it.
    queue.enqueue(cmd::copy(buffer, &mut unsafe { queue.uninit(buffer.len()) }?))
}

/// A queue of the same context. It is in order if the driver has no other kind.
fn sibling(queue: &Queue, out_of_order: bool) -> Result<Queue> {
    let builder = Queue::builder(queue.context(), queue.device());
    builder.clone().out_of_order(out_of_order).build().or_else(|_| builder.build())
}

#[test]
fn a_failure_is_seen_by_each_way_to_wait_and_through_other_queues() {
    shim::run(|shim| {
        for (name, way) in WAYS {
            for (out_of_order, other_queues) in [(false, 0), (true, 0), (false, 2), (true, 2)] {
                let mut queue = sibling(&queue(), out_of_order)?;
                shim.fail_command("clEnqueueFillBuffer");
                let mut buffer = queue.filled(7u32, 4)?;
                // Earlier queues and buffers stay, since dropping or reusing one finds the failure.
                let mut earlier = vec![];
                for _ in 0..other_queues {
                    let next = sibling(&queue, out_of_order)?;
                    let copy = next.duplicate(&buffer)?;
                    earlier.push((queue, buffer));
                    (queue, buffer) = (next, copy);
                }
                let outcome = way(&queue, &buffer).map_err(|error| error.kind());
                let case = format!("{name}, out of order: {out_of_order}, {other_queues} queues");
                assert_eq!(outcome, Err(ErrorKind::CommandFailed), "{case}");
                assert!(queue.context().failure().is_some(), "{case}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_wait_list_and_a_barrier_pass_a_failure_on() {
    shim::run(|shim| {
        for by_barrier in [false, true] {
            let queue = sibling(&queue(), true)?;
            let (mut failed, mut unrelated) = (queue.zeros::<u32>(4)?, queue.zeros::<u32>(4)?);
            shim.fail_command("clEnqueueFillBuffer");
            let first = queue.enqueue(cmd::fill(&mut failed, 1))?;
            let waits = if by_barrier { queue.barrier().map(|()| None)? } else { Some(&first) };
            let second = queue.enqueue(cmd::fill(&mut unrelated, 2).after(waits))?;
            assert_error(second.wait(), ErrorKind::CommandFailed, &["CL_OUT_OF_RESOURCES"]);
        }
        Ok(())
    });
}

#[test]
fn a_failed_step_of_a_replay_is_seen() {
    shim::run(|shim| {
        let queue = queue();
        let (mut a, mut b) = (queue.zeros::<u32>(4)?, queue.zeros::<u32>(4)?);
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut a, 7))?.add(cmd::copy(&a, &mut b))?;
        let commands = recording.finish_emulated()?;
        shim.fail_command("clEnqueueFillBuffer");
        // SAFETY: it has no launch.
        let replayed = queue.enqueue(unsafe { cmd::replay(&commands) })?;
        assert_error(replayed.wait(), ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

#[test]
fn a_failure_is_seen_by_a_host_that_never_waits() {
    shim::run(|shim| {
        let queue = queue();
        shim.fail_command("clEnqueueFillBuffer");
        let mut buffer = queue.zeros::<u32>(1)?;
        let filling = (0..30_000).try_for_each(|value| queue.fill(&mut buffer, value));
        assert_error(filling, ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

#[test]
fn each_thread_sees_a_failure_that_another_is_finding() {
    shim::run(|shim| {
        for _ in 0..30 {
            let queue = queue();
            shim.fail_command("clEnqueueFillBuffer");
            let buffer = queue.filled(7u32, 4)?;
            let events = [(); 4].map(|()| copied(&queue, &buffer).unwrap());
            std::thread::scope(|scope| {
                for event in &events {
                    scope.spawn(|| assert_error(event.wait(), ErrorKind::CommandFailed, &[]));
                }
            });
        }
        Ok(())
    });
}

#[test]
fn a_wide_stage_of_a_stream_costs_each_later_command_one_wait() {
    shim::run(|shim| {
        let queue = sibling(&queue(), true)?;
        let mut tiles: Vec<_> = (0..50).map(|_| queue.zeros::<u32>(4)).collect::<Result<_>>()?;
        let (mut stream, mut others) = (queue.stream(), queue.zeros::<u32>(4)?);
        tiles.iter_mut().try_for_each(|tile| stream.also(cmd::fill(tile, 1)).map(drop))?;
        stream.then(cmd::marker())?;
        let (result, calls) = shim.record(|| stream.also(cmd::fill(&mut others, 2)));
        let fill = calls.iter().find(|call| call.name() == "clEnqueueFillBuffer").unwrap();
        // The marker, and the command that zeroed this buffer.
        assert!(fill.arg("num_events_in_wait_list") <= 2, "{fill:?}");
        result?.wait()?;
        assert!(stream.events().len() == 2 && queue.download(&tiles[49])? == [1; 4]);
        Ok(())
    });
}
