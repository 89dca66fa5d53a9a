//! Every format that the driver lists.

use cl::{
    KernelAccess,
    enums::{ChannelOrder as Order, ChannelType as Type, MemObjectType},
    image::ImageFormat,
    pixel::{Color, Pixel, Rgba8},
    prelude::*,
};
use cl_tests::{queue, rng, supported};

fn formats(queue: &Queue) -> cl::Result<Vec<(ImageFormat, usize)>> {
    let listed = queue.context().image_formats(MemObjectType::IMAGE2D, KernelAccess::ReadOnly)?;
    assert!(listed.contains(&Rgba8::FORMAT));
    Ok(listed.into_iter().filter_map(|format| Some((format, format.pixel_size()?))).collect())
}

#[test]
fn each_format_round_trips_and_starts_as_zeros() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let mut wrong = vec![];
    for (format, size) in formats(&queue)? {
        let builder = Image::builder_with_format(&queue, format, [5, 3])
            .kernel_access(KernelAccess::ReadOnly);
        let bytes: Vec<u8> = (0..15 * size).map(|_| rng.u8(1..64)).collect();
        let image = builder.upload(&bytes)?;
        assert_eq!(image.element_size()?, size, "{format}");
        assert_eq!(queue.download_image(&image)?, bytes, "{format}");
        drop(image);
        if queue.download_image(&builder.zeros()?)? != vec![0; 15 * size] {
            wrong.push(format.to_string());
        }
    }
    assert!(wrong.is_empty(), "not zeros: {wrong:#?}");
    Ok(())
}

/// A color whose channels all differ, and the value that each is stored as.
fn sample(format: ImageFormat) -> Option<(Color, [u32; 4])> {
    let (fifths, signed) = (Color::Float([0.2, 0.4, 0.8, 1.0]), [-1, 2, -3, 4]);
    let (sevenths, halves) = ([-1.0, 0.0, 1.0 / 7.0, 1.0], [0.5, -1.0, 2.0, 0.25]);
    Some(match format.channel_type {
        Type::UNORM_INT8 if matches!(format.channel_order, Order::SRGBA | Order::SBGRA) => {
            (Color::Float([0.0, 0.2159, 1.0, 0.2]), [0, 128, 255, 51])
        }
        Type::UNORM_INT8 => (fifths, [51, 102, 204, 255]),
        Type::UNORM_INT16 => (fifths, [13107, 26214, 52428, 65535]),
        Type::SNORM_INT8 => (sevenths.into(), [-127, 0, 18, 127].map(i32::cast_unsigned)),
        Type::SNORM_INT16 => (sevenths.into(), [-32767, 0, 4681, 32767].map(i32::cast_unsigned)),
        Type::HALF_FLOAT => (halves.into(), [0x3800, 0xbc00, 0x4000, 0x3400]),
        Type::FLOAT => (halves.into(), halves.map(f32::to_bits)),
        Type::UNSIGNED_INT8 | Type::UNSIGNED_INT16 | Type::UNSIGNED_INT32 => {
            (Color::Unsigned([1, 2, 3, 200]), [1, 2, 3, 200])
        }
        Type::SIGNED_INT8 | Type::SIGNED_INT16 | Type::SIGNED_INT32 => {
            (Color::Signed(signed), signed.map(i32::cast_unsigned))
        }
        _ => return None,
    })
}

#[test]
fn a_fill_stores_its_color_in_each_format() -> cl::Result<()> {
    let queue = queue();
    let mut wrong = vec![];
    for (format, size) in formats(&queue)? {
        let channels: &[usize] = match format.channel_order {
            Order::R | Order::INTENSITY | Order::LUMINANCE | Order::DEPTH => &[0],
            Order::A => &[3],
            Order::RG => &[0, 1],
            Order::RA => &[0, 3],
            Order::RGBA | Order::SRGBA => &[0, 1, 2, 3],
            Order::BGRA | Order::SBGRA => &[2, 1, 0, 3],
            Order::ARGB => &[3, 0, 1, 2],
            Order::ABGR => &[3, 2, 1, 0],
            _ => continue,
        };
        let Some((color, stored)) = sample(format) else { continue };
        let bytes = |&channel: &usize| {
            stored[channel].to_le_bytes().into_iter().take(size / channels.len())
        };
        let pixel: Vec<u8> = channels.iter().flat_map(bytes).collect();
        let builder = Image::builder_with_format(&queue, format, [3, 2])
            .kernel_access(KernelAccess::ReadOnly);
        let mut image = builder.upload(&vec![9; 6 * size])?;
        queue.fill_image(&mut image.region_from_mut([1, 1])?, color)?;
        let got = queue.download_image(&image)?;
        if got != [vec![9; 4 * size], pixel.repeat(2)].concat() {
            wrong.push(format!("{format}: {:?}, not {pixel:?}", &got[5 * size..]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[test]
fn formats_that_a_kernel_reads_and_writes_are_ones_that_it_reads() -> cl::Result<()> {
    let queue = queue();
    let both = supported!(queue.context().read_write_image_formats(MemObjectType::IMAGE2D));
    let read = queue.context().image_formats(MemObjectType::IMAGE2D, KernelAccess::ReadOnly)?;
    assert!(both.iter().all(|format| read.contains(format)), "{both:?}");
    Ok(())
}
