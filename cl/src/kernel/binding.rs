//! Checking and setting a launch's arguments, skipping what has not changed since the last one.

use std::{
    any::Any,
    ffi::c_void,
    ptr,
    sync::{Arc, MutexGuard, atomic::Ordering},
};

use smallvec::SmallVec;

use super::{Arg, Kernel, arg::Value, signature::Signature};
use crate::{
    Error, Queue, Result,
    memory::{Address, Allocation, Role, Use},
    sync::lock,
    sys,
};

/// What the driver's kernel object holds.
pub(super) struct Binding(Box<[Slot]>);

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The type that last passed the check against the signature.
    checked: Option<TypeKey>,
    held: Option<Identity>,
}

/// The kind of an argument, and the address of its type's description.
type TypeKey = (u8, usize);

/// Equal only for arguments that are the same to the driver.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    /// The length and contents of a small value.
    Bytes(u8, [u64; 2]),
    /// A never-reused id and an offset. Handles would not do: drivers reuse their addresses.
    Object(u64, usize),
    Local(usize),
    Null,
}

/// How an argument reaches the driver.
#[derive(Clone, Copy)]
enum Setting<'a> {
    Bytes(&'a [u8]),
    Handle(*mut c_void),
    Local(usize),
    Svm(*mut u8),
    Usm(*mut u8),
}

/// What a launch needs beside the kernel, once its arguments are set.
#[derive(Default)]
pub(crate) struct Bound<'a> {
    pub(crate) uses: SmallVec<[Use<'a>; 16]>,
    /// Other objects that must live until the launch is enqueued, or while it is recorded.
    pub(crate) objects: SmallVec<[Arc<dyn Any + Send + Sync>; 4]>,
    pub(crate) local_bytes: usize,
}

/// Keeps other threads from changing the arguments.
pub(crate) struct Turn<'k> {
    _binding: MutexGuard<'k, Binding>,
}

impl Binding {
    pub(super) fn new(parameters: usize) -> Self {
        Self(vec![Slot::default(); parameters].into())
    }
}

impl Kernel {
    /// Checks and sets `args` for a launch on `queue`.
    #[doc(alias = "clSetKernelArg")]
    #[inline]
    pub(crate) fn bind<'a>(
        &self,
        queue: &Queue,
        args: &[Arg<'a>],
        bound: &mut Bound<'a>,
    ) -> Result<Turn<'_>> {
        queue.context().check_member("the kernel", self.context())?;
        queue.context().state().check()?;
        let signature = &self.instance.facts.signature;
        if args.len() != signature.parameters.len() {
            return Err(signature.wrong_count(args.len()));
        }
        let mut binding = lock(&self.instance.binding);
        let trusted = !self.instance.exposed.load(Ordering::Relaxed);
        for (index, (&arg, slot)) in args.iter().zip(&mut binding.0).enumerate() {
            let key = Some(type_key(arg));
            if slot.checked != key {
                if let Some(parameter) = &signature.parameters[index]
                    && !parameter.accepts(arg)
                {
                    return Err(signature.wrong_type(index, parameter, arg));
                }
                slot.checked = key;
            }
            let (setting, identity) = Resolver { signature, index, queue, bound }.resolve(arg)?;
            if !(trusted && identity.is_some() && slot.held == identity) {
                slot.held = None;
                self.set(index as u32, setting)
                    .map_err(|error| signature.refused(index, arg, error))?;
                slot.held = identity;
            }
        }
        Ok(Turn { _binding: binding })
    }

    #[inline]
    fn set(&self, index: u32, setting: Setting<'_>) -> Result<()> {
        let kernel = self.raw();
        // SAFETY: the caller holds the kernel's lock, each object is alive and of its context, and
        // the launch's contract covers a kind that the signature did not show.
        unsafe {
            let (size, value) = match &setting {
                Setting::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Setting::Handle(handle) => (size_of_val(handle), ptr::from_ref(handle).cast()),
                Setting::Local(bytes) => (*bytes, ptr::null()),
                Setting::Svm(pointer) => {
                    let status = sys::clSetKernelArgSVMPointer(kernel, index, pointer.cast());
                    return Error::check("clSetKernelArgSVMPointer", status);
                }
                Setting::Usm(pointer) => {
                    let usm = self.support().functions();
                    let status = usm.clSetKernelArgMemPointerINTEL(kernel, index, pointer.cast());
                    return Error::check("clSetKernelArgMemPointerINTEL", status);
                }
            };
            Error::check("clSetKernelArg", sys::clSetKernelArg(kernel, index, size, value))
        }
    }
}

