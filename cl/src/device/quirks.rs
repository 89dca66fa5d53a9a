//! The table of drivers' quirks. No other code knows a driver by name.
//!
//! A quirk is a fault or a habit that `cl` acts on, with the drivers that have it. Code asks
//! `device.has(Quirk::…)`. An unknown driver has none, so having none must always be correct.

use super::driver_id::{Backend, Drivers, Family};

const NVIDIA: Drivers = Drivers::all(Family::Nvidia);
const INTEL_CPU: Drivers = Drivers::all(Family::IntelCpu);
const POCL: Drivers = Drivers::all(Family::Pocl);
const LOCAL_POCL: Drivers = POCL.except(Backend::Remote);
const REMOTE_POCL: Drivers = POCL.only(Backend::Remote);
const RUSTICL: Drivers = Drivers::all(Family::Rusticl);
const OCLGRIND: Drivers = Drivers::all(Family::Oclgrind);
// What is known of these comes from their sources and from public reports.
const AMD: Drivers = Drivers::all(Family::Amd);
const APPLE: Drivers = Drivers::all(Family::Apple);
const INTEL_GPU: Drivers = Drivers::all(Family::IntelGpu);
const CLVK: Drivers = Drivers::all(Family::Clvk);

/// One row of the table: the drivers that have the quirk.
#[derive(Clone, Copy)]
pub(crate) struct Quirk(pub(super) &'static [Drivers]);

/// Choosing a device.
impl Quirk {
    /// A kernel's loop silently ends after 65,535 rounds, so `Device::auto` prefers other devices.
    pub(crate) const CUTS_LOOPS_SHORT: Self = Self(&[RUSTICL.only(Backend::Llvmpipe)]);
}

/// Waits, queues and memory.
impl Quirk {
    /// The driver's own waits keep a core busy.
    pub(crate) const WAIT_SPINS: Self = Self(&[NVIDIA, INTEL_GPU]);
    /// A GPU's profiling times count the ticks of a 24 MHz clock instead of nanoseconds.
    pub(crate) const TIMES_ARE_TICKS: Self = Self(&[APPLE.only(Backend::AppleSilicon)]);
    /// Of two maps that start at one address it keeps only one, and aborts at the second unmap.
    pub(crate) const KEEPS_ONE_MAP: Self = Self(&[CLVK]);
    /// Of two maps that start at one address, an unmap frees the older, even before that has run.
    pub(crate) const UNMAPS_OLDEST_MAP: Self = Self(&[POCL]);
    /// On a CPU device, a map is the buffer's own memory and costs nothing.
    pub(crate) const MAPS_IN_PLACE: Self = Self(&[LOCAL_POCL, INTEL_CPU]);
    /// A blocking write to a buffer is copied by all cores.
    pub(crate) const WRITES_ON_ALL_CORES: Self = Self(&[INTEL_CPU]);
    /// A wait for an unmap's event takes several times as long as `clFinish`.
    pub(crate) const WAITS_FOR_UNMAPS_SLOWLY: Self = Self(&[INTEL_CPU]);
    /// A copy whose size is no multiple of four takes a hundred times as long.
    pub(crate) const COPIES_ODD_SIZES_SLOWLY: Self = Self(&[INTEL_CPU]);
    /// A command on a buffer becomes one on each of its sub-buffers. That takes time for each pair of
    /// them, and crashes if another thread frees one meanwhile.
    pub(crate) const SPLITS_COMMANDS_BY_SUB_BUFFER: Self = Self(&[POCL.since(7)]);
    /// On an out-of-order queue a marker waits for all earlier commands, even if it has a wait list.
    pub(crate) const MARKERS_WAIT_FOR_ALL: Self = Self(&[POCL]);
    /// Releasing a sub-buffer crashes while a newer one that overlaps it is alive.
    pub(crate) const RELEASES_NEWEST_SUB_BUFFER_FIRST: Self = Self(&[NVIDIA]);
    /// Between devices that each have their own memory, writes to a sub-buffer can be lost.
    pub(crate) const MOVES_SUB_BUFFERS_WRONGLY: Self = Self(&[POCL]);
    /// After a command has failed, so does every later wait in its context. Commands then need no
    /// event to prove that they ran, which there would add half again to the cost of a launch.
    pub(crate) const FAILS_ALL_LATER_WAITS: Self = Self(&[NVIDIA]);
    /// Two threads that block in waits on out-of-order queues can deadlock.
    pub(crate) const OUT_OF_ORDER_WAITS_DEADLOCK: Self = Self(&[INTEL_CPU]);
    /// A thread that blocks in the driver helps to run kernels, on a stack too small for a group's
    /// private memory.
    pub(crate) const WAITS_OVERFLOW_THE_STACK: Self = Self(&[INTEL_CPU.only(Backend::Wine)]);
    /// Calls must come from one thread at a time.
    pub(crate) const NOT_THREAD_SAFE: Self = Self(&[OCLGRIND]);
    /// A call from a thread whose thread-locals have been destroyed corrupts the heap.
    pub(crate) const NEEDS_THREAD_LOCALS: Self = Self(&[OCLGRIND]);
    /// It checks each access against the buffer's size, so that size must be the one asked for.
    pub(crate) const CHECKS_ACCESSES: Self = Self(&[OCLGRIND]);
    /// It allocates an object's memory at its first command, and crashes if there is none.
    /// `CL_MEM_ALLOC_HOST_PTR` makes it allocate at once, and report that.
    pub(crate) const ALLOCATES_LATE: Self = Self(&[LOCAL_POCL]);
    /// It ends the process if the host cannot allocate an object's memory.
    pub(crate) const ABORTS_OUT_OF_MEMORY: Self = Self(&[OCLGRIND]);
    /// A launch reads its sampler only when it runs, yet does not retain it.
    pub(crate) const DOES_NOT_RETAIN_SAMPLERS: Self = Self(&[POCL]);
    /// A valid migration of USM is refused.
    pub(crate) const REFUSES_USM_MIGRATIONS: Self = Self(&[INTEL_CPU]);
    /// `clFlush` runs the queue to its end.
    pub(crate) const FLUSH_BLOCKS: Self = Self(&[OCLGRIND]);
    /// The device has no thread of its own. A wait runs the commands that are ready, and reports
    /// success even if its own is still held up.
    pub(crate) const WAITS_RETURN_EARLY: Self = Self(&[POCL.only(Backend::Basic)]);
    /// Ending a user event that a command waits on deadlocks.
    pub(crate) const USER_EVENTS_DEADLOCK: Self = Self(&[POCL.before(4).only(Backend::Basic)]);
    /// `clFinish` waits only for commands that have not been flushed.
    pub(crate) const FINISH_SKIPS_FLUSHED: Self = Self(&[RUSTICL]);
    /// Once a command has failed on an out-of-order queue, the next `clFinish` crashes or hangs.
    pub(crate) const FAILURE_BREAKS_OUT_OF_ORDER: Self = Self(&[INTEL_CPU]);
    /// An unmap is refused until its map has run.
    pub(crate) const REFUSES_EARLY_UNMAPS: Self = Self(&[RUSTICL]);
    /// If one of the driver's threads holds the last reference to an out-of-order queue, it waits
    /// for itself for ever. `clFinish` waits for those threads, and a marker does not.
    pub(crate) const LATE_RELEASE_HANGS: Self = Self(&[INTEL_CPU]);
    /// A queue does not retain its sub-device, yet reads it when the driver's threads free the queue.
    pub(crate) const USES_RELEASED_SUB_DEVICES: Self = Self(&[POCL]);
    /// `CL_CONTEXT_INTEROP_USER_SYNC` is refused where there is no other API to synchronize with.
    pub(crate) const REFUSES_LONE_USER_SYNC: Self = Self(&[NVIDIA]);
    /// Recording a launch with a sampler in a command buffer corrupts memory.
    #[cfg(feature = "beta")]
    pub(crate) const CANNOT_RECORD_SAMPLERS: Self = Self(&[POCL]);
}

/// Devices on another machine.
impl Quirk {
    /// Whatever its type, it shares no memory with the host, and pinned memory gains nothing.
    pub(crate) const IS_REMOTE: Self = Self(&[REMOTE_POCL]);
    /// When a connection breaks, commands that were sent neither end nor fail, and calls that make
    /// or release an object hang.
    pub(super) const LOST_DEVICES_HANG: Self = Self(&[REMOTE_POCL]);
    /// A kernel that is given a sub-buffer gets the start of the whole buffer.
    pub(crate) const IGNORES_SUB_BUFFER_ORIGINS: Self = Self(&[REMOTE_POCL]);
    /// A map of memory that moves between devices points into a copy, which is freed meanwhile.
    pub(crate) const FREES_MAPS_OF_MOVED_MEMORY: Self = Self(&[REMOTE_POCL]);
    /// In a transfer or a map, the rows of the host's side are taken to have no gaps between them.
    pub(crate) const IGNORES_HOST_PITCHES: Self = Self(&[REMOTE_POCL]);
    /// It moves an image by an ordinary transfer of one layer. So an array loses its other layers,
    /// and an image that the host may not read or write loses everything.
    pub(crate) const MOVES_IMAGES_WRONGLY: Self = Self(&[REMOTE_POCL]);
    /// More than 2,048 buffers or images at once corrupt the heap.
    pub(crate) const HAS_ROOM_FOR_FEW_OBJECTS: Self = Self(&[REMOTE_POCL]);
    /// Only a kernel's attributes tell the local size that it requires.
    pub(crate) const HIDES_REQUIRED_SIZES: Self = Self(&[REMOTE_POCL]);
    /// Asked for a library, the linker makes an executable, which no later link accepts.
    pub(crate) const CANNOT_MAKE_LIBRARIES: Self = Self(&[REMOTE_POCL]);
    /// Specialization constants are accepted, and keep their defaults.
    pub(crate) const IGNORES_SPECIALIZATION: Self = Self(&[REMOTE_POCL]);
    /// It has no timers, though its platform reports them.
    pub(super) const LACKS_TIMERS: Self = Self(&[REMOTE_POCL]);
}

/// Images and rects.
impl Quirk {
    /// A rect's bounds are checked in whole slices, unless its origin is one offset in bytes.
    pub(crate) const WANTS_FLAT_ORIGINS: Self = Self(&[NVIDIA]);
    /// A copy between a 1D array and another kind of image is refused, or writes out of bounds.
    pub(crate) const MIXES_UP_LAYERS_AND_ROWS: Self = Self(&[NVIDIA, RUSTICL]);
    /// Reading, writing, copying, filling or mapping an image on a sub-device's queue ends the
    /// process. Kernels there can use images.
    pub(crate) const IMAGE_COMMANDS_CRASH_SUB_DEVICES: Self = Self(&[POCL]);
    /// A 1D image over a buffer crashes a kernel, or has wrong pixels.
    pub(crate) const BREAKS_1D_IMAGES_OVER_BUFFERS: Self =
        Self(&[POCL.before(4), RUSTICL.before(23)]);
    /// A map of a 1D array starts at the first layer, whatever its origin.
    pub(crate) const MAPS_FROM_FIRST_LAYER: Self = Self(&[RUSTICL]);
    /// A copy from an image multiplies the buffer's offset by the size of a pixel.
    pub(crate) const SCALES_BUFFER_OFFSETS: Self = Self(&[RUSTICL.since(23)]);
    /// A box is copied as one block, gaps included, if the rows on both sides are as long as the
    /// box is high. That holds for rects, in bytes, and for images over buffers, in pixels.
    pub(crate) const TAKES_HEIGHT_FOR_WIDTH: Self = Self(&[RUSTICL.since(23)]);
    /// A copy within one image is refused if its two regions overlap along any one axis.
    pub(crate) const REFUSES_COPIES_WITHIN_IMAGES: Self = Self(&[AMD]);
    /// Only the first layer of a 1D array can be copied to or from a buffer.
    pub(crate) const COPIES_ONLY_FIRST_LAYER: Self = Self(&[NVIDIA]);
}

/// Kernels.
impl Quirk {
    /// A null pointer is refused as the argument for a buffer.
    pub(crate) const REFUSES_NULL_BUFFERS: Self = Self(&[CLVK]);
    /// Local memory that is no whole number of its parameter's elements aborts, or is cut short.
    pub(crate) const NEEDS_WHOLE_LOCAL_ELEMENTS: Self = Self(&[CLVK]);
    /// Once an argument has been a pointer, every launch that gives it a buffer fails.
    pub(crate) const POINTER_ARGUMENTS_STICK: Self = Self(&[NVIDIA]);
    /// A list of the USM that a kernel reaches is refused, unless the kernel may reach all USM.
    pub(crate) const USM_LISTS_NEED_INDIRECT_ACCESS: Self = Self(&[INTEL_CPU]);
    /// The compiler assumes that a global id fits an `int`, so comparisons with larger ones fail.
    pub(crate) const IDS_HAVE_31_BITS: Self = Self(&[INTEL_CPU]);
    /// A kernel gets each offset, size and count of groups as an `int`. Only ids in the first
    /// dimension can be larger.
    pub(crate) const RANGES_ARE_INTS: Self = Self(&[NVIDIA]);
    /// A global size of 2³² or more in one dimension ends the process, or is cut to 32 bits.
    pub(crate) const SIZES_HAVE_32_BITS: Self = Self(&[RUSTICL, AMD]);
    /// A launch of 2³² work-groups or more skips some, or ends the process.
    pub(crate) const COUNTS_GROUPS_IN_32_BITS: Self = Self(&[POCL, RUSTICL, OCLGRIND]);
    /// It compiles a kernel again for each local size, and would choose a new one for most ranges.
    pub(crate) const COMPILES_FOR_EACH_LOCAL_SIZE: Self = Self(&[POCL]);
    /// On a CPU, the private memory of a whole group is on one thread's stack. Yet the driver
    /// chooses groups of thousands, and does not tell how much private memory a kernel has.
    pub(crate) const GROUPS_OVERFLOW_THE_STACK: Self = Self(&[POCL]);
}

/// Programs.
impl Quirk {
    /// Build options are split at spaces even between quotes.
    pub(crate) const SPLITS_QUOTED_OPTIONS: Self = Self(&[POCL.before(7), RUSTICL, OCLGRIND]);
    /// Building is slow each time, and asking for the binary is quick. The other drivers have
    /// caches of their own, and PoCL takes seconds to give a binary.
    pub(crate) const CACHING_PAYS: Self = Self(&[INTEL_CPU]);
    /// A program of built-in kernels must be built.
    pub(crate) const BUILDS_BUILT_INS: Self = Self(&[POCL]);
    /// The linker, too, must be told to keep kernels' signatures.
    pub(crate) const LINK_DROPS_SIGNATURES: Self = Self(&[POCL]);
    /// A link aborts unless its list of devices is that of each of its inputs.
    pub(crate) const LINKS_ONLY_SAME_DEVICES: Self = Self(&[POCL.before(6)]);
    /// Logs count the lines of the whole text, whatever its `#line` marks say.
    pub(crate) const LOG_IGNORES_LINE_MARKS: Self = Self(&[OCLGRIND, NVIDIA]);
    /// A report of a kernel's fault numbers the line by `#line`, but quotes it from the whole text.
    pub(crate) const REPORTS_QUOTE_WHOLE_TEXT: Self = Self(&[OCLGRIND]);
    /// A kernel with no parameters does not build if signatures are kept.
    pub(crate) const EMPTY_SIGNATURES_FAIL: Self = Self(&[NVIDIA]);
}
