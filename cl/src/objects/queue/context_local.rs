//! Values that libraries keep for each context.
//!
//! Such a value holds kernels or buffers, and those hold their context. If the context held the
//! value, neither would ever be freed. So queues hold it, since nothing else holds a `Queue`.

use std::{any::Any, sync::Arc};

use crate::{base::sync::upgrade_or_make, objects::Queue};

impl Queue {
    /// The one value of type `T` that this queue's context has, which starts as `T::default()`.
    ///
    /// It is where a library keeps the kernels that it has built, under a private type. The value
    /// is dropped with the last queue that has asked for any, so it may hold kernels and memory
    /// without leaking the context. It must not hold a `Queue`, which would keep it alive.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// use std::sync::OnceLock;
    ///
    /// #[derive(Default)]
    /// struct Built(OnceLock<cl::Result<Program>>);
    ///
    /// fn program(queue: &Queue) -> cl::Result<Program> {
    ///     let build = || queue.context().build("kernel void one(global int *x) { *x = 1; }");
    ///     queue.context_local::<Built>().0.get_or_init(build).clone()
    /// }
    ///
    /// let first = Queue::auto()?;
    /// let second = Queue::new(first.context(), first.device())?;
    /// assert_eq!(program(&first)?, program(&second)?);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[must_use]
    pub fn context_local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let find = |values: &[Arc<dyn Any + Send + Sync>]| {
            Arc::clone(values.iter().find(|value| value.is::<T>())?).downcast().ok()
        };
        let shared = || upgrade_or_make(&mut self.owner.context.locals.lock(), Arc::default);
        let locals = self.owner.locals.get_or_init(shared);
        if let Some(value) = find(&locals.lock()) {
            return value;
        }
        // The user's code, which makes this and may drop it, does not run under the lock.
        let fresh = Arc::new(T::default());
        let mut values = locals.lock();
        find(&values).unwrap_or_else(|| {
            values.push(Arc::<T>::clone(&fresh));
            Arc::clone(&fresh)
        })
    }
}
