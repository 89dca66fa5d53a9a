//! The lowest layer: errors, versions, settings, locks, ranges, and vector and pixel types.
//! Nothing here calls the driver.

mod bit_set;
mod error;
#[rustfmt::skip]
mod generated;
mod impls;
mod lock;
pub(crate) mod named;
pub mod pixel;
mod placed;
mod range;
pub(crate) mod reply;
pub(crate) mod settings;
pub(crate) mod sync;
pub mod types;
mod value;
mod version;

pub(crate) use bytemuck::Pod;
pub(crate) use cl_sys as sys;

pub use self::{error::*, generated::*, range::*, value::Value, version::*};
pub(crate) use self::{
    impls::*,
    lock::{Mutex, MutexGuard, outside_lock_order, rank},
    placed::Placed,
};
