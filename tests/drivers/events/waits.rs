//! An event's properties and times, waits, markers and barriers.

use std::time::Duration;

use cl::{
    ErrorCode, ErrorKind, UserEvent,
    enums::{CommandType, ExecutionStatus},
    prelude::*,
    sys,
};
use cl_tests::{Child, Driver, assert_error, queue};

use super::{MOMENT, add, add_kernel, both_kinds, event, hold, second_queue};

#[test]
fn an_event_knows_its_queue_context_type_and_status() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(4)?;
    let filled = queue.enqueue(cmd::fill(&mut buffer, 1))?;
    assert_eq!((filled.queue(), &filled.context()), (Some(queue.clone()), queue.context()));
    assert_eq!(filled.command_type()?, CommandType::FILL_BUFFER);
    assert!(filled.reference_count()? >= 1);
    filled.wait()?;
    assert_eq!(filled.status()?, ExecutionStatus::COMPLETE);

    let user = UserEvent::new(queue.context())?;
    let event = event(&user).clone();
    assert_eq!((event.queue(), &event.context()), (None, queue.context()));
    assert_eq!(event.command_type()?, CommandType::USER);
    assert_eq!(user.status()?, ExecutionStatus::SUBMITTED);
    user.complete()?;
    event.wait()
}

#[test]
fn a_wait_list_holds_a_command_until_a_wait_times_out() -> cl::Result<()> {
    for queue in both_kinds() {
        let mut buffer = queue.zeros::<u32>(2)?;
        let go = UserEvent::new(queue.context())?;
        let filled = queue.enqueue(cmd::fill(&mut buffer, 7).after([event(&go)]))?;
        let other = cl_tests::queue().marker()?;
        assert!(!filled.wait_timeout(Duration::ZERO)? && !filled.wait_timeout(MOMENT)?);
        assert!(!Event::wait_all_timeout([&other, &filled], MOMENT)?);
        go.complete()?;
        assert!(filled.wait_timeout(Duration::MAX)?);
        assert!(Event::wait_all_timeout([&other, &filled], Duration::MAX)?);
        Event::wait_all([&other, &filled])?;
        Event::wait_all([])?;
        assert_eq!(queue.download(&buffer)?, [7, 7]);
    }
    Ok(())
}

#[test]
fn polling_ends_without_a_flush_even_while_another_queue_is_held() -> cl::Result<()> {
    let queue = queue();
    let held = second_queue(&queue)?;
    let go = hold(&held)?;
    let mut buffer = queue.zeros::<u32>(2)?;
    let filled = queue.enqueue(cmd::fill(&mut buffer, 7))?;
    cl_tests::process::eventually(|| filled.is_complete().unwrap());
    go.complete()
}

#[test]
fn markers_and_barriers_come_after_earlier_commands() -> cl::Result<()> {
    for queue in both_kinds() {
        let (mut a, mut b) = (queue.zeros::<u32>(2)?, queue.zeros::<u32>(2)?);
        let go = UserEvent::new(queue.context())?;
        queue.submit(cmd::fill(&mut a, 1).after([event(&go)]))?;
        let marker = queue.marker()?;
        queue.barrier()?;
        let unrelated = queue.enqueue(cmd::fill(&mut b, 2))?;
        assert!(!marker.wait_timeout(MOMENT)? && !unrelated.is_complete()?);
        go.complete()?;
        Event::wait_all([&marker, &unrelated])?;
    }
    Ok(())
}

#[test]
fn an_event_of_another_context_is_refused() -> cl::Result<()> {
    let (queue, foreign) = (queue(), queue().marker()?);
    assert_error(
        queue.submit(cmd::marker().after([&foreign])),
        ErrorKind::WrongContext,
        &["event"],
    );
    queue.finish()
}

#[test]
fn a_profile_is_in_order_and_its_spans_add_up() -> cl::Result<()> {
    let plain = queue();
    assert_error(plain.marker()?.profile(), ErrorKind::InvalidInput, &[".profiling(true)"]);
    let user = UserEvent::new(plain.context())?;
    assert_error(event(&user).profile(), ErrorKind::InvalidInput, &["user event"]);
    user.complete()?;

    let queue = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    let (kernel, mut buffer) = (add_kernel(&queue)?, queue.zeros(4096)?);
    let p = queue.enqueue(add(&kernel, &mut buffer, 1))?.profile()?;
    assert!([p.queued, p.submit, p.start, p.end, p.complete].is_sorted(), "{p:?}");
    assert!(p.run_time() > Duration::ZERO);
    assert_eq!(p.queue_time() + p.submit_time() + p.run_time() + p.child_time(), p.total_time());
    Ok(())
}

