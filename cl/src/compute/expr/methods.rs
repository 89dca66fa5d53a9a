//! The operations on expressions that have no operator. They are named as on Rust's numbers.

use super::{
    Expr, IntoExpr,
    Operation::{BuiltIn, Infix, Macro, Reinterpret},
    Term,
    operators::by_type,
};
use crate::compute::number::{Element, Float, Integer, Number, Sealed, Signed};

macro_rules! comparisons {
    ($($name:ident $operator:literal,)*) => {$(
        #[doc = concat!("Whether `self ", $operator, " other`, for each element.")]
        pub fn $name(&self, other: impl IntoExpr<'a, T>) -> Expr<'a, bool> {
            self.binary(Infix($operator), other)
        }
    )*};
}

/// For elements of any type.
impl<'a, T: Element> Expr<'a, T> {
    /// Converts each element as `as` does. A `bool` becomes 0 or 1.
    pub fn cast<U: Number>(&self) -> Expr<'a, U> {
        Expr::new(self.term.clone().cast(U::TYPE))
    }

    /// This expression's element at each of `indices`, or `default` where that is out of range.
    /// The result is as long as `indices`.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[1, 4, 9])?;
    /// // The first index wraps, so it is out of range.
    /// let previous = x.expr().gather(index(3) - 1, 0);
    /// assert_eq!(queue.download(&queue.eval(x.expr() - previous)?)?, [1, 3, 5]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn gather<I: Integer>(
        &self,
        indices: impl IntoExpr<'a, I>,
        default: impl IntoExpr<'a, T>,
    ) -> Self {
        Self::new(self.term.clone().gather(indices.into_expr().term, default.into_expr().term))
    }

    comparisons! {
        eq "==",
        ne "!=",
        lt "<",
        le "<=",
        gt ">",
        ge ">=",
    }
}

/// For conditions.
impl<'a> Expr<'a, bool> {
    /// `then` where this is true, and `otherwise` elsewhere.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[3, 8, 5])?;
    /// let next = (x.expr() % 2).eq(0).select(x.expr() / 2, 3 * x.expr() + 1);
    /// assert_eq!(queue.download(&queue.eval(next)?)?, [10, 4, 16]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "where", alias = "if_else")]
    pub fn select<T: Element>(
        &self,
        then: impl IntoExpr<'a, T>,
        otherwise: impl IntoExpr<'a, T>,
    ) -> Expr<'a, T> {
        Expr::new(self.term.clone().select(then.into_expr().term, otherwise.into_expr().term))
    }
}

/// For numbers.
impl<'a, T: Number> Expr<'a, T> {
    /// The lesser of each two elements. Of NaN and a number, it is the number.
    pub fn min(&self, other: impl IntoExpr<'a, T>) -> Self {
        self.binary(by_type::<T>(BuiltIn("min"), Macro("LESSER")), other)
    }

    /// The greater of each two elements. Of NaN and a number, it is the number.
    pub fn max(&self, other: impl IntoExpr<'a, T>) -> Self {
        self.binary(by_type::<T>(BuiltIn("max"), Macro("GREATER")), other)
    }

    /// `low` where the element is below that, else `high` where it is above that, else the element.
    /// NaN stays NaN.
    pub fn clamp(&self, low: impl IntoExpr<'a, T>, high: impl IntoExpr<'a, T>) -> Self {
        let (low, high) = (low.into_expr(), high.into_expr());
        self.lt(&low).select(low, self.gt(&high).select(high, self))
    }

    /// The absolute value.
    pub fn abs(&self) -> Self
    where
        T: Signed,
    {
        self.unary(by_type::<T>(Macro("WRAPPING_ABS"), BuiltIn("fabs")))
    }
}

/// For integers.
impl<'a, T: Integer> Expr<'a, T> {
    /// The number of bits that are set.
    pub fn count_ones(&self) -> Expr<'a, u32> {
        self.unary(BuiltIn("popcount"))
    }

    /// The number of zeros above the highest bit that is set.
    pub fn leading_zeros(&self) -> Expr<'a, u32> {
        self.unary(BuiltIn("clz"))
    }

    /// The number of zeros below the lowest bit that is set.
    pub fn trailing_zeros(&self) -> Expr<'a, u32> {
        self.unary::<T>(Macro("TRAILING_MASK")).count_ones()
    }

    /// Rotates the bits to the left, by `count` modulo their number.
    pub fn rotate_left(&self, count: impl IntoExpr<'a, T>) -> Self {
        self.binary(BuiltIn("rotate"), count)
    }

    /// Rotates the bits to the right, by `count` modulo their number.
    pub fn rotate_right(&self, count: impl IntoExpr<'a, T>) -> Self {
        self.rotate_left(count.into_expr().unary::<T>(Macro("WRAPPING_NEG")))
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?) = $c_name:literal;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $other: impl IntoExpr<'a, T>)?) -> Self {
            let operands = vec![self.term.clone() $(, $other.into_expr().term)?];
            Self::new(Term::compute(T::TYPE, BuiltIn($c_name), operands))
        }
    )*};
}

