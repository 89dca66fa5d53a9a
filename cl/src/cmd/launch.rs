//! Running a kernel.

use std::marker::PhantomData;

use super::{
    Recordable, Sink,
    copy::{copy_parts, copy_step},
};
use crate::{
    base::{Error, ErrorKind, IntoNdRange, NdRange, Result, bail},
    driver::Raw,
    objects::{Arg, Forms, Kernel, KernelArgs, LaunchResources, Queue, Temporary},
    runtime::{Label, MemoryUse, Role, Step},
};

/// The command that [`launch`] and [`task`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Launch<'a, A, F = Forms> {
    kernel: &'a Kernel,
    range: NdRange,
    args: A,
    form: PhantomData<fn() -> F>,
    options: LaunchOptions<'a>,
}

#[derive(Debug, Default)]
struct LaunchOptions<'a> {
    indirect: Vec<MemoryUse<'a>>,
    excludes_host: bool,
}

/// Runs `kernel` once for each work-item of `range`.
///
/// Put `unsafe` around the call that takes the command. A block around this call alone would end
/// the life of any temporary that the command borrows.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let program = queue.context().build("kernel void one(global int *x) { *x = 1; }")?;
/// let mut x = queue.zeros::<i32>(1)?;
/// // SAFETY: one work-item, which writes the one element.
/// let done = unsafe { queue.enqueue(cmd::launch(&program.kernel("one")?, 1, &mut x))? };
/// done.wait()?;
/// assert_eq!(queue.download(&x)?, [1]);
/// # Ok::<(), cl::Error>(())
/// ```
///
/// # Safety
/// As for [`Queue::launch`], each time that the command runs.
#[inline]
pub unsafe fn launch<A: KernelArgs<F>, F>(
    kernel: &Kernel,
    range: impl IntoNdRange,
    args: A,
) -> Launch<'_, A, F> {
    Launch {
        kernel,
        range: range.into(),
        args,
        form: PhantomData,
        options: LaunchOptions::default(),
    }
}

/// Runs `kernel` as one work-item.
///
/// # Safety
/// As for [`Queue::launch`], each time that the command runs.
#[doc(alias = "clEnqueueTask")]
pub unsafe fn task<A: KernelArgs<F>, F>(kernel: &Kernel, args: A) -> Launch<'_, A, F> {
    // SAFETY: the caller's promises.
    unsafe { launch(kernel, NdRange::new(1).local(1), args) }
}

impl<'a, A, F> Launch<'a, A, F> {
    /// Lists memory that the kernel reaches through a pointer stored in other memory: `&` if it only
    /// reads there, else `&mut`. It is ordered and checked like an argument.
    #[doc(alias = "clSetKernelExecInfo")]
    pub fn indirect(mut self, memory: impl Into<MemoryUse<'a>>) -> Self {
        self.options.indirect.push(memory.into());
        self
    }

    /// Refuses the launch if it is given [`AtomicSvm`](crate::svm::AtomicSvm), which safe code can
    /// change while kernels run. A safe function that launches on its caller's memory needs this.
    #[inline]
    pub fn excluding_host(mut self) -> Self {
        self.options.excludes_host = true;
        self
    }
}

impl<A: KernelArgs<F>, F> Recordable for Launch<'_, A, F> {
    #[inline]
    fn lower(mut self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let Self { kernel, range, args, options, .. } = &mut self;
        args.with_args(|args| check_and_launch(sink, kernel, range, args, options, &[]))
    }
}

/// The part of a launch that does not depend on the arguments' types, so it is compiled once.
fn check_and_launch<'a>(
    sink: &mut Sink<'_, '_>,
    kernel: &Kernel,
    range: &mut NdRange,
    args: &[Arg<'a>],
    options: &LaunchOptions<'a>,
    temporaries: &'a [Temporary<'a>],
) -> Result<()> {
    let (queue, indirect) = (sink.queue(), &options.indirect[..]);
    // Arguments stay in the driver's kernel object, so a recording needs an object of its own, as
    // do a few kinds of launch.
    let substitute = match sink.private_kernel(kernel)? {
        None => kernel.variant(queue, args, indirect)?,
        for_recording => for_recording,
    };
    let kernel = substitute.as_ref().unwrap_or(kernel);

    let mut resources = LaunchResources::default();
    resources.writes_indirectly = indirect.iter().any(|memory| memory.writes);
    // The driver reads the arguments at the enqueue, so they stay locked until after that.
    let _locked = match kernel.bind_args(queue, args, &mut resources) {
        Ok(locked) => locked,
        Err(error) => return launch_on_temporaries(sink, kernel, range, args, options, error),
    };
    let parts = kernel.split(range, &queue.device);
    kernel.check_launch(&queue.device, range, resources.local_bytes)?;
    if !indirect.is_empty() {
        kernel.list_indirect(queue, indirect)?;
        for memory in indirect {
            resources.uses.push(memory.by(Role::Kernel));
        }
    }
    if options.excludes_host && resources.uses.iter().any(|one| one.allocation().has_atomics()) {
        bail!(
            Access,
            "the kernel {} cannot take `AtomicSvm`, which the host may change while it runs; \
             copy that to `FineSvm` first",
            kernel.name()
        );
    }
    if range.is_empty() {
        return Ok(());
    }
    if let Some(objects) = &resources.objects {
        sink.keep(objects);
    }
    if parts.is_some() || !temporaries.is_empty() {
        let parts = parts.unwrap_or_else(|| vec![*range]);
        return launch_in_steps(sink, kernel, parts, temporaries, &mut resources)
            .map_err(|error| kernel.explain_refusal(&queue.device, range, args, error));
    }
    let step = Step::Launch { kernel: Raw(kernel.raw()), range: *range };
    sink.step(&mut resources.uses, Label::new(kernel.name()), &step)
        .map_err(|error| kernel.explain_refusal(&queue.device, range, args, error))
}

