//! ocl.

use std::cell::OnceCell;

use anyhow::{Result, bail};
use ocl::{
    Buffer, Context, Device, Event, Kernel, MemFlags, MemMap, Platform, Program, Queue,
    core::{DeviceId, PlatformId},
    enums::{DeviceInfo, DeviceInfoResult},
};

use super::{Element, Launch, Side};

pub struct Ocl {
    pub queue: Queue,
    context: Context,
    device: Device,
    program: OnceCell<Program>,
}

#[inline]
fn set_arguments(launch: &Launch<'_, Ocl>) -> ocl::Result<()> {
    let Launch { kernel, out, inputs: [a, b], numbers: [p, q, r], unchanged, .. } = launch;
    if !unchanged {
        kernel.set_arg(0, &**out)?;
        kernel.set_arg(1, *a)?;
        kernel.set_arg(2, *b)?;
        kernel.set_arg(3, p)?;
        kernel.set_arg(4, q)?;
        kernel.set_arg(5, r)?;
    }
    Ok(())
}

impl Side for Ocl {
    const NAME: &str = "ocl";
    type Buffer<T: Element> = Buffer<T>;
    type Pinned = MemMap<u8>;
    type Program = Program;
    type Kernel = Kernel;
    type Event = Event;

    fn new(device: &cl::Device) -> Result<Self> {
        // SAFETY: the handles are those of a platform and a root device, which live for ever.
        let (platform, device) = unsafe {
            let platform = PlatformId::from_raw(device.platform().as_raw().cast());
            (Platform::from(platform), Device::from(DeviceId::from_raw(device.as_raw().cast())))
        };
        let context = Context::builder().platform(platform).devices(device).build()?;
        let queue = Queue::new(&context, device, None)?;
        Ok(Self { queue, context, device, program: OnceCell::new() })
    }

    #[inline]
    fn compute_units(&self) -> Result<u32> {
        match self.device.info(DeviceInfo::MaxComputeUnits)? {
            DeviceInfoResult::MaxComputeUnits(units) => Ok(units),
            other => bail!("the reply is {other}"),
        }
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    fn build(&self, source: &str) -> Result<Program> {
        Ok(Program::builder().devices(self.device).src(source).build(&self.context)?)
    }

    fn program(&self) -> &OnceCell<Program> {
        &self.program
    }

    fn kernel_of(&self, program: &Program, name: &str) -> Result<Kernel> {
        let mut builder = Kernel::builder();
        builder.program(program).name(name).queue(self.queue.clone());
        let later = None::<&Buffer<u32>>;
        Ok(builder.arg(later).arg(later).arg(later).arg(0u32).arg(0u32).arg(0u32).build()?)
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, Self>) -> Result<()> {
        set_arguments(&launch)?;
        // SAFETY: the caller's promise.
        unsafe { launch.kernel.cmd().global_work_size(launch.items).enq()? };
        Ok(())
    }

    #[inline]
    unsafe fn launch_with_event(&self, launch: Launch<'_, Self>) -> Result<Event> {
        set_arguments(&launch)?;
        let mut event = Event::empty();
        // SAFETY: the caller's promise.
        unsafe { launch.kernel.cmd().global_work_size(launch.items).enew(&mut event).enq()? };
        Ok(event)
    }

    fn wait(&self, event: Event) -> Result<()> {
        Ok(event.wait_for()?)
    }

    fn sleep_until(&self, event: Event) -> Result<()> {
        self.queue.flush()?;
        Ok(futures01::Future::wait(event)?)
    }

    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::builder().queue(self.queue.clone()).len(len).build()?)
    }

    fn write<T: Element>(&self, to: &mut Buffer<T>, at: usize, from: &[T]) -> Result<()> {
        Ok(to.write(from).offset(at).enq()?)
    }

    unsafe fn start_write(&self, to: &mut Buffer<u32>, at: usize, from: &[u32]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { to.write(from).offset(at).block(false).enq()? };
        Ok(())
    }

    fn read<T: Element>(&self, from: &Buffer<T>, at: usize, to: &mut [T]) -> Result<()> {
        Ok(from.read(to).offset(at).enq()?)
    }

    fn fill<T: Element>(&self, to: &mut Buffer<T>, value: T, _: usize) -> Result<()> {
        Ok(to.cmd().fill(value, None).enq()?)
    }

    fn copy(&self, from: &Buffer<u32>, to: &mut Buffer<u32>, _: usize) -> Result<()> {
        Ok(from.copy(to, None, None).enq()?)
    }

    fn map(&self, buffer: &mut Buffer<u32>, _: usize, body: impl FnOnce(&mut [u32])) -> Result<()> {
        let flags = ocl::MapFlags::new().read().write();
        // SAFETY: this is the buffer's only map.
        let mut map = unsafe { buffer.map().flags(flags).enq()? };
        body(&mut map);
        Ok(map.unmap().enq()?)
    }

    fn pinned(&self, len: usize) -> Result<MemMap<u8>> {
        let flags = MemFlags::new().read_write().alloc_host_ptr();
        let builder = Buffer::builder().queue(self.queue.clone()).flags(flags);
        let buffer = builder.len(len).fill_val(0).build()?;
        // SAFETY: this is the buffer's only map. It keeps the buffer alive.
        Ok(unsafe { buffer.map().flags(ocl::MapFlags::new().read().write()).enq()? })
    }

    fn with_pinned<R>(pinned: &mut MemMap<u8>, body: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        Ok(body(pinned))
    }
}
