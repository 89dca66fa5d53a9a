//! Contexts: the state that all their objects share, and the owner of their memory.

mod callbacks;
mod owned;
mod owner;
mod state;
mod sub_devices;

pub(crate) use self::{
    callbacks::{ErrorHandler, OnError, on_memory_destroyed},
    owned::Owned,
    owner::{ContextLocals, ContextOwner, retry_after_freeing},
    state::ContextState,
};
