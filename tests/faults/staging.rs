//! Staged transfers. Only a discrete device gets them, so the driver poses as one.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use cl::{ErrorKind, image::ImageShape, prelude::*, sys};
use cl_tests::{
    Driver, assert_error, queue, require,
    sample::{noise, round_trip, transfer_sizes},
    shim::{self, Call, Shim},
    transfers::*,
};

const MOST_STAGING: u64 = 48 << 20;

/// NVIDIA's waits are polled.
pub fn pose_as_discrete(shim: &Shim, nvidia: bool) {
    shim.reply(sys::CL_DEVICE_TYPE, sys::CL_DEVICE_TYPE_GPU.to_ne_bytes());
    shim.reply(sys::CL_DEVICE_HOST_UNIFIED_MEMORY, 0u32.to_ne_bytes());
    if nvidia {
        shim.pose_as_nvidia();
    }
}

/// Runs `body` on a discrete device, and again on one whose waits are polled.
fn on_discrete(body: impl Fn(&Shim, Queue) -> cl::Result<()>) {
    require!(Driver::current() != Driver::Remote, "nothing is staged for another machine");
    for nvidia in [false, true] {
        shim::run(|shim| {
            pose_as_discrete(shim, nvidia);
            let queue = queue();
            // Spares would count as staging memory.
            queue.context().set_pool_limit(0);
            body(shim, queue)
        });
    }
}

/// Intel's driver can hang if an out-of-order queue is released without this. `cl` does it there,
/// but not while that driver poses as NVIDIA's.
fn drain(queue: &Queue) {
    // SAFETY: the queue is alive.
    assert_eq!(unsafe { sys::clFinish(queue.as_raw()) }, sys::CL_SUCCESS);
}

fn pinned_bytes(calls: &[Call]) -> u64 {
    let made = calls.iter().filter(|call| call.name() == "clCreateBuffer");
    let pinned = made.filter(|call| call.arg("flags") & sys::CL_MEM_ALLOC_HOST_PTR != 0);
    pinned.map(|call| call.arg("size")).sum()
}

#[test]
fn every_size_arrives_whole_through_bounded_memory() {
    on_discrete(|shim, queue| {
        // A simulator fills one byte at a time.
        let slow = queue.device().name()?.contains("Oclgrind");
        let mut sizes = transfer_sizes().into_iter().filter(|&len| !slow || len < 2 << 20);
        let (result, calls) = shim.record(|| sizes.try_for_each(|len| round_trip(&queue, len, 1)));
        result?;
        assert!((1..=2 * MOST_STAGING).contains(&pinned_bytes(&calls)));
        let transfers = ["clEnqueueReadBuffer", "clEnqueueWriteBuffer"];
        let mut transfers = calls.iter().filter(|call| transfers.contains(&call.name()));
        assert!(transfers.all(|call| call.arg("size") <= 8 << 20));
        queue.finish()?;
        queue.context().trim();
        assert!(shim.live().iter().all(|object| object.kind != "cl_mem"));
        Ok(())
    });
}

#[test]
fn many_threads_share_the_staging_memory() {
    require!(Driver::current() != Driver::Oclgrind, "threads take no turns while it poses");
    on_discrete(|shim, shared| {
        let ((), calls) = shim.record(|| {
            thread::scope(|scope| {
                for seed in 0..16 {
                    let own = Queue::new(shared.context(), shared.device()).unwrap();
                    let queue = if seed % 2 == 0 { shared.clone() } else { own };
                    let sizes = [77, 5_001, 70_001, 2_000_001].into_iter();
                    scope.spawn(move || {
                        sizes.for_each(|len| round_trip(&queue, len, seed).unwrap())
                    });
                }
            });
        });
        // Without the bound, each thread would pin three blocks of 1 MiB. The blocks that these sizes
        // use come to 16 MiB, and one that is not aligned is made twice.
        assert!((1..34 << 20).contains(&pinned_bytes(&calls)));
        Ok(())
    });
}

#[test]
fn chunks_keep_their_order_on_an_out_of_order_queue() {
    require!(Driver::current() != Driver::Rusticl, "rusticl has no out-of-order queues");
    on_discrete(|_, plain| {
        let queue = Queue::builder(plain.context(), plain.device()).out_of_order(true).build()?;
        [5, 70_001, 2_500_001].into_iter().try_for_each(|len| round_trip(&queue, len, 2))?;
        drain(&queue);
        Ok(())
    });
}

