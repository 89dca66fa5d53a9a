//! Cutting a range that has no good local size into parts that have one.
//!
//! A local size must divide the range, so a prime number of work-items runs in groups of one, which
//! is up to a hundred times slower. A round part and the rest, at an offset, have the same global ids.

use super::Kernel;
use crate::{
    base::{NdRange, flags::DeviceType},
    device::{Device, Quirk},
};

/// Below this, another launch costs more than small groups do.
const FEWEST_ITEMS: usize = 16 << 10;
/// The group size that the cuts aim for. Half of it is good enough.
const GROUP: usize = 256;
/// With shorter rows, a GPU's driver makes groups of one row, which leaves most lanes idle.
const SHORTEST_GPU_ROW: usize = 32;
/// On a CPU, a part of up to this size runs in groups of one, since PoCL compiles a kernel for each
/// local size.
const MOST_UNGROUPED_ITEMS: usize = 1024;
/// So does a part that is at most this fraction of the range.
const NEGLIGIBLE_SHARE: usize = 512;

impl Kernel {
    /// The parts to launch in place of `range`, with the largest first. `None` if there is no gain,
    /// or if the kernel could tell the difference.
    #[inline]
    pub(crate) fn split(&self, range: &NdRange, device: &Device) -> Option<Vec<NdRange>> {
        let may_gain = range.local_size().is_none()
            && range.work_items() >= FEWEST_ITEMS
            && (!range.global_size()[0].is_multiple_of(GROUP)
                || device.has(Quirk::COMPILES_FOR_EACH_LOCAL_SIZE));
        if may_gain { self.split_if_unseen(range, device) } else { None }
    }

    #[inline(never)]
    fn split_if_unseen(&self, range: &NdRange, device: &Device) -> Option<Vec<NdRange>> {
        let size = range.global_size();
        let offset = range.global_offset().unwrap_or(&[0; 3][..size.len()]);
        // Past these, drivers have limits of their own. A wrong range is left to the checks too.
        let fits =
            |(size, offset): (&usize, &usize)| i32::try_from(size.saturating_add(*offset)).is_ok();
        let is_plain = offset.len() == size.len()
            && size.iter().zip(offset).all(fits)
            && i32::try_from(range.work_items()).is_ok();
        if !is_plain {
            return None;
        }
        let limits = self.limits(device).ok()?;
        let cutter = Cutter {
            is_cpu: device.features().kind.contains(DeviceType::CPU),
            largest_group: limits.largest_safe(),
            only_powers_of_two: device.has(Quirk::COMPILES_FOR_EACH_LOCAL_SIZE)
                && size.len() == 1
                && limits.is_another_length(size[0]),
            longest_sides: device.limits().max_work_items,
            whole_items: range.work_items(),
        };
        let fit = cutter.fit(size);
        let driver_does_well =
            !cutter.only_powers_of_two && (cutter.is_cpu || size[0] >= SHORTEST_GPU_ROW);
        if (matches!(fit, Fit::Group(_)) && driver_does_well)
            || self.program.reading().may_see_groups
        {
            return None;
        }
        let mut parts = vec![];
        cutter.cut(size, offset, fit, &mut parts);
        Some(parts)
    }
}

/// Cuts one range, for one kernel and device.
struct Cutter {
    is_cpu: bool,
    largest_group: usize,
    /// Keeps the local sizes few, for a kernel whose length varies.
    only_powers_of_two: bool,
    longest_sides: [usize; 3],
    whole_items: usize,
}

enum Fit {
    /// This group divides the part, and is large enough.
    Group([usize; 3]),
    /// The part has no such group, until it is rounded down along `axis` to a multiple of `side`.
    Cut { axis: usize, side: usize },
}

impl Cutter {
    fn cut(&self, size: &[usize], offset: &[usize], fit: Fit, parts: &mut Vec<NdRange>) {
        let (axis, side) = match fit {
            Fit::Group(group) => return parts.push(self.part(size, offset, group)),
            Fit::Cut { axis, side } => (axis, side),
        };
        let (mut round, mut rest, mut rest_offset) =
            (size.to_vec(), size.to_vec(), offset.to_vec());
        rest[axis] %= side;
        round[axis] -= rest[axis];
        rest_offset[axis] += round[axis];
        self.cut(&round, offset, self.fit(&round), parts);
        self.cut(&rest, &rest_offset, self.fit(&rest), parts);
    }

    fn part(&self, size: &[usize], offset: &[usize], group: [usize; 3]) -> NdRange {
        let part = NdRange::at(size, offset);
        let negligible = MOST_UNGROUPED_ITEMS.max(self.whole_items / NEGLIGIBLE_SHARE);
        if self.is_cpu && part.work_items() <= negligible {
            part.with_local(&[1; 3][..size.len()])
        } else if !self.is_cpu || self.only_powers_of_two {
            part.with_local(&group[..size.len()])
        } else {
            part
        }
    }

