//! Command buffers with each kind of memory.

use cl::{
    ErrorKind, Rect, Result,
    enums::{AddressingMode, FilterMode},
    memory::DevicePtr,
    pixel::Rgba8,
    prelude::*,
    svm::{AtomicSvm, CoarseSvm, FineSvm},
    usm::{DeviceUsm, HostUsm, SharedUsm},
};
use cl_tests::{Driver, assert_error, queue, supported};

use crate::replay::{Way, each_way};

/// Records a fill, a copy and a launch, and checks two replays. Gives whether that was native.
macro_rules! fills_copies_and_launches {
    ($way:expr, $kind:ident) => {{
        let (queue, kernel) = (&$way.queue, $way.mix_in()?);
        let (mut a, mut b) = ($kind::<u32>::zeros(queue, 4)?, $kind::<u32>::zeros(queue, 4)?);
        let mut recording = queue.record();
        recording.add(cmd::fill(&mut a.slice_mut(2..)?, 5))?;
        recording.add(cmd::copy(&a.slice(1..)?, &mut b.slice_mut(..3)?))?;
        // SAFETY: one work-item for each element.
        recording.add(unsafe { cmd::launch(&kernel, 4, (&a, &mut b, 10u32)) })?;
        let frame = $way.finish(recording)?;
        queue.write(&mut a, &[1, 2, 3, 4])?;
        drop(a);
        queue.finish()?;
        $way.replay(&frame)?;
        $way.replay(&frame)?;
        let is_native = frame.is_native();
        drop(frame);
        assert_eq!(queue.download(&b)?, [17, 36, 66, 204]);
        is_native
    }};
}

#[test]
fn coarse_svm_is_recorded() -> Result<()> {
    supported!(CoarseSvm::<u32>::zeros(&queue(), 1));
    each_way(|way| {
        assert_eq!(fills_copies_and_launches!(way, CoarseSvm), way.is_native());
        Ok(())
    })
}

#[test]
fn fine_svm_is_recorded() -> Result<()> {
    supported!(AtomicSvm::<u32>::zeros(&queue(), 1));
    each_way(|way| {
        assert_eq!(fills_copies_and_launches!(way, FineSvm), way.is_native());
        assert_eq!(fills_copies_and_launches!(way, AtomicSvm), way.is_native());
        Ok(())
    })
}

#[test]
fn copies_and_fills_of_usm_go_through_the_queue() -> Result<()> {
    supported!(SharedUsm::<u32>::zeros(&queue(), 1));
    each_way(|way| {
        assert!(!fills_copies_and_launches!(way, DeviceUsm));
        assert!(!fills_copies_and_launches!(way, HostUsm));
        assert!(!fills_copies_and_launches!(way, SharedUsm));
        Ok(())
    })
}

#[test]
fn a_host_view_waits_for_a_replay_and_then_keeps_it_out() -> Result<()> {
    supported!(SharedUsm::<u32>::zeros(&queue(), 1));
    each_way(|way| {
        let (queue, kernel, len) = (&way.queue, way.mix_in()?, 1 << 18);
        let (mut from, mut to) =
            (HostUsm::zeros(queue, len)?, SharedUsm::<u32>::zeros(queue, len)?);
        let mut recording = queue.record();
        // SAFETY: one work-item for each element.
        recording.add(unsafe { cmd::launch(&kernel, len, (&from, &mut to, 1u32)) })?;
        let frame = way.finish(recording)?;
        assert_eq!(frame.is_native(), way.is_native());
        for (input, output) in [(1u32, 2), (10, 17)] {
            from.host_mut()?.fill(input);
            way.replay(&frame)?;
            let view = to.host()?;
            assert!(view.iter().rev().all(|&value| value == output));
            assert_error(way.replay(&frame), ErrorKind::InUse, &["reading"]);
        }
        Ok(())
    })
}

