//! Transfers that should cost what a blocking one of a buffer does. All go through `cl`.

use std::time::Instant;

use anyhow::Result;
use cl::{Rect, pixel::R, prelude::*};

use crate::{
    clock::Clock,
    data::{self, check, check_equal, erase, size_name},
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::Sides,
    target::Target,
};

/// The side of the images and rects, whose elements take four bytes.
const SIDE: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Blocking,
    Enqueued,
    Awaited,
    Scoped,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Write,
    Read,
    Download,
}

#[derive(Clone, Copy)]
enum Kind {
    Buffer,
    Image,
    Rect,
}

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let queue = &sides.cl.queue;
    let directions = [("write", Direction::Write), ("read", Direction::Read)];
    for (name, direction) in directions.into_iter().chain([("download", Direction::Download)]) {
        let ways = [
            ("plain", Way::Blocking),
            ("cl/enqueued", Way::Enqueued),
            ("cl/awaited", Way::Awaited),
            ("cl/scoped", Way::Scoped),
        ];
        let ways = &ways[..if direction == Direction::Download { 3 } else { 4 }];
        for bytes in [4096, 100_004, 1_000_004, 10_000_004, 200_000_000] {
            let row = Row::new(format!("cliff/async-{name}/{}", size_name(bytes))).moves(bytes);
            runner.row(row.target_if(bytes > 1 << 20, Target::TimeOfPlain(1.2)), || {
                let each = |&(name, way): &(&str, _)| {
                    Ok(Contender::new(name, linear(queue, bytes / 4, direction, way, false)?))
                };
                ways.iter().map(each).collect()
            });
        }
        let row = Row::new(format!("cliff/async-{name}/until-return")).max_repeats(1);
        runner.row(row.target(Target::Within(1e-3)), || {
            Ok(vec![Contender::new(
                "cl",
                linear(queue, 50_000_000, direction, Way::Enqueued, true)?,
            )])
        });
    }
    for (name, direction) in directions {
        for side in [SIDE / 30, SIDE / 3, SIDE] {
            let row = Row::new(format!("cliff/box-{name}/{side}x{side}")).moves(side * side * 4);
            runner.row(row.target_if(side == SIDE, Target::TimeOfPlain(1.2)), || {
                let kinds =
                    [("plain", Kind::Buffer), ("cl/image", Kind::Image), ("cl/rect", Kind::Rect)];
                let each =
                    |(name, kind)| Ok(Contender::new(name, boxed(queue, side, direction, kind)?));
                kinds.into_iter().map(each).collect()
            });
        }
    }
    runner.row(Row::new("cliff/new-image").target(Target::TimeOfPlain(1.5)), || {
        Ok(vec![Contender::new("cl", new_image(queue)), Contender::new("plain", new_buffer(queue))])
    });
    for bytes in [100_000, 10_000_000] {
        let row = Row::new(format!("cliff/upload-behind-kernel/{}", size_name(bytes)));
        runner.row(row.max_repeats(1), || {
            let (busy, idle) = (upload(queue, bytes / 4, true)?, upload(queue, bytes / 4, false)?);
            Ok(vec![Contender::new("cl", busy), Contender::new("plain", idle)])
        });
    }
}

/// Times a transfer until it has ended, or only until its call has returned.
fn linear(
    queue: &Queue,
    len: usize,
    direction: Direction,
    way: Way,
    until_return: bool,
) -> Result<impl Work> {
    let expected = data::words(len);
    let (mut buffer, mut host) = (queue.upload(&expected)?, expected.clone());
    Ok(move |clock: &mut Clock| {
        match direction {
            Direction::Write => queue.fill(&mut buffer, 0)?,
            _ => erase(clock, &mut host),
        }
        queue.finish()?;
        let mut returned = 0.0;
        clock.time(|_| {
            let start = Instant::now();
            let pending = match (direction, way) {
                (Direction::Write, Way::Blocking) => {
                    return Ok(queue.write(&mut buffer, &host).and_then(|()| queue.finish())?);
                }
                (Direction::Read, Way::Blocking) => return Ok(queue.read(&buffer, &mut host)?),
                (Direction::Download, Way::Blocking) => {
                    host = queue.download(&buffer)?;
                    return Ok(());
                }
                (Direction::Write, Way::Scoped) => {
                    return Ok(cl::scope(|it| {
                        queue.submit(cmd::write(&mut buffer, it.lend(&host)))
                    })?);
                }
                (Direction::Read, Way::Scoped) => {
                    return Ok(cl::scope(|it| {
                        queue.submit(cmd::read(&buffer, it.lend_mut(&mut host)))
                    })?);
                }
                (Direction::Write, _) => {
                    queue.enqueue(cmd::write(&mut buffer, std::mem::take(&mut host)))
                }
                (Direction::Read, _) => {
                    queue.enqueue(cmd::read(&buffer, std::mem::take(&mut host)))
                }
                (Direction::Download, _) => queue.enqueue(cmd::download(&buffer)),
            }?;
            returned = start.elapsed().as_secs_f64();
            host = if way == Way::Awaited { pollster::block_on(pending) } else { pending.wait() }?;
            Ok(())
        })?;
        if until_return {
            clock.record(returned);
        }
        match direction {
            Direction::Write => check_equal(clock, &queue.download(&buffer)?, &expected),
            _ => check_equal(clock, &host, &expected),
        }
    })
}

