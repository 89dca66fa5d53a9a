//! The small extensions.

use cl::{ErrorKind, Extension, QueueHint, prelude::*};
use cl_tests::{assert_error, queue, require, supported};

use crate::svm::{Node, walk};

#[test]
fn a_kernel_follows_the_address_of_a_buffer() -> cl::Result<()> {
    let queue = queue();
    let tail = Buffer::<Node>::builder(&queue).addressable().zeros(2);
    if !queue.device().supports(Extension::EXT_BUFFER_DEVICE_ADDRESS) {
        assert_error(tail, ErrorKind::Unsupported, &["cl_ext_buffer_device_address"]);
        return Ok(());
    }
    let (head, tail) = (queue.zeros(1)?, tail?);
    assert_error(head.device_ptr(queue.device()), ErrorKind::InvalidInput, &["addressable"]);
    let first = tail.device_ptr(queue.device())?;
    walk(&queue, head, tail, first)
}

#[test]
fn queue_hints_and_families_work_exactly_where_they_are_offered() -> cl::Result<()> {
    let queue = queue();
    let builder = || Queue::builder(queue.context(), queue.device());
    for (extension, builder) in [
        (Extension::KHR_PRIORITY_HINTS, builder().priority(QueueHint::High)),
        (Extension::KHR_THROTTLE_HINTS, builder().throttle(QueueHint::Low)),
        (Extension::INTEL_COMMAND_QUEUE_FAMILIES, builder().family(0, 0)),
    ] {
        if queue.device().supports(extension) {
            let hinted = builder.build()?;
            assert_eq!(hinted.download(&hinted.filled(3, 2)?)?, [3, 3]);
        } else {
            assert_error(builder.build(), ErrorKind::Unsupported, &[extension.name()]);
        }
    }
    Ok(())
}

#[test]
fn the_sub_group_queries_agree_with_the_kernel() -> cl::Result<()> {
    const COUNT: &str = "kernel void count(global uint *seen) {
        if (get_global_id(0) == 0) { seen[0] = get_num_sub_groups(); seen[1] = get_max_sub_group_size(); }
    }";
    let queue = queue();
    let device = queue.device();
    let has_them = device.supports(Extension::KHR_SUBGROUPS)
        || device.max_num_sub_groups().is_ok_and(|most| most > 0);
    require!(has_them, "the device has no sub-groups");
    let program = Program::builder(queue.context()).source(COUNT).standard(cl::Version::V3_0);
    let (kernel, mut seen) = (supported!(program.build()).kernel("count")?, queue.zeros::<u32>(2)?);
    // SAFETY: one work-item writes the two elements.
    unsafe { queue.launch(&kernel, NdRange::new(64).local(64), (&mut seen,))? };
    let count = kernel.sub_group_count_for_ndrange(device, &[64])?;
    let size = kernel.max_sub_group_size_for_ndrange(device, &[64])?;
    assert_eq!(queue.download(&seen)?, [count as u32, size as u32]);
    Ok(())
}
