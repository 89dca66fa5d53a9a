//! Images, samplers and pipes as arguments.

use cl::{
    ErrorKind, KernelAccess, Pipe, Version,
    enums::{AddressingMode, FilterMode},
    pixel::Rgba,
    prelude::*,
};
use cl_tests::{Driver, assert_error, example, queue, require, skip, supported};

use super::{count, numbered, shapes};

const SOURCE: &str = "
kernel void gather(read_only image1d_t a, read_only image2d_t b, read_only image3d_t c,
                   read_only image1d_array_t d, read_only image2d_array_t e,
                   write_only image2d_t to) {
    write_imageui(to, (int2)(0, 0), read_imageui(a, 4));
    write_imageui(to, (int2)(1, 0), read_imageui(b, (int2)(4, 3)));
    write_imageui(to, (int2)(2, 0), read_imageui(c, (int4)(4, 3, 2, 0)));
    write_imageui(to, (int2)(3, 0), read_imageui(d, (int2)(4, 3)));
    write_imageui(to, (int2)(4, 0), read_imageui(e, (int4)(4, 3, 2, 0)));
}
kernel void sample(read_only image2d_t from, sampler_t how, float x, global float *to) {
    *to = read_imagef(from, how, (float2)(x, 0.5f)).x;
}";

#[test]
fn kernels_take_each_kind_of_image_and_refuse_the_wrong_one() -> cl::Result<()> {
    require!(Driver::current() != Driver::Remote, "it has no arrays of images");
    let queue = queue();
    let gather = queue.context().build(SOURCE)?.kernel("gather")?;
    let upload =
        |shape| Image::<Rgba<u32>>::builder(&queue, shape).upload(&numbered(count(shape))).unwrap();
    let [a, b, c, d, e] = &shapes().map(upload);
    let builder = Image::<Rgba<u32>>::builder(&queue, [5, 1]);
    let mut read_only = builder.clone().kernel_access(KernelAccess::ReadOnly).zeros()?;
    let mut to = builder.kernel_access(KernelAccess::WriteOnly).zeros()?;
    let (buffer, wrong) = (queue.zeros::<u32>(4)?, ErrorKind::Argument);
    // SAFETY: one work-item, whose coordinates are inside each image.
    unsafe {
        let words = ["image2d_t", "image3d_t", "`b`"];
        assert_error(queue.launch(&gather, 1, (a, c, c, d, e, &mut to)), wrong, &words);
        assert_error(queue.launch(&gather, 1, (&buffer, b, c, d, e, &mut to)), wrong, &["`a`"]);
        assert_error(queue.launch(&gather, 1, (a, b, c, d, e, &to)), wrong, &["&mut"]);
        let launch = queue.launch(&gather, 1, (a, b, c, d, e, &mut read_only));
        assert_error(launch, ErrorKind::Access, &["ReadOnly"]);
        queue.launch(&gather, 1, (a, b, c, d, e, &mut to))?;
    }
    assert_eq!(queue.download_image(&to)?, [4, 25, 95, 25, 95].map(|index| numbered(96)[index]));
    Ok(())
}

#[test]
fn samplers_filter_and_address() -> cl::Result<()> {
    let queue = queue();
    let context = queue.context();
    let sample = context.build(SOURCE)?.kernel("sample")?;
    let pixels = [[10.0; 4], [20.0; 4], [30.0; 4], [40.0; 4]];
    let (image, mut to) =
        (Image::<Rgba<f32>>::builder(&queue, [4, 1]).upload(&pixels)?, queue.zeros(1)?);
    let (edge, nearest) = (AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST);
    let repeat = context.normalized_sampler(AddressingMode::REPEAT, nearest)?;
    // SAFETY: the handle is valid.
    let adopted = unsafe { Sampler::retain_raw(repeat.as_raw()) }?;
    assert_eq!((&adopted, adopted.context()), (&repeat, context));
    assert_eq!(
        (repeat.addressing_mode()?, repeat.filter_mode()?),
        (AddressingMode::REPEAT, nearest)
    );
    assert!(repeat.normalized_coords()?);
    drop(repeat);
    for (sampler, x, expected) in [
        (context.sampler(edge, nearest)?, 9.0f32, 40.0f32),
        (context.sampler(AddressingMode::CLAMP, nearest)?, 9.0, 0.0),
        (context.sampler(edge, FilterMode::LINEAR)?, 2.0, 25.0),
        (adopted, 1.375, 20.0),
    ] {
        // SAFETY: one work-item, and each sampler handles the edges.
        unsafe { queue.launch(&sample, 1, (&image, &sampler, x, &mut to)) }?;
        drop(sampler);
        assert_eq!(queue.download::<f32>(&to)?, [expected]);
    }
    let invalid = ErrorKind::InvalidInput;
    assert_error(
        context.sampler(AddressingMode::REPEAT, nearest),
        invalid,
        &["normalized_sampler"],
    );
    assert_error(context.sampler(edge, FilterMode::from_raw(7)), invalid, &["filter"]);
    Ok(())
}

