//! The crate's one error type.

use std::{any::Any, fmt, io, panic::AssertUnwindSafe, sync::Arc};

use super::{ErrorCode, Mutex, sys};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to do about it.
///
/// `Debug` prints the same text as `Display`, so `?` from `main` reads well. The text is
/// complete. For [`ErrorKind::Io`], `source()` adds an [`io::Error`] with the kind to match on.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let buffer = queue.zeros::<f32>(4)?;
/// let error = buffer.slice(2..9).unwrap_err();
/// assert_eq!(error.kind(), cl::ErrorKind::OutOfBounds);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    call: Option<(&'static str, ErrorCode)>,
    build_logs: Vec<BuildLog>,
    input: Option<Arc<Input>>,
    /// It has only a kind, so no panic can leave it half changed.
    source: Option<Arc<AssertUnwindSafe<io::Error>>>,
}

/// What the failed call had taken over, until someone recovers it.
type Input = Mutex<Option<Box<dyn Any + Send>>>;

/// The kinds of [`Error`], to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No OpenCL library or driver is installed.
    NoDriver,
    /// No device, or no kernel, has the name that was asked for.
    NotFound,
    /// The platform or device lacks a version, extension, feature or format.
    Unsupported,
    /// A program did not compile or link. See [`Error::build_logs`].
    Build,
    /// A launch's arguments do not match the kernel's signature.
    Argument,
    /// The kernel cannot run with this global size, local size or offset.
    WorkSize,
    /// A range, region or length does not fit the memory that it refers to.
    OutOfBounds,
    /// An offset or address lacks the alignment that it needs.
    Misaligned,
    /// An allocation is past the device's limit, or memory ran out.
    OutOfMemory,
    /// Objects of different contexts were used together.
    WrongContext,
    /// The memory's access flags forbid this use.
    Access,
    /// A host view of the memory is in the way, or memory shared with another API is not acquired.
    InUse,
    /// A command failed after it was accepted. Its context gives this error from then on.
    CommandFailed,
    /// Any other argument that cannot be right.
    InvalidInput,
    /// The operating system refused, as when a source file cannot be read.
    Io,
    /// The driver refused a call, or gave a reply that makes no sense.
    Driver,
}

/// What the compiler or linker said for one device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildLog {
    /// The device's name.
    pub device: String,
    /// The log, as the driver wrote it.
    pub text: String,
}

impl Error {
    /// The kind of failure.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The C function that failed, if the error came from the driver.
    #[must_use]
    pub fn function(&self) -> Option<&'static str> {
        self.0.call.map(|(function, _)| function)
    }

    /// The driver's error code, if the error came from the driver.
    #[must_use]
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.call.map(|(_, code)| code)
    }

    /// Each device's log, if a build failed.
    #[must_use]
    pub fn build_logs(&self) -> &[BuildLog] {
        &self.0.build_logs
    }

    /// Gives back, once, the value that the failed call had taken over: the `Vec` of a transfer, or
    /// the buffer of a cast.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// let error = queue.upload(&[1u8, 2, 3])?.cast::<u16>().unwrap_err();
    /// let bytes: Buffer<u8> = error.recover().unwrap();
    /// assert_eq!(queue.download(&bytes)?, [1, 2, 3]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[must_use]
    pub fn recover<T: 'static>(&self) -> Option<T> {
        let input = self.0.input.as_ref()?.lock().take_if(|input| input.is::<T>())?;
        input.downcast().ok().map(|input| *input)
    }

    /// Turns the status of a raw call into a `Result`.
    ///
    /// ```
    /// let error = cl::Error::check("clFlush", cl::sys::CL_INVALID_COMMAND_QUEUE).unwrap_err();
    /// assert_eq!(error.code(), Some(cl::ErrorCode::INVALID_COMMAND_QUEUE));
    /// ```
    #[inline]
    pub fn check(function: &'static str, status: sys::cl_int) -> Result<()> {
        if status == sys::CL_SUCCESS { Ok(()) } else { Err(Self::driver(function, status)) }
    }

    /// An error of your own, for a library that returns [`Result`].
    ///
    /// ```
    /// let error = cl::Error::new(cl::ErrorKind::InvalidInput, "the matrix is not square");
    /// assert_eq!(error.to_string(), "the matrix is not square");
    /// ```
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        let build_logs = vec![];
        Self(Arc::new(Details { kind, message, call: None, build_logs, input: None, source: None }))
    }

    #[cold]
    pub(crate) fn formatted(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self::new(kind, fmt::format(message))
    }

    #[cold]
    pub(crate) fn driver(function: &'static str, status: sys::cl_int) -> Self {
        let code = ErrorCode::from_raw(status);
        let kind = match status {
            sys::CL_MEM_OBJECT_ALLOCATION_FAILURE | sys::CL_OUT_OF_HOST_MEMORY => {
                ErrorKind::OutOfMemory
            }
            _ => ErrorKind::Driver,
        };
        Self::new(kind, format!("{function} failed with {code} ({status})"))
            .edit(|details| details.call = Some((function, code)))
    }

    /// An operating system's error, after what was being done.
    #[cold]
    pub(crate) fn io(doing: impl fmt::Display, error: &io::Error) -> Self {
        // The message has the system's words, so a report of the chain must not repeat them.
        let source = Arc::new(AssertUnwindSafe(error.kind().into()));
        Self::new(ErrorKind::Io, format!("{doing}: {error}"))
            .edit(|details| details.source = Some(source))
    }

    /// Puts a diagnosis before the message, and keeps the function and code.
    #[cold]
    pub(crate) fn explain(self, kind: ErrorKind, diagnosis: impl fmt::Display) -> Self {
        self.edit(|details| {
            details.kind = kind;
            details.message = format!("{diagnosis}: {}", details.message);
        })
    }

    #[cold]
    pub(crate) fn followed_by(self, remark: impl AsRef<str>) -> Self {
        self.edit(|details| details.message.push_str(remark.as_ref()))
    }

    pub(crate) fn with_build_logs(self, logs: Vec<BuildLog>) -> Self {
        self.edit(|details| details.build_logs = logs)
    }

    /// Holds `input` for [`recover`](Self::recover).
    #[cold]
    pub(crate) fn keeping(self, input: impl Any + Send) -> Self {
        self.edit(|details| details.input = Some(Arc::new(Mutex::new(Some(Box::new(input))))))
    }

    /// Whether the driver was short of memory or resources. That may pass, and says nothing about
    /// the call or about what the driver offers.
    pub(crate) fn is_shortage(&self) -> bool {
        self.kind() == ErrorKind::OutOfMemory || self.code() == Some(ErrorCode::OUT_OF_RESOURCES)
    }

    fn edit(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        for log in self.build_logs().iter().filter(|log| !log.text.trim().is_empty()) {
            write!(f, "\n--- log for {} ---\n{}", log.device, log.text.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0.source.as_deref()?.0)
    }
}

