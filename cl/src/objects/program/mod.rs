//! Programs.
//!
//! A [`ProgramBuilder`] holds what the user asked for. `build` checks it and picks the steps, and
//! `source` makes one text of its strings and files. `target` and `object` make the driver's calls,
//! `probe` learns what the source's types are, and `cache` saves the result for the next process.
//! `reading` judges by the text what its kernels may do.

mod build;
mod builder;
mod built_in;
mod cache;
mod define;
mod object;
mod options;
mod probe;
mod reading;
#[cfg(feature = "macros")]
mod shared;
mod source;
mod target;

use std::sync::{Arc, OnceLock};

pub use builder::ProgramBuilder;
use cache::SavedKernel;
use object::ProgramObject;
pub(crate) use probe::NamedType;
use reading::Reading;

use crate::{
    base::{BuildLog, Result, bail, debug_as, sys, try_map},
    device::Device,
    driver::{eq_by_handle, info, take_over},
    objects::{Context, Kernel, KernelCache},
};

/// Code that is built and ready to give kernels. Clones refer to the same program.
///
/// ```
/// # let queue = cl::Queue::auto()?;
/// let program = queue.context().build("kernel void clear(global int *x) { *x = 0; }")?;
/// assert_eq!(program.kernel_names()?, ["clear"]);
/// let clear = program.kernel("clear")?;
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_program", alias = "clReleaseProgram")]
#[derive(Clone)]
pub struct Program {
    inner: Arc<Inner>,
}

struct Inner {
    kernels: KernelCache,
    object: ProgramObject,
    provenance: Provenance,
    types: OnceLock<Vec<NamedType>>,
    reading: OnceLock<Reading>,
}

/// What is known of how a program was made. The driver cannot tell for a cached binary.
struct Provenance {
    source: Option<String>,
    /// What the options add to `source`, if the program has no code but those.
    option_code: Option<Vec<String>>,
    non_uniform_groups: bool,
    /// Only a program from the cache has these.
    kernels: Option<Vec<SavedKernel>>,
}

impl Provenance {
    const UNKNOWN: Self =
        Self { source: None, option_code: None, non_uniform_groups: true, kernels: None };
}

/// A program's code for one device, in the driver's own form.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binary {
    /// The device that it is for.
    pub device: Device,
    /// What [`ProgramBuilder::binary`] takes.
    pub bytes: Vec<u8>,
}

impl Program {
    fn new(object: ProgramObject, provenance: Provenance) -> Self {
        let (kernels, types, reading) = Default::default();
        Self { inner: Arc::new(Inner { kernels, object, provenance, types, reading }) }
    }

    /// The kernel of this name. Asking again is cheap.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        KernelCache::get(&self.inner.kernels, self, name)
    }

    /// All of the program's kernels.
    #[doc(alias = "clCreateKernelsInProgram")]
    #[inline]
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        try_map(&self.kernel_names()?, |name| self.kernel(name))
    }

    /// The names of the program's kernels.
    #[doc(alias = "CL_PROGRAM_KERNEL_NAMES")]
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let mut names = self.inner.object.kernel_names()?;
        names.retain(|name| !probe::is_probe(name));
        Ok(names)
    }

    /// How many kernels the program has.
    #[doc(alias = "CL_PROGRAM_NUM_KERNELS")]
    pub fn num_kernels(&self) -> Result<usize> {
        Ok(self.kernel_names()?.len())
    }

    /// The context that the program belongs to.
    #[doc(alias = "CL_PROGRAM_CONTEXT")]
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.inner.object.context
    }

    /// The devices that the program is built for.
    #[doc(alias = "CL_PROGRAM_DEVICES")]
    #[must_use]
    pub fn devices(&self) -> &[Device] {
        &self.inner.object.devices
    }

    /// What the compiler and linker said for each of [`devices`](Self::devices): the warnings.
    #[doc(alias = "CL_PROGRAM_BUILD_LOG", alias = "warnings")]
    #[must_use]
    pub fn build_logs(&self) -> &[BuildLog] {
        &self.inner.object.logs
    }

    /// The text that was compiled, with its defines and includes. It is empty if there was none.
    #[doc(alias = "CL_PROGRAM_SOURCE")]
    pub fn source(&self) -> Result<String> {
        self.inner.provenance.source.clone().map_or_else(|| self.inner.object.source(), Ok)
    }

    /// The code for each device, to save and load with [`ProgramBuilder::binary`].
    ///
    /// On PoCL this takes seconds, since it compiles every kernel to its end.
    #[doc(alias = "CL_PROGRAM_BINARIES")]
    pub fn binaries(&self) -> Result<Vec<Binary>> {
        self.inner.object.binaries()
    }

    /// Whether the program came from this crate's binary cache, and not from the compiler.
    #[must_use]
    pub fn is_from_cache(&self) -> bool {
        self.inner.provenance.kernels.is_some()
    }

    /// The handle. It stays valid while this program lives, and must not be built again.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_program {
        self.raw()
    }

    /// Takes over the caller's reference to a built program. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_program) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a built program with its present owner. One that is not built is an error.
    ///
    /// # Safety
    /// `raw` is a valid program from the loaded library, and is not built again.
    #[doc(alias = "clRetainProgram")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_program) -> Result<Self> {
        // SAFETY: the caller's promise.
        let object = unsafe { ProgramObject::retain(raw) }?;
        if object.devices.is_empty() {
            bail!(
                InvalidInput,
                "the program is not built for any device: call clBuildProgram first"
            );
        }
        Ok(Self::new(object, Provenance::UNKNOWN))
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_program {
        self.inner.object.raw()
    }

    /// What the binary cache saved of a kernel, since a driver may report nothing for a binary.
    pub(crate) fn saved_kernel(&self, name: &str) -> Option<&SavedKernel> {
        self.inner.provenance.kernels.as_ref()?.iter().find(|kernel| kernel.name == name)
    }

    /// False only if it is known that each local size must divide the global size.
    pub(crate) fn allows_non_uniform_groups(&self) -> bool {
        self.inner.provenance.non_uniform_groups
    }
}

info::handle_reply!(Program: sys::cl_program);

eq_by_handle!(Program);

debug_as!(Program, |program| { raw: program.raw(), devices: program.devices() });

/// A compiled object or a library, to [`link`](ProgramBuilder::link) into programs.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// # let context = queue.context();
/// let twice = "uint twice(uint x) { return 2 * x; }";
/// let library = Program::builder(context).source(twice).library()?;
/// let program = Program::builder(context)
///     .source("uint twice(uint); kernel void run(global uint *x) { *x = twice(*x); }")
///     .link(&library)
///     .build()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Linkable(Arc<ProgramObject>);

impl Linkable {
    /// The context that it belongs to.
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// What the compiler and linker said for each device.
    #[must_use]
    pub fn build_logs(&self) -> &[BuildLog] {
        &self.0.logs
    }

    /// The code for each device, to save and load with [`ProgramBuilder::binary`].
    pub fn binaries(&self) -> Result<Vec<Binary>> {
        self.0.binaries()
    }

    /// The handle. It stays valid while this lives, and must not be built again.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_program {
        self.0.raw()
    }

    /// Takes over the caller's reference. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_program) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a compiled object or a library with its present owner.
    ///
    /// # Safety
    /// `raw` is a valid program from the loaded library, and is not built again.
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_program) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(Arc::new(unsafe { ProgramObject::retain(raw) }?)))
    }
}
