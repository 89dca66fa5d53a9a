//! The C callbacks behind closures for a context's errors, and for the destruction of objects.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::Arc,
};

use super::ContextState;
use crate::{
    base::{Mutex, Result, sync::unique_id, sys},
    driver::{self, process},
    runtime::threads,
};

pub(crate) type OnError = Arc<dyn Fn(&str) + Send + Sync>;

/// The driver gets a key and not a pointer, so a report that comes too late finds nothing.
static HANDLERS: Mutex<Vec<(usize, OnError)>> = Mutex::new(Vec::new());

/// A context's entry in `HANDLERS`.
pub(crate) struct ErrorHandler(usize);

impl ErrorHandler {
    pub(crate) fn new(on_error: OnError) -> Self {
        let key = unique_id() as usize;
        HANDLERS.lock().push((key, on_error));
        Self(key)
    }

    pub(crate) fn user_data(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.0)
    }

    /// # Safety
    /// `message` is null or a C string.
    pub(crate) unsafe extern "system" fn callback(
        message: *const c_char,
        _private: *const c_void,
        _private_size: usize,
        key: *mut c_void,
    ) {
        let found = HANDLERS.lock().iter().find(|(known, _)| *known == key.addr()).cloned();
        let Some((_, on_error)) = found else { return };
        // SAFETY: the driver passes a C string.
        let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
        let message = message.to_string_lossy().into_owned();
        threads::run(move || on_error(&message));
    }
}

impl Drop for ErrorHandler {
    fn drop(&mut self) {
        if !process::has_lost_threads() {
            let entry = HANDLERS.lock().extract_if(.., |(key, _)| *key == self.0).next();
            // A context may be freed under any of our locks, and dropping this runs the user's code.
            threads::run(move || drop(entry));
        }
    }
}

type Closure = Box<dyn FnOnce() + Send>;
type Destructor<T> = unsafe extern "system" fn(*mut T, *mut c_void);

/// Has `closure` run when a memory object is destroyed. That is on the driver's thread, so it must
/// not block, panic or call OpenCL.
///
/// # Safety
/// `object` is valid.
#[inline]
pub(crate) unsafe fn on_memory_destroyed(object: sys::cl_mem, closure: Closure) -> Result<()> {
    // SAFETY: the caller's promise, and `set_destructor` pairs the callback with its data.
    set_destructor(closure, |callback, data| unsafe {
        driver::set_mem_object_destructor_callback(object, callback, data)
    })
}

/// `set` passes a destructor callback and its user data to the driver.
fn set_destructor<T>(
    closure: Closure,
    set: impl FnOnce(Option<Destructor<T>>, *mut c_void) -> Result<()>,
) -> Result<()> {
    /// # Safety
    /// `closure` is the box made below, and this is the only call with it.
    unsafe extern "system" fn destroyed<T>(_object: *mut T, closure: *mut c_void) {
        // SAFETY: an object is destroyed once.
        let closure = unsafe { Box::from_raw(closure.cast::<Closure>()) };
        closure();
    }
    let closure = Box::into_raw(Box::new(closure));
    // SAFETY: the driver refused the callback, so the box is still ours.
    set(Some(destroyed::<T>), closure.cast())
        .inspect_err(|_| drop(unsafe { Box::from_raw(closure) }))
}

impl ContextState {
    /// Has `closure` run on a thread of ours when the context is destroyed.
    pub(crate) fn on_destroyed(&self, closure: Closure) -> Result<()> {
        let needs = driver::SET_CONTEXT_DESTRUCTOR_CALLBACK;
        self.support.require(&needs.named("a closure for a context's destruction"))?;
        // SAFETY: the context is valid, and `set_destructor` pairs the callback with its data.
        set_destructor(Box::new(|| threads::run(closure)), |callback, data| unsafe {
            driver::set_context_destructor_callback(self.raw(), callback, data)
        })
    }
}
