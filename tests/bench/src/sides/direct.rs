//! The calls that a C program would make, through the library's function pointers.

use std::{
    cell::OnceCell,
    ffi::CString,
    ptr::{self, null, null_mut},
};

use anyhow::{Result, ensure};
use cl::sys::*;

use super::{Element, Launch, Side};

/// Calls a function of a table, and returns early if its status is an error.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {{
        let status = $table.$name.expect(stringify!($name))($($argument),*);
        anyhow::ensure!(status == 0, "{} returned {status}", stringify!($name));
    }};
}

/// The same for a function whose last parameter is its status.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let made = $table.$name.expect(stringify!($name))($($argument,)* &mut status);
        anyhow::ensure!(status == 0, "{} returned {status}", stringify!($name));
        made
    }};
}

pub(crate) use {call, create};

/// A handle, and the function that releases it.
pub struct Owned<H: Copy>(pub H, pub Option<unsafe extern "system" fn(H) -> cl_int>);

impl<H: Copy> Drop for Owned<H> {
    #[inline]
    fn drop(&mut self) {
        if let Some(release) = self.1 {
            // SAFETY: this holds one reference.
            unsafe { release(self.0) };
        }
    }
}

pub struct Direct {
    pub core: &'static CoreFunctions,
    program: OnceCell<Owned<cl_program>>,
    pub queue: Owned<cl_command_queue>,
    pub context: Owned<cl_context>,
    device: cl_device_id,
}

/// A buffer that stays mapped.
pub struct Pinned {
    buffer: Owned<cl_mem>,
    elements: *mut [u8],
    queue: Owned<cl_command_queue>,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (queue, pointer) = (self.queue.0, self.elements.cast());
        // SAFETY: this is the buffer's map, and nothing borrows it.
        unsafe {
            clEnqueueUnmapMemObject(queue, self.buffer.0, pointer, 0, null(), null_mut());
            clFinish(queue);
        }
    }
}

impl Direct {
    /// # Safety
    ///
    /// As for [`Side::launch`], and `event` is null or can be written.
    #[inline]
    unsafe fn enqueue(&self, launch: Launch<'_, Self>, event: *mut cl_event) -> Result<()> {
        let (kernel, items) = (launch.kernel.0, &launch.items);
        // SAFETY: the caller's promise.
        unsafe {
            self.set_arguments(&launch)?;
            call!(
                self.core,
                clEnqueueNDRangeKernel(
                    self.queue.0,
                    kernel,
                    1,
                    null(),
                    items,
                    null(),
                    0,
                    null(),
                    event
                )
            );
        }
        Ok(())
    }

    #[inline]
    fn set_arguments(&self, launch: &Launch<'_, Self>) -> Result<()> {
        let Launch { kernel, out, inputs: [a, b], numbers, unchanged, .. } = launch;
        if *unchanged {
            return Ok(());
        }
        // SAFETY: the arguments have the kernel's types.
        unsafe {
            for (index, buffer) in (0..).zip([&out.0, &a.0, &b.0]) {
                let (size, value) = (size_of::<cl_mem>(), ptr::from_ref(buffer).cast());
                call!(self.core, clSetKernelArg(kernel.0, index, size, value));
            }
            for (index, number) in (3..).zip(numbers) {
                call!(self.core, clSetKernelArg(kernel.0, index, 4, ptr::from_ref(number).cast()));
            }
        }
        Ok(())
    }

    fn allocate(&self, flags: cl_mem_flags, bytes: usize) -> Result<Owned<cl_mem>> {
        // SAFETY: there is no host pointer.
        let raw =
            unsafe { create!(self.core, clCreateBuffer(self.context.0, flags, bytes, null_mut())) };
        Ok(Owned(raw, self.core.clReleaseMemObject))
    }

