//! Tells the drivers apart, for tests of their known faults.

use std::sync::OnceLock;

/// The driver of the device under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// PoCL before version 7, as distributions ship it.
    Pocl3,
    /// PoCL 7 or later.
    Pocl7,
    /// Intel's CPU runtime.
    Intel,
    /// Mesa's rusticl.
    Rusticl,
    /// The Oclgrind simulator: slow, and not thread-safe.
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
        static CURRENT: OnceLock<Driver> = OnceLock::new();
        *CURRENT.get_or_init(|| Self::identify().expect("the driver says who it is"))
    }

    /// Whether this is any version of PoCL.
    #[must_use]
    pub fn is_pocl(self) -> bool {
        matches!(self, Self::Pocl3 | Self::Pocl7)
    }

    fn identify() -> cl::Result<Self> {
        let device = crate::device();
        let version = device.driver_version()?;
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        Ok(match device.platform().name()?.as_str() {
            "Portable Computing Language" if major < Some(7) => Self::Pocl3,
            "Portable Computing Language" => Self::Pocl7,
            "Intel(R) OpenCL" => Self::Intel,
            "rusticl" => Self::Rusticl,
            "Oclgrind" => Self::Oclgrind,
            "NVIDIA CUDA" => Self::Nvidia,
            _ => Self::Other,
        })
    }
}
