//! Buffers and pinned memory, their views, and the guards through which the host sees memory.
//!
//! Start at [`Buffer`]. The types that most programs name are in the crate's root too.

mod access;
mod address;
mod allocation;
mod buffer;
mod builder;
mod guard;
mod handover;
mod host_backed;
mod host_block;
mod mapped;
mod mark;
mod object;
mod outstanding;
mod pinned;
mod pool;
mod record;
mod rect;
mod span;
mod sub_buffer;
mod uses;
mod view;
mod viewed;

pub use self::{
    access::{HostAccess, KernelAccess},
    buffer::Buffer,
    builder::BufferBuilder,
    guard::{HostGuard, HostGuardMut},
    mapped::{Mapped, MappedBuffer, MappedMut},
    object::{MemId, MemObject},
    pinned::{Pinned, PinnedView, PinnedViewMut},
    rect::Rect,
    uses::MemoryUse,
    view::{DeviceSlice, DeviceSliceMut, View, ViewMut},
};
pub(crate) use self::{
    address::Address,
    allocation::{Allocation, Backing},
    handover::OtherApi,
    host_block::{HostBlock, PAGE, zeroed_vec},
    mapped::Mapping,
    mark::{Mark, Viewing},
    outstanding::Outstanding,
    pool::Pool,
    rect::Placed,
    span::{Span, byte_size},
    uses::{LockedUses, Role, Use, while_at_home},
    viewed::{StandIn, in_ordinary_memory},
};
pub use crate::pointer::{AllocationBuilder, DevicePtr};
