//! Running other programs.

use std::{
    env,
    fs::{self, File},
    io::{Read, Seek},
    path::Path,
    process::{Command, ExitStatus, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

/// Runs a command to its end, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command, and kills it once `limit` has passed.
pub fn run_within(command: &mut Command, limit: Duration) -> Result<ExitStatus> {
    let mut child = command.stdin(Stdio::null()).spawn().with_context(|| cannot_start(command))?;
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(10));
    }
    child.kill()?;
    child.wait()?;
    bail!("still running after {} s, so it was killed", limit.as_secs())
}

/// [`run_within`], keeping what the command prints.
pub fn output_within(command: &mut Command, limit: Duration) -> Result<Output> {
    // Files, since a full pipe would stall the command.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let status =
        run_within(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), limit)?;
    Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

/// Makes a shared library of a C file, unless it is up to date.
pub fn compile_library(compiler: &str, source: &Path, library: &Path, args: &[&str]) -> Result<()> {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if modified(library) > modified(source) {
        return Ok(());
    }
    library.parent().map_or(Ok(()), fs::create_dir_all)?;
    run(Command::new(compiler).args(["-shared", "-O2", "-o"]).args([library, source]).args(args))
}

/// Whether `program` is on the `PATH`.
pub fn exists(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(&file).is_file())
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}
