//! The generator, and the chores.

mod chores;
mod codegen;
#[cfg(test)]
mod layers;

use std::{path::Path, process::ExitCode};

use anyhow::{Result, bail};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  run [--driver NAME] [--release] EXAMPLE [ARG]...
      Runs an example. Installs PoCL if there is no driver.

  test [FILTER]... [--driver NAME,...] [--only SUITE,...] [--skips check|write|ignore] [--sanitize]
       [--timeout SECONDS] [-- ARG...]
      Runs the tests, on each driver in turn. Installs PoCL if there is no driver.
      The suites are unit, compile_fail, drivers, faults, examples and docs. A filter, or
      --sanitize (AddressSanitizer, needs nightly), runs only drivers, faults and examples.
      --skips compares what skipped with the lists in tests/skips, rewrites them, or does neither.
      Two drivers run only if named: `remote` starts PoCL's server on the loopback address, and
      `wine` builds the driver tests and examples for Windows.

  report [--driver NAME] [FILTER]...
      Runs the driver tests and examples on your own device, and prints a report to paste into a bug.

  bench [FILTER]... [--driver NAME] [--quick] [--json FILE] [--bundle FOLDER]
      Times cl against opencl3, ocl and direct C calls; `bench --help` has more options.
      --bundle runs nothing, and writes the benchmark to a folder for a machine without Rust.

  regen [--check] [--xml FILE] [--headers DIR]
      Generates the bindings from the pinned registry. --check only compares.

  update TAG [--headers-tag TAG] [--xml FILE] [--headers DIR]
      Moves the pin to another release, regenerates, and lists what changed.

  install [drivers] [tools] [wine]
      Installs the CPU drivers, the other tools of CI, or Wine and a compiler for Windows, with apt
      and from conda-forge.

  bundle FOLDER
      Writes the driver tests and examples to a folder that runs on a machine without Rust.

Conda prefixes live in the folder that CL_PREFIXES names, by default .cache.
";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (command, args) = args.split_first().map_or(("help", &[][..]), |(c, rest)| (c, rest));
    match dispatch(command, args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(command: &str, args: &[String]) -> Result<()> {
    match command {
        "regen" => codegen::regen(root(), args),
        "update" => codegen::update(root(), args),
        "run" => chores::run::main(args),
        "test" => chores::test::main(args),
        "report" => chores::bug_report::main(args),
        "bench" => chores::bench::main(args),
        "install" => chores::install::main(args),
        "bundle" => chores::bundle::main(args),
        "probe" => chores::probe::main(),
        "serve" => chores::remote::serve(),
        "help" | "--help" | "-h" => {
            print!("{USAGE}");
            Ok(())
        }
        _ => bail!("there is no command `{command}`\n\n{USAGE}"),
    }
}

/// The top folder of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
