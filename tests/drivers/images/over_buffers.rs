//! Images whose pixels are a buffer's.

use cl::{ErrorKind, enums::MemObjectType, pixel::Rgba, prelude::*};
use cl_tests::{Driver, assert_error, queue, require, supported};

use super::numbered;

#[test]
fn a_1d_image_shares_its_buffer_in_order() -> cl::Result<()> {
    const SOURCE: &str = "
    kernel void add(read_only image1d_buffer_t from, write_only image1d_buffer_t to) {
        int x = get_global_id(0);
        write_imageui(to, x, read_imageui(from, x) + 1);
    }";
    let (first, pixels) = (queue(), numbered(256));
    let second = Queue::new(first.context(), first.device())?;
    let builder = Image::<Rgba<u32>>::builder(&second, 256);
    let made = builder.over(first.upload(&pixels)?);
    if Driver::current() == Driver::Pocl3 || Driver::current().is_rusticl_before(25) {
        let error = assert_error(made, ErrorKind::Unsupported, &["1D images over buffers"]);
        assert_eq!(first.download(&error.recover::<Buffer<[u32; 4]>>().unwrap())?, pixels);
        return Ok(());
    }
    let (from, mut to) = (supported!(made), builder.over(first.zeros(257)?)?);
    assert_eq!(from.shape().kind(), MemObjectType::IMAGE1D_BUFFER);
    assert_eq!(second.download_image(&from)?, pixels);
    let add = first.context().build(SOURCE)?.kernel("add")?;
    // SAFETY: one work-item for each pixel.
    unsafe { second.launch(&add, 256, (&from, &mut to)) }?;
    drop(from);
    let expected = pixels.iter().map(|pixel| pixel.map(|n| n + 1)).chain([[0; 4]]);
    assert_eq!(first.download(&to.into_buffer()?)?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn a_2d_image_takes_padded_rows() -> cl::Result<()> {
    let queue = queue();
    let pitch = queue.device().image_pitch_alignment().unwrap_or(0).max(4) as usize;
    let (mut pixels, builder) = (numbered(pitch * 2), Image::<Rgba<u32>>::builder(&queue, [3, 2]));
    let mut image = supported!(builder.over(queue.upload(&pixels)?));
    assert_eq!(queue.download_image(&image)?, [&pixels[..3], &pixels[pitch..][..3]].concat());
    queue.fill_image(&mut image.region_from_mut([2, 1])?, [9; 4])?;
    pixels[pitch + 2] = [9; 4];
    assert_eq!(queue.download(&image.into_buffer()?)?, pixels);
    if queue.device().image_pitch_alignment()? > 1 {
        assert_error(builder.over(queue.zeros(pitch * 2 + 2)?), ErrorKind::Misaligned, &["pad"]);
    }
    Ok(())
}

#[test]
fn a_buffer_that_is_short_or_recorded_is_refused() -> cl::Result<()> {
    require!(Driver::current() != Driver::Remote, "it has no format for an image over a buffer");
    let queue = queue();
    let (builder, invalid) = (Image::<Rgba<u32>>::builder(&queue, 4), ErrorKind::InvalidInput);
    assert_error(builder.over(queue.zeros(3)?), ErrorKind::OutOfBounds, &["3 pixels", "[4]"]);
    assert_error(
        Image::<Rgba<u32>>::builder(&queue, [2, 2, 2]).over(queue.zeros(8)?),
        invalid,
        &["3D"],
    );
    assert_error(builder.zeros()?.into_buffer(), invalid, &["not made over"]);

    let mut buffer = supported!(builder.over(queue.zeros(4)?)).into_buffer()?;
    let mut recording = queue.record();
    recording.add(cmd::fill(&mut buffer, [1; 4]))?;
    assert_error(builder.over(buffer), ErrorKind::InUse, &["command buffer"]);
    Ok(())
}

/// Rusticl takes a region for one block if it is as high as a row of its image is long.
#[test]
fn columns_of_a_square_image_stay_columns() -> cl::Result<()> {
    let queue = queue();
    let side = queue.device().image_pitch_alignment().unwrap_or(0).max(4) as usize;
    let (mut pixels, builder) =
        (numbered(side * side), Image::<Rgba<u32>>::builder(&queue, [side, side]));
    let from = supported!(builder.over(queue.upload(&pixels)?));
    let mut to = builder.over(queue.zeros(side * side)?)?;
    queue.copy_image(&from.region(0, 2)?, &mut to.region_mut(0, 2)?)?;
    pixels.chunks_mut(side).for_each(|row| row[2..].fill([0; 4]));
    assert!(queue.download_image(&to)? == pixels);
    Ok(())
}
