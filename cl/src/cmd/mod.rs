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

mod command;
mod copy;
mod fill;
mod foreign;
mod image_copy;
mod image_map;
mod image_transfer;
mod launch;
mod map;
mod migrate;
mod native;
mod read_write;
mod rect;
mod region_step;
mod step;
mod sync;

pub use self::{
    command::{After, Command, Output, Recordable},
    copy::{CopyCommand, copy},
    fill::{Fill, fill},
    foreign::{Foreign, ForeignCall, RawMemory, foreign},
    image_copy::{
        CopyImage, CopyPixels, FillImage, copy_from_image, copy_image, copy_to_image, fill_image,
    },
    image_map::{MapImage, MapImageMut, map_image, map_image_discard, map_image_mut},
    image_transfer::{DownloadImage, ImageTransfer, download_image, read_image, write_image},
    launch::{Launch, launch, task},
    map::{Map, MapMut, Unmap, map, map_discard, map_mut, unmap},
    migrate::{Migrate, migrate},
    native::{Native, NativeArgs, native},
    read_write::{Download, Read, Write, download, read, write},
    rect::{CopyRect, RectTransfer, copy_rect, read_rect, write_rect},
    sync::{Barrier, Marker, barrier, marker},
};
pub use crate::{
    command_buffer::{Replay, replay},
    external::{Handover, SemaphoreCommand, acquire_external, release_external, signal, wait},
    gl::acquire::{GlHandover, acquire_gl, release_gl},
    svm::free::{FreeSvm, free_svm},
    usm::advise::{Advise, advise},
};
pub(crate) use region_step::{InBuffer, InImage, RegionStep};
pub(crate) use step::{Recorder, Sink, Step};
