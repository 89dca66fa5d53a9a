//! Cutting a range that has no good local size into parts that have one.
//!
//! A local size must divide the range, so a prime number of work-items runs in groups of one, which
//! is up to a hundred times slower. A round part and the rest, at an offset, have the same global ids.

use super::Kernel;
use crate::base::NdRange;

/// Below this, another launch costs more than small groups do.
const FEWEST_ITEMS: usize = 16 << 10;
/// The group size that the cuts aim for. Half of it is good enough.
const GROUP: usize = 256;
/// A part this small runs in groups of one, since PoCL compiles a kernel for each local size.
const MOST_UNGROUPED_ITEMS: usize = 1024;

impl Kernel {
    /// The parts to launch in place of `range`, with the largest first. `None` if there is no gain,
    /// or if the kernel could tell the difference.
    #[inline]
    pub(crate) fn split(&self, range: &NdRange) -> Option<Vec<NdRange>> {
        let may_gain = range.local_size().is_none()
            && range.work_items() >= FEWEST_ITEMS
            && !range.global_size()[0].is_multiple_of(GROUP);
        if may_gain { self.split_if_unseen(range) } else { None }
    }

    #[inline(never)]
    fn split_if_unseen(&self, range: &NdRange) -> Option<Vec<NdRange>> {
        let size = range.global_size();
        let offset = range.global_offset().unwrap_or(&[0; 3][..size.len()]);
        // Past these, drivers have limits of their own. A wrong range is left to the checks too.
        let fits =
            |(size, offset): (&usize, &usize)| i32::try_from(size.saturating_add(*offset)).is_ok();
        let is_plain = offset.len() == size.len()
            && size.iter().zip(offset).all(fits)
            && i32::try_from(range.work_items()).is_ok();
        if !is_plain || axis_to_cut(size).is_none() || self.program.reading().may_see_groups {
            return None;
        }
        let mut parts = vec![];
        cut(size, offset, &mut parts);
        Some(parts)
    }
}

fn cut(size: &[usize], offset: &[usize], parts: &mut Vec<NdRange>) {
    let Some((axis, side)) = axis_to_cut(size) else {
        let part = NdRange::at(size, offset);
        let is_tiny = part.work_items() <= MOST_UNGROUPED_ITEMS;
        return parts.push(if is_tiny { part.with_local(&[1; 3][..size.len()]) } else { part });
    };
    let (mut round, mut rest, mut rest_offset) = (size.to_vec(), size.to_vec(), offset.to_vec());
    rest[axis] %= side;
    round[axis] -= rest[axis];
    rest_offset[axis] += round[axis];
    cut(&round, offset, parts);
    cut(&rest, &rest_offset, parts);
}

/// The first axis that keeps `size` from having a large group, and the side to round it down to.
fn axis_to_cut(size: &[usize]) -> Option<(usize, usize)> {
    if size.iter().product::<usize>() < FEWEST_ITEMS {
        return None;
    }
    // How many times larger the group of the axes so far may become.
    let mut room = GROUP;
    for (axis, &length) in size.iter().enumerate() {
        let most = room.min(length);
        match (most.div_ceil(2)..=most).rfind(|&side| length.is_multiple_of(side)) {
            Some(side) => room /= side,
            None => return Some((axis, 1 << most.ilog2())),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(size: &[usize]) -> Vec<NdRange> {
        let mut parts = vec![];
        cut(size, &[0; 3][..size.len()], &mut parts);
        parts
    }

    #[test]
    fn a_prime_becomes_a_round_part_and_the_rest() {
        let rest = NdRange::new(147).local(1).offset(9_999_872);
        assert_eq!(parts(&[10_000_019]), [NdRange::new(9_999_872), rest]);
    }

    #[test]
    fn sizes_with_a_good_divisor_stay_whole() {
        for size in [&[100_000][..], &[1920, 1080], &[211, 211, 211], &[16_381], &[3, 1 << 20]] {
            assert_eq!(parts(size).len(), 1, "{size:?}");
        }
    }

    #[test]
    fn the_parts_are_few_and_have_every_item() {
        let lengths = [1, 2, 3, 17, 127, 257, 263, 514, 1009, 3163, 65_537];
        for size in lengths
            .iter()
            .flat_map(|&x| lengths.iter().flat_map(move |&y| lengths.map(|z| [x, y, z])))
        {
            let parts = parts(&size);
            let items: usize = parts.iter().map(NdRange::work_items).sum();
            assert_eq!(items, size.iter().product(), "{size:?}");
            assert!(parts.len() <= 8 && !parts.iter().any(NdRange::is_empty), "{size:?}");
        }
    }
}
