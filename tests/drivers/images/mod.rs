//! Images, samplers and pipes.

mod formats;
mod kernels;
mod over_buffers;
mod regions;

use cl::{
    ErrorKind, HostAccess, Pinned,
    image::{AnyImage, ImageShape},
    pixel::{Bgra8, Color, Pixel, R, Rgb, Rgba, Rgba8, Unorm8},
    prelude::*,
};
use cl_tests::{Driver, assert_error, queue, supported};

/// One of each kind that has memory of its own.
fn shapes() -> [ImageShape; 5] {
    let arrays = [ImageShape::array_1d(7, 4), ImageShape::array_2d([7, 5], 3)];
    [9.into(), [7, 5].into(), [7, 5, 3].into(), arrays[0], arrays[1]]
}

fn count(shape: ImageShape) -> usize {
    shape.extent().iter().product()
}

/// Those of [`shapes`] that the driver has.
fn supported_shapes() -> impl Iterator<Item = ImageShape> {
    shapes().into_iter().take(if Driver::current() == Driver::Remote { 3 } else { 5 })
}

/// Pixels that all differ.
fn numbered(len: usize) -> Vec<[u32; 4]> {
    (0..len as u32).map(|i| [i, i + 1000, i + 2000, i + 3000]).collect()
}

#[test]
fn each_kind_holds_its_pixels_and_can_be_adopted() -> cl::Result<()> {
    let queue = queue();
    let sizes = [(9, 1, 1), (7, 5, 1), (7, 5, 3), (7, 1, 1), (7, 5, 1)];
    for (shape, size) in supported_shapes().zip(sizes) {
        let pixels = numbered(count(shape));
        let image = Image::<Rgba<u32>>::builder(&queue, shape).upload(&pixels)?;
        assert_eq!(queue.download_image(&image)?, pixels, "{shape:?}");
        assert_eq!((image.width(), image.height(), image.depth()), size);
        assert_eq!((image.mem_type()?, image.element_size()?), (shape.kind(), 16));

        // SAFETY: the image is idle from here on.
        let adopted = unsafe { AnyImage::retain_raw(image.as_raw()) }?;
        drop(image);
        assert_eq!((adopted.shape(), adopted.format()), (shape, Rgba::<u32>::FORMAT));
        assert_eq!(queue.download_image(&adopted.cast::<Rgba<u32>>()?)?, pixels);
    }
    Ok(())
}

#[test]
fn adopting_checks_the_kind_and_format() -> cl::Result<()> {
    let queue = queue();
    let (buffer, image) =
        (queue.zeros::<u8>(4)?, Image::<Rgba8>::builder(&queue, 1).upload(&[[7; 4]])?);
    queue.finish()?;
    // SAFETY: both are idle, and the reference that `from_raw` takes is made for it.
    unsafe {
        let invalid = ErrorKind::InvalidInput;
        assert_error(AnyImage::retain_raw(buffer.as_raw()), invalid, &["not an image"]);
        assert_error(Image::<Bgra8>::retain_raw(image.as_raw()), invalid, &["CL_RGBA", "CL_BGRA"]);
        assert_eq!(cl::sys::clRetainMemObject(image.as_raw()), 0);
        assert_eq!(queue.download_image(&Image::<Rgba8>::from_raw(image.as_raw())?)?, [[7; 4]]);
    }
    Ok(())
}

#[test]
fn an_image_of_any_format_is_bytes_until_it_is_cast() -> cl::Result<()> {
    let queue = queue();
    let mut any =
        Image::<Rgba8>::builder(&queue, [2, 1]).upload_bytes(&[1, 2, 3, 4, 5, 6, 7, 8])?.into_any();
    assert_eq!(queue.download_image(&any.region_from(1)?)?, [5, 6, 7, 8]);
    let invalid = ErrorKind::InvalidInput;
    assert_error(queue.fill_image(&mut any, Color::Signed([0; 4])), invalid, &["Color::Float"]);
    let mut other = Image::builder_with_format(&queue, Rgba::<u8>::FORMAT, [2, 1]).zeros()?;
    assert_error(queue.copy_image(&any, &mut other), invalid, &["UNORM_INT8", "UNSIGNED_INT8"]);

    let any: AnyImage =
        assert_error(any.cast::<R<f32>>(), invalid, &["CL_FLOAT"]).recover().unwrap();
    assert_eq!(queue.download_image(&any.cast::<Rgba8>()?)?, [[1, 2, 3, 4], [5, 6, 7, 8]]);
    Ok(())
}

