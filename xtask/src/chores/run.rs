//! `cargo xtask run`: runs an example, on a machine that may have no driver yet.

use std::process;

use anyhow::{Context, Result, bail, ensure};

use super::{cargo, drivers};

pub fn main(mut args: &[String]) -> Result<()> {
    let mut build = vec!["--package", "cl", "--all-features"];
    let mut names = Vec::new();
    let examples = cargo::examples()?;
    let (example, example_args) = loop {
        match args {
            [flag, name, rest @ ..] if flag == "--driver" => {
                names.push(name.clone());
                args = rest;
            }
            [flag, rest @ ..] if flag == "--release" => {
                build.push(flag);
                args = rest;
            }
            [example, rest @ ..] => break (example, rest),
            [] => bail!("name an example: {}", examples.join(", ")),
        }
    };
    ensure!(examples.contains(example), "no example is named `{example}`: {}", examples.join(", "));
    let example_args = example_args.strip_prefix(&["--".to_owned()]).unwrap_or(example_args);

    let driver = drivers::one(&names)?;
    build.extend(["--example", example]);
    let program = driver.cargo().build(&build)?.pop().context("cargo built no example")?;
    let status =
        driver.select(&mut program.command())?.current_dir(".").args(example_args).status()?;
    process::exit(status.code().with_context(|| format!("{example} ended with {status}"))?)
}
