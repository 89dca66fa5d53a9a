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
mod image;
pub mod info;
mod kernel;
mod library;
mod memory;
mod named;
mod platform;
mod pointer;
pub mod prelude;
mod program;
mod queue;
mod settings;
mod stream;
mod support;
mod svm;
mod sync;
mod threads;
mod trace;
mod transfer;
pub mod types;
mod usm;
mod version;

pub use bytemuck::{self, Pod, Zeroable};
pub use cl_sys as sys;
pub use cmd::Command;
pub use command_buffer::{CommandBuffer, Recording};
pub use context::{Context, ContextBuilder};
pub use device::{Device, DeviceFilter, PciAddress, Timers};
pub use error::{BuildLog, Error, ErrorKind, Result};
pub use event::{Event, EventFuture, Pending, Profile, UserEvent};
pub use external::Semaphore;
pub use generated::{ErrorCode, Extension, enums, flags, records::*};
pub use image::{
    AnyImage, Image, ImageBuilder, ImageRegion, ImageRegionMut, ImageShape, ImageView,
    ImageViewMut, MappedImage, MappedImageMut, Pipe, Sampler, pixel,
};
pub use kernel::{Arg, ArgList, Dimensions, Kernel, KernelArg, KernelArgs, Local, NdRange, Null};
pub use memory::{
    Buffer, BufferBuilder, DeviceSlice, DeviceSliceMut, HostAccess, HostGuard, HostGuardMut,
    KernelAccess, Mapped, MappedBuffer, MappedMut, MemId, MemObject, MemoryUse, Pinned, PinnedView,
    PinnedViewMut, Rect, View, ViewMut,
};
pub use platform::Platform;
pub use pointer::{AllocationBuilder, DevicePtr};
pub use program::*;
pub use queue::{DeviceQueue, Hint, Queue, QueueBuilder};
pub use settings::Settings;
pub use stream::{Stream, StreamFuture};
pub use svm::{AtomicElement, AtomicSvm, CoarseSvm, FineSvm, Svm};
pub use transfer::{HostSource, HostTarget, Lent, LentMut, Scope, scope};
pub use types::ClType;
pub use usm::{DeviceUsm, HostUsm, SharedUsm, Usm, UsmPointer};
pub use version::{NameVersion, Version};
