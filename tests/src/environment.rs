//! Khronos's loader cuts `OCL_ICD_FILENAMES` at its first colon, in place. A process that is started
//! after that would see only the first driver, so the value is saved before `main`.

use std::{
    env,
    ffi::{OsStr, OsString},
    process::Command,
    sync::LazyLock,
};

const DRIVERS: &str = "OCL_ICD_FILENAMES";

static AT_START: LazyLock<Option<OsString>> = LazyLock::new(|| env::var_os(DRIVERS));

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn save() {
        LazyLock::force(&AT_START);
    }
    save
};

/// A command that finds the drivers that this process finds.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.envs(AT_START.iter().map(|drivers| (DRIVERS, drivers)));
    command
}
