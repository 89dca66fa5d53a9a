//! Command buffers. Each test runs the driver's own, where there are any, and the emulation.

use std::{thread, time::Duration};

use cl::{
    CommandBuffer, ErrorKind, Local, Recording, Result, UserEvent, flags::CommandQueueProperties,
    prelude::*,
};
use cl_tests::{Driver, assert_error, queue, require, rng, supported, under_wine};

const SOURCE: &str = "
kernel void mix_in(global const uint *from, global uint *to, uint by) {
    size_t i = get_global_id(0);
    to[i] = 3 * to[i] + by * from[i] + 1;
}
kernel void reverse(global uint *x, local uint *tile) {
    size_t i = get_local_id(0);
    tile[i] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}";

const LEN: usize = 64;

fn mix_in(from: u32, to: u32, by: u32) -> u32 {
    to.wrapping_mul(3).wrapping_add(by.wrapping_mul(from)).wrapping_add(1)
}

/// One way to run a test.
pub struct Way {
    pub queue: Queue,
    emulated: bool,
    program: Program,
}

impl Way {
    pub fn finish(&self, recording: Recording) -> Result<CommandBuffer> {
        if self.emulated { recording.finish_emulated() } else { recording.finish() }
    }

    /// Whether what the extension can record has to be native.
    pub fn is_native(&self) -> bool {
        !self.emulated
            && !under_wine()
            && matches!(Driver::current(), Driver::Pocl7 | Driver::Intel)
    }

    pub fn replay(&self, commands: &CommandBuffer) -> Result<()> {
        // SAFETY: no recording here has a launch whose bounds depend on data.
        unsafe { self.queue.replay(commands) }
    }

    pub fn mix_in(&self) -> Result<Kernel> {
        self.program.kernel("mix_in")
    }

    /// A command buffer that mixes `from` into `to`.
    fn mixer(&self, from: &Buffer<u32>, to: &mut Buffer<u32>) -> Result<CommandBuffer> {
        let (mut recording, kernel) = (self.queue.record(), self.mix_in()?);
        // SAFETY: one work-item for each element, and the two are equally long.
        recording.add(unsafe { cmd::launch(&kernel, to.len(), (from, to, 1u32)) })?;
        self.finish(recording)
    }
}

/// Runs `test` natively and emulated, on in-order and on out-of-order queues.
pub fn each_way(test: impl Fn(&Way) -> Result<()>) -> Result<()> {
    let first = queue();
    let (context, device) = (first.context(), first.device());
    let program = context.build(SOURCE)?;
    let reorders = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let can_reorder = device.queue_on_host_properties()?.contains(reorders);
    for out_of_order in [false, true].into_iter().filter(|&wanted| can_reorder || !wanted) {
        for emulated in [false, true] {
            println!("out of order: {out_of_order}, emulated: {emulated}");
            let queue = Queue::builder(context, device).out_of_order(out_of_order).build()?;
            test(&Way { queue, emulated, program: program.clone() })?;
        }
    }
    Ok(())
}

#[test]
fn inputs_are_written_and_outputs_read_between_replays() -> Result<()> {
    each_way(|way| {
        let queue = &way.queue;
        let (mut input, mut output) = (queue.zeros(LEN)?, queue.zeros(LEN)?);
        let frame = way.mixer(&input, &mut output)?;
        assert_eq!(frame.is_native(), way.is_native());
        assert_eq!(frame.as_raw().is_some(), way.is_native());
        let mut expected = 0;
        for value in 1..5 {
            assert_eq!(queue.download(&output)?, [expected; LEN]);
            queue.write(&mut input, &[value; LEN])?;
            way.replay(&frame)?;
            expected = mix_in(value, expected, 1);
        }
        assert_eq!(queue.download(&output)?, [expected; LEN]);
        Ok(())
    })
}

