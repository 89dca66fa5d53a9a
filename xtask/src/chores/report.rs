//! What a run of the tests came to.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

#[derive(Debug, Default)]
pub struct Report {
    /// How many tests and examples were started, by driver.
    started: BTreeMap<String, usize>,
    /// The drivers that skipped, by test and reason.
    skips: BTreeMap<(String, String), Vec<String>>,
    failures: Vec<String>,
}

impl Report {
    pub fn started(&mut self, driver: &str, count: usize) {
        *self.started.entry(driver.into()).or_default() += count;
    }

    pub fn skipped(&mut self, driver: &str, test: &str, reason: &str) {
        let drivers = self.skips.entry((test.into(), reason.into())).or_default();
        if !drivers.iter().any(|name| name == driver) {
            drivers.push(driver.into());
        }
    }

    /// Notes a failure, and lets the run go on.
    pub fn check(&mut self, driver: &str, what: &str, result: Result<()>) {
        if let Err(error) = result {
            self.failures.push(format!("{what} ({driver}): {error:#}"));
        }
    }

    /// Prints the summary. It is an error if anything failed, or nothing ran.
    pub fn finish(self) -> Result<()> {
        if !self.skips.is_empty() {
            println!("\nSkipped:");
        }
        for ((test, reason), drivers) in &self.skips {
            println!("  {test} ({}): {reason}", drivers.join(", "));
        }
        println!("\nRan:");
        for (driver, count) in &self.started {
            let skipped = self.skips.values().filter(|drivers| drivers.contains(driver)).count();
            println!("  {driver}: {count}, of which {skipped} skipped");
        }
        ensure!(self.failures.is_empty(), "these failed:\n  {}", self.failures.join("\n  "));
        ensure!(self.started.values().any(|&count| count > 0), "no test matches");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_nothing_fails() {
        let mut report = Report::default();
        report.started("pocl7", 0);
        assert_eq!(report.finish().unwrap_err().to_string(), "no test matches");
    }

    #[test]
    fn a_failure_names_its_driver() {
        let mut report = Report::default();
        report.started("intel", 3);
        report.check("intel", "drivers", Err(anyhow::anyhow!("signal: 11")));
        assert!(report.finish().unwrap_err().to_string().contains("drivers (intel): signal: 11"));
    }
}
