//! The layer that calls C: one checked function for each call, and what reads their replies.
//!
//! The functions are generated from the rows of `registry/driver.toml`. `clEnqueueCopyBuffer` is
//! [`enqueue_copy_buffer`], and [`ENQUEUE_COPY_BUFFER`] is what a device needs for it. Each takes
//! C's parameters in C's order, except that:
//!
//! - an extension's function first takes the platform's table of them;
//! - an enqueue takes its queue, wait list and event as one [`Enqueue`];
//! - a list is a slice, a launch's sizes are an `NdRange`, and a box starts at a [`BufferOrigin`] or
//!   an [`ImageOrigin`]: see the `groups` in that file;
//! - an optional parameter that `cl` never gives is left out;
//! - the status becomes the `Result`, and a query returns its reply as any [`info::Reply`].
//!
//! # Safety
//! The caller of each promises that the arguments meet the specification, and that the driver meets
//! the function's [`Requirement`]. A query that is read as a handle must give one of that type.

mod enqueue;
#[rustfmt::skip]
#[cfg_attr(not(unix), allow(dead_code, reason = "some calls take file descriptors"))]
mod generated;
mod handle;
pub(crate) mod info;
pub(crate) mod library;
pub(crate) mod process;
mod requirement;
pub(crate) mod signals;
pub(crate) mod system;
pub(crate) mod turns;

pub(crate) use self::{enqueue::*, generated::*, handle::*, requirement::Requirement};
