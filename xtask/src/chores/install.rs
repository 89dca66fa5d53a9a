//! `cargo xtask install`: the drivers and tools that the tests use.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use super::process;

/// A conda prefix's folder, and the conda-forge packages in it.
type Prefix = (&'static str, &'static [&'static str]);

const CONDA_POCL: Prefix = ("pocl", &["pocl-cpu=7.1"]);
const DEBIAN_POCL: &[&str] = &["ocl-icd-libopencl1", "pocl-opencl-icd"];

// Intel's packages conflict with PoCL's, so each has a prefix of its own.
const CONDA_DRIVERS: &[Prefix] = &[CONDA_POCL, ("intel", &["intel-opencl-rt=2026.2"])];
const DEBIAN_DRIVERS: &[&str] = &["mesa-opencl-icd", "oclgrind"];

const CONDA_TOOLS: &[Prefix] = &[
    ("headers", &["opencl-headers=2025.06.13"]),
    ("msrv", &["rust=1.88", "rust-std-x86_64-pc-windows-msvc=1.88"]),
];
const DEBIAN_TOOLS: &[&str] = &[
    "libclang-dev",   // the generator
    "clinfo",         // to compare with the example of that name
    "libclblast-dev", // sharing objects with another library
    "clang-14",       // OpenCL C to SPIR-V, with the next two
    "llvm-spirv-14",
    "spirv-tools",
];

pub fn main(args: &[String]) -> Result<()> {
    ensure!(!args.is_empty(), "say what to install: `drivers`, `tools` or both");
    let (mut packages, mut prefixes) = (Vec::new(), Vec::new());
    for set in args {
        match set.as_str() {
            "drivers" => {
                packages.extend(DEBIAN_POCL.iter().chain(DEBIAN_DRIVERS));
                prefixes.extend(CONDA_DRIVERS);
            }
            "tools" => {
                packages.extend(DEBIAN_TOOLS);
                prefixes.extend(CONDA_TOOLS);
            }
            _ => bail!("cannot install `{set}`, only `drivers` and `tools`"),
        }
    }
    apt_install(&packages)?;
    prefixes.into_iter().try_for_each(conda_install)
}

/// The folder that holds the conda prefixes.
pub fn prefixes() -> PathBuf {
    crate::root().join(env::var_os("CL_PREFIXES").unwrap_or(".cache".into()))
}

/// Installs PoCL on a machine that has no driver, or says how to get one.
pub fn first_driver() -> Result<()> {
    eprintln!("No OpenCL driver was found.");
    match env::consts::OS {
        "linux" if conda().is_some() => conda_install(CONDA_POCL),
        "linux" if process::exists("apt-get") => apt_install(DEBIAN_POCL),
        "windows" => bail!("install your GPU's driver, or Intel's CPU Runtime for OpenCL"),
        _ => bail!(
            "install your GPU's OpenCL driver, or PoCL to run on the CPU: most package managers \
             have it as `pocl`, and the loader as `ocl-icd`"
        ),
    }
}

fn conda() -> Option<&'static str> {
    ["micromamba", "mamba", "conda"].into_iter().find(|program| process::exists(program))
}

fn conda_install((folder, packages): Prefix) -> Result<()> {
    let prefix = prefixes().join(folder);
    if packages.iter().all(|package| conda_has(&prefix, package)) {
        return Ok(());
    }
    let list = packages.join(" ");
    let conda = conda().with_context(|| format!("{list} needs micromamba, mamba or conda"))?;
    eprintln!("Installing {list} from conda-forge into {}, with {conda}.", prefix.display());
    process::run(
        Command::new(conda)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(packages)
            // Rust's standard library for Windows is marked as being for Windows hosts.
            .env("CONDA_OVERRIDE_WIN", "10"),
    )
}

fn conda_has(prefix: &Path, package: &str) -> bool {
    let record = package.replace('=', "-");
    let mut records = prefix.join("conda-meta").read_dir().into_iter().flatten().flatten();
    records.any(|entry| entry.file_name().to_string_lossy().starts_with(&record))
}

fn apt_install(packages: &[&str]) -> Result<()> {
    let missing: Vec<_> = packages.iter().copied().filter(|package| !apt_has(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let list = missing.join(" ");
    ensure!(process::exists("apt-get"), "install what Debian calls {list}");
    eprintln!("Installing {list} with apt.");
    process::run(apt_get()?.arg("update"))?;
    process::run(apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

fn apt_has(package: &str) -> bool {
    let status = Command::new("dpkg-query").args(["-Wf", "${db:Status-Status}", package]).output();
    status.is_ok_and(|output| output.stdout.starts_with(b"installed"))
}

fn apt_get() -> Result<Command> {
    let is_root = Command::new("id").arg("-u").output()?.stdout == b"0\n";
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    Ok(command)
}
