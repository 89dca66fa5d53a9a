//! A driver's program object, and the steps that build it.

use std::{ffi::CStr, ptr};

use super::{Binary, options::KEEP_SIGNATURES, probe, source::Source, target::Target};
use crate::{
    base::{
        BuildLog, Error, ErrorCode, ErrorKind, Result, Version, format_err, optional,
        sys::{self, cl_int},
    },
    device::{Device, Quirk},
    driver::{
        self, Raw, Requirement,
        info::{self, Reply},
    },
    objects::Context,
    runtime::{HandlerRenewal, Owned},
};

type BuildStep = unsafe fn(sys::cl_program, &[sys::cl_device_id], &CStr) -> Result<()>;

/// A `cl_program` at any step: created, compiled, linked or built.
#[derive(Debug)]
pub(super) struct ProgramObject {
    pub(super) handle: Owned<sys::_cl_program>,
    pub(super) context: Context,
    /// The devices that it is built for, or is to be.
    pub(super) devices: Vec<Device>,
    /// For each of them, the logs of all the steps so far.
    pub(super) logs: Vec<BuildLog>,
    /// All of its code is from source that [`probe`] has read.
    pub(super) is_probed: bool,
    /// The same code, for a driver that may fail to link it with its kernels' signatures.
    pub(super) without_signatures: Option<Box<ProgramObject>>,
}

impl ProgramObject {
    /// Shares a foreign program, for the devices that it is built or compiled for.
    ///
    /// # Safety
    /// `raw` is a valid program.
    #[inline]
    pub(super) unsafe fn retain(raw: sys::cl_program) -> Result<Self> {
        driver::library::load()?;
        // SAFETY: the caller promises a valid handle, and the query gives its context.
        let context: Context = unsafe { driver::get_program_info(raw, sys::CL_PROGRAM_CONTEXT) }?;
        // SAFETY: it is a valid program of that context.
        let handle = unsafe { Owned::retain(raw, context.state()) }?;
        let mut object = Target { context: &context, devices: &[] }.wrap(handle);
        for device in context.devices() {
            let status = object.build_info::<cl_int>(device, sys::CL_PROGRAM_BUILD_STATUS)?;
            if status == Some(sys::CL_BUILD_SUCCESS) {
                object.devices.push(device.clone());
            }
        }
        object.logs = object.target().empty_logs();
        object.read_logs(None)?;
        Ok(object)
    }

    pub(super) fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        let needs = driver::SET_PROGRAM_SPECIALIZATION_CONSTANT.named("specialization constants");
        self.devices.iter().try_for_each(|device| device.support().require(&needs))?;
        if let Some(device) = self.devices.iter().find(|it| it.has(Quirk::IGNORES_SPECIALIZATION)) {
            return Err(device.support().unsupported("specialization constants"));
        }

