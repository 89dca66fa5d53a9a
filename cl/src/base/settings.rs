//! Process-wide settings, from code or from the environment.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::OnceLock,
};

use crate::base::{Error, ErrorKind, Result, bail};

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// All that the `OPENCL_…` environment variables set, for a program that would set it in code.
///
/// Settings hold for the whole process, and are fixed by its first use of OpenCL. Without an
/// [`apply`](Self::apply), they are those of [`from_env`](Self::from_env).
///
/// ```
/// // Whatever the environment says: any CPU, and nothing written to disk.
/// cl::Settings::new().device("cpu").no_cache().apply()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until `apply` is called"]
pub struct Settings {
    pub(crate) library: Option<OsString>,
    pub(crate) device: Option<String>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) pool: bool,
    /// An `OPENCL_POOL` that is neither on nor off. The first use reports it.
    bad_pool: Option<OsString>,
}

impl Settings {
    /// The defaults, ignoring the `OPENCL_…` variables.
    pub fn new() -> Self {
        Self {
            library: None,
            device: None,
            trace: None,
            cache: user_cache_folder().map(|folder| folder.join("rust-cl")),
            pool: true,
            bad_pool: None,
        }
    }

    /// The defaults, changed by the `OPENCL_…` variables. An empty variable counts as unset.
    pub fn from_env() -> Self {
        let mut settings = Self {
            library: variable("OPENCL_LIBRARY"),
            device: variable("OPENCL_DEVICE").map(|text| text.to_string_lossy().into()),
            trace: variable("OPENCL_TRACE").map(Into::into),
            ..Self::new()
        };
        if let Some(cache) = variable("OPENCL_CACHE") {
            match switch(&cache) {
                Some(true) => {}
                Some(false) => settings.cache = None,
                None => settings.cache = Some(cache.into()),
            }
        }
        if let Some(pool) = variable("OPENCL_POOL") {
            match switch(&pool) {
                Some(on) => settings.pool = on,
                None => settings.bad_pool = Some(pool),
            }
        }
        settings
    }

    /// Loads this OpenCL library, by name or path, and not the system's. (`OPENCL_LIBRARY`)
    pub fn library(self, library: impl Into<OsString>) -> Self {
        Self { library: Some(library.into()), ..self }
    }

    /// Has [`Device::auto`](crate::Device::auto) pick what [`Device::find`](crate::Device::find)
    /// would. (`OPENCL_DEVICE`)
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { device: Some(selector.into()), ..self }
    }

    /// Writes a timeline of all commands to this file. (`OPENCL_TRACE`)
    pub fn trace(self, file: impl Into<PathBuf>) -> Self {
        Self { trace: Some(file.into()), ..self }
    }

    /// Keeps built programs in this folder, and not in the user's cache. (`OPENCL_CACHE`)
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Keeps no built programs on disk. (`OPENCL_CACHE=off`)
    pub fn no_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// Whether dropped buffers are kept for reuse, as they are by default. (`OPENCL_POOL`)
    pub fn pool(self, on: bool) -> Self {
        Self { pool: on, bad_pool: None, ..self }
    }

    /// Makes these the settings of the process. It fails if OpenCL has been used already, or if
    /// other settings were applied.
    #[inline]
    pub fn apply(self) -> Result<()> {
        self.validate()?;
        let message =
            "the settings are already fixed: apply them once, before the first use of OpenCL";
        SETTINGS.set(self).map_err(|_| Error::new(ErrorKind::InvalidInput, message))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let Some(value) = &self.bad_pool else { return Ok(()) };
        bail!(InvalidInput, "OPENCL_POOL is {value:?}, and must be \"on\" or \"off\"")
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new()
    }
}

/// The settings of the process, which this fixes.
#[inline]
pub(crate) fn get() -> &'static Settings {
    SETTINGS.get_or_init(Settings::from_env)
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn switch(value: &OsStr) -> Option<bool> {
    match value.to_str()?.trim().to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn user_cache_folder() -> Option<PathBuf> {
    let folder = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if cfg!(windows) {
        folder("LOCALAPPDATA")
    } else if cfg!(target_vendor = "apple") {
        Some(folder("HOME")?.join("Library/Caches"))
    } else {
        folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))
    }
}
