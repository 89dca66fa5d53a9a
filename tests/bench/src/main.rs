//! The same work through `cl`, opencl3, ocl and direct C calls, interleaved in one run.

mod clock;
mod data;
mod measure;
mod report;
mod rows;
mod runner;
mod sides;
mod target;

use std::{env, ffi::OsString, path::PathBuf, sync::LazyLock};

use anyhow::{Result, ensure};

use crate::{runner::Runner, sides::Sides};

const USAGE: &str = "\
Usage: cl-bench [FILTER]... [--skip TEXT]... [--quick] [--effort N] [--json FILE] [--list]

  FILTER          Runs only the rows with one of these in their name.
  --skip TEXT     Leaves out the rows with this in their name.
  --quick         Takes fewer samples, and leaves out the rows that take seconds.
  --effort N      Spends N times as long on each row.
  --json FILE     Writes the figures, with every sample.
  --list          Names the rows, and runs none.
  --checkout DIR  The sources of cl, for the row that compiles a program. It needs cargo.

All sides use the device that `Device::auto` picks, which OPENCL_DEVICE overrides. The `idle` rows
need the shim library beside this program. A wrong result fails the run; a missed target does not.
";

/// What the command line asks for.
pub struct Options {
    filters: Vec<String>,
    skips: Vec<String>,
    quick: bool,
    effort: f64,
    json: Option<PathBuf>,
    list: bool,
    checkout: Option<PathBuf>,
}

/// As it was at the start. Khronos's loader cuts `OCL_ICD_FILENAMES` short in place.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| env::vars_os().collect());

fn main() -> Result<()> {
    LazyLock::force(&ENVIRONMENT);
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        print!("{USAGE}");
        return Ok(());
    }
    // opencl3 looks for `libOpenCL.so`, which only machines with the development files have.
    let library = cl::sys::load().map_err(Clone::clone)?.path();
    // SAFETY: there is no other thread yet.
    unsafe { env::set_var("OPENCL_DYLIB_PATH", library) };

    match args.opt_value_from_str::<_, String>("--child")?.as_deref() {
        Some("idle") => return rows::idle::child(args.free_from_str()?, args.free_from_str()?),
        Some(side) => return rows::start::child(side, args.free_from_str()?),
        None => {}
    }
    let options = parse(args)?;
    let sides = Sides::new()?;
    let mut runner = Runner::new(options, &sides.device)?;
    rows::run(&sides, &mut runner);
    runner.finish()
}

fn parse(mut args: pico_args::Arguments) -> Result<Options> {
    let options = Options {
        skips: args.values_from_str("--skip")?,
        quick: args.contains("--quick"),
        effort: args.opt_value_from_str("--effort")?.unwrap_or(1.0),
        json: args.opt_value_from_str("--json")?,
        list: args.contains("--list"),
        checkout: args.opt_value_from_str("--checkout")?,
        filters: args.finish().iter().map(|arg| arg.to_string_lossy().into()).collect(),
    };
    ensure!(options.effort > 0.0, "the effort is {}, and must be above 0", options.effort);
    for filter in &options.filters {
        ensure!(!filter.starts_with('-'), "there is no option `{filter}`\n\n{USAGE}");
    }
    Ok(options)
}
