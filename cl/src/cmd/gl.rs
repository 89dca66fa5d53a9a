//! Passing shared objects between OpenGL and OpenCL.

use std::sync::Arc;

use super::Command;
use crate::{
    base::{ErrorKind, Result},
    objects::{Event, GL_SHARING, MemObject, Queue},
    runtime::{Allocation, OtherApi, Submission},
};

/// The command that [`acquire_gl`] and [`release_gl`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct GlHandover {
    memory: Vec<Arc<Allocation>>,
    acquires: bool,
}

/// Shared objects that commands may use. Dropping it releases them, and waits for that.
#[must_use = "dropping this gives the objects back to OpenGL at once"]
#[derive(Debug)]
pub struct Acquired {
    release: Option<GlHandover>,
    queue: Queue,
}

/// Takes shared objects from OpenGL, for the commands that are enqueued after this one.
#[doc(alias = "clEnqueueAcquireGLObjects")]
#[inline]
pub fn acquire_gl(objects: &[&MemObject]) -> GlHandover {
    GlHandover::new(objects, true)
}

/// Gives shared objects back, after the commands that use them. OpenGL may go on once it has run.
#[doc(alias = "clEnqueueReleaseGLObjects")]
#[inline]
pub fn release_gl(objects: &[&MemObject]) -> GlHandover {
    GlHandover::new(objects, false)
}

impl GlHandover {
    #[inline]
    fn new(objects: &[&MemObject], acquires: bool) -> Self {
        let mut memory: Vec<Arc<Allocation>> = vec![];
        for object in objects {
            if !memory.iter().any(|listed| listed.object() == object.raw()) {
                memory.push(Arc::clone(&object.allocation));
            }
        }
        Self { memory, acquires }
    }
}

impl Command for GlHandover {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        submission.queue().support().require(&GL_SHARING)?;
        // In a poisoned context, that is the error to report.
        submission.queue().context().check()?;
        if self.memory.is_empty() {
            return Ok(());
        }
        for allocation in &self.memory {
            match MemObject::of(Arc::clone(allocation)).gl_object() {
                Err(error) if !error.is_shortage() => {
                    let diagnosis = "this memory is not shared with OpenGL";
                    return Err(error.explain(ErrorKind::InvalidInput, diagnosis));
                }
                object => _ = object?,
            }
        }
        // SAFETY: the objects are shared ones, whose makers vouched for OpenGL's side.
        unsafe { OtherApi::OpenGl.acquire_or_release(submission, &self.memory, self.acquires) }
    }
}

/// Sharing with OpenGL. For the stages of a stream, see [`cmd::acquire_gl`](acquire_gl).
impl Queue {
    /// Takes shared objects from OpenGL, until the guard is dropped.
    ///
    /// ```no_run
    /// # use cl::prelude::*;
    /// # fn frame(queue: &Queue, mut vertices: Buffer<f32>, texture: cl::image::AnyImage) -> cl::Result<()> {
    /// let acquired = queue.acquire_gl(&[&vertices, &texture])?;
    /// queue.fill(&mut vertices, 0.0)?;
    /// acquired.release()
    /// # }
    /// ```
    #[inline]
    pub fn acquire_gl(&self, objects: &[&MemObject]) -> Result<Acquired> {
        self.submit(acquire_gl(objects))?;
        Ok(Acquired { release: Some(release_gl(objects)), queue: self.clone() })
    }
}

impl Acquired {
    /// Releases and waits, as dropping does, but reports an error.
    #[inline]
    pub fn release(mut self) -> Result<()> {
        self.finish()
    }

    #[inline]
    fn finish(&mut self) -> Result<()> {
        self.release.take().map_or(Ok(()), |release| self.queue.enqueue(release)?.wait())
    }
}

impl Drop for Acquired {
    #[inline]
    fn drop(&mut self) {
        // OpenGL would go on with objects that it has not got back.
        if let Err(error) = self.finish() {
            self.queue.context().state().poison(error);
        }
    }
}
