//! The types of an expression's elements.

use bytemuck::Pod;

use crate::{
    base::{Result, types::Half},
    objects::{DeviceSliceMut, View, ViewMut},
};

/// What the elements of an [`Expr`](super::Expr) can be: a [`Number`] or `bool`.
#[diagnostic::on_unimplemented(
    message = "an expression cannot have elements of type `{Self}`",
    note = "elements are integers, floats or `bool`"
)]
pub trait Element: Copy + Send + Sync + 'static + Sealed {}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that a device can compute with",
    note = "numbers are integers of up to 64 bits, and floats; `.cast::<u8>()` makes one of a `bool`"
)]
pub trait Number: Element + Pod {}

/// `i8` to `i64`, `u8` to `u64`, `isize` or `usize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer of up to 64 bits",
    note = "convert the expression first, as with `.cast::<i32>()`"
)]
pub trait Integer: Number + Bits {}

/// `f32`, `f64`, [`Half`], or with the feature `half` that crate's `f16`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float",
    note = "convert the expression first, as with `.cast::<f32>()`"
)]
pub trait Float: Number + Signed {}

/// A signed integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` has no sign")]
pub trait Signed: Number {}

/// An [`Integer`] or `bool`, which have `&`, `|`, `^` and `!`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an integer nor `bool`",
    note = "`.to_bits()` gives the bits of a float"
)]
pub trait Bits: Element {}

/// The bytes of `numbers`, which must start at a multiple of their size. A device asks for that even
/// where the host does not, as with 64-bit numbers on 32-bit x86.
pub(super) fn bytes<T: Number>(numbers: View<'_, T>) -> Result<View<'_, u8>> {
    numbers.offset()?;
    numbers.cast()
}

/// [`bytes`], for writing.
pub(super) fn bytes_mut(
    numbers: &mut impl DeviceSliceMut<Element: Number>,
) -> Result<ViewMut<'_, u8>> {
    let numbers = numbers.as_view_mut();
    numbers.offset()?;
    numbers.cast()
}

/// Keeps other types out, and tells how a device holds this one.
pub trait Sealed {
    const TYPE: Type;
    type Stored: Pod;

    fn to_stored(self) -> Self::Stored;
    fn from_stored(stored: Self::Stored) -> Self;
}

/// An element's type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub(super) class: Class,
    /// In bytes: 1, 2, 4 or 8.
    pub(super) size: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl Type {
    pub(super) const fn new(class: Class, size: usize) -> Self {
        Self { class, size: size as u8 }
    }

    pub(super) fn size(self) -> usize {
        self.size.into()
    }

    pub(super) fn is_bool(self) -> bool {
        self.class == Class::Bool
    }

    pub(super) fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// Few devices compute with `half`, so kernels hold its bits and compute with `float`.
    pub(super) fn is_half(self) -> bool {
        self == Half::TYPE
    }

    /// The type that holds an element in OpenCL C.
    pub(super) fn c_name(self) -> &'static str {
        let names = match self.class {
            Class::Signed => ["char", "short", "int", "long"],
            Class::Bool | Class::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Class::Float => ["uchar", "ushort", "float", "double"],
        };
        names[self.size.ilog2() as usize]
    }

    /// The element with all bits set.
    pub(super) fn all_bits(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size)
    }

    /// The element with only the highest bit set.
    pub(super) fn sign_bit(self) -> u64 {
        1 << (8 * self.size - 1)
    }

    /// The bits to flip so that elements compare as unsigned numbers do: in one whose highest bit
    /// is clear, and in one where it is set.
    pub(super) fn order_flips(self) -> [u64; 2] {
        match self.class {
            Class::Bool | Class::Unsigned => [0, 0],
            Class::Signed => [self.sign_bit(), self.sign_bit()],
            Class::Float => [self.sign_bit(), self.all_bits()],
        }
    }
}

impl Sealed for bool {
    const TYPE: Type = Type::new(Class::Bool, 1);
    type Stored = u8;

    fn to_stored(self) -> u8 {
        self.into()
    }

    fn from_stored(stored: u8) -> Self {
        stored != 0
    }
}

impl Element for bool {}
impl Bits for bool {}

macro_rules! numbers {
    ($class:ident, $traits:tt: $($type:ty),*) => {$(
        impl Sealed for $type {
            const TYPE: Type = Type::new(Class::$class, size_of::<Self>());
            type Stored = Self;

            fn to_stored(self) -> Self {
                self
            }

            fn from_stored(stored: Self) -> Self {
                stored
            }
        }
        numbers!(@implement $traits for $type);
    )*};
    (@implement [$($name:ident),*] for $type:ty) => {
        impl Element for $type {}
        impl Number for $type {}
        $(impl $name for $type {})*
    };
}

numbers!(Unsigned, [Bits, Integer]: u8, u16, u32, u64, usize);
numbers!(Signed, [Bits, Integer, Signed]: i8, i16, i32, i64, isize);
numbers!(Float, [Float, Signed]: Half, f32, f64);
#[cfg(feature = "half")]
numbers!(Float, [Float, Signed]: half::f16);
