//! The host's side of reads and writes.
//!
//! `kinds` turns a slice, a `Vec` or pinned memory into a pointer that stays valid for long enough.
//! `transfer` then picks the fastest way to move the bytes: `staged`, `in_place`, or by one driver call.

#[cfg(feature = "ndarray")]
mod array;
mod in_place;
mod kinds;
mod scope;
mod staged;
mod transfer;

pub(super) use self::{kinds::HostMemory, staged::write_is_copied_aside, transfer::Place};
pub use self::{
    kinds::{HostSource, HostTarget},
    scope::{Lent, LentMut, Scope, scope},
};
