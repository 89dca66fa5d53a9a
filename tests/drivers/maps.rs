//! Maps, and what their guards hold off.

use std::{
    mem, thread,
    time::{Duration, Instant},
};

use cl::{ErrorKind, HostAccess, prelude::*};
use cl_tests::{Child, Driver, assert_error, queue, require, sample, transfers::Busy};

#[test]
fn each_form_of_map_reads_and_writes() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.upload(&[1, 2, 3, 4])?;
    let (whole, tail) = (queue.map(&buffer)?, buffer.slice(2..)?);
    assert_eq!((&*whole, &*queue.map(&tail)?), (&[1, 2, 3, 4][..], &[3, 4][..]));
    whole.unmap()?;

    queue.map_mut(&mut buffer)?[0] += 10;
    let mut guard = queue.enqueue(cmd::map_mut(&mut buffer))?.wait()?;
    guard[1] += 10;
    queue.enqueue(cmd::unmap(guard))?.wait()?;
    let mut tail = buffer.slice_mut(2..)?;
    // SAFETY: every element is written, and none is read.
    queue.enqueue(unsafe { cmd::map_discard(&mut tail) })?.wait()?.copy_from_slice(&[7, 8]);
    drop(queue.enqueue(cmd::map_mut(&mut buffer))?);
    assert_eq!(queue.download(&buffer)?, [11, 12, 7, 8]);
    Ok(())
}

#[test]
fn a_map_can_end_on_another_queue() -> cl::Result<()> {
    let first = queue();
    let second = Queue::new(first.context(), first.device())?;
    let mut buffer = first.zeros::<u8>(3)?;
    let mut guard = first.map_mut(&mut buffer)?;
    guard[2] = 5;
    second.submit(cmd::unmap(guard))?;
    assert_eq!(first.download(&buffer)?, [0, 0, 5]);
    Ok(())
}

#[test]
fn an_owned_map_can_be_sent_and_gives_its_buffer_back() -> cl::Result<()> {
    let queue = queue();
    let mut owned = queue.map_owned(queue.upload(&[1, 2])?)?;
    let changed = thread::spawn(move || {
        owned[1] = 9;
        owned
    });
    assert_eq!(queue.download(&changed.join().unwrap().unmap()?)?, [1, 9]);

    let hidden = Buffer::builder(&queue).host_access(HostAccess::None).upload(&[4])?;
    let error = assert_error(queue.map_owned(hidden), ErrorKind::Access, &[]);
    assert_eq!(queue.download(&queue.duplicate(&error.recover::<Buffer<i32>>().unwrap())?)?, [4]);
    Ok(())
}

#[test]
fn only_a_kernel_that_cannot_write_runs_beside_a_map() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(sample::SOURCE)?;
    let (x, mut out) = (queue.upload(&[1, 2])?, queue.zeros::<i32>(2)?);
    let guard = queue.map(&x)?;
    // SAFETY: one work-item for each element.
    unsafe {
        queue.launch(&program.kernel("sum")?, 2, (&x, &x, &mut out))?;
        let writing = queue.launch(&program.kernel("add")?, 2, (&x, 1));
        assert_error(writing, ErrorKind::InUse, &["not `const`", "drop that guard"]);
    }
    assert_eq!((&*guard, queue.download(&out)?), (&[1, 2][..], vec![2, 4]));
    Ok(())
}

#[test]
fn a_writable_map_holds_the_whole_buffer() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.zeros::<i32>(4)?;
    let (mut front, mut back) = buffer.split_at_mut(2)?;
    let guard = queue.map_mut(&mut front)?;
    assert_error(queue.fill(&mut back, 1), ErrorKind::InUse, &["writing"]);
    assert_error(queue.map_mut(&mut back), ErrorKind::InUse, &["another view"]);
    drop(guard);
    queue.fill(&mut back, 1)?;
    assert_eq!(queue.download(&buffer)?, [0, 0, 1, 1]);
    Ok(())
}

#[test]
fn a_forgotten_guard_keeps_its_memory_from_all_reuse() {
    // The leak is the point, so it gets a process of its own.
    Child::new().env("LSAN_OPTIONS", "detect_leaks=0").run(|| {
        let queue = queue();
        let mut buffer = queue.zeros::<i32>(4)?;
        mem::forget(queue.map_mut(&mut buffer)?);
        assert_error(queue.download(&buffer), ErrorKind::InUse, &[]);
        drop(buffer);
        assert_eq!(queue.context().pooled_bytes(), 0);
        queue.finish()
    });
}

#[test]
fn a_map_that_timed_out_can_be_dropped_before_it_has_run() -> cl::Result<()> {
    require!(Driver::current() != Driver::Oclgrind, "its flush runs the queue");
    let queue = queue();
    let mut buffer = queue.upload(&[1, 2])?;
    queue.finish()?;
    let busy = Busy::new(&queue);
    let mapping = queue.enqueue(cmd::map(&buffer))?;
    assert!(!mapping.event().wait_timeout(Duration::from_millis(1))?);
    drop(mapping);
    drop(busy);
    // Where the unmap was put off, the buffer is in use for a moment longer.
    let start = Instant::now();
    while let Err(error) = queue.fill(&mut buffer, 3) {
        assert!(error.kind() == ErrorKind::InUse && start.elapsed().as_secs() < 30, "{error}");
    }
    assert_eq!(queue.download(&buffer)?, [3, 3]);
    Ok(())
}

#[test]
fn a_map_that_is_held_up_survives_the_unmap_of_a_later_one() -> cl::Result<()> {
    require!(Driver::current() != Driver::Oclgrind, "its flush runs the queue");
    let is_pocl = Driver::current().is_pocl();
    let (free, data) = (queue(), vec![7u8; if is_pocl { 32 << 20 } else { 9 }]);
    let (held, buffer) = (Queue::new(free.context(), free.device())?, free.upload(&data)?);
    for by_read in [false, true] {
        free.finish()?;
        let busy = Busy::new(&held);
        let first = held.enqueue(cmd::map(&buffer))?;
        // On a CPU, a read this large is a map and an unmap too.
        let later = match by_read {
            true => free.enqueue(cmd::download(&buffer))?.event().clone(),
            false => free.enqueue(cmd::unmap(free.map(&buffer)?))?,
        };
        let has_run = later.wait_timeout(Duration::from_millis(200))?;
        assert!(!(has_run && is_pocl), "PoCL has freed the first map");
        drop(busy);
        assert!(*first.wait()? == *data);
        held.finish()?;
    }
    Ok(())
}
