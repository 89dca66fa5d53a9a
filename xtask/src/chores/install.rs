//! `cargo xtask install`: the drivers and tools that the tests use.

use std::{
    env, fs,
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
const CONDA_INTEL: Prefix = ("intel", &["intel-opencl-rt=2026.2"]);
const CONDA_DRIVERS: &[Prefix] =
    &[CONDA_POCL, CONDA_INTEL, ("pocl6", &["pocl-cpu=6.0", "pocl-remote=6.0"])];
const DEBIAN_DRIVERS: &[&str] = &["mesa-opencl-icd", "oclgrind"];

const CONDA_TOOLS: &[Prefix] = &[
    ("headers", &["opencl-headers=2025.06.13"]),
    ("msrv", &["rust=1.88", "rust-std-x86_64-pc-windows-msvc=1.88"]),
    CROSS_COMPILER,
    ANDROID_STD,
];
const CROSS_COMPILER: Prefix = (
    "cross",
    &[
        "rust=1.93.1",
        "rust-src=1.93.1",
        "rust-std-aarch64-apple-darwin=1.93.1",
        "rust-std-aarch64-unknown-linux-gnu=1.93.1",
    ],
);
/// Taken in its build for Windows hosts, whose libraries serve any host.
const ANDROID_STD: Prefix = ("android", &["rust-std-armv7-linux-androideabi=1.93.1"]);
const DEBIAN_GENERATOR_TOOLS: &[&str] = &["libclang-dev"];
const DEBIAN_TEST_TOOLS: &[&str] = &[
    "clinfo",      // to compare with the example of that name
    "libclblast1", // sharing objects with another library
];
const DEBIAN_WINE: &[&str] = &["wine64", "gcc-mingw-w64-x86-64-win32"];

pub fn main(args: &[String]) -> Result<()> {
    ensure!(!args.is_empty(), "say what to install: any of `drivers`, `tools` and `wine`");
    let (mut packages, mut prefixes) = (Vec::new(), Vec::new());
    for set in args {
        match set.as_str() {
            "drivers" => {
                packages.extend(DEBIAN_POCL.iter().chain(DEBIAN_DRIVERS));
                prefixes.extend(CONDA_DRIVERS);
            }
            "tools" => {
                packages.extend(DEBIAN_GENERATOR_TOOLS.iter().chain(DEBIAN_TEST_TOOLS));
                prefixes.extend(CONDA_TOOLS);
            }
            "wine" => {
                packages.extend(DEBIAN_WINE);
                prefixes.extend([CROSS_COMPILER, CONDA_INTEL]);
            }
            _ => bail!("cannot install `{set}`, only `drivers`, `tools` and `wine`"),
        }
    }
    let needs_rusticl25 = args.iter().any(|set| set == "drivers") && lacks_rusticl25();
    packages.extend(needs_rusticl25.then_some("patchelf"));
    apt_install(&packages)?;
    prefixes.into_iter().try_for_each(conda_install)?;
    if needs_rusticl25 { unpack_rusticl25() } else { Ok(()) }
}

/// Whether no test has to skip for want of something that this module installs.
pub fn has_what_tests_use() -> bool {
    [CONDA_POCL, CONDA_INTEL].into_iter().all(is_installed)
        && DEBIAN_TEST_TOOLS.iter().all(|package| apt_has(package))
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

/// Only Debian 12 gets it. Debian 13 has it as its own `mesa-opencl-icd`.
fn lacks_rusticl25() -> bool {
    fs::read_to_string("/etc/debian_version").is_ok_and(|version| version.starts_with("12."))
        && env::consts::ARCH == "x86_64"
        && !prefixes().join("rusticl25/etc/OpenCL/vendors/rusticl.icd").exists()
}

fn unpack_rusticl25() -> Result<()> {
    let prefix = prefixes().join("rusticl25");
    eprintln!("Unpacking Debian 13's rusticl into {}.", prefix.display());
    let script = crate::root().join("xtask/src/chores/rusticl25.sh");
    process::run(Command::new("sh").arg(script).arg(prefix))
}

fn conda() -> Option<&'static str> {
    ["micromamba", "mamba", "conda"].into_iter().find(|program| process::exists(program))
}

fn conda_install((folder, packages): Prefix) -> Result<()> {
    if is_installed((folder, packages)) {
        return Ok(());
    }
    let prefix = prefixes().join(folder);
    let list = packages.join(" ");
    let conda = conda().with_context(|| format!("{list} needs micromamba, mamba or conda"))?;
    eprintln!("Installing {list} from conda-forge into {}, with {conda}.", prefix.display());
    let for_windows = folder == ANDROID_STD.0;
    process::run(
        Command::new(conda)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(packages)
            .envs(for_windows.then_some(("CONDA_SUBDIR", "win-64")))
            .envs(for_windows.then_some(("CONDA_OVERRIDE_WIN", "10"))),
    )
}

fn is_installed((folder, packages): Prefix) -> bool {
    packages.iter().all(|package| conda_has(&prefixes().join(folder), package))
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
