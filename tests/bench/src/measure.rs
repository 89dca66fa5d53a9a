//! Runs a row's contenders in turn, and sums up their samples.

use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::clock::{Clock, Sample};

/// Quick work is repeated until a sample takes about this long.
const SAMPLE_SECONDS: f64 = 0.001;
/// A row is sampled for this long,
const ROW_SECONDS: f64 = 0.15;
/// or for three rounds, unless those would take longer than this.
const LONG_ROW_SECONDS: f64 = 4.0;

/// Does a row's work, times it with the clock, and checks the result.
pub trait Work: FnMut(&mut Clock) -> Result<()> {}

impl<F: FnMut(&mut Clock) -> Result<()>> Work for F {}

/// One way of doing a row's work.
pub struct Contender<'a> {
    /// A side's name. Where `cl` has several ways, `cl/WAY`.
    name: String,
    work: Box<dyn Work + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: impl Into<String>, work: impl Work + 'a) -> Self {
        Self { name: name.into(), work: Box::new(work) }
    }

    fn sample(&mut self, repeats: u32, thorough: bool) -> Result<Sample> {
        let mut clock = Clock { repeats, thorough, sample: None };
        (self.work)(&mut clock).with_context(|| self.name.clone())?;
        clock.sample.with_context(|| format!("{} timed nothing", self.name))
    }
}

/// A contender's samples, one from each round.
#[derive(Deserialize, Serialize)]
pub struct Series {
    pub name: String,
    pub samples: Vec<Sample>,
}

impl Series {
    /// Of an even number of samples, the lower of the middle two.
    pub fn median(&self, figure: impl Fn(&Sample) -> f64) -> f64 {
        self.sorted(figure)[(self.samples.len() - 1) / 2]
    }

    pub fn seconds(&self) -> f64 {
        self.median(|sample| sample.seconds)
    }

    /// Half the distance between the quartiles, as a share of the median.
    pub fn spread(&self) -> Option<f64> {
        let (sorted, last) = (self.sorted(|sample| sample.seconds), self.samples.len() - 1);
        (last > 0)
            .then(|| (sorted[last - last / 4] - sorted[last / 4]) / 2.0 / self.seconds().abs())
    }

    fn sorted(&self, figure: impl Fn(&Sample) -> f64) -> Vec<f64> {
        let mut figures: Vec<f64> = self.samples.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }
}

/// How much to sample.
#[derive(Clone, Copy)]
pub struct Plan {
    pub effort: f64,
    pub max_repeats: u32,
    pub min_rounds: usize,
    pub warms_up: bool,
}

impl Plan {
    pub const USUAL: Self = Self { effort: 1.0, max_repeats: 256, min_rounds: 2, warms_up: true };

    pub fn measure(self, mut contenders: Vec<Contender<'_>>) -> Result<Vec<Series>> {
        let start = Instant::now();
        let spent = |limit: f64| start.elapsed().as_secs_f64() > limit * self.effort;
        let mut rounds = vec![round(&mut contenders, 0, 1, true)?];
        let mut repeats = 1;
        // The first round only warms up, unless the work is too slow to spare one.
        if self.warms_up && rounds[0].iter().any(|sample| sample.seconds < 0.02) {
            rounds.clear();
            for _ in 0..2 {
                let trial = round(&mut contenders, 0, repeats, false)?;
                let slowest = trial.iter().map(|sample| sample.seconds).fold(0.0, f64::max);
                repeats = ((SAMPLE_SECONDS / slowest) as u32).clamp(1, self.max_repeats);
                if slowest > 0.02 {
                    rounds.push(trial);
                    break;
                }
            }
        }
        let warm = Instant::now();
        while rounds.len() < self.min_rounds
            || (rounds.len() < 3 && !spent(LONG_ROW_SECONDS))
            || (rounds.len() < 4 * contenders.len() && !spent(4.0 * ROW_SECONDS))
            || (warm.elapsed().as_secs_f64() < ROW_SECONDS * self.effort
                && !spent(LONG_ROW_SECONDS))
        {
            rounds.push(round(&mut contenders, rounds.len(), repeats, false)?);
        }
        let series = contenders.into_iter().enumerate().map(|(index, contender)| Series {
            name: contender.name,
            samples: rounds.iter().map(|round| round[index]).collect(),
        });
        Ok(series.collect())
    }
}

/// One sample of each. The order rotates, and turns round after each full rotation, so that nobody
/// always comes first or always follows the same other.
fn round(
    contenders: &mut [Contender<'_>],
    number: usize,
    repeats: u32,
    thorough: bool,
) -> Result<Vec<Sample>> {
    let count = contenders.len();
    let step = if (number / count).is_multiple_of(2) { 1 } else { count - 1 };
    let mut samples = vec![Sample::default(); count];
    for turn in 0..count {
        let index = (number + turn * step) % count;
        samples[index] = contenders[index].sample(repeats, thorough)?;
    }
    Ok(samples)
}
