//! Dropped buffers and images, kept for the next one of a similar size.
//!
//! A buffer is made with exactly the size asked for, unless the pool holds one of the same size
//! class that is too small. Then the sizes evidently vary, and it gets the largest of its class.
//! Here an image counts as a buffer that serves only its own shape and format.

use std::{collections::VecDeque, sync::Arc};

use super::{Allocation, record::Record};
use crate::{
    base::{
        Mutex, Result, enums::MemObjectType, rank, records::ImageFormat, settings, sync::unique_id,
        sys,
    },
    device::{Device, Quirk},
    runtime::{Owned, QueueOwner, QueueState},
};

const MOST_BUFFERS: usize = 64;
/// How many images stay when none of them was of use. Shapes that vary would else fill the pool.
const IMAGES_KEPT_AT_A_MISS: usize = 4;

/// What a buffer must have in common with a request, beside its size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PoolKey {
    pub(crate) flags: sys::cl_mem_flags,
    pub(crate) image: Option<(MemObjectType, [usize; 3], ImageFormat)>,
}

/// A buffer without an owner. Its record orders the next owner's commands after the last one's.
pub(super) struct PooledBuffer {
    pub(super) object: Owned<sys::_cl_mem>,
    pub(super) capacity: usize,
    pub(super) key: PoolKey,
    pub(super) id: u64,
    pub(super) record: Record,
}

impl PooledBuffer {
    fn release(mut self) {
        let context = self.object.context();
        context.in_flight.count_released(self.capacity, &mut || self.record.work(context, true));
    }
}

pub(crate) struct Pool {
    state: Mutex<PoolState, { rank::POOL }>,
    /// No size is rounded up past this.
    largest_rounded: usize,
}

struct PoolState {
    /// Oldest first.
    buffers: VecDeque<PooledBuffer>,
    pooled_bytes: usize,
    limit: usize,
    /// The bytes of the context's live allocations.
    live_bytes: usize,
    /// Some drivers report a lack of memory only by failing a command, which is too late. So the
    /// pool shrinks as soon as it and the live allocations together pass this.
    total_limit: usize,
}

impl PoolState {
    fn room(&self) -> usize {
        self.limit.min(self.total_limit.saturating_sub(self.live_bytes))
    }

    fn remove(&mut self, index: Option<usize>) -> Option<PooledBuffer> {
        self.buffers.remove(index?).inspect(|buffer| self.pooled_bytes -= buffer.capacity)
    }
}

#[expect(clippy::large_enum_variant, reason = "it is only returned")]
enum Lookup {
    Found(PooledBuffer),
    /// With the size that a new buffer should have.
    Missing {
        capacity: usize,
    },
}

impl Pool {
    pub(crate) fn new(devices: &[Device]) -> Self {
        let smallest = |limit: fn(&Device) -> u64| {
            usize::try_from(devices.iter().map(limit).min().unwrap_or(0)).unwrap_or(usize::MAX)
        };
        let memory = smallest(|device| device.limits().global_mem);
        // A device that is not discrete shares the host's memory, so it gets a smaller pool.
        let share = if devices.iter().all(|device| device.features().own_memory) { 8 } else { 16 };
        let limit = if settings::get().pool { memory / share } else { 0 };
        let (buffers, total_limit) = (VecDeque::new(), memory / 2);
        Self {
            state: Mutex::new(PoolState {
                buffers,
                pooled_bytes: 0,
                limit,
                live_bytes: 0,
                total_limit,
            }),
            largest_rounded: smallest(|device| {
                if device.has(Quirk::CHECKS_ACCESSES) { 0 } else { device.limits().max_alloc }
            }),
        }
    }

    /// A buffer that commands on `queue` can use without waiting for another queue. If there is
    /// none, `create` makes one of the size that it is given.
    pub(crate) fn allocate(
        &self,
        queue: &QueueOwner,
        bytes: usize,
        key: PoolKey,
        create: &dyn Fn(usize) -> Result<Owned<sys::_cl_mem>>,
    ) -> Result<Allocation> {
        let buffer = match self.take(queue, bytes, key) {
            Lookup::Found(buffer) => buffer,
            Lookup::Missing { capacity } => {
                if key.image.is_some() {
                    self.release_old_images();
                }
                let (object, capacity) = match create(capacity) {
                    Err(error) if error.is_shortage() && capacity > bytes => {
                        (create(bytes)?, bytes)
                    }
                    object => (object?, capacity),
                };
                PooledBuffer { object, capacity, key, id: unique_id(), record: Record::default() }
            }
        };
        Ok(Allocation::pooled(&queue.context, buffer, bytes))
    }

