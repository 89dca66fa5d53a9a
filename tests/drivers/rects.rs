//! Boxes of buffers, against a model on the host.

use cl::{ErrorKind, Rect, prelude::*};
use cl_tests::{Driver, assert_error, queue, rng};

const LEN: usize = 400;

/// A box of `size`, which may be out of bounds, and the index of each of its elements if it is not.
fn random_rect(
    rng: &mut fastrand::Rng,
    size: [usize; 3],
    len: usize,
) -> (Rect, Option<Vec<usize>>) {
    let mut origin = [(); 3].map(|()| rng.usize(..3));
    let mut array = [0, 1, 2].map(|axis| size[axis].saturating_add(origin[axis] + rng.usize(..3)));
    let (axis, near_max) = (rng.usize(..3), usize::MAX - rng.usize(..4));
    let odd = rng.choice([0, 1, len, 1 << 32, 1 << 62, 1 << 63, near_max]).unwrap();
    match rng.u8(..12) {
        0 => origin[axis] = odd,
        1 => array[axis] = odd,
        2 => (origin[axis], array[axis]) = (odd, usize::MAX),
        _ => {}
    }
    let rect = Rect::new(size).at(origin).within(array);
    if size.contains(&0) {
        return (rect, Some(vec![]));
    }
    let [size, origin, array] = [size, origin, array].map(|values| values.map(|n| n as u128));
    if (0..3).any(|axis| origin[axis] + size[axis] > array[axis] || size[axis] > len as u128) {
        return (rect, None);
    }
    let index = |n: u128| {
        let (x, y, z) = (n % size[0], n / size[0] % size[1], n / size[0] / size[1]);
        let row = (z + origin[2]) * array[1] + y + origin[1];
        let index = row.checked_mul(array[0])?.checked_add(x + origin[0])?;
        (index < len as u128).then_some(index as usize)
    };
    (rect, (0..size.iter().product()).map(index).collect())
}

#[test]
fn every_rect_command_moves_just_its_box() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let mut model: Vec<u16> = (0..2 * LEN as u16).collect();
    let mut buffer = queue.upload(&model)?;
    let (mut done, mut refused) = (0, 0);
    for round in 0..1200 {
        let mut size = [(); 3].map(|()| rng.usize(1..5));
        if rng.u8(..10) == 0 {
            size[rng.usize(..3)] = rng.choice([0, 1 << 32, 1 << 63, usize::MAX]).unwrap();
        }
        let (rect, at) = random_rect(&mut rng, size, LEN);
        let (other_rect, other_at) = random_rect(&mut rng, size, LEN);
        // The view often ends where the box does.
        let end = at.iter().flatten().last().filter(|_| rng.bool()).map_or(LEN, |last| last + 1);
        let start = if rng.bool() { 2 * LEN - end } else { LEN };
        let mut host: Vec<u16> = (0..LEN).map(|_| rng.u16(..)).collect();
        let mut expected_host = host.clone();

        let (front, back) = buffer.split_at_mut(LEN)?;
        let mut view = back.into_slice(start - LEN..start - LEN + end)?;
        let result = match round % 4 {
            0 => queue.submit(cmd::read_rect(&view, rect, &mut host).on_host(other_rect)),
            1 => queue.submit(cmd::write_rect(&mut view, rect, &host).on_host(other_rect)),
            2 => queue.copy_rect(&queue.upload(&host)?, other_rect, &mut view, rect),
            _ => queue.copy_rect(&front, other_rect, &mut view, rect),
        };
        let case = format!("command {}, {rect:?} from {start}, {other_rect:?}", round % 4);
        if let (Some(at), Some(other_at)) = (at, other_at) {
            let lacks_gaps = |error: &cl::Error| error.kind() == ErrorKind::Unsupported;
            if Driver::current() == Driver::Remote && result.as_ref().is_err_and(lacks_gaps) {
                assert!(round % 4 < 2 && other_at.windows(2).any(|at| at[1] > at[0] + 1), "{case}");
                continue;
            }
            result.unwrap_or_else(|error| panic!("{case}: {error}"));
            for (index, other) in at.into_iter().map(|index| start + index).zip(other_at) {
                match round % 4 {
                    0 => expected_host[other] = model[index],
                    1 | 2 => model[index] = host[other],
                    _ => model[index] = model[other],
                }
            }
            done += 1;
        } else {
            assert_error(result, ErrorKind::OutOfBounds, &[]);
            refused += 1;
        }
        assert!(host == expected_host && queue.download(&buffer)? == model, "{case}");
    }
    assert!(done > 300 && refused > 200, "{done} done, {refused} refused");
    Ok(())
}

