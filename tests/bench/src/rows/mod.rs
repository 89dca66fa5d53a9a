//! The rows, one family to a file.

mod clean_build;
mod cliffs;
mod compute;
mod feature;
mod frame;
mod getter;
pub mod idle;
mod job;
mod launch;
mod ordering;
mod pinned;
mod remote;
pub mod start;
mod temporary;
mod threads;
mod transfer;
mod transfer_cliffs;
mod wait;

use std::{
    env,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{runner::Runner, sides::Sides};

pub fn run(sides: &Sides, runner: &mut Runner) {
    let families = [
        launch::rows,
        idle::rows,
        getter::rows,
        frame::rows,
        temporary::rows,
        wait::rows,
        feature::rows,
        transfer::rows,
        pinned::rows,
        cliffs::rows,
        transfer_cliffs::rows,
        threads::rows,
        ordering::rows,
        job::rows,
        remote::rows,
        compute::rows,
        start::rows,
        clean_build::rows,
    ];
    for family in families {
        family(sides, runner);
        sides.cl.queue.context().trim();
    }
}

/// This program again, to do one part of a row.
fn child(part: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["--child", part]).envs(crate::ENVIRONMENT.iter().cloned());
    Ok(command)
}

/// Runs a command to its end, and gives the last line that it printed.
fn last_line(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?.lines().last().unwrap_or_default().into())
}