    fn take(&self, queue: &Arc<QueueState>, bytes: usize, key: PoolKey) -> Lookup {
        let class = self.size_class(bytes);
        let is_similar =
            |buffer: &PooledBuffer| buffer.key == key && self.size_class(buffer.capacity) == class;
        // On an out-of-order queue, the last owner's command could be waiting for the host.
        let may_reuse = queue.in_order || queue.context().in_flight.no_user_event_is_open();
        let mut state = self.state.lock();
        let newest = state.buffers.iter_mut().rposition(|buffer| {
            may_reuse
                && is_similar(buffer)
                && buffer.capacity >= bytes
                && buffer.record.prepare_reuse(queue)
        });
        if let Some(buffer) = state.remove(newest) {
            return Lookup::Found(buffer);
        }
        let sizes_vary =
            state.buffers.iter().any(|buffer| is_similar(buffer) && buffer.capacity < bytes);
        // Only a marker can tell when another queue is done with a buffer, and that takes other locks.
        let fits =
            |buffer: &PooledBuffer| may_reuse && is_similar(buffer) && buffer.capacity >= bytes;
        let oldest = state.buffers.iter().position(fits);
        let candidate = state.remove(oldest);
        drop(state);
        if let Some(mut buffer) = candidate {
            if buffer.record.work(queue.context(), true).has_ended() {
                buffer.record = Record::default();
                return Lookup::Found(buffer);
            }
            self.put(buffer);
        }
        Lookup::Missing { capacity: if sizes_vary { class } else { bytes } }
    }

    /// The largest size of the class of `bytes`. There are four classes between two powers of two.
    fn size_class(&self, bytes: usize) -> usize {
        let rounded = bytes.checked_next_multiple_of(1 << (bytes.max(4).ilog2() - 2));
        rounded.filter(|&rounded| rounded <= self.largest_rounded).unwrap_or(bytes)
    }

    fn release_old_images(&self) {
        loop {
            let mut state = self.state.lock();
            let images = state.buffers.iter().enumerate().filter(|(_, it)| it.key.image.is_some());
            let old = images.map(|(index, _)| index).nth_back(IMAGES_KEPT_AT_A_MISS);
            let Some(image) = state.remove(old) else { return };
            drop(state);
            image.release();
        }
    }

    pub(super) fn put(&self, buffer: PooledBuffer) {
        self.change(Some(buffer), &|_| ());
    }

    /// Counts a new allocation, and makes way for it.
    pub(super) fn add_live_bytes(&self, bytes: usize) {
        self.change(None, &|state| state.live_bytes = state.live_bytes.wrapping_add(bytes));
    }

    pub(super) fn remove_live_bytes(&self, bytes: usize) {
        let mut state = self.state.lock();
        state.live_bytes = state.live_bytes.wrapping_sub(bytes);
    }

    pub(crate) fn set_limit(&self, bytes: usize) {
        self.change(None, &|state| state.limit = bytes);
    }

    pub(crate) fn pooled_bytes(&self) -> usize {
        self.state.lock().pooled_bytes
    }

    pub(crate) fn release_all(&self) {
        self.remove(&|_| true);
    }

    /// Releases the buffers that would keep a dropped queue alive.
    pub(crate) fn release_buffers_of(&self, queue: &Arc<QueueState>) {
        self.remove(&|buffer| buffer.record.involves(queue));
    }

    /// Releases every buffer after its last command, so that the memory is really free. Tells
    /// whether there was any.
    pub(crate) fn wait_and_release(&self) -> bool {
        let mut buffers = self.remove(&|_| true);
        for PooledBuffer { object, record, .. } in &mut buffers {
            if object.context().in_flight.all_work_ends() {
                record.work(object.context(), true).wait_or_drain();
            }
        }
        !buffers.is_empty()
    }

    fn remove(&self, is_unwanted: &dyn Fn(&PooledBuffer) -> bool) -> VecDeque<PooledBuffer> {
        let mut state = self.state.lock();
        let (removed, kept): (VecDeque<_>, _) = state.buffers.drain(..).partition(is_unwanted);
        state.pooled_bytes -= removed.iter().map(|buffer| buffer.capacity).sum::<usize>();
        state.buffers = kept;
        removed
    }

    /// Applies `change` and adds `new` if it fits, then releases the oldest buffers until every
    /// bound holds. A release can block, so that happens after the lock.
    fn change(&self, mut new: Option<PooledBuffer>, change: &dyn Fn(&mut PoolState)) {
        let mut state = self.state.lock();
        change(&mut state);
        if let Some(buffer) = new.take_if(|buffer| buffer.capacity <= state.room()) {
            state.pooled_bytes += buffer.capacity;
            state.buffers.push_back(buffer);
        }
        let (mut evicted, most) =
            (Vec::from_iter(new), if state.limit == 0 { 0 } else { MOST_BUFFERS });
        while (state.pooled_bytes > state.room() || state.buffers.len() > most)
            && let Some(oldest) = state.remove(Some(0))
        {
            evicted.push(oldest);
        }
        drop(state);
        evicted.into_iter().for_each(PooledBuffer::release);
    }
}
