//! Runs rustdoc's examples and the manual's snippets. One that needs what the driver lacks is a
//! skip, so that a snippet can be written as a user would write it.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{
    cargo::{Cargo, LIBRARIES},
    drivers::Driver,
    process,
    report::Report,
    test::UNSUPPORTED,
};

/// `args` are for the test programs.
pub fn run(driver: &Driver, args: &[String], limit: Duration, report: &mut Report) -> Result<()> {
    println!("\n=== docs: {} {}", driver.name, driver.version);
    let mut command = Cargo::Plain.command("test")?;
    command.args(LIBRARIES).args(["--doc", "--no-fail-fast", "--color=never", "--"]).args(args);
    let output = process::output_within(driver.select(&mut command)?, limit)?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));

    report.started(&driver.name, "docs", count(&stdout, "passed") + count(&stdout, "failed"));
    let skips = skips(&stdout);
    for (name, (_, reason)) in lasting_names(&skips).iter().zip(&skips) {
        report.skipped(&driver.name, "docs", name, reason);
    }
    let passed = output.status.success() || only_skips_failed(&stdout, &stderr);
    if passed {
        println!("{} passed, {} skipped", count(&stdout, "passed"), skips.len());
    } else {
        println!("{stdout}{stderr}");
    }
    ensure!(passed, "{}", output.status);
    Ok(())
}

/// The sum, over each `test result:` line, of the number before `outcome`.
fn count(stdout: &str, outcome: &str) -> usize {
    let results = stdout.lines().filter(|line| line.starts_with("test result:"));
    let parts = results.flat_map(|line| line.split([';', '.']));
    parts.filter_map(|part| part.strip_suffix(outcome)?.trim().parse::<usize>().ok()).sum()
}

/// Each test that ran and ended with an `Unsupported` error, and that error.
fn skips(stdout: &str) -> Vec<(&str, &str)> {
    let failures = stdout.split("\n---- ").filter_map(|text| text.split_once(" stdout ----"));
    let skips = failures.filter_map(|(test, output)| {
        let mut errors = output.lines().filter_map(|line| {
            line.strip_prefix("Error: ")
                .or(line.strip_prefix("called `Result::unwrap()` on an `Err` value: "))
        });
        Some((test, errors.find(|error| error.contains(UNSUPPORTED))?))
    });
    skips.collect()
}

/// The tests' names without their files and lines, which change with each edit. Several skips in one
/// item or page are numbered.
fn lasting_names(skips: &[(&str, &str)]) -> Vec<String> {
    let items = skips.iter().map(|(test, _)| {
        let test = test.rsplit_once(" (line ").map_or(*test, |(test, _)| test);
        test.split_once(" - ").map_or(test, |(_, item)| item)
    });
    let items: Vec<_> = items.collect();
    let numbered = items.iter().enumerate().map(|(index, item)| {
        match items[..index].iter().filter(|&earlier| earlier == item).count() {
            0 => (*item).to_owned(),
            earlier => format!("{item} ({})", earlier + 1),
        }
    });
    numbered.collect()
}

fn only_skips_failed(stdout: &str, stderr: &str) -> bool {
    let is_summary = |line: &str| {
        ["doctest failed", "target failed", "targets failed"]
            .iter()
            .any(|words| line.contains(words))
    };
    let failed = count(stdout, "failed");
    failed > 0
        && failed == skips(stdout).len()
        && stderr.lines().filter(|line| line.starts_with("error")).all(is_summary)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LACK: &str =
        "\n---- a.md (line 3) stdout ----\nError: the device does not support pipes\n";
    const FAULT: &str = "\n---- b.md (line 9) stdout ----\nError: the range is out of bounds\n";
    const SUMMARY: &str =
        "error: doctest failed, to rerun pass `-p cl --doc`\nerror: 1 target failed:";

    fn result(failed: usize) -> String {
        format!("test result: FAILED. 7 passed; {failed} failed; 0 ignored; finished in 1.5s\n")
    }

    #[test]
    fn a_lack_of_the_driver_is_a_skip() {
        let stdout = [LACK, &result(1)].concat();
        assert_eq!(skips(&stdout), [("a.md (line 3)", "the device does not support pipes")]);
        assert_eq!(count(&stdout, "passed"), 7);
        assert!(only_skips_failed(&stdout, SUMMARY));
    }

    #[test]
    fn a_skips_name_outlasts_edits() {
        let tests = ["a.rs - guide (line 3)", "b.rs - Pipe (line 5)", "a.rs - guide (line 70)"];
        assert_eq!(lasting_names(&tests.map(|test| (test, ""))), ["guide", "Pipe", "guide (2)"]);
    }

    #[test]
    fn a_skip_hides_no_other_failure() {
        assert!(!only_skips_failed(&[FAULT, LACK, &result(2)].concat(), SUMMARY));
        assert!(!only_skips_failed(&[LACK, &result(1)].concat(), "error: could not compile `cl`"));
        assert!(!only_skips_failed("", SUMMARY));
    }
}