#[test]
fn a_sampler_can_be_dropped_before_its_launch_starts() -> cl::Result<()> {
    let queue = queue();
    let sample = queue.context().build(SOURCE)?.kernel("sample")?;
    let sampler = |addressing| queue.context().sampler(addressing, FilterMode::NEAREST);
    let image = Image::<Rgba<f32>>::builder(&queue, [2, 1]).upload(&[[1.0; 4], [2.0; 4]])?;
    let (mut slow, mut to) = (queue.zeros::<u8>(4 << 20)?, queue.zeros::<f32>(1)?);
    for _ in 0..4 {
        let edge = sampler(AddressingMode::CLAMP_TO_EDGE)?;
        queue.fill(&mut slow, 1)?;
        // SAFETY: one work-item, and the sampler handles the edges.
        unsafe { queue.launch(&sample, 1, (&image, &edge, 9.0f32, &mut to)) }?;
        drop(edge);
        // If the first has been freed, this one takes its place.
        let _zero_outside = sampler(AddressingMode::CLAMP)?;
        assert_eq!(queue.download(&to)?, [2.0]);
    }
    Ok(())
}

#[test]
fn a_pipe_carries_packets_between_queues() -> cl::Result<()> {
    const SOURCE: &str = "
    kernel void put(write_only pipe int to) { int n = get_global_id(0); write_pipe(to, &n); }
    kernel void take(read_only pipe int from, global int *to) {
        int n = -1; read_pipe(from, &n); to[get_global_id(0)] = n;
    }";
    let first = queue();
    let (context, invalid) = (first.context(), ErrorKind::InvalidInput);
    let mut pipe = supported!(context.pipe::<i32>(64));
    assert_eq!((pipe.packet_size()?, pipe.max_packets()?), (4, 64));
    assert_error(context.pipe::<i32>(0), invalid, &["not 0"]);
    assert_error(context.pipe::<i32>(usize::MAX), ErrorKind::OutOfMemory, &[]);
    // SAFETY: the pipe is idle, and the results are dropped at once.
    unsafe {
        assert_error(Pipe::<u8>::retain_raw(pipe.as_raw()), invalid, &["4 bytes"]);
        assert_eq!(Pipe::<i32>::retain_raw(pipe.as_raw())?.id(), pipe.id());
    }
    let program = Program::builder(context).source(SOURCE).standard(Version::V2_0).build()?;
    let (put, second) = (program.kernel("put")?, Queue::new(context, first.device())?);
    let mut to = second.zeros::<i32>(64)?;
    // SAFETY: one work-item for each packet and element.
    unsafe {
        assert_error(first.launch(&put, 1, (&context.pipe::<f32>(1)?,)), ErrorKind::Argument, &[]);
        first.launch(&put, 64, (&mut pipe,))?;
        second.launch(&program.kernel("take")?, 64, (&pipe, &mut to))?;
    }
    let mut packets = second.download(&to)?;
    packets.sort_unstable();
    assert_eq!(packets, Vec::from_iter(0..64));
    Ok(())
}

#[test]
fn the_blur_example_reads_the_png_that_it_writes() {
    let Some(mut blur) = example("blur") else { skip!("the example is not built") };
    let folder = tempfile::tempdir().unwrap();
    assert!(
        blur.envs([("TMPDIR", folder.path()), ("TMP", folder.path())])
            .output()
            .unwrap()
            .status
            .success()
    );
    let [once, twice] = ["blurred.png", "twice over.png"].map(|name| folder.path().join(name));
    let output = blur.args([&once, &twice]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("all 3072 pixels match"),
        "{output:?}"
    );
    assert_ne!(std::fs::read(once).unwrap(), std::fs::read(twice).unwrap());
}
