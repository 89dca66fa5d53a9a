//! Sharing with OpenGL, where a driver lacks it. The rest is tested on the shim.

use std::ptr;

use cl::{ErrorKind, Extension, KernelAccess, gl::GlContext, prelude::*};
use cl_tests::{assert_error, require};

#[test]
fn a_driver_without_sharing_says_so() -> cl::Result<()> {
    let queue = cl_tests::queue();
    let (context, device) = (queue.context(), queue.device());
    require!(!device.supports(Extension::KHR_GL_SHARING), "the driver shares with OpenGL");
    let (buffer, access) = (queue.zeros::<u8>(4)?, KernelAccess::ReadWrite);
    // SAFETY: every call is refused before it reaches the driver.
    let results = unsafe {
        let gl = GlContext::egl(ptr::dangling_mut(), ptr::dangling_mut());
        [
            Context::builder([device]).share_gl(&gl).build().map(drop),
            gl.devices(device.platform()).map(drop),
            context.gl_buffer::<u8>(1, access).map(drop),
            context.gl_texture(0x0DE1, 1, 0, access).map(drop),
            context.gl_renderbuffer(1, access).map(drop),
            buffer.gl_object().map(drop),
            buffer.gl_texture_target().map(drop),
            queue.acquire_gl(&[&buffer]).map(drop),
        ]
    };
    for result in results {
        assert_error(result, ErrorKind::Unsupported, &["cl_khr_gl_sharing"]);
    }
    Ok(())
}
