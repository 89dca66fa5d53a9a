//! The host's time for a launch with six arguments. The queue is drained outside the clock.

use anyhow::Result;

use crate::{
    clock::Clock,
    data,
    measure::Work,
    runner::{Row, Runner},
    sides::{Launch, Side, Sides, contenders},
    target::Target,
};

const ITEMS: usize = 64;

#[derive(Clone, Copy)]
pub struct Style {
    /// Whether all six arguments change at each launch, or none does.
    pub changing: bool,
    pub with_event: bool,
    /// Whether the driver ignores launches.
    pub idle: bool,
}

pub fn arguments_name(changing: bool) -> &'static str {
    if changing { "changing" } else { "unchanged" }
}

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for changing in [true, false] {
        let style = Style { changing, with_event: false, idle: false };
        let row = Row::new(format!("launch/{}", arguments_name(changing)));
        let row = row.target(Target::TimeOfC(1.05)).target(Target::NoAllocation);
        runner.row(row, || Ok(contenders!(sides, launches(style))));
    }
    let style = Style { changing: true, with_event: true, idle: false };
    runner.row(Row::new("launch/with-event"), || Ok(contenders!(sides, launches(style))));
}

pub fn launches<S: Side>(side: &S, style: Style) -> Result<impl Work> {
    let kernel = side.kernel("accumulate")?;
    let words = data::words(2 * ITEMS);
    let inputs = [side.upload(&words[..ITEMS])?, side.upload(&words[ITEMS..])?];
    let mut outs = [side.zeros::<u32>(ITEMS)?, side.zeros::<u32>(ITEMS)?];
    // Which of the buffers a launch takes, and its numbers.
    let arguments = move |turn: u32| {
        let turn = if style.changing { turn } else { 0 };
        (turn as usize % 2, [turn + 1, turn + 2, turn + 3])
    };
    Ok(move |clock: &mut Clock| {
        outs.iter_mut().try_for_each(|out| side.fill(out, 0u32, ITEMS))?;
        let mut launch = |turn: u32| {
            let (which, numbers) = arguments(turn);
            let launch = Launch {
                kernel: &kernel,
                items: ITEMS,
                out: &mut outs[which],
                inputs: [&inputs[which], &inputs[1 - which]],
                numbers,
                unchanged: !style.changing && turn > 0,
            };
            // SAFETY: each buffer has an element for each item.
            unsafe {
                match style.with_event {
                    true => side.launch_with_event(launch).map(drop),
                    false => side.launch(launch),
                }
            }
        };
        launch(0)?;
        side.finish()?;
        clock.time(|repeat| launch(repeat + 1))?;

        let mut expected = [[0u32; ITEMS]; 2];
        for (which, [p, q, r]) in (0..=clock.repeats).filter(|_| !style.idle).map(arguments) {
            let (a, b) = (&words[which * ITEMS..], &words[(1 - which) * ITEMS..]);
            for (i, sum) in expected[which].iter_mut().enumerate() {
                *sum = sum.wrapping_add(data::combine(a[i], b[i], [p, q, r]));
            }
        }
        (0..2).try_for_each(|which| side.check(clock, &outs[which], ITEMS, |i| expected[which][i]))
    })
}
