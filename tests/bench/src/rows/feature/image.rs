//! 2D images with four 8-bit integers to a pixel.

use std::ptr::{null, null_mut};

use anyhow::{Result, bail};
use cl::{
    bytemuck::{cast_slice, cast_slice_mut},
    cmd,
    pixel::Rgba,
    sys,
};
use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
use opencl3::{memory, types::CL_BLOCKING};

use super::{FILL_BYTE, Operation, Pair, Pairs, Size, interface::Interface};
use crate::sides::{Direct, Ocl, Opencl3, Owned, Side, Sides, call, create};

const COLOR: [u32; 4] = [FILL_BYTE as u32; 4];
const ORIGIN: [usize; 3] = [0; 3];

pub struct OfCl<'a>(Interface<'a>, [cl::Image<Rgba<u8>>; 2]);
struct OfOpencl3<'a>(&'a Opencl3, [memory::Image; 2], [usize; 3]);
struct OfOcl<'a>(&'a Ocl, [ocl::Image<u8>; 2], [usize; 3]);
struct OfC<'a>(&'a Direct, [Owned<sys::cl_mem>; 2], [usize; 3]);

impl<'a> OfCl<'a> {
    pub fn new(interface: Interface<'a>, size: Size) -> Result<Self> {
        let builder = cl::Image::builder(&interface.side.queue, size);
        Ok(Self(interface, [builder.zeros()?, builder.zeros()?]))
    }
}

pub fn others(sides: &Sides, [width, height]: Size) -> Result<Pairs<'_>> {
    let format = sys::cl_image_format {
        image_channel_order: sys::CL_RGBA,
        image_channel_data_type: sys::CL_UNSIGNED_INT8,
    };
    // SAFETY: the struct is all numbers and pointers.
    let mut description: sys::cl_image_desc = unsafe { std::mem::zeroed() };
    description.image_type = sys::CL_MEM_OBJECT_IMAGE2D;
    (description.image_width, description.image_height) = (width, height);
    let (format, description) = (&raw const format, &raw const description);
    let (Sides { opencl3, ocl, c, .. }, flags) = (sides, sys::CL_MEM_READ_WRITE);

    // SAFETY: both crates' structs are C's, and there is no host pointer.
    let of_opencl3 = || unsafe {
        memory::Image::create(
            &opencl3.context,
            flags,
            format.cast(),
            description.cast(),
            null_mut(),
        )
    };
    let of_ocl = || {
        ocl::Image::builder()
            .channel_order(ImageChannelOrder::Rgba)
            .channel_data_type(ImageChannelDataType::UnsignedInt8)
            .image_type(MemObjectType::Image2d)
            .dims([width, height])
            .queue(ocl.queue.clone())
            .build()
    };
    let of_c = || {
        // SAFETY: there is no host pointer.
        let raw = unsafe {
            create!(c.core, clCreateImage(c.context.0, flags, format, description, null_mut()))
        };
        Ok(Owned(raw, c.core.clReleaseMemObject))
    };
    let region = [width, height, 1];
    Ok(vec![
        (
            Opencl3::NAME.into(),
            Box::new(OfOpencl3(opencl3, [of_opencl3()?, of_opencl3()?], region)),
        ),
        (Ocl::NAME.into(), Box::new(OfOcl(ocl, [of_ocl()?, of_ocl()?], region))),
        (Direct::NAME.into(), Box::new(OfC(c, [of_c()?, of_c()?], region))),
    ])
}

impl Pair for OfCl<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self(interface, [from, to]) = self;
        let (queue, host) = (&interface.side.queue, cast_slice_mut::<_, [u8; 4]>(host));
        Ok(match operation {
            Operation::Fill => interface.run_recordable(cmd::fill_image(to, COLOR)),
            Operation::Copy => interface.run_recordable(cmd::copy_image(from, to)),
            Operation::Write if interface.blocks() => {
                queue.write_image(to, host).and_then(|()| queue.finish())
            }
            Operation::Write => {
                cl::scope(|scope| interface.run(cmd::write_image(to, scope.lend(host))))
            }
            Operation::Read if interface.blocks() => queue.read_image(to, host),
            Operation::Read => {
                cl::scope(|scope| interface.run(cmd::read_image(to, scope.lend_mut(host))))
            }
            _ => bail!("{operation:?} is not timed on images"),
        }?)
    }
}

impl Pair for OfOpencl3<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self(side, [from, to], region) = self;
        let (queue, at, all, host) =
            (&side.queue, ORIGIN.as_ptr(), region.as_ptr(), host.as_mut_ptr().cast());
        // SAFETY: the host has a word for each pixel, and transfers block.
        unsafe {
            match operation {
                Operation::Fill => {
                    queue.enqueue_fill_image(to, COLOR.as_ptr().cast(), at, all, &[])?
                }
                Operation::Copy => queue.enqueue_copy_image(from, to, at, at, all, &[])?,
                Operation::Write => {
                    queue.enqueue_write_image(to, CL_BLOCKING, at, all, 0, 0, host, &[])?
                }
                Operation::Read => {
                    return Ok(queue
                        .enqueue_read_image(to, CL_BLOCKING, at, all, 0, 0, host, &[])
                        .map(drop)?);
                }
                _ => bail!("{operation:?} is not timed on images"),
            };
        }
        side.finish()
    }
}

impl Pair for OfOcl<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self(side, [from, to], region) = self;
        match operation {
            // `ImageCmd::fill` is not implemented.
            Operation::Fill => ocl::core::enqueue_fill_image(
                &side.queue,
                to,
                cast_slice(&COLOR),
                ORIGIN,
                *region,
                None::<ocl::Event>,
                None::<&mut ocl::Event>,
                None,
            )?,
            Operation::Copy => from.cmd().copy(to, ORIGIN).enq()?,
            Operation::Write => to.write(cast_slice_mut(host)).enq()?,
            Operation::Read => return Ok(to.read(cast_slice_mut(host)).enq()?),
            _ => bail!("{operation:?} is not timed on images"),
        }
        side.finish()
    }
}

impl Pair for OfC<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self(side, [from, to], region) = self;
        let (queue, at, all, host) =
            (side.queue.0, ORIGIN.as_ptr(), region.as_ptr(), host.as_mut_ptr().cast());
        let (core, color, blocks) = (side.core, COLOR.as_ptr().cast(), sys::CL_TRUE);
        // SAFETY: the host has a word for each pixel, and transfers block.
        unsafe {
            match operation {
                Operation::Fill => call!(
                    core,
                    clEnqueueFillImage(queue, to.0, color, at, all, 0, null(), null_mut())
                ),
                Operation::Copy => call!(
                    core,
                    clEnqueueCopyImage(queue, from.0, to.0, at, at, all, 0, null(), null_mut())
                ),
                Operation::Write => call!(
                    core,
                    clEnqueueWriteImage(
                        queue,
                        to.0,
                        blocks,
                        at,
                        all,
                        0,
                        0,
                        host,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Operation::Read => {
                    call!(
                        core,
                        clEnqueueReadImage(
                            queue,
                            to.0,
                            blocks,
                            at,
                            all,
                            0,
                            0,
                            host,
                            0,
                            null(),
                            null_mut()
                        )
                    );
                    return Ok(());
                }
                _ => bail!("{operation:?} is not timed on images"),
            }
        }
        side.finish()
    }
}
