//! The memory that a command touches.

use std::{ops::Range, sync::Arc};

use smallvec::SmallVec;

use super::{Address, Allocation, Span, record::Record};
use crate::{
    base::{MutexGuard, Result},
    device::Quirk,
    runtime::{EventState, QueueState},
};

/// Memory that a command is told about: a `&` to read it, or a `&mut` to write it.
///
/// It is made by `into()` from a reference to a buffer, view, image, or SVM or USM allocation.
#[derive(Clone, Copy, Debug)]
pub struct MemoryUse<'a> {
    pub(crate) span: Span<'a>,
    pub(crate) writes: bool,
    pub(crate) role: Role,
    /// The driver sees `span` apart from the rest, so commands on the rest can run beside this one.
    pub(super) is_part: bool,
    /// The step includes an unmap.
    unmaps: bool,
}

/// Who uses the memory, which decides the host views that are in the way. Of two uses of one
/// allocation, the larger counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// The map or unmap of a view. No view is in its way.
    Mapping,
    /// A kernel. It may run beside a view of atomics.
    Kernel,
    /// Any other command.
    Transfer,
}

impl<'a> MemoryUse<'a> {
    #[inline]
    pub(crate) fn new(span: Span<'a>, writes: bool) -> Self {
        Self { span, writes, role: Role::Transfer, is_part: false, unmaps: false }
    }

    pub(crate) fn read(span: Span<'a>) -> Self {
        Self::new(span, false)
    }

    pub(crate) fn write(span: Span<'a>) -> Self {
        Self::new(span, true)
    }

    #[inline]
    pub(crate) fn by(self, role: Role) -> Self {
        Self { role, ..self }
    }

    #[inline]
    pub(crate) fn allocation(&self) -> &'a Arc<Allocation> {
        self.span.allocation
    }

    #[inline]
    pub(crate) fn with_unmap(self) -> Self {
        Self { unmaps: true, ..self }
    }

    /// This use, by a command that is given a sub-buffer of exactly `span`.
    #[inline]
    pub(crate) fn of_sub_buffer(self, span: Span<'a>) -> Self {
        Self { span, is_part: true, ..self }
    }

    /// This use as its record takes it.
    fn for_record(self) -> Self {
        let Span { allocation, bytes, .. } = self.span;
        match (allocation.in_buffer(), allocation.address) {
            (Some(span), _) => self.of_sub_buffer(span),
            // A transfer gets only a pointer to its side on the host.
            (None, Address::Host(_)) => {
                Self { is_part: self.role == Role::Transfer && bytes > 0, ..self }
            }
            (None, _) => self,
        }
    }

    /// The bytes that it is ordered by. The allocation's end counts as `usize::MAX`.
    pub(super) fn range(&self) -> Range<usize> {
        let (start, end) = (self.span.offset, self.span.offset + self.span.bytes);
        match self.is_part {
            true if end < self.allocation().bytes => start..end,
            true => start..usize::MAX,
            false => 0..usize::MAX,
        }
    }
}

