//! Buffers and pinned memory, their views, and the guards through which the host sees memory.
//!
//! Start at [`Buffer`]. The types that most programs name are in the crate's root too.

mod buffer;
mod builder;
mod elements;
mod guard;
mod host_backed;
mod mapped;
mod object;
mod object_limit;
mod options;
mod pinned;
mod rect;
mod split;
mod view;

pub(crate) use self::options::{ImageSpec, MemoryOptions};
pub use self::{
    buffer::Buffer,
    builder::BufferBuilder,
    guard::{HostGuard, HostGuardMut},
    mapped::{Mapped, MappedBuffer, MappedMut},
    object::{MemId, MemObject},
    pinned::{Pinned, PinnedView, PinnedViewMut},
    rect::Rect,
    view::{DeviceSlice, DeviceSliceMut, View, ViewMut},
};
pub use super::pointer::{AllocationBuilder, DevicePtr};
pub use crate::runtime::{HostAccess, KernelAccess, MemoryUse};
