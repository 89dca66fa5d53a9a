//! Buffers, views, the pool, maps and transfers.

use cl::{HostAccess, Pinned, Rect, Result, prelude::*};

use super::{Sweep, both_orders, in_order, sibling};
use crate::staging::pose_as_discrete;

#[test]
fn buffers_and_views() {
    both_orders().run(|queue| {
        let mut a = again!(queue.upload(&[1u32, 2, 3, 4]));
        let mut b = again!(queue.filled(9u32, 4));
        again!(queue.copy(&a.slice(..2)?, &mut b.slice_mut(2..)?));
        again!(queue.write(&mut a.slice_mut(3..)?, &[7]));
        again!(queue.migrate(&a));
        again!(queue.barrier());
        let copy = again!(queue.duplicate(&a));
        assert_eq!(again!(queue.download(&b)), [9, 9, 1, 2]);
        assert_eq!(again!(queue.download(&copy)), [1, 2, 3, 7]);
        // No pattern fits these, so the fill is several commands.
        let triples = again!(queue.filled([1u8, 2, 3], 3));
        assert_eq!(again!(queue.download(&triples)), [[1, 2, 3]; 3]);
        Ok(())
    });
}

#[test]
fn buffers_with_other_flags() {
    in_order().run(|queue| {
        let on_host = again!(Buffer::builder(queue).host_backed().upload(&[1u32, 2]));
        let hidden =
            again!(Buffer::builder(queue).host_access(HostAccess::None).upload(&[3u32, 4]));
        let mut both = again!(Buffer::<u32>::builder(queue).host_reachable().zeros(4));
        again!(queue.copy(&on_host, &mut both.slice_mut(..2)?));
        again!(queue.copy(&hidden, &mut both.slice_mut(2..)?));
        drop((on_host, hidden));
        assert_eq!(again!(queue.download(&both)), [1, 2, 3, 4]);
        Ok(())
    });
}

#[test]
fn rects() {
    both_orders().run(|queue| {
        let (mut a, mut b) = (again!(queue.zeros::<u8>(6)), again!(queue.zeros::<u8>(4)));
        let right = Rect::new([2, 2]).at([1, 0]).within([3, 2]);
        again!(queue.write_rect(&mut a, right, &[1, 2, 3, 4]));
        again!(queue.copy_rect(&a, right, &mut b, [2, 2]));
        let mut column = [0; 2];
        again!(queue.read_rect(&b, Rect::new([1, 2]).within([2, 2]), &mut column));
        assert_eq!(column, [1, 3]);
        Ok(())
    });
}

#[test]
fn the_pool() {
    both_orders().run(|queue| {
        let other = sibling(queue)?;
        for queue in [queue, queue, &other] {
            drop(again!(queue.filled(5u32, 8)));
            let reused = again!(queue.zeros::<u32>(8));
            assert_eq!(again!(queue.download(&reused)), [0; 8]);
        }
        Ok(())
    });
}

#[test]
fn maps() {
    both_orders().run(|queue| {
        let mut buffer = again!(queue.filled(1u32, 4));
        again!(queue.map_mut(&mut buffer))[0] += 1;
        let mut guard = again!(queue.map_mut(&mut buffer));
        guard[1] += 2;
        queue.submit(cmd::unmap(guard)).or_else(|_| queue.finish())?;
        drop(again!(queue.enqueue(cmd::map(&buffer))));
        assert_eq!(*again!(queue.map(&buffer)), [2, 3, 1, 1]);
        let mut owned = queue
            .map_owned(buffer)
            .or_else(|error| queue.map_owned(error.recover().expect("the buffer comes back")))?;
        owned[3] = 4;
        let buffer = owned.unmap()?;
        assert_eq!(again!(queue.download(&buffer)), [2, 3, 1, 4]);
        Ok(())
    });
}

#[test]
fn ordering_across_queues() {
    both_orders().run(|first| {
        let second = sibling(first)?;
        let mut a = again!(first.filled(1u32, 1 << 14));
        let mut b = again!(second.duplicate(&a));
        again!(first.fill(&mut a, 2));
        assert_eq!(again!(first.download(&b.slice(..2)?)), [1, 1]);
        again!(second.copy(&a, &mut b));
        drop(second);
        assert_eq!(again!(first.download(&b.slice(..2)?)), [2, 2]);
        Ok(())
    });
}

fn through_pinned_memory(queue: &Queue) -> Result<()> {
    let from = again!(Pinned::from_slice(queue.context(), &[1u32, 2, 3]));
    let mut to = again!(Pinned::<u32>::zeros(queue.context(), 3));
    let mut buffer = again!(queue.zeros::<u32>(3));
    again!(queue.submit(cmd::write(&mut buffer, &from)));
    drop(from);
    again!(queue.submit(cmd::read(&buffer, &mut to)));
    assert_eq!(*again!(to.host()), [1, 2, 3]);
    Ok(())
}

#[test]
fn pinned_memory() {
    both_orders().run(through_pinned_memory);
}

#[test]
fn pinned_memory_on_a_discrete_device() {
    Sweep { pose: |shim| pose_as_discrete(shim, true), ..in_order() }.run(through_pinned_memory);
}

#[test]
fn staged_transfers() {
    // Four chunks, so that one block is used twice.
    let data: Vec<u8> = (0..1 << 20).map(|i: u32| (i % 251) as u8).collect();
    sweep_on_discrete(|queue| {
        let buffer = again!(queue.upload(&data));
        assert!(again!(queue.download(&buffer)) == data);
        Ok(())
    });
}

#[test]
fn staged_transfers_that_do_not_block() {
    let data = cl_tests::sample::noise(1 << 20, 1);
    sweep_on_discrete(|queue| {
        let (buffer, writing) = again!(queue.enqueue(cmd::upload(data.clone())));
        drop(writing);
        let reading = again!(queue.enqueue(cmd::download(&buffer)));
        again!(reading.event().wait());
        assert!(reading.wait()? == data);
        Ok(())
    });
}

#[test]
fn an_upload_by_another_queue() {
    let data = cl_tests::sample::noise(300_000, 1);
    Sweep { pose: |shim| pose_as_discrete(shim, true), ..in_order() }.run(|queue| {
        drop(again!(queue.zeros::<u8>(data.len())));
        let _busy = again!(queue.zeros::<u8>(8 << 20));
        let buffer = again!(queue.upload(&data));
        assert!(again!(queue.download(&buffer)) == data);
        Ok(())
    });
}

#[test]
fn blocking_transfers_on_a_device_whose_waits_are_polled() {
    sweep_on_discrete(|queue| {
        let mut buffer = again!(Buffer::<u8>::builder(queue).host_reachable().zeros(4));
        again!(queue.write_rect(&mut buffer, [2, 1], &[1, 2]));
        assert_eq!(again!(queue.download(&buffer)), [1, 2, 0, 0]);
        Ok(())
    });
}

/// Sweeps on a discrete device, in order and out of order.
fn sweep_on_discrete(workload: impl Fn(&cl::Queue) -> cl::Result<()>) {
    Sweep { pose: |shim| pose_as_discrete(shim, true), ..in_order() }.run(&workload);
    // Posing as NVIDIA would turn off the workarounds that Intel's out-of-order queues need.
    Sweep { pose: |shim| pose_as_discrete(shim, false), ..both_orders() }.run(&workload);
}
