//! Kernels, and the checks of their arguments and ranges.
//!
//! A launch picks a kernel object in [`variants`], checks and sets its arguments in [`binding`],
//! and checks its local memory and range in [`limits`] and [`work_size`].

mod arg;
mod args;
mod binding;
mod cache;
mod check;
mod description;
mod indirect;
mod limits;
mod opaque;
mod signature;
mod split;
mod suggest;
mod temporaries;
mod variants;
mod work_size;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

pub(crate) use self::{
    arg::memory_args,
    args::{Forms, lone_args},
    binding::LaunchResources,
    cache::{KernelCache, create_kernel},
    opaque::Opaque,
    signature::ParameterInfo,
    temporaries::Temporary,
};
pub use self::{
    arg::{Arg, KernelArg, Local, Null},
    args::{ArgList, KernelArgs},
};
use self::{
    binding::ArgCache,
    signature::{Parameter, Signature},
    variants::Variants,
    work_size::KernelLimits,
};
use crate::{
    base::{Error, ErrorCode, ErrorKind, Mutex, Result, rank, sys, try_map},
    driver::{self, eq_by_handle, info, take_over},
    objects::{Context, Program},
    runtime::Owned,
};

/// A function of a [`Program`] that a queue can [`launch`](crate::Queue::launch).
///
/// It holds no arguments between launches, so any number of threads can share it. Clones refer to
/// the same kernel.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let source = "kernel void count(global int *x, int by) { x[get_global_id(0)] = by * get_global_id(0); }";
/// let count = queue.context().build(source)?.kernel("count")?;
/// assert_eq!(count.signature(), "count(global int* x, int by)");
/// let mut x = queue.zeros::<i32>(3)?;
/// // SAFETY: one work-item for each element of `x`.
/// unsafe { queue.launch(&count, x.len(), (&mut x, 10))? };
/// assert_eq!(queue.download(&x)?, [0, 10, 20]);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_kernel")]
#[doc(alias = "clReleaseKernel")]
#[derive(Clone)]
pub struct Kernel {
    object: Arc<KernelObject>,
    program: Program,
}

/// One of the driver's kernel objects. Its program caches it, so it cannot hold the program.
struct KernelObject {
    handle: Owned<sys::_cl_kernel>,
    metadata: Arc<Metadata>,
    /// Locked from setting the first argument until the launch is enqueued.
    args: Mutex<ArgCache, { rank::ARGUMENTS }>,
    /// Code outside `cl` has the handle, and may have set arguments that `args` does not know of.
    is_exposed: AtomicBool,
    variants: Variants,
}

/// What is read once about a kernel function, and shared by all its objects.
struct Metadata {
    signature: Signature,
    /// For each device that the program is built for.
    limits: Vec<KernelLimits>,
}

impl KernelObject {
    fn new(handle: Owned<sys::_cl_kernel>, metadata: Arc<Metadata>) -> Arc<Self> {
        let args = Mutex::new(ArgCache::new(metadata.signature.parameters.len()));
        let (is_exposed, variants) = Default::default();
        Arc::new(Self { handle, metadata, args, is_exposed, variants })
    }
}

impl Metadata {
    /// `kernel` must have no arguments set, since those would count towards its local memory.
    fn read(kernel: &Owned<sys::_cl_kernel>, program: &Program, name: &str) -> Result<Arc<Self>> {
        let signature = Signature::read(kernel, program, name)?;
        let read_limits = |device| KernelLimits::read(kernel, program, device);
        let limits = try_map(program.devices(), read_limits)?;
        Ok(Arc::new(Self { signature, limits }))
    }
}

impl Kernel {
    /// The function's name.
    #[doc(alias = "CL_KERNEL_FUNCTION_NAME")]
    #[must_use]
    #[inline]
    pub fn name(&self) -> &str {
        &self.metadata().signature.name
    }

    /// The function's name and parameters, with `?` for those that the driver does not describe.
    #[must_use]
    pub fn signature(&self) -> String {
        self.metadata().signature.to_string()
    }

    /// The program that the kernel is from.
    #[doc(alias = "CL_KERNEL_PROGRAM")]
    #[must_use]
    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The kernel's context.
    #[doc(alias = "CL_KERNEL_CONTEXT")]
    #[must_use]
    #[inline]
    pub fn context(&self) -> &Context {
        self.program.context()
    }

    /// The same function as a separate object of the driver.
    ///
    /// Launches of one kernel take turns at setting its arguments. Those of a duplicate do not wait
    /// for the original's.
    #[doc(alias = "clCloneKernel")]
    pub fn duplicate(&self) -> Result<Self> {
        let handle = create_kernel(&self.program, self.name())?;
        let object = KernelObject::new(handle, Arc::clone(&self.object.metadata));
        Ok(Self { object, program: self.program.clone() })
    }

    /// The handle. It stays valid while this kernel lives. Setting its arguments is not safe while
    /// another thread launches it.
    ///
    /// This turns off a fast path for good: every later launch of this kernel sets all of its
    /// arguments, and not only those that changed. To spare the kernel that, take the handle of a
    /// [`duplicate`](Self::duplicate).
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_kernel {
        self.object.is_exposed.store(true, Ordering::Relaxed);
        self.raw()
    }

    /// Takes over the caller's reference to a kernel. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_kernel) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a kernel with its present owner, who must still hold its program on some drivers.
    ///
    /// # Safety
    /// `raw` is a valid kernel from the loaded library. No other owner, be it a `Kernel`, sets its
    /// arguments or launches it at the same time as the result does.
    #[doc(alias = "clRetainKernel")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_kernel) -> Result<Self> {
        // SAFETY: the caller promises a valid handle, and each query gives the type it is read as.
        let (program, name, handle) = unsafe {
            let program: Program = driver::get_kernel_info(raw, sys::CL_KERNEL_PROGRAM)
                .map_err(explain_released_program)?;
            let name: String = driver::get_kernel_info(raw, sys::CL_KERNEL_FUNCTION_NAME)?;
            let handle = Owned::retain(raw, program.context().state())?;
            (program, name, handle)
        };
        let metadata = Metadata::read(&create_kernel(&program, &name)?, &program, &name)?;
        let object = KernelObject::new(handle, metadata);
        object.is_exposed.store(true, Ordering::Relaxed);
        Ok(Self { object, program })
    }

    #[inline]
    fn metadata(&self) -> &Metadata {
        &self.object.metadata
    }

    #[inline]
    fn parameters(&self) -> &[Parameter] {
        &self.metadata().signature.parameters
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_kernel {
        self.object.handle.raw()
    }
}

/// Some drivers forget a program at its last release, although its kernels live on.
fn explain_released_program(error: Error) -> Error {
    if error.code() != Some(ErrorCode::INVALID_PROGRAM) {
        return error;
    }
    error.explain(ErrorKind::InvalidInput, "adopt a kernel before its program is released")
}

info::handle_reply!(Kernel: sys::cl_kernel);

eq_by_handle!(Kernel);

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.metadata().signature)
    }
}
