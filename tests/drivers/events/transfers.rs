//! Transfers that do not block. Each is enqueued on a held queue, where blocking would hang.

use std::{mem, panic};

use cl::{ErrorKind, Pinned, prelude::*};
use cl_tests::{assert_error, queue};

use super::{both_kinds, hold};

/// The allocator gives blocks of this many elements back to the system, so a late access crashes.
const LARGE: usize = 9 << 20;

#[test]
fn pinned_memory_is_page_aligned_and_its_guard_waits() -> cl::Result<()> {
    for queue in both_kinds() {
        let mut buffer = queue.zeros::<u32>(3)?;
        let input = Pinned::from_slice(queue.context(), &[1, 2, 3])?;
        let mut output = Pinned::zeros(queue.context(), 5)?;
        assert_eq!(input.host()?.as_ptr().addr() % 4096, 0);
        let go = hold(&queue)?;
        queue.submit(cmd::write(&mut buffer, &input))?;
        queue.submit(cmd::read(&buffer, output.slice_mut(1..4)?))?;
        assert_eq!(*input.host()?, [1, 2, 3]);
        go.complete()?;
        assert_eq!(*output.host()?, [0, 1, 2, 3, 0]);
    }
    Ok(())
}

#[test]
fn a_forgotten_guard_refuses_transfers() -> cl::Result<()> {
    let queue = queue();
    let (buffer, mut pinned) = (queue.upload(&[1u32])?, Pinned::zeros(queue.context(), 1)?);
    mem::forget(pinned.host()?);
    assert_error(queue.submit(cmd::read(&buffer, &mut pinned)), ErrorKind::InUse, &["guard"]);
    Ok(())
}

#[test]
fn a_vec_comes_back_from_its_transfer_or_from_the_error() -> cl::Result<()> {
    for queue in both_kinds() {
        let (mut buffer, input) = (queue.zeros::<u32>(3)?, vec![1, 2, 3]);
        let (address, go) = (input.as_ptr(), hold(&queue)?);
        let writing = queue.enqueue(cmd::write(&mut buffer, input))?;
        let reading = queue.enqueue(cmd::read(&buffer, vec![0; 3]))?;
        go.complete()?;
        assert_eq!(reading.wait()?, [1, 2, 3]);
        let input = writing.wait()?;
        assert_eq!(input.as_ptr(), address);

        let refused = queue.enqueue(cmd::write(&mut buffer, vec![4, 5]));
        let error = assert_error(refused, ErrorKind::OutOfBounds, &["2", "3"]);
        assert_eq!(error.recover(), Some(vec![4u32, 5]));
        assert!(queue.enqueue(cmd::download(&buffer.slice(..0)?))?.wait()?.is_empty());
    }
    Ok(())
}

#[test]
fn a_small_write_does_not_wait_and_is_done_with_its_slice() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(100)?;
    let (go, mut parameter) = (hold(&queue)?, [0]);
    for index in 0..100 {
        parameter[0] = index as u32;
        queue.write(&mut buffer.slice_mut(index..=index)?, &parameter)?;
    }
    go.complete()?;
    assert_eq!(queue.download(&buffer)?, Vec::from_iter(0..100));
    Ok(())
}

#[test]
fn a_pending_transfer_is_dropped_or_forgotten() -> cl::Result<()> {
    let queue = queue();
    let (mut a, mut b, mut c) = (queue.zeros(LARGE)?, queue.zeros(LARGE)?, queue.zeros(LARGE)?);
    let (mut pinned, ones) = (Pinned::zeros(queue.context(), LARGE)?, vec![1u32; LARGE]);
    pinned.host_mut()?.fill(1);
    let go = hold(&queue)?;
    drop(queue.enqueue(cmd::write(&mut a, ones.clone()))?);
    mem::forget(queue.enqueue(cmd::write(&mut b, ones.clone()))?);
    queue.submit(cmd::write(&mut c, &pinned))?;
    drop(queue.enqueue(cmd::download(&a))?);
    drop(queue.enqueue(cmd::map(&a))?);
    queue.submit(cmd::read(&a, &mut pinned))?;
    drop(pinned);
    queue.context().trim();
    let newcomer = vec![2u32; LARGE];
    go.complete()?;
    for buffer in [&a, &b, &c] {
        assert!(queue.download(buffer)? == ones);
    }
    assert!(newcomer == vec![2; LARGE]);
    Ok(())
}

#[test]
fn a_map_that_is_dropped_before_it_has_run_leaves_the_buffer_usable() -> cl::Result<()> {
    for queue in both_kinds() {
        let mut buffer = queue.upload(&[1, 2])?;
        drop(queue.enqueue(cmd::map_mut(&mut buffer))?);
        let go = hold(&queue)?;
        drop(queue.enqueue(cmd::map_mut(&mut buffer))?);
        go.complete()?;
        queue.fill(&mut buffer.slice_mut(1..)?, 3)?;
        assert_eq!(queue.download(&buffer)?, [1, 3]);
    }
    Ok(())
}

#[test]
fn a_scope_waits_however_it_ends() -> cl::Result<()> {
    type End = fn() -> cl::Result<()>;
    let ends: [End; 3] = [|| Ok(()), || cl::Error::check("clFlush", -5), || panic!("on purpose")];
    for queue in both_kinds() {
        let mut outcomes = vec![];
        for (round, end) in (1u32..).zip(ends) {
            let mut buffer = queue.zeros(1 << 20)?;
            let (input, mut output) = (vec![round; 1 << 20], vec![0; 1 << 20]);
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                cl::scope(|scope| {
                    let go = hold(&queue)?;
                    queue.submit(cmd::write(&mut buffer, scope.lend(&input)))?;
                    mem::forget(queue.enqueue(cmd::read(&buffer, scope.lend_mut(&mut output)))?);
                    go.complete()?;
                    end()
                })
            }));
            assert!(output == input);
            outcomes.push(outcome.ok().map(|result| result.is_ok()));
        }
        assert_eq!(outcomes, [Some(true), Some(false), None]);
    }
    Ok(())
}
