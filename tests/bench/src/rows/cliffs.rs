//! Work that should cost what its plain form does. Both go through `cl`.

use anyhow::{Result, ensure};
use cl::{NdRange, prelude::*};

use crate::{
    clock::Clock,
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::Sides,
    target::Target,
};

const SOURCE: &str = "kernel void add(global uint *x, uint width, uint height) {
    x[(get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0)] += 1;
}";

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let queue = &sides.cl.queue;
    // Each pair has nearly the same number of work-items.
    let ranges = [
        ("1d", NdRange::new(10_000_019), NdRange::new(10_000_000)),
        ("1d-twice-a-prime", NdRange::new(2 * 1_500_007), NdRange::new(3_000_064)),
        ("2d", NdRange::new([3163, 3167]), NdRange::new([3200, 3130])),
        ("3d", NdRange::new([263, 269, 139]), NdRange::new([256, 256, 150])),
        ("narrow", NdRange::new([3, 1_000_003]), NdRange::new([3, 1_000_000])),
    ];
    for (name, odd, round) in ranges {
        runner.row(
            Row::new(format!("cliff/range-{name}")).target(Target::TimeOfPlain(1.15)),
            || {
                let (odd, round) = (finished_launch(queue, odd)?, finished_launch(queue, round)?);
                Ok(vec![Contender::new("cl", odd), Contender::new("plain", round)])
            },
        );
    }
    runner.row(Row::new("cliff/varying-temporary").target(Target::TimeOfPlain(1.3)), || {
        let (varying, fixed) = (temporaries(queue, true)?, temporaries(queue, false)?);
        Ok(vec![Contender::new("cl", varying), Contender::new("plain", fixed)])
    });
    runner.row(Row::new("cliff/settled-buffer").target(Target::TimeOfPlain(1.05)), || {
        let (settled, plain) = (launches(queue, true)?, launches(queue, false)?);
        Ok(vec![Contender::new("cl", settled), Contender::new("plain", plain)])
    });
}

fn finished_launch(queue: &Queue, range: NdRange) -> Result<impl Work> {
    let [width, height, depth] = [0, 1, 2].map(|axis| *range.global_size().get(axis).unwrap_or(&1));
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let (mut x, mut launches) = (queue.zeros::<u32>(width * height * depth)?, 0);
    Ok(move |clock: &mut Clock| {
        clock.time(|_| {
            launches += 1;
            // SAFETY: each work-item has an element of its own.
            unsafe { queue.launch(&add, range, (&mut x, width as u32, height as u32))? };
            Ok(queue.finish()?)
        })?;
        let checked = x.slice(if clock.thorough { 0 } else { x.len() - 1000 }..)?;
        ensure!(queue.download(&checked)?.iter().all(|&count| count == launches), "a wrong count");
        Ok(())
    })
}

/// The host's time for a launch, on a buffer that another queue may have used before.
fn launches(queue: &Queue, was_shared: bool) -> Result<impl Work> {
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let (mut x, mut launches) = (queue.zeros::<u32>(64)?, 0);
    if was_shared {
        Queue::new(queue.context(), queue.device())?.fill(&mut x, 0)?;
    }
    Ok(move |clock: &mut Clock| {
        clock.time(|_| {
            launches += 1;
            // SAFETY: one work-item for each element.
            Ok(unsafe { queue.launch(&add, 64, (&mut x, 1u32, 1u32)) }?)
        })?;
        ensure!(queue.download(&x)? == [launches; 64], "a wrong count");
        Ok(())
    })
}

/// Makes a zeroed temporary of about 20 MB, runs a kernel on it, waits, and drops it.
fn temporaries(queue: &Queue, sizes_vary: bool) -> Result<impl Work> {
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let mut round = 0;
    Ok(move |clock: &mut Clock| {
        let mut step = || -> Result<_> {
            round += 1;
            // No size comes twice, and all are within a twentieth of the fixed one.
            let len = 1024 * if sizes_vary { 4650 + round * 191 % 487 } else { 4893 };
            let mut x = queue.zeros::<u32>(len)?;
            // SAFETY: one work-item for each element.
            unsafe { queue.launch(&add, len, (&mut x, 1u32, 1u32))? };
            Ok(queue.finish().map(|()| x)?)
        };
        clock.time(|_| step().map(drop))?;
        let x = step()?;
        ensure!(queue.download(&x.slice(x.len() - 1000..)?)? == [1; 1000], "a wrong count");
        Ok(())
    })
}