/// Makes an [`Error`] of a kind and a formatted message: `format_err!(NotFound, "no {name}")`.
macro_rules! format_err {
    ($kind:ident, $($message:tt)+) => {
        $crate::base::Error::formatted($crate::base::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns such an error from the function.
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::base::format_err!($($error)+))
    };
}

/// Returns such an error unless a condition holds: `ensure!(len > 0, InvalidInput, "it is empty")`.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::base::bail!($($error)+);
        }
    };
}
pub(crate) use {bail, ensure, format_err};

/// For a query that a driver may leave unanswered. A shortage is still an error, and so is a
/// driver that this process cannot use.
pub(crate) fn optional<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(error) if error.is_shortage() || error.kind() == ErrorKind::NoDriver => Err(error),
        reply => Ok(reply.ok()),
    }
}

/// Maps each item, and stops at the first error. Collecting into a `Result` does the same, but
/// compiles to several times the code.
pub(crate) fn try_map<T, U>(
    items: impl IntoIterator<Item = T>,
    mut map: impl FnMut(T) -> Result<U>,
) -> Result<Vec<U>> {
    let mut mapped = Vec::new();
    for item in items {
        mapped.push(map(item)?);
    }
    Ok(mapped)
}

/// Calls a C function that makes an object and reports through a last `errcode_ret` parameter.
#[inline]
pub(crate) fn created<T>(
    function: &'static str,
    call: impl FnOnce(*mut sys::cl_int) -> *mut T,
) -> Result<*mut T> {
    let mut status = sys::CL_SUCCESS;
    let object = call(&raw mut status);
    Error::check(function, status)?;
    ensure!(!object.is_null(), Driver, "{function} succeeded, but gave null");
    Ok(object)
}

#[cfg(test)]
mod tests {
    use std::{error::Error as _, panic::UnwindSafe};

    use super::*;

    #[test]
    fn an_io_error_has_a_source_that_does_not_repeat_the_message() {
        fn is_portable(_: &(impl Send + Sync + UnwindSafe)) {}

        let cause = std::fs::read("no/such/file").unwrap_err();
        let error = Error::io("cannot read it", &cause);
        is_portable(&error);
        assert_eq!(error.to_string(), format!("cannot read it: {cause}"));
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::NotFound);
        assert!(!error.to_string().contains(&source.to_string()));
        assert!(Error::new(ErrorKind::Driver, "").source().is_none());
    }
}
