//! Views that start anywhere as arguments, and the further forms of memory.

use std::{sync::Arc, thread};

use cl::{ArgList, ErrorKind, KernelAccess, KernelArgs, prelude::*, types::Int3};
use cl_tests::{assert_error, queue};

const SOURCE: &str = "
kernel void add(global int *x, int more) { x[get_global_id(0)] += more; }
kernel void sum(global const int *a, global const int *b, global int *out) {
    out[get_global_id(0)] = a[get_global_id(0)] + (b ? b[get_global_id(0)] : 0);
}
kernel void through_both(global int *a, global const int *b) { a[0] = 7; a[1] = b[0]; }";

fn kernel(queue: &Queue, name: &str) -> cl::Result<Kernel> {
    queue.context().build(SOURCE)?.kernel(name)
}

/// An in-order queue, and one that is not if the device has such.
fn queues() -> Vec<Queue> {
    let first = queue();
    let second = Queue::builder(first.context(), first.device()).out_of_order(true).build();
    [first].into_iter().chain(second).collect()
}

#[test]
fn each_row_of_a_matrix_is_an_argument() -> cl::Result<()> {
    for queue in queues() {
        let (add, mut matrix) = (kernel(&queue, "add")?, queue.filled(1, 10 * 100)?);
        for row in 0..10 {
            let view = matrix.slice_mut(100 * row..100 * (row + 1))?;
            assert_eq!(view.offset()?, 100 * row);
            // SAFETY: one work-item for each element of the row but the last.
            unsafe { queue.launch(&add, 99, (view, row as i32))? };
        }
        let expected: Vec<_> =
            (0..1000).map(|i| if i % 100 == 99 { 1 } else { 1 + i / 100 }).collect();
        assert_eq!(queue.download(&matrix)?, expected);
    }
    Ok(())
}

#[test]
fn one_launch_takes_several_views_of_a_buffer() -> cl::Result<()> {
    for queue in queues() {
        let mut x = queue.upload(&[1, 2, 4, 8, 0, 0, 0])?;
        let (front, back) = x.split_at_mut(4)?;
        // SAFETY: one work-item for each element of each view.
        unsafe {
            queue.launch(
                &kernel(&queue, "sum")?,
                3,
                (front.slice(..3)?, front.slice(1..)?, back),
            )?
        };
        assert_eq!(queue.download(&x)?, [1, 2, 4, 8, 3, 6, 12]);
    }
    Ok(())
}

#[test]
fn a_write_through_a_shared_view_is_kept_or_refused() -> cl::Result<()> {
    let queue = queue();
    let (both, x) = (kernel(&queue, "through_both")?, queue.zeros::<i32>(4)?);
    // SAFETY: one work-item, which touches the first two elements of each view.
    unsafe {
        queue.launch(&both, 1, (x.slice(1..3)?, x.slice(1..3)?))?;
        let words = ["(`a`)", "byte 4", "overlaps", "`offset`"];
        assert_error(queue.launch(&both, 1, (x.slice(1..)?, &x)), ErrorKind::Misaligned, &words);
        assert_error(
            queue.launch(&both, 1, (&x, x.slice(1..)?)),
            ErrorKind::Misaligned,
            &["(`b`)"],
        );
    }
    assert_eq!(queue.download(&x)?, [0, 7, 7, 0]);
    Ok(())
}

#[test]
fn a_copied_view_is_checked_as_any_other() -> cl::Result<()> {
    let (queue, other) = (queue(), queue());
    let (add, mut x) = (kernel(&queue, "add")?, queue.zeros::<i32>(4)?);
    let mut constant =
        Buffer::<i32>::builder(&queue).kernel_access(KernelAccess::ReadOnly).zeros(4)?;
    // SAFETY: each is refused.
    unsafe {
        assert_error(
            queue.launch(&add, 1, (x.slice_mut(1..)?, 1f32)),
            ErrorKind::Argument,
            &["`more`"],
        );
        assert_error(
            queue.launch(&add, 1, (constant.slice_mut(1..)?, 1)),
            ErrorKind::Access,
            &["ReadOnly"],
        );
        assert!(queue.launch(&add, 1, (other.zeros::<i32>(4)?.slice_mut(1..)?, 1)).is_err());
        let _guard = queue.map(&x)?;
        assert!(queue.launch(&add, 1, (x.slice(1..)?, 1)).is_err());
    }
    assert_eq!(queue.download(&x)?, [0; 4]);
    Ok(())
}

