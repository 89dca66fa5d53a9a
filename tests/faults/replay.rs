//! What a replay asks of the driver, and what it does when the driver refuses.

use cl::{CommandBuffer, ErrorKind, Recording, Result, prelude::*, sys};
use cl_tests::{
    Driver, assert_error, queue, require,
    shim::{self, functions},
    supported,
};

/// Three steps, which leave 7 in all three buffers.
fn chain(queue: &Queue) -> Result<(Recording, [Buffer<u32>; 3])> {
    let [mut a, mut b, mut c] = [queue.zeros(4)?, queue.zeros(4)?, queue.zeros(4)?];
    let mut recording = queue.record();
    recording.add(cmd::fill(&mut a, 7))?.add(cmd::copy(&a, &mut b))?.add(cmd::barrier())?;
    recording.add(cmd::copy(&b, &mut c))?;
    Ok((recording, [a, b, c]))
}

fn replay(queue: &Queue, commands: &CommandBuffer) -> Result<()> {
    // SAFETY: no recording here has a launch.
    unsafe { queue.replay(commands) }
}

fn has_command_buffers() -> bool {
    matches!(Driver::current(), Driver::Pocl7 | Driver::Intel)
}

#[test]
fn on_nvidia_an_emulated_replay_makes_only_its_own_calls_and_no_event() {
    shim::run(|shim| {
        shim.pose_as_nvidia();
        let queue = queue();
        let (recording, [.., last]) = chain(&queue)?;
        let frame = recording.finish_emulated()?;
        let (result, calls) = shim.record(|| replay(&queue, &frame));
        result?;
        let seen: Vec<_> = calls.iter().map(|call| (call.name(), call.arg("event"))).collect();
        let copy = ("clEnqueueCopyBuffer", 0);
        assert_eq!(seen, [("clEnqueueFillBuffer", 0), copy, copy]);

        // SAFETY: there is no launch.
        let (event, calls) = shim.record(|| queue.enqueue(unsafe { cmd::replay(&frame) }));
        let with_event: Vec<_> = calls.iter().map(|call| call.arg("event") != 0).collect();
        assert_eq!(with_event, [false, false, true]);
        event?.wait()?;
        assert_eq!(queue.download(&last)?, [7; 4]);
        Ok(())
    });
}

#[test]
fn a_native_replay_is_one_call() {
    shim::run(|shim| {
        let queue = queue();
        require!(has_command_buffers(), "no command buffers of revision 0.9.5");
        let (recording, [.., last]) = chain(&queue)?;
        let frame = recording.finish()?;
        let (result, calls) = shim.record(|| replay(&queue, &frame));
        result?;
        let seen: Vec<_> = calls.iter().map(|call| call.name()).collect();
        assert_eq!(seen, ["clEnqueueCommandBufferKHR"]);
        assert_eq!(queue.download(&last)?, [7; 4]);

        // Whoever has the handle can enqueue unseen, so the queue no longer counts as idle.
        assert!(frame.as_raw().is_some());
        let (result, calls) = shim.record(|| queue.finish());
        result?;
        assert!(calls.iter().any(|call| call.name() == "clEnqueueMarkerWithWaitList"));
        Ok(())
    });
}

#[test]
fn out_of_order_only_conflicts_and_barriers_make_a_step_wait() {
    shim::run(|shim| {
        let plain = queue();
        let queue =
            supported!(Queue::builder(plain.context(), plain.device()).out_of_order(true).build());
        let [mut a, mut b, mut c] = [queue.zeros::<u32>(4)?, queue.zeros(4)?, queue.zeros(4)?];
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut a, 1))?.add(cmd::fill(&mut b, 2))?;
        recording.add(cmd::copy(&a, &mut b))?.add(cmd::barrier())?.add(cmd::fill(&mut c, 3))?;
        let frame = recording.finish_emulated()?;
        [&mut a, &mut b, &mut c]
            .into_iter()
            .try_for_each(|buffer| queue.enqueue(cmd::fill(buffer, 0))?.wait())?;

        let (result, calls) = shim.record(|| replay(&queue, &frame));
        result?;
        let commands = calls.iter().filter(|call| call.name().starts_with("clEnqueue"));
        let waits: Vec<_> = commands.map(|call| call.arg("num_events_in_wait_list")).collect();
        assert_eq!(waits, [0, 0, 2, 1]);
        assert_eq!((queue.download(&b)?, queue.download(&c)?), (vec![1; 4], vec![3; 4]));
        Ok(())
    });
}

#[test]
fn each_step_of_a_replay_counts_towards_the_queues_backlog() {
    shim::run(|shim| {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(1)?;
        let mut recording = queue.record();
        (1..=500).try_for_each(|value| recording.add(cmd::fill(&mut buffer, value)).map(drop))?;
        let frame = recording.finish()?;
        let flushes = shim.count("clFlush");
        (0..10).try_for_each(|_| replay(&queue, &frame))?;
        assert!(shim.count("clFlush") > flushes);
        assert_eq!(queue.download(&buffer)?, [500]);
        Ok(())
    });
}

