//! Typed ranges of device memory.

use std::{fmt, marker::PhantomData, ops::RangeBounds};

use bytemuck::Pod;

use super::split;
use crate::{
    base::{Result, always_copy},
    runtime::{MemoryUse, Span},
};

/// A run of elements that commands can read: a [`Buffer`](crate::Buffer), SVM, USM, or a view.
///
/// Implement it for a type of your own that wraps one, and every command takes that too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not memory on a device",
    note = "pass a buffer, SVM, USM or a view of one; `Queue::upload` makes a buffer of host data"
)]
pub trait DeviceSlice {
    /// The type of the elements.
    type Element: Copy + 'static;

    /// A view of all elements.
    fn as_view(&self) -> View<'_, Self::Element>;

    /// The number of elements.
    fn len(&self) -> usize {
        self.as_view().len()
    }

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A view of the elements in `range`.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, Self::Element>> {
        self.as_view().slice(range)
    }

    /// Views of `count` parts, cut as by [`split_evenly_mut`](DeviceSliceMut::split_evenly_mut).
    fn split_evenly(&self, count: usize) -> Result<Vec<View<'_, Self::Element>>> {
        let parts = split::evenly(self.as_view().span, size_of::<Self::Element>(), count)?;
        Ok(parts.into_iter().map(View::new).collect())
    }

    /// Views of the parts that [`split_by_weight_mut`](DeviceSliceMut::split_by_weight_mut) cuts.
    fn split_by_weight(&self, weights: &[f64]) -> Result<Vec<View<'_, Self::Element>>> {
        let parts = split::by_weight(self.as_view().span, size_of::<Self::Element>(), weights)?;
        Ok(parts.into_iter().map(View::new).collect())
    }
}

/// A [`DeviceSlice`] that commands can write.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not memory that a command can write",
    note = "pass a buffer, SVM or USM as `&mut`, or a view from `slice_mut`"
)]
pub trait DeviceSliceMut: DeviceSlice {
    /// A writable view of all elements.
    fn as_view_mut(&mut self) -> ViewMut<'_, Self::Element>;

    /// A writable view of the elements in `range`.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, Self::Element>> {
        self.as_view_mut().into_slice(range)
    }

    /// Writable views of the elements before `middle`, and of the rest.
    fn split_at_mut(&mut self, middle: usize) -> Result<Halves<'_, Self::Element>> {
        self.as_view_mut().into_halves(middle)
    }

    /// Writable views of `count` parts of about equal length, for queues to work on side by side.
    /// `count` is from 1 to 65,536.
    ///
    /// Each cut comes after a multiple of as many elements as the largest
    /// [alignment](crate::Device::mem_base_addr_align) in the context has bytes, typically 128 or
    /// 512. So every device can address each part of a buffer, and equally long buffers are cut at
    /// the same places, whatever their elements. Some parts of a short buffer are empty.
    ///
    /// The cuts of a view count from its own start, so its parts are aligned only if it is.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let first = Queue::auto()?;
    /// let queues = [Queue::new(first.context(), first.device())?, first];
    /// let mut buffer = queues[0].zeros::<u8>(1 << 16)?;
    /// for (queue, mut part) in queues.iter().zip(buffer.split_evenly_mut(queues.len())?) {
    ///     assert_eq!(part.len(), 1 << 15);
    ///     queue.fill(&mut part, 7)?;
    /// }
    /// assert_eq!(queues[0].download(&buffer)?, [7; 1 << 16]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn split_evenly_mut(&mut self, count: usize) -> Result<Vec<ViewMut<'_, Self::Element>>> {
        let parts = split::evenly(self.as_view_mut().span, size_of::<Self::Element>(), count)?;
        Ok(parts.into_iter().map(ViewMut::new).collect())
    }

    /// Like [`split_evenly_mut`](Self::split_evenly_mut), with lengths in proportion to `weights`,
    /// such as the speeds of devices. They are finite, none is negative, and not all are zero.
    fn split_by_weight_mut(&mut self, weights: &[f64]) -> Result<Vec<ViewMut<'_, Self::Element>>> {
        let parts = split::by_weight(self.as_view_mut().span, size_of::<Self::Element>(), weights)?;
        Ok(parts.into_iter().map(ViewMut::new).collect())
    }
}