#[test]
fn random_recordings_match_the_host() -> Result<()> {
    each_way(|way| {
        let (queue, kernel, mut rng) = (&way.queue, way.mix_in()?, rng());
        for _ in 0..4 {
            let mut host: [Vec<u32>; 5] = [(); 5].map(|()| (0..LEN).map(|_| rng.u32(..)).collect());
            let mut buffers: Vec<_> =
                host.iter().map(|data| queue.upload(data)).collect::<Result<_>>()?;
            let plan: Vec<_> = (0..24)
                .map(|_| {
                    let from = rng.usize(..5);
                    let pair = [from, (from + rng.usize(1..5)) % 5];
                    (rng.u8(..8), pair, rng.usize(..LEN), rng.u32(..))
                })
                .collect();

            let mut recording = queue.record();
            for &(kind, pair, start, value) in &plan {
                let [from, to] = buffers.get_disjoint_mut(pair).unwrap();
                match kind {
                    0 => recording.add(cmd::barrier()),
                    1 => recording.add(cmd::fill(&mut to.slice_mut(start..)?, value)),
                    2 => recording
                        .add(cmd::copy(&from.slice(..LEN - start)?, &mut to.slice_mut(start..)?)),
                    // SAFETY: one work-item for each element.
                    _ => recording.add(unsafe { cmd::launch(&kernel, LEN, (&*from, to, value)) }),
                }?;
            }
            let frame = way.finish(recording)?;

            for _ in 0..3 {
                way.replay(&frame)?;
                for &(kind, pair, start, value) in &plan {
                    let [from, to] = host.get_disjoint_mut(pair).unwrap();
                    match kind {
                        0 => {}
                        1 => to[start..].fill(value),
                        2 => to[start..].copy_from_slice(&from[..LEN - start]),
                        _ => (0..LEN).for_each(|i| to[i] = mix_in(from[i], to[i], value)),
                    }
                }
            }
            for (buffer, expected) in buffers.iter().zip(&host) {
                assert_eq!(&queue.download(buffer)?, expected, "{frame:?}");
            }
        }
        Ok(())
    })
}

#[test]
fn views_local_memory_ranges_and_odd_fills_are_recorded() -> Result<()> {
    each_way(|way| {
        let (queue, reverse) = (&way.queue, way.program.kernel("reverse")?);
        let start = queue.device().mem_base_addr_align()? as usize / 32;
        let mut expected: Vec<u32> = (0..start as u32 + 12).collect();
        let mut numbers = queue.upload(&expected)?;
        let mut triples = queue.zeros::<[u8; 3]>(11)?;

        let mut recording = queue.record();
        let range = NdRange::new(8).local(4).offset(4);
        let args = (numbers.slice_mut(start..)?, Local::<u32>::new(4));
        // SAFETY: work-items 4 to 11 of a view of 12, and a tile for each group of 4.
        recording.add(unsafe { cmd::launch(&reverse, range, args) })?;
        recording.add(cmd::fill(&mut triples, [1, 2, 3]))?;
        let frame = way.finish(recording)?;
        assert_eq!(frame.is_native(), way.is_native());

        way.replay(&frame)?;
        expected[start + 4..].chunks_mut(4).for_each(<[u32]>::reverse);
        assert_eq!(queue.download(&numbers)?, expected);
        assert_eq!(queue.download(&triples)?, [[1, 2, 3]; 11]);
        Ok(())
    })
}

#[test]
fn later_launches_of_its_kernel_do_not_change_it() -> Result<()> {
    each_way(|way| {
        let queue = &way.queue;
        let ones = queue.filled(1, LEN)?;
        let (mut recorded, mut other) = (queue.zeros(LEN)?, queue.zeros::<u32>(LEN)?);
        let frame = way.mixer(&ones, &mut recorded)?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&way.mix_in()?, LEN, (&ones, &mut other, 100u32))? };
        way.replay(&frame)?;
        assert_eq!(queue.download(&recorded)?, [2; LEN]);
        assert_eq!(queue.download(&other)?, [101; LEN]);
        Ok(())
    })
}

