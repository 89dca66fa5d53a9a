//! The feature `ndarray`.

use cl::{ErrorKind, Result, prelude::*};
use cl_tests::{assert_error, queue};
use ndarray::{Array, Array2, Array3, ArrayViewMut3, IxDyn, ShapeBuilder, arr0, array, s};

fn cube() -> Array3<u32> {
    Array::from_shape_fn((3, 4, 5), |(z, y, x)| (100 * z + 10 * y + x + 1) as u32)
}

/// Whole, contiguous in part, transposed, permuted, strided, reversed, and empty.
const VIEWS: [fn(ArrayViewMut3<'_, u32>) -> ArrayViewMut3<'_, u32>; 7] = [
    |view| view,
    |view| view.slice_move(s![1.., .., ..]),
    |view| view.reversed_axes(),
    |view| view.permuted_axes([1, 0, 2]),
    |view| view.slice_move(s![..;2, 1..3, ..;2]),
    |view| view.slice_move(s![.., ..;-1, ..]),
    |view| view.slice_move(s![.., 0..0, ..]),
];

#[test]
fn any_view_reaches_the_device_in_row_major_order() -> Result<()> {
    let (queue, mut cube) = (queue(), cube());
    for view in VIEWS {
        let view = view(cube.view_mut());
        let rows: Vec<u32> = view.iter().copied().collect();
        let uploaded = queue.upload_array(&view)?;
        assert_eq!(queue.download(&uploaded)?, rows);
        assert_eq!(queue.download_array(&uploaded, view.dim())?, view);

        let mut padded = queue.zeros(1 + rows.len())?;
        queue.write_array(&mut padded.slice_mut(1..)?, &view)?;
        assert_eq!(queue.download(&padded)?, [&[0], &rows[..]].concat());
    }
    Ok(())
}

#[test]
fn a_read_fills_a_view_and_leaves_its_gaps() -> Result<()> {
    let queue = queue();
    for view in VIEWS {
        let (mut actual, mut expected) = (cube(), cube());
        let rows: Vec<u32> = (1000..).take(view(actual.view_mut()).len()).collect();
        queue.read_array(&queue.upload(&rows)?, &mut view(actual.view_mut()))?;
        view(expected.view_mut()).iter_mut().zip(rows).for_each(|(to, from)| *to = from);
        assert_eq!(actual, expected);
    }
    Ok(())
}

#[test]
fn shapes_may_be_column_major_dynamic_broadcast_or_scalar() -> Result<()> {
    let queue = queue();
    let buffer = queue.upload(&[1, 2, 3, 4, 5, 6])?;
    let by_columns = queue.download_array(&buffer, (2, 3).f())?;
    assert_eq!(by_columns, array![[1, 3, 5], [2, 4, 6]]);
    assert_eq!(queue.download(&queue.upload_array(&by_columns)?)?, [1, 3, 5, 2, 4, 6]);
    assert_eq!(queue.download_array(&buffer, IxDyn(&[3, 1, 2]))?[[2, 0, 0]], 5);
    let repeated = queue.upload_array(&array![1, 2].broadcast((2, 2)).unwrap())?;
    assert_eq!(queue.download(&repeated)?, [1, 2, 1, 2]);
    assert_eq!(queue.download_array(&queue.upload_array(&arr0(9))?, ())?, arr0(9));
    Ok(())
}

#[test]
fn a_read_leaves_the_other_owners_of_a_shared_array_alone() -> Result<()> {
    let queue = queue();
    let original = array![1, 2].into_shared();
    let mut copy = original.clone();
    queue.read_array(&queue.upload(&[3, 4])?, &mut copy)?;
    assert_eq!((original.to_vec(), copy.to_vec()), (vec![1, 2], vec![3, 4]));
    Ok(())
}

#[test]
fn a_shape_that_does_not_fit_is_refused() -> Result<()> {
    let queue = queue();
    let mut buffer = queue.upload(&[1u8; 5])?;
    let mut array = Array2::<u8>::zeros((2, 3));
    let (kind, words) = (ErrorKind::OutOfBounds, &["[2, 3]", "length 5"]);
    assert_error(queue.write_array(&mut buffer, &array), kind, words);
    assert_error(queue.read_array(&buffer, &mut array), kind, words);
    assert_error(queue.download_array(&buffer, (2, 3)), kind, words);
    assert_eq!((queue.download(&buffer)?, array.sum()), (vec![1; 5], 0));

    assert_error(queue.download_array(&buffer, (usize::MAX, 5)), kind, &[]);
    assert_error(queue.download_array(&buffer.slice(..0)?, (0, usize::MAX, 2)), kind, &[]);
    let one = array![0u8];
    let vast = one.broadcast((1 << 25, 1 << 25)).unwrap();
    assert_error(queue.upload_array(&vast), ErrorKind::OutOfMemory, &["limit"]);
    assert_error(queue.write_array(&mut buffer, &vast), kind, &["length 5"]);
    Ok(())
}
