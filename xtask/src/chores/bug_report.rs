//! `cargo xtask report`: tests the user's own driver, and prints what a bug report needs.

use std::{
    env::{self, consts},
    fmt::Write,
    fs,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    cargo::{LIBRARIES, Program},
    drivers::{self, Driver},
    process, test,
};

/// The test that prints which device the tests use.
const DESCRIBE: &str = "harness::the_device_under_test_is_described";

const LIMIT: Duration = Duration::from_secs(120);

/// How many lines of a failure's output are kept, from its end.
const LINES: usize = 20;

pub fn main(args: &[String]) -> Result<()> {
    let (names, filters) = match args {
        [flag, name, filters @ ..] if flag == "--driver" => (vec![name.clone()], filters),
        filters => (Vec::new(), filters),
    };
    if let Some(option) = filters.iter().find(|filter| filter.starts_with('-')) {
        bail!("`report` takes `--driver NAME` and then filters, not {option}");
    }
    let driver = drivers::one(&names)?;
    let programs =
        driver.cargo().build(&[&LIBRARIES[..], &["--test", "drivers", "--examples"]].concat())?;
    let (examples, tests): (Vec<_>, Vec<_>) = programs.iter().partition(|p| p.is_example);
    let tests = tests.first().context("cargo built no test")?;

    let mut outcomes = Vec::new();
    let mut note = |name: String, outcome: Result<Option<String>>| {
        let word =
            outcome.as_ref().map_or("FAILED", |skip| skip.as_ref().map_or("ok", |_| "skipped"));
        eprintln!("{name} ... {word}");
        outcomes.push((name, outcome));
    };
    // Each test has a process of its own, so that one crash or hang hides no other result.
    let list = stdout(driver.select(&mut tests.command())?.arg("--list").args(filters));
    for name in list.lines().filter_map(|line| line.strip_suffix(": test")) {
        note(name.into(), run_test(tests, name, &driver));
    }
    for example in examples.iter().filter(|_| filters.is_empty()) {
        let outcome = test::run_example(driver.select(&mut example.command())?, &driver, LIMIT);
        note(format!("example {}", example.name), outcome);
    }
    ensure!(!outcomes.is_empty(), "no test matches");

    let mut report = format!("{}\n{}", setup(tests, &driver)?, results(&outcomes)?);
    if let Some(home) = env::home_dir().filter(|home| home.parent().is_some()) {
        report = report.replace(&*home.to_string_lossy(), "~");
    }
    eprintln!("\nPaste what follows into the bug report.\n");
    println!("{report}");
    ensure!(outcomes.iter().all(|(_, outcome)| outcome.is_ok()), "some tests failed");
    Ok(())
}

/// Returns the reason, if the test skips.
fn run_test(tests: &Program, name: &str, driver: &Driver) -> Result<Option<String>> {
    let skips = tempfile::NamedTempFile::new()?;
    let mut command = tests.command();
    command.args([name, "--exact", "--nocapture"]).env("CL_TEST_SKIPS", skips.path());
    let output = process::output_within(driver.select(&mut command)?, LIMIT)?;
    ensure!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stderr),
        output.status
    );
    let skips = fs::read_to_string(skips)?;
    Ok(skips.lines().find_map(|line| Some(line.split_once('\t')?.1.into())))
}

/// The versions of everything involved, as a Markdown list.
fn setup(tests: &Program, driver: &Driver) -> Result<String> {
    let describe = ["describe", "--always", "--dirty", "--tags"];
    let commit = stdout(Command::new("git").args(describe).current_dir(crate::root()));
    let device =
        stdout(driver.select(&mut tests.command())?.args([DESCRIBE, "--exact", "--nocapture"]));
    let mut lines = vec![
        format!("- Commit: {commit}"),
        format!("- System: {} on {}", consts::OS, consts::ARCH),
        format!("- Compiler: {}", stdout(Command::new("rustc").arg("--version"))),
    ];
    lines.extend(device.lines().filter(|line| line.starts_with("- ")).map(String::from));
    Ok(lines.join("\n") + "\n")
}

fn results(outcomes: &[(String, Result<Option<String>>)]) -> Result<String> {
    let (mut failures, mut skips, mut failed) = (String::new(), Vec::new(), 0);
    for (name, outcome) in outcomes {
        match outcome {
            Ok(reason) => skips.extend(reason.iter().map(|reason| format!("- `{name}`: {reason}"))),
            Err(error) => {
                let error = format!("{error:#}");
                let lines: Vec<_> = error.trim().lines().map(|l| format!("    {l:.300}")).collect();
                let end = &lines[lines.len().saturating_sub(LINES)..];
                writeln!(failures, "**`{name}`**\n\n{}\n", end.join("\n"))?;
                failed += 1;
            }
        }
    }
    Ok(format!(
        "{} passed, {failed} failed, {} skipped.\n\n{failures}\
         <details><summary>Skipped</summary>\n\n{}\n\n</details>",
        outcomes.len() - failed - skips.len(),
        skips.len(),
        skips.join("\n"),
    ))
}

/// What a command prints, or nothing if it cannot run.
fn stdout(command: &mut Command) -> String {
    let output = process::output_within(command, LIMIT).map(|output| output.stdout);
    String::from_utf8_lossy(&output.unwrap_or_default()).trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_keeps_the_end_of_its_output() {
        let crash = anyhow::anyhow!("first\n{}signal: 11", "noise\n".repeat(LINES));
        let outcomes = [("a", Ok(None)), ("b", Ok(Some("no pipes".into()))), ("c", Err(crash))];
        let text = results(&outcomes.map(|(name, outcome)| (name.into(), outcome))).unwrap();
        assert!(text.starts_with("1 passed, 1 failed, 1 skipped."), "{text}");
        assert!(text.contains("- `b`: no pipes") && text.contains("    signal: 11"), "{text}");
        assert!(!text.contains("first"), "{text}");
    }
}
