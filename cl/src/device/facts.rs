//! The limits and habits of a device that checks and fast paths need, read once.

use super::{Handle, ask};
use crate::{Platform, Result, Version, error::optional, flags::DeviceType};

#[derive(Debug)]
pub(crate) struct Facts {
    pub(crate) name: String,
    pub(crate) kind: DeviceType,
    pub(crate) max_alloc: u64,
    pub(crate) global_mem: u64,
    pub(crate) local_mem: u64,
    /// In bytes, and never zero.
    pub(crate) base_align: usize,
    pub(crate) max_work_group: usize,
    pub(crate) max_work_items: [usize; 3],
    pub(crate) address_bits: u32,
    pub(crate) non_uniform_groups: bool,
    pub(crate) images: bool,
    /// Its memory is not the host's.
    pub(crate) discrete: bool,
    /// The driver's own waits burn a core.
    pub(crate) wait_spins: bool,
    /// A kernel's argument that was once a pointer makes every launch fail after it is given a buffer.
    pub(crate) pointer_arguments_stick: bool,
    /// A map is the buffer's own memory, and costs nothing.
    pub(crate) maps_in_place: bool,
    /// A copy whose size is no multiple of four takes a hundred times as long.
    pub(crate) copies_odd_sizes_slowly: bool,
    /// A command on a buffer crashes if another thread frees one of its sub-buffers meanwhile.
    pub(crate) races_with_sub_buffers: bool,
    /// `clFlush` runs the queue to its end.
    pub(crate) flush_blocks: bool,
    /// `clFinish` waits only for commands that have not been flushed.
    pub(crate) finish_skips_flushed: bool,
    /// An out-of-order queue crashes or hangs in its next `clFinish` once a command there has failed.
    pub(crate) failure_breaks_out_of_order: bool,
    /// An unmap is refused until its map has run.
    pub(crate) refuses_early_unmaps: bool,
    /// Build options are split at spaces even between quotes.
    pub(crate) splits_quoted_options: bool,
    /// Building is slow each time, and asking for the binary is quick.
    pub(crate) caching_pays: bool,
    /// A program of built-in kernels must be built.
    pub(crate) builds_built_ins: bool,
    /// Recording a launch with a sampler in a command buffer corrupts memory.
    #[cfg(feature = "beta")]
    pub(crate) cannot_record_samplers: bool,
    /// The linker, too, must be told to keep kernels' signatures.
    pub(crate) link_drops_signatures: bool,
    /// A kernel with no parameters does not build if signatures are kept.
    pub(crate) empty_signatures_fail: bool,
    /// A rect's bounds are checked in whole slices, unless its origin is one offset in bytes.
    pub(crate) wants_flat_origins: bool,
    /// A copy between a 1D array and another kind of image is refused, or writes out of bounds.
    pub(crate) mixes_up_layers_and_rows: bool,
    /// Only a 1D array's first layer can be copied to or from a buffer.
    pub(crate) copies_only_first_layer: bool,
    /// `CL_CONTEXT_INTEROP_USER_SYNC` is refused where there is no other API to synchronize with.
    pub(crate) refuses_lone_user_sync: bool,
    /// Its queues do not keep their sub-device alive, yet use it when its own threads free them.
    pub(crate) uses_released_sub_devices: bool,
    /// A thread of the driver's that is the last to let go of an out-of-order queue waits for itself
    /// for ever. `clFinish` waits for those threads, and a marker does not.
    pub(crate) late_release_hangs: bool,
}

impl Facts {
    pub(super) fn read(device: &Handle, platform: Platform, version: Version) -> Result<Self> {
        let name: String = ask!(device, CL_DEVICE_NAME)?;
        let kind: DeviceType = ask!(device, CL_DEVICE_TYPE)?;
        let base_align_bits: u32 = ask!(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN)?;
        let work_items: Vec<usize> = ask!(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let driver = platform.label();
        let nvidia = driver.starts_with("NVIDIA");
        let intel_cpu = driver == "Intel(R) OpenCL";
        let pocl = driver == "Portable Computing Language";
        let old_pocl = pocl && {
            let release: String = ask!(device, CL_DRIVER_VERSION)?;
            Version::from_version_string(&release) < Some(Version::new(7, 0, 0))
        };
        Ok(Self {
            name: name.trim().into(),
            kind,
            max_alloc: ask!(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            global_mem: ask!(device, CL_DEVICE_GLOBAL_MEM_SIZE)?,
            local_mem: ask!(device, CL_DEVICE_LOCAL_MEM_SIZE)?,
            base_align: (base_align_bits as usize / 8).max(1),
            max_work_group: ask!(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_work_items: [0, 1, 2].map(|axis| work_items.get(axis).copied().unwrap_or(1)),
            address_bits: ask!(device, CL_DEVICE_ADDRESS_BITS)?,
            non_uniform_groups: match version.major() {
                ..=1 => false,
                2 => true,
                3.. => {
                    optional(ask!(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT))? == Some(true)
                }
            },
            images: ask!(device, CL_DEVICE_IMAGE_SUPPORT)?,
            discrete: !kind.contains(DeviceType::CPU)
                && optional(ask!(device, CL_DEVICE_HOST_UNIFIED_MEMORY))? != Some(true),
            wait_spins: nvidia,
            pointer_arguments_stick: nvidia,
            maps_in_place: (pocl || intel_cpu) && kind == DeviceType::CPU,
            copies_odd_sizes_slowly: intel_cpu,
            races_with_sub_buffers: pocl && !old_pocl,
            finish_skips_flushed: driver == "rusticl",
            failure_breaks_out_of_order: intel_cpu,
            refuses_early_unmaps: driver == "rusticl",
            flush_blocks: driver == "Oclgrind",
            splits_quoted_options: old_pocl || ["Oclgrind", "rusticl"].contains(&driver),
            // PoCL, rusticl and NVIDIA have caches of their own, and PoCL takes seconds to give a binary.
            caching_pays: intel_cpu,
            builds_built_ins: pocl,
            #[cfg(feature = "beta")]
            cannot_record_samplers: pocl,
            link_drops_signatures: pocl,
            empty_signatures_fail: nvidia,
            wants_flat_origins: nvidia,
            mixes_up_layers_and_rows: nvidia || driver == "rusticl",
            copies_only_first_layer: nvidia,
            refuses_lone_user_sync: nvidia,
            uses_released_sub_devices: pocl,
            late_release_hangs: intel_cpu,
        })
    }
}
