//! A driver that is short of resources for one call. That is an error which may pass, and says
//! nothing about the program or about what the driver offers.

use cl::{ErrorKind, Platform, pixel::Rgba, prelude::*, svm::CoarseSvm, sys};
use cl_tests::{
    Child, assert_error, queue,
    shim::{self, Setup},
    supported,
};

const SHORT: sys::cl_int = sys::CL_OUT_OF_RESOURCES;

#[test]
fn a_refused_listing_is_not_remembered() {
    shim::run(|shim| {
        shim.fail("clGetPlatformIDs", SHORT);
        assert_error(Platform::all(), ErrorKind::Driver, &["clGetPlatformIDs"]);
        let platform = Platform::all()?[0];
        for function in ["clGetPlatformInfo", "clGetDeviceIDs"] {
            shim.fail(function, SHORT);
            assert_error(platform.devices(), ErrorKind::Driver, &[function]);
        }
        assert_eq!(platform.to_string(), platform.name()?);
        assert!(platform.version() >= cl::Version::V1_2);
        queue().finish()
    });
}

#[test]
fn a_refused_query_does_not_make_a_device_unavailable() {
    shim::run(|shim| {
        shim.edit_reply(sys::CL_DEVICE_AVAILABLE, |_| Err(SHORT));
        assert_error(Device::auto(), ErrorKind::Driver, &["CL_DEVICE_AVAILABLE"]);
        Ok(())
    });
}

#[test]
fn a_refused_build_is_no_mistake_in_the_source_and_a_log_is_never_just_empty() {
    Setup::default().child(Child::new().env("OPENCL_CACHE", "off")).run(|shim| {
        let context = queue().context().clone();
        for function in ["clBuildProgram", "clGetProgramBuildInfo"] {
            shim.fail(function, SHORT);
            let built = context.build("kernel void k(int n) {}");
            assert_error(built, ErrorKind::Driver, &[function]);
        }
        shim.fail("clGetProgramBuildInfo", SHORT);
        assert_error(context.build("mistake"), ErrorKind::Build, &["the log is missing"]);
        Ok(())
    });
}

#[test]
fn memory_that_was_dropped_without_its_marker_is_still_freed() {
    shim::run(|shim| {
        let queue = queue();
        let svm = supported!(CoarseSvm::<u8>::zeros(&queue, 1));
        shim.replace(|_: shim::functions::clEnqueueMarkerWithWaitList| SHORT);
        drop(svm);
        shim.reset();
        // The first brings the marker, and the second outlasts it.
        (0..2).try_for_each(|_| queue.finish())?;
        assert_eq!(shim.count("clSVMFree"), 1);
        Ok(())
    });
}

#[test]
fn an_image_over_a_buffer_does_not_keep_a_failed_context_alive() {
    shim::run(|shim| {
        let queue = queue();
        let builder = Image::<Rgba<u32>>::builder(&queue, 2);
        let mut image = supported!(builder.over(queue.zeros(2)?));
        shim.fail_command("clEnqueueWriteImage");
        let written = queue.write_image(&mut image, &[[1; 4]; 2]).and_then(|()| queue.finish());
        assert_error(written, ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn a_signal_that_cannot_be_flushed_poisons_the_context() {
    shim::run(|shim| {
        crate::external::offer_semaphores(*shim);
        let queue = queue();
        let semaphore = cl::Semaphore::new(queue.context(), queue.device())?;
        shim.fail("clFlush", SHORT);
        for _ in 0..2 {
            let signalled = queue.submit(cmd::signal_semaphore(&semaphore));
            assert_error(signalled, ErrorKind::CommandFailed, &["clFlush"]);
        }
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_refused_destructor_leaks_no_host_memory() {
    fn pages() -> usize {
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        sizes.split(' ').next().unwrap().parse().unwrap()
    }
    const BYTES: usize = 64 << 20;
    cl_tests::require!(cl_tests::process::reuses_memory(), "the sanitizer holds freed memory back");
    cl_tests::require!(
        cl_tests::Driver::current() != cl_tests::Driver::Remote,
        "the failure would hit the destructor that counts its buffers"
    );
    shim::run(|shim| {
        let queue = queue();
        let before = pages();
        for _ in 0..16 {
            shim.fail("clSetMemObjectDestructorCallback", SHORT);
            let refused = Buffer::<u8>::builder(&queue).host_backed().zeros(BYTES);
            assert_error(refused, ErrorKind::Driver, &["clSetMemObjectDestructorCallback"]);
        }
        let grown = pages().saturating_sub(before) * 4096;
        assert!(grown < 8 * BYTES, "{grown} bytes");
        Ok(())
    });
}
