//! Large reads and writes on a CPU device, whose map is the memory itself.
//!
//! The driver would copy on one thread, and so take a fresh `Vec`'s page faults one at a time.
//! Mapping the memory lets several of our threads copy instead.

use std::sync::Arc;

use super::transfer::{HostTransfer, Place};
use crate::{
    base::{Placed, Result, flags::DeviceType, sys},
    device::Quirk,
    driver::{self, Enqueue, Raw},
    runtime::{
        Address, CallKind, DriverCall, EventState, Label, QueueState, Submission, threads::HostBox,
    },
};

/// Below this the data stays in the caches, and the driver's copy is as fast.
const LARGE: usize = 32 << 20;

pub(super) fn is_faster(queue: &QueueState, transfer: &HostTransfer<'_>) -> bool {
    let driver_is_faster =
        transfer.device.writes && transfer.blocks() && queue.device.has(Quirk::WRITES_ON_ALL_CORES);
    let can_map = match transfer.place {
        Place::Linear(address) => matches!(address, Address::Object(..)) && !driver_is_faster,
        Place::Rect(..) => true,
        Place::Image { is_1d_array, .. } => !is_1d_array,
    };
    can_map
        && transfer.bytes() >= LARGE
        && queue.device.has(Quirk::MAPS_IN_PLACE)
        && queue.device.features().kind == DeviceType::CPU
        && queue.context().in_flight.no_user_event_is_open()
        // The event would time only the unmap.
        && !queue.is_timed()
        && transfer.may_copy(queue)
}

/// Maps, copies and unmaps as one step, so that no other command sees the memory mapped.
pub(super) fn transfer(submission: &mut Submission<'_>, transfer: &HostTransfer<'_>) -> Result<()> {
    let (queue, uses) = (submission.queue(), &mut [transfer.device.with_unmap()]);
    if transfer.blocks() {
        submission.wait_until_ready(uses)?;
    }
    submission.step_of_several_calls(uses, &mut |waits, _| {
        let mut mapped = transfer.host;
        let map = enqueue(queue, waits, &mut |at| map(transfer, at).map(|rows| mapped = rows))?;
        let copy_and_unmap = || {
            map.flush()?;
            // SAFETY: the map is ours from when it has run until the unmap, which waits for the copy.
            let copied = unsafe { transfer.copy(queue, Some(Arc::clone(&map)), mapped) }?;
            let (object, pointer) = (transfer.device.allocation().object(), mapped.base.0.cast());
            let waits = [copied.as_slice(), &[map]].concat();
            // SAFETY: the map gave this pointer.
            enqueue(queue, &waits, &mut |at| unsafe {
                driver::enqueue_unmap_mem_object(at, object, pointer)
            })
        };
        copy_and_unmap().map(Some).map_err(|error| {
            // The memory stays mapped, and the caller takes its own back.
            let error = queue.context.poison(error);
            transfer.wait_for_copies();
            error
        })
    })?;
    if transfer.blocks() { submission.event()?.wait_or_drain() } else { Ok(()) }
}

fn enqueue(
    queue: &Arc<QueueState>,
    waits: &[Arc<EventState>],
    call: DriverCall<'_>,
) -> Result<Arc<EventState>> {
    queue.enqueue_for_event(CallKind::Work, Some(Label::UNTRACED), waits, call)
}

/// Enqueues the map of the device's side.
fn map(transfer: &HostTransfer<'_>, at: Enqueue<'_>) -> Result<HostBox> {
    let (object, region) = (transfer.device.allocation().object(), transfer.host.placed.region);
    let flags = match (transfer.device.writes, transfer.place) {
        (false, _) => sys::CL_MAP_READ,
        // What lies between its rows is mapped too.
        (true, Place::Rect(..)) => sys::CL_MAP_WRITE,
        (true, _) => sys::CL_MAP_WRITE_INVALIDATE_REGION,
    };
    let mut placed = Placed::packed(region);
    // SAFETY: the box is inside the buffer or the image.
    let pointer = unsafe {
        match transfer.place {
            Place::Linear(address) => {
                driver::enqueue_map_buffer(at, object, false, flags, address.position(), region[0])
            }
            Place::Rect(_, rect) => {
                placed = Placed { offset: 0, ..rect };
                driver::enqueue_map_buffer(at, object, false, flags, rect.offset, rect.extent())
            }
            Place::Image { start, pixel_size, .. } => {
                let size = [region[0] / pixel_size, region[1], region[2]];

                let (row, slice) = (&raw mut placed.row_pitch, &raw mut placed.slice_pitch);
                driver::enqueue_map_image(at, &start, false, flags, &size, row, slice)
            }
        }
    }?;
    Ok(HostBox { base: Raw(pointer.cast()), placed })
}