/// The fast path of a step: runs `step` with the records locked, if it would neither wait for nor
/// change any of them. It never waits for a lock, so it needs no order among them.
#[inline]
pub(crate) fn try_without_ordering<R>(
    uses: &[MemoryUse<'_>],
    queue: &Arc<QueueState>,
    step: &mut impl FnMut() -> R,
) -> Option<R> {
    match uses.len() {
        0 => Some(step()),
        // Each use takes a frame of the stack, and a replay may have thousands.
        1..=64 => try_from(0, uses, queue, step),
        _ => None,
    }
}

/// [`try_without_ordering`], with the records of the uses before `index` locked already.
fn try_from<R>(
    index: usize,
    uses: &[MemoryUse<'_>],
    queue: &Arc<QueueState>,
    step: &mut impl FnMut() -> R,
) -> Option<R> {
    let (one, allocation) = (&uses[index], uses[index].allocation());
    if allocation.host_visible && one.role != Role::Kernel {
        return None;
    }
    let record = allocation.record.try_lock();
    let is_free = match &record {
        Some(record) => record.needs_no_ordering(one, queue),
        // Unless an outer call holds it, another thread does.
        None => uses[..index].iter().any(|earlier| {
            Arc::ptr_eq(earlier.allocation(), allocation) && (earlier.writes || !one.writes)
        }),
    };
    match is_free {
        true if index + 1 == uses.len() => Some(step()),
        true => try_from(index + 1, uses, queue, step),
        false => None,
    }
}

/// The records of a step, held so that the enqueue and they change together.
pub(crate) struct LockedRecords<'a> {
    records: SmallVec<[LockedRecord<'a>; 8]>,
    host_will_wait: bool,
}

struct LockedRecord<'a> {
    record: MutexGuard<'a, Record>,
    uses: &'a [MemoryUse<'a>],
    /// A view of atomics waits for this step, as for any that is no kernel.
    delays_atomics: bool,
    /// The step's unmap may free another view's map, so it comes after all maps.
    may_unmap_other: bool,
}

impl<'a> LockedRecords<'a> {
    /// Locks each record once, in the order of addresses, and checks that no view is in the way.
    pub(crate) fn lock(uses: &'a mut [MemoryUse<'_>], queue: &QueueState) -> Result<Self> {
        queue.context().check()?;
        uses.iter_mut().for_each(|one| *one = one.for_record());
        uses.sort_unstable_by_key(|one| Arc::as_ptr(one.allocation()));
        let mut locked = Self { records: SmallVec::new(), host_will_wait: false };
        for uses in uses.chunk_by(|a, b| Arc::ptr_eq(a.allocation(), b.allocation())) {
            let allocation = uses[0].allocation();
            let writes = uses.iter().any(|one| one.writes);
            let role = uses.iter().fold(Role::Mapping, |role, one| role.max(one.role));
            queue.context().check_member("the memory", &allocation.context)?;
            let record = allocation.record.lock();
            record.marks.check_command(writes, role)?;
            let delays_atomics = role != Role::Kernel && allocation.has_atomics();
            locked.host_will_wait |=
                delays_atomics || (allocation.host_visible && role == Role::Transfer);
            let may_unmap_other = uses[0].unmaps
                && record.marks.views() > usize::from(role == Role::Mapping)
                && queue.device.has(Quirk::UNMAPS_OLDEST_MAP);
            locked.records.push(LockedRecord { record, uses, delays_atomics, may_unmap_other });
        }
        Ok(locked)
    }

    /// Adds what the step must wait for, and tells whether it needs an event.
    pub(crate) fn prepare(
        &mut self,
        queue: &Arc<QueueState>,
        waits: &mut Vec<Arc<EventState>>,
    ) -> Result<bool> {
        // Other queues may take the other parts of a buffer, and then read the same inputs too.
        let expects_others = self.records.iter().any(|LockedRecord { record, uses, .. }| {
            uses.iter().any(|one| one.is_part && !one.allocation().host_visible)
                && record.may_be_shared(queue)
        });
        let mut needs_event = self.host_will_wait;
        for locked in &mut self.records {
            for one in locked.uses() {
                needs_event |= locked.record.prepare(&one, queue, expects_others, waits)?;
            }
        }
        Ok(needs_event)
    }

    pub(crate) fn commit(&mut self, queue: &Arc<QueueState>, event: Option<&Arc<EventState>>) {
        for locked in &mut self.records {
            locked.uses().for_each(|one| locked.record.commit(&one, queue, event));
            if locked.delays_atomics {
                locked.record.last_transfer = event.cloned();
            }
        }
    }
}

impl<'a> LockedRecord<'a> {
    /// Counted as writes, the steps that delay atomics run in turn, so the latest stands for all.
    fn uses(&self) -> impl Iterator<Item = MemoryUse<'a>> + use<'a> {
        let as_write = self.delays_atomics || self.may_unmap_other;
        self.uses.iter().map(move |one| MemoryUse { writes: one.writes || as_write, ..*one })
    }
}