#[test]
fn a_transfer_goes_directly_when_nothing_can_be_pinned() {
    on_discrete(|shim, queue| {
        let data = noise(2_500_004, 3);
        let mut buffer = queue.zeros::<u8>(data.len())?;
        // Each transfer tries two sizes of block.
        let refuse = |function, code| (0..2).for_each(|nth| shim.fail_nth(function, nth, code));
        refuse("clCreateBuffer", sys::CL_MEM_OBJECT_ALLOCATION_FAILURE);
        queue.write(&mut buffer, &data)?;
        refuse("clEnqueueMapBuffer", sys::CL_MAP_FAILURE);
        assert!(queue.download(&buffer)? == data);
        assert_eq!(shim.failed_calls().len(), 4);
        assert_eq!(["clEnqueueWriteBuffer", "clEnqueueReadBuffer"].map(|f| shim.count(f)), [1, 1]);
        Ok(())
    });
}

#[test]
fn a_refused_chunk_is_an_error_and_the_next_transfer_works() {
    on_discrete(|shim, queue| {
        let data = noise(2_500_001, 4);
        let mut buffer = queue.zeros::<u8>(data.len())?;
        for chunk in 0..4 {
            shim.fail_nth("clEnqueueWriteBuffer", chunk, sys::CL_INVALID_VALUE);
            assert_error(queue.write(&mut buffer, &data), ErrorKind::Driver, &["WriteBuffer"]);
            shim.fail_nth("clEnqueueReadBuffer", chunk, sys::CL_INVALID_VALUE);
            assert_error(queue.download(&buffer), ErrorKind::Driver, &["ReadBuffer"]);
            round_trip(&queue, data.len(), chunk as u64)?;
        }
        Ok(())
    });
}

#[test]
fn a_chunk_that_fails_after_it_was_accepted_never_reads_as_data() {
    on_discrete(|shim, _| {
        let data = noise(2_500_001, 5);
        // Five chunks go each way. Pinning a block takes commands too, at times that vary.
        let functions = ["clEnqueueWriteBuffer", "clEnqueueReadBuffer"];
        for (function, chunk) in functions.into_iter().flat_map(|f| (0..5).map(move |n| (f, n))) {
            let queue = queue();
            let mut buffer = queue.upload(&data)?;
            queue.finish()?;
            shim.fail_nth_command_of(function, chunk);
            let result = queue.write(&mut buffer, &data).and_then(|()| queue.download(&buffer));
            assert_error(result, ErrorKind::CommandFailed, &[]);
        }
        Ok(())
    });
}

