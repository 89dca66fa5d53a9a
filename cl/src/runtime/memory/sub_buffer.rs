//! The sub-buffers through which commands see views, kept for the next command.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use super::Span;
use crate::{
    base::{Result, flags::DeviceType, format_err, sync::unique_id, sys},
    device::{Device, Quirk},
    driver,
    runtime::{ContextState, Owned, QueueState, retry_after_freeing},
};

/// How many sub-buffers a buffer keeps at first, and at most once its views are seen to recur.
const FEWEST_KEPT: usize = 32;
const MOST_KEPT: usize = 4096;
/// This many cost a command on their buffer less than making them again would, on any driver.
const HARMLESS: usize = 4;
/// Each slows a command on the whole buffer a little on some drivers. After this many such commands
/// in a row, it has cost about as much as making it again would.
const USES_OF_WHOLE_TO_RELEASE: usize = 2048;
const LONGEST_DELAY: Duration = Duration::from_millis(100);

/// A view's offset in its allocation, and its size, in bytes.
type Place = (usize, usize);

pub(crate) struct SubBuffer {
    pub(crate) object: Owned<sys::_cl_mem>,
    pub(crate) id: u64,
    pub(super) place: Place,
    /// Where it starts in the root buffer.
    origin: usize,
    /// The newest one's place when this was made.
    previous: Option<Place>,
}

/// Those of one buffer. They are in its record, so no command on it is enqueued while they change.
#[derive(Default)]
pub(super) struct SubBuffers(Option<Box<Kept>>);

#[derive(Default)]
struct Kept {
    /// In the order of their places.
    list: Vec<Arc<SubBuffer>>,
    /// The place of the last one made. Where they are released newest first, it is of one in `list`.
    newest: Option<Place>,
    /// The commands on the whole buffer since the last one on a view.
    uses_of_whole: usize,
    /// How many more than [`FEWEST_KEPT`] to keep.
    extra_room: usize,
    /// How many have been made.
    made: usize,
    /// One that was evicted, and `made` at that time. If it is needed again, there is too little room.
    sample: Option<(Place, usize)>,
    /// Only for [`Quirk::SPLITS_COMMANDS_BY_SUB_BUFFER`]: a sub-buffer of the whole buffer. Without
    /// it that driver makes one for each gap between ours, keeps those for good, and leaks an event
    /// for each command once only they are left.
    cover: Option<Arc<SubBuffer>>,
}

impl SubBuffers {
    /// Whether commands on the whole buffer must call [`before_use_of_whole`](Self::before_use_of_whole).
    pub(super) fn slow_down_whole(&self) -> bool {
        let harmless = |kept: &Kept| if kept.cover.is_some() { HARMLESS } else { FEWEST_KEPT };
        self.0.as_ref().is_some_and(|kept| kept.list.len() > harmless(kept))
    }

    /// Releases the sub-buffers, if the driver would spend too much time on them.
    pub(super) fn before_use_of_whole(&mut self, context: &ContextState) {
        let is_wanted = self.slow_down_whole() && context.in_flight.releases_at_once();
        let Some(kept) = self.0.as_mut().filter(|_| is_wanted) else { return };
        kept.uses_of_whole += 1;
        if kept.cover.is_some() {
            kept.release_as_commands_end();
        } else if kept.uses_of_whole >= USES_OF_WHOLE_TO_RELEASE {
            match context.has(Quirk::RELEASES_NEWEST_SUB_BUFFER_FIRST) {
                true => kept.release_newest_first(context),
                false => kept.list.clear(),
            }
        }
    }

    /// Releases all at once, unless the driver needs them and their buffer kept for longer.
    pub(super) fn release(&mut self, context: &ContextState) -> Option<DelayedRelease> {
        let mut kept = self.0.take()?;
        if context.has(Quirk::RELEASES_NEWEST_SUB_BUFFER_FIRST) {
            kept.release_newest_first(context);
            let mut others = vec![];
            while let Some(newest) = kept.take_newest(|_| true) {
                others.push(newest);
            }
            return (!others.is_empty()).then_some(DelayedRelease(others));
        }
        kept.list.push(kept.cover?);
        Some(DelayedRelease(kept.list))
    }

    /// The one that starts last before `span`, or with it, if it has all of it.
    pub(super) fn around(&self, span: Span<'_>, device: &Device) -> Option<Arc<SubBuffer>> {
        let list = &self.0.as_ref()?.list;
        let found = list[..list.partition_point(|part| part.place.0 <= span.offset)].last()?;
        let has_all = span.offset + span.bytes <= found.place.0 + found.place.1;
        (has_all && device.can_start_sub_buffer(found.origin)).then(|| Arc::clone(found))
    }

