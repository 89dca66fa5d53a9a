//! Converting the C values that a driver replies with to Rust types.

use std::ffi::CStr;

use super::{Error, Result, format_err};

/// A reply of fixed size, or one item of a list.
///
/// # Safety
/// Any bits are a valid `Raw`, and it is not empty.
pub(crate) unsafe trait Element: Sized {
    /// What the driver writes.
    type Raw: Copy;

    /// Whether a reply of another width can be converted.
    const INTEGER: bool = false;

    /// # Safety
    /// If `Raw` is a handle, it is null or a live one.
    unsafe fn convert(raw: Self::Raw) -> Result<Self>;

    /// A reply's null where there must be a handle.
    #[cold]
    fn null() -> Error {
        format_err!(Driver, "the driver answered a query with a null handle")
    }
}

/// Makes a reply of an enum or of flags: `integer_reply!(DeviceType: u64 => DeviceType::from_raw)`.
macro_rules! integer_reply {
    ($type:ty: $raw:ty => $convert:expr) => {
        $crate::base::reply::struct_reply!($type: $raw => $convert, true);
    };
}

/// Makes a reply of a C struct of numbers: `struct_reply!(Format: sys::cl_format => |raw| …)`.
macro_rules! struct_reply {
    ($type:ty: $raw:ty => $convert:expr $(, $integer:literal)?) => {
        // SAFETY: `Raw` is made of numbers.
        unsafe impl $crate::base::reply::Element for $type {
            type Raw = $raw;
            $(const INTEGER: bool = $integer;)?

            #[inline]
            unsafe fn convert(raw: $raw) -> $crate::base::Result<Self> {
                let convert: fn($raw) -> Self = $convert;
                Ok(convert(raw))
            }
        }
    };
}

/// Makes replies of `T` and `Option<T>`, by `T::retain_raw`: `handle_reply!(Context: cl_context)`.
macro_rules! handle_reply {
    ($type:ty: $raw:ty) => {
        $crate::base::reply::handle_reply!($type: $raw => <$type>::retain_raw);
    };
    ($type:ty: $raw:ty => $retain:expr) => {
        // SAFETY: `Raw` is a pointer.
        unsafe impl $crate::base::reply::Element for Option<$type> {
            type Raw = $raw;

            #[inline]
            unsafe fn convert(raw: $raw) -> $crate::base::Result<Self> {
                let retain: unsafe fn($raw) -> $crate::base::Result<$type> = $retain;
                // SAFETY: the caller promises a live handle.
                (!raw.is_null()).then(|| unsafe { retain(raw) }).transpose()
            }
        }

        // SAFETY: `Raw` is a pointer.
        unsafe impl $crate::base::reply::Element for $type {
            type Raw = $raw;

            #[inline]
            unsafe fn convert(raw: $raw) -> $crate::base::Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { <Option<Self> as $crate::base::reply::Element>::convert(raw) }?
                    .ok_or_else(<Self as $crate::base::reply::Element>::null)
            }
        }
    };
}

pub(crate) use {handle_reply, integer_reply, struct_reply};

integer_reply!(u32: u32 => |raw| raw);
integer_reply!(u64: u64 => |raw| raw);
integer_reply!(usize: usize => |raw| raw);
integer_reply!(bool: u32 => |raw| raw != 0);
struct_reply!(u8: u8 => |raw| raw);
struct_reply!(i32: i32 => |raw| raw);
struct_reply!(i64: i64 => |raw| raw);
struct_reply!(isize: isize => |raw| raw);

// SAFETY: any bits are a valid pointer.
unsafe impl<T> Element for *mut T {
    type Raw = Self;

    #[inline]
    unsafe fn convert(raw: Self) -> Result<Self> {
        Ok(raw)
    }
}

// SAFETY: any bits are a valid `T`, which is its own `Raw`, and no query gives an empty array.
unsafe impl<T: Element<Raw = T> + Copy, const N: usize> Element for [T; N] {
    type Raw = Self;

    #[inline]
    unsafe fn convert(raw: Self) -> Result<Self> {
        Ok(raw)
    }
}

/// The text before the first NUL.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into()
}
