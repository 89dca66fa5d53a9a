//! Where a buffer is cut.

use cl::{ErrorKind, prelude::*};
use cl_tests::{assert_error, queue, rng};

use super::alignment;

#[test]
fn parts_are_aligned_cover_the_buffer_and_follow_their_weights() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let unit = alignment(&queue)?;
    for len in [0, 1, unit - 1, unit, 3 * unit + 1, 100 * unit, 100_003] {
        let (mut bytes, triples) = (queue.zeros::<u8>(len)?, queue.zeros::<[u32; 3]>(len)?);
        for _ in 0..20 {
            let mut weights = Vec::from_iter((0..rng.usize(..7)).map(|_| f64::from(rng.u8(..4))));
            weights.insert(rng.usize(..=weights.len()), 0.1);
            let (total, mut end) = (weights.iter().sum::<f64>(), 0);
            let (parts, others) =
                (bytes.split_by_weight_mut(&weights)?, triples.split_by_weight(&weights)?);
            assert_eq!(parts.len(), weights.len());
            for ((part, other), weight) in parts.iter().zip(others).zip(&weights) {
                assert_eq!((part.offset()?, other.offset()?, other.len()), (end, end, part.len()));
                assert!(part.is_empty() || (end % unit == 0 && *weight > 0.0), "{weights:?}");
                assert!((part.len() as f64 - weight / total * len as f64).abs() <= unit as f64);
                end += part.len();
            }
            assert_eq!(end, len);
        }
    }
    let mut x = queue.zeros::<f32>(6 * unit)?;
    assert!(x.split_evenly_mut(3)?.iter().map(DeviceSlice::len).eq([2 * unit; 3]));
    assert_eq!(x.slice(2 * unit..)?.split_evenly(2)?[1].offset()?, 4 * unit);
    Ok(())
}

#[test]
fn counts_and_weights_that_make_no_sense_are_refused() -> cl::Result<()> {
    let mut x = queue().zeros::<u8>(10)?;
    assert_error(x.split_evenly(0), ErrorKind::InvalidInput, &["not 0"]);
    assert_error(x.split_evenly_mut(usize::MAX), ErrorKind::InvalidInput, &["65536"]);
    let cases: [(&[f64], _); 6] = [
        (&[], "not 0"),
        (&[1.0, -1.0], "weight 1 is -1"),
        (&[f64::NAN], "weight 0 is NaN"),
        (&[f64::INFINITY], "weight 0 is inf"),
        (&[0.0, 0.0], "add up to 0"),
        (&[f64::MAX, f64::MAX], "add up to inf"),
    ];
    for (weights, words) in cases {
        assert_error(x.split_by_weight(weights), ErrorKind::InvalidInput, &[words]);
    }
    Ok(())
}