#[test]
fn events_streams_and_replays_include_the_copies() -> cl::Result<()> {
    for queue in queues() {
        let (add, mut x) = (kernel(&queue, "add")?, queue.zeros::<i32>(3)?);
        let mut recording = queue.record();
        // SAFETY: one work-item for each element of each view.
        unsafe {
            let first = queue.enqueue(cmd::launch(&add, 2, (x.slice_mut(1..)?, 1)))?;
            let mut stream = queue.stream();
            stream.then(cmd::launch(&add, 1, (x.slice_mut(2..)?, 10)).after([&first]))?;
            assert_eq!(stream.then(cmd::download(&x))?.wait()?, [0, 1, 11]);
            recording.add(cmd::launch(&add, 1, (x.slice_mut(1..2)?, 100)))?;
            recording.add(cmd::launch(&add, 2, (x.slice_mut(1..)?, 1000)))?;
            let frame = recording.finish()?;
            queue.replay(&frame)?;
            queue.write_element(&mut x, 2, 5)?;
            // It must not be given the recording's temporary.
            let bystander = queue.filled(9, 2)?;
            queue.replay(&frame)?;
            assert_eq!(queue.download(&bystander)?, [9, 9]);
        }
        assert_eq!(queue.download(&x)?, [0, 2201, 1005]);
    }
    Ok(())
}

#[test]
fn threads_that_write_through_one_view_lose_nothing() -> cl::Result<()> {
    let queue = queue();
    let (add, x) = (kernel(&queue, "add")?, queue.zeros::<i32>(2)?);
    let work = || {
        let (own, add) = (Queue::new(queue.context(), queue.device())?, add.duplicate()?);
        // SAFETY: one work-item, which touches the view's one element.
        (0..100).try_for_each(|_| unsafe { own.launch(&add, 1, (x.slice(1..)?, 1)) })
    };
    thread::scope(|scope| {
        [scope.spawn(work), scope.spawn(work)].into_iter().try_for_each(|it| it.join().unwrap())
    })?;
    assert_eq!(queue.download(&x)?, [0, 200]);
    Ok(())
}

#[test]
fn references_and_options_serve_as_memory() -> cl::Result<()> {
    let queue = queue();
    let sum = kernel(&queue, "sum")?;
    let (shared, mut out) = (Arc::new(queue.upload(&[3])?), queue.zeros::<i32>(1)?);
    let borrowed = &mut queue.duplicate(&shared)?;
    for (second, expected) in [(Some(&*shared), 6), (None, 3)] {
        // SAFETY: one work-item, for one element of each.
        unsafe { queue.launch(&sum, 1, (&borrowed, second, &mut out))? };
        assert_eq!(queue.read_element(&out, 0)?, expected);
    }
    fn run<F>(queue: &Queue, sum: &Kernel, args: impl KernelArgs<F>) -> cl::Result<()> {
        // SAFETY: as above.
        unsafe { queue.enqueue(cmd::task(sum, args))? }.wait()
    }
    run(&queue, &sum, (&shared, Some(&shared), Some(&mut out)))?;
    assert_eq!(queue.read_element(&out, 0)?, 6);
    let mut list = ArgList::new();
    list.push(&shared).push(None::<&Buffer<i32>>).push(&mut out);
    run(&queue, &sum, list)?;
    assert_eq!(queue.read_element(&out, 0)?, 3);
    assert_error(run(&queue, &sum, &shared), ErrorKind::Argument, &["3 arguments, but got 1"]);
    assert_eq!((queue.download(&borrowed)?, queue.download(&shared)?), (vec![3], vec![3]));
    Ok(())
}

#[test]
fn one_element_is_read_and_written() -> cl::Result<()> {
    let queue = queue();
    let mut points = queue.zeros::<Int3>(3)?;
    let mut point = Int3::new([1, 2, 3]);
    *point.y_mut() = 5;
    queue.write_element(&mut points.slice_mut(1..)?, 1, point)?;
    let read = queue.read_element(&points, 2)?;
    assert_eq!([read.x(), read.y(), read.z()], [1, 5, 3]);
    assert_error(queue.read_element(&points, 3), ErrorKind::OutOfBounds, &["index 3", "length 3"]);
    assert_error(queue.write_element(&mut points, usize::MAX, point), ErrorKind::OutOfBounds, &[]);
    let ints = points.as_view().cast::<i32>()?.slice(1..4)?;
    assert_error(ints.cast::<[i32; 3]>()?.offset(), ErrorKind::Misaligned, &["byte 4"]);
    Ok(())
}

#[test]
fn views_that_overlap_come_and_go() -> cl::Result<()> {
    const STEP: usize = 128;
    let queue = queue();
    let add = cl_tests::sample::kernel(&queue, "add");
    // Each round's buffer may be the one before, from the pool.
    for (windows, is_recorded) in [(3, false), (3, true), (100, false), (100, true)] {
        let mut x = queue.zeros::<i32>(STEP * (windows + 1))?;
        let mut recording = queue.record();
        for start in (0..windows).map(|window| STEP * window) {
            let window = x.slice_mut(start..start + 2 * STEP)?;
            // SAFETY: one work-item for each element.
            let launch = unsafe { cmd::launch(&add, 2 * STEP, (window, 1)) };
            match is_recorded && start < 2 * STEP {
                true => _ = recording.add(launch)?,
                false => queue.submit(launch)?,
            }
        }
        let commands = recording.finish()?;
        // SAFETY: as above.
        unsafe { queue.replay(&commands)? };
        let expected = [vec![1; STEP], vec![2; STEP * (windows - 1)], vec![1; STEP]].concat();
        assert!(queue.download(&x)? == expected, "{windows} windows");
        drop(x);
    }
    Ok(())
}
