//! Builds tests and examples, and finds what was built.

use std::{
    env,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::wine;

/// All but the generator. Selecting the same packages and features each time means that what they
/// depend on is compiled once.
pub const LIBRARIES: [&str; 4] = ["--workspace", "--exclude", "xtask", "--all-features"];

/// The shim is instrumented too, and finds the sanitizer's runtime in the program that loads it.
const SANITIZE: &str = "-Zsanitizer=address -Clink-arg=-Wl,--export-dynamic-symbol=__asan_*";

/// How to compile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cargo {
    #[default]
    Plain,
    /// With AddressSanitizer, which needs a nightly compiler.
    Sanitized,
    /// For Windows, to run under Wine.
    ForWine,
}

/// A program that was built.
#[derive(Debug)]
pub struct Program {
    pub name: String,
    pub path: PathBuf,
    /// Where Cargo would run it.
    pub package_folder: PathBuf,
    pub is_example: bool,
}

impl Cargo {
    pub fn command(self, subcommand: &str) -> Result<Command> {
        let mut command;
        match self {
            Self::Plain => {
                command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
                command.arg(subcommand);
            }
            Self::Sanitized => {
                command = Command::new("rustup");
                // Naming the target keeps the flag away from build scripts and macros.
                command.args(["run", "nightly", "cargo", subcommand, "--target", &host()?]);
                command.env("RUSTFLAGS", SANITIZE);
            }
            Self::ForWine => command = wine::cargo(subcommand),
        }
        command.current_dir(crate::root());
        Ok(command)
    }

    /// Runs `cargo build` with `args`, and returns the tests and examples.
    pub fn build(self, args: &[&str]) -> Result<Vec<Program>> {
        let mut command = self.command("build")?;
        command.args(args).arg("--message-format=json-render-diagnostics");
        let output = command.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
        ensure!(output.status.success(), "the build failed");
        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        let messages: Vec<Value> = messages.collect::<Result<_, _>>()?;
        let mut programs: Vec<_> = messages.iter().filter_map(Program::from_message).collect();
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(programs)
    }
}

impl Program {
    fn from_message(message: &Value) -> Option<Self> {
        let is_example = message["target"]["kind"][0] == "example";
        let program = Self {
            name: message["target"]["name"].as_str()?.into(),
            path: message["executable"].as_str()?.into(),
            package_folder: PathBuf::from(message["manifest_path"].as_str()?).parent()?.into(),
            is_example,
        };
        (is_example || message["profile"]["test"] == true).then_some(program)
    }

    pub fn command(&self) -> Command {
        let needs_wine = !cfg!(windows) && self.path.extension().is_some_and(|end| end == "exe");
        let mut command =
            if needs_wine { wine::command(&self.path) } else { Command::new(&self.path) };
        command.current_dir(&self.package_folder).env("CARGO_MANIFEST_DIR", &self.package_folder);
        command
    }
}

/// The names of the examples.
pub fn examples() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in crate::root().join("cl/examples").read_dir().into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "rs") || path.join("main.rs").exists() {
            names.extend(path.file_stem().map(|stem| stem.to_string_lossy().into_owned()));
        }
    }
    names.sort();
    Ok(names)
}

fn host() -> Result<String> {
    let output = Command::new("rustc").args(["--print", "host-tuple"]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