#[test]
fn memory_that_is_reached_indirectly_is_kept_and_ordered() -> Result<()> {
    const SOURCE: &str = "
    kernel void follow(global const ulong *link, global uint *out) { *out = *(global uint *)*link; }";
    supported!(CoarseSvm::<u32>::zeros(&queue(), 1));
    each_way(|way| {
        let queue = &way.queue;
        let follow = queue.context().build(SOURCE)?.kernel("follow")?;
        let mut target = CoarseSvm::<u32>::zeros(queue, 1)?;
        let link = queue.upload::<DevicePtr<u32>>(&[target.device_ptr()])?.cast::<u64>()?;
        let mut out = queue.zeros::<u32>(1)?;
        let mut recording = queue.record();
        // SAFETY: one work-item, and the link leads to what is listed.
        recording.add(unsafe { cmd::launch(&follow, 1, (&link, &mut out)) }.indirect(&target))?;
        let frame = way.finish(recording)?;

        queue.write(&mut target, &[42])?;
        assert_error(queue.submit(cmd::free_svm(target)), ErrorKind::InUse, &["recording"]);
        queue.finish()?;
        way.replay(&frame)?;
        assert_eq!(queue.download(&out)?, [42]);
        Ok(())
    })
}

#[test]
fn a_rect_copy_is_recorded() -> Result<()> {
    each_way(|way| {
        let from = way.queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
        let mut to = way.queue.zeros::<i32>(8)?;
        let corner = Rect::new([2, 2]).at([1, 1]).within([3, 3]);
        let right = Rect::new([2, 2]).at([2, 0]).within([4, 2]);
        let mut recording = way.queue.record();
        recording.add(cmd::copy_rect(&from, corner, &mut to, right))?;
        let frame = way.finish(recording)?;
        assert_eq!(frame.is_native(), way.is_native());
        way.replay(&frame)?;
        assert_eq!(way.queue.download(&to)?, [0, 0, 5, 6, 0, 0, 8, 9]);
        Ok(())
    })
}

#[test]
fn images_and_samplers_are_recorded_and_kept() -> Result<()> {
    supported!(Image::<Rgba8>::builder(&queue(), [1, 1]).zeros());
    each_way(|way| {
        let queue = &way.queue;
        let (mut input, mut output) = (queue.zeros(5)?, queue.zeros(5)?);
        for (base, with_sampler) in [(10, false), (20, true)] {
            let frame = record_with_images(way, with_sampler, &input, &mut output)?;
            let would_crash = with_sampler && Driver::current().is_pocl();
            assert_eq!(frame.is_native(), way.is_native() && !would_crash);
            queue.write(&mut input, &[0, 1, 2, 3, 4].map(|index| [base + index; 4]))?;
            way.replay(&frame)?;
            let red = [255, 0, 0, 255];
            assert_eq!(queue.download(&output)?, [[0; 4], [base + 4; 4], red, [base + 2; 4], red]);
        }
        Ok(())
    })
}

/// Drops its images, sampler and kernel before it returns.
fn record_with_images(
    way: &Way,
    with_sampler: bool,
    input: &Buffer<[u8; 4]>,
    output: &mut Buffer<[u8; 4]>,
) -> Result<cl::CommandBuffer> {
    const SOURCE: &str = "
    #define HERE (int2)(get_global_id(0), get_global_id(1))
    kernel void mirror(read_only image2d_t from, write_only image2d_t to) {
        write_imagef(to, HERE, read_imagef(from, 1 - HERE));
    }
    kernel void sampled(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
        write_imagef(to, HERE, read_imagef(from, sampler, 1 - HERE));
    }";
    let (queue, context) = (&way.queue, way.queue.context());
    let kernel = context.build(SOURCE)?.kernel(if with_sampler { "sampled" } else { "mirror" })?;
    let sampler = context.sampler(AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST)?;
    let image = || Image::<Rgba8>::builder(queue, [2, 2]).zeros();
    let (mut a, mut b, mut c) = (image()?, image()?, image()?);

    let mut recording = queue.record();
    recording.add(cmd::copy_to_image(&input.slice(1..)?, &mut a))?;
    recording.add(cmd::fill_image(&mut b, [1.0, 0.0, 0.0, 1.0]))?;
    recording
        .add(cmd::copy_image(&a.region([1, 0], [1, 2])?, &mut b.region_mut([1, 0], [1, 2])?))?;
    // SAFETY: one work-item for each pixel.
    unsafe {
        if with_sampler {
            recording.add(cmd::launch(&kernel, [2, 2], (&b, &sampler, &mut c)))?;
        } else {
            recording.add(cmd::launch(&kernel, [2, 2], (&b, &mut c)))?;
        }
    }
    recording.add(cmd::copy_from_image(&c, &mut output.slice_mut(1..)?))?;
    way.finish(recording)
}
