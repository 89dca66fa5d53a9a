//! Closures for events, and for the end of memory and contexts.

use std::{
    sync::{
        Arc, Barrier, RwLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use cl::prelude::*;
use cl_tests::{
    Child,
    process::{eventually, threads},
    queue, require, supported, under_wine,
};
use pollster::block_on;

use super::{MOMENT, add, add_kernel, both_kinds, hold, receive};

#[test]
fn each_closure_runs_once_on_a_thread_of_ours_and_is_freed() -> cl::Result<()> {
    for queue in both_kinds() {
        let mut buffer = queue.zeros::<u32>(2)?;
        let go = hold(&queue)?;
        let filled = queue.enqueue(cmd::fill(&mut buffer, 1))?;
        let (sender, calls) = mpsc::channel();
        let report = |state: &'static str| {
            let sender = sender.clone();
            move |outcome: cl::Result<()>| {
                let ours = thread::current().name() == Some("cl-closures");
                sender.send((state, outcome.is_ok() && ours)).unwrap();
            }
        };
        filled.on_running(report("running"))?;
        filled.on_complete(report("complete"))?;
        assert!(calls.recv_timeout(MOMENT).is_err());
        filled.on_submitted(report("submitted"))?;
        go.complete()?;
        filled.wait()?;
        filled.on_complete(report("late"))?;
        drop(sender);
        // This ends only when every closure has been dropped.
        let mut calls: Vec<_> = calls.iter().collect();
        calls.sort_unstable();
        assert_eq!(calls, ["complete", "late", "running", "submitted"].map(|state| (state, true)));
    }
    Ok(())
}

#[test]
fn a_callbacks_closure_panics() -> cl::Result<()> {
    struct PanicsWhenDropped;
    impl Drop for PanicsWhenDropped {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    let queue = queue();
    let go = hold(&queue)?;
    let (marker, (sender, calls)) = (queue.marker()?, mpsc::channel());
    let freed = Arc::new(());
    let captured = Arc::clone(&freed);
    marker.on_complete(move |_| panic!("on purpose, holding {captured:?}"))?;
    marker.on_complete(|_| std::panic::panic_any(PanicsWhenDropped))?;
    marker.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    go.complete()?;
    block_on(marker.into_future())?;
    eventually(|| Arc::strong_count(&freed) == 1);
    receive(&calls)
}

#[test]
fn closures_that_block_hold_up_nothing_and_cost_a_thread_each() {
    require!(cfg!(target_os = "linux"), "it asks Linux for the threads");
    const BLOCKING: usize = 8;
    const OTHERS: usize = 50_000;
    Child::new().run(|| {
        let queue = queue();
        let (marker, (sender, calls)) = (queue.marker()?, mpsc::channel());
        let lock = Arc::new(RwLock::new(()));
        let closed = lock.write().unwrap();
        for _ in 0..BLOCKING {
            let lock = Arc::clone(&lock);
            marker.on_complete(move |_| drop(lock.read()))?;
        }
        // If each had to wait out the blocked ones' grace, these would outlast the child's limit.
        for _ in 0..OTHERS {
            let sender = sender.clone();
            marker.on_complete(move |outcome| sender.send(outcome).unwrap())?;
        }
        (0..OTHERS).try_for_each(|_| receive(&calls))?;
        block_on(queue.marker()?.into_future())?;
        assert!((BLOCKING..BLOCKING + 8).contains(&threads("cl-closures")));
        drop(closed);
        eventually(|| threads("cl-") == 0);
        Ok(())
    });
}

/// Runs `count` copies of `closure`, and returns how many ran at once at most.
fn most_at_once(count: usize, closure: impl Fn() + Send + Sync + 'static) -> cl::Result<usize> {
    let (marker, (sender, counts)) = (queue().marker()?, mpsc::channel());
    let shared = Arc::new((closure, AtomicUsize::new(0), sender));
    for _ in 0..count {
        let shared = Arc::clone(&shared);
        marker.on_complete(move |_| {
            let (closure, running, sender) = &*shared;
            let at_once = running.fetch_add(1, SeqCst) + 1;
            closure();
            running.fetch_sub(1, SeqCst);
            sender.send(at_once).unwrap();
        })?;
    }
    Ok((0..count).map(|_| receive(&counts)).max().unwrap())
}

fn cores() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn hundreds_of_closures_that_wait_for_each_other_all_finish() {
    Child::new().run(|| {
        let all_started = Barrier::new(200);
        assert_eq!(most_at_once(200, move || _ = all_started.wait())?, 200);
        eventually(|| threads("cl-") == 0);
        Ok(())
    });
}

#[test]
fn closures_that_spin_until_later_ones_start_all_finish() {
    Child::new().run(|| {
        let (started, count) = (AtomicUsize::new(0), cores() + 2);
        let spin = move || {
            started.fetch_add(1, SeqCst);
            while started.load(SeqCst) < count {
                thread::yield_now();
            }
        };
        assert_eq!(most_at_once(count, spin)?, count);
        Ok(())
    });
}

#[test]
fn closures_that_compute_share_about_a_thread_for_each_core() {
    require!(cfg!(target_os = "linux"), "only Linux tells whether a thread computes or waits");
    Child::new().run(|| {
        // Given a thread each, all of them would run before the first ends.
        let count = cores() + 12;
        let end = Instant::now() + Duration::from_millis(400 + 3 * count as u64);
        let most = most_at_once(count, move || while Instant::now() < end {})?;
        assert!(most <= cores() + 4, "{most} at once");
        Ok(())
    });
}

#[test]
fn a_closure_may_call_the_whole_api_and_drop_the_last_handles() -> cl::Result<()> {
    let (queue, (sender, results)) = (queue(), mpsc::channel());
    let mut buffer = queue.zeros::<u32>(2)?;
    let filled = queue.enqueue(cmd::fill(&mut buffer, 1))?;
    let (start, started) = mpsc::channel();
    let mut work = move || {
        receive(&started);
        let kernel = add_kernel(&queue)?;
        let added = queue.enqueue(add(&kernel, &mut buffer, 2))?;
        let (inner, inner_calls) = mpsc::channel();
        added.on_complete(move |outcome| inner.send(outcome).unwrap())?;
        receive(&inner_calls)?;
        queue.map_mut(&mut buffer)?[0] = 9;
        queue.finish()?;
        block_on(queue.enqueue(cmd::download(&buffer))?)
    };
    filled.on_complete(move |outcome| sender.send(outcome.and_then(|()| work())).unwrap())?;
    drop(filled);
    start.send(()).unwrap();
    assert_eq!(receive(&results)?, [9, 3]);
    Ok(())
}

#[test]
fn memory_reports_its_end_after_its_last_command() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let (queue, (sender, ends)) = (queue(), mpsc::channel());
    let mut buffer = queue.zeros::<u32>(2)?;
    buffer.on_destroyed(move || sender.send(()).unwrap())?;
    let go = hold(&queue)?;
    queue.fill(&mut buffer, 1)?;
    drop(buffer);
    assert!(ends.recv_timeout(MOMENT).is_err());
    go.complete()?;
    drop(queue);
    receive(&ends);
    assert!(ends.recv().is_err());
    Ok(())
}

#[test]
fn a_context_reports_its_end_and_frees_its_error_handler() -> cl::Result<()> {
    let (device, (sender, ends)) = (cl_tests::device(), mpsc::channel());
    let freed = Arc::new(());
    let captured = Arc::clone(&freed);
    let context = Context::builder([&device]).on_error(move |_| drop(captured.clone())).build()?;
    supported!(context.on_destroyed(move || sender.send(()).unwrap()));
    let queue = Queue::new(&context, &device)?;
    drop(context);
    block_on(queue.enqueue(cmd::download(&queue.upload(&[1, 2])?))?)?;
    assert!(ends.try_recv().is_err());
    drop(queue);
    receive(&ends);
    eventually(|| Arc::strong_count(&freed) == 1);
    Ok(())
}
