//! Allocations, and the records that order their uses.

mod address;
mod allocation;
mod flags;
mod history;
mod host_block;
mod mapping;
mod mark;
mod other_api;
mod part;
mod pool;
mod record;
mod rounded;
mod span;
mod staging;
mod stand_in;
mod sub_buffer;
mod uses;

pub(crate) use self::{
    address::Address,
    allocation::{Allocation, Backing},
    host_block::{HostBlock, PAGE, zeroed_vec},
    mapping::Mapping,
    mark::{Mark, ViewKind},
    other_api::OtherApi,
    part::Isolated,
    pool::{Pool, PoolKey},
    rounded::requested_size,
    span::{Span, byte_size},
    staging::{Lease, StagedRead, Staging},
    stand_in::{StandIn, in_ordinary_memory},
    uses::{LockedRecords, Role, try_without_ordering},
};
pub use self::{
    flags::{HostAccess, KernelAccess},
    uses::MemoryUse,
};
