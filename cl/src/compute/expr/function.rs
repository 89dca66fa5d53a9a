//! The user's own OpenCL C in an expression.

use std::{fmt, marker::PhantomData, sync::Arc};

use super::{Expr, IntoExpr, Operation, Term, UserFunction};
use crate::{
    base::{Error, ErrorKind, Result},
    compute::number::Element,
};

/// An OpenCL C function that expressions can call. `F` is its signature, as in `fn(f32, u32) -> f32`,
/// with one to six parameters.
///
/// ```
/// # use cl::{compute::*, prelude::*};
/// # let queue = Queue::auto()?;
/// const GCD: &str = "
/// uint gcd(uint a, uint b) {
///     while (b != 0) { uint rest = a % b; a = b; b = rest; }
///     return a;
/// }";
/// // SAFETY: it touches no memory, never divides by zero, and ends within 50 rounds.
/// let gcd = unsafe { Function::<fn(u32, u32) -> u32>::new("gcd", GCD)? };
/// let x = queue.upload(&[8u32, 9, 10])?;
/// assert_eq!(queue.download(&queue.eval(gcd.call(&x, 12))?)?, [4, 3, 2]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Function<F> {
    function: Arc<UserFunction>,
    signature: PhantomData<F>,
}

impl<F> Function<F> {
    /// The function `name`, which `source` defines. A built-in one needs no source.
    ///
    /// It is compiled with the first expression that calls it, so that is where a mistake in
    /// `source` shows. Arguments and the result convert as in C, and a 16-bit float is a `float`.
    /// On llvmpipe, its loops count towards the 65,535 rounds at which a work-item stops.
    ///
    /// The macros of `source` hold only within it. Its other names are the whole program's, so one
    /// that the kernels or another source also define is an error of the build.
    ///
    /// # Safety
    /// With any arguments, the function ends, has no undefined behaviour, and gives a result that
    /// depends on them alone. It may be called more than once for an element, and for one that
    /// [`select`](Expr::select) or [`gather`](Expr::gather) then drops. `source` does not redefine
    /// what OpenCL C has built in.
    pub unsafe fn new(name: &str, source: &str) -> Result<Self> {
        let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
        if !(name.starts_with(is_letter)
            && name.chars().all(|c| is_letter(c) || c.is_ascii_digit()))
        {
            let message = format!("{name:?} is not the name of an OpenCL C function");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // A byte order mark is allowed only at the start of a whole program.
        let source = source.trim_start_matches('\u{feff}').into();
        let function = Arc::new(UserFunction { name: name.into(), source });
        Ok(Self { function, signature: PhantomData })
    }
}

macro_rules! calls {
    ($(($($operand:ident: $type:ident),*))*) => {$(
        impl<$($type: Element,)* R: Element> Function<fn($($type),*) -> R> {
            /// The function's result for each element.
            pub fn call<'a>(&self, $($operand: impl IntoExpr<'a, $type>),*) -> Expr<'a, R> {
                let operation = Operation::User(Arc::clone(&self.function));
                Expr::new(Term::compute(R::TYPE, operation, vec![$($operand.into_expr().term),*]))
            }
        }
    )*};
}

calls! {
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
}

impl<F> Clone for Function<F> {
    fn clone(&self) -> Self {
        Self { function: Arc::clone(&self.function), signature: PhantomData }
    }
}

impl<F> fmt::Debug for Function<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.function.name).finish()
    }
}
