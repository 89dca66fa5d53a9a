//! AMD's driver, as in the repository ROCm/clr.

use cl::{ErrorKind, Image, NdRange, pixel::Rgba8, sys};
use cl_tests::{
    assert_error, queue,
    shim::{self, TypedCall, functions},
};

const NAME: &str = "AMD Accelerated Parallel Processing";

/// `cl_device.cpp` reports the preferred size as the device's limit, and `cl_execute.cpp` checks a
/// launch against the kernel's own. The sizes here are smaller, so that any real device runs them.
#[test]
fn a_kernel_may_have_larger_groups_than_its_device_reports() {
    shim::run(|shim| {
        shim.pose_as_platform(NAME);
        shim.reply(sys::CL_DEVICE_MAX_WORK_GROUP_SIZE, 8usize.to_ne_bytes());
        shim.reply(sys::CL_KERNEL_WORK_GROUP_SIZE, 16usize.to_ne_bytes());
        let queue = queue();
        let program = queue.context().build(
            "__attribute__((reqd_work_group_size(16, 1, 1)))
             kernel void required(global uint *x) { x[get_global_id(0)] += get_local_size(0); }
             kernel void chosen(global uint *x) { x[get_global_id(0)] += get_local_size(0); }",
        )?;
        let (required, chosen) = (program.kernel("required")?, program.kernel("chosen")?);
        let mut x = queue.zeros::<u32>(32)?;
        // SAFETY: one work-item for each element.
        let too_large = unsafe {
            queue.launch(&required, 32, &mut x)?;
            queue.launch(&chosen, NdRange::new(32).local(16), &mut x)?;
            queue.launch(&chosen, NdRange::new(32).local(32), &mut x)
        };
        assert_error(too_large, ErrorKind::WorkSize, &["limit of 16"]);
        assert_eq!(queue.download(&x)?, [32; 32]);
        Ok(())
    });
}

/// `clEnqueueCopyImage` in `cl_memobj.cpp` takes an overlap along one axis for one of the regions.
#[test]
fn one_half_of_an_image_is_copied_to_the_other() {
    shim::run(|shim| {
        shim.pose_as_platform(NAME);
        // SAFETY: each array has three numbers, and the arguments are unchanged.
        shim.replace(|copy: functions::clEnqueueCopyImage| unsafe {
            let overlaps = |axis| {
                let (from, to) = (*copy.src_origin.add(axis), *copy.dst_origin.add(axis));
                from.abs_diff(to) < *copy.region.add(axis)
            };
            let is_refused = copy.src_image == copy.dst_image && (0..2).any(overlaps);
            if is_refused { sys::CL_MEM_COPY_OVERLAP } else { copy.forward() }
        });
        let queue = queue();
        let pixels = |values: [u8; 8]| values.map(|value| [value; 4]);
        let builder = Image::<Rgba8>::builder(&queue, [4, 2]);
        for (axis, middle, expected) in
            [(0, 2, [1, 2, 1, 2, 5, 6, 5, 6]), (1, 1, [1, 2, 3, 4, 1, 2, 3, 4])]
        {
            let mut image = builder.upload(&pixels([1, 2, 3, 4, 5, 6, 7, 8]))?;
            let (first, mut second) = image.split_at_mut(axis, middle)?;
            queue.copy_image(&first, &mut second)?;
            assert_eq!(queue.download_image(&image)?, pixels(expected));
        }
        // Between two images, the driver's own copy serves.
        queue.copy_image(&builder.zeros()?, &mut builder.zeros()?)?;
        assert_eq!(shim.count("clEnqueueCopyImage"), 1);
        Ok(())
    });
}

/// `cl_execute.cpp` checks the global size only beside a local one, and `rocvirtual.cpp` then puts
/// it in a field of 32 bits.
#[test]
#[cfg(target_pointer_width = "64")]
fn a_range_that_would_be_cut_to_32_bits_is_refused() {
    shim::run(|shim| {
        shim.pose_as_platform(NAME);
        // SAFETY: the range has one dimension, and gets smaller.
        shim.replace(|launch: functions::clEnqueueNDRangeKernel| unsafe {
            let global_work_size = &(*launch.global_work_size as u32 as usize);
            functions::clEnqueueNDRangeKernel { global_work_size, ..launch }.forward()
        });
        let queue = queue();
        let nothing = queue.context().build("kernel void nothing(int n) {}")?.kernel("nothing")?;
        // SAFETY: the kernel does nothing.
        let launched = unsafe { queue.launch(&nothing, (1usize << 32) + 1, (0,)) };
        assert_error(launched, ErrorKind::WorkSize, &["4294967295"]);
        Ok(())
    });
}
