//! Rust's operators on expressions.

use std::ops;

use super::{
    Expr, IntoExpr,
    Operation::{self, BuiltIn, Infix, Macro},
    Scalar, Term,
};
use crate::compute::number::{Bits, Element, Integer, Number, Signed};

impl<'a, T: Element> Expr<'a, T> {
    /// An operation with a second operand of this type, which gives a `U`.
    pub(super) fn binary<U: Element>(
        &self,
        operation: Operation,
        other: impl IntoExpr<'a, T>,
    ) -> Expr<'a, U> {
        let operands = vec![self.term.clone(), other.into_expr().term];
        Expr::new(Term::compute(U::TYPE, operation, operands))
    }

    pub(super) fn unary<U: Element>(&self, operation: Operation) -> Expr<'a, U> {
        Expr::new(Term::compute(U::TYPE, operation, vec![self.term.clone()]))
    }
}

/// Picks how an operation is spelt for elements of type `T`.
pub(super) fn by_type<T: Element>(integer: Operation, float: Operation) -> Operation {
    if T::TYPE.is_float() { float } else { integer }
}

/// Implements an operator for `Expr`, `&Expr` and `&Scalar` on the left, its assigning form, and
/// the operator with each of `$numbers` on the left.
macro_rules! binary {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, $bound:ident, $numbers:tt,
     $operation:expr) => {
        binary!(@left Expr<'a, T>, $trait $method, $bound, $operation);
        binary!(@left &Expr<'a, T>, $trait $method, $bound, $operation);
        binary!(@left &'a Scalar<T>, $trait $method, $bound, $operation);
        binary!(@numbers $numbers, $trait $method);

        impl<'a, T: $bound, R: IntoExpr<'a, T>> ops::$assign<R> for Expr<'a, T> {
            fn $assign_method(&mut self, other: R) {
                *self = ops::$trait::$method(&*self, other);
            }
        }
    };
    (@left $left:ty, $trait:ident $method:ident, $bound:ident, $operation:expr) => {
        impl<'a, T: $bound, R: IntoExpr<'a, T>> ops::$trait<R> for $left {
            type Output = Expr<'a, T>;

            fn $method(self, other: R) -> Expr<'a, T> {
                self.into_expr().binary($operation, other)
            }
        }
    };
    (@numbers [$($(#[$only:meta])? $number:ty),*], $trait:ident $method:ident) => {$(
        $(#[$only])?
        binary!(@number $number, Expr<'a, $number>, $trait $method);
        $(#[$only])?
        binary!(@number $number, &Expr<'a, $number>, $trait $method);
        $(#[$only])?
        binary!(@number $number, &'a Scalar<$number>, $trait $method);
    )*};
    (@number $number:ty, $right:ty, $trait:ident $method:ident) => {
        // Hundreds of these would bury the rest of `Expr`'s page.
        #[doc(hidden)]
        impl<'a> ops::$trait<$right> for $number {
            type Output = Expr<'a, $number>;

            #[inline]
            fn $method(self, other: $right) -> Self::Output {
                ops::$trait::$method(self.into_expr(), other)
            }
        }
    };
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident: $integer:expr, $float:expr;)*) => {$(
        binary!(
            $trait $method, $assign $assign_method, Number,
            [u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64,
             crate::base::types::Half, #[cfg(feature = "half")] half::f16],
            by_type::<T>($integer, $float)
        );
    )*};
}

macro_rules! bitwise {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident: $bound:ident, $operation:expr;)*) => {$(
        binary!(
            $trait $method, $assign $assign_method, $bound,
            [u8, u16, u32, u64, usize, i8, i16, i32, i64, isize],
            $operation
        );
    )*};
}

arithmetic! {
    Add add, AddAssign add_assign: Macro("WRAPPING_ADD"), Infix("+");
    Sub sub, SubAssign sub_assign: Macro("WRAPPING_SUB"), Infix("-");
    Mul mul, MulAssign mul_assign: Macro("WRAPPING_MUL"), Infix("*");
    Div div, DivAssign div_assign: Macro("QUOTIENT"), Infix("/");
    Rem rem, RemAssign rem_assign: Macro("REMAINDER"), BuiltIn("fmod");
}

bitwise! {
    BitAnd bitand, BitAndAssign bitand_assign: Bits, Infix("&");
    BitOr bitor, BitOrAssign bitor_assign: Bits, Infix("|");
    BitXor bitxor, BitXorAssign bitxor_assign: Bits, Infix("^");
    Shl shl, ShlAssign shl_assign: Integer, Macro("WRAPPING_SHL");
    Shr shr, ShrAssign shr_assign: Integer, Macro("WRAPPING_SHR");
}

macro_rules! unary {
    ($($operand:ty),*) => {$(
        impl<'a, T: Signed> ops::Neg for $operand {
            type Output = Expr<'a, T>;

            fn neg(self) -> Expr<'a, T> {
                self.into_expr().unary(by_type::<T>(Macro("WRAPPING_NEG"), Macro("NEG")))
            }
        }

        impl<'a, T: Bits> ops::Not for $operand {
            type Output = Expr<'a, T>;

            fn not(self) -> Expr<'a, T> {
                let name = if T::TYPE.is_bool() { "NOT" } else { "COMPLEMENT" };
                self.into_expr().unary(Macro(name))
            }
        }
    )*};
}

unary!(Expr<'a, T>, &Expr<'a, T>, &'a Scalar<T>);
