//! Arguments that are passed by their handle, and hold no memory to order.

use std::{ffi::c_void, fmt, sync::Arc};

use crate::{
    base::sync::unique_id,
    driver::{Counted, Raw},
    objects::Context,
    runtime::{Owned, QueueState, Work},
};

/// A sampler or a device queue.
pub(crate) struct Opaque {
    raw: Raw<c_void>,
    pub(super) id: u64,
    handle: Arc<dyn Send + Sync>,
    outlives_launches: bool,
    pub(crate) context: Context,
}

impl Opaque {
    /// `outlives_launches` is for an object that a launch uses without retaining it.
    pub(crate) fn new<T: Counted>(handle: Owned<T>, outlives_launches: bool) -> Arc<Self> {
        let (raw, context) = (Raw(handle.raw().cast()), Context::of(handle.context()));
        Arc::new(Self {
            raw,
            id: unique_id(),
            handle: Arc::new(handle),
            outlives_launches,
            context,
        })
    }

    pub(crate) fn raw<T>(&self) -> *mut T {
        self.raw.0.cast()
    }
}

impl Drop for Opaque {
    /// Nothing tracks which launches use the object, so it is kept until all work has ended.
    fn drop(&mut self) {
        let context = self.context.state();
        if self.outlives_launches {
            for queue in QueueState::of_context(context) {
                context.in_flight.release_after(Work::on(&queue), 0, Arc::clone(&self.handle));
            }
        }
    }
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
