//! Moving data between the host and a device.

mod host;
mod scope;
mod staged;
mod staging;

pub use self::{
    host::{HostSource, HostTarget},
    scope::{Lent, LentMut, Scope, scope},
};
pub(crate) use self::{
    staged::{read, write},
    staging::Staging,
};