#[test]
fn a_replay_that_is_refused_at_once_can_be_tried_again() {
    shim::run(|shim| {
        let queue = queue();
        let (recording, [.., last]) = chain(&queue)?;
        let frame = recording.finish()?;
        let first =
            if frame.is_native() { "clEnqueueCommandBufferKHR" } else { "clEnqueueFillBuffer" };
        shim.fail(first, sys::CL_INVALID_VALUE);
        assert_error(replay(&queue, &frame), ErrorKind::Driver, &[first]);
        shim.reset();
        assert_eq!(queue.download(&last)?, [0; 4]);
        replay(&queue, &frame)?;
        assert_eq!(queue.download(&last)?, [7; 4]);
        Ok(())
    });
}

#[test]
fn a_replay_that_is_refused_half_way_poisons_the_context() {
    shim::run(|shim| {
        for (out_of_order, marker_fails) in
            [(false, false), (false, true), (true, false), (true, true)]
        {
            let plain = queue();
            let builder = Queue::builder(plain.context(), plain.device());
            let Ok(queue) = builder.out_of_order(out_of_order).build() else { continue };
            let (recording, [first, ..]) = chain(&queue)?;
            let frame = recording.finish_emulated()?;
            // With something to free, a lack of memory leads to a second try.
            drop(queue.zeros::<u8>(100)?);
            shim.replace(|_: functions::clEnqueueCopyBuffer| sys::CL_OUT_OF_RESOURCES);
            if marker_fails {
                shim.replace(|_: functions::clEnqueueMarkerWithWaitList| sys::CL_OUT_OF_RESOURCES);
            }
            let fills = shim.count("clEnqueueFillBuffer");
            // SAFETY: there is no launch.
            let result = queue.enqueue(unsafe { cmd::replay(&frame) });
            let words = ["half-way", "clEnqueueCopyBuffer"];
            assert_error(result, ErrorKind::CommandFailed, &words);
            shim.reset();
            assert_error(queue.download(&first), ErrorKind::CommandFailed, &words);
            assert_error(replay(&queue, &frame), ErrorKind::CommandFailed, &words);
            assert_eq!(shim.count("clEnqueueFillBuffer"), fills + 1);
        }
        Ok(())
    });
}

#[test]
fn a_wide_stage_of_a_replay_costs_each_later_step_one_wait() {
    shim::run(|shim| {
        let plain = queue();
        let builder = Queue::builder(plain.context(), plain.device()).out_of_order(true);
        let queue = supported!(builder.build());
        let pairs = (0..20).map(|_| Ok([queue.zeros::<u32>(4)?, queue.zeros(4)?]));
        let (mut pairs, mut recording) = (pairs.collect::<Result<Vec<_>>>()?, queue.record());
        for [from, _] in &mut pairs {
            recording.add(cmd::fill(from, 7))?;
        }
        for [from, to] in &mut pairs {
            recording.add(cmd::copy(&*from, to))?;
        }
        let frame = recording.finish_emulated()?;
        let (result, calls) = shim.record(|| replay(&queue, &frame));
        result?;
        let copies = calls.iter().filter(|call| call.name() == "clEnqueueCopyBuffer");
        assert_eq!(Vec::from_iter(copies.map(|it| it.arg("num_events_in_wait_list"))), [1; 20]);
        for [_, to] in &pairs {
            assert_eq!(queue.download(to)?, [7; 4]);
        }
        Ok(())
    });
}

#[test]
fn a_step_that_lacks_memory_is_tried_again_alone() {
    shim::run(|shim| {
        let queue = queue();
        let (recording, [.., last]) = chain(&queue)?;
        let frame = recording.finish_emulated()?;
        drop(queue.zeros::<u8>(100)?);
        let fills = shim.count("clEnqueueFillBuffer");
        shim.fail_nth("clEnqueueCopyBuffer", 1, sys::CL_MEM_OBJECT_ALLOCATION_FAILURE);
        replay(&queue, &frame)?;
        assert_eq!((shim.failed_calls().len(), shim.count("clEnqueueFillBuffer")), (1, fills + 1));
        assert_eq!(queue.download(&last)?, [7; 4]);
        Ok(())
    });
}

#[test]
fn what_the_driver_will_not_record_goes_through_the_queue() {
    shim::run(|shim| {
        let queue = queue();
        require!(has_command_buffers(), "no command buffers of revision 0.9.5");
        let goes_through_the_queue = || {
            let (recording, [.., last]) = chain(&queue)?;
            let frame = recording.finish()?;
            assert!(!frame.is_native());
            replay(&queue, &frame)?;
            assert_eq!(queue.download(&last)?, [7; 4]);
            shim.reset();
            cl::Result::Ok(())
        };
        for function in
            ["clCreateCommandBufferKHR", "clCommandCopyBufferKHR", "clFinalizeCommandBufferKHR"]
        {
            shim.fail(function, sys::CL_INVALID_OPERATION);
            goes_through_the_queue()?;
        }
        let required = sys::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR;
        shim.reply(required, sys::CL_QUEUE_PROFILING_ENABLE.to_ne_bytes());
        goes_through_the_queue()?;
        if Driver::current() == Driver::Pocl7 {
            // Its revision would refuse a replay while the previous one is pending.
            shim.reply(sys::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR, 0u64.to_ne_bytes());
            goes_through_the_queue()?;
        }
        Ok(())
    });
}
