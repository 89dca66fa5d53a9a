//! Kernels that a device has without any source.

use std::ffi::CString;

use super::{Program, Provenance, target::Target};
use crate::{
    base::{Result, bail, ensure},
    device::{Device, Quirk},
    driver,
    objects::Context,
};

impl Context {
    /// A program of [built-in kernels](Device::built_in_kernels), for the devices that have all
    /// of `names`.
    #[doc(alias = "clCreateProgramWithBuiltInKernels")]
    #[inline]
    pub fn built_in_program(&self, names: &[&str]) -> Result<Program> {
        ensure!(!names.is_empty(), InvalidInput, "no built-in kernel is named");
        let devices = self.devices_with_built_in(names)?;
        let target = Target { context: self, devices: &devices };

        // The driver gave these names, so they have no NUL.
        let list = CString::new(names.join(";")).unwrap_or_default();
        // SAFETY: each device has these kernels.
        let mut object = unsafe {
            let (context, devices) = (self.raw(), &Device::handles(&devices));
            let raw =
                driver::create_program_with_built_in_kernels(context, devices, list.as_ptr())?;
            target.adopt(raw)
        };
        // The specification has no such step, but some drivers need it.
        if devices[0].has(Quirk::BUILDS_BUILT_INS) {
            object = object.build(c"", None)?;
        }
        Ok(Program::new(object, Provenance::UNKNOWN))
    }

    #[inline]
    fn devices_with_built_in(&self, names: &[&str]) -> Result<Vec<Device>> {
        let (mut devices, mut offers) = (vec![], vec![]);
        for device in self.devices() {
            let offered = device.built_in_kernels()?;
            if names.iter().all(|name| offered.iter().any(|offer| offer == name)) {
                devices.push(device.clone());
            } else if !offered.is_empty() {
                offers.push(format!("{device} has {}", offered.join(", ")));
            }
        }
        if !devices.is_empty() {
            Ok(devices)
        } else if offers.is_empty() {
            Err(self.support().unsupported("built-in kernels"))
        } else {
            let (names, offers) = (names.join(", "), offers.join("; "));
            bail!(NotFound, "no device has the built-in kernels {names}: {offers}")
        }
    }
}
