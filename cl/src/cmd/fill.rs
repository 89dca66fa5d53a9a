//! Filling memory with one value.

use super::{Recordable, Sink, copy::copy_span};
use crate::{
    base::Result,
    objects::{DeviceSliceMut, Queue},
    runtime::{LARGEST_PATTERN, Label, MemoryUse, Span, Step},
};

/// One fill of 2 GiB has hung a driver, and pieces this large cost nothing on any.
const LARGEST_FILL: usize = 1 << 30;

/// The command that [`fill`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Fill<'a, T> {
    to: Span<'a>,
    value: T,
}

/// Sets every element of `to` to `value`. See [`Queue::fill`].
pub fn fill<T>(to: &mut impl DeviceSliceMut<Element = T>, value: T) -> Fill<'_, T> {
    Fill { to: to.as_view_mut().span, value }
}

impl<T> Recordable for Fill<'_, T> {
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        // SAFETY: `T` is the element of device memory, so it has no padding.
        let value =
            unsafe { std::slice::from_raw_parts((&raw const self.value).cast(), size_of::<T>()) };
        fill_with(sink, self.to, value)
    }
}

fn fill_with(sink: &mut Sink<'_, '_>, to: Span<'_>, value: &[u8]) -> Result<()> {
    if to.bytes == 0 {
        return Ok(());
    }
    let to = sink.isolate(to, true)?;
    let to = to.span();
    let position = to.address().position();
    let Some(period) = shortest_period(value, largest_pattern_at(position)) else {
        return fill_by_doubling(sink, to, value);
    };
    // The sizes of pattern with which drivers were seen to fill fastest.
    let best = if sink.queue().device.features().discrete { 16 } else { LARGEST_PATTERN };
    let size = if (position | to.bytes).is_multiple_of(best) { period.max(best) } else { period };
    let mut done = 0;
    while done < to.bytes {
        let bytes = LARGEST_FILL.min(to.bytes - done);
        fill_span(sink, to.part(done, bytes), &value[..period], size)?;
        done += bytes;
    }
    Ok(())
}

/// For a value that is no pattern: writes one element in pieces, then keeps doubling what is there.
fn fill_by_doubling(sink: &mut Sink<'_, '_>, to: Span<'_>, value: &[u8]) -> Result<()> {
    let (position, mut done) = (to.address().position(), 0);
    while done < value.len() {
        let size = largest_pattern_at(position + done).min(1 << (value.len() - done).ilog2());
        fill_span(sink, to.part(done, size), &value[done..done + size], size)?;
        done += size;
    }
    while done < to.bytes {
        let bytes = done.min(to.bytes - done);
        copy_span(sink, "fill", to.part(0, bytes), to.part(done, bytes))?;
        done += bytes;
    }
    Ok(())
}

/// The smallest power of two, up to `most`, for which `value` is that many bytes over and over.
fn shortest_period(value: &[u8], most: usize) -> Option<usize> {
    let mut period = 1;
    while period <= most && value.len().is_multiple_of(period) {
        if value[period..] == value[..value.len() - period] {
            return Some(period);
        }
        period *= 2;
    }
    None
}

/// A fill has to start at a multiple of its pattern's size.
fn largest_pattern_at(position: usize) -> usize {
    1 << (position | LARGEST_PATTERN).trailing_zeros()
}

/// One fill, whose pattern is `unit` repeated up to `pattern_size` bytes.
fn fill_span(
    sink: &mut Sink<'_, '_>,
    to: Span<'_>,
    unit: &[u8],
    pattern_size: usize,
) -> Result<()> {
    let mut pattern = [0; LARGEST_PATTERN];
    for chunk in pattern[..pattern_size].chunks_mut(unit.len()) {
        chunk.copy_from_slice(unit);
    }
    let step = Step::Fill { to: to.address(), bytes: to.bytes, pattern, pattern_size };
    sink.step(&mut [MemoryUse::write(to)], Label::moving("fill", to.bytes), &step)
}

/// Filling memory.
impl Queue {
    /// Enqueues setting every element of `to` to `value`, which may be of any size.
    #[doc(alias = "clEnqueueFillBuffer")]
    #[doc(alias = "clEnqueueSVMMemFill")]
    #[doc(alias = "clEnqueueMemFillINTEL")]
    pub fn fill<T>(&self, to: &mut impl DeviceSliceMut<Element = T>, value: T) -> Result<()> {
        self.submit(fill(to, value))
    }
}