#[test]
fn its_memory_is_neither_freed_nor_pooled() -> Result<()> {
    each_way(|way| {
        let (queue, context) = (&way.queue, way.queue.context());
        context.trim();
        let (input, mut output) = (queue.filled(7, LEN)?, queue.zeros(LEN)?);
        let frame = way.mixer(&input, &mut output)?;
        drop(input);
        assert_eq!(context.pooled_bytes(), 0);
        let _same_size = queue.filled(9u32, LEN)?;
        way.replay(&frame)?;
        drop(frame);
        assert_eq!(context.pooled_bytes(), 4 * LEN);
        let _reusing = queue.filled(9u32, LEN)?;
        assert_eq!(queue.download(&output)?, [8; LEN]);
        Ok(())
    })
}

#[test]
fn it_can_be_dropped_with_its_memory_while_it_runs() -> Result<()> {
    let len = if Driver::current() == Driver::Oclgrind { LEN } else { 1 << 20 };
    each_way(|way| {
        way.queue.context().set_pool_limit(0);
        let mut output = way.queue.zeros(len)?;
        let frame = way.mixer(&way.queue.filled(7, len)?, &mut output)?;
        (0..8).try_for_each(|_| way.replay(&frame))?;
        drop(frame);
        let expected = (0..8).fold(0, |to, _| mix_in(7, to, 1));
        assert!(way.queue.download(&output)?.iter().all(|&value| value == expected));
        Ok(())
    })
}

#[test]
fn replays_pile_up_behind_a_wait_list_without_blocking() -> Result<()> {
    each_way(|way| {
        let queue = &way.queue;
        let mut output = queue.zeros(LEN)?;
        let frame = way.mixer(&queue.filled(5, LEN)?, &mut output)?;
        let start = UserEvent::new(queue.context())?;
        // SAFETY: the launch stays in bounds, nothing raw is released, and `start` ends below.
        let first = queue.enqueue(unsafe { cmd::replay(&frame).after([start.as_event()]) })?;
        (0..3).try_for_each(|_| way.replay(&frame))?;
        drop(frame);
        assert!(!first.wait_timeout(Duration::from_millis(5))?);
        start.complete()?;
        first.wait()?;
        assert_eq!(queue.download(&output)?, [(0..4).fold(0, |to, _| mix_in(5, to, 1)); LEN]);
        Ok(())
    })
}

#[test]
fn a_replay_behind_a_failed_event_fails() -> Result<()> {
    for emulated in [false, true] {
        let queue = queue();
        let (mut a, mut b) = (queue.zeros::<u32>(LEN)?, queue.zeros::<u32>(LEN)?);
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut a, 1))?.add(cmd::copy(&a, &mut b))?;
        let frame = if emulated { recording.finish_emulated() } else { recording.finish() }?;
        let start = UserEvent::new(queue.context())?;
        // SAFETY: there is no launch, nothing raw is released, and `start` ends below.
        let event = queue.enqueue(unsafe { cmd::replay(&frame).after([start.as_event()]) })?;
        start.fail(cl::ErrorCode::OUT_OF_RESOURCES)?;
        assert_error(event.wait(), ErrorKind::CommandFailed, &[]);
        assert_error(queue.download(&b), ErrorKind::CommandFailed, &[]);
    }
    Ok(())
}

#[test]
fn a_replay_follows_the_one_before_even_without_memory_in_common() -> Result<()> {
    each_way(|way| {
        let other = Queue::new(way.queue.context(), way.queue.device())?;
        let empty = way.finish(way.queue.record())?;
        let start = UserEvent::new(other.context())?;
        // SAFETY: there is no launch, nothing raw is released, and `start` ends below.
        let second = unsafe {
            way.queue.submit(cmd::replay(&empty).after([start.as_event()]))?;
            other.enqueue(cmd::replay(&empty))?
        };
        assert!(!second.wait_timeout(Duration::from_millis(5))?);
        start.complete()?;
        second.wait()
    })
}

