//! Expressions, and what converts to one.

mod function;
mod methods;
mod operators;
mod random;
mod scalar;
mod term;

use std::{any::type_name, fmt, marker::PhantomData};

pub(super) use self::term::*;
pub use self::{function::Function, random::Random, scalar::Scalar};
use super::number::{Element, Number, bytes};
use crate::{
    base::{Result, types::Half},
    objects::{DeviceSlice, View},
};

/// A formula for each element of an array. It computes nothing until a [`Queue`](crate::Queue) is
/// given it, and borrows the memory that it reads for `'a`.
///
/// Start with [`buffer.expr()`](AsExpr::expr), [`index`] or [`Random`], and go on with operators and
/// methods. Their other operands are [anything that converts](IntoExpr). A single number stands for
/// itself at every index.
///
/// Operators take an expression by value or by `&`, and clones are cheap. Either way, a part that
/// is used twice is computed once.
///
/// ```
/// # use cl::{compute::*, prelude::*};
/// # let queue = Queue::auto()?;
/// let x = queue.upload(&[1.0f32, 2.0, 5.0])?;
/// let offset = x.expr() - 2.0;
/// let capped_square = (&offset * &offset).min(4.0);
/// assert_eq!(queue.download(&queue.eval(capped_square)?)?, [1.0, 0.0, 4.0]);
/// # Ok::<(), cl::Error>(())
/// ```
///
/// # Mistakes
///
/// Types are checked by the compiler. Other mistakes are errors of the call that is given the
/// expression: operands of unequal lengths, `f64` on a device without it, more than 1,000
/// operations, or more buffers and numbers than a kernel can take. That is at least 56 different
/// buffers or views, or 112 numbers.
///
/// # Results
///
/// No operation panics or is undefined, and these hold on every device:
///
/// | Operation | Result |
/// |---|---|
/// | Integer overflow, also in `MIN / -1`, `-MIN` and `MIN.abs()` | Wraps |
/// | Integer `x / 0` and `x % 0` | `0` and `x` |
/// | `x << n`, `x >> n` | Shifts by `n` modulo the number of bits, as `wrapping_shl` does |
/// | [`cast`](Self::cast) | As `as`: an integer wraps, a float saturates, and NaN becomes 0 |
/// | Float `+`, `-`, `*` | Rounded one by one, as in Rust; only [`mul_add`](Self::mul_add) fuses |
///
/// Division and `sqrt` are correctly rounded where the device offers that. The other functions have
/// the accuracy that OpenCL asks of its built-in ones, and a device may flush subnormals to zero.
/// 16-bit floats work on every device: each operation is done in `f32`, and rounded.
#[must_use = "an expression computes nothing until a queue is given it"]
pub struct Expr<'a, T> {
    pub(super) term: Term<'a>,
    element: PhantomData<T>,
}

impl<'a, T> Expr<'a, T> {
    /// `term` has the type `T`.
    pub(super) fn new(term: Term<'a>) -> Self {
        Self { term, element: PhantomData }
    }

    /// The number of elements. It is an error if the expression has a [mistake](Self#mistakes) in
    /// its lengths, or is made of single numbers, which fit any length.
    ///
    /// ```
    /// # use cl::compute::*;
    /// assert_eq!((index(3) * 2).len()?, 3);
    /// assert!((index(3) + index(4)).len().is_err());
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[expect(clippy::len_without_is_empty, reason = "it would be as fallible as this")]
    pub fn len(&self) -> Result<usize> {
        self.term.required_len()
    }
}

impl<T> Clone for Expr<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.term.clone())
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(&format!("Expr<{}>", type_name::<T>()));
        match self.term.check() {
            Ok(()) => fields.field("len", &self.term.len()),
            Err(error) => fields.field("error", &error),
        };
        fields.finish()
    }
}

/// The numbers `0..len`: each element's own index. They take no memory.
///
/// ```
/// # use cl::{compute::*, prelude::*};
/// # let queue = Queue::auto()?;
/// assert_eq!(queue.download(&queue.eval(index(4).cast::<f32>() * 0.5)?)?, [0.0, 0.5, 1.0, 1.5]);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "iota", alias = "arange")]
pub fn index(len: usize) -> Expr<'static, usize> {
    Expr::new(Term::index(len))
}

/// Gives buffers, views, SVM and USM the method [`expr`](Self::expr).
pub trait AsExpr: DeviceSlice {
    /// The elements, as an expression. For one that outlives a [`View`], use
    /// [`into_expr`](IntoExpr::into_expr).
    fn expr(&self) -> Expr<'_, Self::Element>
    where
        Self::Element: Number,
    {
        self.as_view().into_expr()
    }
}

impl<S: DeviceSlice> AsExpr for S {}

/// What serves as an expression with elements of type `T`.
///
/// | Operand | Stands for |
/// |---|---|
/// | [`Expr`], `&Expr` | Itself |
/// | `&` to a buffer, SVM or USM; a [`View`] | Its elements |
/// | A number or `bool`; `&` to a [`Scalar`] | That value at every index |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an expression with elements of type `{T}`",
    label = "expected elements of type `{T}`",
    note = "pass an expression, a number, or `&` to a buffer or a `Scalar`; host data has to be uploaded first",
    note = "types never convert by themselves: use `.cast()` on an expression, or `as` on a number"
)]
pub trait IntoExpr<'a, T> {
    /// Makes the expression.
    fn into_expr(self) -> Expr<'a, T>;
}

impl<'a, T: Element> IntoExpr<'a, T> for Expr<'a, T> {
    fn into_expr(self) -> Self {
        self
    }
}

impl<'a, T: Element> IntoExpr<'a, T> for &Expr<'a, T> {
    fn into_expr(self) -> Expr<'a, T> {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Number, S: DeviceSlice<Element = T>> IntoExpr<'a, T> for &'a S {
    fn into_expr(self) -> Expr<'a, T> {
        self.as_view().into_expr()
    }
}

impl<'a, T: Number> IntoExpr<'a, T> for View<'a, T> {
    fn into_expr(self) -> Expr<'a, T> {
        Expr::new(match bytes(self) {
            Ok(bytes) => Term::load(T::TYPE, bytes),
            Err(error) => Term::invalid(T::TYPE, error),
        })
    }
}

/// One blanket impl would overlap the one for references.
macro_rules! constants {
    ($($type:ty),*) => {$(
        impl<'a> IntoExpr<'a, $type> for $type {
            #[inline]
            fn into_expr(self) -> Expr<'a, $type> {
                Expr::new(Term::constant(self))
            }
        }
    )*};
}

constants!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, Half, f32, f64);
#[cfg(feature = "half")]
constants!(half::f16);
