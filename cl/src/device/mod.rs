//! Devices: what they are, and what they offer.

#[rustfmt::skip]
mod generated;
mod connection;
mod driver_id;
mod features;
mod limits;
mod partition;
mod pci;
mod platform;
mod quirks;
mod report;
mod select;
#[cfg(feature = "serde")]
mod serialize;
pub(crate) mod support;
mod timer;

use std::{fmt, sync::Arc};

pub(crate) use connection::Connections;
use driver_id::{DriverId, Identity};
use features::Features;
use limits::Limits;
pub use pci::PciAddress;
pub use platform::Platform;
pub(crate) use quirks::Quirk;
pub use report::Entry;
pub use select::DeviceFilter;
pub(crate) use support::Support;
pub use timer::Timers;

use crate::{
    base::{Extension, Result, Version, debug_as, optional, sys},
    driver::{self, Raw, Reference, eq_by_handle, info, library, take_over},
};

/// A GPU, a CPU or an accelerator, or a part of one. Clones are cheap, and are the same device.
///
/// ```
/// let device = cl::Device::auto()?;
/// println!("{device}: {} compute units", device.max_compute_units()?);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_device_id")]
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    handle: Handle,
    support: Support,
    driver: DriverId,
    features: Features,
    limits: Limits,
}

/// A device's handle, which can answer queries before the rest of the [`Device`] has been read.
struct Handle {
    raw: Raw<sys::_cl_device_id>,
    /// Only sub-devices have a reference count.
    reference: Option<Reference<sys::_cl_device_id>>,
}

impl Handle {
    /// Asks a query without checking that the device has it, as before there is a `Device`.
    fn ask<T: info::Reply>(&self, query: sys::cl_device_info) -> Result<T> {
        // SAFETY: the device is valid, and the one caller that asks for a handle has its type.
        unsafe { driver::get_device_info(self.raw.0, query) }
    }
}

impl Device {
    /// The platform that the device belongs to.
    #[doc(alias = "CL_DEVICE_PLATFORM")]
    #[must_use]
    pub fn platform(&self) -> Platform {
        self.support().platform()
    }

    /// The version of OpenCL that can be used: the lowest of the device's, its platform's and
    /// the loaded library's.
    #[must_use]
    pub fn version(&self) -> Version {
        self.support().version()
    }

    /// Whether the device or its platform offers `extension`, in a revision that has the
    /// functions that this crate declares.
    #[must_use]
    pub fn supports(&self, extension: Extension) -> bool {
        self.support().has(extension)
    }

    /// The revision of `extension` that is offered, even one too old to use. It is `None` if the
    /// extension is missing, or if the driver reports no revisions.
    #[must_use]
    pub fn extension_revision(&self, extension: Extension) -> Option<Version> {
        self.support().revision(extension).filter(|&revision| revision != support::UNKNOWN_REVISION)
    }

    /// The C handle, valid while this device lives.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_device_id {
        self.raw()
    }

    /// Adopts a C handle, taking over the caller's reference to it if it is a sub-device.
    /// On an error the caller keeps it.
    ///
    /// # Safety
    /// `raw` is a device of the OpenCL library that this crate loads. If it is a sub-device, the
    /// caller owns a reference, and does not release it.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_device_id) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe {
            let device = Self::retain_raw(raw)?;
            if device.is_sub_device() { take_over(raw, Ok(device)) } else { Ok(device) }
        }
    }

    /// Wraps a C handle, with a reference of its own.
    ///
    /// # Safety
    /// `raw` is a live device of the OpenCL library that this crate loads.
    #[doc(alias = "clRetainDevice", alias = "clReleaseDevice")]
    pub unsafe fn retain_raw(raw: sys::cl_device_id) -> Result<Self> {
        library::load()?;
        let mut handle = Handle { raw: Raw(raw), reference: None };
        let platform: Platform = handle.ask(sys::CL_DEVICE_PLATFORM)?;
        let roots = optional(platform.root_devices())?.unwrap_or_default();
        if let Some(root) = roots.iter().find(|root| root.raw() == raw) {
            return Ok(root.clone());
        }
        if platform.version() >= Version::V1_2 {
            // SAFETY: the caller's promise, and the platform has the call.
            handle.reference = Some(unsafe { Reference::retain(raw) }?);
        }
        Self::describe(handle, platform)
    }

    /// # Safety
    /// `raw` is a root device of `platform`.
    pub(crate) unsafe fn root(raw: sys::cl_device_id, platform: Platform) -> Result<Self> {
        Self::describe(Handle { raw: Raw(raw), reference: None }, platform)
    }

    /// Reads what the crate keeps of a device, so that later checks need not ask the driver.
    fn describe(handle: Handle, platform: Platform) -> Result<Self> {
        let version_string: String = handle.ask(sys::CL_DEVICE_VERSION)?;
        let extensions: String = handle.ask(sys::CL_DEVICE_EXTENSIONS)?;
        let revisions = || handle.ask(sys::CL_DEVICE_EXTENSIONS_WITH_VERSION);
        let name = handle.ask::<String>(sys::CL_DEVICE_NAME)?.trim().to_owned();
        let mut support =
            Support::reported(name, platform, &version_string, &extensions, &revisions)?;
        support.combine_with_platform();
        let driver_version: String =
            optional(handle.ask(sys::CL_DRIVER_VERSION))?.unwrap_or_default();
        let driver = DriverId::new(&Identity {
            platform_name: platform.label(),
            platform_version: &|| platform.version_string().unwrap_or_default(),
            device_name: &support.name,
            device_version: &version_string,
            driver_version: &driver_version,
        });
        let features = Features::read(&handle, support.version(), driver)?;
        let limits = Limits::read(&handle)?;

        Ok(Self(Arc::new(Inner { handle, support, driver, features, limits })))
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_device_id {
        self.0.handle.raw.0
    }

    pub(crate) fn handles(devices: &[Self]) -> Vec<sys::cl_device_id> {
        devices.iter().map(Self::raw).collect()
    }

    #[inline]
    pub(crate) fn support(&self) -> &Support {
        &self.0.support
    }

    #[inline]
    pub(crate) fn features(&self) -> &Features {
        &self.0.features
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Whether the device's driver is in this row of the table of quirks.
    #[inline]
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.0.driver.is_one_of(quirk.0)
    }

    /// Whether the device's kernels can be given a sub-buffer that starts at this byte. Some
    /// drivers accept a misaligned one.
    #[inline]
    pub(crate) fn can_start_sub_buffer(&self, origin: usize) -> bool {
        origin.is_multiple_of(self.limits().base_align)
            && (origin == 0 || !self.has(Quirk::IGNORES_SUB_BUFFER_ORIGINS))
    }

    /// The name, without asking the driver.
    pub(crate) fn label(&self) -> &str {
        &self.0.support.name
    }

    pub(crate) fn is_sub_device(&self) -> bool {
        self.0.handle.reference.is_some()
    }
}

info::handle_reply!(Device: sys::cl_device_id);

eq_by_handle!(Device);

debug_as!(Device, |device| {
    name: device.label(),
    platform: device.platform().label(),
    version: device.version(),
});

/// The device's name.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