    /// # Safety
    ///
    /// Unless it blocks, as for [`Side::start_write`].
    unsafe fn enqueue_write<T>(
        &self,
        to: cl_mem,
        blocks: cl_bool,
        at: usize,
        from: &[T],
    ) -> Result<()> {
        let (at, size, from) = (at * size_of::<T>(), size_of_val(from), from.as_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                self.core,
                clEnqueueWriteBuffer(
                    self.queue.0,
                    to,
                    blocks,
                    at,
                    size,
                    from,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn map_all<T>(&self, buffer: cl_mem, len: usize) -> Result<*mut [T]> {
        let (queue, flags, size) = (self.queue.0, CL_MAP_READ | CL_MAP_WRITE, len * size_of::<T>());
        // SAFETY: the driver checks the size.
        let pointer = unsafe {
            create!(
                self.core,
                clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size, 0, null(), null_mut())
            )
        };
        Ok(ptr::slice_from_raw_parts_mut(pointer.cast(), len))
    }
}

impl Side for Direct {
    const NAME: &str = "C";
    type Buffer<T: Element> = Owned<cl_mem>;
    type Pinned = Pinned;
    type Program = Owned<cl_program>;
    type Kernel = Owned<cl_kernel>;
    type Event = Owned<cl_event>;

    fn new(device: &cl::Device) -> Result<Self> {
        let (core, device) = (load().map_err(Clone::clone)?.core(), device.as_raw());
        // SAFETY: the device is a root device, which lives for ever.
        unsafe {
            let context = create!(core, clCreateContext(null(), 1, &device, None, null_mut()));
            let context = Owned(context, core.clReleaseContext);
            let queue = create!(core, clCreateCommandQueue(context.0, device, 0));
            let queue = Owned(queue, core.clReleaseCommandQueue);
            Ok(Self { core, program: OnceCell::new(), queue, context, device })
        }
    }

    #[inline]
    fn compute_units(&self) -> Result<u32> {
        let mut units = 0u32;
        let (name, reply) = (CL_DEVICE_MAX_COMPUTE_UNITS, (&raw mut units).cast());
        // SAFETY: the reply has four bytes.
        unsafe { call!(self.core, clGetDeviceInfo(self.device, name, 4, reply, null_mut())) };
        Ok(units)
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.core, clFinish(self.queue.0)) };
        Ok(())
    }

    fn build(&self, source: &str) -> Result<Self::Program> {
        let (mut text, len) = (source.as_ptr().cast(), source.len());
        // SAFETY: there is one string, of that length.
        unsafe {
            let raw = create!(
                self.core,
                clCreateProgramWithSource(self.context.0, 1, &raw mut text, &len)
            );
            let program = Owned(raw, self.core.clReleaseProgram);
            call!(self.core, clBuildProgram(raw, 1, &self.device, null(), None, null_mut()));
            Ok(program)
        }
    }

    fn program(&self) -> &OnceCell<Self::Program> {
        &self.program
    }

    fn kernel_of(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel> {
        let name = CString::new(name)?;
        // SAFETY: the name ends in a NUL.
        let raw = unsafe { create!(self.core, clCreateKernel(program.0, name.as_ptr())) };
        Ok(Owned(raw, self.core.clReleaseKernel))
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, Self>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(launch, null_mut()) }
    }

