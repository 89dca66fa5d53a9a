//! Safe OpenCL.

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
