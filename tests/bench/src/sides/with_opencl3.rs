//! opencl3.

use std::{cell::OnceCell, ffi::c_void, ptr, slice, sync::mpsc};

use anyhow::{Error, Result, ensure};
use opencl3::{
    command_queue::CommandQueue,
    context::Context,
    device::Device,
    event::{CL_COMPLETE, Event},
    kernel::{ExecuteKernel, Kernel},
    memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem},
    program::Program,
    types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int},
};

use super::{Element, Launch, Side};

pub struct Opencl3 {
    program: OnceCell<Program>,
    pub queue: CommandQueue,
    pub context: Context,
    device: Device,
}

/// A buffer that stays mapped.
pub struct Pinned {
    buffer: Buffer<u8>,
    elements: *mut [u8],
    queue: CommandQueue,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (buffer, pointer) = (self.buffer.get(), self.elements.cast());
        // SAFETY: this is the buffer's map, and nothing borrows it.
        _ = unsafe { self.queue.enqueue_unmap_mem_object(buffer, pointer, &[]) };
        _ = self.queue.finish();
    }
}

fn map<T>(queue: &CommandQueue, buffer: &Buffer<T>, len: usize) -> Result<*mut [T]> {
    let (flags, size) = (CL_MAP_READ | CL_MAP_WRITE, len * size_of::<T>());
    let mut pointer = ptr::null_mut();
    // SAFETY: the driver checks the size.
    unsafe { queue.enqueue_map_buffer(buffer, CL_BLOCKING, flags, 0, size, &mut pointer, &[])? };
    Ok(ptr::slice_from_raw_parts_mut(pointer.cast(), len))
}

extern "C" fn send_status(_: cl_event, status: cl_int, sender: *mut c_void) {
    // SAFETY: `sleep_until` made this box for this one call.
    _ = unsafe { Box::from_raw(sender.cast::<mpsc::Sender<cl_int>>()) }.send(status);
}

impl Side for Opencl3 {
    const NAME: &str = "opencl3";
    type Buffer<T: Element> = Buffer<T>;
    type Pinned = Pinned;
    type Program = Program;
    type Kernel = Kernel;
    type Event = Event;

    fn new(device: &cl::Device) -> Result<Self> {
        let device = Device::new(device.as_raw().cast());
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { program: OnceCell::new(), queue, context, device })
    }

    #[inline]
    fn compute_units(&self) -> Result<u32> {
        Ok(self.device.max_compute_units()?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    fn build(&self, source: &str) -> Result<Program> {
        Program::create_and_build_from_source(&self.context, source, "").map_err(Error::msg)
    }

    fn program(&self) -> &OnceCell<Program> {
        &self.program
    }

    fn kernel_of(&self, program: &Program, name: &str) -> Result<Kernel> {
        Ok(Kernel::create(program, name)?)
    }

    /// It has no launch without an event.
    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, Self>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_with_event(launch) }.map(drop)
    }

    #[inline]
    unsafe fn launch_with_event(&self, launch: Launch<'_, Self>) -> Result<Event> {
        let Launch { kernel, items, out, inputs: [a, b], numbers: [p, q, r], unchanged } = launch;
        // SAFETY: the arguments have the kernel's types, and the caller promises the rest.
        Ok(unsafe {
            if unchanged {
                let none = ptr::null();
                self.queue.enqueue_nd_range_kernel(kernel.get(), 1, none, &items, none, &[])?
            } else {
                ExecuteKernel::new(kernel)
                    .set_arg(&*out)
                    .set_arg(a)
                    .set_arg(b)
                    .set_arg(&p)
                    .set_arg(&q)
                    .set_arg(&r)
                    .set_global_work_size(items)
                    .enqueue_nd_range(&self.queue)?
            }
        })
    }

    fn wait(&self, event: Event) -> Result<()> {
        Ok(event.wait()?)
    }

    /// It has no futures, so this is what one would be built on.
    fn sleep_until(&self, event: Event) -> Result<()> {
        let (sender, receiver) = mpsc::channel::<cl_int>();
        event.set_callback(CL_COMPLETE, send_status, Box::into_raw(Box::new(sender)).cast())?;
        self.queue.flush()?;
        let status = receiver.recv()?;
        ensure!(status == CL_COMPLETE, "the command ended with {status}");
        Ok(())
    }

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: there is no host pointer.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, ptr::null_mut())? })
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, at: usize, from: &[T]) -> Result<()> {
        // SAFETY: the write blocks.
        unsafe {
            self.queue.enqueue_write_buffer(to, CL_BLOCKING, at * size_of::<T>(), from, &[])?
        };
        Ok(())
    }

    unsafe fn start_write(&self, to: &mut Buffer<u32>, at: usize, from: &[u32]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue.enqueue_write_buffer(to, CL_NON_BLOCKING, at * 4, from, &[])? };
        Ok(())
    }

    fn read<T: Element>(&self, from: &Buffer<T>, at: usize, to: &mut [T]) -> Result<()> {
        // SAFETY: the read blocks.
        unsafe { self.queue.enqueue_read_buffer(from, CL_BLOCKING, at * size_of::<T>(), to, &[])? };
        Ok(())
    }

    fn fill<T: Element>(&self, to: &mut Buffer<T>, value: T, len: usize) -> Result<()> {
        let (pattern, size) = (slice::from_ref(&value), len * size_of::<T>());
        // SAFETY: the driver checks the size.
        unsafe { self.queue.enqueue_fill_buffer(to, pattern, 0, size, &[])? };
        Ok(())
    }

    fn copy(&self, from: &Buffer<u32>, to: &mut Buffer<u32>, len: usize) -> Result<()> {
        // SAFETY: the driver checks the size.
        unsafe { self.queue.enqueue_copy_buffer(from, to, 0, 0, len * 4, &[])? };
        Ok(())
    }

    fn map(
        &self,
        buffer: &mut Buffer<u32>,
        len: usize,
        body: impl FnOnce(&mut [u32]),
    ) -> Result<()> {
        let elements = map(&self.queue, buffer, len)?;
        // SAFETY: the elements are mapped until after `body`.
        unsafe {
            body(&mut *elements);
            self.queue.enqueue_unmap_mem_object(buffer.get(), elements.cast(), &[])?;
        }
        Ok(())
    }

    fn pinned(&self, len: usize) -> Result<Pinned> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
        // SAFETY: there is no host pointer.
        let buffer = unsafe { Buffer::create(&self.context, flags, len, ptr::null_mut())? };
        let queue = CommandQueue::create_default(&self.context, 0)?;
        let elements = map(&queue, &buffer, len)?;
        // SAFETY: that many bytes are mapped.
        unsafe { elements.cast::<u8>().write_bytes(0, len) };
        Ok(Pinned { buffer, elements, queue })
    }

    fn with_pinned<R>(pinned: &mut Pinned, body: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        // SAFETY: the elements are mapped while `pinned` lives.
        Ok(body(unsafe { &mut *pinned.elements }))
    }
}
