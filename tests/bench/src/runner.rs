//! Picks the rows that were asked for, and has each measured and reported.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};

use crate::{
    Options,
    measure::{Contender, Plan, Series},
    report::Report,
    target::Target,
};

/// A piece of work that several contenders do.
pub struct Row {
    pub name: String,
    pub targets: Vec<Target>,
    /// How much is moved, to report a speed.
    pub bytes: Option<usize>,
    pub shows_cpu: bool,
    plan: Plan,
    is_slow: bool,
    lack: Option<String>,
}

impl Row {
    pub fn new(name: impl Into<String>) -> Self {
        let (name, targets, plan) = (name.into(), Vec::new(), Plan::USUAL);
        Self { name, targets, bytes: None, shows_cpu: false, plan, is_slow: false, lack: None }
    }

    pub fn target(self, target: Target) -> Self {
        self.target_if(true, target)
    }

    pub fn target_if(mut self, applies: bool, target: Target) -> Self {
        self.targets.extend(applies.then_some(target));
        self
    }

    pub fn moves(self, bytes: usize) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    pub fn showing_cpu(self) -> Self {
        Self { shows_cpu: true, ..self }
    }

    pub fn max_repeats(self, max_repeats: u32) -> Self {
        Self { plan: Plan { max_repeats, ..self.plan }, ..self }
    }

    /// For work that is slow, and steady enough for one sample.
    pub fn one_round_will_do(self) -> Self {
        Self { plan: Plan { min_rounds: 1, ..self.plan }, ..self }
    }

    /// For a family with many rows and no targets.
    pub fn brief(self) -> Self {
        Self { plan: Plan { effort: 0.25, ..self.plan }, ..self }
    }

    /// For work that other processes do.
    pub fn without_warm_up(self) -> Self {
        Self { plan: Plan { warms_up: false, ..self.plan }, ..self }
    }

    /// `--quick` leaves a slow row out.
    pub fn slow_if(self, is_slow: bool) -> Self {
        Self { is_slow, ..self }
    }

    /// Skips the row, saying what it needs, unless `has`.
    pub fn needs(self, has: bool, what: &str) -> Self {
        Self { lack: self.lack.or((!has).then(|| what.into())), ..self }
    }
}

pub struct Runner {
    options: Options,
    report: Report,
    chosen: usize,
}

impl Runner {
    pub fn new(options: Options, device: &cl::Device) -> Result<Self> {
        let report = Report::new(device, options.json.clone())?;
        if !options.list {
            report.print_heading();
        }
        Ok(Self { options, report, chosen: 0 })
    }

    pub fn checkout(&self) -> Option<&Path> {
        self.options.checkout.as_deref()
    }

    /// Measures the contenders, which are only made if the row is chosen.
    pub fn row<'a>(&mut self, row: Row, contenders: impl FnOnce() -> Result<Vec<Contender<'a>>>) {
        self.row_measured_by(row, |plan| plan.measure(contenders()?));
    }

    pub fn row_measured_by(&mut self, row: Row, measure: impl FnOnce(Plan) -> Result<Vec<Series>>) {
        let Options { filters, skips, quick, effort, list, .. } = &self.options;
        let names = |texts: &[String]| texts.iter().any(|text| row.name.contains(text));
        if !(filters.is_empty() || names(filters)) || names(skips) || (*quick && row.is_slow) {
            return;
        }
        self.chosen += 1;
        if *list {
            println!("{}", row.name);
        } else if let Some(lack) = &row.lack {
            self.report.skipped(&row, lack);
        } else {
            let start = Instant::now();
            let effort = row.plan.effort * effort * if *quick { 0.25 } else { 1.0 };
            match measure(Plan { effort, ..row.plan }) {
                Ok(series) => self.report.measured(&row, &series, start.elapsed()),
                Err(error) => self.report.failed(&row, &error),
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.chosen > 0, "no row is chosen; `--list` names them");
        if self.options.list { Ok(()) } else { self.report.finish() }
    }
}
