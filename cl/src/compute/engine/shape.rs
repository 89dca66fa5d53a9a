//! How work is divided on each kind of device.
//!
//! A work-group takes one *run* of neighbouring elements, a *tile* at a time, and each of its
//! work-items holds a few *items* of the tile. Groups never wait for each other: what one needs of
//! the runs before it comes from an earlier kernel.

use super::Code;
use crate::{
    base::{Extension, Result, flags::DeviceType},
    device::Device,
};

/// What suits a device.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// Whether a run is best left to one work-item, as on a CPU.
    serial: bool,
    /// Whether it is a CPU that computes functions such as `exp` in vectors only across a group's
    /// work-items. Others do that across the rounds of a loop.
    vectorizes_groups: bool,
    /// The size of a work-group, where it has more than one work-item.
    group: usize,
    /// How many work-items exchange values without local memory: NVIDIA's 32, or else 1.
    warp: usize,
    compute_units: usize,
    /// In bytes.
    pub(crate) local_memory: usize,
}

/// The sizes that a kernel is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tiling {
    /// As for [`Shape`].
    pub(super) serial: bool,
    pub(crate) group: usize,
    pub(super) warp: usize,
    pub(super) items: usize,
    /// How many places of an array a work-item works at side by side. A CPU's core fetches memory
    /// faster that way.
    pub(super) streams: usize,
    /// The most tiles in a run. llvmpipe ends a work-item's loops after 65,535 rounds in all.
    max_tiles: usize,
}

/// How an array is divided among work-groups. Even an empty one has a run.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub(crate) count: usize,
    /// The elements in each but the last: a whole number of tiles.
    pub(crate) len: usize,
}

/// The least group that the parallel kernels work with.
const MIN_GROUP: usize = 32;
/// The local memory that they need, which is what the full profile promises.
const MIN_LOCAL_MEMORY: usize = 32 << 10;
/// The most work-items in a CPU's vector.
const LANES: usize = 16;

impl Shape {
    pub(super) fn of(device: &Device) -> Result<Self> {
        // The kernels use the `.sync` instructions of PTX, as Volta defines them.
        let has_warps = device.supports(Extension::NV_DEVICE_ATTRIBUTE_QUERY)
            && device.compute_capability_major_nv().is_ok_and(|major| major >= 7)
            && device.warp_size_nv().is_ok_and(|size| size == 32);
        let is_cpu = device.device_type()?.difference(DeviceType::DEFAULT) == DeviceType::CPU;
        let widest = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
        let wanted = if has_warps || is_cpu { 256 } else { 128 };
        let group = 1 << device.max_work_group_size()?.min(widest).clamp(1, wanted).ilog2();
        let local_memory = usize::try_from(device.local_mem_size()?).unwrap_or(usize::MAX);
        Ok(Self {
            local_memory,
            vectorizes_groups: is_cpu
                && device.extensions()?.iter().any(|name| name == "cl_intel_vec_len_hint"),
            serial: is_cpu || group < MIN_GROUP || local_memory < MIN_LOCAL_MEMORY,
            group,
            warp: if has_warps { 32 } else { 1 },
            compute_units: device.max_compute_units()?.max(1) as usize,
        })
    }

    /// The shape to try if a kernel cannot run in this one.
    pub(super) fn smaller(self) -> Option<Self> {
        let group = self.group / 2;
        (group > 0).then_some(Self { group, serial: self.serial || group < MIN_GROUP, ..self })
    }

    pub(crate) fn is_serial(self) -> bool {
        self.serial
    }

    /// For a kernel whose work-items share nothing. Each group has one tile.
    pub(crate) fn for_map(self, code: &Code) -> Tiling {
        // Four neighbours share a block of random bits.
        let (items, streams) = match self.serial && !code.is_random() {
            true if self.is_long(code) => (1, 1),
            true => (2, 2),
            false => (4, 1),
        };
        Tiling { serial: self.serial, group: self.group, warp: 1, items, streams, max_tiles: 1 }
    }

    /// For kernels that combine the items of these expressions.
    pub(crate) fn for_runs(self, codes: &[&Code]) -> Tiling {
        let is_long = codes.iter().any(|code| self.is_long(code));
        let max_tiles = match codes.iter().map(|code| code.loops()).max().unwrap_or(0) {
            0 if self.serial => 512,
            0 => 64,
            loops => 16usize.div_ceil(loops),
        };
        let streams = if self.serial && !is_long { 4 } else { 1 };
        Tiling { streams, ..self.tiling(if is_long { 4 } else { 16 }, max_tiles) }
    }

