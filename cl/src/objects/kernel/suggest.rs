//! Suggesting a local size.

use super::{Kernel, KernelArgs, LaunchResources};
use crate::{
    base::{Error, ErrorCode, IntoNdRange, NdRange, Result},
    driver::{self, library},
    objects::Queue,
};

impl Kernel {
    /// `range`, with a good local size for a launch with `args`.
    ///
    /// It is the driver's own choice where it tells it (OpenCL 3.1, or
    /// `cl_khr_suggested_local_work_size`). Elsewhere it is a group of up to 256 work-items that
    /// divides the global size.
    #[doc(alias = "clGetKernelSuggestedLocalWorkSize")]
    #[doc(alias = "clGetKernelSuggestedLocalWorkSizeKHR")]
    pub fn suggest_local_size<F>(
        &self,
        queue: &Queue,
        range: impl IntoNdRange,
        args: impl KernelArgs<F>,
    ) -> Result<NdRange> {
        let (mut range, device) = (range.into().with_local(&[]), queue.device());
        // A driver crashes on the wrong kind of argument, and no `unsafe` vouches for these.
        if self.metadata().signature.shows_every_kind() {
            args.with_args(|args| {
                let mut resources = LaunchResources::default();
                let variant = self.variant(queue.owner(), args, &[])?;
                let kernel = variant.as_ref().unwrap_or(self);
                let _locked = kernel.bind_args(queue.owner(), args, &mut resources)?;
                kernel.check_launch(device, &mut range, resources.local_bytes)?;
                kernel.ask_driver_for_local_size(queue, &mut range)
            })?;
        } else {
            queue.context().check_member("the kernel", self.context())?;
            self.check_launch(device, &mut range, 0)?;
        }
        Ok(match range.local_size() {
            Some(_) => range,
            None => self.limits(device)?.with_own_local_size(range),
        })
    }

    /// Gives `range` the driver's choice, if it has no local size and the driver tells one.
    /// The caller has set the arguments, and holds their lock.
    #[inline]
    fn ask_driver_for_local_size(&self, queue: &Queue, range: &mut NdRange) -> Result<()> {
        if range.local_size().is_some() || range.is_empty() {
            return Ok(());
        }
        let (global, axes) = (range.global_size().as_ptr(), range.global_size().len());
        // Rusticl refuses a null offset.
        let offset = range.global_offset().unwrap_or(&[0; 3]).as_ptr();
        let (support, queue, kernel) = (queue.support(), queue.raw(), self.raw());
        // Loaders older than OpenCL 3.1 lack the function, whatever the driver's version.
        let is_exported = library::exports_suggested_local_size(library::load()?);
        let mut local = [0; 3];
        let (count, reply) = (axes as u32, local.as_mut_ptr());
        // SAFETY: the device offers the call, every argument is set, and each array has room for
        // `count` numbers.
        let asked = unsafe {
            if support.meets(&driver::GET_KERNEL_SUGGESTED_LOCAL_WORK_SIZE_KHR) {
                driver::get_kernel_suggested_local_work_size_khr(
                    support.functions(),
                    queue,
                    kernel,
                    count,
                    offset,
                    global,
                    reply,
                )
            } else if support.meets(&driver::GET_KERNEL_SUGGESTED_LOCAL_WORK_SIZE) && is_exported {
                driver::get_kernel_suggested_local_work_size(
                    queue, kernel, count, offset, global, reply,
                )
            } else {
                Ok(())
            }
        };
        // `cl-sys` gives this for a function that is missing, as under Wine, which lists the extension.
        if asked.as_ref().err().and_then(Error::code) != Some(ErrorCode::INVALID_OPERATION) {
            asked?;
        }
        if !local[..axes].contains(&0) {
            *range = range.with_local(&local[..axes]);
        }
        Ok(())
    }
}
