//! Rust closures as kernels.

use std::{cell::Cell, ffi::c_void, ptr, sync::Arc};

use bytemuck::Pod;

use super::Command;
use crate::{
    base::{Error, ErrorKind, Mutex, Result, bail, debug_as, format_err, sys, try_map},
    driver,
    objects::{Event, MemObject},
    runtime::{Address, ContextState, Label, MemoryUse, Submission, Work, threads},
};

type Body = Box<dyn FnOnce(&NativeArgs) -> Result<()> + Send>;

/// The command that [`native`] makes.
#[must_use = "a command does nothing until it is enqueued"]
pub struct Native<'a> {
    body: Body,
    buffers: Vec<MemoryUse<'a>>,
}

/// Runs `body` as a kernel, on a device that [can](crate::Device::execution_capabilities).
///
/// If it returns an error or panics, the command has failed, which [poisons](crate::Context) the
/// context.
///
/// ```no_run
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.upload(&[3, 1, 2])?;
/// // SAFETY: the closure calls no OpenCL.
/// let sort = unsafe { cmd::native(|args| Ok(args.get_mut::<i32>(0)?.sort())) };
/// queue.submit(sort.arg(&mut buffer))?;
/// assert_eq!(queue.download(&buffer)?, [1, 2, 3]);
/// # Ok::<(), cl::Error>(())
/// ```
///
/// # Safety
/// `body` runs on the driver's thread, so it must not call OpenCL, not even by dropping an object.
/// It reads nothing from [write-only](crate::KernelAccess::WriteOnly) memory.
#[doc(alias = "clEnqueueNativeKernel")]
pub unsafe fn native<'a>(
    body: impl FnOnce(&NativeArgs) -> Result<()> + Send + 'static,
) -> Native<'a> {
    Native { body: Box::new(body), buffers: Vec::new() }
}

impl<'a> Native<'a> {
    /// Adds a buffer, or a view of one, that the closure reads (`&`) or writes (`&mut`).
    pub fn arg(mut self, buffer: impl Into<MemoryUse<'a>>) -> Self {
        self.buffers.push(buffer.into());
        self
    }
}

/// The memory of a [`native`] kernel, in the order of [`Native::arg`].
#[derive(Debug)]
pub struct NativeArgs(Vec<NativeArg>);

#[derive(Debug)]
struct NativeArg {
    bytes: *mut [u8],
    writable: bool,
    borrow: Cell<Borrow>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Borrow {
    No,
    Shared,
    Exclusive,
}

impl NativeArgs {
    /// The elements of an argument.
    pub fn get<T: Pod>(&self, index: usize) -> Result<&[T]> {
        // SAFETY: the memory is the kernel's while it runs, and `borrow` allows no `&mut` beside this.
        bytemuck::try_cast_slice(unsafe { &*self.borrow(index, Borrow::Shared)? })
            .map_err(bad_cast::<T>)
    }

    /// The elements of an argument that was passed as `&mut`. Each can be had once.
    #[expect(clippy::mut_from_ref, reason = "`borrow` gives each slice out once")]
    pub fn get_mut<T: Pod>(&self, index: usize) -> Result<&mut [T]> {
        // SAFETY: the memory is the kernel's while it runs, and `borrow` allows nothing beside this.
        let bytes = unsafe { &mut *self.borrow(index, Borrow::Exclusive)? };
        bytemuck::try_cast_slice_mut(bytes).map_err(bad_cast::<T>)
    }

