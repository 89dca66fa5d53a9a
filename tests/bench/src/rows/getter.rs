//! A scalar getter.

use std::hint::black_box;

use anyhow::{Result, ensure};

use crate::{
    clock::Clock,
    measure::Work,
    runner::{Row, Runner},
    sides::{Side, Sides, contenders},
    target::Target,
};

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let row = Row::new("getter/scalar").target(Target::TimeOfC(1.1)).max_repeats(100_000);
    runner.row(row, || {
        let expected = sides.c.compute_units()?;
        Ok(contenders!(sides, getter(expected)))
    });
}

fn getter<S: Side>(side: &S, expected: u32) -> Result<impl Work> {
    Ok(move |clock: &mut Clock| {
        let units = clock.time(|_| Ok(black_box(black_box(side).compute_units()?)))?;
        ensure!(units == expected, "{units} compute units, and not {expected}");
        Ok(())
    })
}
