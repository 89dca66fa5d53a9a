//! Random inputs, and what the host needs to check the results.

use std::{cmp::Ordering, fmt::Debug};

use cl::{compute::Number, prelude::*};
use cl_tests::Driver;
use fastrand::Rng;
use half::f16;

/// A number type, as the host computes with it.
pub trait Sample: Number + PartialOrd + Debug {
    const IS_FLOAT: bool;

    fn with_bits(bits: u64) -> Self;
    /// Converts as `as` does.
    fn near(value: f64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;

    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// A NaN whose quiet bit is clear, or some integer.
    fn signalling_nan() -> Self {
        Self::with_bits(match size_of::<Self>() {
            2 => 0x7C01,
            4 => 0x7F80_0001,
            _ => 0x7FF0_0000_0000_0001,
        })
    }

    /// Any value, and often one at an edge.
    fn any(rng: &mut Rng) -> Self {
        let sign = 1u64 << (8 * size_of::<Self>() - 1);
        let value = match rng.u8(..8) {
            0 => Self::with_bits(*rng.choice(&[0, 1, u64::MAX, sign, sign - 1]).unwrap()),
            1 => Self::near(*rng.choice(&[f64::INFINITY, f64::NEG_INFINITY, 0.5, 300.0]).unwrap()),
            2 | 3 => Self::near(rng.i8(-70..70).into()),
            _ => Self::with_bits(rng.u64(..)),
        };
        let is_tiny_float = Self::IS_FLOAT && size_of::<Self>() > 2 && {
            // A device may flush subnormals.
            value != Self::near(0.0) && value < Self::near(1e-15) && value > Self::near(-1e-15)
        };
        match value {
            _ if value.is_nan() && rng.bool() => Self::signalling_nan(),
            _ if is_tiny_float => Self::near(rng.f64() * 100.0 - 50.0),
            _ => value,
        }
    }

    /// A value whose sums are exact in any order.
    fn summand(rng: &mut Rng) -> Self {
        match (Self::IS_FLOAT, size_of::<Self>()) {
            (false, _) => Self::with_bits(rng.u64(..)),
            (true, 2) if rng.u8(..) > 8 => Self::near(0.0),
            (true, 2) => Self::near(rng.i8(-1..=1).into()),
            (true, _) => Self::near(rng.i8(-9..=9).into()),
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            const IS_FLOAT: bool = false;

            fn with_bits(bits: u64) -> Self { bits as Self }
            fn near(value: f64) -> Self { if value < 0.0 && value > -100.0 { value as i64 as Self } else { value as Self } }
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            fn order(&self, other: &Self) -> Ordering { self.cmp(other) }
        }
    )*};
}
integers!(u8, i8, u16, i16, u32, i32, u64, i64, usize);

macro_rules! floats {
    ($($type:ty: $near:expr),*) => {$(
        impl Sample for $type {
            const IS_FLOAT: bool = true;

            fn with_bits(bits: u64) -> Self { Self::from_bits(bits as _) }
            fn near(value: f64) -> Self { $near(value) }
            fn plus(self, other: Self) -> Self { self + other }
            fn order(&self, other: &Self) -> Ordering { self.total_cmp(other) }
        }
    )*};
}
floats!(f16: f16::from_f64, f32: |value| value as f32, f64: |value| value);

pub fn has_f64(queue: &Queue) -> bool {
    !queue.device().double_fp_config().unwrap().is_empty()
}