/// For floats. Angles are in radians, and a [`Function`](super::Function) reaches the rest of
/// OpenCL's functions.
impl<'a, T: Float> Expr<'a, T> {
    /// The element's magnitude, with the sign of `sign`.
    pub fn copysign(&self, sign: impl IntoExpr<'a, T>) -> Self {
        // Widening a half may lose the sign of a NaN.
        let operation =
            if T::TYPE.is_half() { Macro("COPYSIGN_HALF") } else { BuiltIn("copysign") };
        Self::new(Term::apply(T::TYPE, operation, vec![self.term.clone(), sign.into_expr().term]))
    }

    functions! {
        /// Rounds down.
        floor() = "floor";
        /// Rounds up.
        ceil() = "ceil";
        /// Rounds to the nearest integer, and a half away from zero.
        round() = "round";
        /// Rounds to the nearest integer, and a half to the even one.
        round_ties_even() = "rint";
        /// Rounds towards zero.
        trunc() = "trunc";
        /// The square root.
        sqrt() = "sqrt";
        /// The cube root.
        cbrt() = "cbrt";
        /// `sqrt(self² + other²)`, without overflow on the way.
        hypot(other) = "hypot";
        /// The element to the power of `exponent`.
        powf(exponent) = "pow";
        /// e to the power of the element.
        exp() = "exp";
        /// 2 to the power of the element.
        exp2() = "exp2";
        /// `exp(self) - 1`, accurate near 0.
        exp_m1() = "expm1";
        /// The natural logarithm.
        ln() = "log";
        /// `ln(1 + self)`, accurate near 0.
        ln_1p() = "log1p";
        /// The logarithm to base 2.
        log2() = "log2";
        /// The logarithm to base 10.
        log10() = "log10";
        /// The sine.
        sin() = "sin";
        /// The cosine.
        cos() = "cos";
        /// The tangent.
        tan() = "tan";
        /// The inverse sine.
        asin() = "asin";
        /// The inverse cosine.
        acos() = "acos";
        /// The inverse tangent.
        atan() = "atan";
        /// The angle of the point (`x`, `self`).
        atan2(x) = "atan2";
        /// The hyperbolic sine.
        sinh() = "sinh";
        /// The hyperbolic cosine.
        cosh() = "cosh";
        /// The hyperbolic tangent.
        tanh() = "tanh";
        /// The error function.
        erf() = "erf";
    }

    /// The element to the power of a whole `exponent`.
    pub fn powi(&self, exponent: impl IntoExpr<'a, i32>) -> Self {
        let operands = vec![self.term.clone(), exponent.into_expr().term];
        Self::new(Term::compute(T::TYPE, BuiltIn("pown"), operands))
    }

    /// `self * factor + addend`, without rounding the product.
    #[doc(alias = "fma")]
    pub fn mul_add(&self, factor: impl IntoExpr<'a, T>, addend: impl IntoExpr<'a, T>) -> Self {
        let operands = vec![self.term.clone(), factor.into_expr().term, addend.into_expr().term];
        Self::new(Term::compute(T::TYPE, BuiltIn("fma"), operands))
    }

    /// Whether the element is NaN.
    pub fn is_nan(&self) -> Expr<'a, bool> {
        self.ne(self)
    }

    /// Whether the element is neither infinite nor NaN.
    pub fn is_finite(&self) -> Expr<'a, bool> {
        self.unary(Macro("IS_FINITE"))
    }
}

macro_rules! float_bits {
    ($($float:ident $bits:ident,)*) => {$(
        impl<'a> Expr<'a, $float> {
            /// The element's bits.
            pub fn to_bits(&self) -> Expr<'a, $bits> {
                Expr::new(Term::apply($bits::TYPE, Reinterpret, vec![self.term.clone()]))
            }

            /// The floats that have these bits.
            pub fn from_bits(bits: impl IntoExpr<'a, $bits>) -> Self {
                Self::new(Term::apply($float::TYPE, Reinterpret, vec![bits.into_expr().term]))
            }
        }
    )*};
}

float_bits! {
    f32 u32,
    f64 u64,
}
