//! A scalar getter.

use std::hint::black_box;

use anyhow::{Result, ensure};

use crate::{
    clock::Clock,
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::{Direct, Side, Sides, contenders},
    target::Target,
};

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let row = Row::new("getter/scalar").target(Target::TimeOfC(1.1)).max_repeats(100_000);
    runner.row(row, || {
        let expected = sides.c.compute_units()?;
        let mut all = contenders!(sides, getter(expected));
        let with_proof = timed(&sides.c, Direct::compute_units_with_proof, expected);
        all.push(Contender::new("C with proof", with_proof));
        Ok(all)
    });
}

fn getter<S: Side>(side: &S, expected: u32) -> Result<impl Work> {
    Ok(timed(side, S::compute_units, expected))
}

fn timed<S>(side: &S, ask: impl Fn(&S) -> Result<u32>, expected: u32) -> impl Work {
    move |clock: &mut Clock| {
        let units = clock.time(|_| Ok(black_box(ask(black_box(side))?)))?;
        ensure!(units == expected, "{units} compute units, and not {expected}");
        Ok(())
    }
}
