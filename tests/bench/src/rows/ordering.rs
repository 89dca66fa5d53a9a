//! Views and streams, which should cost what whole buffers and plain calls do.

use anyhow::{Result, ensure};
use cl::{flags::CommandQueueProperties, prelude::*};

use super::launch::{Style, launches};
use crate::{
    clock::Clock,
    data,
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::{Cl, Side, Sides},
    target::Target,
};

const SOURCE: &str = "kernel void add(global uint *x) { x[get_global_id(0)] += 1; }";
const ITEMS: usize = 64;
const ROWS: usize = 1000;
/// Every device can start a sub-buffer at a multiple of this many elements.
const ROW: usize = 256;
const WIDEST_STAGE: usize = 5000;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let queue = &sides.cl.queue;
    let row =
        |name: &str, most| Row::new(format!("cliff/{name}")).target(Target::TimeOfPlain(most));
    runner.row(row("views", 1.3), || Ok(pair(on_views(queue)?, on_buffers(queue)?)));
    runner.row(row("whole-after-views", 1.5), || {
        Ok(pair(on_whole(queue, ROWS, 1000)?, on_whole(queue, 0, 1000)?))
    });
    runner.row(row("whole-long-after-views", 1.5), || {
        Ok(pair(on_whole(queue, ROWS, 20_000)?, on_whole(queue, 0, 20_000)?))
    });
    runner.row(row("stream-launch", 1.5), || {
        let style = Style { changing: false, with_event: false, idle: false };
        let mut all = pair(in_stream(&sides.cl)?, launches(&sides.cl, style)?);
        // Each command of a stream gives an event, so these two show the least that the ratio can be.
        all.push(Contender::new("C", launches(&sides.c, Style { with_event: true, ..style })?));
        all.push(Contender::new("C, no event", launches(&sides.c, style)?));
        Ok(all)
    });
    let properties = queue.device().queue_on_host_properties();
    let can_overlap = properties
        .is_ok_and(|it| it.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE));
    runner.row(row("wide-stage", 1.5).needs(can_overlap, "out-of-order queues"), || {
        Ok(pair(stages(queue, WIDEST_STAGE)?, stages(queue, WIDEST_STAGE / 10)?))
    });
}

fn pair<'a>(awkward: impl Work + 'a, plain: impl Work + 'a) -> Vec<Contender<'a>> {
    vec![Contender::new("cl", awkward), Contender::new("plain", plain)]
}

fn add_to(queue: &Queue, add: &Kernel, x: &mut impl DeviceSliceMut<Element = u32>) -> Result<()> {
    // SAFETY: all memory here has an element for each work-item.
    Ok(unsafe { queue.launch(add, ITEMS, x.as_view_mut()) }?)
}

fn add_to_rows(queue: &Queue, add: &Kernel, x: &mut Buffer<u32>, rows: usize) -> Result<()> {
    (0..rows).try_for_each(|row| add_to(queue, add, &mut x.slice_mut(ROW * row..ROW * (row + 1))?))
}

/// The host's time for a launch on each row of a matrix, which has had such launches just before.
fn on_views(queue: &Queue) -> Result<impl Work> {
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let (mut x, mut rounds) = (queue.zeros::<u32>(ROWS * ROW)?, 0);
    Ok(move |clock: &mut Clock| {
        add_to_rows(queue, &add, &mut x, ROWS)?;
        queue.finish()?;
        clock.time(|_| add_to_rows(queue, &add, &mut x, ROWS))?;
        rounds += 1 + clock.repeats;
        ensure!(queue.download(&x)?.chunks(ROW).all(|row| row[0] == rounds), "a wrong count");
        Ok(())
    })
}

/// The same with a buffer for each row.
fn on_buffers(queue: &Queue) -> Result<impl Work> {
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let rows = (0..ROWS).map(|_| queue.zeros::<u32>(ROW));
    let (mut rows, mut rounds) = (rows.collect::<cl::Result<Vec<_>>>()?, 0);
    Ok(move |clock: &mut Clock| {
        let mut round = || rows.iter_mut().try_for_each(|row| add_to(queue, &add, row));
        round()?;
        queue.finish()?;
        clock.time(|_| round())?;
        rounds += 1 + clock.repeats;
        ensure!(queue.read_element(&rows[ROWS - 1], 0)? == rounds, "a wrong count");
        Ok(())
    })
}

/// The host's time for `count` launches on a whole matrix, after one on each of its first `views` rows.
fn on_whole(queue: &Queue, views: usize, count: u32) -> Result<impl Work> {
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let (mut x, mut launches) = (queue.zeros::<u32>(ROWS * ROW)?, 0);
    Ok(move |clock: &mut Clock| {
        add_to_rows(queue, &add, &mut x, views)?;
        queue.finish()?;
        clock.time(|_| (0..count).try_for_each(|_| add_to(queue, &add, &mut x)))?;
        launches += u32::from(views > 0) + count * clock.repeats;
        ensure!(queue.download(&x)?[0] == launches, "a wrong count");
        Ok(())
    })
}

/// The host's time for the launch of [`launches`] as a stage of a stream.
fn in_stream(side: &Cl) -> Result<impl Work> {
    let (queue, kernel) = (&side.queue, side.kernel("accumulate")?);
    let (ones, mut out) = (queue.filled(1u32, ITEMS)?, queue.zeros::<u32>(ITEMS)?);
    let twos = queue.filled(2u32, ITEMS)?;
    Ok(move |clock: &mut Clock| {
        queue.fill(&mut out, 0)?;
        let mut stream = queue.stream();
        let mut launch = |stream: &mut cl::Stream| {
            let args = (&mut out, &ones, &twos, 1u32, 2u32, 3u32);
            // SAFETY: each buffer has an element for each work-item.
            unsafe { stream.then(cmd::launch(&kernel, ITEMS, args)) }.map(drop)
        };
        launch(&mut stream)?;
        stream.wait()?;
        clock.time(|_| Ok(launch(&mut stream)?))?;
        let sum = data::combine(1, 2, [1, 2, 3]).wrapping_mul(1 + clock.repeats);
        ensure!(queue.download(&out)? == [sum; ITEMS], "a wrong sum");
        Ok(())
    })
}

/// Fills each of 5,000 buffers twice on an out-of-order queue, in stages of `width`, and waits.
fn stages(queue: &Queue, width: usize) -> Result<impl Work> {
    let queue = Queue::builder(queue.context(), queue.device()).out_of_order(true).build()?;
    let tiles = (0..WIDEST_STAGE).map(|_| queue.zeros::<u32>(16));
    let (mut tiles, mut value) = (tiles.collect::<cl::Result<Vec<_>>>()?, 0);
    Ok(move |clock: &mut Clock| {
        clock.time(|_| {
            for tiles in tiles.chunks_mut(width) {
                let mut stream = queue.stream();
                for _ in 0..2 {
                    value += 1;
                    stream.then(cmd::fill(&mut tiles[0], value))?;
                    for tile in &mut tiles[1..] {
                        stream.also(cmd::fill(tile, value))?;
                    }
                }
                stream.wait()?;
            }
            Ok(())
        })?;
        ensure!(queue.download(&tiles[WIDEST_STAGE - 1])? == [value; 16], "a wrong value");
        Ok(())
    })
}
