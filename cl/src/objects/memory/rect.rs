//! Boxes in flat memory that holds a 2D or 3D array.

use crate::base::{Dimensions, Placed, Result, bail, padded};

/// A box of elements, in memory that holds rows one after another.
///
/// Everything counts elements, and `x` comes first. By default the box starts at zero and is all
/// there is; [`within`](Self::within) says how large the array around it is.
///
/// ```
/// # use cl::{prelude::*, Rect};
/// # let queue = Queue::auto()?;
/// let matrix = queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let mut corner = [0; 4];
/// queue.read_rect(&matrix, Rect::new([2, 2]).at([1, 1]).within([3, 3]), &mut corner)?;
/// assert_eq!(corner, [5, 6, 8, 9]);
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rect {
    size: [usize; 3],
    origin: [usize; 3],
    /// The array's size. An axis that was not given is `usize::MAX`.
    array: Option<[usize; 3]>,
}

impl Rect {
    /// A box of this width, `[width, height]` or `[width, height, depth]`.
    pub fn new(size: impl Dimensions) -> Self {
        Self { size: padded(size, [1; 3]), origin: [0; 3], array: None }
    }

    /// Moves the box's first element to `origin`.
    pub fn at(self, origin: impl Dimensions) -> Self {
        Self { origin: padded(origin, [0; 3]), ..self }
    }

    /// Puts the box in an array of this size. Its last axis may be left out, so a 2D box needs only
    /// the length of a row.
    #[doc(alias = "row_pitch")]
    #[doc(alias = "slice_pitch")]
    pub fn within(self, array: impl Dimensions) -> Self {
        Self { array: Some(padded(array, [usize::MAX; 3])), ..self }
    }

    /// The box's size along each axis.
    #[must_use]
    pub fn size(self) -> [usize; 3] {
        self.size
    }

    /// The number of elements, unless that overflows.
    #[inline]
    pub(crate) fn count(self) -> Option<usize> {
        if self.size.contains(&0) {
            return Some(0);
        }
        self.size.into_iter().try_fold(1, usize::checked_mul)
    }

    /// Checks the box against `memory`, of `bytes` bytes, whose elements take `unit` bytes. It
    /// gives `None` for an empty box.
    #[inline]
    pub(crate) fn place(self, memory: &str, bytes: usize, unit: usize) -> Result<Option<Placed>> {
        let Self { size, origin, .. } = self;
        if size.contains(&0) {
            return Ok(None);
        }
        let refuse = |problem: String| {
            bail!(OutOfBounds, "the rect of size {size:?} at {origin:?} {problem}")
        };
        let array = self.array.unwrap_or(size);
        let fits = |axis: usize| array[axis].checked_sub(size[axis]) >= Some(origin[axis]);
        if !(0..3).all(fits) {
            return refuse(match self.array {
                Some(_) => {
                    let given = array.iter().rposition(|&len| len != usize::MAX).unwrap_or(0);
                    format!("is out of bounds for an array of size {:?}", &array[..=given])
                }
                None => "needs `within`, to say how large the array around it is".into(),
            });
        }
        // An index that overflows saturates, and so fails the check of the length below.
        let (row, slice) = (array[0], array[0].saturating_mul(array[1]));
        let index = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice))
        };
        let last = index([0, 1, 2].map(|axis| origin[axis] + (size[axis] - 1)));
        let len = bytes / unit;
        if last >= len {
            return refuse(match last {
                usize::MAX => format!("is out of bounds for {memory}, of length {len}"),
                _ => format!("reaches index {last}, but {memory} has length {len}"),
            });
        }
        let [row_pitch, slice_pitch] = [row, slice].map(|pitch| pitch.saturating_mul(unit));
        let (offset, region) = (index(origin) * unit, [size[0] * unit, size[1], size[2]]);
        Ok(Some(Placed { offset, region, row_pitch, slice_pitch }.with_small_pitches()))
    }
}

impl<D: Dimensions> From<D> for Rect {
    fn from(size: D) -> Self {
        Self::new(size)
    }
}