/// A blocking transfer of `side` by `side` elements.
fn boxed(queue: &Queue, side: usize, direction: Direction, kind: Kind) -> Result<impl Work> {
    let (expected, rect) = (data::words(side * side), Rect::new([side, side]).within(side + 100));
    let mut host = expected.clone();
    let mut buffer = queue.zeros::<u32>(side * (side + 100))?;
    let mut image = Image::<R<u32>>::builder(queue, [side, side]).zeros()?;
    let mut transfer = move |direction, host: &mut [u32]| -> cl::Result<()> {
        match (kind, direction) {
            (Kind::Buffer, Direction::Write) => {
                queue.write(&mut buffer.slice_mut(..host.len())?, host)
            }
            (Kind::Buffer, _) => queue.read(&buffer.slice(..host.len())?, host),
            (Kind::Image, Direction::Write) => queue.write_image(&mut image, host),
            (Kind::Image, _) => queue.read_image(&image, host),
            (Kind::Rect, Direction::Write) => queue.write_rect(&mut buffer, rect, host),
            (Kind::Rect, _) => queue.read_rect(&buffer, rect, host),
        }?;
        queue.finish()
    };
    Ok(move |clock: &mut Clock| {
        // Each sample has other data, so that an earlier one cannot pass.
        let stamp = host[0].wrapping_add(1);
        host.iter_mut().zip(&expected).for_each(|(to, word)| *to = word ^ stamp);
        if direction == Direction::Read {
            transfer(Direction::Write, &mut host)?;
            erase(clock, &mut host);
        }
        clock.time(|_| Ok(transfer(direction, &mut host)?))?;
        if direction == Direction::Write {
            erase(clock, &mut host);
            transfer(Direction::Read, &mut host)?;
        }
        check(clock, &host, |index| expected[index] ^ stamp)
    })
}

fn new_image(queue: &Queue) -> impl Work {
    let pixels = data::words(SIDE * SIDE);
    move |clock: &mut Clock| {
        let builder = Image::<R<u32>>::builder(queue, [SIDE, SIDE]);
        let mut image = clock.time(|_| Ok((builder.upload(&pixels)?, queue.finish()?).0))?;
        check_equal(clock, &queue.download_image(&image)?, &pixels)?;
        queue.fill_image(&mut image, [0; 4])?;
        Ok(queue.finish()?)
    }
}

fn new_buffer(queue: &Queue) -> impl Work {
    let words = data::words(SIDE * SIDE);
    move |clock: &mut Clock| {
        let mut buffer = clock.time(|_| Ok((queue.upload(&words)?, queue.finish()?).0))?;
        check_equal(clock, &queue.download(&buffer)?, &words)?;
        queue.fill(&mut buffer, 0)?;
        Ok(queue.finish()?)
    }
}

/// Until `upload` returns, on a queue that may have a kernel of some 100 ms before it.
fn upload(queue: &Queue, len: usize, is_busy: bool) -> Result<impl Work> {
    let source = "kernel void spin(global uint *x) {
        for (uint i = 0; i < 20000000; i++) *x = *x * *x + i;
    }";
    let (spin, words) = (queue.context().build(source)?.kernel("spin")?, data::words(len));
    let mut x = queue.zeros::<u32>(1)?;
    Ok(move |clock: &mut Clock| {
        if is_busy {
            // SAFETY: one work-item, which writes the one element.
            unsafe { queue.launch(&spin, 1, &mut x)? };
            queue.flush()?;
        }
        let mut buffer = clock.time(|_| Ok(queue.upload(&words)?))?;
        check_equal(clock, &queue.download(&buffer)?, &words)?;
        queue.fill(&mut buffer, 0)?;
        Ok(queue.finish()?)
    })
}