    /// The sub-buffer for exactly `span`, unless `device` cannot have one there.
    pub(super) fn get(
        &mut self,
        span: Span<'_>,
        device: &Device,
    ) -> Result<Option<Arc<SubBuffer>>> {
        let (place, context) = ((span.offset, span.bytes), &span.allocation.context);
        if let Some(kept) = &mut self.0 {
            kept.uses_of_whole = 0;
            if let Ok(index) = kept.find(place) {
                let found = &kept.list[index];
                return Ok(device.can_start_sub_buffer(found.origin).then(|| Arc::clone(found)));
            }
        }
        let Some((root, origin)) = span.in_root(device)? else { return Ok(None) };
        let kept = self.0.get_or_insert_default();
        if kept.cover.is_none() && context.has(Quirk::SPLITS_COMMANDS_BY_SUB_BUFFER) {
            // SAFETY: `root` is a whole buffer of the context, and the reply is a size.
            kept.cover = Some(unsafe {
                let bytes = driver::get_mem_object_info(root, sys::CL_MEM_SIZE)?;
                SubBuffer::create(context, root, 0, (0, bytes), None)?
            });
        }
        kept.make_room(place, context);
        // SAFETY: `root` is a whole buffer of the context, and has the span at `origin`.
        let made = unsafe { SubBuffer::create(context, root, origin, place, kept.newest) }?;
        let (Ok(index) | Err(index)) = kept.find(place);
        kept.list.insert(index, Arc::clone(&made));
        kept.newest = Some(place);
        Ok(Some(made))
    }
}

impl Kept {
    fn find(&self, place: Place) -> Result<usize, usize> {
        self.list.binary_search_by_key(&place, |part| part.place)
    }

    /// Evicts for a new sub-buffer at `place`. The room grows only for views that come back, since
    /// on some drivers each one that is kept makes the next dearer.
    fn make_room(&mut self, place: Place, context: &ContextState) {
        self.made += 1;
        if let Some((evicted, then)) = self.sample {
            let made_since = self.made - then;
            if evicted == place {
                let extra_room = (self.extra_room + 2 * made_since).min(MOST_KEPT - FEWEST_KEPT);
                (self.extra_room, self.sample) = (extra_room, None);
            } else if made_since > MOST_KEPT {
                (self.extra_room, self.sample) = (0, None);
            }
        }
        // Two tries for each new one also shrink a list that has grown too long.
        for index in [self.made, self.made / 2] {
            if self.list.len() < FEWEST_KEPT + self.extra_room {
                return;
            }
            if context.has(Quirk::RELEASES_NEWEST_SUB_BUFFER_FIRST) {
                return self.release_newest_first(context);
            }
            let index = index % self.list.len();
            let evicted = self.list[index].place;
            if self.cover.is_none() {
                self.list.remove(index);
            } else if context.in_flight.releases_at_once() && self.list[index].is_unused() {
                // That driver must free it now, and not later beside an enqueue on another thread.
                self.list.remove(index).release_now();
            } else {
                continue;
            }
            self.sample.get_or_insert((evicted, self.made));
        }
    }

    /// A command on the whole keeps all sub-buffers in use, so one that follows it at once could never
    /// release any. So this waits for those in use, for as long as they would cost the driver.
    fn release_as_commands_end(&mut self) {
        const COST_OF_A_PAIR: Duration = Duration::from_nanos(5);
        let start = Instant::now();
        loop {
            self.list.extract_if(.., |part| part.is_unused()).for_each(SubBuffer::release_now);
            // The others belong to recordings, or to commands that are being enqueued.
            let busy = self.list.iter().filter(|part| Arc::strong_count(part) == 1).count() as u32;
            if start.elapsed() >= LONGEST_DELAY.min(COST_OF_A_PAIR * busy * busy) {
                return;
            }
            thread::yield_now();
        }
    }

    /// Stops at one that is held elsewhere, or whose release would be put off until after the next
    /// one has been made.
    fn release_newest_first(&mut self, context: &ContextState) {
        while context.in_flight.releases_at_once()
            && let Some(part) = self.take_newest(|part| Arc::strong_count(part) == 1)
        {
            self.sample.get_or_insert((part.place, self.made));
            part.release_now();
        }
    }

