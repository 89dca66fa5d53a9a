//! `cargo xtask run`: runs an example, on a machine that may have no driver yet.

use std::process::{self, Command};

use anyhow::{Context, Result, bail, ensure};

use super::{
    cargo::{self, Cargo},
    drivers,
};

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
    let program = Cargo::Plain.build(&build)?.pop().context("cargo built no example")?;
    let status = driver.select(&mut Command::new(program.path))?.args(example_args).status()?;
    process::exit(status.code().with_context(|| format!("{example} ended with {status}"))?)
}
