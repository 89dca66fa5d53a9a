//! Safe, complete and fast OpenCL, from 1.2 to 3.1 and with the extensions.
//!
//! It needs no SDK to build: the system's OpenCL library is loaded on first use.
//!
//! ```
//! use cl::prelude::*;
//!
//! const SOURCE: &str = "
//! kernel void saxpy(float a, global const float *x, global float *y) {
//!     size_t i = get_global_id(0);
//!     y[i] += a * x[i];
//! }";
//!
//! fn main() -> cl::Result<()> {
//!     let queue = Queue::auto()?;
//!     let saxpy = queue.context().build(SOURCE)?.kernel("saxpy")?;
//!     let x = queue.upload(&[1.0f32, 2.0, 3.0])?;
//!     let mut y = queue.zeros::<f32>(x.len())?;
//!     // SAFETY: one work-item for each element of `x` and `y`.
//!     unsafe { queue.launch(&saxpy, x.len(), (2.0f32, &x, &mut y))? };
//!     assert_eq!(queue.download(&y)?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
//! Three rules shape the API:
//!
//! - **Memory has one owner.** A command takes `&` to read it and `&mut` to write it. Sizes and
//!   offsets count elements.
//! - **Commands that share memory run in order,** on whichever queues, so most programs need no
//!   event. A call that hands data to the host waits for it.
//! - **A launch is `unsafe`,** since nothing checks the kernel's code. Its arguments are checked.
//!   A kernel can write through a `&` if its parameter is not `const`, so mark the inputs.
//!
//! A builder's options take it by value, and the methods that make something take it by reference,
//! so it can be used again. A queue's or context's switch takes a `bool`, as in `profiling(true)`.
//! An option that asks for a kind of memory takes nothing, as in `host_reachable()`.
//!
//! # Where things are
//!
//! | To | See |
//! |---|---|
//! | choose a device, and ask about it | [`Queue::auto`], [`Device`], [`DeviceFilter`], [`Platform`], [`info`] |
//! | set up several queues or devices | [`Context`], [`Queue`], [`QueueBuilder`] |
//! | build kernels | [`Context::build`], [`ProgramBuilder`], [`Program`], [`Kernel`] |
//! | run them | [`Queue::launch`], [`KernelArg`], [`NdRange`], [`Local`] |
//! | keep data on a device | [`Buffer`], [`View`], [`image`], [`svm`], [`usm`] |
//! | use vectors and pixels | [`types`], [`pixel`] |
//! | move data | [`Queue::upload`], [`Queue::download`], [`Queue::map`], [`transfer`] |
//! | wait, await or profile | [`cmd`], [`Event`], [`Pending`] |
//! | chain commands, or replay them | [`Stream`], [`CommandBuffer`] |
//! | work with other APIs | [`cmd::foreign`], [`gl`], [`Semaphore`], [`sys`] |
//! | handle failures | [`Error`], [`ErrorKind`] |
//! | embed this in a library | [`Settings`] |
//! | port C code | [`from_c`] |
//!
//! The search box takes C names too, such as `clEnqueueReadBuffer` or `CL_DEVICE_NAME`. The manual
//! is the folder `docs` of the repository.
//!
//! # Features
//!
//! All are off by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `macros` | `kernels!`, which makes methods of a file's kernels, and `derive(ClType)` for shared structs |
//! | `compute` | The module `compute`: expressions, sums, scans, sorts and random numbers, with no kernel to write |
//! | `half` | `half::f16` as an element and an argument |
//! | `num-complex` | Complex numbers as elements and arguments |
//! | `ndarray` | Uploads and downloads of arrays, strided views included |
//! | `serde` | Serializing enums, flags and a device's whole report |
//! | `beta` | The extensions that Khronos may still change, such as native command buffers |

// Many functions that a simple program never calls are `#[inline]`, though they are not hot. Only a
// program that calls them then compiles them, which shortens everyone else's debug build.

mod base;
pub mod cmd;
#[cfg(feature = "compute")]
pub mod compute;
mod device;
mod driver;
mod interop;
#[cfg(feature = "macros")]
mod macros;
mod objects;
pub mod prelude;
mod replay;
mod runtime;

pub use bytemuck::{self, Pod, Zeroable};
pub use cl_sys as sys;

#[cfg(feature = "macros")]
pub use self::{macros::*, objects::parameter};

#[cfg(doc)]
#[doc(inline)]
pub use self::base::from_c;

#[doc(inline)]
pub use self::{
    base::{
        BuildLog, Dimensions, Error, ErrorCode, ErrorKind, Extension, IntoNdRange, NdRange, Result,
        Version, enums, flags, pixel, records, settings::Settings, types, types::ClType,
    },
    cmd::{Command, host::scope},
    device::{Device, DeviceFilter, Platform},
    interop::gl,
    objects::{
        Arg, ArgList, Binary, Buffer, BufferBuilder, CommandBuffer, Context, ContextBuilder,
        DeviceQueue, DeviceSlice, DeviceSliceMut, Event, EventFuture, Image, Kernel, KernelArg,
        KernelArgs, Linkable, Local, MemObject, Null, Pending, Pinned, Pipe, Profile, Program,
        ProgramBuilder, Queue, QueueBuilder, QueueHint, Rect, Sampler, Semaphore, UserEvent, View,
        ViewMut, image, memory, svm, usm,
    },
    replay::{Recording, Stream, StreamFuture},
    runtime::{HostAccess, KernelAccess, MemoryUse},
};

/// Replies to `clGet…Info` queries.
///
/// Each query has a typed getter on its object, such as [`Device::name`]. A
/// [report](Device::report) has them all, each as a [`Value`](info::Value).
pub mod info {
    pub use crate::{
        base::{NameVersion, Value},
        device::{Entry, PciAddress, Timers},
    };
}

/// The kinds of host memory that a transfer takes.
///
/// The kind decides whether a read or a write blocks: see [`HostSource`](transfer::HostSource).
pub mod transfer {
    pub use crate::cmd::host::{HostSource, HostTarget, Lent, LentMut, Scope, scope};
}