#[test]
fn the_defaults_are_tightly_packed() -> cl::Result<()> {
    let queue = queue();
    let mut matrix = queue.zeros::<i32>(12)?;
    let middle = Rect::new([2, 2]).at([1, 1]).within(4);
    queue.write_rect(&mut matrix, middle, &[1, 2, 3, 4])?;
    assert_eq!(queue.download(&matrix)?, [0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0]);
    let (mut packed, mut host) = (queue.zeros(4)?, [0; 4]);
    queue.copy_rect(&matrix, middle, &mut packed, [2, 2])?;
    queue.read_rect(&packed, [2, 2], &mut host)?;
    assert_eq!(host, [1, 2, 3, 4]);
    assert_eq!(queue.enqueue(cmd::read_rect(&matrix, middle, vec![0; 4]))?.wait()?, host);

    let (left, mut right) = matrix.split_at_mut(8)?;
    queue.copy_rect(
        &left,
        Rect::new([1, 2]).at([1, 2]).within(2),
        &mut right,
        Rect::new([1, 2]).within(2),
    )?;
    assert_eq!(queue.download(&right)?, [1, 3, 0, 0]);
    Ok(())
}

#[test]
fn errors_give_the_values() -> cl::Result<()> {
    let (queue, bounds) = (queue(), ErrorKind::OutOfBounds);
    let (matrix, mut other) = (queue.zeros::<i32>(12)?, queue.zeros(12)?);
    let read = |rect: Rect| queue.read_rect(&matrix, rect, &mut [0; 4]);
    let square = Rect::new([2, 2]);
    assert_error(read(square.at([1, 1])), bounds, &["within"]);
    assert_error(read(square.at([3, 0]).within(4)), bounds, &["at [3, 0, 0]", "size [4]"]);
    assert_error(read(square.at([0, 2]).within(4)), bounds, &["index 13", "length 12"]);
    assert_error(read([3, 2].into()), bounds, &["length 4", "needs 6"]);
    assert_error(
        queue.copy_rect(&matrix, square, &mut other, 4),
        bounds,
        &["[2, 2, 1]", "[4, 1, 1]"],
    );
    Ok(())
}

/// Rusticl takes a box for one block if it has as many rows as a row of its array has bytes.
#[test]
fn columns_of_a_square_of_bytes_stay_columns() -> cl::Result<()> {
    let (queue, numbers) = (queue(), Vec::from_iter(1..=16u8));
    let columns = Rect::new([2, 4]).within([4, 4]);
    let expected = [1, 2, 0, 0, 5, 6, 0, 0, 9, 10, 0, 0, 13, 14, 0, 0];
    let (from, mut to) = (queue.upload(&numbers)?, queue.zeros(16)?);
    queue.copy_rect(&from, columns, &mut to, columns)?;
    assert_eq!(queue.download(&to)?, expected);

    let mut read = [0; 16];
    match queue.submit(cmd::read_rect(&from, columns, &mut read[..]).on_host(columns)) {
        Ok(()) => assert_eq!(read, expected),
        refused if Driver::current() == Driver::Remote => {
            assert_error(refused, ErrorKind::Unsupported, &["gaps"]);
        }
        refused => {
            assert_eq!(Driver::current(), Driver::Rusticl);
            assert_error(refused, ErrorKind::Unsupported, &["two parts"]);
        }
    }
    Ok(())
}
