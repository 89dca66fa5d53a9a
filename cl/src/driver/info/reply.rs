//! The Rust types that a reply can become.

use std::ffi::{CStr, c_char};

use super::query::{Call, Query};
use crate::base::{
    Result,
    reply::{Element, text},
    try_map,
};

/// A whole reply: a `String`, an [`Element`] (a number, `bool`, array, pointer, handle, enum, flags
/// or record), a `Vec` of elements, or one of the lists below. `Vec<u8>` takes any reply as it is.
pub(crate) trait Reply: Sized {
    /// # Safety
    /// If `Self` holds handles, the query gives handles of that type.
    unsafe fn read(query: Query<impl Call>) -> Result<Self>;
}

impl<T: Element> Reply for T {
    #[inline]
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { T::convert(query.fixed::<T>()?) }
    }
}

impl<T: Element> Reply for Vec<T> {
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        let query = query.erased();
        // SAFETY: the caller's promise.
        unsafe { convert_all(&query.list::<T>(query.size()?)?) }
    }
}

/// # Safety
/// As for [`Element::convert`].
pub(crate) unsafe fn convert_all<T: Element>(list: &[T::Raw]) -> Result<Vec<T>> {
    // SAFETY: the caller's promise.
    try_map(list, |&raw| unsafe { T::convert(raw) })
}

impl Reply for String {
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        let query = query.erased();
        Ok(text(&query.list::<u8>(query.size()?)?))
    }
}

/// A property list, without its terminating zero. `T` is the list's integer type.
///
/// Only that one zero goes, since the last property's value may be zero too.
#[allow(dead_code, reason = "Rust 1.88 does not see that its `Reply` impl makes it")]
pub(crate) struct Properties<T>(pub(crate) Vec<T>);

impl<T: Element<Raw = T> + Copy + Default + PartialEq> Reply for Properties<T> {
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        let query = query.erased();
        // PoCL 3.1 gives an empty list the size 1.
        let size = query.size().map(|size| if size < size_of::<T>() { 0 } else { size })?;
        let mut list = query.list::<T>(size)?;
        list.pop_if(|last| *last == T::default());
        Ok(Self(list))
    }
}

/// A list of an enum's values, in which a lone zero means none.
#[allow(dead_code, reason = "Rust 1.88 does not see that its `Reply` impl makes it")]
pub(crate) struct Choices<T>(pub(crate) Vec<T>);

impl<T: Element<Raw = isize>> Reply for Choices<T> {
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        // SAFETY: a number is no handle.
        unsafe { convert_all(&Properties::read(query)?.0).map(Self) }
    }
}

/// An array of C strings that the driver owns. The query must give pointers to such.
#[allow(dead_code, reason = "Rust 1.88 does not see that its `Reply` impl makes it")]
pub(crate) struct Strings(pub(crate) Vec<String>);

impl Reply for Strings {
    unsafe fn read(query: Query<impl Call>) -> Result<Self> {
        let query = query.erased();
        let pointers = query.list::<*mut c_char>(query.size()?)?;
        let strings = pointers.into_iter().filter(|pointer| !pointer.is_null());
        // SAFETY: the caller promises C strings.
        Ok(Self(strings.map(|it| text(unsafe { CStr::from_ptr(it) }.to_bytes())).collect()))
    }
}
