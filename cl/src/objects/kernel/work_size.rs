//! Checking a launch's range, and choosing its local size where the driver must not.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{
    base::{NdRange, Result, flags::DeviceType, optional, saturating_product, sys},
    device::{Device, Quirk},
    driver,
    objects::Program,
    runtime::Owned,
};

/// Every driver runs a range of up to this many work-items rightly, if it has no offset.
const ALWAYS_COUNTABLE: usize = i32::MAX as usize;

/// The largest group that `cl` chooses. It leaves each work-item 32 KiB of a stack of 8 MiB.
const LARGEST_CHOSEN_GROUP: usize = 256;

/// Groups smaller than this lose more by their overhead than they gain by using more cores.
const SMALLEST_EFFICIENT_GROUP: usize = 32;
const SHORTEST_EFFICIENT_ROW: usize = 8;

/// A check's result. Its error says why the kernel cannot run.
type Checked = Result<(), String>;

/// The work-groups that one kernel can run in, on one device.
pub(super) struct KernelLimits {
    pub(super) device: Device,
    /// The size of the kernel's own `local` variables.
    pub(super) own_local_bytes: u64,
    /// From `reqd_work_group_size`.
    required: Option<[usize; 3]>,
    /// The largest group, as the driver reports it for this kernel.
    largest: usize,
    /// The last group of an axis may be smaller than the others.
    may_be_uneven: bool,
    /// The driver chooses the local size only for ranges with fewer work-items than this.
    driver_chooses_below: usize,
    /// A range of fewer work-items, with no local size or offset, goes to the driver as it is.
    unchecked_below: usize,
    compute_units: usize,
    /// The first length that [`is_another_length`](Self::is_another_length) was given, or zero.
    first_length: AtomicUsize,
}

