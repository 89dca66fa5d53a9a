//! Checking and setting a launch's arguments, skipping what has not changed since the last launch.

use std::{
    any::Any,
    ffi::c_void,
    ptr,
    sync::{Arc, atomic::Ordering},
};

use smallvec::SmallVec;

use super::{Arg, Kernel, Opaque, arg::Value, signature::Parameter};
use crate::{
    base::{Error, MutexGuard, Result},
    device::Quirk,
    driver,
    runtime::{Address, Allocation, ContextState, MemoryUse, Owned, QueueState, Role, Span},
};

/// What the last launch left in each argument of a kernel object.
pub(crate) struct ArgCache(Box<[CachedArg]>);

#[derive(Clone, Copy, Default)]
struct CachedArg {
    /// The [`type_key`] that last passed the check against the parameter.
    checked_type: u64,
    /// The argument of that type which the driver holds, if that is known.
    identity: Option<Identity>,
}

/// Tells apart the arguments of one type. A value's is its bytes. An object's is an id and an
/// offset, and not its handle, since drivers reuse the addresses of freed objects.
type Identity = [u64; 2];

/// An argument as the driver takes it.
#[derive(Clone, Copy)]
enum RawArg<'a> {
    Bytes(&'a [u8]),
    Handle(*mut c_void),
    LocalBytes(usize),
    Svm(*mut u8),
    Usm(*mut u8),
}

/// What a launch's arguments use.
#[derive(Default)]
pub(crate) struct LaunchResources<'a> {
    /// The memory, which orders the launch among other commands.
    pub(crate) uses: SmallVec<[MemoryUse<'a>; 16]>,
    /// Sub-buffers, samplers and device queues. They must live until the launch is enqueued, and
    /// for as long as a recording has it.
    pub(crate) objects: Option<SmallVec<[Arc<dyn Any + Send + Sync>; 4]>>,
    pub(crate) local_bytes: usize,
    /// The kernel has an output that is no argument.
    pub(crate) writes_indirectly: bool,
    /// A [`borrow_bit`] for each way in which memory was passed.
    borrows: u8,
}

/// Stands for memory that was passed by `&mut` or `&`, to a parameter that may write it or not.
#[inline(always)]
const fn borrow_bit(by_mut: bool, may_write: bool) -> u8 {
    1 << (2 * by_mut as u8 + may_write as u8)
}

impl LaunchResources<'_> {
    /// Whether the kernel can have an output that is rightly not passed by `&mut`.
    #[cold]
    fn has_shared_output(&self, args: &[Arg<'_>]) -> bool {
        self.writes_indirectly
            || self.uses.iter().any(|one| one.writes && one.allocation().has_atomics())
            || args.iter().any(|arg| matches!(arg.0, Value::Pipe { .. }))
    }
}

impl ArgCache {
    pub(super) fn new(parameters: usize) -> Self {
        Self(vec![CachedArg::default(); parameters].into())
    }
}

impl Kernel {
    /// Checks and sets `args` for a launch on `queue`, and adds what they use to `resources`.
    /// No other thread can change the arguments until the returned guard is dropped.
    #[inline(always)]
    pub(crate) fn bind_args<'a>(
        &self,
        queue: &QueueState,
        args: &[Arg<'a>],
        resources: &mut LaunchResources<'a>,
    ) -> Result<MutexGuard<'_, ArgCache>> {
        let (context, parameters) = (queue.context(), self.parameters());
        context.check_member("the kernel", self.object.handle.context())?;
        context.check()?;
        if args.len() != parameters.len() {
            return Err(self.metadata().signature.wrong_count(args.len()));
        }
        let mut cache = self.object.args.lock();
        if self.object.is_exposed.load(Ordering::Relaxed) {
            cache.0.iter_mut().for_each(|cached| cached.identity = None);
        }
        // Slices of one known length need no bounds checks, and make a simpler loop than `zip`.
        let (parameters, all_cached) = (&parameters[..args.len()], &mut cache.0[..args.len()]);
        for (index, arg) in args.iter().enumerate() {
            let (parameter, cached) = (&parameters[index], &mut all_cached[index]);
            let binder = ArgBinder { kernel: self, queue, parameter, arg };
            binder.bind(cached, resources).map_err(|error| self.name_argument(parameter, error))?;
        }
        const SWAPPED: u8 = borrow_bit(true, false) | borrow_bit(false, true);
        if resources.borrows & !borrow_bit(false, false) == SWAPPED
            && !resources.has_shared_output(args)
        {
            return Err(self.metadata().signature.swapped(args));
        }
        Ok(cache)
    }

    /// Says which argument `error` is about.
    #[cold]
    pub(super) fn name_argument(&self, parameter: &Parameter, error: Error) -> Error {
        let (kind, signature) = (error.kind(), &self.metadata().signature);
        error.explain(kind, format!("{} of the kernel {signature}", parameter.argument_name()))
    }
}

