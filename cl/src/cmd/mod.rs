//! Commands as values.
//!
//! Each function here makes a command, and does nothing else. One value serves every way to run it:
//!
//! | To | Pass it to |
//! |---|---|
//! | get its event or result | [`Queue::enqueue`](crate::Queue::enqueue) |
//! | just run it | [`Queue::submit`](crate::Queue::submit), or call the queue's method of that name |
//! | have it wait for events first | [`Command::after`], then one of those |
//! | make it a stage of a chain | [`Stream::then`](crate::Stream::then) |
//! | run it many times | [`Recording::add`](crate::Recording::add) |
//!
//! ```
//! # use cl::prelude::*;
//! # let queue = Queue::auto()?;
//! let (a, mut b) = (queue.upload(&[1, 2])?, queue.zeros(2)?);
//! let copied = queue.enqueue(cmd::copy(&a, &mut b))?;
//! copied.wait()?;
//! # Ok::<(), cl::Error>(())
//! ```
//!
//! # Commands by topic
//!
//! | Topic | Functions |
//! |---|---|
//! | Kernels | [`launch`](fn@launch), [`task`], [`native`](fn@native), [`replay`](fn@replay) |
//! | To and from the host | [`read`], [`write`](fn@write), [`upload`](fn@upload), [`download`] |
//! | On the device | [`copy`](fn@copy), [`fill`](fn@fill) |
//! | Maps | [`map`](fn@map), [`map_mut`], [`map_discard`], [`unmap`] |
//! | Boxes in buffers | [`read_rect`], [`write_rect`], [`copy_rect`] |
//! | Images, to and from the host | [`read_image`], [`write_image`], [`download_image`] |
//! | Images, on the device | [`copy_image`], [`copy_to_image`], [`copy_from_image`], [`fill_image`] |
//! | Maps of images | [`map_image`], [`map_image_mut`], [`map_image_discard`] |
//! | Where memory lives | [`migrate`](fn@migrate), [`advise`](fn@advise), [`free_svm`](fn@free_svm) |
//! | Order | [`marker`], [`barrier`], [`signal_semaphore`], [`wait_semaphore`] |
//! | Other libraries and APIs | [`foreign`](fn@foreign), [`acquire_gl`], [`release_gl`], [`acquire_external`], [`release_external`] |
//!
//! What they return is in [`types`]. A program seldom has to name those.

mod advise;
mod allocate;
mod command;
mod copy;
mod external;
mod fill;
mod foreign;
mod free_svm;
pub(crate) mod gl;
pub(crate) mod host;
mod image_copy;
mod image_map;
mod image_transfer;
mod launch;
mod map;
mod migrate;
mod native;
mod read_write;
mod rect;
mod replay;
mod semaphore;
mod sink;
mod sync;
mod upload;

pub(crate) use self::sink::Sink;
pub use self::{
    advise::advise,
    command::{Command, Output, Recordable},
    copy::copy,
    external::{acquire_external, release_external},
    fill::fill,
    foreign::foreign,
    free_svm::free_svm,
    gl::{acquire_gl, release_gl},
    image_copy::{copy_from_image, copy_image, copy_to_image, fill_image},
    image_map::{map_image, map_image_discard, map_image_mut},
    image_transfer::{download_image, read_image, write_image},
    launch::{launch, task},
    map::{map, map_discard, map_mut, unmap},
    migrate::migrate,
    native::native,
    read_write::{download, read, write},
    rect::{copy_rect, read_rect, write_rect},
    replay::replay,
    semaphore::{signal_semaphore, wait_semaphore},
    sync::{barrier, marker},
    upload::upload,
};
#[doc(hidden)]
pub use self::{
    semaphore::{signal_semaphore as signal, wait_semaphore as wait},
    types::*,
};

/// The types of the commands, and of what their closures get. Each is also `cmd::NAME`.
///
/// Some have options, such as [`Launch::indirect`] and [`Migrate::to_host`].
pub mod types {
    pub use super::{
        advise::Advise,
        command::After,
        copy::CopyCommand,
        external::Handover,
        fill::Fill,
        foreign::{Foreign, ForeignCall, RawMemory},
        free_svm::FreeSvm,
        gl::GlHandover,
        image_copy::{CopyImage, CopyPixels, FillImage},
        image_map::{MapImage, MapImageMut},
        image_transfer::{DownloadImage, ImageTransfer},
        launch::Launch,
        map::{Map, MapMut, Unmap},
        migrate::Migrate,
        native::{Native, NativeArgs},
        read_write::{Download, Read, Write},
        rect::{CopyRect, RectTransfer},
        replay::Replay,
        semaphore::SemaphoreCommand,
        sync::{Barrier, Marker},
        upload::Upload,
    };
}
