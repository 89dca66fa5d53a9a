//! While a user event holds up one part, the other can finish, and whatever shares its bytes cannot.

use std::time::Duration;

use cl::{Command, Pending, Pinned, UserEvent, View, ViewMut, prelude::*};

use super::{stir, stir_kernel};

const HALF: usize = 2048;
/// Long enough for a command that is not held up to have run.
const MOMENT: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(20);

/// Ways to turn a part's ones into fives.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Launch,
    Fill,
    Copy,
    Write,
    WriteRect,
}

struct Sources {
    kernel: Kernel,
    twos: Buffer<u32>,
    fives: Buffer<u32>,
}

impl Sources {
    fn enqueue(
        &self,
        way: Way,
        queue: &Queue,
        mut to: ViewMut<u32>,
        waits: &[Event],
    ) -> cl::Result<Event> {
        let fives = vec![5; to.len()];
        let event_of = |write: Pending<_>| write.event().clone();
        match way {
            Way::Launch => queue.enqueue(stir(&self.kernel, self.twos.as_view(), to).after(waits)),
            Way::Fill => queue.enqueue(cmd::fill(&mut to, 5).after(waits)),
            Way::Copy => queue.enqueue(cmd::copy(&self.fives, &mut to).after(waits)),
            Way::Write => queue.enqueue(cmd::write(&mut to, fives).after(waits)).map(event_of),
            Way::WriteRect => queue
                .enqueue(cmd::write_rect(&mut to, [HALF / 4, 4], fives).after(waits))
                .map(event_of),
        }
    }
}

fn event(user: &UserEvent) -> &Event {
    // SAFETY: these tests release nothing through raw handles, and end their user events.
    unsafe { user.as_event() }
}

/// Holds up the later commands of `queue` until the result is completed.
fn hold(queue: &Queue) -> cl::Result<UserEvent> {
    let go = UserEvent::new(queue.context())?;
    queue.submit(cmd::barrier().after([event(&go)]))?;
    Ok(go)
}

fn read_in_time(queue: &Queue, view: View<u32>) -> cl::Result<Vec<u32>> {
    let read = queue.enqueue(cmd::download(&view))?;
    assert!(read.event().wait_timeout(PATIENCE)?, "{view:?} waits for another part");
    read.wait()
}

pub(super) fn check(queues: &[Queue; 2]) -> cl::Result<()> {
    use Way::*;
    let kernel = stir_kernel(&queues[0])?;
    for first in [Launch, Fill, Copy, Write, WriteRect] {
        for second in [Launch, Fill, Copy, Write, WriteRect] {
            one_half_passes_the_other(queues, &kernel, [first, second])?;
        }
    }
    only_shared_bytes_wait(queues, &kernel)?;
    halves_of_pinned_memory_pass_each_other(queues)
}

/// The buffer is new, and has only met the queue that is then held up. So has a source that both read.
fn one_half_passes_the_other(
    [held, free]: &[Queue; 2],
    kernel: &Kernel,
    ways: [Way; 2],
) -> cl::Result<()> {
    let maker = if ways[0] == ways[1] { held } else { free };
    let (twos, fives) = (maker.filled(2, HALF)?, maker.filled(5, HALF)?);
    let (sources, mut x) =
        (Sources { kernel: kernel.clone(), twos, fives }, held.filled(1, 2 * HALF)?);
    // One driver runs nothing more of a queue once a command there is held up.
    held.finish()?;
    let go = UserEvent::new(held.context())?;
    let (front, mut back) = x.split_at_mut(HALF)?;
    let waiting = sources.enqueue(ways[0], held, front, &[event(&go).clone()])?;
    sources.enqueue(ways[1], free, back.as_view_mut(), &[])?;
    assert_eq!(read_in_time(free, back.as_view())?, [5; HALF], "{ways:?}");
    assert!(!waiting.is_complete()?);
    let whole = free.enqueue(cmd::download(&x))?;
    assert!(!whole.event().wait_timeout(MOMENT)?, "{ways:?}");
    go.complete()?;
    assert_eq!(whole.wait()?, [5; 2 * HALF], "{ways:?}");
    Ok(())
}

fn only_shared_bytes_wait([held, free]: &[Queue; 2], kernel: &Kernel) -> cl::Result<()> {
    let (mut x, mut sums) = (free.filled(1, 4 * HALF)?, free.zeros(2 * HALF)?);
    let go = hold(held)?;
    held.submit(stir(kernel, x.slice(..2 * HALF)?, sums.as_view_mut()))?;
    // Reads may overlap, and a write may be next to a read.
    assert_eq!(read_in_time(free, x.slice(HALF..3 * HALF)?)?, [1; 2 * HALF]);
    free.fill(&mut x.slice_mut(2 * HALF..)?, 7)?;
    // No sub-buffer can start here, so these go through the one that the fill had.
    free.write_element(&mut x, 2 * HALF + 1, 8)?;
    assert_eq!(read_in_time(free, x.slice(2 * HALF + 1..2 * HALF + 3)?)?, [8, 7]);

    let overlapping = free.enqueue(cmd::fill(&mut x.slice_mut(HALF..3 * HALF)?, 9))?;
    assert!(!overlapping.wait_timeout(MOMENT)?);
    go.complete()?;
    assert_eq!(free.download(&sums)?, [1; 2 * HALF]);
    assert_eq!(held.download(&x)?, [[1; HALF], [9; HALF], [9; HALF], [7; HALF]].concat());
    Ok(())
}

fn halves_of_pinned_memory_pass_each_other([held, free]: &[Queue; 2]) -> cl::Result<()> {
    let (x, mut host) = (free.filled(3u32, HALF)?, Pinned::zeros(free.context(), 2 * HALF)?);
    let go = hold(held)?;
    held.submit(cmd::read(&x, host.slice_mut(..HALF)?))?;
    assert!(free.enqueue(cmd::read(&x, host.slice_mut(HALF..)?))?.wait_timeout(PATIENCE)?);
    assert!(!free.enqueue(cmd::read(&x, host.slice_mut(1..=HALF)?))?.wait_timeout(MOMENT)?);
    go.complete()?;
    assert_eq!(*host.host()?, [3; 2 * HALF]);
    Ok(())
}
