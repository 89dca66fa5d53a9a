//! `cl`.

use std::cell::OnceCell;

use anyhow::Result;
use cl::{Pinned, cmd::Recordable, prelude::*};

use super::{Element, Launch, Side};

pub struct Cl {
    pub queue: Queue,
    device: Device,
    program: OnceCell<Program>,
}

impl<'a> Launch<'a, Cl> {
    /// # Safety
    ///
    /// As for [`Side::launch`].
    #[inline]
    pub unsafe fn command(self) -> impl Recordable + 'a {
        let Self { kernel, items, out, inputs: [a, b], numbers: [p, q, r], .. } = self;
        // SAFETY: the caller's promise.
        unsafe { cmd::launch(kernel, items, (out, a, b, p, q, r)) }
    }
}

impl Side for Cl {
    const NAME: &str = "cl";
    type Buffer<T: Element> = Buffer<T>;
    type Pinned = Pinned<u8>;
    type Program = Program;
    type Kernel = Kernel;
    type Event = Event;

    fn new(device: &Device) -> Result<Self> {
        let queue = Queue::new(&Context::new(device)?, device)?;
        Ok(Self { queue, device: device.clone(), program: OnceCell::new() })
    }

    #[inline]
    fn compute_units(&self) -> Result<u32> {
        Ok(self.device.max_compute_units()?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    fn build(&self, source: &str) -> Result<Program> {
        Ok(self.queue.context().build(source)?)
    }

    fn program(&self) -> &OnceCell<Program> {
        &self.program
    }

    fn kernel_of(&self, program: &Program, name: &str) -> Result<Kernel> {
        Ok(program.kernel(name)?)
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, Self>) -> Result<()> {
        let Launch { kernel, items, out, inputs: [a, b], numbers: [p, q, r], .. } = launch;
        // SAFETY: the caller's promise.
        unsafe { self.queue.launch(kernel, items, (out, a, b, p, q, r))? };
        Ok(())
    }

    #[inline]
    unsafe fn launch_with_event(&self, launch: Launch<'_, Self>) -> Result<Event> {
        // SAFETY: the caller's promise.
        Ok(self.queue.enqueue(unsafe { launch.command() })?)
    }

    fn wait(&self, event: Event) -> Result<()> {
        Ok(event.wait()?)
    }

    fn sleep_until(&self, event: Event) -> Result<()> {
        Ok(pollster::block_on(event)?)
    }

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.queue.uninit(len)? })
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, at: usize, from: &[T]) -> Result<()> {
        if from.len() == to.len() {
            return Ok(self.queue.write(to, from)?);
        }
        Ok(self.queue.write(&mut to.slice_mut(at..at + from.len())?, from)?)
    }

    /// A small plain write does not wait.
    unsafe fn start_write(&self, to: &mut Buffer<u32>, at: usize, from: &[u32]) -> Result<()> {
        self.write(to, at, from)
    }

    fn read<T: Element>(&self, from: &Buffer<T>, at: usize, to: &mut [T]) -> Result<()> {
        if from.len() == to.len() {
            return Ok(self.queue.read(from, to)?);
        }
        Ok(self.queue.read(&from.slice(at..at + to.len())?, to)?)
    }

    fn fill<T: Element>(&self, to: &mut Buffer<T>, value: T, _: usize) -> Result<()> {
        Ok(self.queue.fill(to, value)?)
    }

    fn copy(&self, from: &Buffer<u32>, to: &mut Buffer<u32>, _: usize) -> Result<()> {
        Ok(self.queue.copy(from, to)?)
    }

    fn map(&self, buffer: &mut Buffer<u32>, _: usize, body: impl FnOnce(&mut [u32])) -> Result<()> {
        let mut guard = self.queue.map_mut(buffer)?;
        body(&mut guard);
        Ok(guard.unmap()?)
    }

    fn pinned(&self, len: usize) -> Result<Pinned<u8>> {
        Ok(Pinned::zeros(self.queue.context(), len)?)
    }

    fn with_pinned<R>(pinned: &mut Pinned<u8>, body: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        Ok(body(&mut pinned.host_mut()?))
    }

    fn write_pinned(&self, to: &mut Buffer<u8>, from: &mut Pinned<u8>) -> Result<()> {
        Ok(self.queue.enqueue(cmd::write(to, &*from))?.wait()?)
    }

    fn read_pinned(&self, from: &Buffer<u8>, to: &mut Pinned<u8>) -> Result<()> {
        Ok(self.queue.enqueue(cmd::read(from, to))?.wait()?)
    }

    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(self.queue.zeros(len)?)
    }

    fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        Ok(self.queue.upload(data)?)
    }

    fn download<T: Element>(&self, from: &Buffer<T>, _: usize) -> Result<Vec<T>> {
        Ok(self.queue.download(from)?)
    }
}