    fn take_newest(&mut self, can_go: fn(&Arc<SubBuffer>) -> bool) -> Option<Arc<SubBuffer>> {
        let index = self.find(self.newest?).ok().filter(|&index| can_go(&self.list[index]))?;
        self.newest = self.list[index].previous;
        Some(self.list.remove(index))
    }
}

/// Sub-buffers to release in this order, once their buffer's commands have ended.
///
/// With [`Quirk::SPLITS_COMMANDS_BY_SUB_BUFFER`], some of the driver's own commands do not keep a
/// buffer alive. These sub-buffers do, so dropping them waits until the driver has released its own
/// references, which is a moment after the commands have ended.
pub(super) struct DelayedRelease(Vec<Arc<SubBuffer>>);

impl Drop for DelayedRelease {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.iter().any(|part| part.references() > Some(1))
            && start.elapsed() < LONGEST_DELAY
        {
            thread::yield_now();
        }
        thread::yield_now();
    }
}

impl SubBuffer {
    /// # Safety
    /// `root` is a whole buffer of `context`, and has `place.1` bytes from `origin`.
    unsafe fn create(
        context: &Arc<ContextState>,
        root: sys::cl_mem,
        origin: usize,
        place: Place,
        previous: Option<Place>,
    ) -> Result<Arc<Self>> {
        let region = sys::cl_buffer_region { origin, size: place.1 };
        let kind = sys::CL_BUFFER_CREATE_TYPE_REGION;
        // SAFETY: the caller's promises, and the new reference is ours.
        let object = unsafe {
            // This may be the first use of `root`, at which some drivers allocate.
            let create = || driver::create_sub_buffer(root, 0, kind, (&raw const region).cast());
            Owned::adopt(retry_after_freeing(create)?, context)
        };
        Ok(Arc::new(Self { object, id: unique_id(), place, origin, previous }))
    }

    fn references(&self) -> Option<u32> {
        // SAFETY: the sub-buffer is valid, and the reply is a number.
        unsafe { driver::get_mem_object_info(self.object.raw(), sys::CL_MEM_REFERENCE_COUNT) }.ok()
    }

    /// Whether releasing this would free it at once.
    fn is_unused(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1 && self.references() == Some(1)
    }

    /// Unlike a drop, this is not put off if another thread has just opened a user event.
    fn release_now(self: Arc<Self>) {
        if let Some(part) = Arc::into_inner(self) {
            part.object.release_now();
        }
    }
}

impl Span<'_> {
    /// The sub-buffer for this part of a buffer, for a kernel on `queue`. After the error
    /// `Misaligned`, a launch copies the view.
    pub(crate) fn sub_buffer(self, queue: &QueueState) -> Result<Arc<SubBuffer>> {
        let mut record = self.allocation.record.lock();
        let found = record.sub_buffers.get(self, &queue.device);
        record.expect_part(queue);
        record.note_sub_buffers();
        let offset = self.offset;
        found?.ok_or_else(|| format_err!(Misaligned, "a sub-buffer cannot start at byte {offset}"))
    }

    pub(crate) fn can_be_sub_buffer(self, device: &Device) -> Result<bool> {
        Ok(self.in_root(device)?.is_some())
    }

    /// The buffer to make a sub-buffer of and the offset in it, unless `device` cannot have one
    /// there. Sub-buffers cannot be nested, and an adopted buffer may be one already.
    fn in_root(self, device: &Device) -> Result<Option<(sys::cl_mem, usize)>> {
        if loses_writes(&self.allocation.context) {
            return Ok(None);
        }
        let (mut root, mut origin) = (self.allocation.object(), self.offset);
        // SAFETY: the object is valid, and each query gives the type that it is read as.
        unsafe {
            let parent: sys::cl_mem =
                driver::get_mem_object_info(root, sys::CL_MEM_ASSOCIATED_MEMOBJECT)?;
            if !parent.is_null() {
                let base: usize = driver::get_mem_object_info(root, sys::CL_MEM_OFFSET)?;
                (root, origin) = (parent, base.saturating_add(origin));
            }
        }
        Ok(device.can_start_sub_buffer(origin).then_some((root, origin)))
    }
}

/// Whether sub-buffers would have to move between memories, on a driver that gets that wrong.
fn loses_writes(context: &ContextState) -> bool {
    let is_host = |device: &Device| {
        device.features().kind.contains(DeviceType::CPU) && device.has(Quirk::MAPS_IN_PLACE)
    };
    context.devices.len() > 1
        && context.has(Quirk::MOVES_SUB_BUFFERS_WRONGLY)
        && !context.devices.iter().all(is_host)
}
