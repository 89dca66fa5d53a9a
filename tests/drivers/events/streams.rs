//! Chains of stages.

use cl::{ErrorKind, Pinned, UserEvent, prelude::*};
use cl_tests::assert_error;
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
