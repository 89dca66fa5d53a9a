//! The four sides. A row is written once, against [`Side`], and compiled for each.

mod direct;
mod with_cl;
mod with_ocl;
mod with_opencl3;

use std::{cell::OnceCell, fmt::Debug};

use anyhow::Result;
use cl::{Device, flags::DeviceType};

pub(crate) use self::direct::{call, create};
pub use self::{
    direct::{Direct, Owned},
    with_cl::Cl,
    with_ocl::Ocl,
    with_opencl3::Opencl3,
};
use crate::{clock::Clock, data};

pub const KERNELS: &str = include_str!("kernels.cl");

pub trait Element: cl::Pod + ocl::OclPrm + Debug {}

impl<T: cl::Pod + ocl::OclPrm + Debug> Element for T {}

/// A launch of a kernel that has the signature of those in [`KERNELS`].
pub struct Launch<'a, S: Side> {
    pub kernel: &'a S::Kernel,
    pub items: usize,
    pub out: &'a mut S::Buffer<u32>,
    pub inputs: [&'a S::Buffer<u32>; 2],
    pub numbers: [u32; 3],
    /// Whether the kernel's last launch had the same arguments. A user of C or a peer would then
    /// not set them again. A user of `cl` always passes them.
    pub unchanged: bool,
}

/// A way to use OpenCL, with a context and an in-order queue of its own. Each does things as its
/// documentation shows.
pub trait Side: Sized {
    const NAME: &str;
    type Buffer<T: Element>;
    type Pinned;
    type Program;
    type Kernel;
    type Event;

    fn new(device: &Device) -> Result<Self>;
    fn compute_units(&self) -> Result<u32>;
    fn finish(&self) -> Result<()>;

