//! Finds and loads the OpenCL library, once.

use std::{
    env,
    ffi::{CStr, OsStr, OsString, c_void},
    fmt, ptr,
    sync::{Mutex, OnceLock},
};

use crate::{CoreFunctions, ExtensionFunctions, cl_platform_id};

const USUAL_NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.dylib"]
} else if cfg!(target_os = "android") {
    &["libOpenCL.so", "libOpenCL-pixel.so", "libGLES_mali.so", "libPVROCL.so"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// How to get a driver on this system, for messages.
pub const DRIVER_ADVICE: &str = if cfg!(windows) {
    "To get a driver, install your GPU vendor's, or Intel's CPU Runtime for OpenCL."
} else if cfg!(target_vendor = "apple") {
    "macOS has a driver built in. For one that runs on the CPU, `brew install pocl`."
} else if cfg!(target_os = "android") {
    "The driver comes from the device's maker, and the app's manifest must ask for libOpenCL.so."
} else {
    "To get a driver, install your GPU vendor's, or PoCL, which runs on any CPU \
     (`apt install pocl-opencl-icd`, or conda-forge's `pocl`)."
};

/// A static is never dropped, so the library stays loaded for the threads that drivers leave.
static LIBRARY: OnceLock<Library> = OnceLock::new();

/// The OpenCL library of this process.
#[derive(Debug)]
pub struct Library {
    core: CoreFunctions,
    path: OsString,
    handle: libloading::Library,
}

/// Why the OpenCL library was not loaded.
#[derive(Clone, Debug)]
pub struct LoadError(Reason);

#[derive(Clone, Debug)]
enum Reason {
    /// Each name that was tried, and why it failed.
    NotFound(Vec<(OsString, String)>),
    AlreadyLoaded(&'static OsStr),
}

/// Returns the library, and loads it if nothing has yet.
///
/// It is the one that the environment variable `OPENCL_LIBRARY` names, or else the system's own.
///
/// # Errors
///
/// If it cannot be loaded. This function does not try again, but [`load_from`] does.
#[inline]
pub fn load() -> Result<&'static Library, &'static LoadError> {
    LIBRARY.get().map_or_else(load_by_environment, Ok)
}

#[cold]
fn load_by_environment() -> Result<&'static Library, &'static LoadError> {
    static OUTCOME: OnceLock<Result<&'static Library, LoadError>> = OnceLock::new();
    let outcome = OUTCOME.get_or_init(|| {
        let path = env::var_os("OPENCL_LIBRARY").filter(|path| !path.is_empty());
        open(&candidates(path.as_deref()))
    });
    outcome.as_ref().copied()
}

/// Loads the library at `path`, or with `None` the system's own, whatever the environment says.
///
/// Call it before anything else in this crate: a process has one library, and the first load wins.
///
/// # Errors
///
/// If it cannot be loaded, or if a different one already is.
pub fn load_from(path: Option<&OsStr>) -> Result<&'static Library, LoadError> {
    let names = candidates(path);
    let library = open(&names)?;
    if names.contains(&library.path()) {
        Ok(library)
    } else {
        Err(LoadError(Reason::AlreadyLoaded(library.path())))
    }
}

fn candidates(path: Option<&OsStr>) -> Vec<&OsStr> {
    path.map_or_else(|| USUAL_NAMES.iter().map(OsStr::new).collect(), |path| vec![path])
}

/// Returns the process's library. If there is none, the first of `names` that loads becomes it.
fn open(names: &[&OsStr]) -> Result<&'static Library, LoadError> {
    // Threads take turns, so that no library is loaded only to lose a race and be unloaded.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    if let Some(library) = LIBRARY.get() {
        return Ok(library);
    }
    let mut failures = Vec::new();
    for &name in names {
        match Library::new(name) {
            Ok(library) => return Ok(LIBRARY.get_or_init(|| library)),
            Err(why) => failures.push((name.to_owned(), why)),
        }
    }
    Err(LoadError(Reason::NotFound(failures)))
}

/// The core functions, which are all missing if there is no library.
#[inline]
pub(crate) fn core() -> &'static CoreFunctions {
    #[cold]
    fn first_use() -> &'static CoreFunctions {
        load().map_or(&CoreFunctions::NONE, Library::core)
    }

    LIBRARY.get().map_or_else(first_use, Library::core)
}

impl Library {
    /// The core functions. One that the library does not export is `None`.
    #[inline]
    #[must_use]
    pub fn core(&self) -> &CoreFunctions {
        &self.core
    }

    /// The name or path that it was loaded by.
    #[must_use]
    pub fn path(&self) -> &OsStr {
        &self.path
    }

    fn new(path: &OsStr) -> Result<Self, String> {
        // SAFETY: this runs the library's initialisers, as linking to it would. On Unix it loads
        // with `RTLD_LOCAL`, so its symbols replace no others.
        let handle = unsafe { libloading::Library::new(path) }
            .map_err(|error| std::error::Error::source(&error).unwrap_or(&error).to_string())?;
        // SAFETY: an OpenCL library's symbols are the functions that they are named for, and the
        // handle is kept beside them.
        let core = unsafe { CoreFunctions::find(&|name| symbol(&handle, name)) };
        if core.clGetPlatformIDs.is_none() {
            return Err("it is not an OpenCL library: it has no clGetPlatformIDs".to_owned());
        }
        Ok(Self { core, path: path.to_owned(), handle })
    }
}

fn symbol(library: &libloading::Library, name: &CStr) -> *mut c_void {
    // SAFETY: any symbol's address is a valid raw pointer.
    let symbol = unsafe { library.get::<*mut c_void>(name.to_bytes_with_nul()) };
    symbol.map_or(ptr::null_mut(), |symbol| *symbol)
}

impl ExtensionFunctions {
    /// Looks up a platform's functions, for each extension whose name `offered` accepts.
    ///
    /// # Safety
    ///
    /// `platform` is a valid platform of OpenCL 1.2 or later. `offered` accepts only extensions
    /// that the platform, or one of its devices, reports at a revision whose signatures are these.
    #[must_use]
    pub unsafe fn load(platform: cl_platform_id, offered: &dyn Fn(&str) -> bool) -> Self {
        let find = |name: &CStr| {
            // SAFETY: the caller vouches for the platform, and the name ends in a NUL.
            let address =
                unsafe { crate::clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()) };
            match load() {
                // The OpenGL functions may only be exported, like the core ones.
                Ok(library) if address.is_null() => symbol(&library.handle, name),
                _ => address,
            }
        };
        // SAFETY: each address is null, or that of the named function.
        unsafe { Self::find(offered, &find) }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::NotFound(failures) => {
                f.write_str("no OpenCL library could be loaded; tried:")?;
                failures
                    .iter()
                    .try_for_each(|(name, why)| write!(f, "\n  {} ({why})", name.display()))?;
                write!(f, "\n{DRIVER_ADVICE}")
            }
            Reason::AlreadyLoaded(path) => {
                write!(f, "a different OpenCL library, {}, is already loaded", path.display())
            }
        }
    }
}

impl std::error::Error for LoadError {}
