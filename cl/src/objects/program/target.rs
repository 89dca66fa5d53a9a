//! The calls that make a driver's program object: from source, IL, binaries or other programs.

use std::ffi::CStr;

use super::object::{ProgramObject, append, failure};
use crate::{
    base::{BuildLog, Error, ErrorKind, Result, ensure, sys},
    device::Device,
    driver::{self, Raw},
    objects::Context,
    runtime::Owned,
};

/// Where a program is to run: some of a context's devices, and at least one.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) context: &'a Context,
    pub(super) devices: &'a [Device],
}

impl Target<'_> {
    pub(super) fn source(self, text: &[u8]) -> Result<ProgramObject> {
        assert!(!text.is_empty(), "a length of zero would mean that the text ends in a NUL");
        // SAFETY: the text has a length. The new program's reference is ours.
        unsafe { Ok(self.adopt(driver::create_program_with_source(self.context.raw(), text)?)) }
    }

    /// # Safety
    /// `il` is empty or a valid module.
    pub(super) unsafe fn il(self, il: &[u8]) -> Result<ProgramObject> {
        let core = driver::CREATE_PROGRAM_WITH_IL;
        let needs = (core.or(driver::CREATE_PROGRAM_WITH_IL_KHR))
            .named("programs in an intermediate language, such as SPIR-V");
        for device in self.devices {
            device.support().require(&needs)?;
            device
                .support()
                .require_feature(!device.il_version()?.trim().is_empty(), needs.what)?;
        }
        ensure!(!il.is_empty(), InvalidInput, "the IL is empty");

        // SAFETY: the platform has the function that is called, and the caller promises a valid
        // module. The new program's reference is ours.
        unsafe {
            let raw = if self.devices.iter().any(|device| device.support().meets(&core)) {
                driver::create_program_with_il(self.context.raw(), il)
            } else {
                let functions = self.context.support().functions();
                driver::create_program_with_il_khr(functions, self.context.raw(), il)
            };
            Ok(self.adopt(raw?))
        }
    }

    /// # Safety
    /// Each binary is empty, or one that the driver gave for the device at its position.
    pub(super) unsafe fn binaries(self, binaries: &[&[u8]]) -> Result<ProgramObject> {
        assert_eq!(binaries.len(), self.devices.len());
        let (mut lengths, mut starts) = (vec![], vec![]);
        for (device, bytes) in self.devices.iter().zip(binaries) {
            ensure!(!bytes.is_empty(), InvalidInput, "the binary for {device} is empty");
            lengths.push(bytes.len());
            starts.push(bytes.as_ptr());
        }
        let mut statuses = vec![sys::CL_SUCCESS; binaries.len()];

        // SAFETY: each list has an item for each device, and the caller vouches for the binaries.
        let object = unsafe {
            let raw = driver::create_program_with_binary(
                self.context.raw(),
                &Device::handles(self.devices),
                lengths.as_ptr(),
                starts.as_mut_ptr(),
                statuses.as_mut_ptr(),
            );
            raw.map(|raw| self.adopt(raw))
        };
        object.map_err(|error| match statuses.iter().position(|&s| s != sys::CL_SUCCESS) {
            Some(index) => {
                let device = &self.devices[index];
                error.explain(ErrorKind::Build, format_args!("{device} refused its binary"))
            }
            None => error,
        })
    }

    /// Links `inputs`, of which there is at least one. Their logs come first in the result's.
    pub(super) fn link(self, inputs: &[&ProgramObject], options: &CStr) -> Result<ProgramObject> {
        let handles: Vec<_> = inputs.iter().map(|input| Raw(input.raw())).collect();
        let parts = (Raw(self.context.raw()), self.devices.to_vec(), options.to_owned(), handles);
        let (Raw(raw), outcome) = self.context.state().round_trip(move || {
            let (Raw(context), devices, options, inputs) = { parts };
            let inputs: Vec<_> = inputs.iter().map(|input| input.0).collect();
            // SAFETY: the devices and the inputs are valid. Once a server is lost, none is released.
            let (raw, outcome) = unsafe {
                driver::link_program(context, &Device::handles(&devices), &options, &inputs)
            };
            (Raw(raw), outcome)
        })?;
        let mut logs = self.empty_logs();
        for input in inputs {
            for (device, earlier) in input.devices.iter().zip(&input.logs) {
                if let Some(index) = self.devices.iter().position(|ours| ours == device) {
                    append(&mut logs[index], &earlier.text);
                }
            }
        }
        // When a link fails, some drivers give a program to hold the log, and some give none.
        if raw.is_null() {
            let unreported =
                || Error::driver(driver::LINK_PROGRAM.what, sys::CL_LINK_PROGRAM_FAILURE);
            return Err(failure(outcome.err().unwrap_or_else(unreported), options, logs));
        }
        // SAFETY: the new program's reference is ours.
        ProgramObject { logs, ..unsafe { self.adopt(raw) } }.add_logs(outcome, options, None)
    }

    /// # Safety
    /// `raw` is a program of this context, and the caller gives up a reference to it.
    pub(super) unsafe fn adopt(self, raw: sys::cl_program) -> ProgramObject {
        // SAFETY: the caller's promise.
        self.wrap(unsafe { Owned::adopt(raw, self.context.state()) })
    }

    pub(super) fn wrap(self, handle: Owned<sys::_cl_program>) -> ProgramObject {
        ProgramObject {
            handle,
            context: self.context.clone(),
            devices: self.devices.to_vec(),
            logs: self.empty_logs(),
            is_probed: false,
            without_signatures: None,
        }
    }

    pub(super) fn empty_logs(self) -> Vec<BuildLog> {
        let empty = |device: &Device| BuildLog { device: device.to_string(), text: String::new() };
        self.devices.iter().map(empty).collect()
    }
}
