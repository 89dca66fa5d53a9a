//! Cutting memory into parts at which every device can start a sub-buffer.

use crate::{
    base::{Error, ErrorKind, Result, ensure},
    runtime::Span,
};

const MOST_PARTS: usize = 1 << 16;

/// Cuts `span`, whose elements take `size` bytes, into `count` parts.
#[inline]
pub(super) fn evenly(span: Span<'_>, size: usize, count: usize) -> Result<Vec<Span<'_>>> {
    check_count(count)?;
    by_weight(span, size, &vec![1.0; count])
}

/// Cuts `span`, whose elements take `size` bytes, into one part for each weight.
#[inline]
pub(super) fn by_weight<'a>(span: Span<'a>, size: usize, weights: &[f64]) -> Result<Vec<Span<'a>>> {
    check_count(weights.len())?;
    let total = total_weight(weights)?;
    span.note_split();
    // This many elements of any size are a multiple of each device's alignment, a power of two.
    let devices = span.allocation.context.devices.iter();
    let unit = devices.map(|device| device.limits().base_align).max().unwrap_or(1);
    let (len, mut start, mut weight_so_far) = (span.bytes / size, 0, 0.0);
    let part = |weight: &f64| {
        weight_so_far += weight;
        let units = (weight_so_far / total * len as f64 / unit as f64).round() as usize;
        let end = if weight_so_far < total { len.min(units * unit) } else { len };
        let part = span.part(start * size, (end - start) * size);
        start = end;
        part
    };
    Ok(weights.iter().map(part).collect())
}

#[inline]
fn check_count(count: usize) -> Result<()> {
    ensure!(
        (1..=MOST_PARTS).contains(&count),
        InvalidInput,
        "memory can be split into 1 to {MOST_PARTS} parts, not {count}"
    );
    Ok(())
}

#[inline]
fn total_weight(weights: &[f64]) -> Result<f64> {
    let total: f64 = weights.iter().sum();
    let message = match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        Some(at) => {
            format!("weight {at} is {}, but each must be finite and 0 or more", weights[at])
        }
        None if total > 0.0 && total.is_finite() => return Ok(total),
        None => format!("the weights add up to {total}, but their sum must be finite and above 0"),
    };
    Err(Error::new(ErrorKind::InvalidInput, message))
}