    /// For a scan by an operator that `commutes` or not.
    pub(crate) fn for_scan(self, code: &Code, commutes: bool) -> Tiling {
        let tiling = self.for_runs(&[code]);
        // Those kernels make only about four rounds of a loop for each tile.
        let has_few_rounds = self.serial && commutes && !code.has_long_steps();
        if has_few_rounds { Tiling { max_tiles: 8192, ..tiling } } else { tiling }
    }

    /// For a reduction by an operator that `commutes` or not.
    pub(crate) fn for_reduce(self, code: &Code, commutes: bool) -> Tiling {
        let tiling = self.for_scan(code, commutes);
        if self.vectorizes_groups && self.group >= LANES && commutes && code.has_long_steps() {
            let max_tiles = tiling.max_tiles.div_ceil(8);
            return Tiling { group: LANES, items: 16, max_tiles, ..tiling };
        }
        tiling
    }

    /// For a sort of keys and values of these sizes. Its runs are as long as the tiling allows.
    pub(crate) fn for_sort(self, key_size: usize, value_size: usize) -> Tiling {
        if self.serial {
            // A whole run is held in local memory, of which some drivers reserve twice as much.
            let fitting = self.local_memory / 2 / (key_size + value_size);
            return self.tiling(1, fitting.clamp(1, 1 << 14));
        }
        let size = key_size.max(value_size);
        // Short runs are fastest, since groups that run together then write next to each other.
        // But each run takes 2 KiB for its counts.
        let items = if self.warp > 1 && size <= 4 { 32 } else { 16 };
        self.tiling(items, ((32 << 10) / (self.group * items * size)).max(1))
    }

    /// Whether a kernel should have few copies of `code`.
    fn is_long(self, code: &Code) -> bool {
        // A CPU's compiler is the slower by far on long code.
        code.has_long_steps() || code.steps().count() > if self.serial { 16 } else { 40 }
    }

    fn tiling(self, items: usize, max_tiles: usize) -> Tiling {
        let (group, warp) = if self.serial { (1, 1) } else { (self.group, self.warp) };
        Tiling { serial: self.serial, group, warp, items, streams: 1, max_tiles }
    }

    /// Divides `len` elements for a kernel that only reads them, with enough runs to fill the device.
    pub(crate) fn long_runs(self, tiling: Tiling, len: usize) -> Runs {
        self.runs(tiling, len, 8)
    }

    /// Divides `len` elements for two kernels. With many short runs, the second one starts on what
    /// the first has left in the cache.
    pub(crate) fn short_runs(self, tiling: Tiling, len: usize) -> Runs {
        self.runs(tiling, len, 64)
    }

    fn runs(self, tiling: Tiling, len: usize, per_compute_unit: usize) -> Runs {
        let tiles = len.div_ceil(tiling.tile());
        // A few tiles take one group less time than a second kernel takes to start.
        if tiles <= 4 {
            return tiling.longest_runs(len);
        }
        let tiles_per_run = match self.serial {
            true => tiles.div_ceil(self.compute_units * 8).max(512),
            false => tiles.div_ceil(self.compute_units * per_compute_unit),
        };
        tiling.runs(len, tiles_per_run)
    }
}

impl Tiling {
    /// The elements in a tile.
    pub(crate) fn tile(self) -> usize {
        self.group * self.items
    }

    /// How many totals `runs` are reduced to. On a CPU, each work-item leaves its own.
    pub(crate) fn totals(self, runs: Runs) -> usize {
        runs.count * if self.serial { self.group } else { 1 }
    }

    /// Whether each group should add up the totals of the runs before it, rather than have another
    /// kernel scan them.
    pub(crate) fn adds_up(self, runs: Runs) -> bool {
        runs.count <= (8 * self.group).max(64).min(self.max_tiles * self.tile())
    }

    /// How many runs to reduce and then scan at a time. A CPU reads a batch again from its cache, but
    /// each run then adds up the totals of all before it, so there must not be too many.
    pub(crate) fn runs_per_batch(self, runs: Runs, shape: Shape) -> usize {
        let cached = ((2 << 20) / runs.len).max(4 * shape.compute_units);
        let is_batched = self.serial && runs.count <= self.max_tiles.min(1024);
        if is_batched { cached.min(runs.count) } else { runs.count }
    }

    pub(crate) fn longest_runs(self, len: usize) -> Runs {
        self.runs(len, self.max_tiles)
    }

    fn runs(self, len: usize, tiles_per_run: usize) -> Runs {
        let run_len = tiles_per_run.min(self.max_tiles) * self.tile();
        Runs { count: len.div_ceil(run_len).max(1), len: run_len }
    }
}
