//! `cargo xtask bench`: builds the benchmark in `tests/bench`, and runs it.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX},
    fs,
    path::Path,
    process::Command,
};

use anyhow::{Result, ensure};

use super::{bundle::copy_stripped, cargo::Cargo, drivers, process};

pub fn main(mut args: &[String]) -> Result<()> {
    let (mut names, mut bundle, mut passed_on) = (Vec::new(), None, Vec::new());
    while let [first, rest @ ..] = args {
        args = rest;
        match (first.as_str(), rest) {
            ("--driver", [name, rest @ ..]) => (names, args) = (vec![name.clone()], rest),
            ("--bundle", [folder, rest @ ..]) => (bundle, args) = (Some(Path::new(folder)), rest),
            _ => passed_on.push(first),
        }
    }

    // The benchmark looks for the shim beside itself.
    let target = crate::root().join("tests/bench/target");
    for manifest in ["tests/shim/Cargo.toml", "tests/bench/Cargo.toml"] {
        let mut build = Cargo::Plain.command("build")?;
        process::run(
            build.args(["--release", "--manifest-path", manifest, "--target-dir"]).arg(&target),
        )?;
    }
    let (built, program) = (target.join("release"), format!("cl-bench{EXE_SUFFIX}"));
    if let Some(folder) = bundle {
        fs::create_dir_all(folder)?;
        for file in [&program, &format!("{DLL_PREFIX}cl_shim{DLL_SUFFIX}")] {
            copy_stripped(&built.join(file), &folder.join(file))?;
        }
        println!("Run it with: {} [FILTER]...", folder.join(program).display());
        return Ok(());
    }

    let mut command = Command::new(built.join(program));
    command.args(passed_on).arg("--checkout").arg(crate::root());
    let driver = drivers::one(&names)?;
    ensure!(driver.cargo() == Cargo::Plain, "the benchmark needs a Unix system");
    let status = driver.select(&mut command)?.status()?;
    ensure!(status.success(), "the benchmark ended with {status}");
    Ok(())
}
