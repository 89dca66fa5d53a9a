//! One transfer between the host and a buffer, a rect, an image, SVM or USM, and the choice of its way.

use std::{cell::OnceCell, ffi::c_void, sync::Arc};

use super::{
    in_place,
    kinds::{HostMemory, Lifetime},
    staged,
};
use crate::{
    base::{ErrorCode, Placed, Result, sys},
    device::Quirk,
    driver::{self, BufferOrigin, Enqueue, ImageOrigin, Raw},
    runtime::{
        Address, CallKind, CallRequest, Copier, EventState, Label, MemoryUse, QueueState,
        Submission,
        threads::{self, HostBox},
    },
};

/// A copy of this size takes less time than waking a thread.
pub(super) const QUICK_COPY: usize = 256 << 10;

/// Where a transfer's bytes are on the device.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Linear(Address),
    /// A box in a buffer.
    Rect(Raw<sys::_cl_mem>, Placed),
    /// In a 1D array, the layers count as rows.
    Image {
        start: ImageOrigin,
        pixel_size: usize,
        is_1d_array: bool,
    },
}

/// A checked transfer that is not empty. Both sides have the size of `host`.
#[derive(Clone, Copy)]
pub(crate) struct HostTransfer<'a> {
    pub(super) device: MemoryUse<'a>,
    pub(super) place: Place,
    pub(super) host: HostBox,
    pub(super) lifetime: Lifetime<'a>,
    /// Makes the host's copies, if the call must not block. Most transfers need none.
    pub(super) copier: &'a OnceCell<Option<Arc<Copier>>>,
}

impl HostMemory<'_> {
    /// Transfers all of this to or from `device`, which must be as long.
    pub(crate) fn transfer(
        &self,
        submission: &mut Submission<'_>,
        device: MemoryUse<'_>,
        element_size: usize,
    ) -> Result<()> {
        device.span.check_same_length("the host's slice", self.bytes, element_size)?;
        if self.bytes == 0 {
            return Ok(());
        }
        let isolated = device.span.isolate(submission, device.writes)?;
        let device = MemoryUse::new(isolated.span(), device.writes);
        let place = Place::Linear(device.span.address());
        self.transfer_box(submission, Placed::packed([self.bytes, 1, 1]), device, place)
    }

    /// Transfers a box of this to or from `place`, which is in `device`. Both boxes have been checked.
    pub(crate) fn transfer_box(
        &self,
        submission: &mut Submission<'_>,
        placed: Placed,
        device: MemoryUse<'_>,
        place: Place,
    ) -> Result<()> {
        device.allocation().check_host_access(device.writes)?;
        let (queue, host) = (submission.queue(), HostBox { base: Raw(self.pointer), placed });
        let (lifetime, copier) = (self.lifetime, &OnceCell::new());
        let transfer = HostTransfer { device, place, host, lifetime, copier };
        submission.keep_event();
        if let Some(ring) = staged::Ring::lease(submission, &transfer) {
            staged::transfer(submission, &transfer, ring)
        } else if in_place::is_faster(queue, &transfer) {
            in_place::transfer(submission, &transfer)
        } else {
            transfer.direct(submission, None, transfer.label())
        }
    }
}

impl<'a> HostTransfer<'a> {
    pub(super) fn bytes(&self) -> usize {
        self.host.placed.bytes()
    }

    /// The fewest bytes that the driver can move.
    pub(super) fn unit(&self) -> usize {
        if let Place::Image { pixel_size, .. } = self.place { pixel_size } else { 1 }
    }

    pub(super) fn blocks(&self) -> bool {
        matches!(self.lifetime, Lifetime::UntilReturn)
    }

    /// Whether we may copy the host's bytes ourselves. Ask this before any [`copy`](Self::copy).
    pub(super) fn may_copy(&self, queue: &QueueState) -> bool {
        // The copier waits for no user event, since it takes copies in turn.
        let can_copy_later = matches!(self.lifetime, Lifetime::UntilTaken(_))
            && queue.context().in_flight.no_user_event_is_open()
            && !queue.device.has(Quirk::WAITS_RETURN_EARLY)
            && !queue.device.has(Quirk::NOT_THREAD_SAFE);
        self.blocks() || (can_copy_later && self.copier.get_or_init(|| queue.copier()).is_some())
    }

    fn copier(&self) -> Option<&Arc<Copier>> {
        self.copier.get()?.as_ref()
    }

    /// Blocks until the copies that were queued have ended.
    pub(super) fn wait_for_copies(&self) {
        self.copier().inspect(|copier| copier.wait());
    }

