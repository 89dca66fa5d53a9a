//! Which OpenGL object a memory object was made from.

use super::MemObject;
use crate::{
    base::{Result, enums::GlObjectType},
    driver::{self, Requirement},
};

pub(crate) const GL_SHARING: Requirement =
    driver::CREATE_FROM_GL_BUFFER.named("sharing with OpenGL");

/// The OpenGL object behind a shared one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GlObject {
    /// Whether it is a buffer, a renderbuffer or some texture.
    pub kind: GlObjectType,
    /// Its name in OpenGL.
    pub name: u32,
}

impl MemObject {
    /// The OpenGL object that this was made from.
    #[doc(alias = "clGetGLObjectInfo")]
    #[inline]
    pub fn gl_object(&self) -> Result<GlObject> {
        self.context().support().require(&GL_SHARING)?;
        let (functions, mut kind, mut name) = (self.context().support().functions(), 0, 0);
        // SAFETY: the object is valid, and the call was checked for.
        unsafe { driver::get_gl_object_info(functions, self.raw(), &raw mut kind, &raw mut name) }?;
        Ok(GlObject { kind: GlObjectType::from_raw(kind), name })
    }
}
