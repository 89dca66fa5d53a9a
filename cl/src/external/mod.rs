//! Semaphores, and memory and semaphores that other APIs share by a handle.

#[cfg(unix)]
mod fd;
mod handover;
mod import;
mod semaphore;
mod signal;

pub use self::{
    handover::{Handover, acquire_external, release_external},
    semaphore::Semaphore,
    signal::{SemaphoreCommand, signal, wait},
};
