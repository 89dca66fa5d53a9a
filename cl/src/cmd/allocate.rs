//! Making memory that a fill or a copy gives its first contents.

use bytemuck::Pod;

use super::FillImage;
use crate::{
    base::{Result, pixel::PixelType},
    objects::{
        AllocationBuilder, AtomicSvm, Buffer, BufferBuilder, CoarseSvm, DeviceSlice,
        DeviceSliceMut, DeviceUsm, FineSvm, HostUsm, Image, ImageBuilder, ImageRegionMut, Queue,
        SharedUsm, ViewMut,
    },
};

/// Making buffers.
impl Queue {
    /// Makes a buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::builder(self).zeros(len)
    }

    /// Makes a buffer of `len` copies of `value`.
    pub fn filled<T: Pod>(&self, value: T, len: usize) -> Result<Buffer<T>> {
        Buffer::builder(self).filled(value, len)
    }

    /// Makes a buffer with a copy of a buffer or of its view.
    pub fn duplicate<S: DeviceSlice>(&self, source: &S) -> Result<Buffer<S::Element>> {
        Buffer::builder(self).duplicate(source)
    }

    /// Makes a buffer of `len` elements that hold whatever was there before.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub unsafe fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        unsafe { Buffer::builder(self).uninit(len) }
    }
}

impl<T> BufferBuilder<'_, T> {
    /// Makes the buffer, of `len` zeros.
    pub fn zeros(&self, len: usize) -> Result<Buffer<T>>
    where
        T: Pod,
    {
        // SAFETY: the fill writes every byte.
        zeroed(self.options.queue, unsafe { self.uninit(len) }?)
    }

    /// Makes the buffer, of `len` copies of `value`.
    pub fn filled(&self, value: T, len: usize) -> Result<Buffer<T>>
    where
        T: Pod,
    {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { self.uninit(len) }?;
        self.options.queue.fill(&mut buffer, value).map(|()| buffer)
    }

    /// Makes the buffer, with a copy of a buffer or of its view.
    pub fn duplicate(&self, source: &impl DeviceSlice<Element = T>) -> Result<Buffer<T>>
    where
        T: Copy + 'static,
    {
        let source = source.as_view();
        let mut buffer = Buffer::new(self.options.allocate_buffer(source.span.bytes, None)?);
        self.options.queue.copy(&source, &mut buffer).map(|()| buffer)
    }
}

fn zeroed<M: DeviceSliceMut>(queue: &Queue, mut memory: M) -> Result<M> {
    queue.fill(&mut ViewMut::<u8>::new(memory.as_view_mut().span), 0).map(|()| memory)
}

impl<P: PixelType> ImageBuilder<'_, P> {
    /// Makes the image, with every channel zero.
    pub fn zeros(&self) -> Result<Image<P>> {
        // SAFETY: the fill writes every pixel.
        let mut image = unsafe { self.uninit() }?;
        let color = image.format().zero();
        self.options().queue.submit(FillImage { to: image.as_view_mut().region, color })?;
        Ok(image)
    }
}

impl<T: Pod, M: DeviceSliceMut<Element = T>> AllocationBuilder<'_, M> {
    /// Allocates `len` zeros.
    pub fn zeros(&self, len: usize) -> Result<M> {
        zeroed(self.request.options.queue, self.allocate(len)?)
    }

    /// Allocates `len` copies of `value`.
    pub fn filled(&self, value: T, len: usize) -> Result<M> {
        let mut memory = self.allocate(len)?;
        self.request.options.queue.fill(&mut memory, value).map(|()| memory)
    }
}

/// Gives each kind of SVM and USM its builder's methods, for use without options.
macro_rules! constructors {
    ($($name:ident),*) => {$(
        impl<T: Pod> $name<T> {
            /// Allocates a copy of `data`.
            pub fn upload(queue: &Queue, data: &[T]) -> Result<Self> {
                Self::builder(queue).upload(data)
            }

            /// Allocates `len` zeros.
            pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
                Self::builder(queue).zeros(len)
            }

            /// Allocates `len` copies of `value`.
            pub fn filled(queue: &Queue, value: T, len: usize) -> Result<Self> {
                Self::builder(queue).filled(value, len)
            }
        }
    )*};
}

constructors!(CoarseSvm, FineSvm, AtomicSvm, HostUsm, DeviceUsm, SharedUsm);
