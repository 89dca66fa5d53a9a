//! Transfers with the arrays of `ndarray`.

use bytemuck::Pod;
use ndarray::{Array, ArrayRef, Dimension, ShapeBuilder};

use crate::{
    base::{Error, Result, format_err},
    objects::{Buffer, DeviceSlice, DeviceSliceMut, Queue},
    runtime::Allocation,
};

/// Transfers with arrays and their views, with the feature `ndarray`.
///
/// On the device an array is row-major without gaps, whatever its layout on the host: a kernel
/// finds `array[[row, column]]` at `row * columns + column`. An array that is laid out like that
/// moves as a slice does, and any other through a copy on the host.
impl Queue {
    /// Makes a buffer with the elements of `array`, in row-major order.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let transposed = queue.upload_array(&matrix.t())?;
    /// assert_eq!(queue.download(&transposed)?, [1, 4, 2, 5, 3, 6]);
    /// assert_eq!(queue.download_array(&transposed, (3, 2))?, matrix.t());
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn upload_array<T: Pod, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Buffer<T>> {
        // A broadcast view can stand for more elements than the host could gather.
        Allocation::size_for::<T>(self.context().state(), array.len())?;
        as_rows(array, |rows| self.upload(rows))
    }

    /// Copies `from` over `to`, which has as many elements. See [`write`](Self::write).
    pub fn write_array<T: Copy, D: Dimension>(
        &self,
        to: &mut impl DeviceSliceMut<Element = T>,
        from: &ArrayRef<T, D>,
    ) -> Result<()> {
        check_shape(&from.raw_dim(), to.len())?;
        as_rows(from, |rows| self.write(to, rows))
    }

    /// Copies `from` to an array or view with as many elements, and waits for that.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// let mut matrix = ndarray::Array2::<i32>::zeros((2, 2));
    /// queue.read_array(&queue.upload(&[7, 8])?, &mut matrix.column_mut(1))?;
    /// assert_eq!(matrix, ndarray::array![[0, 7], [0, 8]]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn read_array<T: Copy, D: Dimension>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        to: &mut ArrayRef<T, D>,
    ) -> Result<()> {
        check_shape(&to.raw_dim(), from.len())?;
        match to.as_slice_mut() {
            Some(rows) => self.read(from, rows),
            None => self.download_array(from, to.raw_dim()).map(|rows| to.assign(&rows)),
        }
    }

    /// Copies `from` to a new array of this shape, and waits for that. For memory that is
    /// column-major, pass a shape such as `(rows, columns).f()`.
    pub fn download_array<T, S: ShapeBuilder>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let shape = shape.into_shape_with_order();
        let axes = shape.raw_dim().clone();
        check_shape(&axes, from.len())?;
        // An empty shape can still have other axes that overflow.
        Array::from_shape_vec(shape, self.download(from)?).map_err(|_| mismatch(&axes, from.len()))
    }
}

fn as_rows<T: Copy, D: Dimension, R>(array: &ArrayRef<T, D>, then: impl FnOnce(&[T]) -> R) -> R {
    then(array.as_standard_layout().as_slice().expect("the standard layout is a slice"))
}

fn check_shape(axes: &impl Dimension, len: usize) -> Result<()> {
    if axes.size_checked() == Some(len) { Ok(()) } else { Err(mismatch(axes, len)) }
}

#[cold]
fn mismatch(axes: &impl Dimension, len: usize) -> Error {
    let axes: Vec<_> = axes.as_array_view().to_vec();
    format_err!(
        OutOfBounds,
        "an array of the shape {axes:?} does not fit device memory of length {len}"
    )
}
