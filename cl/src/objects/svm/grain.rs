//! The three kinds of SVM: what each needs, and how it is allocated.

use crate::{
    base::{Result, bail, ensure, sys},
    driver::{self, Raw},
    objects::{Block, Context, PointerMemory, Request},
    runtime::{Address, byte_size},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    Coarse,
    Fine,
    Atomic,
}

impl Grain {
    #[inline]
    pub(super) fn allocate(self, request: &Request<'_>) -> Result<PointerMemory> {
        let context = request.options.queue.context();
        let access = request.options.kernel_access.flags();
        self.check_support(context)?;
        let (size, alignment) = request.layout();
        let pointer = context.owner().allocate(size, || {
            // SAFETY: each device of the context has this kind of SVM.
            unsafe { driver::svm_alloc(context.raw(), access | self.flags(), size, alignment) }
        })?;
        // SAFETY: the allocation is new, and ours.
        let block = unsafe { Block::new(context, Address::Svm(Raw(pointer.cast())), true) };
        Ok(self.memory(context, block, request.bytes, access))
    }

    /// # Safety
    /// `raw` is null, or is `len` elements of this kind of SVM, and meets [`Block::new`]'s terms.
    pub(super) unsafe fn adopt<T>(
        self,
        context: &Context,
        raw: *mut T,
        len: usize,
        owned: bool,
    ) -> Result<PointerMemory> {
        self.check_support(context)?;
        let bytes = byte_size::<T>(len)?;
        ensure!(!raw.is_null(), InvalidInput, "a null pointer is not SVM");
        if !raw.is_aligned() {
            bail!(Misaligned, "{raw:?} lacks its elements' alignment of {}", align_of::<T>());
        }
        // SAFETY: the caller's promises.
        let block = unsafe { Block::new(context, Address::Svm(Raw(raw.cast())), owned) };
        Ok(self.memory(context, block, bytes, sys::CL_MEM_READ_WRITE))
    }

    #[inline]
    fn memory(
        self,
        context: &Context,
        block: Block,
        bytes: usize,
        access: sys::cl_mem_flags,
    ) -> PointerMemory {
        PointerMemory::new(context, block, bytes, |allocation| {
            allocation.flags = access | self.flags();
            allocation.host_visible = self != Self::Coarse;
        })
    }

    fn flags(self) -> sys::cl_svm_mem_flags {
        match self {
            Self::Coarse => 0,
            Self::Fine => sys::CL_MEM_SVM_FINE_GRAIN_BUFFER,
            Self::Atomic => sys::CL_MEM_SVM_FINE_GRAIN_BUFFER | sys::CL_MEM_SVM_ATOMICS,
        }
    }

    #[inline]
    fn check_support(self, context: &Context) -> Result<()> {
        let (what, needed) = match self {
            Self::Coarse => ("coarse-grained SVM", sys::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
            Self::Fine => ("fine-grained SVM", sys::CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
            Self::Atomic => (
                "SVM with atomics",
                sys::CL_DEVICE_SVM_FINE_GRAIN_BUFFER | sys::CL_DEVICE_SVM_ATOMICS,
            ),
        };
        for device in context.devices() {
            device.support().require(&driver::SVM_ALLOC.named(what))?;
            let offered = device.svm_capabilities()?.bits();
            device.support().require_feature(offered & needed == needed, what)?;
        }
        Ok(())
    }
}