#[test]
fn queues_and_threads_share_one() -> Result<()> {
    each_way(|way| {
        let queue = &way.queue;
        let mut output = queue.zeros(1 << 14)?;
        let frame = way.mixer(&queue.filled(5, output.len())?, &mut output)?;
        let other = Queue::new(queue.context(), queue.device())?;
        thread::scope(|scope| {
            for queue in [queue, queue, &other] {
                // SAFETY: the launch stays in bounds.
                scope.spawn(|| (0..20).for_each(|_| unsafe { queue.replay(&frame).unwrap() }));
            }
        });
        let expected = (0..60).fold(0, |to, _| mix_in(5, to, 1));
        assert!(queue.download(&output)?.iter().all(|&value| value == expected));
        Ok(())
    })
}

#[test]
fn it_is_a_stage_of_a_stream() -> Result<()> {
    each_way(|way| {
        let (mut input, mut output) = (way.queue.zeros(2)?, way.queue.zeros(2)?);
        let frame = way.mixer(&input, &mut output)?;
        let mut stream = way.queue.stream();
        stream.then(cmd::write(&mut input, vec![10, 20]))?;
        // SAFETY: the launch stays in bounds.
        stream.then(unsafe { cmd::replay(&frame) })?;
        let result = stream.then(cmd::download(&output))?;
        stream.wait()?;
        assert_eq!(result.wait()?, [11, 21]);
        Ok(())
    })
}

#[test]
fn a_host_view_in_the_way_refuses_all_of_it() -> Result<()> {
    each_way(|way| {
        let queue = &way.queue;
        let (mut input, mut output) = (queue.upload(&[1, 2])?, queue.zeros::<i32>(2)?);
        let mut untouched = queue.zeros::<i32>(2)?;
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut untouched, 9))?.add(cmd::copy(&input, &mut output))?;
        let frame = way.finish(recording)?;

        let reading_output = queue.map(&output)?;
        assert_error(way.replay(&frame), ErrorKind::InUse, &["reading"]);
        drop(reading_output);
        let writing_input = queue.map_mut(&mut input)?;
        assert_error(way.replay(&frame), ErrorKind::InUse, &["writing"]);
        drop(writing_input);
        assert_eq!(queue.download(&untouched)?, [0, 0]);

        let reading_input = queue.map(&input)?;
        way.replay(&frame)?;
        assert_eq!(queue.download(&output)?, *reading_input);
        Ok(())
    })
}

#[test]
fn a_refused_command_leaves_the_recording_as_it_was() -> Result<()> {
    each_way(|way| {
        let foreign = &mut queue().zeros::<u32>(LEN)?;
        let (queue, kernel) = (&way.queue, way.mix_in()?);
        let (mut a, mut b) = (queue.zeros::<u32>(LEN)?, queue.zeros::<u32>(LEN)?);
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut a, 4))?;
        let before = format!("{recording:?}");

        let short = a.slice(1..)?;
        assert_error(recording.add(cmd::copy(&short, &mut b)), ErrorKind::OutOfBounds, &["63"]);
        assert_error(recording.add(cmd::copy(foreign, &mut b)), ErrorKind::WrongContext, &[]);
        assert_error(recording.add(cmd::fill(foreign, 1)), ErrorKind::WrongContext, &[]);
        // SAFETY: both are refused.
        unsafe {
            let wrong_type = cmd::launch(&kernel, LEN, (&a, &mut b, 1.0f32));
            assert_error(recording.add(wrong_type), ErrorKind::Argument, &["by"]);
            let huge_groups = NdRange::new(1 << 20).local(1 << 20);
            let wrong_range = cmd::launch(&kernel, huge_groups, (&a, &mut b, 1u32));
            assert_error(recording.add(wrong_range), ErrorKind::WorkSize, &[]);
        }
        assert_eq!(format!("{recording:?}"), before);

        way.replay(&way.finish(recording)?)?;
        assert_eq!((queue.download(&a)?, queue.download(&b)?), (vec![4; LEN], vec![0; LEN]));
        Ok(())
    })
}

