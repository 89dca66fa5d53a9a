//! `cargo xtask bundle`: copies the tests to a folder that runs without Cargo or the sources.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    fs,
    path::Path,
    process::Command,
};

use anyhow::{Result, bail};

use super::{
    cargo::{Cargo, LIBRARIES},
    process,
    test::{ON_DRIVERS, UNSUPPORTED},
};

pub fn main(args: &[String]) -> Result<()> {
    let [folder] = args else { bail!("name the folder to write") };
    let folder = Path::new(folder);
    let mut build = [&LIBRARIES[..], &["--examples"]].concat();
    build.extend(ON_DRIVERS.iter().flat_map(|test| ["--test", test]));

    // The layout is Cargo's, so that the tests find the shim and the examples in the same way.
    let programs = tempfile::tempdir()?;
    let (tests, examples) = (programs.path().join("deps"), programs.path().join("examples"));
    fs::create_dir_all(&tests)?;
    fs::create_dir_all(&examples)?;
    let libraries = ["cl_shim", "cl_plugin"].map(|name| format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"));
    for program in Cargo::Plain.build(&build)? {
        let place = if program.is_example { &examples } else { &tests };
        copy_stripped(&program.path, &place.join(&program.name))?;
        for library in libraries.iter().filter(|_| program.name == "faults") {
            copy_stripped(&program.path.with_file_name(library), &tests.join(library))?;
        }
    }
    fs::create_dir_all(folder)?;
    let archive = folder.join("programs.tar.gz");
    process::run(
        Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(programs.path()).arg("."),
    )?;
    let size = fs::metadata(archive)?.len();
    let runner = folder.join("run.sh");
    fs::write(&runner, include_str!("bundle.sh").replace("@UNSUPPORTED@", UNSUPPORTED))?;
    println!(
        "Wrote {} MiB. Run it with: sh {} [FILTER]...",
        size.div_ceil(1 << 20),
        runner.display()
    );
    Ok(())
}

/// Returns the copy's size.
pub fn copy_stripped(from: &Path, to: &Path) -> Result<u64> {
    process::run(Command::new("strip").arg("-o").arg(to).arg(from))?;
    Ok(fs::metadata(to)?.len())
}
