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
//! | `half` | `half::f16` as an element and an argument |
//! | `num-complex` | Complex numbers as elements and arguments |
//! | `ndarray` | Uploads and downloads of arrays, strided views included |
//! | `serde` | Serializing enums, flags and a device's whole report |
//! | `beta` | The extensions that Khronos may still change, such as native command buffers |

pub mod cmd;
mod command_buffer;
mod context;
mod device;
mod error;
mod event;
mod external;
#[rustfmt::skip]
mod generated;
pub mod gl;
mod handle;
pub mod image;
pub mod info;
mod kernel;
mod library;
pub mod memory;
mod named;
pub mod pixel;
mod platform;
mod pointer;
pub mod prelude;
mod program;
mod queue;
mod settings;
mod stream;
mod support;
pub mod svm;
mod sync;
mod threads;
mod trace;
pub mod transfer;
pub mod types;
pub mod usm;
mod version;

pub use bytemuck::{self, Pod, Zeroable};
pub use cl_sys as sys;

#[doc(inline)]
pub use self::{
    cmd::Command,
    command_buffer::{CommandBuffer, Recording},
    context::{Context, ContextBuilder},
    device::{Device, DeviceFilter},
    error::{BuildLog, Error, ErrorKind, Result},
    event::{Event, EventFuture, Pending, Profile, UserEvent},
    external::Semaphore,
    generated::{ErrorCode, Extension, enums, flags, records},
    image::{Image, Sampler, pipe::Pipe},
    kernel::{
        Arg, ArgList, Dimensions, IntoNdRange, Kernel, KernelArg, KernelArgs, Local, NdRange, Null,
    },
    memory::{
        Buffer, BufferBuilder, DeviceSlice, DeviceSliceMut, HostAccess, KernelAccess, MemObject,
        MemoryUse, Pinned, Rect, View, ViewMut,
    },
    platform::Platform,
    program::{Binary, Linkable, Program, ProgramBuilder},
    queue::{DeviceQueue, Queue, QueueBuilder, QueueHint},
    settings::Settings,
    stream::{Stream, StreamFuture},
    transfer::scope,
    types::ClType,
    version::Version,
};
