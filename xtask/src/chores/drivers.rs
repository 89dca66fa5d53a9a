//! Finds the installed drivers, and the environment that selects each one alone.

use std::{
    cell::RefCell,
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{cargo::Cargo, install, process, remote, wine};

/// If one of these is set, the user has chosen the drivers.
const SELECTORS: [&str; 3] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_LIBRARY"];

// These two are used only if they are named: one starts servers, and the other has a long build.
const REMOTE: &str = "remote";
const WINE: &str = "wine";

/// Oclgrind installs no `.icd` file.
const OCLGRIND_LIBRARIES: [&str; 3] = [
    "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
    "/usr/lib/liboclgrind-rt-icd.so",
    "/usr/local/lib/liboclgrind-rt-icd.so",
];

/// A driver that has a device.
#[derive(Debug)]
pub struct Driver {
    pub name: String,
    pub version: String,
    /// Empty for whatever the system's loader finds.
    env: Vec<(&'static str, OsString)>,
    /// On the remote driver, the server of the latest command.
    server: RefCell<Option<remote::Server>>,
}

/// A library that may be a driver.
struct Candidate {
    family: String,
    library: String,
    /// The loader that came with it, for a system that has none.
    loader: Option<PathBuf>,
}

impl Driver {
    /// Makes `command` see this driver and no other. Run it before the next call.
    pub fn select<'a>(&self, command: &'a mut Command) -> Result<&'a mut Command> {
        if !self.env.is_empty() {
            for selector in SELECTORS {
                command.env_remove(selector);
            }
        }
        // Keeps the tests' programs out of the user's own cache.
        if env::var_os("OPENCL_CACHE").is_none() {
            command.env("OPENCL_CACHE", crate::root().join(".cache/programs"));
        }
        // For the test that loads two drivers at once.
        command.env("CL_PREFIXES", install::prefixes());
        if self.name == REMOTE {
            self.server.replace(Some(remote::Server::start_for(command)?));
        }
        Ok(command.envs(self.env.iter().cloned()))
    }

    /// Whether the programs that Cargo builds and starts can use it, after one [`select`](Self::select).
    pub fn runs_doctests(&self) -> bool {
        self.name != REMOTE && self.name != WINE
    }

    /// How to build its programs.
    pub fn cargo(&self) -> Cargo {
        if self.name == WINE { Cargo::ForWine } else { Cargo::Plain }
    }

    pub fn is_oclgrind(&self) -> bool {
        self.name == "oclgrind"
    }

    /// Oclgrind is not thread-safe in tests' raw calls, and `pocld` may crash if a queue is made or
    /// freed just as a command ends.
    pub fn runs_one_test_at_a_time(&self) -> bool {
        self.is_oclgrind() || self.name == REMOTE
    }

    /// What a program gets with the environment as it is, if that has a device.
    pub fn system() -> Option<Self> {
        Self::probe("system", Vec::new())
    }

    fn probe(family: &str, env: Vec<(&'static str, OsString)>) -> Option<Self> {
        let mut driver =
            Self { name: family.into(), version: String::new(), env, server: None.into() };
        let mut command = Command::new(env::current_exe().ok()?);
        driver.select(&mut command).ok()?.arg("probe");
        let output = process::output_within(&mut command, Duration::from_secs(60)).ok()?;
        driver.version = String::from_utf8_lossy(&output.stdout).trim().into();
        if ["pocl", "rusticl"].contains(&family) {
            // Several versions of these are installed side by side.
            driver.name.extend(driver.version.chars().take_while(char::is_ascii_digit));
        }
        output.status.success().then_some(driver)
    }
}

/// The drivers whose names start with one of `names`. With no names, all of them, after
/// installing PoCL if there is none.
pub fn find(names: &[String]) -> Result<Vec<Driver>> {
    if !names.is_empty() {
        let wanted = |name: &str| names.iter().any(|n| n.starts_with(name) || name.starts_with(n));
        let mut drivers = installed(wanted)?;
        drivers.retain(|driver| names.iter().any(|name| driver.name.starts_with(name)));
        if names.iter().any(|name| name == REMOTE) {
            let driver = Driver::probe(REMOTE, remote::client_environment()?);
            drivers.push(driver.context("PoCL's remote driver reports no device")?);
        }
        if names.iter().any(|name| name == WINE) {
            let mut driver = find(&[wine::HOST_DRIVER.into()])?.remove(0);
            driver.name = WINE.into();
            driver.env.extend(wine::environment()?);
            drivers.push(driver);
        }
        for name in names {
            ensure!(
                drivers.iter().any(|driver| driver.name.starts_with(name)),
                "there is no driver `{name}`, only {:?}. Conda prefixes were looked for in {} \
                 (set CL_PREFIXES to change that)",
                installed(|_| true)?.iter().map(|driver| &driver.name).collect::<Vec<_>>(),
                install::prefixes().display(),
            );
        }
        return Ok(drivers);
    }
    if let Some(selector) = SELECTORS.iter().find(|name| env::var_os(name).is_some()) {
        let drivers = Vec::from_iter(Driver::system());
        ensure!(!drivers.is_empty(), "{selector} is set, and selects no driver that has a device");
        return Ok(drivers);
    }
    let mut drivers = installed(|_| true)?;
    if drivers.is_empty() {
        drivers.extend(Driver::system());
    }
    if drivers.is_empty() {
        install::first_driver()?;
        drivers = installed(|_| true)?;
    }
    ensure!(!drivers.is_empty(), "PoCL is installed, but reports no device");
    Ok(drivers)
}

/// The first driver that `names` finds. With no names, all that the system has, so that a program
/// picks the best device itself.
pub fn one(names: &[String]) -> Result<Driver> {
    match names.is_empty().then(Driver::system).flatten() {
        Some(driver) => Ok(driver),
        None => Ok(find(names)?.remove(0)),
    }
}

fn installed(wanted: impl Fn(&str) -> bool) -> Result<Vec<Driver>> {
    let mut drivers = Vec::new();
    for (index, candidate) in candidates().into_iter().enumerate() {
        if !wanted(&candidate.family) {
            continue;
        }
        // A folder with one file is the way to select a driver that every loader understands.
        let vendors = crate::root().join(format!(".cache/vendors/{index}-{}", candidate.family));
        let file = vendors.join("driver.icd");
        if fs::read_to_string(&file).ok().as_ref() != Some(&candidate.library) {
            fs::create_dir_all(&vendors)?;
            fs::write(file, &candidate.library)?;
        }
        let mut env = vec![("OCL_ICD_VENDORS", vendors.into_os_string())];
        if candidate.family == "rusticl" {
            env.push((
                "RUSTICL_ENABLE",
                env::var_os("RUSTICL_ENABLE").unwrap_or("llvmpipe".into()),
            ));
        }
        drivers.extend(Driver::probe(&candidate.family, env.clone()).or_else(|| {
            env.push(("LD_LIBRARY_PATH", path_with_loader(&candidate.loader?)?));
            Driver::probe(&candidate.family, env)
        }));
    }
    Ok(drivers)
}

/// A search path on which `loader` passes for the system's, and none of the libraries beside it do.
fn path_with_loader(loader: &Path) -> Option<OsString> {
    let folder = crate::root().join(".cache/loader");
    let copy = folder.join(loader.file_name()?);
    if !copy.exists() {
        fs::create_dir_all(&folder).and_then(|()| fs::copy(loader, copy)).ok()?;
    }
    let others = env::var_os("LD_LIBRARY_PATH");
    env::join_paths([folder].into_iter().chain(others.iter().flat_map(env::split_paths))).ok()
}

fn candidates() -> Vec<Candidate> {
    let mut found = Vec::new();
    for prefix in entries(&install::prefixes()).into_iter().chain([PathBuf::from("/")]) {
        let loader = Some(prefix.join("lib/libOpenCL.so.1")).filter(|path| path.exists());
        for file in entries(&prefix.join("etc/OpenCL/vendors")) {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if let (Some(stem), Ok(text)) = (name.strip_suffix(".icd"), fs::read_to_string(&file)) {
                let family = stem.split(['-', '_']).next().unwrap_or(stem).into();
                found.push(Candidate {
                    family,
                    library: text.trim().into(),
                    loader: loader.clone(),
                });
            }
        }
    }
    if let Some(library) = OCLGRIND_LIBRARIES.into_iter().find(|path| Path::new(path).exists())
        && !found.iter().any(|candidate| candidate.family == "oclgrind")
    {
        found.push(Candidate { family: "oclgrind".into(), library: library.into(), loader: None });
    }
    found
}

/// A folder's entries in order, or none if it is missing.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
