//! Pipes.

use std::{any::type_name, fmt, marker::PhantomData, ops::Deref};

use bytemuck::Pod;

use crate::{
    base::{Result, Version, bail, sys},
    driver::{self, take_over},
    objects::{Context, MemObject},
    runtime::{Allocation, MemoryUse, Owned, byte_size},
};

/// A queue of packets that kernels write and read. The host cannot.
///
/// Reading changes a pipe too, so every launch that takes it runs after the one before.
///
/// ```
/// # use cl::prelude::*;
/// # let context = Context::new(&Device::auto()?)?;
/// match context.pipe::<f32>(256) {
///     Ok(pipe) => assert_eq!(pipe.max_packets()?, 256),
///     Err(error) => assert_eq!(error.kind(), cl::ErrorKind::Unsupported),
/// }
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Pipe<T> {
    object: MemObject,
    packet: PhantomData<fn(T) -> T>,
}

/// Making pipes.
impl Context {
    /// Makes an empty pipe with room for `capacity` packets. Needs OpenCL 2.0, and is optional in 3.
    #[doc(alias = "clCreatePipe")]
    pub fn pipe<T: Pod>(&self, capacity: usize) -> Result<Pipe<T>> {
        let object = self.pipe_object(size_of::<T>(), capacity, byte_size::<T>(capacity)?)?;
        Ok(Pipe { object, packet: PhantomData })
    }

    #[inline]
    fn pipe_object(&self, packet: usize, capacity: usize, bytes: usize) -> Result<MemObject> {
        self.support().require(&driver::CREATE_PIPE.named("pipes"))?;
        for device in self.devices() {
            let has_pipes = device.version() < Version::V3_0 || device.pipe_support()?;
            device.support().require_feature(has_pipes, "pipes")?;
            let limit = device.pipe_max_packet_size()?;
            let what = format!("packets of {packet} bytes; its limit is {limit}");
            device.support().require_feature(packet <= limit as usize, what)?;
        }
        Allocation::check_size(self.state(), bytes as u128)?;
        // Drivers count the bytes, and a packet more, in 32 bits.
        let most = (u32::MAX as usize / 2) / packet;
        if !(1..=most).contains(&capacity) {
            bail!(InvalidInput, "a pipe holds from 1 to {most} such packets, not {capacity}");
        }
        let flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_HOST_NO_ACCESS;
        // SAFETY: the call was checked for, and the new reference is ours.
        let object = unsafe {
            let (packet, capacity) = (packet as u32, capacity as u32);
            let create = || driver::create_pipe(self.raw(), flags, packet, capacity);
            Owned::adopt(self.owner().allocate(bytes, create)?, self.state())
        };
        Ok(MemObject::new(Allocation::of_object(self.owner(), object, bytes, flags)))
    }
}

impl<T: Pod> Pipe<T> {
    /// Takes over the caller's reference to a pipe. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    pub unsafe fn from_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a pipe with another library.
    ///
    /// # Safety
    /// As for [`Buffer::retain_raw`](crate::Buffer::retain_raw), but of a pipe.
    pub unsafe fn retain_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        let (object, kind) = unsafe { MemObject::retain(raw) }?;
        let pipe = Self { object, packet: PhantomData };
        if kind != sys::CL_MEM_OBJECT_PIPE {
            bail!(InvalidInput, "this memory object is a {}, not a pipe", pipe.mem_type()?);
        }
        let (packet, name, size) = (pipe.packet_size()?, type_name::<T>(), size_of::<T>());
        if packet as usize != size {
            bail!(
                InvalidInput,
                "the pipe's packets take {packet} bytes, but `{name}` takes {size}"
            );
        }
        Ok(pipe)
    }
}

impl<T> Deref for Pipe<T> {
    type Target = MemObject;

    fn deref(&self) -> &MemObject {
        &self.object
    }
}

impl<'a, T> From<&'a mut Pipe<T>> for MemoryUse<'a> {
    fn from(pipe: &'a mut Pipe<T>) -> Self {
        Self::new(pipe.object.allocation.whole(), true)
    }
}

impl<T> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(&format!("Pipe<{}>", type_name::<T>())).field(&self.raw()).finish()
    }
}
