//! The kinds of host memory that a transfer takes.
//!
//! The kind decides whether a read or a write blocks: see [`HostSource`].

#[cfg(feature = "ndarray")]
mod array;
mod host;
mod in_place;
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
