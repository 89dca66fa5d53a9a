//! `cargo xtask test`: runs the driverless tests once, and the others once for each driver.

use std::{fs, process::Command, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use super::{
    cargo::{self, Cargo, LIBRARIES, Program},
    doctests,
    drivers::{self, Driver},
    process,
    report::Report,
    skip_lists::{self, Mode},
};

const SUITES: [&str; 6] = ["unit", "compile_fail", "drivers", "faults", "examples", "docs"];

/// The test programs that need a driver.
pub const ON_DRIVERS: [&str; 2] = ["drivers", "faults"];

/// Every error of the kind `Unsupported` says this.
pub const UNSUPPORTED: &str = "does not support";

const NO_DRIVER: &str = "no driver";

#[derive(Debug, Default)]
struct Options {
    cargo: Cargo,
    drivers: Vec<String>,
    suites: Vec<String>,
    filters: Vec<String>,
    skips: Mode,
    /// For the test programs.
    test_args: Vec<String>,
    /// For each process.
    limit: Duration,
}

pub fn main(args: &[String]) -> Result<()> {
    let options = Options::parse(args)?;
    let needs_driver = SUITES[2..].iter().any(|suite| options.has(suite));
    let drivers = if needs_driver { drivers::find(&options.drivers)? } else { Vec::new() };
    let needs_native_build = SUITES[..2].iter().any(|suite| options.has(suite))
        || drivers.iter().any(|driver| driver.cargo() == Cargo::Plain);
    let native = if needs_native_build { options.build(options.cargo)? } else { Vec::new() };
    let is_on_drivers = |test: &&Program| ON_DRIVERS.contains(&test.name.as_str());

    let mut report = Report::new(!options.filters.is_empty() || !options.test_args.is_empty());
    for test in native.iter().filter(|test| !test.is_example && !is_on_drivers(test)) {
        let suite = if test.name == "compile_fail" { "compile_fail" } else { "unit" };
        if options.has(suite) {
            let result = run_tests(test, None, &options, &mut report);
            report.check(NO_DRIVER, &test.name, result);
        }
    }
    for driver in &drivers {
        let programs = match driver.cargo() {
            Cargo::ForWine => &options.build(Cargo::ForWine)?,
            _ => &native,
        };
        for test in programs.iter().filter(is_on_drivers).filter(|test| options.has(&test.name)) {
            let result = run_tests(test, Some(driver), &options, &mut report);
            report.check(&driver.name, &test.name, result);
        }
        for example in programs.iter().filter(|it| it.is_example && options.has("examples")) {
            let name = &example.name;
            println!("=== example {name}: {}", driver.name);
            report.started(&driver.name, "examples", 1);
            let mut command = options.command(example, Some(driver))?;
            let result = run_example(&mut command, driver, options.limit);
            if let Ok(Some(reason)) = &result {
                report.skipped(&driver.name, "examples", name, reason);
            }
            report.check(&driver.name, "examples", result.map(drop).context(name.clone()));
        }
    }
    if let Some(driver) =
        drivers.iter().find(|driver| driver.runs_doctests() && options.has("docs"))
    {
        let args = [&options.filters[..], &options.test_args].concat();
        let result = doctests::run(driver, &args, options.limit, &mut report);
        report.check(&driver.name, "docs", result);
    }
    for driver in &drivers {
        let result = skip_lists::apply(options.skips, driver, &report);
        report.check(&driver.name, "skips", result);
    }
    report.finish()
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self { limit: Duration::from_secs(600), ..Self::default() };
        let mut args = args.iter().cloned();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("{arg} needs a value"));
            match arg.as_str() {
                "--driver" => options.drivers.extend(value()?.split(',').map(String::from)),
                "--only" => options.suites.extend(value()?.split(',').map(String::from)),
                "--timeout" => {
                    let seconds = value()?.parse().context("--timeout takes seconds")?;
                    options.limit = Duration::from_secs(seconds);
                }
                "--skips" => options.skips = value()?.parse()?,
                "--sanitize" => options.cargo = Cargo::Sanitized,
                "--" => options.test_args.extend(args.by_ref()),
                _ if arg.starts_with('-') => bail!("`test` has no option {arg}"),
                _ => options.filters.push(arg),
            }
        }
        if let Some(suite) = options.suites.iter().find(|suite| !SUITES.contains(&suite.as_str())) {
            bail!("there is no suite `{suite}`, only {}", SUITES.join(", "));
        }
        if options.cargo == Cargo::Sanitized {
            ensure!(
                options.skips != Mode::Write,
                "the lists of skips are for runs without --sanitize"
            );
            options.skips = Mode::Ignore;
        }
        if options.suites.is_empty() {
            let everything = options.filters.is_empty() && options.cargo == Cargo::Plain;
            let suites = if everything { &SUITES[..] } else { &SUITES[2..5] };
            options.suites = suites.iter().map(ToString::to_string).collect();
        }
        Ok(options)
    }

    fn has(&self, suite: &str) -> bool {
        self.suites.iter().any(|name| name == suite)
    }

    /// Builds no more than the chosen suites need, since linking is slow.
    fn build(&self, cargo: Cargo) -> Result<Vec<Program>> {
        // The shim is for Unix, and the other suites need no driver.
        let has = |suite: &str| self.has(suite) && (cargo != Cargo::ForWine || suite == "drivers");
        let mut targets = Vec::new();
        for test in SUITES[1..4].iter().filter(|suite| has(suite)) {
            targets.extend(["--test", test]);
        }
        if has("unit") {
            targets.push("--tests");
        }
        // Some driver tests run an example, and are named after it.
        let examples = cargo::examples()?;
        for name in examples.iter().filter(|_| self.has("examples") || self.has("drivers")) {
            if self.filters.is_empty() || self.filters.iter().any(|filter| filter.contains(name)) {
                targets.extend(["--example", name]);
            }
        }
        let mut programs = Vec::new();
        if !targets.is_empty() {
            programs = cargo.build(&[&LIBRARIES[..], &targets].concat())?;
        }
        if has("unit") {
            programs.extend(cargo.build(&["--package", "xtask", "--tests"])?);
        }
        Ok(programs)
    }

    fn command(&self, program: &Program, driver: Option<&Driver>) -> Result<Command> {
        let mut command = program.command();
        if let Some(driver) = driver {
            driver.select(&mut command)?;
        }
        if self.cargo == Cargo::Sanitized {
            // Every driver leaks, so the shim counts objects instead. The drivers' compilers take
            // the alternate signal stack for themselves, and tests ask for too much memory.
            let settings = "detect_leaks=0:use_sigaltstack=0:allocator_may_return_null=1";
            command.env("ASAN_OPTIONS", settings);
        }
        Ok(command)
    }
}

