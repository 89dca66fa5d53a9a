//! What a context keeps for as long as the user can reach it.

use std::{
    any::Any,
    ops::Deref,
    sync::{Arc, Weak},
};

use super::{ContextState, state::CONTEXTS};
use crate::{
    base::{ErrorKind, Mutex, Result, format_err, sync::upgrade_or_make},
    device::Quirk,
    driver::process,
    runtime::{Pool, Staging},
};

/// The user's `Context`, and each allocation and queue that the user holds, keep this alive.
///
/// The pool, the staging memory and the work in flight all refer to the [`ContextState`]. Emptying
/// them when this is dropped is what lets that state be freed.
pub(crate) struct ContextOwner {
    pub(crate) pool: Pool,
    pub(crate) staging: Staging,
    /// Its queues own these.
    pub(crate) locals: Mutex<Weak<ContextLocals>>,
    pub(crate) state: Arc<ContextState>,
}

/// The values that libraries keep for a context, at most one of each type.
pub(crate) type ContextLocals = Mutex<Vec<Arc<dyn Any + Send + Sync>>>;

impl ContextOwner {
    pub(crate) fn of(state: &Arc<ContextState>) -> Arc<Self> {
        upgrade_or_make(&mut state.owner.lock(), || {
            let pool = Pool::new(&state.devices);
            let (staging, locals) = Default::default();
            Arc::new(Self { pool, staging, locals, state: Arc::clone(state) })
        })
    }

    /// Has `create` ask the driver for `bytes` of new memory.
    pub(crate) fn allocate<T>(
        &self,
        bytes: usize,
        mut create: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        self.in_flight.wait_for_room();
        let created = retry_after_freeing(|| {
            if self.has(Quirk::ABORTS_OUT_OF_MEMORY) {
                let mut trial = Vec::<u8>::new();
                let no_room = |_| format_err!(OutOfMemory, "the host is out of memory");
                trial.try_reserve_exact(bytes).map_err(no_room)?;
                std::hint::black_box(trial);
            }
            create()
        });
        created.map_err(|error| {
            let kind = if error.is_shortage() { ErrorKind::OutOfMemory } else { error.kind() };
            error.explain(kind, format_args!("cannot allocate {bytes} bytes"))
        })
    }
}

/// Runs `attempt`. If memory ran out, frees what every context keeps, and runs it again.
#[inline]
pub(crate) fn retry_after_freeing<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    match attempt() {
        Err(error) if error.is_shortage() && free_kept_memory() => attempt(),
        result => result,
    }
}

/// Frees the pools and the dropped memory of every context, and tells whether there was any.
#[cold]
fn free_kept_memory() -> bool {
    let mut freed = false;
    for state in CONTEXTS.all() {
        let Some(context) = state.owner.lock().upgrade() else { continue };
        freed |= context.in_flight.all_work_ends() && context.in_flight.wait_and_release();
        freed |= context.pool.wait_and_release();
        freed |= context.in_flight.all_work_ends() && context.wait_for_gates();
    }
    freed
}

impl Deref for ContextOwner {
    type Target = Arc<ContextState>;

    #[inline]
    fn deref(&self) -> &Arc<ContextState> {
        &self.state
    }
}

impl Drop for ContextOwner {
    fn drop(&mut self) {
        if process::has_lost_threads() {
            return std::mem::forget(std::mem::take(&mut self.staging));
        }
        if self.in_flight.all_work_ends() {
            // What the context shares with another API may be destroyed right after this.
            self.wait_for_gates();
        }
        self.staging.release(&self.state);
        let state = Arc::clone(&self.state);
        self.in_flight.release(move || _ = state.in_flight.wait_and_release());
    }
}
