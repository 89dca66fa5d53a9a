//! Importing another API's memory.

use std::sync::atomic::Ordering;

use bytemuck::Pod;

use crate::{
    base::{Result, bail, ensure, enums::ExternalMemoryHandleType, sys},
    driver::{self, Requirement},
    objects::{Buffer, BufferBuilder, check_handle_kind},
    runtime::OtherApi,
};

const NEEDS: Requirement =
    driver::ENQUEUE_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR.named("external memory");

impl<T: Pod> BufferBuilder<'_, T> {
    /// Makes the buffer over `len` elements of memory that another API exported as `handle`, such as
    /// a Windows handle. Commands refuse it until it is [acquired](crate::cmd::acquire_external).
    ///
    /// # Safety
    /// `handle` is of this kind, and its memory has room for `len` elements and suits the context's
    /// devices. Each element is initialised before it is read. From each acquire until its release
    /// has ended, nothing else touches the memory.
    #[doc(alias = "cl_khr_external_memory_win32")]
    pub unsafe fn import_handle(
        &self,
        kind: ExternalMemoryHandleType,
        handle: sys::cl_mem_properties,
        len: usize,
    ) -> Result<Buffer<T>> {
        for device in self.options.queue.context().devices() {
            device.support().require(&NEEDS)?;
            let offered = device.external_memory_import_handle_types()?;
            check_handle_kind(device, "importing memory", kind, &offered)?;
        }
        ensure!(len != 0, InvalidInput, "imported memory cannot be empty");
        if self.options.asks_for_host_memory() {
            bail!(InvalidInput, "imported memory cannot be `host_backed` or `host_reachable`");
        }
        let mut builder = self.clone();
        builder.options.add_properties(&[kind.raw().into(), handle], NEEDS);
        // SAFETY: the caller's promises.
        let buffer = unsafe { builder.uninit(len) }?;
        buffer.allocation.imported.store(true, Ordering::Relaxed);
        OtherApi::Exporter.mark_as_owner(&buffer.allocation);
        Ok(buffer)
    }
}
