//! The pool behind the ordinary constructors.

use std::thread;

use cl::{KernelAccess, prelude::*};
use cl_tests::{Child, queue, rng};

#[test]
fn a_dropped_buffer_is_reused_and_reads_as_zeros() -> cl::Result<()> {
    let queue = queue();
    for len in [1, 3, 4097, 100_003] {
        let id = queue.filled(0xAB_u8, len)?.id();
        assert_eq!(queue.context().pooled_bytes(), len);
        let read_only =
            Buffer::<u8>::builder(&queue).kernel_access(KernelAccess::ReadOnly).zeros(len)?;
        let (longer, again) = (queue.zeros::<u8>(len + 1)?, queue.zeros::<u8>(len)?);
        assert_eq!(
            [read_only.id(), longer.id(), again.id()].map(|i| i == id),
            [false, false, true]
        );
        assert!(queue.download(&again)? == vec![0; len]);
        drop((read_only, longer, again));
        queue.context().trim();
        assert_eq!(queue.context().pooled_bytes(), 0);
    }
    Ok(())
}

#[test]
fn reuse_waits_for_the_last_owners_readers_on_other_queues() -> cl::Result<()> {
    let first = queue();
    let second = Queue::new(first.context(), first.device())?;
    let copy_of = |round| second.duplicate(&first.filled(round, 1 << 14)?);
    for (copy, round) in (0..40).map(copy_of).collect::<Vec<_>>().into_iter().zip(0..) {
        assert!(second.download(&copy?)? == [round; 1 << 14]);
    }
    Ok(())
}

#[test]
fn the_pool_keeps_to_its_limit() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let context = queue.context();
    context.set_pool_limit(10_000);
    let mut most = 0;
    for _ in 0..200 {
        drop(queue.zeros::<u8>(rng.usize(..12_000))?);
        most = most.max(context.pooled_bytes());
    }
    assert!((9_000..=10_000).contains(&most), "{most}");
    context.set_pool_limit(0);
    assert_eq!(context.pooled_bytes(), 0);
    drop(queue.zeros::<u8>(1)?);
    assert_eq!(context.pooled_bytes(), 0);
    Ok(())
}

#[test]
fn the_environment_turns_the_pool_off() {
    Child::new().env("OPENCL_POOL", "off").run(|| {
        let queue = queue();
        drop(queue.zeros::<u8>(64)?);
        assert_eq!(queue.context().pooled_bytes(), 0);
        Ok(())
    });
}

#[test]
fn memory_whose_handle_was_given_out_is_never_reused() -> cl::Result<()> {
    let queue = queue();
    let (asked, lent) = (queue.zeros::<u8>(64)?, queue.zeros::<u8>(64)?);
    assert!(!asked.as_raw().is_null());
    // SAFETY: it enqueues nothing.
    queue.submit(unsafe { cmd::foreign(|_| Ok(())) }.uses(&lent.slice(1..)?))?;
    drop((asked, lent));
    assert_eq!(queue.context().pooled_bytes(), 0);
    Ok(())
}

#[test]
fn threads_never_get_each_others_memory() {
    let shared = queue();
    let work = |queue: Queue, id: u8| {
        (0..60).try_for_each(|round| {
            let len = [1, 333, 4099][round % 3];
            let (zeros, ours) = (queue.zeros::<u8>(len)?, queue.filled(id, len)?);
            let copy = queue.duplicate(&ours)?;
            drop(ours);
            assert!(queue.download(&zeros)? == vec![0; len]);
            assert!(queue.download(&copy)? == vec![id; len]);
            Ok::<_, cl::Error>(())
        })
    };
    thread::scope(|scope| {
        for id in 1..=8 {
            let own = Queue::new(shared.context(), shared.device()).unwrap();
            let queue = if id % 2 == 0 { shared.clone() } else { own };
            scope.spawn(move || work(queue, id).unwrap());
        }
    });
}
