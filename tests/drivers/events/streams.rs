//! Chains of stages.

use cl::{ErrorKind, Pinned, UserEvent, prelude::*};
use cl_tests::{Driver, assert_error, supported};
use pollster::block_on;

use super::{MOMENT, add, add_kernel, both_kinds, event};

#[test]
fn a_stream_takes_each_command_and_gives_its_result() -> cl::Result<()> {
    for queue in both_kinds() {
        let (kernel, mut a, mut b) = (add_kernel(&queue)?, queue.zeros(2)?, queue.zeros(4)?);
        let mut pinned = Pinned::zeros(queue.context(), 4)?;
        let mut stream = queue.stream();
        stream.wait()?;
        stream.then(cmd::write(&mut a, vec![1u32, 2]))?;
        stream.also(cmd::fill(&mut b, 9))?;
        stream.then(add(&kernel, &mut a, 10))?;
        // SAFETY: one work-item, and `a` has an element.
        stream.then(unsafe { cmd::task(&kernel, (&mut a, 100u32)) })?;
        stream.then(cmd::barrier())?;
        stream.then(cmd::copy(&a, &mut b.slice_mut(..2)?))?;
        let mut guard = stream.then(cmd::map_mut(&mut b))?.wait()?;
        guard[3] = 0;
        stream.then(cmd::unmap(guard))?;
        let read = stream.then(cmd::download(&b))?;
        stream.also(cmd::read(&b, &mut pinned))?;
        let last = stream.then(cmd::marker())?;
        assert_eq!(stream.events(), std::slice::from_ref(&last));
        block_on(stream.into_future())?;
        assert!(last.is_complete()? && read.event().is_complete()?);
        assert_eq!(read.wait()?, [111, 12, 9, 0]);
        assert_eq!(*pinned.host()?, [111, 12, 9, 0]);
    }
    Ok(())
}

#[test]
fn a_stage_waits_for_all_of_the_one_before_even_past_empty_and_refused_commands() -> cl::Result<()>
{
    for queue in both_kinds() {
        let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| queue.zeros::<u32>(2).unwrap());
        let (go, mut stream) = (UserEvent::new(queue.context())?, queue.stream());
        stream.then(cmd::fill(&mut a, 1).after([event(&go)]))?;
        stream.also(cmd::fill(&mut b, 2))?;
        assert_error(stream.then(cmd::write(&mut c, &[1])), ErrorKind::OutOfBounds, &[]);
        stream.then(cmd::fill(&mut c.slice_mut(..0)?, 3))?;
        let next = [stream.then(cmd::fill(&mut c, 3))?, stream.also(cmd::fill(&mut d, 4))?];
        assert!(!next[0].wait_timeout(MOMENT)? && !next[1].is_complete()?);
        go.complete()?;
        stream.wait()?;
        assert!(next[0].is_complete()? && next[1].is_complete()?);
    }
    Ok(())
}

#[test]
fn a_stage_waits_for_all_of_a_wide_one_and_for_nothing_else() -> cl::Result<()> {
    let plain = cl_tests::queue();
    let builder = Queue::builder(plain.context(), plain.device()).out_of_order(true);
    let queue = supported!(builder.build());
    let mut tiles = (0..150).map(|_| queue.zeros::<u32>(1)).collect::<cl::Result<Vec<_>>>()?;
    let (mut unrelated, mut last) = (queue.zeros::<u32>(1)?, queue.zeros::<u32>(1)?);
    let [go, later] = [UserEvent::new(queue.context())?, UserEvent::new(queue.context())?];
    queue.submit(cmd::fill(&mut unrelated, 1).after([event(&later)]))?;
    let mut stream = queue.stream();
    for (index, tile) in tiles.iter_mut().enumerate() {
        stream.also(cmd::fill(tile, 2).after((index == 140).then(|| event(&go))))?;
    }
    let next = stream.then(cmd::fill(&mut last, 3))?;
    assert!(!next.wait_timeout(MOMENT)?);
    go.complete()?;
    // The others may run an out-of-order queue in order.
    if Driver::current().is_pocl() {
        assert!(next.wait_timeout(std::time::Duration::from_secs(20))?);
    }
    later.complete()?;
    stream.wait()?;
    assert_eq!([queue.download(&tiles[140])?, queue.download(&last)?], [[2], [3]]);
    Ok(())
}

#[test]
fn rects_and_replays_wait_for_their_stage() -> cl::Result<()> {
    for queue in both_kinds() {
        let (mut grid, mut column) = (queue.zeros::<u32>(4)?, queue.zeros::<u32>(2)?);
        let (kernel, mut recording) = (add_kernel(&queue)?, queue.record());
        // SAFETY: one work-item for each element.
        recording.add(unsafe { cmd::launch(&kernel, 4, (&mut grid, 10u32)) })?;
        let (commands, mut stream) = (recording.finish()?, queue.stream());
        let right = cl::Rect::new([1, 2]).at([1, 0]).within([2, 2]);
        stream.then(cmd::write_rect(&mut grid, right, vec![1, 2]))?;
        // SAFETY: as when it was recorded.
        stream.then(unsafe { cmd::replay(&commands) })?;
        stream.then(cmd::copy_rect(&grid, right, &mut column, [1, 2]))?;
        let row = stream.also(cmd::read_rect(&grid, [2, 1], vec![0; 2]))?;
        stream.wait()?;
        assert!(row.event().is_complete()?);
        assert_eq!((row.wait()?, queue.download(&column)?), (vec![10, 11], vec![11, 12]));
    }
    Ok(())
}

#[test]
fn images_wait_for_their_stage() -> cl::Result<()> {
    for queue in both_kinds() {
        let builder = Image::<cl::pixel::Rgba<u8>>::builder(&queue, [2, 1]);
        let (mut first, mut second) = (supported!(builder.zeros()), builder.zeros()?);
        let (mut buffer, mut stream) = (queue.zeros(2)?, queue.stream());
        stream.then(cmd::write_image(&mut first, vec![[1; 4], [2; 4]]))?;
        stream.then(cmd::copy_image(&first, &mut second))?;
        stream.then(cmd::fill_image(&mut second.region_mut([0, 0], [1, 1])?, [7; 4]))?;
        stream.then(cmd::copy_from_image(&second, &mut buffer))?;
        stream.then(cmd::copy_to_image(&buffer, &mut first))?;
        let pixels = stream.then(cmd::download_image(&first))?;
        let guard = stream.also(cmd::map_image(&second))?;
        stream.wait()?;
        assert_eq!(pixels.wait()?, [[7; 4], [2; 4]]);
        assert_eq!(guard.wait()?.row(0, 0), Some(&[[7; 4], [2; 4]][..]));
    }
    Ok(())
}

#[test]
fn svm_waits_for_its_stage() -> cl::Result<()> {
    for queue in both_kinds() {
        let mut first = supported!(cl::svm::CoarseSvm::<u32>::zeros(&queue, 2));
        let (mut second, mut stream) = (cl::svm::CoarseSvm::zeros(&queue, 3)?, queue.stream());
        stream.then(cmd::write(&mut first, vec![1, 2]))?;
        stream.also(cmd::fill(&mut second, 9))?;
        stream.then(cmd::copy(&first, &mut second.slice_mut(1..)?))?;
        stream.then(cmd::free_svm(first))?;
        let guard = stream.then(cmd::map(&second))?;
        stream.wait()?;
        assert_eq!(*guard.wait()?, [9, 1, 2]);
    }
    Ok(())
}
