//! Queues, and the way by which commands reach them.
//!
//! A [`Submission`] orders each of a command's steps after the other uses of its memory. Then
//! [`QueueState::enqueue`] makes the driver call, and notes it in the queue's log.

mod backlog;
mod chain;
mod copier;
mod enqueue;
mod join;
mod log;
mod owner;
mod state;
mod step;
mod submission;

pub use self::submission::Submission;
pub(crate) use self::{
    chain::ChainedStep,
    copier::Copier,
    enqueue::{CallKind, CallRequest, DriverCall, Label},
    log::{LoggedCommand, Position},
    owner::QueueOwner,
    state::QueueState,
    step::{LARGEST_PATTERN, Step},
};
