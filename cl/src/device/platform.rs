//! Platforms: the installed drivers.

use std::{fmt, sync::OnceLock};

use crate::{
    base::{
        ErrorCode, Extension, Mutex, Result, Version, debug_as, optional, sync::OnceOk, sys,
        try_map,
    },
    device::{Device, Support},
    driver::{self, Raw, eq_by_handle, info, library},
};

const UNNAMED: &str = "a platform";

/// An installed OpenCL driver, and the way to its devices.
///
/// ```
/// for platform in cl::Platform::all()? {
///     println!("{}: {} devices", platform.name()?, platform.devices()?.len());
/// }
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_platform_id")]
#[derive(Clone, Copy)]
pub struct Platform(&'static State);

/// One for each platform, for the life of the process.
struct State {
    raw: Raw<sys::_cl_platform_id>,
    library_limit: Option<Version>,
    support: OnceOk<Support>,
    /// Used while the platform is too short of resources to describe itself.
    no_support: OnceLock<Support>,
    devices: OnceOk<Vec<Device>>,
    functions: OnceOk<sys::ExtensionFunctions>,
    /// Those of the platform's own extensions, used while its devices cannot be listed.
    own_functions: OnceLock<sys::ExtensionFunctions>,
}

impl Platform {
    /// Every platform, in the loader's order. With a loader but no driver, the list is empty.
    #[doc(alias = "clGetPlatformIDs")]
    pub fn all() -> Result<Vec<Self>> {
        static ALL: OnceOk<Vec<Platform>> = OnceOk::new();
        let list = || {
            library::load()?;
            // SAFETY: the list has room for `room` handles.
            let ask = |room, list, count| unsafe { driver::get_platform_ids(room, list, count) };
            let handles = info::handles(ErrorCode::PLATFORM_NOT_FOUND, ask)?;
            // SAFETY: the loader gave these handles.
            unsafe { info::convert_all(&handles) }
        };
        ALL.get_or_make(list).cloned()
    }

    /// The platform's devices, which may be none.
    #[doc(alias = "clGetDeviceIDs")]
    pub fn devices(&self) -> Result<Vec<Device>> {
        self.root_devices().map(<[Device]>::to_vec)
    }

    /// Asked once, since a driver may fail if several threads make its first such call at once.
    pub(crate) fn root_devices(&self) -> Result<&'static [Device]> {
        let list = || {
            self.describe()?;
            let _handler = driver::signals::SavedSignalHandler::save();
            // SAFETY: the platform is valid, and the list has room for `room` handles.
            let ask = |room, list, count| unsafe {
                driver::get_device_ids(self.raw(), sys::CL_DEVICE_TYPE_ALL, room, list, count)
            };
            let handles = info::handles(ErrorCode::DEVICE_NOT_FOUND, ask)?;
            // SAFETY: this platform gave these handles.
            try_map(&handles, |&raw| unsafe { Device::root(raw, *self) })
        };
        self.0.devices.get_or_make(list).map(Vec::as_slice)
    }

    /// The version of OpenCL that can be used: the platform's, or less with an old library.
    #[must_use]
    pub fn version(&self) -> Version {
        self.support().version()
    }

    /// Whether the platform itself offers `extension`. Most are offered by its devices.
    #[must_use]
    pub fn supports(&self, extension: Extension) -> bool {
        self.support().has(extension)
    }

    /// The raw functions of each extension that the platform or one of its devices offers.
    ///
    /// While the driver refuses to list its devices, these are only the platform's own.
    #[doc(alias = "clGetExtensionFunctionAddressForPlatform")]
    #[must_use]
    pub fn extension_functions(&self) -> &'static sys::ExtensionFunctions {
        let load = |devices: &[Device]| {
            let offered = |name: &str| {
                // The lookup itself came with OpenCL 1.2.
                self.version() >= Version::V1_2
                    && Extension::from_name(name).is_some_and(|extension| {
                        self.supports(extension) || devices.iter().any(|d| d.supports(extension))
                    })
            };
            // SAFETY: the platform is valid.
            unsafe { sys::ExtensionFunctions::load(self.raw(), &offered) }
        };
        let complete = self.0.functions.get_or_make(|| self.root_devices().map(load));
        complete.unwrap_or_else(|_| self.0.own_functions.get_or_init(|| load(&[])))
    }

    /// Lets the driver free its compiler's memory. A later build loads the compiler again.
    #[doc(alias = "clUnloadPlatformCompiler")]
    pub fn unload_compiler(&self) -> Result<()> {
        self.support()
            .require(&driver::UNLOAD_PLATFORM_COMPILER.named("unloading the compiler"))?;
        // SAFETY: the platform is valid.
        unsafe { driver::unload_platform_compiler(self.raw()) }
    }

    /// The C handle.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_platform_id {
        self.0.raw.0
    }

    /// Wraps a C handle. Platforms have no reference count.
    ///
    /// # Safety
    /// `raw` is a platform of the OpenCL library that this crate loads.
    pub unsafe fn from_raw(raw: sys::cl_platform_id) -> Result<Self> {
        static KNOWN: Mutex<Vec<Platform>> = Mutex::new(Vec::new());
        let library = library::load()?;
        let mut known = KNOWN.lock();
        if let Some(&platform) = known.iter().find(|platform| platform.raw() == raw) {
            return Ok(platform);
        }
        let platform = Self(Box::leak(Box::new(State {
            raw: Raw(raw),
            library_limit: library::version_limit(library),
            support: OnceOk::new(),
            no_support: OnceLock::new(),
            devices: OnceOk::new(),
            functions: OnceOk::new(),
            own_functions: OnceLock::new(),
        })));
        known.push(platform);
        Ok(platform)
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_platform_id {
        self.0.raw.0
    }

    #[inline]
    pub(crate) fn support(&self) -> &'static Support {
        let none = || Support::none(UNNAMED.into(), *self);
        self.describe().unwrap_or_else(|_| self.0.no_support.get_or_init(none))
    }

    /// The name, for messages and for telling drivers apart.
    pub(crate) fn label(&self) -> &'static str {
        &self.support().name
    }

    /// The version at which the loaded library stops, if it is an old one.
    pub(crate) fn library_limit(&self) -> Option<Version> {
        self.0.library_limit
    }

    /// A platform that does not answer counts as offering nothing.
    #[inline]
    fn describe(&self) -> Result<&'static Support> {
        self.0.support.get_or_make(|| {
            let text = |query| optional(self.ask::<String>(query));
            let name = text(sys::CL_PLATFORM_NAME)?.unwrap_or_else(|| UNNAMED.into());
            let version = text(sys::CL_PLATFORM_VERSION)?.unwrap_or_default();
            let extensions = text(sys::CL_PLATFORM_EXTENSIONS)?.unwrap_or_default();
            let revisions = || self.ask(sys::CL_PLATFORM_EXTENSIONS_WITH_VERSION);
            Support::reported(name, *self, &version, &extensions, &revisions)
        })
    }

    /// Asks a query without checking that the platform has it.
    fn ask<T: info::Reply>(&self, query: sys::cl_platform_info) -> Result<T> {
        // SAFETY: the platform is valid, and no caller asks for a handle.
        unsafe { driver::get_platform_info(self.raw(), query) }
    }
}

info::handle_reply!(Platform: sys::cl_platform_id => Platform::from_raw);

eq_by_handle!(Platform);

debug_as!(Platform, |platform| (platform.label()));

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