    fn fit(&self, size: &[usize]) -> Fit {
        let items: usize = size.iter().product();
        let longest_row = self.largest_group.min(self.longest_sides[0]);
        // A CPU runs whole rows fastest, since they lie together in memory.
        if self.is_cpu && (GROUP..=longest_row).contains(&size[0]) {
            return Fit::Group([size[0], 1, 1]);
        }
        // A CPU's groups cost more, so one long row gets the largest whose rest is negligible.
        let long_side = longest_row.min((items / NEGLIGIBLE_SHARE).max(GROUP)).max(1);
        let long_side = if self.is_cpu && size.len() == 1 { 1 << long_side.ilog2() } else { 0 };
        if self.only_powers_of_two && long_side > 0 && items > self.whole_items / 2 {
            return match long_side.min(1 << items.trailing_zeros()) {
                side if side >= GROUP.min(long_side) => Fit::Group([side, 1, 1]),
                _ => Fit::Cut { axis: 0, side: long_side },
            };
        }
        // How many times larger the group of the axes so far may become.
        let (mut room, mut group) = (GROUP.min(self.largest_group).max(1), [1; 3]);
        for (axis, &length) in size.iter().enumerate() {
            let most = room.min(length).min(self.longest_sides[axis]).max(1);
            let least = if items < FEWEST_ITEMS { 1 } else { most.div_ceil(2) };
            // Dividing 32 bits takes half as long.
            let divides = |&side: &usize| (length as u32).is_multiple_of(side as u32);
            let Some(side) = (least..=most).rfind(divides) else {
                return Fit::Cut { axis, side: long_side.max(1 << most.ilog2()) };
            };
            (group[axis], room) = (side, room / side);
        }
        Fit::Group(group)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(size: &[usize], is_cpu: bool) -> Vec<NdRange> {
        parts_with(size, is_cpu, false)
    }

    fn parts_with(size: &[usize], is_cpu: bool, only_powers_of_two: bool) -> Vec<NdRange> {
        let (largest_group, whole_items) = (if is_cpu { 4096 } else { 256 }, size.iter().product());
        let longest_sides = [4096, 1024, 64];
        let cutter =
            Cutter { is_cpu, largest_group, only_powers_of_two, longest_sides, whole_items };
        let mut parts = vec![];
        cutter.cut(size, &[0; 3][..size.len()], cutter.fit(size), &mut parts);
        parts
    }

    #[test]
    fn a_prime_becomes_a_round_part_and_the_rest() {
        let rest = NdRange::new(147).local(147).offset(9_999_872);
        assert_eq!(parts(&[10_000_019], false), [NdRange::new(9_999_872).local(256), rest]);
        let rest = NdRange::new(1683).local(1).offset(9_998_336);
        assert_eq!(parts(&[10_000_019], true), [NdRange::new(9_998_336), rest]);
    }

    #[test]
    fn lengths_that_vary_share_a_few_local_sizes() {
        for length in (FEWEST_ITEMS..9_000_000).step_by(997).chain([1 << 20, 1024 * 4651]) {
            let parts = parts_with(&[length], true, true);
            assert_eq!(parts.iter().map(NdRange::work_items).sum::<usize>(), length);
            for part in parts {
                let side = part.local_size().unwrap()[0];
                assert!([1, 256, 512, 1024, 2048, 4096].contains(&side), "{part:?}");
                assert_eq!(part.round_up(), part);
            }
        }
    }

    #[test]
    fn sizes_with_a_good_divisor_stay_whole() {
        for size in [&[100_000][..], &[1920, 1080], &[211, 211, 211], &[16_381], &[3, 1 << 20]] {
            assert_eq!([false, true].map(|is_cpu| parts(size, is_cpu).len()), [1, 1], "{size:?}");
        }
        assert_eq!(parts(&[3163, 3167], true).len(), 1);
    }

    #[test]
    fn the_parts_are_few_and_have_every_item_in_groups_that_fit() {
        let lengths = [1, 2, 3, 17, 127, 257, 263, 514, 1009, 3163, 65_537];
        let sizes = lengths
            .iter()
            .flat_map(|&x| lengths.iter().flat_map(move |&y| lengths.map(|z| [x, y, z])));
        for (size, is_cpu) in sizes.flat_map(|size| [(size, false), (size, true)]) {
            let parts = parts(&size, is_cpu);
            let items: usize = parts.iter().map(NdRange::work_items).sum();
            assert_eq!(items, size.iter().product(), "{size:?}");
            assert!(parts.len() <= 8 && !parts.iter().any(NdRange::is_empty), "{size:?}");
            for part in parts {
                let group = part.local_size().unwrap_or(&[1; 3]);
                assert!(group.iter().product::<usize>() <= 256 && group[2] <= 64, "{part:?}");
                assert_eq!(part.round_up(), part);
            }
        }
    }
}
