//! One piece of memory, of any kind.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    Address, Role, Span, byte_size,
    part::Part,
    pool::{PoolKey, PooledBuffer},
    record::Record,
    rounded,
};
use crate::{
    base::{Mutex, Result, bail, ensure, rank, sync::unique_id, sys},
    device::Device,
    driver::{Raw, process},
    runtime::{ContextOwner, ContextState, Owned},
};

/// What buffers, images, pipes, SVM, USM and pinned memory are made of.
///
/// The user's type is its one owner. Host views and recordings share it, which keeps it from being
/// freed or reused.
pub(crate) struct Allocation {
    pub(crate) address: Address,
    pub(crate) bytes: usize,
    /// What kernels and the host may do.
    pub(crate) flags: sys::cl_mem_flags,
    /// Identifies the driver's object. Unlike the address of a handle, it is never reused.
    pub(crate) id: u64,
    /// The host reads it in place, so transfers keep an event for it to wait on.
    pub(crate) host_visible: bool,
    /// The host and a device cannot use it at once, even to read.
    pub(crate) is_exclusive: bool,
    pub(super) record: Mutex<Record, { rank::RECORD }>,
    /// The user has split it into parts.
    pub(super) is_split: AtomicBool,
    /// It was made from a handle that another API exported.
    pub(crate) imported: AtomicBool,
    exposed: AtomicBool,
    backing: Option<Backing>,
    pub(crate) context: Arc<ContextOwner>,
}

/// What happens to the memory when its allocation is dropped.
pub(crate) enum Backing {
    /// It is released. The driver keeps an object until its commands have ended.
    Object(Owned<sys::_cl_mem>),
    /// It goes to the pool. The driver's buffer has `capacity` bytes, which may be more than ours.
    Pooled { object: Owned<sys::_cl_mem>, capacity: usize, key: PoolKey },
    /// The value is dropped once the commands that use the memory have ended.
    Deferred(Box<dyn Send + Sync>),
    /// An object over another allocation. That is not `Deferred`, since it holds the context's
    /// owner, which would then keep itself alive.
    Over(Owned<sys::_cl_mem>, Arc<Allocation>),
    /// A sub-buffer of another allocation, for the time of one command.
    Part(Part),
}

impl Allocation {
    pub(crate) fn new(
        context: &Arc<ContextOwner>,
        address: Address,
        bytes: usize,
        flags: sys::cl_mem_flags,
        backing: Backing,
    ) -> Self {
        let on_host = matches!(address, Address::Host(_));
        if !on_host {
            context.pool.add_live_bytes(bytes);
        }
        Self {
            address,
            bytes,
            flags,
            id: unique_id(),
            host_visible: on_host,
            is_exclusive: false,
            record: Mutex::new(if on_host { Record::with_events() } else { Record::default() }),
            is_split: AtomicBool::new(false),
            imported: AtomicBool::new(false),
            exposed: AtomicBool::new(false),
            backing: Some(backing),
            context: Arc::clone(context),
        }
    }

    /// An allocation for a memory object that is never reused.
    pub(crate) fn of_object(
        context: &Arc<ContextOwner>,
        object: Owned<sys::_cl_mem>,
        bytes: usize,
        flags: sys::cl_mem_flags,
    ) -> Self {
        let address = Address::Object(Raw(object.raw()), 0);
        Self::new(context, address, bytes, flags, Backing::Object(object))
    }

    /// The first `bytes` of a buffer that goes to the pool when it is dropped.
    pub(super) fn pooled(context: &Arc<ContextOwner>, buffer: PooledBuffer, bytes: usize) -> Self {
        let PooledBuffer { object, capacity, key, id, record } = buffer;
        let address = Address::Object(Raw(object.raw()), 0);
        let mut this = Self::new(
            context,
            address,
            bytes,
            key.flags,
            Backing::Pooled { object, capacity, key },
        );
        (this.id, this.record) = (id, Mutex::new(record));
        this
    }

    /// An allocation for a sub-buffer of this one. Its bytes do not count as live once more.
    pub(super) fn of_part(&self, address: Address, bytes: usize, part: Part) -> Self {
        let mut this = Self::new(&self.context, address, 0, self.flags, Backing::Part(part));
        this.bytes = bytes;
        this
    }

