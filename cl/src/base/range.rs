//! The work-items of a launch.

/// One, two or three numbers: a `usize`, or an array of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a size in one, two or three dimensions",
    note = "pass a `usize`, `[usize; 2]` or `[usize; 3]`"
)]
pub trait Dimensions: Copy + sealed::Sealed {
    #[doc(hidden)]
    fn numbers(&self) -> &[usize];
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl<const N: usize> Sealed for [usize; N] {}
}

impl Dimensions for usize {
    #[inline]
    fn numbers(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

macro_rules! arrays {
    ($($len:literal)*) => {$(
        impl Dimensions for [usize; $len] {
            #[inline]
            fn numbers(&self) -> &[usize] {
                self
            }
        }
    )*};
}

arrays!(1 2 3);

/// `given`, with the axes that it lacks taken from `defaults`.
pub(crate) fn padded(given: impl Dimensions, mut defaults: [usize; 3]) -> [usize; 3] {
    let given = given.numbers();
    defaults[..given.len()].copy_from_slice(given);
    defaults
}

/// The number of work-items in a range or group of this size, or `usize::MAX` if that is less.
#[inline]
pub(crate) fn saturating_product(size: &[usize]) -> usize {
    size.iter().fold(1, |product, &side| product.saturating_mul(side))
}

/// A launch's global size, with a local size and an offset if it needs them.
///
/// A bare `usize` or array converts to it, and leaves the local size to the driver. `cl` sets one
/// only if the kernel requires it, or where the driver's choice could crash.
///
/// A launch refuses a range that its driver would get wrong. None is refused for its size if it
/// has fewer than 2³¹ work-items, and no id is past that.
///
/// ```
/// let tiles = cl::NdRange::new([1024, 768]).local([16, 16]);
/// let padded = cl::NdRange::new(1000).local(64).round_up();
/// assert_eq!(padded.global_size(), [1024]);
/// ```
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    global: Numbers,
    local: Numbers,
    offset: Numbers,
}

/// A number for each dimension, or no numbers if they were not given. The unused values are 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Numbers {
    values: [usize; 3],
    len: usize,
}

impl Numbers {
    #[inline]
    fn new(numbers: &[usize]) -> Self {
        let mut values = [1; 3];
        values[..numbers.len()].copy_from_slice(numbers);
        Self { values, len: numbers.len() }
    }

    #[inline]
    fn get(&self) -> &[usize] {
        &self.values[..self.len.min(3)]
    }

    #[inline]
    fn given(&self) -> Option<&[usize]> {
        (self.len > 0).then(|| self.get())
    }
}

impl std::fmt::Debug for Numbers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl NdRange {
    /// This many work-items in each dimension.
    #[inline]
    pub fn new(global: impl Dimensions) -> Self {
        let none = Numbers::new(&[]);
        Self { global: Numbers::new(global.numbers()), local: none, offset: none }
    }

    /// Sets the size of a work-group.
    #[inline]
    pub fn local(self, local: impl Dimensions) -> Self {
        self.with_local(local.numbers())
    }

    /// Sets the first work-item's global id.
    #[inline]
    pub fn offset(self, offset: impl Dimensions) -> Self {
        Self { offset: Numbers::new(offset.numbers()), ..self }
    }

    /// Raises the global size to a multiple of the local size. The kernel has to skip the extra
    /// work-items.
    #[inline]
    pub fn round_up(mut self) -> Self {
        let global = &mut self.global.values[..self.global.len];
        for (global, &local) in global.iter_mut().zip(self.local.get()) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        self
    }

    /// The number of work-items in each dimension.
    #[must_use]
    #[inline]
    pub fn global_size(&self) -> &[usize] {
        self.global.get()
    }

    /// The size of a work-group, if one was set.
    #[must_use]
    #[inline]
    pub fn local_size(&self) -> Option<&[usize]> {
        self.local.given()
    }

    /// The first work-item's global id, if one was set.
    #[must_use]
    #[inline]
    pub fn global_offset(&self) -> Option<&[usize]> {
        self.offset.given()
    }

    /// An offset of zero is left out, since drivers have a faster way for launches without one.
    pub(crate) fn at(global: &[usize], offset: &[usize]) -> Self {
        let offset = if offset.iter().all(|&start| start == 0) { &[] } else { offset };
        Self {
            global: Numbers::new(global),
            local: Numbers::new(&[]),
            offset: Numbers::new(offset),
        }
    }

    #[inline]
    pub(crate) fn with_local(self, local: &[usize]) -> Self {
        Self { local: Numbers::new(local), ..self }
    }

    /// The number of work-items, or `usize::MAX` if that is less.
    #[inline]
    pub(crate) fn work_items(&self) -> usize {
        saturating_product(&self.global.values)
    }

    /// Whether there is no work-item.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        let [x, y, z] = self.global.values;
        x == 0 || y == 0 || z == 0
    }
}

/// The work-items of a launch: a `usize`, an array of two or three, or an [`NdRange`].
///
/// Everything that converts to an `NdRange` has this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of work-items",
    label = "not a range of work-items",
    note = "pass a `usize`, `[usize; 2]`, `[usize; 3]` or an `NdRange`"
)]
pub trait IntoNdRange: Into<NdRange> {}

#[diagnostic::do_not_recommend]
impl<R: Into<NdRange>> IntoNdRange for R {}

impl<D: Dimensions> From<D> for NdRange {
    #[inline]
    fn from(global: D) -> Self {
        Self::new(global)
    }
}
