//! Random regions, against a model on the host.

use cl::{ErrorKind, pixel::Rgba, prelude::*};
use cl_tests::{Driver, assert_error, queue, rng, supported};

use super::{count, numbered, shapes, supported_shapes};

/// The index of each pixel of a region, or `None` if that is out of bounds.
fn indices(extent: [usize; 3], origin: [usize; 3], size: [usize; 3]) -> Option<Vec<usize>> {
    let inside = |axis: usize| origin[axis] as u128 + size[axis] as u128 <= extent[axis] as u128;
    let has = |index: &usize| {
        let at = [index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]];
        (0..3).all(|axis| (origin[axis]..origin[axis] + size[axis]).contains(&at[axis]))
    };
    (0..3).all(inside).then(|| (0..extent.iter().product()).filter(has).collect())
}

#[test]
fn every_command_touches_just_its_region() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    for shape in supported_shapes() {
        let (extent, mut model) = (shape.extent(), numbered(count(shape)));
        let mut image = Image::<Rgba<u32>>::builder(&queue, shape).upload(&model)?;
        let other_model: Vec<_> = model.iter().map(|pixel| pixel.map(|n| !n)).collect();
        let other = Image::<Rgba<u32>>::builder(&queue, shape).upload(&other_model)?;
        for round in 0..200 {
            let mut origin = extent.map(|len| rng.usize(..len));
            let mut size = [0, 1, 2].map(|axis| rng.usize(1..=extent[axis] - origin[axis]));
            let (axis, near_max) = (rng.usize(..3), usize::MAX - rng.usize(..8));
            let odd =
                rng.choice([0, 1, extent[axis], extent[axis] + 1, 1 << 63, near_max]).unwrap();
            match rng.u8(..6) {
                0 => origin[axis] = odd,
                1 => size[axis] = odd,
                _ => {}
            }
            let case = format!("{shape:?}, command {}, {size:?} at {origin:?}", round % 5);
            let Some(at) = indices(extent, origin, size) else {
                assert_error(image.region(origin, size), ErrorKind::OutOfBounds, &[]);
                assert_error(image.region_mut(origin, size), ErrorKind::OutOfBounds, &[]);
                continue;
            };
            let mut new: Vec<_> = at.iter().map(|_| [rng.u32(..); 4]).collect();
            let mut region = image.region_mut(origin, size)?;
            let can_map = size == extent || Driver::current() != Driver::Remote;
            let padded = |pixels: &[[u32; 4]]| [&[[0; 4]; 3], pixels].concat();
            match round % 5 {
                0 => queue.write_image(&mut region, &new)?,
                1 => queue.copy_to_image(&queue.upload(&padded(&new))?.slice(3..)?, &mut region)?,
                2 => {
                    new.fill([round, 1, 2, 3]);
                    queue.fill_image(&mut region, [round, 1, 2, 3])?;
                }
                3 => {
                    let from = [0, 1, 2].map(|axis| rng.usize(..=extent[axis] - size[axis]));
                    let sources = indices(extent, from, size).unwrap();
                    new = sources.into_iter().map(|index| other_model[index]).collect();
                    queue.copy_image(&other.region(from, size)?, &mut region)?;
                }
                _ if !can_map => queue.write_image(&mut region, &new)?,
                _ => {
                    let mut map = queue.map_image_mut(&mut region)?;
                    map.rows_mut().flatten().zip(&new).for_each(|(to, from)| *to = *from);
                }
            }
            at.iter().zip(&new).for_each(|(&index, pixel)| model[index] = *pixel);

            assert_eq!(queue.download_image(&region)?, new, "{case}");
            if can_map {
                assert_eq!(
                    Vec::from_iter(queue.map_image(&region)?.rows()).concat(),
                    new,
                    "{case}"
                );
            }
            let mut buffer = queue.zeros(new.len() + 3)?;
            queue.copy_from_image(&region, &mut buffer.slice_mut(3..)?)?;
            assert_eq!(queue.download(&buffer)?, padded(&new), "{case}");
            assert_eq!(queue.download_image(&image)?, model, "{case}");
        }
    }
    Ok(())
}

#[test]
fn what_a_region_leaves_out_is_the_rest() -> cl::Result<()> {
    let (queue, pixels) = (queue(), numbered(12));
    let image = Image::<Rgba<u32>>::builder(&queue, [4, 3]).upload(&pixels)?;
    let pick = |indices: &[usize]| indices.iter().map(|&i| pixels[i]).collect::<Vec<_>>();
    assert_eq!(queue.download_image(&image.region_from([2, 1])?)?, pick(&[6, 7, 10, 11]));
    assert_eq!(queue.download_image(&image.region(1, 1)?)?, pick(&[1, 5, 9]));
    let nested = image.region_from([1, 1])?.region([1, 1], [2, 1])?;
    assert_eq!((queue.download_image(&nested)?, nested.extent()), (pick(&[10, 11]), [2, 1, 1]));
    let words = ["size [2, 2]", "at [3, 0]", "size [4, 3]"];
    assert_error(image.region([3, 0], [2, 2]), ErrorKind::OutOfBounds, &words);
    assert_error(image.region_from([0, 4]), ErrorKind::OutOfBounds, &["[0, 4]"]);
    Ok(())
}

#[test]
fn copies_go_within_an_image_and_between_kinds() -> cl::Result<()> {
    let (queue, pixels) = (queue(), numbered(8));
    let mut image = Image::<Rgba<u32>>::builder(&queue, [4, 2]).upload(&pixels)?;
    let (left, mut right) = image.split_at_mut(0, 2)?;
    queue.copy_image(&left, &mut right)?;
    let doubled = [0, 1, 0, 1, 4, 5, 4, 5].map(|index| pixels[index]);
    assert_eq!(queue.download_image(&image)?, doubled);
    assert_error(image.split_at_mut(1, 3), ErrorKind::OutOfBounds, &[]);
    assert_error(image.split_at_mut(3, 0), ErrorKind::InvalidInput, &["axis 3"]);

    let mut volume = Image::<Rgba<u32>>::builder(&queue, [4, 2, 2]).zeros()?;
    queue.copy_image(&image, &mut volume.region_from_mut([0, 0, 1])?)?;
    assert_eq!(queue.download_image(&volume)?, [[[0; 4]; 8], doubled].concat());
    Ok(())
}

#[test]
fn layers_of_a_1d_array_are_copied_to_rows_and_back() -> cl::Result<()> {
    let (queue, pixels) = (queue(), numbered(12));
    let pick = |indices: [usize; 4]| indices.map(|index| pixels[index]);
    let mut array = supported!(Image::<Rgba<u32>>::builder(&queue, shapes()[3]).zeros());
    for shape in [[4, 3].into(), cl::image::ImageShape::array_2d([4, 3], 1)] {
        let mut flat = Image::<Rgba<u32>>::builder(&queue, shape).upload(&pixels)?;
        let mut layers = array.region_mut([3, 2], [2, 2])?;
        queue.copy_image(&flat.region([2, 1], [2, 2])?, &mut layers)?;
        assert_eq!(queue.download_image(&layers)?, pick([6, 7, 10, 11]));
        let mut rows = flat.region_mut([0, 1], [2, 2])?;
        queue.copy_image(&layers, &mut rows)?;
        assert_eq!(queue.download_image(&rows)?, pick([6, 7, 10, 11]));
    }
    Ok(())
}