/// Checks and sets one argument. It exists only while the kernel's arguments are locked.
#[derive(Clone, Copy)]
struct ArgBinder<'b, 'a> {
    kernel: &'b Kernel,
    queue: &'b QueueState,
    parameter: &'b Parameter,
    arg: &'b Arg<'a>,
}

impl<'a> ArgBinder<'_, 'a> {
    /// Numbers and whole buffers are most arguments, so only their code is inlined.
    #[inline(always)]
    fn bind(self, cached: &mut CachedArg, resources: &mut LaunchResources<'a>) -> Result<()> {
        match self.arg.0 {
            Value::Bytes(bytes, _) => {
                self.check_type(cached)?;
                self.set(cached, identity_of(bytes), RawArg::Bytes(bytes))
            }
            Value::Memory { span, writes, .. } => {
                self.check_type(cached)?;
                let allocation = span.allocation;
                self.add_use(resources, allocation, writes)?;
                match allocation.address {
                    Address::Object(buffer, _)
                        if span.bytes == allocation.bytes && span.bytes > 0 =>
                    {
                        self.set_object(cached, allocation.id, buffer.0.cast())
                    }
                    _ => self.bind_view_or_pointer(cached, resources, span),
                }
            }
            _ => self.bind_other(cached, resources),
        }
    }

    #[inline(never)]
    fn bind_view_or_pointer(
        self,
        cached: &mut CachedArg,
        resources: &mut LaunchResources<'a>,
        span: Span<'a>,
    ) -> Result<()> {
        let pointer = match span.address() {
            _ if span.bytes == 0 => return self.bind_empty(cached, resources),
            Address::Object(..) => {
                // A sub-buffer is aligned for every type that the device has.
                let view = span.sub_buffer(self.queue)?;
                self.set_object(cached, view.id, view.object.raw().cast())?;
                resources.objects.get_or_insert_default().push(view);
                if let Some(this_use) = resources.uses.last_mut() {
                    *this_use = this_use.of_sub_buffer(span);
                }
                return Ok(());
            }
            Address::Svm(pointer) => RawArg::Svm(pointer.0),
            Address::Usm(pointer) | Address::Host(pointer) => RawArg::Usm(pointer.0),
        };
        self.parameter.check_alignment(span)?;
        self.set(cached, Some([span.allocation.id, span.offset as u64]), pointer)
    }

    /// Empty memory is a null pointer, or where that is refused a buffer that nothing reads.
    fn bind_empty(self, cached: &mut CachedArg, resources: &mut LaunchResources<'a>) -> Result<()> {
        if !self.queue.device.has(Quirk::REFUSES_NULL_BUFFERS) {
            return self.set_null(cached);
        }
        let (context, bytes) = (self.queue.context(), self.queue.device.limits().base_align);
        // SAFETY: there is no host memory, and the new reference is ours.
        let buffer = unsafe {
            Owned::adopt(driver::create_buffer(context.raw(), 0, bytes, ptr::null_mut())?, context)
        };
        self.set(cached, None, RawArg::Handle(buffer.raw().cast()))?;
        resources.objects.get_or_insert_default().push(Arc::new(buffer));
        Ok(())
    }

    #[inline(never)]
    fn bind_other(self, cached: &mut CachedArg, resources: &mut LaunchResources<'a>) -> Result<()> {
        self.check_type(cached)?;
        match self.arg.0 {
            Value::Local { len, element } => {
                // Drivers disagree about a size of zero.
                let asked = len.saturating_mul(element.size).max(1);
                // Too much crashes some drivers. `check_launch` refuses it, once it has the total.
                let mut bytes = asked.min(self.queue.device.limits().local_mem as usize);
                if self.queue.device.has(Quirk::NEEDS_WHOLE_LOCAL_ELEMENTS) {
                    let size = self.parameter.layout.map_or(element.size, |(size, _)| size);
                    bytes = bytes.checked_next_multiple_of(size).unwrap_or(bytes);
                }
                resources.local_bytes = resources.local_bytes.saturating_add(bytes.max(asked));
                self.set(cached, Some([bytes as u64, 0]), RawArg::LocalBytes(bytes))
            }
            Value::Image { allocation, writes, .. } => {
                self.parameter.check_image_borrow(writes)?;
                self.add_use(resources, allocation, writes)?;
                self.set_object(cached, allocation.id, allocation.object().cast())
            }
            Value::Pipe { allocation, .. } => {
                self.check_context(&allocation.context)?;
                // Reading a pipe changes it too.
                resources.uses.push(MemoryUse::write(allocation.whole()).by(Role::Kernel));
                self.set_object(cached, allocation.id, allocation.object().cast())
            }
            Value::Sampler(object) | Value::DeviceQueue(object) => {
                self.check_context(object.context.state())?;
                resources.objects.get_or_insert_default().push(Arc::<Opaque>::clone(object));
                self.set_object(cached, object.id, object.raw())
            }
            // `bind` has dealt with the last two.
            Value::Null | Value::Bytes(..) | Value::Memory { .. } => self.set_null(cached),
        }
    }

    #[inline(always)]
    fn check_type(self, cached: &mut CachedArg) -> Result<()> {
        let key = type_key(self.arg);
        if cached.checked_type != key {
            self.parameter.check_type(self.arg)?;
            *cached = CachedArg { checked_type: key, identity: None };
        }
        Ok(())
    }

    #[inline(always)]
    fn add_use(
        self,
        resources: &mut LaunchResources<'a>,
        allocation: &'a Arc<Allocation>,
        by_mut: bool,
    ) -> Result<()> {
        self.check_context(&allocation.context)?;
        allocation.check_kernel_access(by_mut, self.parameter.is_read_only)?;
        let writes = self.parameter.may_write(allocation);
        resources.borrows |= borrow_bit(by_mut, writes);
        resources.uses.push(MemoryUse::new(allocation.whole(), writes).by(Role::Kernel));
        Ok(())
    }

    #[inline(always)]
    fn check_context(self, context: &ContextState) -> Result<()> {
        self.queue.context().check_member("it", context)
    }

    /// No object has the id zero.
    fn set_null(self, cached: &mut CachedArg) -> Result<()> {
        self.set_object(cached, 0, ptr::null_mut())
    }

    #[inline(always)]
    fn set_object(self, cached: &mut CachedArg, id: u64, handle: *mut c_void) -> Result<()> {
        self.set(cached, Some([id, 0]), RawArg::Handle(handle))
    }

    /// Calls the driver, unless it holds this argument already. One without an `identity` is set
    /// every time.
    #[inline(always)]
    fn set(
        self,
        cached: &mut CachedArg,
        identity: Option<Identity>,
        arg: RawArg<'_>,
    ) -> Result<()> {
        // Compared as arrays, they would be copied to memory first.
        if matches!((cached.identity, identity), (Some([a, b]), Some([c, d])) if a == c && b == d) {
            return Ok(());
        }
        cached.identity = None;
        let (kernel, index) = (self.kernel.raw(), self.parameter.index);
        // SAFETY: the kernel's arguments are locked, each object is alive and of its context, and
        // the launch's contract covers a kind that the signature did not show.
        let set = unsafe {
            match arg {
                RawArg::Bytes(bytes) => {
                    driver::set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast())
                }
                RawArg::Handle(handle) => {
                    let (size, value) = (size_of_val(&handle), (&raw const handle).cast());
                    driver::set_kernel_arg(kernel, index, size, value)
                }
                RawArg::LocalBytes(size) => {
                    driver::set_kernel_arg(kernel, index, size, ptr::null())
                }
                RawArg::Svm(pointer) => {
                    driver::set_kernel_arg_svm_pointer(kernel, index, pointer.cast())
                }
                RawArg::Usm(pointer) => {
                    let usm = self.queue.support().functions();
                    driver::set_kernel_arg_mem_pointer_intel(usm, kernel, index, pointer.cast())
                }
            }
        };
        set.map_err(|error| self.parameter.explain_refusal(self.arg, error))?;
        cached.identity = identity;
        Ok(())
    }
}

