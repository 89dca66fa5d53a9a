//! Tells the drivers apart, for tests of their known faults.

use std::{env, sync::OnceLock};

static CURRENT: OnceLock<Driver> = OnceLock::new();

/// Tells a child, so that asking is not its first use of OpenCL.
const INHERITED: &str = "CL_TEST_DRIVER";

/// The driver of the device under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// PoCL before version 6.
    Pocl3,
    /// PoCL 6.
    Pocl6,
    /// PoCL 7 or later.
    Pocl7,
    /// PoCL's remote driver.
    Remote,
    /// Intel's CPU runtime.
    Intel,
    /// Mesa's rusticl.
    Rusticl,
    /// The Oclgrind simulator: slow, and not thread-safe in raw calls.
    Oclgrind,
    /// NVIDIA's GPU driver.
    Nvidia,
    /// Any other.
    Other,
}

impl Driver {
    /// The driver that this process runs on.
    #[must_use]
    pub fn current() -> Self {
        *CURRENT.get_or_init(|| Self::identify().expect("the driver says who it is"))
    }

    /// Whether [`Child::two_devices`](crate::Child::two_devices) works on it.
    #[must_use]
    pub fn can_have_two_devices(self) -> bool {
        self.is_pocl() || self == Self::Remote
    }

    /// Whether this is any version of PoCL, with a device on this machine.
    #[must_use]
    pub fn is_pocl(self) -> bool {
        matches!(self, Self::Pocl3 | Self::Pocl6 | Self::Pocl7)
    }

    /// Whether this is rusticl, in a version before `major`. It asks the driver.
    #[must_use]
    pub fn is_rusticl_before(self, major: u32) -> bool {
        self == Self::Rusticl
            && major_version(&crate::device()).expect("the driver has a version") < Some(major)
    }

    /// The environment variable for a child, if the driver is known yet.
    pub(crate) fn for_child() -> Option<(&'static str, String)> {
        CURRENT.get().map(|driver| (INHERITED, format!("{driver:?}")))
    }

    fn identify() -> cl::Result<Self> {
        if let Ok(name) = env::var(INHERITED) {
            let known = [
                Self::Pocl3,
                Self::Pocl6,
                Self::Pocl7,
                Self::Remote,
                Self::Intel,
                Self::Rusticl,
                Self::Oclgrind,
                Self::Nvidia,
            ];
            return Ok(known
                .into_iter()
                .find(|driver| format!("{driver:?}") == name)
                .unwrap_or(Self::Other));
        }
        let device = crate::device();
        let major = major_version(&device)?;
        Ok(match device.platform().name()?.as_str() {
            _ if device.version_string()?.contains("pocl-remote") => Self::Remote,
            "Portable Computing Language" if major < Some(6) => Self::Pocl3,
            "Portable Computing Language" if major == Some(6) => Self::Pocl6,
            "Portable Computing Language" => Self::Pocl7,
            "Intel(R) OpenCL" => Self::Intel,
            "rusticl" => Self::Rusticl,
            "Oclgrind" => Self::Oclgrind,
            "NVIDIA CUDA" => Self::Nvidia,
            _ => Self::Other,
        })
    }
}

fn major_version(device: &cl::Device) -> cl::Result<Option<u32>> {
    Ok(device.driver_version()?.split('.').next().and_then(|major| major.parse().ok()))
}

/// Whether Wine stands between this program and the driver. Its library has only OpenCL 1.2, and no
/// callbacks, linker or extensions' functions. Its driver cannot open a path with a drive letter.
#[must_use]
pub fn under_wine() -> bool {
    cfg!(windows) && env::var_os("WINECONFIGDIR").is_some()
}