        // SAFETY: the platform has the function.
        let set = unsafe { driver::set_program_specialization_constant(self.raw(), id, value) };
        set.map_err(|error| {
            let why = match error.code() {
                Some(ErrorCode::INVALID_SPEC_ID) => {
                    format!("the IL has no specialization constant {id}")
                }
                Some(ErrorCode::INVALID_VALUE) => {
                    format!("the specialization constant {id} does not take {} bytes", value.len())
                }
                _ => return error,
            };
            error.explain(ErrorKind::InvalidInput, why)
        })
    }

    pub(super) fn build(self, options: &CStr, source: Option<&Source>) -> Result<Self> {
        self.run(driver::build_program, options, source)
    }

    pub(super) fn compile(self, options: &CStr, source: Option<&Source>) -> Result<Self> {
        self.run(driver::compile_program, options, source)
    }

    fn run(self, step: BuildStep, options: &CStr, source: Option<&Source>) -> Result<Self> {
        let parts = (Raw(self.raw()), self.devices.clone(), options.to_owned());
        let call = move || {
            let (Raw(program), devices, options) = { parts };
            // SAFETY: the program and its devices are valid. Once a server is lost, none is released.
            unsafe { step(program, &Device::handles(&devices), &options) }
        };
        let outcome = self.context.state().round_trip(call)?;
        self.add_logs(outcome, options, source)
    }

    pub(super) fn source(&self) -> Result<String> {
        Ok(probe::remove_from_source(&self.info::<String>(sys::CL_PROGRAM_SOURCE)?))
    }

    pub(super) fn kernel_names(&self) -> Result<Vec<String>> {
        let needs = Requirement::version("CL_PROGRAM_KERNEL_NAMES", Version::V1_2);
        self.context.support().require(&needs)?;
        // Where there are no kernels, a driver may crash when it is asked for their names.
        let count = self.info::<usize>(sys::CL_PROGRAM_NUM_KERNELS);
        let names = count.and_then(|count| match count {
            0 => Ok(String::new()),
            _ => self.info(sys::CL_PROGRAM_KERNEL_NAMES),
        });
        match names {
            // One driver's answer for a program that is built, but has no kernels.
            Err(error) if error.code() == Some(ErrorCode::INVALID_PROGRAM_EXECUTABLE) => Ok(vec![]),
            names => Ok(info::split(&names?, ';')),
        }
    }

    pub(super) fn binaries(&self) -> Result<Vec<Binary>> {
        let devices: Vec<Device> = self.info(sys::CL_PROGRAM_DEVICES)?;
        let sizes: Vec<usize> = self.info(sys::CL_PROGRAM_BINARY_SIZES)?;
        let nonsense =
            || format_err!(Driver, "the driver gave binary sizes {sizes:?} for {devices:?}");
        if sizes.len() != devices.len() {
            return Err(nonsense());
        }
        let (mut binaries, mut starts) = (vec![], vec![]);
        for (device, &size) in devices.iter().zip(&sizes) {
            if size == 0 {
                starts.push(ptr::null_mut());
            } else {
                let mut bytes = bytemuck::try_zeroed_vec::<u8>(size).map_err(|()| nonsense())?;
                starts.push(bytes.as_mut_ptr());
                binaries.push(Binary { device: device.clone(), bytes });
            }
        }
        // SAFETY: each pointer is null or has room for its device's binary.
        unsafe {
            let (size, list) = (size_of_val(&*starts), starts.as_mut_ptr().cast());
            driver::get_program_info_in_place(self.raw(), sys::CL_PROGRAM_BINARIES, size, list)?;
        }
        Ok(binaries)
    }

    #[inline]
    pub(super) fn raw(&self) -> sys::cl_program {
        self.handle.raw()
    }

    fn target(&self) -> Target<'_> {
        Target { context: &self.context, devices: &self.devices }
    }

    /// Ends a step: adds its logs to this object, or to the error that is its `outcome`.
    pub(super) fn add_logs(
        mut self,
        outcome: Result<()>,
        options: &CStr,
        source: Option<&Source>,
    ) -> Result<Self> {
        static BUILDS: HandlerRenewal = HandlerRenewal::new();
        BUILDS.note();
        let read = self.read_logs(source);
        let Err(error) = outcome else { return read.map(|()| self) };
        let error = failure(error, options, self.logs);
        Err(match read {
            Ok(()) => error,
            Err(unread) => error.followed_by(format!("; the log is missing: {unread}")),
        })
    }

    fn read_logs(&mut self, source: Option<&Source>) -> Result<()> {
        for (index, device) in self.devices.iter().enumerate() {
            // Read as bytes, since a log can go on after a NUL.
            let bytes = self.build_info::<Vec<u8>>(device, sys::CL_PROGRAM_BUILD_LOG)?;
            let mut text = String::from_utf8_lossy(&bytes.unwrap_or_default()).replace('\0', "");
            text = probe::remove_from_log(&text);
            if let Some(source) = source.filter(|_| !text.is_empty()) {
                text = source.annotate(device, &text);
            }
            append(&mut self.logs[index], &text);
        }
        Ok(())
    }

    fn info<T: Reply>(&self, query: sys::cl_program_info) -> Result<T> {
        // SAFETY: the program is valid, and the one caller that asks for handles has their type.
        unsafe { driver::get_program_info(self.raw(), query) }
    }

    fn build_info<T: Reply>(
        &self,
        device: &Device,
        query: sys::cl_program_build_info,
    ) -> Result<Option<T>> {
        // SAFETY: the handles are valid, and no caller asks for one.
        optional(unsafe { driver::get_program_build_info(self.raw(), device.raw(), query) })
    }
}

pub(super) fn append(log: &mut BuildLog, text: &str) {
    if !log.text.is_empty() && !log.text.ends_with('\n') {
        log.text.push('\n');
    }
    log.text.push_str(text);
}

/// The error of a step that the driver refused, with its logs and its likely cause.
#[cold]
pub(super) fn failure(error: Error, options: &CStr, logs: Vec<BuildLog>) -> Error {
    let error = error.with_build_logs(logs);
    let why = match error.code() {
        None => return error,
        _ if error.is_shortage() => return error,
        Some(
            ErrorCode::INVALID_BUILD_OPTIONS
            | ErrorCode::INVALID_COMPILER_OPTIONS
            | ErrorCode::INVALID_LINKER_OPTIONS,
        ) => &format!("the driver refused the options {options:?}"),
        Some(ErrorCode::LINK_PROGRAM_FAILURE) => {
            "the program does not link (each function that it calls must be defined, and only once)"
        }
        _ if options.is_empty() || options.to_bytes() == KEEP_SIGNATURES.as_bytes() => {
            "the program does not build"
        }
        _ => &format!("the program does not build with the options {options:?}"),
    };
    error.explain(ErrorKind::Build, why)
}