/// A number that is equal only for arguments of one kind and type, and is never zero.
#[inline(always)]
fn type_key(arg: &Arg<'_>) -> u64 {
    let (kind, description) = match arg.0 {
        Value::Bytes(_, element) => (0, ptr::from_ref(element).addr()),
        Value::Memory { element, .. } => (1, ptr::from_ref(element).addr()),
        Value::Local { element, .. } => (2, ptr::from_ref(element).addr()),
        Value::Pipe { element, .. } => (3, ptr::from_ref(element).addr()),
        Value::Image { c_type, .. } => (4, c_type.as_ptr().addr()),
        Value::Null => (5, 0),
        Value::Sampler(_) => (6, 0),
        Value::DeviceQueue(_) => (7, 0),
    };
    (description as u64) << 3 | kind
}

/// The identity of a value of up to 16 bytes. The usual sizes are spared a call of `memcpy`.
#[inline(always)]
fn identity_of(bytes: &[u8]) -> Option<Identity> {
    if let Ok(word) = bytes.try_into() {
        return Some([u32::from_ne_bytes(word).into(), 0]);
    }
    if let Ok(word) = bytes.try_into() {
        return Some([u64::from_ne_bytes(word), 0]);
    }
    let mut words = [0u64; 2];
    bytemuck::bytes_of_mut(&mut words).get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(words)
}
