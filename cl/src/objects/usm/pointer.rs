//! Asking the driver about a pointer.

use std::ffi::c_void;

use crate::{driver::Raw, objects::Context};

/// Any pointer, to ask a context which USM allocation it lies in. It is never followed.
///
/// For a pointer that lies in none, the type is `UNKNOWN` and the other answers are empty.
///
/// ```
/// # use cl::{enums::UnifiedSharedMemoryTypeIntel as Type, usm::UsmPointer};
/// # let queue = cl::Queue::auto()?;
/// let usm = cl::usm::DeviceUsm::<u32>::zeros(&queue, 8)?;
/// let inside = UsmPointer::new(queue.context(), usm.as_raw().wrapping_add(3));
/// assert_eq!((inside.allocation_type()?, inside.size()?), (Type::DEVICE, 32));
/// assert_eq!(UsmPointer::new(queue.context(), &0u8).allocation_type()?, Type::UNKNOWN);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "clGetMemAllocInfoINTEL")]
#[derive(Clone, Copy, Debug)]
pub struct UsmPointer<'a> {
    context: &'a Context,
    pointer: Raw<c_void>,
}

impl<'a> UsmPointer<'a> {
    /// `pointer`, as `context` knows it.
    #[must_use]
    pub fn new<T>(context: &'a Context, pointer: *const T) -> Self {
        Self { context, pointer: Raw(pointer.cast_mut().cast()) }
    }

    /// The context that is asked.
    #[must_use]
    pub fn context(&self) -> &'a Context {
        self.context
    }

    pub(crate) fn raw(&self) -> *const c_void {
        self.pointer.get()
    }
}