#[test]
fn a_user_event_survives_a_code_that_is_no_failure() -> cl::Result<()> {
    let queue = queue();
    let refused = hold(&queue)?.fail(ErrorCode::from_raw(1));
    let error = assert_error(refused, ErrorKind::InvalidInput, &["negative", "1"]);
    error.recover::<UserEvent>().unwrap().complete()?;
    queue.finish()
}

#[test]
#[cfg(unix)]
fn a_long_wait_sleeps() -> cl::Result<()> {
    use std::thread;

    use cl_tests::require;

    fn cpu_time() -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it writes one `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
    require!(Driver::current() != Driver::Oclgrind, "its own wait spins");
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(2)?;
    queue.finish()?;
    let go = hold(&queue)?;
    queue.fill(&mut buffer, 3)?;
    let other = thread::spawn(move || {
        thread::sleep(Duration::from_secs(1));
        go.complete()
    });
    let before = cpu_time();
    assert_eq!(queue.download(&buffer)?, [3, 3]);
    let used = cpu_time() - before;
    assert!(used < Duration::from_millis(100), "a wait of a second used {used:?} of a core");
    other.join().unwrap()
}

#[test]
fn other_threads_go_on_while_one_waits_behind_a_user_event() -> cl::Result<()> {
    let queue = queue();
    let (other, mut held) = (second_queue(&queue)?, queue.zeros::<u32>(2)?);
    let mut free = other.zeros(1)?;
    let go = hold(&queue)?;
    queue.fill(&mut held, 3)?;
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| queue.download(&held));
        std::thread::sleep(MOMENT);
        for round in 0..20 {
            other.fill(&mut free, round)?;
            assert_eq!(other.download(&free)?, [round]);
        }
        go.complete()?;
        assert_eq!(waiting.join().unwrap()?, [3, 3]);
        Ok(())
    })
}

#[test]
fn threads_build_and_launch_in_contexts_of_their_own() {
    let work = |amount| -> cl::Result<()> {
        let queue = queue();
        let (kernel, mut x) = (add_kernel(&queue)?, queue.zeros(64)?);
        (0..20).try_for_each(|_| queue.submit(add(&kernel, &mut x, amount)))?;
        assert_eq!(queue.download(&x)?, [20 * amount; 64]);
        Ok(())
    };
    let threads = [1, 2, 3, 4].map(|amount| std::thread::spawn(move || work(amount)));
    threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
}

#[test]
fn other_threads_go_on_while_one_waits_behind_another_librarys_user_event() {
    Child::new().limit(Duration::from_secs(30)).run(|| {
        let (queue, mut status) = (queue(), 0);
        let buffer = queue.upload(&[4u32])?;
        // SAFETY: the context is valid, and nothing is dropped until the event has ended.
        let event = unsafe {
            Event::from_raw(sys::clCreateUserEvent(queue.context().as_raw(), &raw mut status))?
        };
        queue.submit(cmd::barrier().after([&event]))?;
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| queue.download(&buffer));
            std::thread::sleep(MOMENT);
            assert_eq!(buffer.size()?, 4);
            // SAFETY: it is an open user event.
            assert_eq!(unsafe { sys::clSetUserEventStatus(event.as_raw(), sys::CL_COMPLETE) }, 0);
            assert_eq!(waiting.join().unwrap()?, [4]);
            Ok(())
        })
    });
}

/// The transfer would hold the buffer's lock, and wait for the thread that needs it.
#[test]
fn a_transfer_does_not_block_behind_a_user_event_that_opens_meanwhile() {
    Child::new().limit(Duration::from_secs(30)).run(|| {
        let queue = queue();
        let mut buffer = queue.zeros::<u8>(64 << 10)?;
        let (mut left, mut right) = buffer.split_at_mut(32 << 10)?;
        let mut data = vec![1; 32 << 10];
        // There, a call beside a thread that waits for a user event is a second late.
        let last = if Driver::current() == Driver::Oclgrind { 2 } else { 250 };
        std::thread::scope(|scope| {
            let holding = scope.spawn(|| {
                (0..=last).try_for_each(|round| {
                    let go = hold(&queue)?;
                    queue.fill(&mut right, round)?;
                    go.complete()?;
                    queue.finish()?;
                    std::thread::sleep(Duration::from_micros(u64::from(round % 50)));
                    cl::Result::Ok(())
                })
            });
            while !holding.is_finished() {
                queue.write(&mut left, &data)?;
                queue.read(&left, &mut data)?;
            }
            holding.join().unwrap()
        })?;
        assert_eq!(queue.download(&buffer)?, [[1; 32 << 10], [last; 32 << 10]].concat());
        Ok(())
    });
}
