//! Inputs, and the checking of outputs.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};

use crate::clock::Clock;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;

/// A size, as a row's name has it.
pub fn size_name(bytes: usize) -> String {
    let units = [(GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
    let (size, unit) =
        units.into_iter().find(|unit| bytes.is_multiple_of(unit.0)).unwrap_or((1, "B"));
    format!("{}{unit}", bytes / size)
}

/// Has no short period, so that a misplaced chunk shows. None of its bytes is zero.
fn word(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9E37_79B1) | 0x0101_0101
}

pub fn words(len: usize) -> Vec<u32> {
    (0..len).map(word).collect()
}

pub fn bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len.next_multiple_of(4)];
    for (index, chunk) in bytes.chunks_exact_mut(4).enumerate() {
        chunk.copy_from_slice(&word(index).to_ne_bytes());
    }
    bytes.truncate(len);
    bytes
}

/// The places that a check that is not thorough looks at.
fn probes(len: usize) -> impl Iterator<Item = usize> {
    (0..len).rev().step_by((len / 1024) | 1)
}

/// Zeroes what [`check`] will look at, so that an earlier result cannot pass.
pub fn erase<T: Copy + Default>(clock: &Clock, values: &mut [T]) {
    if clock.thorough {
        values.fill(T::default());
    } else {
        probes(values.len()).for_each(|index| values[index] = T::default());
    }
}

/// Compares `values` with what `expected` gives for each index.
pub fn check<T: Copy + Debug + PartialEq>(
    clock: &Clock,
    values: &[T],
    expected: impl Fn(usize) -> T,
) -> Result<()> {
    let is_wrong = |&index: &usize| values[index] != expected(index);
    // Without an early exit, the common case is vectorised.
    let search_all = clock.thorough && (0..values.len()).fold(false, |any, i| any | is_wrong(&i));
    let wrong = match search_all {
        true => (0..values.len()).find(is_wrong),
        false => probes(values.len()).find(is_wrong),
    };
    ensure!(!values.is_empty(), "there is no result");
    match wrong {
        Some(i) => bail!("element {i} is {:?}, and not {:?}", values[i], expected(i)),
        None => Ok(()),
    }
}

/// [`check`], against a slice.
pub fn check_equal<T: Copy + Debug + PartialEq>(
    clock: &Clock,
    values: &[T],
    expected: &[T],
) -> Result<()> {
    ensure!(values.len() == expected.len(), "{} elements, not {}", values.len(), expected.len());
    if clock.thorough && values == expected {
        return Ok(());
    }
    check(clock, values, |index| expected[index])
}

/// What the kernel `combine` computes.
pub fn combine(a: u32, b: u32, [p, q, r]: [u32; 3]) -> u32 {
    a.wrapping_mul(p).wrapping_add(b.wrapping_mul(q)).wrapping_add(r)
}