/// If binding failed with `error` at a view that the device cannot address, launches with a
/// temporary for each such view.
#[cold]
fn launch_on_temporaries(
    sink: &mut Sink<'_, '_>,
    kernel: &Kernel,
    range: &mut NdRange,
    args: &[Arg<'_>],
    options: &LaunchOptions<'_>,
    error: Error,
) -> Result<()> {
    if error.kind() != ErrorKind::Misaligned {
        return Err(error);
    }
    let temporaries = kernel.temporaries(&Queue::of(sink.queue()), args, &options.indirect)?;
    if temporaries.is_empty() {
        return Err(error);
    }
    let mut args = args.to_vec();
    for arg in &mut args {
        *arg = arg.or_temporary(&temporaries);
    }
    check_and_launch(sink, kernel, range, &args, options, &temporaries)
}

/// As one command: fills the temporaries, launches the parts of a range that may have been
/// [split](Kernel::split), and copies back what the kernel may have written.
#[inline(never)]
fn launch_in_steps<'a>(
    sink: &mut Sink<'_, '_>,
    kernel: &Kernel,
    parts: Vec<NdRange>,
    temporaries: &'a [Temporary<'a>],
    resources: &mut LaunchResources<'a>,
) -> Result<()> {
    let device = &sink.queue().device;
    let copy = |from, to| copy_parts(from, to, device).map(copy_step);
    let mut steps = vec![];
    for Temporary { buffer, view } in temporaries {
        resources.uses.push(view.by(Role::Kernel));
        resources.uses.push(MemoryUse::write(buffer.allocation.whole()).by(Role::Kernel));
        steps.extend(copy(view.span, buffer.allocation.whole()));
    }
    let copies_in = steps.len();
    for mut range in parts {
        kernel.check_launch(device, &mut range, resources.local_bytes)?;
        steps.push(Step::Launch { kernel: Raw(kernel.raw()), range });
    }
    for Temporary { buffer, view } in temporaries {
        if view.writes {
            steps.extend(copy(buffer.allocation.whole(), view.span));
        }
    }
    sink.steps(&mut resources.uses, Label::new(kernel.name()), &steps, copies_in)
}

/// Running kernels.
impl Queue {
    /// Enqueues `kernel`, to run once for each work-item of `range`: a `usize`, an array of two or
    /// three, or an [`NdRange`].
    ///
    /// `args` is a tuple of [`KernelArg`](crate::KernelArg)s, and is checked against the kernel's
    /// signature. The launch comes after the earlier commands that it shares memory with. It is
    /// refused as swapped if its only `&mut` go to `const` parameters while a writable one gets `&`.
    ///
    /// A range with no local size and no good divisor, such as a prime, is nearly as fast as a
    /// round one if the program's source asks about nothing but `get_global_id`. For other programs,
    /// see [`NdRange::round_up`].
    ///
    /// # Safety
    /// Nothing checks the kernel's code. With this range and these arguments, it
    /// - stays within the bounds of its memory, and has no data races;
    /// - writes nothing through a `const` pointer, or to read-only memory, and reads nothing from
    ///   write-only memory;
    /// - does not both read and write one pipe, and enqueues only on device queues that are alive;
    /// - reaches through stored pointers only what [`Launch::indirect`] lists, and writes only what
    ///   is listed as `&mut`.
    ///
    /// A struct is checked only by its size, and its fields are the kernel's. In a program that was not
    /// built from source alone, a struct, a typedef or a `?` of the [signature](Kernel::signature)
    /// may not be checked at all, and the argument has that parameter's kind and layout.
    #[doc(alias = "clEnqueueNDRangeKernel")]
    #[doc(alias = "clSetKernelArg")]
    #[inline]
    pub unsafe fn launch<F>(
        &self,
        kernel: &Kernel,
        range: impl IntoNdRange,
        args: impl KernelArgs<F>,
    ) -> Result<()> {
        // SAFETY: the caller's promises.
        self.submit(unsafe { launch(kernel, range, args) })
    }
}