#[inline]
fn type_key(arg: Arg<'_>) -> TypeKey {
    match arg.0 {
        Value::Bytes(_, element) => (0, ptr::from_ref(element).addr()),
        Value::Memory { element, .. } => (1, ptr::from_ref(element).addr()),
        Value::Local { element, .. } => (2, ptr::from_ref(element).addr()),
        Value::Pipe { element, .. } => (3, ptr::from_ref(element).addr()),
        Value::Image { c_type, .. } => (4, c_type.as_ptr().addr()),
        Value::Null => (5, 0),
        Value::Sampler(_) => (6, 0),
        Value::DeviceQueue(_) => (7, 0),
    }
}

/// Does for one argument what has to be done at every launch.
struct Resolver<'r, 'a> {
    signature: &'r Signature,
    index: usize,
    queue: &'r Queue,
    bound: &'r mut Bound<'a>,
}

impl<'a> Resolver<'_, 'a> {
    #[inline]
    fn resolve(mut self, arg: Arg<'a>) -> Result<(Setting<'a>, Option<Identity>)> {
        let whole = |memory: &Allocation| {
            (Setting::Handle(memory.object().cast()), Some(Identity::Object(memory.id, 0)))
        };
        let null = (Setting::Handle(ptr::null_mut()), Some(Identity::Null));
        Ok(match arg.0 {
            Value::Bytes(bytes, _) => (Setting::Bytes(bytes), identify(bytes)),
            Value::Null => null,
            Value::Memory { span, writes, .. } => {
                self.add_use(span.allocation, writes)?;
                let by_pointer = Some(Identity::Object(span.allocation.id, span.offset));
                match span.address() {
                    _ if span.bytes == 0 => null,
                    Address::Object(..) if span.bytes == span.allocation.bytes => {
                        whole(span.allocation)
                    }
                    Address::Object(..) => {
                        let part =
                            span.sub_buffer(self.queue.device()).map_err(|e| self.blame(e))?;
                        let (handle, id) = (part.object.raw().cast(), part.id);
                        self.bound.objects.push(part);
                        (Setting::Handle(handle), Some(Identity::Object(id, 0)))
                    }
                    Address::Svm(pointer) => (Setting::Svm(pointer.0), by_pointer),
                    Address::Usm(pointer) | Address::Host(pointer) => {
                        (Setting::Usm(pointer.0), by_pointer)
                    }
                }
            }
            Value::Local { len, element } => {
                // Drivers disagree about a size of zero.
                let bytes = len.saturating_mul(element.size).max(1);
                self.bound.local_bytes = self.bound.local_bytes.saturating_add(bytes);
                // Too much must not reach the driver, and the launch refuses it with the total.
                let fitting = bytes.min(self.queue.device().facts().local_mem as usize);
                (Setting::Local(fitting), Some(Identity::Local(fitting)))
            }
            Value::Image { allocation, writes, .. } => {
                self.signature.check_image_borrow(self.index, writes)?;
                self.add_use(allocation, writes)?;
                whole(allocation)
            }
            Value::Pipe { allocation, .. } => {
                self.check_context(&allocation.context)?;
                // Reading a pipe changes it too.
                self.bound.uses.push(Use { allocation, writes: true, role: Role::Kernel });
                whole(allocation)
            }
            Value::Sampler(object) | Value::DeviceQueue(object) => {
                self.check_context(&object.context)?;
                self.bound.objects.push(Arc::clone(object) as _);
                (Setting::Handle(object.raw()), Some(Identity::Object(object.id, 0)))
            }
        })
    }

    #[inline]
    fn add_use(&mut self, allocation: &'a Arc<Allocation>, by_mut: bool) -> Result<()> {
        self.check_context(&allocation.context)?;
        let writes = self.signature.may_write(self.index, allocation, by_mut)?;
        self.bound.uses.push(Use { allocation, writes, role: Role::Kernel });
        Ok(())
    }

    #[inline]
    fn check_context(&self, context: &crate::Context) -> Result<()> {
        self.queue.context().check_member("it", context).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        self.signature.blame(self.index, error)
    }
}

/// Larger values are set every time.
#[inline]
fn identify(bytes: &[u8]) -> Option<Identity> {
    let words = if let Ok(word) = bytes.try_into() {
        [u32::from_ne_bytes(word).into(), 0]
    } else {
        let mut words = [0u64; 2];
        bytemuck::bytes_of_mut(&mut words).get_mut(..bytes.len())?.copy_from_slice(bytes);
        words
    };
    Some(Identity::Bytes(bytes.len() as u8, words))
}
