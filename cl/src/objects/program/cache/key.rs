//! Everything that decides what a build gives.

use std::{env, ffi::CStr};

use super::fields::Writer;
use crate::{base::optional, device::Device};

/// Changes whenever an entry's layout does, or the kernels that `probe` adds to a source.
const FORMAT: &str = "cl binary cache 6";

/// The prefixes of the variables that configure a cached driver's compiler, or the Clang inside it.
const COMPILER_VARIABLES: [&str; 5] = ["CL_CONFIG_", "VOLCANO_", "CPATH", "C_INCLUDE", "CCC_"];

/// `None` if the driver does not say what it is.
pub(super) fn key(devices: &[Device], text: &[u8], options: [&CStr; 2]) -> Option<Vec<u8>> {
    let mut key = Writer::default();
    key.bytes(FORMAT);
    key.number(usize::BITS.into());
    key.number(devices.len() as u64);
    for device in devices {
        key.bytes(device.platform().label());
        key.bytes(device.platform().version_string().ok()?);
        key.bytes(device.label());
        key.bytes(device.version_string().ok()?);
        key.bytes(device.driver_version().ok()?);
        key.bytes(device.extensions().ok()?.join(" "));
        // Machines that share a home folder may have different processors of the same name.
        key.bytes(optional(device.uuid()).ok()?.unwrap_or_default());
        key.bytes(optional(device.driver_uuid()).ok()?.unwrap_or_default());
    }
    // Another order of the variables only causes a miss.
    for (name, value) in env::vars_os() {
        let name = name.as_encoded_bytes();
        if COMPILER_VARIABLES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
            key.bytes(name);
            key.bytes(value.as_encoded_bytes());
        }
    }
    options.iter().for_each(|options| key.bytes(options.to_bytes()));
    key.bytes(text);
    Some(key.finish())
}