fn run_tests(
    test: &Program,
    driver: Option<&Driver>,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let command = || -> Result<Command> {
        let mut command = options.command(test, driver)?;
        command.args(&options.filters).args(&options.test_args);
        Ok(command)
    };
    let list = process::output_within(command()?.arg("--list"), options.limit)?;
    ensure!(list.status.success(), "{}", String::from_utf8_lossy(&list.stderr).trim());
    let count = String::from_utf8_lossy(&list.stdout)
        .lines()
        .filter(|line| line.ends_with(": test"))
        .count();
    if count == 0 {
        return Ok(());
    }

    let name = driver.map_or(NO_DRIVER, |driver| &driver.name);
    println!("\n=== {}: {name} {}", test.name, driver.map_or("", |driver| &driver.version));
    let skips = tempfile::NamedTempFile::new()?;
    let mut command = command()?;
    command.env("CL_TEST_SKIPS", skips.path());
    if driver.is_some_and(Driver::runs_one_test_at_a_time) {
        command.env("RUST_TEST_THREADS", "1");
    }
    report.started(name, &test.name, count);
    let status = process::run_within(&mut command, options.limit);
    for (case, reason) in fs::read_to_string(&skips)?.lines().filter_map(|l| l.split_once('\t')) {
        report.skipped(name, &test.name, case, reason);
    }
    let status = status?;
    ensure!(status.success(), "{status}");
    Ok(())
}

/// Runs an example on `driver`, which `command` already selects. Returns the reason, if it skips.
pub fn run_example(
    command: &mut Command,
    driver: &Driver,
    limit: Duration,
) -> Result<Option<String>> {
    let output = process::output_within(command.env("OCLGRIND_DATA_RACES", "1"), limit)?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    match stderr.lines().find_map(|line| line.strip_prefix("Error: ")) {
        Some(error) if output.status.code() == Some(1) && error.contains(UNSUPPORTED) => {
            Ok(Some(error.into()))
        }
        _ if !output.status.success() => bail!("{}\n{stderr}", output.status),
        // This is all that Oclgrind does about an invalid access or a race.
        _ if driver.is_oclgrind() && !stderr.is_empty() => bail!("it reported\n{stderr:.2000}"),
        _ => Ok(None),
    }
}
