//! Images and samplers on drivers that are old, limited or wrong.

use cl::{
    ErrorKind, Image, KernelAccess, Version,
    enums::{AddressingMode, FilterMode, MemObjectType},
    pixel::Rgba8,
    sys,
};
use cl_tests::{
    assert_error, queue, require,
    shim::{self, TypedCall, functions},
};

#[test]
fn a_1_2_platform_gets_the_1_2_calls() {
    shim::run(|shim| {
        shim.pose_as(1, 2);
        let queue = queue();
        let sampler = queue.context().sampler(AddressingMode::CLAMP, FilterMode::LINEAR)?;
        assert_eq!(
            (sampler.filter_mode()?, shim.count("clCreateSampler")),
            (FilterMode::LINEAR, 1)
        );
        assert_error(queue.context().pipe::<u32>(4), ErrorKind::Unsupported, &["OpenCL 2.0"]);
        let builder = Image::<Rgba8>::builder(&queue, [1, 1]);
        assert_eq!(queue.download_image(&builder.zeros()?)?, [[0; 4]]);
        // SAFETY: the call is refused before it reaches the driver.
        let with_properties = unsafe { builder.raw_properties(&[1, 1]) }.zeros();
        assert_error(with_properties, ErrorKind::Unsupported, &["OpenCL 3.0"]);
        Ok(())
    });
}

#[test]
fn properties_reach_the_driver() {
    shim::run(|shim| {
        let queue = queue();
        require!(queue.device().version() >= Version::V3_0, "needs OpenCL 3.0");
        let shim = *shim;
        // SAFETY: the list has three words. The real driver gets the call without it.
        shim.replace(move |c: functions::clCreateImageWithProperties| unsafe {
            assert_eq!(std::slice::from_raw_parts(c.properties, 3), [7, 8, 0]);
            let (format, shape) = (c.image_format, c.image_desc);
            shim.unseen(|| {
                sys::clCreateImage(c.context, c.flags, format, shape, c.host_ptr, c.errcode_ret)
            })
        });
        // SAFETY: the replacement above knows this property.
        let image = unsafe { Image::<Rgba8>::builder(&queue, 1).raw_properties(&[7, 8]) }
            .upload(&[[4; 4]])?;
        assert_eq!(queue.download_image(&image)?, [[4; 4]]);
        assert_eq!(shim.count("clCreateImageWithProperties"), 1);
        Ok(())
    });
}

#[test]
fn a_device_without_images_says_so() {
    shim::run(|shim| {
        shim.reply(sys::CL_DEVICE_IMAGE_SUPPORT, 0u32.to_ne_bytes());
        let queue = queue();
        let context = queue.context();
        assert_error(
            Image::<Rgba8>::builder(&queue, 1).zeros(),
            ErrorKind::Unsupported,
            &["images"],
        );
        let sampler = context.sampler(AddressingMode::CLAMP, FilterMode::LINEAR);
        assert_error(sampler, ErrorKind::Unsupported, &["images"]);
        assert_eq!(context.image_formats(MemObjectType::IMAGE2D, KernelAccess::ReadOnly)?, []);
        Ok(())
    });
}

#[test]
fn a_map_whose_rows_overlap_is_refused() {
    shim::run(|shim| {
        // SAFETY: `cl` passes a place for the pitch.
        shim.replace(|call: functions::clEnqueueMapImage| unsafe {
            let (pitch, pointer) = (call.image_row_pitch, call.forward());
            *pitch = 4;
            pointer
        });
        let queue = queue();
        let mut image = Image::<Rgba8>::builder(&queue, [2, 2]).zeros()?;
        assert_error(queue.map_image_mut(&mut image), ErrorKind::Driver, &["overlap"]);
        assert_eq!(queue.download_image(&image)?, [[0; 4]; 4]);
        Ok(())
    });
}