    #[inline]
    unsafe fn launch_with_event(&self, launch: Launch<'_, Self>) -> Result<Self::Event> {
        let mut event = null_mut();
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(launch, &mut event)? };
        ensure!(!event.is_null(), "the launch gave no event");
        Ok(Owned(event, self.core.clReleaseEvent))
    }

    fn wait(&self, event: Self::Event) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(self.core, clWaitForEvents(1, &event.0)) };
        Ok(())
    }

    /// The driver's own wait, which no future can beat.
    fn sleep_until(&self, event: Self::Event) -> Result<()> {
        self.wait(event)
    }

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Owned<cl_mem>> {
        self.allocate(CL_MEM_READ_WRITE, len * size_of::<T>())
    }

    fn write<T: Element>(&self, to: &mut Owned<cl_mem>, at: usize, from: &[T]) -> Result<()> {
        // SAFETY: the write blocks.
        unsafe { self.enqueue_write(to.0, CL_TRUE, at, from) }
    }

    unsafe fn start_write(&self, to: &mut Owned<cl_mem>, at: usize, from: &[u32]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_write(to.0, CL_FALSE, at, from) }
    }

    fn read<T: Element>(&self, from: &Owned<cl_mem>, at: usize, to: &mut [T]) -> Result<()> {
        let (at, size, to) = (at * size_of::<T>(), size_of_val(to), to.as_mut_ptr().cast());
        // SAFETY: the read blocks.
        unsafe {
            call!(
                self.core,
                clEnqueueReadBuffer(
                    self.queue.0,
                    from.0,
                    CL_TRUE,
                    at,
                    size,
                    to,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn fill<T: Element>(&self, to: &mut Owned<cl_mem>, value: T, len: usize) -> Result<()> {
        let (pattern, size) = ((&raw const value).cast(), size_of::<T>());
        // SAFETY: the driver copies the pattern, and checks the size.
        unsafe {
            call!(
                self.core,
                clEnqueueFillBuffer(
                    self.queue.0,
                    to.0,
                    pattern,
                    size,
                    0,
                    len * size,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn copy(&self, from: &Owned<cl_mem>, to: &mut Owned<cl_mem>, len: usize) -> Result<()> {
        // SAFETY: the driver checks the size.
        unsafe {
            call!(
                self.core,
                clEnqueueCopyBuffer(
                    self.queue.0,
                    from.0,
                    to.0,
                    0,
                    0,
                    len * 4,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn map(
        &self,
        buffer: &mut Owned<cl_mem>,
        len: usize,
        body: impl FnOnce(&mut [u32]),
    ) -> Result<()> {
        let elements = self.map_all(buffer.0, len)?;
        // SAFETY: the elements are mapped until after `body`.
        unsafe {
            body(&mut *elements);
            call!(
                self.core,
                clEnqueueUnmapMemObject(
                    self.queue.0,
                    buffer.0,
                    elements.cast(),
                    0,
                    null(),
                    null_mut()
                )
            );
        }
        Ok(())
    }

    fn pinned(&self, len: usize) -> Result<Pinned> {
        let buffer = self.allocate(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, len)?;
        let elements = self.map_all::<u8>(buffer.0, len)?;
        // SAFETY: that many bytes are mapped, and the queue is alive.
        unsafe {
            elements.cast::<u8>().write_bytes(0, len);
            call!(self.core, clRetainCommandQueue(self.queue.0));
        }
        Ok(Pinned { buffer, elements, queue: Owned(self.queue.0, self.core.clReleaseCommandQueue) })
    }

    fn with_pinned<R>(pinned: &mut Pinned, body: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        // SAFETY: the elements are mapped while `pinned` lives.
        Ok(body(unsafe { &mut *pinned.elements }))
    }
}

/// Calls that prove what those of `cl` do.
impl Direct {
    /// Also checks that the driver wrote a reply of the expected size.
    #[inline]
    pub fn compute_units_with_proof(&self) -> Result<u32> {
        let (mut units, mut size) = (0u32, 4);
        let (name, reply) = (CL_DEVICE_MAX_COMPUTE_UNITS, (&raw mut units).cast());
        // SAFETY: the reply has four bytes.
        unsafe { call!(self.core, clGetDeviceInfo(self.device, name, 4, reply, &raw mut size)) };
        ensure!(size == 4, "a reply of {size} bytes");
        Ok(units)
    }

    /// Starts a write that does not block, and waits on its event.
    pub fn write_with_proof(&self, to: &mut Owned<cl_mem>, from: &[u8]) -> Result<()> {
        let (size, from) = (from.len(), from.as_ptr().cast());
        let (queue, mut event) = (self.queue.0, Owned(null_mut(), self.core.clReleaseEvent));
        let out = &raw mut event.0;
        // SAFETY: the write has ended when the wait returns, and its event is ours.
        unsafe {
            call!(
                self.core,
                clEnqueueWriteBuffer(queue, to.0, CL_FALSE, 0, size, from, 0, null(), out)
            );
            call!(self.core, clWaitForEvents(1, &event.0));
        }
        Ok(())
    }

    /// Also waits on the read's event, since a blocking read reports success for one that failed.
    pub fn read_with_proof(&self, from: &Owned<cl_mem>, to: &mut [u8]) -> Result<()> {
        let (size, to) = (to.len(), to.as_mut_ptr().cast());
        let (queue, mut event) = (self.queue.0, Owned(null_mut(), self.core.clReleaseEvent));
        // SAFETY: the read blocks, and its event is ours.
        unsafe {
            call!(
                self.core,
                clEnqueueReadBuffer(
                    queue,
                    from.0,
                    CL_TRUE,
                    0,
                    size,
                    to,
                    0,
                    null(),
                    &raw mut event.0
                )
            );
            call!(self.core, clWaitForEvents(1, &event.0));
        }
        Ok(())
    }
}
