//! What kind of device it is, and the optional features that checks and fast paths ask about.

use super::{DriverId, Handle, Quirk};
use crate::base::{Result, Version, flags::DeviceType, optional, sys};

/// Read once, when the device is first seen.
#[derive(Debug)]
pub(crate) struct Features {
    pub(crate) kind: DeviceType,
    /// Its memory is not the host's: it is across a bus, or on another machine.
    pub(crate) own_memory: bool,
    /// Its memory is across a bus, over which pinned memory moves fastest.
    pub(crate) discrete: bool,
    pub(crate) images: bool,
    /// A global size need not be a multiple of the local size.
    pub(crate) non_uniform_groups: bool,
}

impl Features {
    pub(super) fn read(device: &Handle, version: Version, driver: DriverId) -> Result<Self> {
        let says_yes = |query| optional(device.ask(query)).map(|reply| reply == Some(true));
        let kind: DeviceType = device.ask(sys::CL_DEVICE_TYPE)?;
        let is_remote = driver.is_one_of(Quirk::IS_REMOTE.0);
        let own_memory = is_remote
            || !(kind.contains(DeviceType::CPU) || says_yes(sys::CL_DEVICE_HOST_UNIFIED_MEMORY)?);
        Ok(Self {
            kind,
            own_memory,
            discrete: own_memory && !is_remote,
            images: device.ask(sys::CL_DEVICE_IMAGE_SUPPORT)?,
            non_uniform_groups: match version.major() {
                ..=1 => false,
                2 => true,
                3.. => says_yes(sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)?,
            },
        })
    }
}