type Halves<'a, T> = (ViewMut<'a, T>, ViewMut<'a, T>);

/// A borrowed range of device memory. It serves every command that reads.
///
/// As a kernel argument a buffer's view is a sub-buffer, if it starts at a multiple of
/// [`Device::mem_base_addr_align`](crate::Device::mem_base_addr_align) bits. Any other is copied to a
/// temporary buffer, and back if the kernel may write it. To spare that, pass the whole buffer and
/// the view's [`offset`](Self::offset).
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.upload(&[1, 2, 3, 4])?;
/// let (front, mut back) = buffer.split_at_mut(2)?;
/// queue.copy(&front, &mut back)?;
/// assert_eq!(queue.download(&buffer.slice(1..)?)?, [2, 1, 2]);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "clCreateSubBuffer")]
pub struct View<'a, T> {
    pub(crate) span: Span<'a>,
    element: PhantomData<fn(T) -> T>,
}

/// A [`View`] that commands can write. No two overlap.
pub struct ViewMut<'a, T> {
    pub(crate) span: Span<'a>,
    element: PhantomData<fn(T) -> T>,
}

impl<'a, T> View<'a, T> {
    /// `span` holds whole elements of a type that meets the rules of `Pod`.
    #[inline]
    pub(crate) fn new(span: Span<'a>) -> Self {
        Self { span, element: PhantomData }
    }

    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.span.len::<T>()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.span.bytes == 0
    }

    /// How many elements come before it in its whole buffer or allocation. It is an error only if a
    /// [`cast`](Self::cast) has left that no whole number.
    pub fn offset(&self) -> Result<usize> {
        self.span.elements_before(size_of::<T>())
    }

    /// Whether both are the same range of the same buffer or allocation.
    #[must_use]
    pub fn ptr_eq(&self, other: &View<'_, T>) -> bool {
        let (a, b) = (self.span, other.span);
        std::sync::Arc::ptr_eq(a.allocation, b.allocation)
            && (a.offset, a.bytes) == (b.offset, b.bytes)
    }

    /// A part of this view, which may outlive it.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.span.slice::<T>(range).map(Self::new)
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>> {
        self.span.check_cast::<U>().map(|()| View::new(self.span))
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// As for [`View::new`], and the caller borrows `span` exclusively.
    #[inline]
    pub(crate) fn new(span: Span<'a>) -> Self {
        Self { span, element: PhantomData }
    }

    /// As [`View::offset`].
    pub fn offset(&self) -> Result<usize> {
        self.span.elements_before(size_of::<T>())
    }

    /// A part of this view, which takes its place.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.span.slice::<T>(range).map(Self::new)
    }

    /// The elements before `middle` and the rest, which take this view's place.
    pub fn into_halves(self, middle: usize) -> Result<(Self, Self)> {
        self.span.note_split();
        Ok((Self::new(self.span.slice::<T>(..middle)?), Self::new(self.span.slice::<T>(middle..)?)))
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        self.span.check_cast::<U>().map(|()| ViewMut::new(self.span))
    }
}

impl<T: Copy + 'static> DeviceSlice for View<'_, T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        *self
    }
}

impl<T: Copy + 'static> DeviceSlice for ViewMut<'_, T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        View::new(self.span)
    }
}

impl<T: Copy + 'static> DeviceSliceMut for ViewMut<'_, T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.span)
    }
}

always_copy!(View<'_, T>);

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span.describe::<T>("View", f)
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span.describe::<T>("ViewMut", f)
    }
}

impl<'a, S: DeviceSlice> From<&'a S> for MemoryUse<'a> {
    fn from(memory: &'a S) -> Self {
        Self::new(memory.as_view().span, false)
    }
}

impl<'a, S: DeviceSliceMut> From<&'a mut S> for MemoryUse<'a> {
    fn from(memory: &'a mut S) -> Self {
        Self::new(memory.as_view_mut().span, true)
    }
}
