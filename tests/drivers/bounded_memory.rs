//! Memory is bounded by what is alive, however far the host gets ahead.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use cl::{ErrorKind, UserEvent, pixel::Rgba8, prelude::*, svm::CoarseSvm};
use cl_tests::{Child, Driver, assert_error, process, queue, require, rng, supported, under_wine};

const MIB: usize = 1 << 20;

/// Asserts that `rounds` rounds of `work`, each with some MiB of memory, take under 100 MiB.
#[track_caller]
fn stays_small(child: Child, mut work: impl FnMut(&Queue, usize) -> cl::Result<()>) {
    require!(cfg!(target_os = "linux"), "it asks Linux how much memory is used");
    require!(process::reuses_memory(), "the sanitizer keeps freed memory");
    child.run(|| {
        let queue = queue();
        supported!(work(&queue, 0));
        let before = process::peak_mib();
        (1..80).try_for_each(|round| work(&queue, round))?;
        queue.finish()?;
        let grown = process::peak_mib() - before;
        assert!(grown < 100, "{grown} MiB");
        Ok(())
    });
}

#[test]
fn temporaries_of_varying_size() {
    for pool in ["on", "off"] {
        let child = || Child::new().env("OPENCL_POOL", pool);
        stays_small(child(), |queue, round| queue.zeros::<u8>(4 * MIB + 128 * round).map(drop));
        let mut rng = rng();
        stays_small(child(), |queue, _| {
            queue.zeros::<u8>(128 * rng.usize(MIB / 128..5 * MIB / 128)).map(drop)
        });
    }
}

#[test]
fn temporary_images() {
    require!(Driver::current() != Driver::Oclgrind, "too slow on a simulator");
    stays_small(Child::new(), |queue, round| {
        Image::<Rgba8>::builder(queue, [1024, 512 + round]).zeros().map(drop)
    });
}

#[test]
fn temporary_svm() {
    stays_small(Child::new(), |queue, round| {
        CoarseSvm::<u8>::zeros(queue, 4 * MIB + 128 * round).map(drop)
    });
}

#[test]
fn downloads_that_are_dropped() {
    let mut buffer = None;
    stays_small(Child::new(), |queue, _| {
        let buffer = buffer.get_or_insert_with(|| queue.zeros::<u8>(4 * MIB).unwrap());
        queue.enqueue(cmd::download(&*buffer)).map(drop)
    });
}

#[test]
fn a_buffer_from_a_size_class_has_its_own_length() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let queue = queue();
    drop(queue.filled(9u8, 1030)?);
    drop(queue.filled(9u8, 1200)?);
    let buffer = queue.zeros::<u8>(1100)?;
    if Driver::current() != Driver::Oclgrind {
        assert_eq!(queue.context().pooled_bytes(), 1030);
    }
    assert_eq!((buffer.len(), buffer.size()?), (1100, 1100));
    assert_error(buffer.slice(..1101), ErrorKind::OutOfBounds, &["1100"]);
    assert_eq!(queue.download(&buffer)?, [0; 1100]);
    // SAFETY: the buffer is initialised and idle.
    assert_eq!(unsafe { Buffer::<u8>::retain_raw(buffer.as_raw()) }?.len(), 1100);
    Ok(())
}

#[test]
fn user_events_that_overlap_let_earlier_things_go() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let (queue, destroyed) = (queue(), Arc::new(AtomicUsize::new(0)));
    let mut previous = None::<(UserEvent, Event)>;
    for _ in 0..20 {
        let (frame, destroyed) = (queue.zeros::<u8>(64)?, Arc::clone(&destroyed));
        frame.on_destroyed(move || _ = destroyed.fetch_add(1, Relaxed))?;
        let go = UserEvent::new(queue.context())?;
        // SAFETY: nothing is released through a raw handle.
        let done = queue.enqueue(cmd::marker().after([unsafe { go.as_event() }]))?;
        if let Some((go, done)) = previous.replace((go, done)) {
            go.complete()?;
            done.wait()?;
        }
    }
    // Only the last frame was dropped while the user event that is still open was.
    process::eventually(|| destroyed.load(Relaxed) == 19);
    previous.map_or(Ok(()), |(go, _)| go.complete())?;
    queue.finish()?;
    process::eventually(|| destroyed.load(Relaxed) == 20);
    Ok(())
}

#[test]
fn a_host_gets_no_further_ahead_of_slow_kernels_than_stated() {
    let is_slow = [Driver::Rusticl, Driver::Oclgrind].contains(&Driver::current());
    require!(!is_slow, "this driver cannot run a long loop in good time");
    // The child ends at once, without waiting for its backlog.
    let child = Child::new().spawn(|| {
        let (queue, start) = (queue(), Instant::now());
        let source = "kernel void slow(global uint *x) { uint v = *x; for (int i = 0; i < 1000000; i++) v = v * 1664525u ^ v >> 7; *x = v; }";
        let (slow, mut x) = (queue.context().build(source)?.kernel("slow")?, queue.zeros::<u32>(1)?);
        let (mut marks, mut most) = (std::collections::VecDeque::new(), 0);
        while start.elapsed().as_secs() < 3 || most == 0 {
            // SAFETY: one work-item, which writes the one element.
            (0..99).try_for_each(|_| unsafe { queue.launch(&slow, 1, &mut x) })?;
            marks.push_back(queue.marker()?);
            while marks.front().is_some_and(|mark| mark.is_complete().unwrap()) {
                marks.pop_front();
            }
            most = most.max(100 * marks.len());
        }
        assert!(most < 21_000, "{most}");
        // SAFETY: nothing is left to do.
        unsafe { libc::_exit(0) }
    });
    child.wait().inspect(|ended| assert!(ended.status.success(), "{}", ended.output));
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_host_memory_is_an_error() {
    require!(process::reuses_memory(), "the sanitizer needs its address space");
    require!(
        !matches!(Driver::current(), Driver::Nvidia | Driver::Remote),
        "the device's memory is not the host's"
    );
    Child::new().run(|| {
        let queue = queue();
        queue.download(&queue.zeros::<u8>(1)?)?;
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = statm.split(' ').next().unwrap().parse().unwrap();
        let limit = pages * 4096 + (60 << 20);
        // SAFETY: the limit is a valid one, and only this child has it.
        unsafe {
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit })
        };
        let builder = Buffer::<u8>::builder(&queue);
        for builder in [builder.clone(), builder.host_reachable()] {
            assert_error(builder.zeros(100 * MIB), ErrorKind::OutOfMemory, &["104857600"]);
        }
        assert_error(
            Image::<Rgba8>::builder(&queue, [8192, 3200]).zeros(),
            ErrorKind::OutOfMemory,
            &[],
        );
        assert_eq!(queue.download(&queue.filled(5u8, 2)?)?, [5, 5]);
        Ok(())
    });
}
