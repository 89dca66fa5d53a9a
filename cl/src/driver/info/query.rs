//! The calls that fetch a reply, and what is done when its size is not the expected one.

use std::{ffi::c_void, fmt, mem, ptr};

use super::Element;
use crate::{
    base::{
        Error, Result, format_err,
        sys::{self, cl_int},
    },
    driver::process,
};

/// No real reply comes near this, so a larger size is a driver's mistake.
const LARGEST_REPLY: usize = 256 << 20;

/// A `clGet…Info` call with all but its last three parameters bound.
pub(crate) trait Call: Fn(usize, *mut c_void, *mut usize) -> cl_int {}

impl<F: Fn(usize, *mut c_void, *mut usize) -> cl_int> Call for F {}

/// A `clGet…Info` function's name and those of its queries, for errors.
pub(crate) struct Queries {
    pub(crate) function: &'static str,
    pub(crate) names: &'static [(u32, &'static str)],
}

/// One query of one object.
pub(crate) struct Query<F> {
    queries: &'static Queries,
    number: u32,
    call: F,
}

impl<F: Call> Query<F> {
    /// # Safety
    /// `call` writes no more than the size that it is given.
    #[inline]
    pub(crate) unsafe fn new(queries: &'static Queries, number: u32, call: F) -> Self {
        Self { queries, number, call }
    }

    /// A reply of fixed size, in one call.
    #[inline]
    pub(super) fn fixed<T: Element>(self) -> Result<T::Raw> {
        let (mut raw, expected) = (zeroed::<T>(), size_of::<T::Raw>());
        // Some drivers leave the size unwritten.
        let (reply, mut size) = ((&raw mut raw).cast(), expected);
        let status = self.ask(expected, reply, &raw mut size)?;
        if status != sys::CL_SUCCESS || size != expected {
            // SAFETY: `reply` has `expected` bytes, and any bits are a valid `Raw`. Moving `self`
            // lets it stay in registers until here.
            unsafe { { self }.erased().recover(status, size, reply, expected, T::INTEGER) }?;
        }
        Ok(raw)
    }

    #[inline(always)]
    fn ask(&self, room: usize, reply: *mut c_void, size: *mut usize) -> Result<cl_int> {
        let _call = process::enter_for_query()?;
        Ok((self.call)(room, reply, size))
    }

    #[inline]
    pub(super) fn erased(&self) -> AnyQuery<'_> {
        Query { queries: self.queries, number: self.number, call: &self.call }
    }
}

/// A query whose code is compiled once, and not for each C function.
pub(super) type AnyQuery<'a> = Query<&'a dyn Call>;

impl AnyQuery<'_> {
    /// Asks again after a first call gave this `status` and `size`, since drivers disagree on
    /// whether some integers have 4 bytes or 8.
    ///
    /// # Safety
    /// `reply` has room for `expected` bytes.
    #[cold]
    unsafe fn recover(
        &self,
        status: cl_int,
        size: usize,
        reply: *mut c_void,
        expected: usize,
        is_integer: bool,
    ) -> Result<()> {
        let size = match status {
            sys::CL_SUCCESS => size,
            // Either an unknown query, or too small a buffer.
            sys::CL_INVALID_VALUE => self.size()?,
            _ => return Err(self.refused(status)),
        };
        match (size, expected) {
            (4, 8) if is_integer => {
                if let [narrow] = self.list::<u32>(size)?[..] {
                    // SAFETY: there is room for 8 bytes.
                    unsafe { reply.cast::<u64>().write_unaligned(narrow.into()) };
                    return Ok(());
                }
            }
            (8, 4) if is_integer => {
                if let [wide] = self.list::<u64>(size)?[..]
                    && let Ok(narrow) = u32::try_from(wide)
                {
                    // SAFETY: there is room for 4 bytes.
                    unsafe { reply.cast::<u32>().write_unaligned(narrow) };
                    return Ok(());
                }
            }
            _ if status != sys::CL_SUCCESS && size <= expected => return Err(self.refused(status)),
            _ => {}
        }
        Err(self.malformed(format_args!("{size} bytes, where {expected} were expected")))
    }

    /// The reply's size in bytes.
    pub(super) fn size(&self) -> Result<usize> {
        // PoCL 7.1 leaves the size of an empty list unwritten.
        let mut size = 0;
        self.check(self.ask(0, ptr::null_mut(), &raw mut size)?)?;
        Ok(size)
    }

    /// A reply of `size` bytes, as a list.
    pub(super) fn list<T: Element>(&self, size: usize) -> Result<Vec<T::Raw>> {
        let each = size_of::<T::Raw>();
        let mut list = vec![zeroed::<T>(); self.count(size, each)?];
        if size > 0 {
            let mut written = size;
            self.check(self.ask(size, list.as_mut_ptr().cast(), &raw mut written)?)?;
            list.truncate(written / each);
        }
        Ok(list)
    }

    /// How many items of `each` bytes a reply of `size` bytes has.
    fn count(&self, size: usize, each: usize) -> Result<usize> {
        if size > LARGEST_REPLY || !size.is_multiple_of(each) {
            return Err(self.malformed(format_args!("{size} bytes, for items of {each} bytes")));
        }
        Ok(size / each)
    }

    fn check(&self, status: cl_int) -> Result<()> {
        if status == sys::CL_SUCCESS { Ok(()) } else { Err(self.refused(status)) }
    }

    #[cold]
    fn refused(&self, status: cl_int) -> Error {
        let error = Error::driver(self.queries.function, status);
        let kind = error.kind();
        error.explain(kind, format_args!("cannot get {}", self.name()))
    }

    fn name(&self) -> String {
        let known = self.queries.names.iter().find(|(number, _)| *number == self.number);
        known.map_or(format!("the query {:#06X}", self.number), |&(_, name)| name.into())
    }

    fn malformed(&self, reply: fmt::Arguments<'_>) -> Error {
        format_err!(Driver, "the driver answered {} with {reply}", self.name())
    }
}

#[inline]
fn zeroed<T: Element>() -> T::Raw {
    // SAFETY: `Element` promises that any bits are a valid `Raw`.
    unsafe { mem::zeroed() }
}