/// A check for one type, with the type's name.
pub type Check = (&'static str, fn(&Queue, &mut Rng) -> cl::Result<()>);

/// Runs `checks`. Each builds kernels, which is slow, so without `CL_TEST_EVERY_TYPE` only those
/// for the `usual` types run.
pub fn run_for_types(checks: &[Check], usual: &[&str]) -> cl::Result<()> {
    let (queue, mut rng) = (cl_tests::queue(), cl_tests::rng());
    let every_type = std::env::var_os("CL_TEST_EVERY_TYPE").is_some();
    for &(name, check) in checks {
        if (every_type || usual.contains(&name)) && (name != "f64" || has_f64(&queue)) {
            println!("{name}");
            check(&queue, &mut rng)?;
        }
    }
    Ok(())
}

/// Runs a generic check for the types named, or with `CL_TEST_EVERY_TYPE` for all.
macro_rules! for_types {
    ($check:ident: $($usual:ident),*) => {
        for_types!(@all $check, [$(stringify!($usual)),*], u8 i8 u16 i16 u32 i32 u64 i64 f16 f32 f64)
    };
    (@all $check:ident, $usual:expr, $($type:ident)*) => {
        $crate::compute::sample::run_for_types(&[$((stringify!($type), $check::<$type>)),*], &$usual)
    };
}
pub(super) use for_types;

/// Lengths from nothing to many work-groups' worth: whole tiles, and a little more or less.
pub fn lengths(rng: &mut Rng) -> Vec<usize> {
    let few = [0, 1, rng.usize(2..70)];
    if Driver::current() == Driver::Oclgrind {
        return [&few[..], &[rng.usize(2049..2200)]].concat();
    }
    let tiles = [4096, 8192, 8193, rng.usize(100..8000), 16_383, rng.usize(70_000..140_000)];
    [&few[..], &tiles].concat()
}

/// A length for which the totals of the runs need a pass of their own, or on a simulator one with
/// several runs of several tiles.
pub fn long_length(rng: &mut Rng) -> usize {
    match Driver::current() {
        Driver::Oclgrind => rng.usize(17_000..18_000),
        Driver::Nvidia => rng.usize(9_000_000..10_000_000),
        _ => rng.usize(600_000..700_000),
    }
}

pub fn vec_of<T>(len: usize, rng: &mut Rng, value: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..len).map(|_| value(rng)).collect()
}

/// A buffer with `values` between other elements, which often leave them misaligned.
pub struct Padded<T> {
    buffer: Buffer<T>,
    start: usize,
    len: usize,
}

impl<T: cl::Pod> Padded<T> {
    const FILLER: u8 = 0x5A;

    pub fn new(queue: &Queue, rng: &mut Rng, values: &[T]) -> cl::Result<Self> {
        let start = *rng.choice(&[0, 0, 0, 1, 3, 4]).unwrap();
        let mut all = vec![T::zeroed(); start + values.len() + 5];
        bytemuck::cast_slice_mut(&mut all).fill(Self::FILLER);
        all[start..][..values.len()].copy_from_slice(values);
        Ok(Self { buffer: queue.upload(&all)?, start, len: values.len() })
    }

    /// Downloads the values, and checks that nothing around them was written.
    pub fn download(&self, queue: &Queue) -> cl::Result<Vec<T>> {
        let mut around = queue.download(&self.buffer)?;
        let values = around.drain(self.start..self.start + self.len).collect();
        assert!(bytemuck::cast_slice::<T, u8>(&around).iter().all(|&byte| byte == Self::FILLER));
        Ok(values)
    }
}

impl<T: cl::Pod> DeviceSlice for Padded<T> {
    type Element = T;

    fn as_view(&self) -> cl::View<'_, T> {
        self.buffer.slice(self.start..self.start + self.len).unwrap()
    }
}

impl<T: cl::Pod> DeviceSliceMut for Padded<T> {
    fn as_view_mut(&mut self) -> cl::ViewMut<'_, T> {
        self.buffer.slice_mut(self.start..self.start + self.len).unwrap()
    }
}

/// Asserts that the elements have the same bits, and names only the first that has not.
#[track_caller]
pub fn assert_same<T: cl::Pod + Debug>(actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), expected.len(), "the lengths differ");
    if bytemuck::cast_slice::<T, u8>(actual) != bytemuck::cast_slice::<T, u8>(expected) {
        let differs =
            |&i: &usize| bytemuck::bytes_of(&actual[i]) != bytemuck::bytes_of(&expected[i]);
        let (i, len) = ((0..actual.len()).find(differs).unwrap(), actual.len());
        panic!("element {i} of {len} is {:?}, and not {:?}", actual[i], expected[i]);
    }
}
