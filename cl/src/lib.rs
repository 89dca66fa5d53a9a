//! Safe OpenCL.

mod device;
mod error;
#[rustfmt::skip]
mod generated;
pub mod info;
mod library;
mod named;
mod platform;
mod settings;
mod support;
pub mod types;
mod version;

pub use cl_sys as sys;
pub use device::{Device, DeviceFilter, PciAddress, Timers};
pub use error::{BuildLog, Error, ErrorKind, Result};
pub use generated::{ErrorCode, Extension, enums, flags, records::*};
pub use platform::Platform;
pub use settings::Settings;
pub use types::ClType;
pub use version::{NameVersion, Version};
