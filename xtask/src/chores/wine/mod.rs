//! The driver `wine`: programs built for Windows, which Wine runs on one of this system's drivers.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};

use super::{install, process};

pub const TARGET: &str = "x86_64-pc-windows-gnu";

/// The driver behind Wine's `opencl.dll`. It builds fastest, and is the one that `cl` caches for.
pub const HOST_DRIVER: &str = "intel";

/// Where Debian's package `wine64` has its programs.
const PROGRAMS: &str = "/usr/lib/wine";

/// Readies Wine, and gives what a program needs besides the host's driver.
pub fn environment() -> Result<Vec<(&'static str, OsString)>> {
    let is_installed = wine().exists() && toolchain().join("lib/rustlib/src").exists();
    ensure!(is_installed, "run `cargo xtask install wine` first");
    let folder = crate::root().join(".cache/wine");
    let source = crate::root().join("xtask/src/chores/wine/bcryptprimitives.c");
    let library = folder.join("bcryptprimitives.dll");
    process::compile_library("x86_64-w64-mingw32-gcc", &source, &library, &[])?;
    let env = vec![
        ("WINEPREFIX", folder.join("prefix").into()),
        ("WINEPATH", folder.into()),
        ("WINEDEBUG", "-all".into()),
        // Wine would offer to download the first two, add itself to the desktop's menus, and leave a
        // debugger running after a crash.
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=".into()),
        // For files' names that are not ASCII.
        ("LC_ALL", "C.UTF-8".into()),
        // Intel's driver would take the signals with which Wine stops and kills threads.
        ("CL_DISABLE_STACK_TRACE", "1".into()),
    ];
    let quietly = |command: &mut Command| {
        command.envs(env.clone()).stdout(Stdio::null()).stderr(Stdio::null()).status()
    };
    ensure!(quietly(Command::new(wine()).args(["cmd", "/c", "exit"]))?.success(), "Wine fails");
    Ok(env)
}

/// A command that runs a Windows program.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(wine());
    command.arg(program);
    command
}

/// Cargo, for [`TARGET`]. conda-forge has no standard library for that, so it is built too.
pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(toolchain().join("bin/cargo"));
    command.env("RUSTC", toolchain().join("bin/rustc")).env("RUSTC_BOOTSTRAP", "1");
    command.args([subcommand, "-Zbuild-std", "--target", TARGET, "--target-dir", "target/wine"]);
    command
}

fn wine() -> PathBuf {
    Path::new(PROGRAMS).join("wine64")
}

fn toolchain() -> PathBuf {
    install::prefixes().join("cross")
}
