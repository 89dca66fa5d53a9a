//! Replies as drivers really give them, and as none should.

use std::{cell::Cell, ffi::c_void};

use super::*;
use crate::base::{
    ErrorKind,
    sys::{self, cl_int},
};

/// # Safety
/// `call` stays in bounds, and gives no handle that is not null.
unsafe fn read<T: Reply>(call: impl query::Call) -> Result<T> {
    const QUERIES: &Queries = &Queries { function: "get_info", names: &[(1, "CL_QUERY")] };
    // SAFETY: the caller's promises.
    unsafe { T::read(Query::new(QUERIES, 1, call)) }
}

/// A driver that answers with `bytes`, and claims the size `claimed` if there is one.
fn driver(
    bytes: &[u8],
    claimed: Option<usize>,
) -> impl Fn(usize, *mut c_void, *mut usize) -> cl_int {
    move |room, value, size| {
        if !value.is_null() {
            if room < bytes.len() {
                return sys::CL_INVALID_VALUE;
            }
            // SAFETY: there is room.
            unsafe { value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        }
        if let Some(claimed) = claimed {
            // SAFETY: every reader passes a size.
            unsafe { size.write(claimed) };
        }
        sys::CL_SUCCESS
    }
}

fn ask_claiming<T: Reply>(bytes: &[u8], claimed: Option<usize>) -> Result<T> {
    // SAFETY: `driver` stays in bounds, and no test asks for a handle that is not null.
    unsafe { read(driver(bytes, claimed)) }
}

fn ask<T: Reply>(bytes: &[u8]) -> Result<T> {
    ask_claiming(bytes, Some(bytes.len()))
}

#[test]
fn a_scalar_takes_one_call() {
    let (calls, bytes) = (Cell::new(0), 7u32.to_ne_bytes());
    let call = |room, value, size| {
        calls.set(calls.get() + 1);
        driver(&bytes, Some(4))(room, value, size)
    };
    // SAFETY: `driver` stays in bounds.
    let reply = unsafe { read::<u32>(call) };
    assert_eq!((reply.unwrap(), calls.get()), (7, 1));
}

#[test]
fn text_is_clean() {
    for (bytes, text) in [(&b"abc\0\0\0"[..], "abc"), (b"", ""), (b"abc", "abc"), (b"a\0b\0", "a")]
    {
        assert_eq!(ask::<String>(bytes).unwrap(), text);
    }
    assert_eq!(ask::<String>(b"a\xff\0").unwrap(), "a\u{fffd}");
    assert_eq!(split("a; b;;", ';'), ["a", "b"]);
}

#[test]
fn an_integer_of_the_other_width_is_converted() {
    assert_eq!(ask::<u64>(&3u32.to_ne_bytes()).unwrap(), 3);
    assert_eq!(ask::<u32>(&3u64.to_ne_bytes()).unwrap(), 3);
    assert_eq!(ask_claiming::<u64>(&3u64.to_ne_bytes(), None).unwrap(), 3);
}

#[test]
fn any_other_wrong_size_is_an_error() {
    let error = ask::<u32>(&u64::MAX.to_ne_bytes()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the driver answered CL_QUERY with 8 bytes, where 4 were expected"
    );
    for size in (0..40).filter(|size| ![4, 8].contains(size)) {
        assert_eq!(ask::<u64>(&[1; 40][..size]).unwrap_err().kind(), ErrorKind::Driver);
    }
    assert!(ask::<*mut c_void>(&[1; 40][..size_of::<usize>() / 2]).is_err());
    assert!(ask::<[u8; 16]>(&[1; 8]).is_err());
    assert!(ask::<Vec<u32>>(&[1; 7]).is_err());
    assert!(ask_claiming::<String>(b"", Some(usize::MAX)).is_err());
}

#[test]
fn a_null_handle_is_none_or_an_error() {
    let null = 0usize.to_ne_bytes();
    assert!(ask::<Option<crate::device::Device>>(&null).unwrap().is_none());
    assert!(ask::<crate::device::Device>(&null).is_err());
}

#[test]
fn an_unwritten_size_is_an_empty_list() {
    assert_eq!(ask_claiming::<Vec<u32>>(b"", None).unwrap(), []);
}

#[test]
fn property_lists_lose_only_their_terminator() {
    let read = |list: &[u64], size| {
        ask_claiming::<Properties<u64>>(bytemuck::cast_slice(list), Some(size)).unwrap().0
    };
    assert_eq!(read(&[9, 0, 0], 24), [9, 0]);
    assert_eq!(read(&[0], 8), []);
    assert_eq!(read(&[], 0), []);
    assert_eq!(read(&[], 1), []);
}

#[test]
fn a_refusal_names_the_query_or_else_its_number() {
    const QUERIES: &Queries = &Queries { function: "get_info", names: &[(1, "CL_QUERY")] };
    for (number, name) in [(1, "CL_QUERY"), (0x4008, "the query 0x4008")] {
        // SAFETY: the call writes nothing.
        let reply = unsafe { u32::read(Query::new(QUERIES, number, |_, _, _| -33)) };
        let expected = format!("cannot get {name}: get_info failed with CL_INVALID_DEVICE (-33)");
        assert_eq!(reply.unwrap_err().to_string(), expected);
    }
}
