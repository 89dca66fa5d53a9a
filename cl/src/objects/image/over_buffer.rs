//! Images whose pixels are a buffer's elements. The image takes over the buffer's commands in flight.

use std::{ptr, sync::Arc};

use super::{Untyped, builder::ImageRequest};
use crate::{
    base::{Extension, Result, bail, ensure, enums::MemObjectType as Kind, sys},
    device::{Device, Quirk},
    driver::{Raw, Requirement},
    objects::MemObject,
    runtime::{Address, Allocation, Backing, HostAccess},
};

impl ImageRequest<'_> {
    #[inline]
    pub(super) fn over(mut self, buffer: &Arc<Allocation>) -> Result<Untyped> {
        let context = self.options.queue.context().owner();
        context.check_member("the buffer", &buffer.context)?;
        self.shape.kind = match self.shape.kind {
            Kind::IMAGE1D | Kind::IMAGE1D_BUFFER => Kind::IMAGE1D_BUFFER,
            Kind::IMAGE2D => Kind::IMAGE2D,
            kind => bail!(InvalidInput, "only a 1D or 2D image can be over a buffer, not a {kind}"),
        };
        self.options.inherit_kernel_access(buffer);
        let (description, bytes) = self.check()?;
        let (shape, pixel) = (self.shape, description.pixel_size()?);
        let rows = shape.extent[1];
        if buffer.bytes < bytes || (rows > 1 && !buffer.bytes.is_multiple_of(rows * pixel)) {
            bail!(
                OutOfBounds,
                "a buffer of {} pixels cannot be cut into the rows of a {shape:?}",
                buffer.bytes / pixel
            );
        }
        let row_pitch = if shape.kind == Kind::IMAGE2D { buffer.bytes / rows } else { 0 };
        for device in &context.devices {
            match row_pitch {
                0 => check_1d_over_buffer(device)?,
                _ => check_2d_over_buffer(device, row_pitch / pixel)?,
            }
        }

        // The image inherits the flags that are left out, and its memory is where the buffer's is.
        let inherits = self.options.host_access == HostAccess::ReadWrite;
        let asked = self.options.kernel_access.flags() | self.options.host_access.flags();
        let spec = self.spec(buffer.object(), row_pitch);
        let extra = self.options.flags & !sys::CL_MEM_ALLOC_HOST_PTR;
        // SAFETY: no flag needs a host pointer, and the buffer has room for every row.
        let object =
            unsafe { self.options.create(asked | extra, 0, Some(&spec), ptr::null_mut()) }?;
        let flags = if inherits { asked | buffer.flags } else { asked };
        let address = Address::Object(Raw(object.raw()), 0);
        // Reusing the buffer would change an image whose handle was given out.
        buffer.expose();
        buffer.check_unshared()?;
        let backing = Backing::Over(object, Arc::clone(buffer));
        let allocation = Allocation::new(context, address, bytes, flags, backing);
        buffer.swap_records(&allocation);
        let buffer = Some(Arc::clone(buffer));
        Ok(Untyped { object: MemObject::new(allocation), description, buffer })
    }
}

fn check_1d_over_buffer(device: &Device) -> Result<()> {
    if !device.has(Quirk::BREAKS_1D_IMAGES_OVER_BUFFERS) {
        return Ok(());
    }
    let version = device.driver_version()?;
    let what =
        format!("1D images over buffers: its driver, {version}, crashes or gives wrong pixels");
    Err(device.support().unsupported(what))
}

fn check_2d_over_buffer(device: &Device, row_pixels: usize) -> Result<()> {
    // Part of OpenCL 2, and optional again in 3.
    if device.support().version().major() != 2 {
        let extensions = &[Extension::KHR_IMAGE2D_FROM_BUFFER];
        device.support().require(&Requirement::extension("2D images over buffers", extensions))?;
    }
    let alignment = device.image_pitch_alignment()?.max(1) as usize;
    ensure!(
        row_pixels.is_multiple_of(alignment),
        Misaligned,
        "the buffer's rows have {row_pixels} pixels, and on {} that must be a multiple of \
         {alignment}; pad each row",
        device.label()
    );
    Ok(())
}
