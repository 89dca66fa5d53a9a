//! Telling drivers and their versions apart, for the table of quirks.

use crate::{base::Version, driver::system};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Nvidia,
    IntelCpu,
    Pocl,
    Rusticl,
    Oclgrind,
    Amd,
    Apple,
    IntelGpu,
    Clvk,
    Unknown,
}

/// Tells apart the devices of one family that have quirks of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Backend {
    /// Mesa's driver for the CPU, under rusticl.
    Llvmpipe,
    /// PoCL's device with no threads of its own, named "basic" before 4.0 and "cpu-minimal" since.
    Basic,
    /// A PoCL device on another machine.
    Remote,
    /// A Mac with a chip of Apple's own.
    AppleSilicon,
    /// Intel's CPU driver for Linux, called by a Windows program through Wine.
    Wine,
    Other,
}

/// What a device says about itself, as far as that identifies its driver.
pub(super) struct Identity<'a> {
    pub(super) platform_name: &'a str,
    /// Asks for the platform's version string.
    pub(super) platform_version: &'a dyn Fn() -> String,
    pub(super) device_name: &'a str,
    pub(super) device_version: &'a str,
    pub(super) driver_version: &'a str,
}

/// The driver of one device.
#[derive(Clone, Copy, Debug)]
pub(super) struct DriverId {
    family: Family,
    backend: Backend,
    major: u32,
}

/// A family of drivers, from one major version up to but not including another.
#[derive(Clone, Copy)]
pub(super) struct Drivers {
    family: Family,
    /// A bit for each [`Backend`].
    backends: u8,
    since: u32,
    before: u32,
}

impl DriverId {
    pub(super) fn new(identity: &Identity<'_>) -> Self {
        let family = match identity.platform_name {
            "Intel(R) OpenCL Graphics" | "Intel(R) OpenCL HD Graphics" => Family::IntelGpu,
            // Older drivers for GPUs have the platform name of the one for CPUs.
            "Intel(R) OpenCL" if identity.device_version.contains("NEO") => Family::IntelGpu,
            "Intel(R) OpenCL" => Family::IntelCpu,
            "Portable Computing Language" => Family::Pocl,
            "rusticl" => Family::Rusticl,
            "Oclgrind" => Family::Oclgrind,
            "AMD Accelerated Parallel Processing" => Family::Amd,
            "Apple" => Family::Apple,
            "clvk" => Family::Clvk,
            name if name.starts_with("NVIDIA") => Family::Nvidia,
            _ => Family::Unknown,
        };
        let named = |prefix| identity.device_name.starts_with(prefix);
        let backend = match family {
            Family::Rusticl if named("llvmpipe") => Backend::Llvmpipe,
            // A remote device has the name that it has on its server.
            Family::Pocl if identity.device_version.contains("pocl-remote") => Backend::Remote,
            Family::Pocl if named("basic") || named("cpu-minimal") => Backend::Basic,
            Family::Apple if named("Apple") => Backend::AppleSilicon,
            Family::IntelCpu if system::is_wine() => Backend::Wine,
            _ => Backend::Other,
        };
        let version = match backend {
            // Its driver version is that of the driver on its server.
            Backend::Remote => ((identity.platform_version)().split_once("PoCL"))
                .and_then(|(_, version)| Version::from_version_string(version)),
            _ => Version::from_version_string(identity.driver_version),
        };
        Self { family, backend, major: version.map_or(0, Version::major) }
    }

    #[inline]
    pub(super) fn is_one_of(self, drivers: &[Drivers]) -> bool {
        drivers.iter().any(|them| {
            them.family == self.family
                && them.backends & (1 << self.backend as u8) != 0
                && (them.since..them.before).contains(&self.major)
        })
    }
}

impl Drivers {
    pub(super) const fn all(family: Family) -> Self {
        Self { family, backends: u8::MAX, since: 0, before: u32::MAX }
    }

    pub(super) const fn only(self, backend: Backend) -> Self {
        Self { backends: 1 << backend as u8, ..self }
    }

    pub(super) const fn except(self, backend: Backend) -> Self {
        Self { backends: self.backends & !(1 << backend as u8), ..self }
    }

    pub(super) const fn since(self, major: u32) -> Self {
        Self { since: major, ..self }
    }

    pub(super) const fn before(self, major: u32) -> Self {
        Self { before: major, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backend_is_known_by_its_devices_name_or_version() {
        const POCL: &str = "Portable Computing Language";
        let cases = [
            ("rusticl", "llvmpipe (LLVM 15.0.6, 256 bits)", "OpenCL 3.0", Backend::Llvmpipe),
            ("rusticl", "AMD Radeon RX 6600", "OpenCL 3.0", Backend::Other),
            (POCL, "basic-haswell-AMD EPYC", "OpenCL 3.0 PoCL", Backend::Basic),
            (POCL, "cpu-minimal-haswell-AMD EPYC", "OpenCL 3.0 PoCL", Backend::Basic),
            (POCL, "cpu-haswell-AMD EPYC", "OpenCL 3.0 PoCL", Backend::Other),
            (POCL, "cpu-minimal-haswell", "OpenCL 3.0 PoCL HSTR: pocl-remote", Backend::Remote),
            ("Apple", "Apple M2 Max", "OpenCL 1.2", Backend::AppleSilicon),
            ("Apple", "AMD Radeon Pro 560X Compute Engine", "OpenCL 1.2", Backend::Other),
            ("Another", "llvmpipe", "OpenCL 3.0", Backend::Other),
        ];
        for (platform_name, device_name, device_version, backend) in cases {
            let identity = Identity {
                platform_name,
                platform_version: &|| "OpenCL 3.0 PoCL 7.1  Linux, LLVM 19.1.7".into(),
                device_name,
                device_version,
                driver_version: if backend == Backend::Remote { "580.65" } else { "7.1" },
            };
            let driver = DriverId::new(&identity);
            let family = Drivers::all(driver.family);
            assert!(driver.is_one_of(&[family.only(backend).since(7).before(8)]), "{device_name}");
            assert_eq!(driver.is_one_of(&[family.only(Backend::Basic)]), backend == Backend::Basic);
            assert!(!driver.is_one_of(&[family.before(7), family.except(backend)]));
        }
    }
}
