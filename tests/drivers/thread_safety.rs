//! Which types may cross threads. This is checked as it compiles.

use cl::{memory::*, transfer::*, *};

const fn send_and_sync<T: Send + Sync>() {}

macro_rules! all {
    ($($type:ty),* $(,)?) => { const _: () = { $(send_and_sync::<$type>();)* }; };
}

all! {
    Platform, Device, DeviceFilter, Context, ContextBuilder, Queue, QueueBuilder, DeviceQueue,
    Program, ProgramBuilder, Linkable, Kernel, NdRange, Arg<'_>, ArgList<'_>, Local<f32>, Null,
    Buffer<f32>, BufferBuilder<'_, f32>, MemObject, MemId, MemoryUse<'_>, View<'_, f32>, ViewMut<'_, f32>,
    Mapped<'_, f32>, MappedMut<'_, f32>, MappedBuffer<f32>, HostGuard<'_, f32>, HostGuardMut<'_, f32>,
    Pinned<f32>, PinnedView<'_, f32>, PinnedViewMut<'_, f32>, Lent<'_, f32>, LentMut<'_, f32>,
    Event, EventFuture, UserEvent, Pending<Vec<f32>>, Profile, Stream, Error, Settings,
    cmd::Launch<'_, (f32, &Buffer<f32>)>, cmd::CopyCommand<'_>, cmd::Fill<'_, f32>, cmd::Migrate<'_>,
    cmd::Read<'_, f32, Vec<f32>>, cmd::Write<'_, f32, &[f32]>, cmd::Download<'_, f32>,
    cmd::Map<'_, f32>, cmd::MapMut<'_, f32>, cmd::Unmap, cmd::After<cmd::Marker>,
    Image<pixel::Rgba8>, image::ImageView<'_, pixel::Rgba8>, image::MappedImageMut<'_, u8>, Sampler,
    Pipe<f32>, svm::CoarseSvm<f32>, svm::AtomicSvm<u32>, usm::SharedUsm<f32>, DevicePtr<f32>,
    Recording, CommandBuffer, Semaphore, Scope<'_>, StreamFuture, Pending<MappedMut<'_, f32>>,
}

const _: () = assert!(size_of::<Result<()>>() == size_of::<usize>());
