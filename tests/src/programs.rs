//! Finds other programs, without the help of Cargo or the source tree.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX},
    },
    path::PathBuf,
    process::Command,
};

use crate::{Servers, environment};

/// A command that runs one of `cl`'s examples, if it has been built.
#[must_use]
pub fn example(name: &str) -> Option<Command> {
    let path = beside_tests(&format!("../examples/{name}{EXE_SUFFIX}"));
    path.is_file().then(|| command(path))
}

/// A command that runs a program from the `PATH`, if it is installed.
#[must_use]
pub fn tool(name: &str) -> Option<Command> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(format!("{name}{EXE_SUFFIX}")))
        .find(|path| path.is_file())
        .map(command)
}

fn command(program: PathBuf) -> Command {
    let mut command = environment::command(program);
    // It ends with this process.
    std::mem::forget(Servers::start_for(&mut command, 1));
    command
}

/// The path of a shared library that is built with the tests.
#[must_use]
pub fn shared_library(name: &str) -> PathBuf {
    beside_tests(&format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"))
}

pub(crate) fn beside_tests(file: &str) -> PathBuf {
    env::current_exe().expect("the test program has a path").with_file_name(file)
}
