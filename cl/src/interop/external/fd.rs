//! Memory and semaphores as file descriptors. A successful import takes the descriptor over.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use bytemuck::Pod;

use crate::{
    base::{
        Result, bail, ensure,
        enums::{ExternalMemoryHandleType, ExternalSemaphoreHandleType as Kind},
    },
    device::Device,
    driver,
    objects::{Buffer, BufferBuilder, Context, Semaphore, SemaphoreState},
};

/// As a sync file, it stands for a signal that has already happened.
const NO_FD: RawFd = -1;

/// Gives `fd` to the driver if `import` succeeds, and to the error if not.
fn import_or_keep<T>(fd: Option<OwnedFd>, import: impl FnOnce(RawFd) -> Result<T>) -> Result<T> {
    let Some(fd) = fd else { return import(NO_FD) };
    match import(fd.as_raw_fd()) {
        Ok(imported) => {
            std::mem::forget(fd);
            Ok(imported)
        }
        Err(error) => Err(error.keeping(fd)),
    }
}

impl<T: Pod> BufferBuilder<'_, T> {
    /// Makes the buffer over `len` elements of memory that another API exported as `fd`, whose kind
    /// is `OPAQUE_FD` or `DMA_BUF`. Commands refuse it until it is
    /// [acquired](crate::cmd::acquire_external).
    ///
    /// The driver takes `fd` over. On an error, [`Error::recover`](crate::Error::recover) has it.
    ///
    /// ```no_run
    /// # use cl::{enums::ExternalMemoryHandleType, prelude::*};
    /// # fn frame(queue: &Queue, fd: std::os::fd::OwnedFd) -> cl::Result<()> {
    /// // SAFETY: Vulkan exported 4 MiB as `fd`, and leaves them alone until they are released.
    /// let mut pixels =
    ///     unsafe { Buffer::builder(&queue).import_fd(ExternalMemoryHandleType::OPAQUE_FD, fd, 1 << 20)? };
    /// queue.submit(cmd::acquire_external(&mut pixels))?;
    /// queue.fill(&mut pixels, 0xff00_00ffu32)?;
    /// queue.enqueue(cmd::release_external(&mut pixels))?.wait()
    /// # }
    /// ```
    ///
    /// # Safety
    /// As for [`import_handle`](Self::import_handle).
    #[doc(alias = "cl_khr_external_memory_opaque_fd")]
    #[doc(alias = "cl_khr_external_memory_dma_buf")]
    pub unsafe fn import_fd(
        &self,
        kind: ExternalMemoryHandleType,
        fd: OwnedFd,
        len: usize,
    ) -> Result<Buffer<T>> {
        use ExternalMemoryHandleType as MemoryKind;
        import_or_keep(Some(fd), |fd| {
            if !matches!(kind, MemoryKind::OPAQUE_FD | MemoryKind::DMA_BUF) {
                bail!(InvalidInput, "a handle of the kind {kind} is no file descriptor");
            }
            // SAFETY: the caller's promises.
            unsafe { self.import_handle(kind, fd as _, len) }
        })
    }
}

/// Sharing by file descriptor. The driver takes an imported one over; on an error,
/// [`Error::recover`](crate::Error::recover) has it.
impl Semaphore {
    /// Imports a semaphore that another API exported as an opaque descriptor. The two are then one.
    ///
    /// # Safety
    /// As for [`import_handle`](Self::import_handle).
    #[doc(alias = "cl_khr_external_semaphore_opaque_fd")]
    #[inline]
    pub unsafe fn import_opaque_fd(
        context: &Context,
        device: &Device,
        fd: OwnedFd,
    ) -> Result<Self> {
        // SAFETY: the caller's promises.
        import_or_keep(Some(fd), |fd| unsafe {
            Self::import_handle(context, device, Kind::OPAQUE_FD, fd as _)
        })
    }

    /// Exports a semaphore that was made [`exportable`](Self::new_exportable) as `OPAQUE_FD`.
    ///
    /// # Safety
    /// From now on, over all who share the semaphore, signals and waits take turns, and each wait
    /// gets its signal.
    #[inline]
    pub unsafe fn export_opaque_fd(&self) -> Result<OwnedFd> {
        let mut state = self.state.lock();
        let Some(fd) = self.export_fd(Kind::OPAQUE_FD)? else {
            bail!(Driver, "the driver exported no file descriptor")
        };
        *state = SemaphoreState::default();
        Ok(fd)
    }

    /// Imports a sync file as one signal, to wait on once. `None` is a signal that has happened.
    ///
    /// # Safety
    /// `fd` is a sync file, whose signal does come.
    #[doc(alias = "cl_khr_external_semaphore_sync_fd")]
    #[inline]
    pub unsafe fn import_sync_fd(
        context: &Context,
        device: &Device,
        fd: Option<OwnedFd>,
    ) -> Result<Self> {
        // SAFETY: the caller's promises.
        import_or_keep(fd, |fd| unsafe {
            Self::import_handle(context, device, Kind::SYNC_FD, fd as _)
        })
    }

    /// Puts the next sync file into a semaphore from [`import_sync_fd`](Self::import_sync_fd).
    ///
    /// # Safety
    /// As for `import_sync_fd`.
    #[doc(alias = "clReImportSemaphoreSyncFdKHR")]
    #[inline]
    pub unsafe fn reimport_sync_fd(&mut self, fd: Option<OwnedFd>) -> Result<()> {
        import_or_keep(fd, |fd| {
            ensure!(
                self.imported == Some(Kind::SYNC_FD),
                InvalidInput,
                "only a semaphore that was imported from a sync file can take another"
            );

            // SAFETY: the caller's promises, and the semaphore is of the right kind.
            unsafe {
                driver::re_import_semaphore_sync_fd_khr(self.support().functions(), self.raw(), fd)
            }
        })?;
        *self.state.lock() = SemaphoreState { signalled: Some(true), last: None };
        Ok(())
    }

    /// Exports the signal that was last enqueued as a sync file, which counts as a wait. `None`
    /// means that it has happened. The semaphore was made [`exportable`](Self::new_exportable) as
    /// `SYNC_FD`.
    #[inline]
    pub fn export_sync_fd(&self) -> Result<Option<OwnedFd>> {
        let mut state = self.state.lock();
        if state.signalled == Some(false) {
            bail!(InvalidInput, "nothing has signalled the semaphore; enqueue the signal first");
        }
        let fd = self.export_fd(Kind::SYNC_FD)?;
        state.signalled = Some(false);
        Ok(fd)
    }

    #[inline]
    fn export_fd(&self, kind: Kind) -> Result<Option<OwnedFd>> {
        let fd = self.export::<RawFd>(kind)?;
        // SAFETY: each export makes a new descriptor, for the caller to close.
        Ok((fd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(fd) }))
    }
}
