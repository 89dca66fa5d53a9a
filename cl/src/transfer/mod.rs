//! Moving data between the host and a device.

mod host;
mod scope;
mod staged;
mod staging;

pub(crate) use self::{
    host::Host,
    staged::{read, write},
    staging::Staging,
};
pub use self::{
    host::{HostSource, HostTarget},
    scope::{Lent, LentMut, Scope, scope},
};