#[test]
fn a_pixel_type_of_the_wrong_size_is_refused() {
    enum Short {}
    impl Pixel for Short {
        type Data = [u8; 3];
        type Color = [f32; 4];
        const FORMAT: cl::image::ImageFormat = Rgba8::FORMAT;
    }
    assert_error(
        Image::<Short>::builder(&queue(), 4).zeros(),
        ErrorKind::InvalidInput,
        &["4 bytes", "take 3"],
    );
}

#[test]
fn three_channels_of_8_bits_name_a_format_to_use() -> cl::Result<()> {
    let queue = queue();
    let made = Image::<Rgb<Unorm8>>::builder(&queue, [4, 4]).zeros();
    let words = ["CL_RGB with CL_UNORM_INT8", "use CL_RGBA with CL_UNORM_INT8", "Rgba8"];
    let error = assert_error(made, ErrorKind::Unsupported, &words);
    assert!(error.to_string().contains(queue.device().name()?.trim()));
    Ok(())
}

#[test]
fn a_slice_of_the_wrong_length_is_an_error_and_nothing_is_written() -> cl::Result<()> {
    let (queue, bounds) = (queue(), ErrorKind::OutOfBounds);
    let builder = Image::<Rgba8>::builder(&queue, [3, 2]);
    let (mut image, mut short) = (builder.upload(&[[1; 4]; 6])?, [[9; 4]; 5]);
    assert_error(queue.read_image(&image, &mut short), bounds, &["length 5", "[3, 2]", "needs 6"]);
    assert_eq!(short, [[9; 4]; 5]);
    assert_error(queue.write_image(&mut image, &short), bounds, &["length 5"]);
    assert_error(builder.upload(&short), bounds, &["length 5", "needs 6"]);
    assert_error(builder.upload_bytes(&[0; 18]), bounds, &["length 18", "needs 24"]);
    let mut buffer = queue.upload(&short)?;
    assert_error(queue.copy_to_image(&buffer, &mut image), bounds, &["buffer has length 5"]);
    assert_error(queue.copy_from_image(&image, &mut buffer), bounds, &["buffer has length 5"]);
    let small = Image::<Rgba8>::builder(&queue, [2, 2]).zeros()?;
    assert_error(queue.copy_image(&small, &mut image), bounds, &["[2, 2]", "[3, 2]"]);
    assert_eq!(queue.download_image(&image)?, [[1; 4]; 6]);
    Ok(())
}

#[test]
fn an_empty_or_huge_image_is_refused() -> cl::Result<()> {
    let queue = queue();
    let make = |shape: ImageShape| Image::<Rgba<f32>>::builder(&queue, shape).zeros();
    assert_error(make([4, 0].into()), ErrorKind::InvalidInput, &["empty", "[4, 0]"]);
    let limit = queue.device().image2d_max_width()?;
    let words = [&(limit + 1).to_string()[..], &limit.to_string()];
    assert_error(make([limit + 1, 1].into()), ErrorKind::OutOfMemory, &words);
    for huge in [1 << 32, 1 << 62, usize::MAX] {
        let arrays = [ImageShape::array_1d(4, huge), ImageShape::array_2d([4, 4], huge)];
        let shapes = [huge.into(), [huge; 2].into(), [huge; 3].into(), arrays[0], arrays[1]];
        for shape in shapes.into_iter().take(supported_shapes().count()) {
            assert_error(make(shape), ErrorKind::OutOfMemory, &["limit"]);
        }
    }
    Ok(())
}

#[test]
fn host_access_is_enforced_after_the_first_contents() -> cl::Result<()> {
    let queue = queue();
    let builder = Image::<Rgba8>::builder(&queue, [1, 1]).host_access(HostAccess::None);
    let mut open = Image::<Rgba8>::builder(&queue, [1, 1]).host_reachable().zeros()?;
    for (mut image, pixel) in
        [(supported!(builder.upload(&[[5; 4]])), [5; 4]), (builder.zeros()?, [0; 4])]
    {
        assert_error(queue.download_image(&image), ErrorKind::Access, &["HostAccess::None"]);
        assert_error(queue.write_image(&mut image, &[[0; 4]]), ErrorKind::Access, &[]);
        assert_error(queue.map_image(&image), ErrorKind::Access, &[]);
        queue.copy_image(&image, &mut open)?;
        assert_eq!(queue.download_image(&open)?, [pixel]);
    }
    Ok(())
}