impl KernelLimits {
    pub(super) fn read(
        kernel: &Owned<sys::_cl_kernel>,
        program: &Program,
        device: &Device,
    ) -> Result<Self> {
        let (kernel, id) = (kernel.raw(), device.raw());
        // SAFETY: both handles are valid, and the replies are numbers.
        let (own_local_bytes, largest, required): (u64, usize, [usize; 3]) = unsafe {
            use driver::get_kernel_work_group_info as ask;
            (
                ask(kernel, id, sys::CL_KERNEL_LOCAL_MEM_SIZE)?,
                ask(kernel, id, sys::CL_KERNEL_WORK_GROUP_SIZE)?,
                ask(kernel, id, sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?,
            )
        };
        let required = if device.has(Quirk::HIDES_REQUIRED_SIZES) {
            // SAFETY: the kernel is valid, and the reply is a string.
            let attributes = unsafe { driver::get_kernel_info(kernel, sys::CL_KERNEL_ATTRIBUTES) };
            optional::<String>(attributes)?.as_deref().and_then(required_size_in)
        } else {
            (required[0] != 0).then_some(required)
        };
        let driver_chooses_below = if required.is_some() {
            0
        } else if device.has(Quirk::GROUPS_OVERFLOW_THE_STACK)
            && device.features().kind.contains(DeviceType::CPU)
            && program.reading().may_have_arrays
        {
            LARGEST_CHOSEN_GROUP + 1
        } else if device.has(Quirk::COUNTS_GROUPS_IN_32_BITS) || device.has(Quirk::RANGES_ARE_INTS)
        {
            // It might choose groups of one work-item, which would be too many.
            ALWAYS_COUNTABLE + 1
        } else {
            usize::MAX
        };
        Ok(Self {
            device: device.clone(),
            own_local_bytes,
            required,
            largest,
            may_be_uneven: device.features().non_uniform_groups
                && program.allows_non_uniform_groups(),
            driver_chooses_below,
            unchecked_below: driver_chooses_below.min(ALWAYS_COUNTABLE),
            first_length: AtomicUsize::new(0),
            compute_units: device.max_compute_units()?.max(1) as usize,
        })
    }

    /// Whether the kernel was first launched over some other length.
    pub(super) fn is_another_length(&self, length: usize) -> bool {
        self.first_length
            .compare_exchange(0, length, Relaxed, Relaxed)
            .is_err_and(|it| it != length)
    }

    /// The largest group that may be chosen for the kernel.
    pub(super) fn largest_safe(&self) -> usize {
        self.largest.min(self.driver_chooses_below.saturating_sub(1))
    }

    /// Checks `range`, and gives it a local size if that cannot be left to the driver.
    #[inline]
    pub(super) fn complete_and_check(&self, range: &mut NdRange, program: &Program) -> Checked {
        let is_usual = range.local_size().is_none()
            && range.global_offset().is_none()
            && range.work_items() < self.unchecked_below;
        if is_usual { Ok(()) } else { self.complete_and_check_fully(range, program) }
    }

    #[inline(never)]
    fn complete_and_check_fully(&self, range: &mut NdRange, program: &Program) -> Checked {
        check_dimensions(range)?;
        if range.local_size().is_none() && range.work_items() >= self.driver_chooses_below {
            *range = self.with_own_local_size(*range);
        }
        if let Some(local) = range.local_size() {
            let checked = self.check_local_size(local, range.global_size());
            checked.map_err(|why| about_local_size(local, range, &why))?;
        }
        if range.global_offset().is_some() || range.work_items() > ALWAYS_COUNTABLE {
            check_large_range(range, program, &self.device)?;
        }
        Ok(())
    }

    /// `range` with the required local size, or else with a large one that divides its global size.
    pub(super) fn with_own_local_size(&self, range: NdRange) -> NdRange {
        let global = range.global_size();
        let local = self.required.unwrap_or_else(|| {
            let fair_share = range.work_items() / self.compute_units;
            let mut room = fair_share.clamp(SMALLEST_EFFICIENT_GROUP, LARGEST_CHOSEN_GROUP);
            room = room.min(self.largest);
            let mut local = [1; 3];
            for (axis, size) in global.iter().enumerate() {
                let most = room.min(self.device.limits().max_work_items[axis]);
                local[axis] = (1..=most).rfind(|&side| size.is_multiple_of(side)).unwrap_or(1);
                // Rows too short for a CPU's vectors take up to twice as long as a single column.
                if axis == 0 && global.len() > 1 && local[0] < SHORTEST_EFFICIENT_ROW {
                    local[0] = 1;
                }
                room /= local[axis];
            }
            local
        });
        range.with_local(&local[..global.len()])
    }

    fn check_local_size(&self, local: &[usize], global: &[usize]) -> Checked {
        let (device, limits) = (&self.device, self.device.limits());
        if let Some(required) = self.required
            && required != [0, 1, 2].map(|axis| local.get(axis).copied().unwrap_or(1))
        {
            return Err(format!("is not the {required:?} that the kernel requires"));
        }
        for (axis, (&side, limit)) in local.iter().zip(limits.max_work_items).enumerate() {
            if side == 0 {
                return Err(format!("has a zero in dimension {axis}"));
            }
            if side > limit {
                return Err(format!(
                    "is past the limit of {limit} in dimension {axis} on {device}"
                ));
            }
        }
        // A driver may report a preferred size as the device's limit, and run a kernel's larger one.
        let limit = limits.max_work_group.max(self.largest);
        if saturating_product(local) > limit {
            return Err(format!("is past the limit of {limit} work-items on {device}"));
        }
        if self.may_be_uneven { Ok(()) } else { check_divides(local, global, limit) }
    }

    /// What is wrong with the local size of a range that passed the checks, but not the driver's.
    pub(super) fn explain_refusal(&self, range: &NdRange) -> Option<String> {
        let local = range.local_size()?;
        let why = if saturating_product(local) > self.largest {
            format!("is past this kernel's limit of {} work-items", self.largest)
        } else {
            check_divides(local, range.global_size(), self.largest).err()?
        };
        Some(about_local_size(local, range, &why))
    }
}

/// The sizes of the `reqd_work_group_size` among a kernel's `attributes`.
fn required_size_in(attributes: &str) -> Option<[usize; 3]> {
    let after_name = attributes.split_once("reqd_work_group_size")?.1;
    let mut sides = after_name.split(['(', ',', ')']).skip(1).map(|side| side.trim().parse().ok());
    Some([sides.next()??, sides.next()??, sides.next()??])
}

#[cold]
fn about_local_size(local: &[usize], range: &NdRange, why: &str) -> String {
    format!("the local size {local:?}, for the global size {:?}, {why}", range.global_size())
}

fn check_dimensions(range: &NdRange) -> Checked {
    let global = range.global_size();
    for (name, other) in [("local size", range.local_size()), ("offset", range.global_offset())] {
        if let Some(other) = other.filter(|other| other.len() != global.len()) {
            return Err(format!(
                "the global size {global:?} and the {name} {other:?} differ in their number of \
                 dimensions"
            ));
        }
    }
    Ok(())
}

fn check_divides(local: &[usize], global: &[usize], largest_group: usize) -> Checked {
    match global.iter().zip(local).position(|(size, &side)| !size.is_multiple_of(side)) {
        None => Ok(()),
        Some(axis) => Err(format!(
            "does not divide it in dimension {axis}; use `NdRange::round_up`, or a divisor of up \
             to {largest_group} work-items"
        )),
    }
}

/// Checks that the driver can count the work-items and their groups, and gets their ids right.
fn check_large_range(range: &NdRange, program: &Program, device: &Device) -> Checked {
    const ANY: usize = usize::MAX;
    let limit = |quirk, most: u32| if device.has(quirk) { most as usize } else { ANY };
    let most_int = limit(Quirk::RANGES_ARE_INTS, i32::MAX as u32);
    let most_size = limit(Quirk::SIZES_HAVE_32_BITS, u32::MAX);
    let most_groups = limit(Quirk::COUNTS_GROUPS_IN_32_BITS, u32::MAX);
    let most_address = ANY >> usize::BITS.saturating_sub(device.limits().address_bits.max(32));
    let most_end = limit(Quirk::IDS_HAVE_31_BITS, 1 << 31).min(most_address);

    let global = range.global_size();
    let refuse = |what: &str, most: usize| {
        Err(format!(
            "for the global size {global:?}, {what} is past the limit of {most} on {device}; use \
             more dimensions or launches, or give each work-item more of the work"
        ))
    };
    if global.iter().try_fold(1usize, |items, &size| items.checked_mul(size)).is_none() {
        return refuse("the number of work-items", ANY);
    }
    let mut all_groups = 1usize;
    for (axis, &size) in global.iter().enumerate() {
        let start = range.global_offset().map_or(0, |offset| offset[axis]);
        let groups = range.local_size().map_or(1, |local| size.div_ceil(local[axis]));
        all_groups = all_groups.saturating_mul(groups);
        let (what, most) = if size > most_size.min(most_end) || (size > most_int && axis > 0) {
            ("the size", most_size.min(most_end).min(most_int))
        } else if start > most_int {
            ("the offset", most_int)
        } else if start.checked_add(size).is_none_or(|end| end > most_end) {
            ("the offset plus the size", most_end)
        } else if groups > most_int {
            ("the number of work-groups", most_int)
        } else if size > most_int && program.reading().may_ask_global_size {
            // Other programs run rightly, and large buffers need a long first dimension.
            ("in a program that may call `get_global_size`, the size", most_int)
        } else {
            continue;
        };
        return refuse(&format!("{what} in dimension {axis}"), most);
    }
    if all_groups > most_groups {
        return refuse(&format!("a count of {all_groups} work-groups"), most_groups);
    }
    Ok(())
}
