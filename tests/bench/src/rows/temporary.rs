//! A loop that allocates a temporary, runs a kernel on it, and drops it.

use anyhow::Result;

use crate::{
    clock::Clock,
    data::MIB,
    measure::Work,
    runner::{Row, Runner},
    sides::{Launch, Side, Sides, contenders},
    target::Target,
};

const ITEMS: usize = 16 * MIB / 4;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for (name, zeroed) in [("uninit", false), ("zeroed", true)] {
        for kernels in [1, 8] {
            let row = Row::new(format!("temporary/16MiB/{name}/{kernels}-per-wait"));
            let row = row.target_if(sides.is_nvidia || sides.is_intel, Target::TimesPeer(5.0));
            runner.row(row, || Ok(contenders!(sides, temporaries(zeroed, kernels))));
        }
    }
}

fn temporaries<S: Side>(side: &S, zeroed: bool, kernels_per_wait: usize) -> Result<impl Work> {
    let kernel = side.kernel(if zeroed { "add_ramp" } else { "ramp" })?;
    let unused = side.zeros::<u32>(1)?;
    let mut offset = 0;
    Ok(move |clock: &mut Clock| {
        let mut step = || -> Result<S::Buffer<u32>> {
            offset += 1;
            // SAFETY: without zeros, the kernel only writes. There is an element for each item.
            unsafe {
                let mut out = if zeroed { side.zeros(ITEMS)? } else { side.uninit(ITEMS)? };
                side.launch(Launch {
                    kernel: &kernel,
                    items: ITEMS,
                    out: &mut out,
                    inputs: [&unused; 2],
                    numbers: [3, 0, offset],
                    unchanged: false,
                })?;
                Ok(out)
            }
        };
        let mut round = || {
            (1..kernels_per_wait).try_for_each(|_| step().map(drop))?;
            let _last = step()?;
            side.finish()
        };
        round()?;
        clock.time(|_| round())?;
        // Dropping is part of the work, so the one that is checked is one more.
        let out = step()?;
        side.check(clock, &out, ITEMS, |index| index as u32 * 3 + offset)
    })
}
