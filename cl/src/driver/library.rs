//! The OpenCL library: loading it as the settings say, and how much of OpenCL it exports.

use crate::base::{Error, ErrorKind, Result, Version, settings, sys};

/// Loads the library. Whatever can be a program's first use of OpenCL calls this before any raw
/// function, which would load the library without regard to the settings.
pub(crate) fn load() -> Result<&'static sys::Library> {
    let settings = settings::get();
    settings.validate()?;
    super::process::check()?;
    super::process::prepare();
    sys::load_from(settings.library.as_deref())
        .map_err(|error| Error::new(ErrorKind::NoDriver, error.to_string()))
}

/// The highest version whose functions `library` exports, if it stops short of 3.0.
///
/// Loaders do not yet export 3.1's one function, so its absence says nothing.
pub(crate) fn version_limit(library: &sys::Library) -> Option<Version> {
    let core = library.core();
    let next_is_exported = [
        (Version::V1_0, core.clCreateSubBuffer.is_some()),
        (Version::V1_1, core.clCreateImage.is_some()),
        (Version::V1_2, core.clCreateCommandQueueWithProperties.is_some()),
        (Version::V2_0, core.clCloneKernel.is_some()),
        (Version::V2_1, core.clSetProgramSpecializationConstant.is_some()),
        (Version::V2_2, core.clCreateBufferWithProperties.is_some()),
    ];
    next_is_exported.into_iter().find_map(|(version, next)| (!next).then_some(version))
}

/// Whether `library` exports the one function of OpenCL 3.1.
pub(crate) fn exports_suggested_local_size(library: &sys::Library) -> bool {
    library.core().clGetKernelSuggestedLocalWorkSize.is_some()
}
