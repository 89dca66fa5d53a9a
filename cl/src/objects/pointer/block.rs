//! The ownership of a pointer that the driver allocated.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::{
    driver,
    objects::Context,
    runtime::{Address, Allocation, Backing, ContextState, Span},
};

/// Frees SVM or USM when it is dropped.
pub(crate) struct Block {
    address: Address,
    context: Arc<ContextState>,
    owned: AtomicBool,
}

impl Block {
    /// # Safety
    /// `address` is SVM or USM of `context`. If `owned`, it starts an allocation that nothing else
    /// frees.
    pub(crate) unsafe fn new(context: &Context, address: Address, owned: bool) -> Self {
        Self { address, context: Arc::clone(context.state()), owned: owned.into() }
    }

    pub(crate) fn is_owned(&self) -> bool {
        self.owned.load(Ordering::Relaxed)
    }

    /// Leaves the freeing to someone else.
    pub(crate) fn disown(&self) {
        self.owned.store(false, Ordering::Relaxed);
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if !self.is_owned() {
            return;
        }
        let (address, context) = (self.address, Arc::clone(&self.context));
        // SAFETY: the memory is ours, and its allocation kept this block until its commands ended.
        self.context.in_flight.release(move || unsafe {
            let pointer = address.pointer().cast();
            _ = match address {
                Address::Svm(_) => driver::svm_free(context.raw(), pointer),
                _ => driver::mem_free_intel(context.support.functions(), context.raw(), pointer),
            };
        });
    }
}

/// An SVM or USM allocation, without its element type.
pub(crate) struct PointerMemory {
    pub(crate) block: Arc<Block>,
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) context: Context,
}

impl PointerMemory {
    /// `describe` sets what is particular to this kind of memory.
    pub(crate) fn new(
        context: &Context,
        block: Block,
        bytes: usize,
        describe: impl FnOnce(&mut Allocation),
    ) -> Self {
        let block = Arc::new(block);
        let backing = Backing::Deferred(Box::new(Arc::clone(&block)));
        let mut allocation = Allocation::new(context.owner(), block.address, bytes, 0, backing);
        describe(&mut allocation);
        if allocation.host_visible {
            // A kernel may be polling this memory.
            context.state().in_flight.expect_waits_for_host();
        }
        Self { block, allocation: Arc::new(allocation), context: context.clone() }
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        self.allocation.whole()
    }
}