#[test]
fn memory_whose_pinning_failed_is_not_used() {
    on_discrete(|shim, queue| {
        shim.fail_command("clEnqueueMapBuffer");
        assert_error(cl::Pinned::<u8>::zeros(queue.context(), 9), ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

#[test]
fn pinned_memory_moves_without_staging() {
    on_discrete(|shim, queue| {
        let data = noise(2_500_004, 6);
        let from = cl::Pinned::from_slice(queue.context(), &data)?;
        let mut to = cl::Pinned::zeros(queue.context(), data.len())?;
        let mut buffer = queue.zeros::<u8>(data.len())?;
        queue.submit(cmd::write(&mut buffer, &from))?;
        drop(from);
        queue.submit(cmd::read(&buffer, &mut to))?;
        assert!(*to.host()? == data);
        assert_eq!(["clEnqueueWriteBuffer", "clEnqueueReadBuffer"].map(|f| shim.count(f)), [1, 1]);
        Ok(())
    });
}

#[test]
fn a_large_transfer_on_a_cpu_is_a_map_whose_failures_are_errors() {
    require!([Driver::Intel, Driver::Pocl7].contains(&Driver::current()), "its maps may copy");
    shim::run(|shim| {
        let data = noise((32 << 20) + 3, 7);
        let fresh = || {
            let queue = queue();
            queue.upload(&data).map(|buffer| (queue, buffer))
        };
        let (queue, buffer) = fresh()?;
        shim.fail("clEnqueueMapBuffer", sys::CL_MAP_FAILURE);
        assert_error(queue.download(&buffer), ErrorKind::Driver, &["clEnqueueMapBuffer"]);
        assert!(queue.download(&buffer)? == data);
        assert_eq!(shim.count("clEnqueueReadBuffer"), 0);
        // Intel's own blocking write is the faster one.
        let maps_writes = Driver::current() != Driver::Intel;
        assert_eq!(shim.count("clEnqueueWriteBuffer") == 0, maps_writes);

        for failing in ["clEnqueueMapBuffer", "clEnqueueUnmapMemObject"] {
            let (queue, mut buffer) = fresh()?;
            shim.fail_command(failing);
            let outcome = match maps_writes {
                true => queue.write(&mut buffer, &data),
                false => queue.download(&buffer).map(drop),
            };
            assert_error(outcome, ErrorKind::CommandFailed, &[]);
        }
        Ok(())
    });
}

#[test]
fn every_kind_of_transfer_is_staged_through_every_interface() {
    require!(Driver::current() != Driver::Oclgrind, "no thread of ours copies for Oclgrind");
    on_discrete(|shim, queue| {
        let (result, calls) = shim.record(|| {
            check_linear(&queue, 2_500_001)?;
            check_pipeline(&queue, 1_500_001, 12)?;
            let rects = [[1_100_001, 2, 1], [1900, 1200, 1], [50, 40, 1100]];
            rects.into_iter().try_for_each(|size| check_rect(&queue, size))?;
            let images = [[900, 600].into(), [30, 20, 900].into(), ImageShape::array_1d(2000, 300)];
            images.into_iter().try_for_each(|shape| check_image(&queue, shape))
        });
        result?;
        // Each of the 18 transfers of a kind has at least four chunks, and half go each way.
        for kind in ["Buffer", "BufferRect", "Image"] {
            for function in [format!("clEnqueueRead{kind}"), format!("clEnqueueWrite{kind}")] {
                let count = calls.iter().filter(|call| call.name() == function).count();
                assert!(count >= 9 * 4, "{count} calls of {function}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_few_small_transfers_pin_nothing() {
    on_discrete(|shim, queue| {
        let pinned_by = |rounds: u32| {
            let round = |value| queue.download(&queue.upload(&[value])?).map(|it| it == [value]);
            let (right, calls) = shim.record(|| (0..rounds).all(|value| round(value).unwrap()));
            assert!(right);
            pinned_bytes(&calls)
        };
        assert_eq!(pinned_by(10), 0);
        assert_ne!(pinned_by(100), 0);
        Ok(())
    });
}

#[test]
fn small_reads_that_do_not_block_need_no_thread_and_may_be_abandoned() {
    on_discrete(|shim, queue| {
        for len in [1, 5_001, 200_001] {
            check_linear(&queue, len)?;
        }
        check_rect(&queue, [30, 20, 3])?;
        check_image(&queue, [30, 20].into())?;
        // There are more of them than blocks, and each keeps its block until it is taken.
        let mut buffer = queue.zeros::<u32>(20_000)?;
        let mut reads = vec![];
        for value in 0..40 {
            queue.fill(&mut buffer, value)?;
            reads.push(queue.enqueue(cmd::download(&buffer))?);
            drop(queue.enqueue(cmd::download(&buffer))?);
        }
        for (value, read) in reads.into_iter().enumerate().rev() {
            assert!(read.wait()? == [value as u32; 20_000]);
        }
        let mut rows = vec![[0; 100]; 300];
        cl::scope(|scope| {
            rows.iter_mut().zip(0..).try_for_each(|(row, value)| {
                queue.fill(&mut buffer, value)?;
                queue.submit(cmd::read(&buffer.slice(..100)?, scope.lend_mut(row)))
            })
        })?;
        assert!(rows.iter().zip(0..).all(|(row, value)| *row == [value; 100]));
        assert_eq!(shim.count("clCreateUserEvent"), 0);
        Ok(())
    });
}

#[test]
fn an_upload_goes_by_another_queue_while_its_own_is_busy() {
    require!(Driver::current() != Driver::Oclgrind, "its flush runs the queue");
    on_discrete(|shim, queue| {
        queue.context().set_pool_limit(1 << 30);
        let (result, calls) = shim.record(|| {
            [40 << 10, 3 << 20]
                .into_iter()
                .try_for_each(|len| check_uploads_while_busy(&queue, len))
        });
        let mut made = calls.iter().filter(|call| call.name() == "clCreateBuffer");
        assert!(made.all(|call| call.arg("flags") & sys::CL_MEM_COPY_HOST_PTR == 0));
        result
    });
}

#[test]
fn nothing_is_released_while_commands_wait_for_our_copies() {
    require!(Driver::current() != Driver::Oclgrind, "no thread of ours copies for Oclgrind");
    on_discrete(|shim, queue| {
        let (buffer, other) = (queue.upload(&noise(2 << 20, 1))?, queue.zeros::<u8>(4)?);
        queue.finish()?;
        let busy = Busy::new(&queue);
        let reading = queue.enqueue(cmd::download(&buffer))?;
        let (released, (sender, destroyed)) = (shim.count("clReleaseMemObject"), mpsc::channel());
        other.on_destroyed(move || _ = sender.send(()))?;
        drop(other);
        assert_eq!(shim.count("clReleaseMemObject"), released);
        drop(busy);
        assert!(reading.wait()? == noise(2 << 20, 1));
        destroyed.recv_timeout(Duration::from_secs(30)).unwrap();
        Ok(())
    });
}

#[test]
fn a_scope_outlasts_our_copies_even_if_a_chunk_fails() {
    require!(Driver::current() != Driver::Oclgrind, "no thread of ours copies for Oclgrind");
    on_discrete(|shim, _| {
        for chunk in 0..4 {
            let queue = queue();
            let (buffer, mut host) = (queue.filled(1u8, 4 << 20)?, vec![0; 4 << 20]);
            shim.fail_nth_command_of("clEnqueueReadBuffer", chunk);
            let result =
                cl::scope(|scope| queue.submit(cmd::read(&buffer, scope.lend_mut(&mut host))));
            assert_error(result, ErrorKind::CommandFailed, &[]);
            host.fill(2);
            drop((buffer, queue));
            assert!(host == vec![2; 4 << 20]);
        }
        Ok(())
    });
}

#[test]
fn a_transfer_behind_a_busy_queue_holds_up_no_error_and_no_unrelated_transfer() {
    let keeps_order = [Driver::Oclgrind, Driver::Rusticl, Driver::Nvidia];
    require!(!keeps_order.contains(&Driver::current()), "it cannot reorder");
    on_discrete(|_, plain| {
        let queue = Queue::builder(plain.context(), plain.device()).out_of_order(true).build()?;
        let data = noise(2 << 20, 1);
        let (held, free) = (plain.upload(&data)?, queue.upload(&data)?);
        let mut foreign = cl_tests::queue().upload(&data)?;
        plain.finish()?;
        let busy = Busy::new(&plain);
        let behind = plain.enqueue(cmd::download(&held))?;
        let waiting = queue.enqueue(cmd::download(&held).after([behind.event()]))?;
        assert!(queue.enqueue(cmd::download(&free))?.wait()? == data);
        let refused = plain.enqueue(cmd::write(&mut foreign, data.clone()));
        assert_error(refused, ErrorKind::WrongContext, &[]);
        drop(busy);
        assert!(behind.wait()? == data && waiting.wait()? == data);
        drain(&queue);
        Ok(())
    });
}

#[test]
fn memory_that_our_copies_keep_from_release_counts_as_in_flight() {
    require!(Driver::current() != Driver::Remote, "nothing is staged for another machine");
    require!(Driver::current() != Driver::Oclgrind, "no thread of ours copies for Oclgrind");
    shim::run(|shim| {
        pose_as_discrete(shim, false);
        // An eighth of this may be in flight.
        shim.reply(sys::CL_DEVICE_GLOBAL_MEM_SIZE, (64u64 << 20).to_ne_bytes());
        let queue = queue();
        queue.context().set_pool_limit(0);
        let (other, buffer) =
            (Queue::new(queue.context(), queue.device())?, queue.zeros::<u8>(1 << 20)?);
        let busy = Busy::new(&queue);
        let reading = queue.enqueue(cmd::download(&buffer))?;
        let start = Instant::now();
        (0..4).try_for_each(|_| other.zeros::<u8>(4 << 20).map(drop))?;
        // The fourth waits for room, and gives up after a second since the queue's handle is out.
        assert!(start.elapsed() >= Duration::from_secs(1));
        drop(busy);
        reading.wait().map(drop)
    });
}
