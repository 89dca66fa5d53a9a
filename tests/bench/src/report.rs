//! The table, and the same figures as JSON.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Error, Result, ensure};
use serde_json::{Value, json};

use crate::{
    data::MIB,
    measure::Series,
    runner::Row,
    target::{Comparison, Target},
};

/// The sides that have a column beside `cl`. Any other is listed among a row's notes.
const COLUMNS: [&str; 3] = ["opencl3", "ocl", "C"];

pub struct Report {
    device: String,
    json: Option<PathBuf>,
    rows: Vec<Value>,
    met: usize,
    missed: usize,
    failed: Vec<String>,
    start: Instant,
}

impl Report {
    pub fn new(device: &cl::Device, json: Option<PathBuf>) -> Result<Self> {
        let (name, platform) = (device.name()?, device.platform().name()?);
        let device = format!("{name} ({platform}, driver {})", device.driver_version()?);
        let (rows, failed, start) = (vec![], vec![], Instant::now());
        let report = Self { device, json, rows, met: 0, missed: 0, failed, start };
        // A bad path should not be found out after the run.
        report.save()?;
        Ok(report)
    }

    pub fn print_heading(&self) {
        println!("{}", self.device);
        println!("Median times, ~ half the distance between the quartiles, of n samples.");
        println!("cl/C: times C's time. peer/cl: times as fast as the better peer.\n");
        let columns = ["row", "cl", "opencl3", "ocl", "C", "n", "cl/C", "peer/cl", "targets"];
        print_line(columns.map(String::from));
    }

    pub fn measured(&mut self, row: &Row, series: &[Series], took: Duration) {
        let find = |name| series.iter().find(|one| one.name == name);
        let mut comparisons = vec![];
        for (index, comparison) in Comparison::all(series).enumerate() {
            let ours = comparison.ours;
            let mut notes = notes(row, &comparison, find("C"));
            let has_column = |name: &str| name.starts_with("cl") || COLUMNS.contains(&name);
            let others = series.iter().filter(|one| !has_column(&one.name));
            notes.extend(others.map(|one| format!("{} {}", one.name, cell(one))));
            let mut targets = vec![];
            for &target in &row.targets {
                let met = comparison.meets(target);
                *(if met { &mut self.met } else { &mut self.missed }) += 1;
                notes.push(format!("{target} {}", if met { "met" } else { "MISSED" }));
                targets.push(json!({ "target": target.to_string(), "met": met }));
            }
            let other = |name| find(name).filter(|_| index == 0).map_or(String::new(), cell);
            let ratio = |ratio: Option<f64>| ratio.map_or(String::new(), |r| format!("{r:.2}"));
            print_line([
                format!("{}{}", row.name, ours.name.trim_start_matches("cl")),
                cell(ours),
                other("opencl3"),
                other("ocl"),
                other("C"),
                ours.samples.len().to_string(),
                ratio(comparison.time_of_c()),
                ratio(comparison.times_peer()),
                notes.join(", "),
            ]);
            comparisons.push(json!({
                "name": ours.name,
                "time_of_c": comparison.time_of_c(),
                "times_peer": comparison.times_peer(),
                "targets": targets,
            }));
        }
        self.add(json!({
            "name": row.name,
            "bytes": row.bytes,
            "took_seconds": took.as_secs_f64(),
            "comparisons": comparisons,
            "sides": series.iter().map(side_as_json).collect::<Value>(),
        }));
    }

    pub fn skipped(&mut self, row: &Row, lack: &str) {
        println!("{:<30} skipped: it needs {lack}", row.name);
        self.add(json!({ "name": row.name, "needs": lack }));
    }

    pub fn failed(&mut self, row: &Row, error: &Error) {
        println!("{:<30} FAILED: {error:#}", row.name);
        self.failed.push(row.name.clone());
        self.add(json!({ "name": row.name, "error": format!("{error:#}") }));
    }

    pub fn finish(self) -> Result<()> {
        let seconds = self.start.elapsed().as_secs();
        println!("\nTargets: {} met, {} missed. It took {seconds} s.", self.met, self.missed);
        self.save()?;
        ensure!(self.failed.is_empty(), "these rows failed: {}", self.failed.join(", "));
        Ok(())
    }

    fn add(&mut self, row: Value) {
        self.rows.push(row);
        // So that a run that is cut short leaves its figures. `finish` reports a failure.
        _ = self.save();
    }

    fn save(&self) -> Result<()> {
        let Some(path) = &self.json else { return Ok(()) };
        let text = json!({ "device": self.device, "rows": self.rows }).to_string();
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn notes(row: &Row, comparison: &Comparison<'_>, c: Option<&Series>) -> Vec<String> {
    let mut notes = vec![];
    if let Some(bytes) = row.bytes.filter(|&bytes| bytes >= MIB) {
        notes.push(format!("{:.1} GB/s", bytes as f64 / comparison.ours.seconds() / 1e9));
    }
    if let Some(c) = comparison.c_with_proof {
        notes.push(format!("{:.2}x C with proof", comparison.ours.seconds() / c));
    }
    if row.shows_cpu {
        notes.push(format!("CPU {:.0}%", comparison.cpu_share() * 100.0));
        notes.extend(c.map(|c| format!("C's {:.0}%", c.median(|s| s.cpu_share) * 100.0)));
    }
    if row.targets.iter().any(|target| matches!(target, Target::NoAllocation)) {
        notes.push(format!("{} allocations", comparison.allocations()));
    }
    notes
}

fn side_as_json(series: &Series) -> Value {
    json!({
        "name": series.name,
        "seconds": series.seconds(),
        "spread": series.spread(),
        "cpu_share": series.median(|sample| sample.cpu_share),
        "allocations": series.median(|sample| sample.allocations),
        "samples": series.samples.iter().map(|sample| sample.seconds).collect::<Value>(),
    })
}

fn cell(series: &Series) -> String {
    let seconds = series.seconds();
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (size, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let number = seconds / size;
    let decimals = usize::from(number < 100.0) + usize::from(number < 10.0);
    let spread = series.spread().map_or(String::new(), |share| format!("~{:.0}%", share * 100.0));
    format!("{number:.decimals$}{unit}{spread}")
}

fn print_line([row, ours, opencl3, ocl, c, n, to_c, to_peer, notes]: [String; 9]) {
    let times = format!("{ours:<11} {opencl3:<11} {ocl:<11} {c:<11}");
    let line = format!("{row:<30} {times}{n:>3} {to_c:>5} {to_peer:>7}  {notes}");
    println!("{}", line.trim_end());
}
