//! From a kernel's launch until the program knows that it has run.

use std::{sync::mpsc, time::Instant};

use anyhow::Result;

use crate::{
    clock::Clock,
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::{Cl, Launch, Side, Sides, contenders},
    target::Target,
};

const FACTOR: u32 = 1_664_525;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for (name, seconds) in [("50us", 50e-6), ("5ms", 5e-3), ("1s", 1.0)] {
        let is_long = seconds >= 1.0;
        let row = Row::new(format!("wait/{name}")).showing_cpu().slow_if(is_long);
        // On a CPU, the kernel itself is part of the process's time.
        let row = row.target(Target::Prompt).target_if(is_long && !sides.is_cpu, Target::Asleep);
        runner.row(row.one_round_will_do(), || {
            let steps = steps_for(&sides.c, seconds)?;
            let ours = |name, way| -> Result<_> {
                Ok(Contender::new(format!("cl/{name}"), waits(&sides.cl, steps, way)?))
            };
            Ok(vec![
                ours("read", by_read)?,
                ours("finish", by_finish)?,
                ours("event", by_event)?,
                ours("future", by_future)?,
                ours("closure", by_closure)?,
                Contender::new("C", waits(&sides.c, steps, by_event)?),
            ])
        });
    }
    let row = Row::new("wake/5ms").showing_cpu().target_if(sides.is_nvidia, Target::TimesPeer(3.0));
    runner.row(row, || {
        let steps = steps_for(&sides.c, 5e-3)?;
        Ok(contenders!(sides, waits(steps, by_future)))
    });
}

/// A kernel that takes as long as it is told to.
pub struct Spinner<'a, S: Side> {
    side: &'a S,
    kernel: S::Kernel,
    out: S::Buffer<u32>,
    unused: S::Buffer<u32>,
    steps: u32,
    seed: u32,
}

/// Launches the kernel, and waits for it.
type Way<S> = fn(&mut Spinner<'_, S>) -> Result<()>;

impl<'a, S: Side> Spinner<'a, S> {
    fn new(side: &'a S) -> Result<Self> {
        let (kernel, out, unused) = (side.kernel("spin")?, side.zeros(1)?, side.zeros(1)?);
        let mut spinner = Self { side, kernel, out, unused, steps: 1, seed: 0 };
        // Some drivers compile at the first launch.
        by_event(&mut spinner)?;
        Ok(spinner)
    }

    fn next(&mut self) -> Launch<'_, S> {
        self.seed += 1;
        let (inputs, numbers) = ([&self.unused; 2], [self.steps, FACTOR, self.seed]);
        let (kernel, out) = (&self.kernel, &mut self.out);
        Launch { kernel, items: 1, out, inputs, numbers, unchanged: false }
    }

    fn launch(&mut self) -> Result<()> {
        // SAFETY: the kernel writes one element.
        unsafe { self.side.launch(self.next()) }
    }

    fn launch_with_event(&mut self) -> Result<S::Event> {
        // SAFETY: the kernel writes one element.
        unsafe { self.side.launch_with_event(self.next()) }
    }

    /// The kernel's result, found by doubling its step.
    fn expected(&self) -> u32 {
        let (mut value, mut factor, mut addend) = (self.seed, FACTOR, 1u32);
        for bit in 0..u32::BITS {
            if (self.steps >> bit) & 1 == 1 {
                value = value.wrapping_mul(factor).wrapping_add(addend);
            }
            addend = addend.wrapping_mul(factor).wrapping_add(addend);
            factor = factor.wrapping_mul(factor);
        }
        value
    }
}

/// How many steps take about that long. Noise only slows a trial, so the fastest counts.
fn steps_for<S: Side>(side: &S, seconds: f64) -> Result<u32> {
    let mut spinner = Spinner::new(side)?;
    let mut fastest = 0.0;
    spinner.steps = 1 << 10;
    while fastest < 2e-3 && spinner.steps < 1 << 30 {
        spinner.steps *= 2;
        fastest = f64::MAX;
        for _ in 0..8 {
            let start = Instant::now();
            by_event(&mut spinner)?;
            fastest = start.elapsed().as_secs_f64().min(fastest);
        }
    }
    Ok((f64::from(spinner.steps) * seconds / fastest) as u32)
}

pub fn waits<S: Side>(side: &S, steps: u32, way: Way<S>) -> Result<impl Work> {
    let mut spinner = Spinner::new(side)?;
    Ok(move |clock: &mut Clock| {
        // Starts the threads that this way needs, and has the device switch to this context.
        spinner.steps = 1;
        way(&mut spinner)?;
        spinner.steps = steps;
        clock.time(|_| way(&mut spinner))?;
        side.check(clock, &spinner.out, 1, |_| spinner.expected())
    })
}

fn by_read<S: Side>(spinner: &mut Spinner<'_, S>) -> Result<()> {
    spinner.launch()?;
    spinner.side.read(&spinner.out, 0, &mut [0u32])
}

pub fn by_finish<S: Side>(spinner: &mut Spinner<'_, S>) -> Result<()> {
    spinner.launch()?;
    spinner.side.finish()
}

fn by_event<S: Side>(spinner: &mut Spinner<'_, S>) -> Result<()> {
    spinner.side.wait(spinner.launch_with_event()?)
}

fn by_future<S: Side>(spinner: &mut Spinner<'_, S>) -> Result<()> {
    spinner.side.sleep_until(spinner.launch_with_event()?)
}

fn by_closure(spinner: &mut Spinner<'_, Cl>) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    spinner.launch_with_event()?.on_complete(move |outcome| _ = sender.send(outcome))?;
    Ok(receiver.recv()??)
}