    /// Where this is in its buffer, if it is a [part](Self::of_part).
    pub(super) fn in_buffer(&self) -> Option<Span<'_>> {
        if let Some(Backing::Part(part)) = &self.backing { Some(part.in_buffer()) } else { None }
    }

    /// The size of `len` elements, if a device of `context` could allocate them.
    pub(crate) fn size_for<T>(context: &ContextState, len: usize) -> Result<usize> {
        Self::check_size(context, len as u128 * size_of::<T>() as u128)?;
        byte_size::<T>(len)
    }

    /// Refuses a size that no device of `context` could allocate.
    pub(crate) fn check_size(context: &ContextState, bytes: u128) -> Result<()> {
        context.check()?;
        let limit = |device: &Device| device.limits().max_alloc;
        match context.devices.iter().max_by_key(|device| limit(device)) {
            Some(device) if bytes > limit(device).into() => bail!(
                OutOfMemory,
                "cannot allocate {bytes} bytes: the limit for one allocation on {device} is {} bytes",
                limit(device)
            ),
            _ => Ok(()),
        }
    }

    /// The handle, or null for memory that is reached by pointer.
    #[inline]
    pub(crate) fn object(&self) -> sys::cl_mem {
        match self.address {
            Address::Object(object, _) => object.0,
            _ => std::ptr::null_mut(),
        }
    }

    /// Refuses commands on any device but these.
    #[inline]
    pub(crate) fn restrict_to(&mut self, devices: Vec<Device>) {
        self.record.get_mut().devices = Some(devices.into());
    }

    /// Keeps this out of the pool, since someone else may hold its handle.
    #[inline]
    pub(crate) fn expose(&self) {
        if !self.exposed.swap(true, Ordering::Relaxed)
            && let Some(Backing::Pooled { object, capacity, .. }) = &self.backing
            && *capacity > self.bytes
        {
            rounded::remember_size(object, self.bytes);
        }
    }

    #[inline]
    pub(crate) fn whole(self: &Arc<Self>) -> Span<'_> {
        Span { allocation: self, offset: 0, bytes: self.bytes }
    }

    /// Checks that only its owner can reach this memory.
    pub(crate) fn check_unshared(self: &Arc<Self>) -> Result<()> {
        self.record.lock().marks.check_command(true, Role::Transfer)?;
        ensure!(
            Arc::strong_count(self) == 1,
            InUse,
            "a command buffer or a guard still refers to this memory; drop that first"
        );
        Ok(())
    }

    /// Passes the outstanding uses between two allocations of the same memory, which nothing else
    /// is using meanwhile.
    pub(crate) fn swap_records(&self, other: &Self) {
        std::mem::swap(&mut *self.record.lock(), &mut *other.record.lock());
    }

    /// Makes new memory count as unused again, once the commands that filled it are proven.
    pub(crate) fn forget_uses(&self) {
        let mut record = self.record.lock();
        let filled = std::mem::take(&mut *record);
        record.devices = filled.devices.clone();
        drop(record);
    }

    /// Whether the host can view this memory while kernels use it.
    pub(crate) fn has_atomics(&self) -> bool {
        self.flags & sys::CL_MEM_SVM_ATOMICS != 0
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (Some(backing), context) = (self.backing.take(), &self.context) else { return };
        if process::has_lost_threads() {
            return std::mem::forget(backing);
        }
        if !matches!((self.address, &backing), (Address::Host(_), _) | (_, Backing::Part(_))) {
            context.pool.remove_live_bytes(self.bytes);
        }
        let (mut record, in_flight) = (std::mem::take(self.record.get_mut()), &context.in_flight);
        let mut is_reusable = !*self.exposed.get_mut();
        if let Some(sub_buffers) = record.sub_buffers.release(context) {
            in_flight.release_after(record.work(context, true), 0, sub_buffers);
            is_reusable = false;
        }
        match backing {
            Backing::Pooled { object, capacity, key } if is_reusable => {
                context.pool.put(PooledBuffer { object, capacity, key, id: self.id, record });
            }
            Backing::Pooled { object, .. } | Backing::Object(object) => {
                drop(object);
                in_flight.count_released(self.bytes, &mut || record.work(context, true));
            }
            Backing::Deferred(memory) => {
                in_flight.release_after(record.work(context, true), self.bytes, memory)
            }
            Backing::Part(_) => {}
            Backing::Over(object, below) => {
                drop(object);
                // Unless the user took it back, it is dropped too, and must know the work in flight.
                if let Some(mut below) = Arc::into_inner(below) {
                    below.record = Mutex::new(record);
                }
            }
        }
    }
}

impl fmt::Debug for Allocation {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:?}", self.bytes, self.address)
    }
}
