//! The CPU time of a clean debug build of a first program, in a crate of its own.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tempfile::TempDir;

use super::last_line;
use crate::{
    clock::{Clock, children_cpu_seconds},
    measure::Contender,
    runner::{Row, Runner},
    sides::Sides,
    target::Target,
};

pub fn rows(_: &Sides, runner: &mut Runner) {
    let checkout = runner.checkout().map(PathBuf::from);
    let row = Row::new("clean-build").slow_if(true).one_round_will_do().without_warm_up();
    let row = row.needs(checkout.is_some(), "cargo and --checkout");
    runner.row(row.target(Target::TimesPeer(1.0)), || {
        let checkout = checkout.unwrap_or_default().canonicalize()?;
        let cl = format!("{{ path = {} }}", serde_json::to_string(&checkout.join("cl"))?);
        Ok(vec![
            builds("cl", &cl, &checkout.join("cl/examples/saxpy.rs"))?,
            builds("opencl3", "\"0.12\"", &checkout.join("tests/bench/examples/saxpy_opencl3.rs"))?,
        ])
    });
}

fn builds(name: &str, requirement: &str, program: &Path) -> Result<Contender<'static>> {
    let folder = TempDir::new()?;
    let package = "[package]\nname = \"first\"\nedition = \"2024\"\n[workspace]";
    let manifest = format!("{package}\n[dependencies]\n{name} = {requirement}\n");
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::create_dir(folder.path().join("src"))?;
    fs::copy(program, folder.path().join("src/main.rs"))?;
    cargo(folder.path(), &["fetch"])?;
    Ok(Contender::new(name, move |clock: &mut Clock| {
        cargo(folder.path(), &["clean"])?;
        let before = children_cpu_seconds();
        cargo(folder.path(), &["build", "--offline"])?;
        clock.record(children_cpu_seconds() - before);
        // The program checks its result.
        cargo(folder.path(), &["run", "--offline"])
    }))
}

fn cargo(folder: &Path, args: &[&str]) -> Result<()> {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // A wrapper may be a cache of compiled crates.
    command.env("CARGO_TARGET_DIR", folder.join("target")).env("RUSTC_WRAPPER", "");
    // Cargo compiles a path dependency incrementally, but none from git or a registry.
    command.env("CARGO_INCREMENTAL", "0");
    last_line(command.current_dir(folder).args(args).arg("--quiet")).map(drop)
}