    pub(super) fn label(&self) -> Label<'static> {
        let [read, write] = match self.place {
            Place::Linear(_) => ["read", "write"],
            Place::Rect(..) => ["read rect", "write rect"],
            Place::Image { .. } => ["read image", "write image"],
        };
        Label::moving(if self.device.writes { write } else { read }, self.bytes())
    }

    /// The box of `region` at `origin`. It still counts as a use of all the memory, which keeps a
    /// transfer's parts in order.
    pub(super) fn part(&self, origin: [usize; 3], region: [usize; 3]) -> Self {
        let place = match self.place {
            Place::Linear(address) => Place::Linear(address.add(origin[0])),
            Place::Rect(buffer, placed) => Place::Rect(buffer, placed.part(origin, region)),
            Place::Image { mut start, pixel_size, is_1d_array } => {
                let [x, y, z] = start.origin;
                start.origin = [x + origin[0] / pixel_size, y + origin[1], z + origin[2]];
                Place::Image { start, pixel_size, is_1d_array }
            }
        };
        let host = HostBox { placed: self.host.placed.part(origin, region), ..self.host };
        Self { place, host, ..*self }
    }

    /// Copies between the host's memory and `other` once `after` has run. Unless that has happened
    /// when this returns, it gives the copy's event.
    ///
    /// # Safety
    /// From then on `other` is ours, until that event has ended or the queue has been drained.
    pub(super) unsafe fn copy(
        &self,
        queue: &QueueState,
        after: Option<Arc<EventState>>,
        other: HostBox,
    ) -> Result<Option<Arc<EventState>>> {
        let (from, to) = if self.device.writes { (self.host, other) } else { (other, self.host) };
        if let Some(copier) = self.copier().filter(|_| after.is_some() || self.bytes() > QUICK_COPY)
        {
            // SAFETY: the caller's promise, and the host's memory lives as long.
            return unsafe { copier.copy_after(queue.context(), after, from, to) }.map(Some);
        }
        after.as_ref().map_or(Ok(()), EventState::wait)?;
        // SAFETY: the caller's promise.
        unsafe { threads::copy(from, to) };
        Ok(None)
    }

    /// Has the driver move the bytes, once `after` has ended.
    pub(super) fn direct(
        &self,
        submission: &mut Submission<'_>,
        after: Option<Arc<EventState>>,
        label: Label<'_>,
    ) -> Result<()> {
        let (queue, bytes) = (submission.queue(), self.bytes());
        if matches!(self.place, Place::Linear(_))
            && let Some([bulk, rest]) = self.device.span.part(0, bytes).split_odd_end(&queue.device)
            && queue.context.in_flight.no_user_event_is_open()
        {
            let (bulk, rest) = ([bulk.bytes, 1, 1], [rest.bytes, 1, 1]);
            self.part([0; 3], bulk).one_call(submission, after, Label::UNTRACED)?;
            let first = submission.event()?;
            let rest = self.part([bulk[0], 0, 0], rest);
            let enqueued = rest.one_call(submission, Some(Arc::clone(&first)), label);
            enqueued.inspect_err(|_| _ = first.wait_or_drain())?;
            return submission.event().map(|last| last.note_first_part(&first));
        }
        self.one_call(submission, after, label)
    }

    fn one_call(
        &self,
        submission: &mut Submission<'_>,
        after: Option<Arc<EventState>>,
        label: Label<'_>,
    ) -> Result<()> {
        let (queue, device) = (submission.queue(), self.device);
        let may_block = self.blocks()
            && !queue.waits_are_unsafe()
            && queue.context.in_flight.no_user_event_is_open();
        // Where the driver's waits spin, a transfer of ordinary memory ends milliseconds late unless
        // its call blocks. So sleep until it can start, and then block.
        let waits_first = may_block && queue.device.has(Quirk::WAIT_SPINS);
        if waits_first {
            submission.wait_until_ready(&mut [device])?;
        }
        // A CPU's driver copies for a blocking call on this thread, and wakes no other. That is
        // quicker, except that a write of rows takes twice as long on Intel's.
        let writes_rows = device.writes && !matches!(self.place, Place::Linear(_));
        let blocks_if_ready = may_block && !writes_rows && queue.in_order && queue.log.is_idle();
        let mut call_blocks = false;
        let uses: &mut [_] = match self.lifetime {
            Lifetime::Pinned(span) => &mut [device, MemoryUse::new(span, !device.writes)],
            _ => &mut [device],
        };
        let enqueued = submission.step_of_several_calls(uses, &mut |waits, wants_event| {
            let waits = &[waits, after.as_slice()].concat();
            let should_block = waits_first || (blocks_if_ready && waits.is_empty());
            let no_user_event = should_block.then(|| queue.context.in_flight.block_user_events());
            call_blocks = matches!(no_user_event, Some(Some(_)));
            let request =
                CallRequest { kind: CallKind::Work, waits, wants_event, label: Some(label) };
            // SAFETY: `lifetime` says how the host's memory is kept alive, and we wait below.
            queue.enqueue(request, &mut |at| unsafe { self.enqueue(queue, at, call_blocks) })
        });
        if !self.blocks() {
            return enqueued;
        }
        // This is how a blocking call reports that an earlier command failed.
        let failure = Some(ErrorCode::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        enqueued.map_err(|error| {
            if error.code() == failure { queue.context.poison(error) } else { error }
        })?;
        let event = submission.event()?;
        if call_blocks {
            event.note_blocking_call();
        }
        event.wait_or_drain()
    }

    /// # Safety
    /// The host's memory lives until the command has ended.
    unsafe fn enqueue(&self, queue: &QueueState, at: Enqueue<'_>, blocks: bool) -> Result<()> {
        let (region, start) = (self.host.placed.region, self.host.start());
        let (host, writes): (*mut c_void, _) = (start.cast(), self.device.writes);
        // SAFETY: each box is inside its memory, and the caller's promise.
        unsafe {
            match self.place {
                Place::Linear(device) => {
                    let host = Address::Host(Raw(start));
                    let (from, to) = if writes { (host, device) } else { (device, host) };
                    from.copy(to, region[0], blocks, queue.support(), at)
                }
                Place::Rect(buffer, placed) => {
                    let (rect, rows) =
                        (&BufferOrigin::new(buffer, placed, &queue.device), &self.host.placed);
                    match writes {
                        true => driver::enqueue_write_buffer_rect(at, rect, blocks, rows, host),
                        false => driver::enqueue_read_buffer_rect(at, rect, blocks, rows, host),
                    }
                }
                Place::Image { start, pixel_size, .. } => {
                    let size = [region[0] / pixel_size, region[1], region[2]];

                    match writes {
                        true => driver::enqueue_write_image(at, &start, blocks, &size, host),
                        false => driver::enqueue_read_image(at, &start, blocks, &size, host),
                    }
                }
            }
        }
    }
}