    #[inline]
    fn borrow(&self, index: usize, how: Borrow) -> Result<*mut [u8]> {
        let allows = |held| held == Borrow::No || (held, how) == (Borrow::Shared, Borrow::Shared);
        let problem = match self.0.get(index) {
            None => "was not passed",
            Some(arg) if how == Borrow::Exclusive && !arg.writable => {
                "was passed as `&`, not `&mut`"
            }
            Some(arg) if allows(arg.borrow.get()) => {
                arg.borrow.set(how);
                return Ok(arg.bytes);
            }
            Some(_) => "is already borrowed",
        };
        bail!(Argument, "argument {index} {problem}")
    }
}

fn bad_cast<T>(error: bytemuck::PodCastError) -> Error {
    format_err!(Argument, "an argument is no slice of `{}`: {error}", std::any::type_name::<T>())
}

/// What the driver's thread needs. The context keeps it until the command has ended.
struct Job {
    body: Mutex<Option<Body>>,
    /// The offset and size of each argument, and whether it is writable.
    ranges: Vec<(usize, usize, bool)>,
    context: Arc<ContextState>,
}

/// # Safety
/// `block` holds a pointer to a live `Job`, then one to the memory of each of its arguments.
#[inline]
unsafe extern "system" fn run(block: *mut c_void) {
    // SAFETY: the caller's promise. The driver's copy of the block may be unaligned.
    let word = |index| unsafe { block.cast::<*mut u8>().add(index).read_unaligned() };
    // SAFETY: the caller's promise.
    let job = unsafe { &*word(0).cast::<Job>() };
    let args = job.ranges.iter().enumerate().map(|(index, &(offset, bytes, writable))| {
        let start = if bytes == 0 {
            // Aligned for any element.
            ptr::without_provenance_mut(128)
        } else {
            word(1 + index).wrapping_add(offset)
        };
        NativeArg {
            bytes: ptr::slice_from_raw_parts_mut(start, bytes),
            writable,
            borrow: Cell::new(Borrow::No),
        }
    });
    let (args, body) = (NativeArgs(args.collect()), job.body.lock().take());
    let mut outcome = Err(format_err!(CommandFailed, "it panicked"));
    threads::contain(|| outcome = body.map_or(Ok(()), |body| body(&args)));
    if let Err(error) = outcome {
        job.context.poison(error.explain(ErrorKind::CommandFailed, "a native kernel failed"));
    }
}

impl Command for Native<'_> {
    type Output = Event;

    #[inline]
    fn issue(mut self, submission: &mut Submission<'_>) -> Result<()> {
        let queue = submission.queue();
        let kinds = queue.device.execution_capabilities()?.bits();
        queue
            .support()
            .require_feature(kinds & sys::CL_EXEC_NATIVE_KERNEL != 0, "native kernels")?;
        let objects = try_map(&self.buffers, object_of)?;
        let range = |memory: &MemoryUse<'_>| (memory.span.offset, memory.span.bytes, memory.writes);
        let job = Arc::new(Job {
            body: Mutex::new(Some(self.body)),
            ranges: self.buffers.iter().map(range).collect(),
            context: Arc::clone(queue.context()),
        });
        // The driver copies this block for `run`, and replaces each handle in it by a pointer to
        // that buffer's memory. `places` tells it where the handles are.
        let mut block: Vec<*const c_void> = vec![Arc::as_ptr(&job).cast()];
        block.extend(objects.iter().map(|object| object.cast_const().cast()));
        let (start, size) = (block.as_mut_ptr(), size_of_val(&block[..]));
        let mut places: Vec<_> =
            (1..block.len()).map(|i| start.wrapping_add(i).cast_const().cast()).collect();
        let (count, list, places) = match objects.len() {
            0 => (0, ptr::null(), ptr::null_mut()),
            count => (count as u32, objects.as_ptr(), places.as_mut_ptr()),
        };

        queue.context.in_flight.expect_waits_for_host();
        submission.keep_event();
        // SAFETY: the device has the call. It copies the block, with a pointer in each place.
        submission.step(&mut self.buffers, Label::new("native kernel"), &mut |at| unsafe {
            driver::enqueue_native_kernel(at, Some(run), start.cast(), size, count, list, places)
        })?;
        queue.context.in_flight.release_after(Work::of(&submission.event()?), 0, job);
        Ok(())
    }
}

#[inline]
fn object_of(memory: &MemoryUse<'_>) -> Result<sys::cl_mem> {
    let allocation = memory.span.allocation;
    let object = MemObject::of(Arc::clone(allocation));
    if !matches!(allocation.address, Address::Object(..))
        || object.mem_type()?.raw() != sys::CL_MEM_OBJECT_BUFFER
    {
        bail!(Argument, "a native kernel takes only buffers");
    }
    allocation.check_kernel_access(memory.writes, !memory.writes).map_err(|error| {
        error.explain(ErrorKind::Access, "a native kernel cannot take this buffer")
    })?;
    Ok(object.raw())
}

debug_as!(Native<'_>, |native| { buffers: native.buffers });
