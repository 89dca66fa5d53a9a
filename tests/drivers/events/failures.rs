//! Commands that do not run. Each driver hides that in a way of its own.

use std::sync::mpsc;

use cl::{ErrorCode, ErrorKind, Pinned, UserEvent, prelude::*};
use cl_tests::{assert_error, process::eventually, queue};
use pollster::block_on;

use super::{MOMENT, both_kinds, event, hold, receive, second_queue};

#[track_caller]
fn assert_failed<T>(result: cl::Result<T>) {
    assert_error(result, ErrorKind::CommandFailed, &["user event"]);
}

fn fail(user: UserEvent) {
    user.fail(ErrorCode::OUT_OF_RESOURCES).unwrap();
}

#[test]
fn every_way_to_wait_reports_a_command_that_did_not_run() -> cl::Result<()> {
    for end in [fail, drop] {
        for queue in both_kinds() {
            let other = second_queue(&queue)?;
            let (mut buffer, mut copy) = (queue.zeros::<u32>(2)?, queue.zeros::<u32>(2)?);
            let mut pinned = Pinned::zeros(queue.context(), 2)?;
            let go = UserEvent::new(queue.context())?;
            let mut stream = queue.stream();
            let filled = stream.then(cmd::fill(&mut buffer, 7).after([event(&go)]))?;
            let copied = other.enqueue(cmd::copy(&buffer, &mut copy))?;
            other.submit(cmd::read(&copy, &mut pinned))?;
            let (read, map) =
                (stream.then(cmd::download(&buffer))?, stream.then(cmd::map(&buffer))?);
            let (sender, outcomes) = mpsc::channel();
            let report = || {
                let sender = sender.clone();
                move |outcome| sender.send(outcome).unwrap()
            };
            filled.on_complete(report())?;
            filled.on_running(report())?;
            copied.on_complete(report())?;

            end(go);
            (0..3).for_each(|_| assert_failed(receive(&outcomes)));
            for event in [&filled, &copied] {
                assert_failed(event.wait());
                assert_failed(event.wait_timeout(MOMENT));
                assert_failed(event.status());
                assert_failed(block_on(event.into_future()));
                event.on_complete(report())?;
                assert_failed(receive(&outcomes));
            }
            assert_failed(block_on(read));
            assert_failed(map.wait());
            assert_failed(pinned.host());
            assert_failed(stream.wait());
            assert_failed(block_on(stream.into_future()));
            for queue in [&queue, &other] {
                assert_failed(queue.finish());
                assert_failed(queue.download(&buffer));
                assert_failed(queue.map(&copy));
                assert_failed(queue.fill(&mut buffer, 1));
            }
            assert!(queue.context().failure().is_some());
        }
    }
    Ok(())
}

#[test]
fn a_scope_whose_transfer_did_not_run_is_an_error() -> cl::Result<()> {
    let queue = queue();
    let (buffer, mut output) = (queue.upload(&[1, 2])?, [0; 2]);
    assert_failed(cl::scope(|scope| {
        let _dropped_while_open = hold(&queue)?;
        queue.submit(cmd::read(&buffer, scope.lend_mut(&mut output)))
    }));
    Ok(())
}

#[test]
fn commands_without_events_fail_while_earlier_ones_are_still_running() -> cl::Result<()> {
    // A context takes NVIDIA a fifth of a second, and more beside other tests.
    let rounds = if cl_tests::Driver::current() == cl_tests::Driver::Nvidia { 2 } else { 10 };
    for queue in (0..rounds).flat_map(|_| both_kinds()) {
        let mut buffer = queue.zeros::<u32>(1 << 18)?;
        let go = hold(&queue)?;
        (0..3).try_for_each(|value| queue.fill(&mut buffer, value))?;
        drop(go);
        assert_failed(queue.download(&buffer));
    }
    Ok(())
}

#[test]
fn a_failed_user_event_that_nothing_waited_on_harms_nothing() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.upload(&[1, 2])?;
    let user = UserEvent::new(queue.context())?;
    let failed = event(&user).clone();
    let (sender, outcomes) = mpsc::channel();
    failed.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    fail(user);
    assert_failed(receive(&outcomes));
    assert_failed(failed.wait());
    assert_failed(queue.submit(cmd::fill(&mut buffer, 9).after([&failed])));
    assert_eq!(queue.download(&buffer)?, [1, 2]);
    Ok(())
}

#[test]
fn a_failure_leaves_other_contexts_alone() -> cl::Result<()> {
    let (failing, sound) = (queue(), queue());
    let buffer = sound.upload(&[1, 2])?;
    drop(hold(&failing)?);
    assert_failed(failing.finish());
    assert_eq!(sound.download(&buffer)?, [1, 2]);
    Ok(())
}

#[test]
fn dropping_a_held_queue_does_not_wait() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(2)?;
    let held = second_queue(&queue)?;
    let go = hold(&held)?;
    let filled = held.enqueue(cmd::fill(&mut buffer, 4))?;
    drop(held);
    go.complete()?;
    eventually(|| filled.is_complete().unwrap());
    assert_eq!(queue.download(&buffer)?, [4, 4]);
    Ok(())
}
