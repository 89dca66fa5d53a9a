//! The values that calls take in place of several of C's parameters.

use std::ptr;

use super::Raw;
use crate::base::sys;

/// Where a command goes, what it waits for, and where its event is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Enqueue<'a> {
    pub(crate) queue: sys::cl_command_queue,
    pub(crate) waits: &'a [sys::cl_event],
    /// Null if no event is wanted.
    pub(crate) event: *mut sys::cl_event,
}

/// [`Enqueue`], for a command that is recorded in a command buffer of one queue.
#[cfg(feature = "beta")]
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) command_buffer: sys::cl_command_buffer_khr,
    pub(crate) waits: &'a [sys::cl_sync_point_khr],
    /// Null if no sync point is wanted.
    pub(crate) sync_point: *mut sys::cl_sync_point_khr,
}

/// Where a box starts in a buffer, and how its rows lie. The pitches and `origin[0]` count bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferOrigin {
    pub(crate) buffer: Raw<sys::_cl_mem>,
    pub(crate) origin: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

/// Where a box starts in an image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageOrigin {
    pub(crate) image: Raw<sys::_cl_mem>,
    pub(crate) origin: [usize; 3],
}

/// A list's length, as C takes it.
#[inline]
pub(crate) fn count<T>(list: &[T]) -> sys::cl_uint {
    list.len() as sys::cl_uint
}

/// A list's start, as C takes it: null for an empty one.
#[inline]
pub(crate) fn start<T>(list: &[T]) -> *const T {
    if list.is_empty() { ptr::null() } else { list.as_ptr() }
}