#[test]
fn commands_that_do_nothing_are_recorded_as_nothing() -> Result<()> {
    each_way(|way| {
        let (empty, mut kept) = (way.queue.zeros::<u32>(0)?, way.queue.upload(&[5u32])?);
        let mut recording = way.queue.record();
        recording.add(cmd::barrier())?.add(cmd::copy(&empty, &mut kept.slice_mut(..0)?))?;
        // SAFETY: there is no work-item.
        unsafe { recording.add(cmd::launch(&way.mix_in()?, 0, (&empty, &mut kept, 1u32)))? };
        let frame = way.finish(recording)?;
        way.replay(&frame)?;
        assert_eq!(way.queue.download(&kept)?, [5]);
        Ok(())
    })
}

#[test]
fn it_outlives_its_queue_and_stays_in_its_context() -> Result<()> {
    let recorder = queue();
    let player = Queue::new(recorder.context(), recorder.device())?;
    let mut buffer = recorder.zeros::<u8>(3)?;
    let mut recording = recorder.record();
    recording.add(cmd::fill(&mut buffer, 1))?;
    let frame = recording.finish()?;
    drop(recorder);
    // SAFETY: there is no launch.
    unsafe {
        assert_error(queue().replay(&frame), ErrorKind::WrongContext, &["command buffer"]);
        player.replay(&frame)?;
    }
    assert_eq!(player.download(&buffer)?, [1, 1, 1]);
    Ok(())
}

#[test]
fn it_stays_on_its_device() -> Result<()> {
    let parts = supported!(cl_tests::device().split_equally(1));
    require!(parts.len() > 1, "the device has one compute unit");
    let context = Context::builder(&parts[..2]).build()?;
    let frame = Queue::new(&context, &parts[0])?.record().finish()?;
    // SAFETY: there is no launch.
    let elsewhere = unsafe { Queue::new(&context, &parts[1])?.replay(&frame) };
    assert_error(elsewhere, ErrorKind::InvalidInput, &["recorded for the device"]);
    Ok(())
}

#[test]
fn a_profiling_queue_times_a_replay() -> Result<()> {
    let plain = queue();
    let queue = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    let (mut a, mut b) = (queue.zeros::<u32>(1 << 16)?, queue.zeros::<u32>(1 << 16)?);
    let mut recording = queue.record();
    recording.add(cmd::fill(&mut a, 1))?.add(cmd::copy(&a, &mut b))?;
    let frame = recording.finish()?;
    // SAFETY: there is no launch.
    let event = queue.enqueue(unsafe { cmd::replay(&frame) })?;
    event.wait()?;
    let profile = event.profile()?;
    assert!(profile.queued <= profile.start && profile.start < profile.end, "{profile:?}");
    assert_eq!(queue.download(&b.slice(..2)?)?, [1, 1]);
    Ok(())
}

#[test]
fn a_replays_profile_spans_all_its_commands() -> Result<()> {
    let plain = queue();
    let queue = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    let (mut large, mut small) = (queue.zeros::<u32>(1 << 20)?, queue.zeros::<u32>(1)?);
    let mut recording = queue.record();
    for value in 0..20 {
        recording.add(cmd::fill(&mut large, value))?;
    }
    recording.add(cmd::fill(&mut small, 1))?;
    let commands = recording.finish_emulated()?;
    // SAFETY: there is no launch.
    let replayed = queue.enqueue(unsafe { cmd::replay(&commands) })?;
    let last_alone = queue.enqueue(cmd::fill(&mut small, 1))?;
    queue.finish()?;
    // The times of rusticl 22 are constants.
    let (whole, last) = (replayed.profile()?, last_alone.profile()?);
    assert!(
        whole.run_time() > 2 * last.run_time() || whole.start == last.start,
        "{whole:?} {last:?}"
    );
    Ok(())
}
