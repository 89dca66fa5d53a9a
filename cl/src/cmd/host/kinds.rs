//! The kinds of host memory, and how each is kept alive while the device uses it.

use std::cell::OnceCell;

use crate::{
    base::Result,
    cmd::Output,
    objects::{Event, Pending, Pinned, PinnedView, PinnedViewMut},
    runtime::{Span, StagedRead, StandIn, Submission},
};

/// Host memory that a transfer can read. Its type decides whether the call blocks.
///
/// | Type | The call | It returns |
/// |---|---|---|
/// | `&[T]`, `&[T; N]`, `&Vec<T>` | is done with the slice when it returns | [`Event`] |
/// | `Vec<T>` | does not block | [`Pending`], which gives the `Vec` back |
/// | [`&Pinned<T>`](Pinned), [`PinnedView`] | does not block | [`Event`] |
/// | [`Lent`](crate::transfer::Lent), from a [`scope`](crate::scope) | does not block | [`Event`] |
///
/// A large transfer may be several commands of the driver. Its event ends with the last, and its
/// profile spans them all. Its `command_type` is the last one's, which may be an unmap.
#[diagnostic::on_unimplemented(
    message = "a transfer cannot read `{T}` elements from `{Self}`",
    note = "pass a slice, a `Vec`, `&Pinned`, or `scope.lend(slice)`, with the memory's element type"
)]
pub trait HostSource<T>: Sized {
    /// What enqueuing the transfer returns.
    type Output: Output;

    /// Runs `transfer` on this memory, and keeps the memory alive while the device uses it.
    #[doc(hidden)]
    fn lend(
        self,
        submission: &mut Submission<'_>,
        transfer: Transfer<'_>,
    ) -> Result<Value<Self, T>>;
}

/// Host memory that a transfer can write: the mutable forms of a [`HostSource`].
#[diagnostic::on_unimplemented(
    message = "a transfer cannot write `{T}` elements to `{Self}`",
    note = "pass a `&mut` slice, a `Vec`, `&mut Pinned`, or `scope.lend_mut(slice)`, with the \
            memory's element type"
)]
pub trait HostTarget<T>: HostSource<T> + Writable<T> {}

impl<T, H: HostSource<T> + Writable<T>> HostTarget<T> for H {}

/// Seals [`HostTarget`].
pub trait Writable<T> {}

/// What a transfer with `H` gives beside its event: nothing, or the `Pending` that holds a `Vec`.
pub type Value<H, T> = <<H as HostSource<T>>::Output as Output>::Value;

/// Checks and enqueues a transfer. If it fails, the driver is not using the memory.
pub type Transfer<'f> = &'f mut dyn FnMut(&mut Submission<'_>, HostMemory<'_>) -> Result<()>;

/// The host's side of one transfer.
#[derive(Debug)]
pub struct HostMemory<'a> {
    pub(crate) pointer: *mut u8,
    pub(crate) bytes: usize,
    pub(super) lifetime: Lifetime<'a>,
}

/// How long the memory is sure to live.
#[derive(Clone, Copy, Debug)]
pub(super) enum Lifetime<'a> {
    /// It is borrowed for the call only.
    UntilReturn,
    /// It is ours, and kept until the command's event has ended.
    UntilEvent,
    /// Its owner keeps it until then too, and finishes a read that is left here before it looks at it.
    UntilTaken(&'a OnceCell<StagedRead>),
    /// It is an allocation of its own, which is ordered and kept alive like device memory.
    Pinned(Span<'a>),
}

impl<'a> HostMemory<'a> {
    pub(super) fn new<T>(elements: *const [T], lifetime: Lifetime<'a>) -> Self {
        let bytes = elements.len() * size_of::<T>();
        Self { pointer: elements.cast_mut().cast(), bytes, lifetime }
    }

    fn pinned(span: Span<'a>) -> Self {
        let pointer = span.address().pointer();
        Self { pointer, bytes: span.bytes, lifetime: Lifetime::Pinned(span) }
    }
}

/// Implements [`HostSource`] for memory whose transfer gives only an event.
macro_rules! host_memory {
    ($(impl[$($parameters:tt)*] $type:ty => |$this:ident| $host:expr, writable: $writable:literal;)*) => {$(
        impl<$($parameters)*> HostSource<T> for $type {
            type Output = Event;

            fn lend(self, submission: &mut Submission<'_>, transfer: Transfer<'_>) -> Result<()> {
                let $this = self;
                let mut host = $host;
                // SAFETY: a slice is borrowed until this returns, and its transfer has ended by
                // then. Pinned memory is in no view.
                let _stand_in = unsafe {
                    StandIn::replace(&mut host.pointer, host.bytes, $writable, submission.queue())
                }?;
                transfer(submission, host)
            }
        }
    )*};
}

host_memory! {
    impl[T] &[T] => |slice| HostMemory::new(slice, Lifetime::UntilReturn), writable: false;
    impl[T] &mut [T] => |slice| HostMemory::new(&raw mut *slice, Lifetime::UntilReturn), writable: true;
    impl[T] &Vec<T> => |vec| HostMemory::new(&vec[..], Lifetime::UntilReturn), writable: false;
    impl[T] &mut Vec<T> => |vec| HostMemory::new(&raw mut vec[..], Lifetime::UntilReturn), writable: true;
    impl[T, const N: usize] &[T; N] => |array|
        HostMemory::new(&array[..], Lifetime::UntilReturn), writable: false;
    impl[T, const N: usize] &mut [T; N] => |array|
        HostMemory::new(&raw mut array[..], Lifetime::UntilReturn), writable: true;
    impl[T] &Pinned<T> => |pinned| HostMemory::pinned(pinned.span()), writable: false;
    impl[T] &mut Pinned<T> => |pinned| HostMemory::pinned(pinned.span()), writable: true;
    impl[T] PinnedView<'_, T> => |view| HostMemory::pinned(view.0), writable: false;
    impl[T] PinnedViewMut<'_, T> => |view| HostMemory::pinned(view.0), writable: true;
}

impl<T> Writable<T> for &mut [T] {}
impl<T> Writable<T> for &mut Vec<T> {}
impl<T, const N: usize> Writable<T> for &mut [T; N] {}
impl<T> Writable<T> for &mut Pinned<T> {}
impl<T> Writable<T> for PinnedViewMut<'_, T> {}
impl<T> Writable<T> for Vec<T> {}

impl<T: Send + 'static> HostSource<T> for Vec<T> {
    type Output = Pending<Self>;

    fn lend(
        mut self,
        submission: &mut Submission<'_>,
        transfer: Transfer<'_>,
    ) -> Result<Pending<Self>> {
        // Unlike a slice of it, this pointer stays valid when the `Vec` moves.
        let elements = std::ptr::slice_from_raw_parts(self.as_mut_ptr(), self.len());
        let staged = OnceCell::new();
        let host = HostMemory::new(elements, Lifetime::UntilTaken(&staged));
        submission.queue().context.in_flight.wait_for_room();
        match transfer(submission, host) {
            Ok(()) => Pending::in_use(self, staged.into_inner(), submission),
            Err(error) => Err(error.keeping(self)),
        }
    }
}