#[test]
fn every_kind_of_host_memory_serves_across_queues() -> cl::Result<()> {
    let first = queue();
    let second = Queue::new(first.context(), first.device())?;
    let (pixels, builder) = (numbered(64 * 64), Image::<Rgba<u32>>::builder(&first, [64, 64]));
    // SAFETY: the write below covers it.
    let mut image = unsafe { builder.uninit() }?;
    let written = first.enqueue(cmd::write_image(&mut image, pixels.clone()))?;
    let mut pinned = Pinned::zeros(first.context(), pixels.len())?;
    second.submit(cmd::read_image(&image, &mut pinned))?;
    let downloaded = second.enqueue(cmd::download_image(&image))?;
    first.fill_image(&mut image, [1; 4])?;
    assert_eq!(*pinned.host()?, pixels);
    assert_eq!(downloaded.wait()?, written.wait()?);
    assert_eq!(second.download_image(&image)?, vec![[1; 4]; pixels.len()]);
    Ok(())
}

#[test]
fn a_forgotten_map_refuses_writes_and_a_discarding_map_writes() -> cl::Result<()> {
    let queue = queue();
    let mut image = Image::<Rgba8>::builder(&queue, [2, 2]).zeros()?;
    // SAFETY: every row is filled.
    let mut map = queue.enqueue(unsafe { cmd::map_image_discard(&mut image) })?.wait()?;
    map.row_mut(0, 0).unwrap().fill([1; 4]);
    map.row_mut(1, 0).unwrap().fill([2; 4]);
    assert!(map.row(2, 0).is_none() && map.row_mut(0, 1).is_none());
    queue.submit(cmd::unmap(map))?;
    assert_eq!(queue.download_image(&image)?, [[1; 4], [1; 4], [2; 4], [2; 4]]);
    std::mem::forget(queue.map_image(&image)?);
    assert_error(queue.fill_image(&mut image, [0.0; 4]), ErrorKind::InUse, &[]);
    Ok(())
}

#[test]
fn discarding_one_layer_keeps_the_others() -> cl::Result<()> {
    let queue = queue();
    let mut image = supported!(
        Image::<Rgba8>::builder(&queue, ImageShape::array_1d(1, 3)).upload(&[[1; 4]; 3])
    );
    let mut layer = image.region_mut([0, 1], [1, 1])?;
    // SAFETY: its one pixel is written.
    let mut map = queue.enqueue(unsafe { cmd::map_image_discard(&mut layer) })?.wait()?;
    map.row_mut(0, 0).unwrap()[0] = [2; 4];
    map.unmap()?;
    assert_eq!(queue.download_image(&image)?, [[1; 4], [2; 4], [1; 4]]);
    Ok(())
}

#[test]
fn copies_and_fills_can_be_recorded() -> cl::Result<()> {
    let queue = queue();
    let builder = Image::<Rgba<u32>>::builder(&queue, [2, 2]);
    let (mut a, mut b) = (builder.zeros()?, builder.zeros()?);
    let (mut input, mut middle, mut output) = (queue.zeros(4)?, queue.zeros(4)?, queue.zeros(2)?);
    let mut recording = queue.record();
    recording.add(cmd::copy_to_image(&input, &mut a))?;
    recording.add(cmd::fill_image(&mut a.region_mut([1, 0], [1, 1])?, [7; 4]))?;
    recording.add(cmd::copy_image(&a, &mut b))?;
    recording.add(cmd::copy_from_image(&b, &mut middle))?;
    let column = cl::Rect::new([1, 2]).at(1).within(2);
    recording.add(cmd::copy_rect(&middle, column, &mut output, [1, 2]))?;
    let commands = recording.finish()?;
    for round in 1..3 {
        queue.write(&mut input, &[[round; 4]; 4])?;
        // SAFETY: no kernel was recorded.
        unsafe { queue.replay(&commands) }?;
        assert_eq!(queue.download(&output)?, [[7; 4], [round; 4]]);
    }
    Ok(())
}
