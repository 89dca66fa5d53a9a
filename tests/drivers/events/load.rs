//! Ten times the usual size. `CL_TEST_SCALE` sets the percentage of the full size.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use cl::{UserEvent, prelude::*};
use cl_tests::{
    Child, Driver,
    process::{eventually, peak_mib, reuses_memory, threads},
    queue,
};

use super::{add, add_kernel, both_kinds, event, hold};

/// The percentage of the full size that suits the driver: all of it on those that are `quick` at
/// the work, and else `otherwise`.
fn percent(quick: &[Driver], otherwise: usize) -> usize {
    let usual = if quick.contains(&Driver::current()) { 100 } else { otherwise };
    std::env::var("CL_TEST_SCALE").map_or(usual, |text| text.parse().unwrap())
}

/// How many of `full` launches to make. Each takes rusticl and Oclgrind about a millisecond.
fn launches(full: usize) -> usize {
    let count = full * percent(&[Driver::Pocl7, Driver::Nvidia], 5) / 100;
    match Driver::current() {
        Driver::Rusticl | Driver::Oclgrind => count.min(640),
        _ => count,
    }
}

/// Runs `work` on a hundredth of `size` and then on all of it, in a process of its own, and asserts
/// by how many MiB the second run may raise the peak of memory.
fn load(size: usize, most_mib: usize, work: impl Fn(usize) -> cl::Result<()>) {
    Child::new().limit(Duration::from_secs(300)).run(|| {
        work(size.div_ceil(100))?;
        let (before, start) = (peak_mib(), Instant::now());
        work(size)?;
        let grown = peak_mib() - before;
        println!("{size} took {:.2?}, and {grown} MiB more", start.elapsed());
        assert!(grown <= most_mib || !reuses_memory(), "memory grew by {grown} MiB");
        Ok(())
    });
}

#[test]
fn a_million_launches_with_no_flush_or_wait() {
    load(launches(1_000_000), 100, |launches| {
        let queue = queue();
        let (kernel, mut buffer) = (add_kernel(&queue)?, queue.zeros(1)?);
        (0..launches).try_for_each(|_| queue.submit(add(&kernel, &mut buffer, 1)))?;
        assert_eq!(queue.download(&buffer)?, [launches as u32]);
        Ok(())
    });
}

#[test]
fn a_long_stream_of_launches() {
    load(launches(100_000), 100, |launches| {
        let queue = both_kinds().pop().unwrap();
        let (kernel, mut buffer, mut stream) =
            (add_kernel(&queue)?, queue.zeros(1)?, queue.stream());
        (0..launches).try_for_each(|_| stream.then(add(&kernel, &mut buffer, 1)).map(drop))?;
        stream.wait()?;
        assert_eq!(queue.download(&buffer)?, [launches as u32]);
        Ok(())
    });
}

/// Gives `count` events a closure each, then completes `go`, which holds them all up.
fn run_closures(
    count: usize,
    go: UserEvent,
    mut next_event: impl FnMut(&UserEvent) -> cl::Result<Event>,
) -> cl::Result<()> {
    let ran = Arc::new(AtomicUsize::new(0));
    for _ in 0..count {
        let ran = Arc::clone(&ran);
        next_event(&go)?
            .on_complete(move |outcome| _ = ran.fetch_add(outcome.is_ok().into(), SeqCst))?;
    }
    assert_eq!(ran.load(SeqCst), 0);
    go.complete()?;
    eventually(|| {
        assert!(threads("cl-") <= 16);
        Arc::strong_count(&ran) == 1
    });
    assert_eq!(ran.load(SeqCst), count);
    Ok(())
}

#[test]
fn a_hundred_thousand_pending_closures_on_as_many_commands() {
    load(1000 * percent(&[Driver::Pocl7, Driver::Intel], 10), 300, |count| {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(1)?;
        run_closures(count, hold(&queue)?, |_| queue.enqueue(cmd::fill(&mut buffer, 1)))
    });
}

#[test]
fn a_hundred_thousand_pending_closures_on_one_event() {
    load(100_000, 100, |count| {
        run_closures(count, UserEvent::new(queue().context())?, |go| Ok(event(go).clone()))
    });
}

#[test]
fn sixty_four_threads_share_a_queue_and_a_kernel() {
    load(launches(64_000) / 64, 200, |launches| {
        let queue = queue();
        let kernel = add_kernel(&queue)?;
        let work = |n: u32| -> cl::Result<()> {
            let mut buffer = queue.zeros(1)?;
            (0..launches).try_for_each(|_| queue.submit(add(&kernel, &mut buffer, n)))?;
            assert_eq!(queue.download(&buffer)?, [n * launches as u32]);
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (1..=64).map(|n| scope.spawn(move || work(n))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn ten_thousand_contexts_are_made_used_and_dropped() {
    // NVIDIA's driver takes a good part of a second for each.
    // It also takes 60 MiB, and the watcher's thread may free one while the next is made.
    let (each_percent, most_mib) =
        if Driver::current() == Driver::Nvidia { (20, 150) } else { (100, 50) };
    load(each_percent * percent(&[Driver::Pocl7], 1), most_mib, |contexts| {
        let (device, before) = (cl_tests::device(), threads(""));
        for round in 0..contexts as u32 {
            let queue = Queue::new(&Context::new(&device)?, &device)?;
            let read = queue.enqueue(cmd::download(&queue.upload(&[round])?))?;
            assert_eq!(pollster::block_on(read)?, [round]);
        }
        eventually(|| threads("") <= before + 32);
        Ok(())
    });
}