    fn build(&self, source: &str) -> Result<Self::Program>;
    /// Where [`kernel`](Self::kernel) keeps the program of [`KERNELS`].
    fn program(&self) -> &OnceCell<Self::Program>;
    fn kernel_of(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel>;

    /// # Safety
    ///
    /// The buffers have as many elements as the kernel touches.
    unsafe fn launch(&self, launch: Launch<'_, Self>) -> Result<()>;
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    unsafe fn launch_with_event(&self, launch: Launch<'_, Self>) -> Result<Self::Event>;
    fn wait(&self, event: Self::Event) -> Result<()>;
    /// Waits in the way that an executor would: asleep, until it is woken.
    fn sleep_until(&self, event: Self::Event) -> Result<()>;

    /// # Safety
    ///
    /// Nothing reads an element before it is written.
    unsafe fn uninit<T: Element>(&self, len: usize) -> Result<Self::Buffer<T>>;
    /// The data may be changed when this returns, but need not be on the device yet.
    fn write<T: Element>(&self, to: &mut Self::Buffer<T>, at: usize, from: &[T]) -> Result<()>;
    /// A write that does not block.
    ///
    /// # Safety
    ///
    /// The data stays as it is until the queue has been waited for.
    unsafe fn start_write(&self, to: &mut Self::Buffer<u32>, at: usize, from: &[u32])
    -> Result<()>;
    fn read<T: Element>(&self, from: &Self::Buffer<T>, at: usize, to: &mut [T]) -> Result<()>;
    fn fill<T: Element>(&self, to: &mut Self::Buffer<T>, value: T, len: usize) -> Result<()>;
    fn copy(&self, from: &Self::Buffer<u32>, to: &mut Self::Buffer<u32>, len: usize) -> Result<()>;
    /// Maps for reading and writing, calls `body`, and enqueues the unmap.
    fn map(
        &self,
        buffer: &mut Self::Buffer<u32>,
        len: usize,
        body: impl FnOnce(&mut [u32]),
    ) -> Result<()>;

    fn pinned(&self, len: usize) -> Result<Self::Pinned>;
    fn with_pinned<R>(pinned: &mut Self::Pinned, body: impl FnOnce(&mut [u8]) -> R) -> Result<R>;

    /// Returns when the data is on the device.
    fn write_pinned(&self, to: &mut Self::Buffer<u8>, from: &mut Self::Pinned) -> Result<()> {
        Self::with_pinned(from, |from| self.write(to, 0, from))??;
        self.finish()
    }

    fn read_pinned(&self, from: &Self::Buffer<u8>, to: &mut Self::Pinned) -> Result<()> {
        Self::with_pinned(to, |to| self.read(from, 0, to))?
    }

    fn zeros<T: Element>(&self, len: usize) -> Result<Self::Buffer<T>> {
        // SAFETY: it is filled next.
        let mut buffer = unsafe { self.uninit(len)? };
        self.fill(&mut buffer, T::default(), len)?;
        Ok(buffer)
    }

    /// Not by `CL_MEM_COPY_HOST_PTR`, with which a driver may copy the data twice.
    fn upload<T: Element>(&self, data: &[T]) -> Result<Self::Buffer<T>> {
        // SAFETY: it is written next.
        let mut buffer = unsafe { self.uninit(data.len())? };
        self.write(&mut buffer, 0, data)?;
        Ok(buffer)
    }

    fn download<T: Element>(&self, from: &Self::Buffer<T>, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); len];
        self.read(from, 0, &mut values)?;
        Ok(values)
    }

    /// One of [`KERNELS`], which are built at the first call.
    fn kernel(&self, name: &str) -> Result<Self::Kernel> {
        if self.program().get().is_none() {
            _ = self.program().set(self.build(KERNELS)?);
        }
        self.kernel_of(self.program().get().expect("it was just built"), name)
    }

    /// Checks a buffer's elements: all of them, or if the check need not be thorough, its ends.
    fn check<T: Element>(
        &self,
        clock: &Clock,
        buffer: &Self::Buffer<T>,
        len: usize,
        expected: impl Fn(usize) -> T,
    ) -> Result<()> {
        let mut piece = vec![T::default(); len.min(if clock.thorough { data::MIB } else { 1024 })];
        let last = len - piece.len();
        let step = if clock.thorough { piece.len() } else { len };
        for at in (0..last).step_by(step).chain([last]) {
            self.read(buffer, at, &mut piece)?;
            data::check(clock, &piece, |index| expected(at + index))?;
        }
        Ok(())
    }
}

/// All four, on one device.
pub struct Sides {
    pub device: Device,
    pub cl: Cl,
    pub opencl3: Opencl3,
    pub ocl: Ocl,
    pub c: Direct,
    pub is_cpu: bool,
    pub is_nvidia: bool,
    pub is_intel: bool,
    /// The size of the largest buffer.
    pub max_bytes: usize,
}

impl Sides {
    pub fn new() -> Result<Self> {
        let device = Device::auto()?;
        let platform = device.platform().name()?;
        Ok(Self {
            cl: Side::new(&device)?,
            opencl3: Side::new(&device)?,
            ocl: Side::new(&device)?,
            c: Side::new(&device)?,
            is_cpu: device.device_type()?.contains(DeviceType::CPU),
            is_nvidia: platform.contains("NVIDIA"),
            is_intel: platform.contains("Intel"),
            max_bytes: device.max_mem_alloc_size()? as usize,
            device,
        })
    }
}

/// A `Vec` of the contenders that `function(side, arguments…)` makes: for each side, or for those
/// that are listed.
macro_rules! contenders {
    ($sides:expr, $function:ident $arguments:tt) => {
        $crate::sides::contenders!($sides, [cl, opencl3, ocl, c], $function $arguments)
    };
    ($sides:expr, [$($side:ident),*], $function:ident $arguments:tt) => {
        vec![$($crate::sides::contenders!(@one &$sides.$side, $function $arguments)),*]
    };
    (@one $side:expr, $function:ident($($argument:expr),*)) => {
        $crate::measure::Contender::new(
            $crate::sides::name_of($side),
            $function($side, $($argument),*)?,
        )
    };
}

pub(crate) use contenders;

pub fn name_of<S: Side>(_: &S) -> &'static str {
    S::NAME
}
