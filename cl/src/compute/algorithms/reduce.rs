//! Reductions.

use std::{borrow::Borrow, ops::Range};

use super::{MAX_LEN, addition, check_len, kernel_files, operator};
use crate::{
    base::Result,
    compute::{
        Element, Expr, IntoExpr, Number, Scalar,
        engine::{
            Arguments, Built, Engine, Item, Lowered, Operator, Recipe, Runs, Stored, Template,
        },
        expr::{Operation, Term},
        number::{Class, Sealed, Type},
    },
    objects::Queue,
};

static REDUCE: Template = Template {
    files: kernel_files!("tile", "warp", "operator", "group", "reduce"),
    kernels: &[("REDUCE", "")],
};

/// Stores the totals of a `batch` of `runs`.
///
/// # Safety
/// The first kernel of `built` is that of `reduce.cl`, for `lowered`. That is made of an item with
/// `len` elements. `totals` has its types, and room for the totals of all `runs`.
pub(super) unsafe fn reduce_runs(
    engine: &Engine<'_>,
    (built, lowered): (&Built, &Lowered<'_>),
    len: usize,
    (runs, batch): (Runs, Range<usize>),
    totals: &mut Stored,
) -> Result<()> {
    let (out, mut arguments) = (totals.as_mut(), Arguments::default());
    arguments.item_output(&out).len(len).len(runs.len).len(batch.start);
    // SAFETY: the caller's promises, and each group writes its own totals.
    unsafe { engine.launch((built, 0), batch.len(), &arguments, lowered) }
}

/// Combines all elements of `item` into one.
pub(super) fn reduce(
    engine: &Engine<'_>,
    name: &'static str,
    item: &Item<'_>,
    operator: &Operator<'_>,
) -> Result<Stored> {
    let len = check_len(name, item.value.required_len()?, MAX_LEN)?;
    let lowered = Lowered::new(item)?.with_operator(operator)?;
    let tiling = engine.shape.for_reduce(&lowered.code, operator.commutes);
    let defines = &[("COMMUTES", operator.commutes.into())];
    let built = engine.build(&Recipe { name, template: &REDUCE, tiling, defines }, &lowered)?;
    let runs = engine.shape.long_runs(tiling, len);
    // SAFETY: all is made of `item`.
    let totals = unsafe {
        let mut totals = Stored::allocate(engine, item, tiling.totals(runs))?;
        reduce_runs(engine, (&built, &lowered), len, (runs, 0..runs.count), &mut totals)?;
        totals
    };
    let is_done = tiling.totals(runs) == 1;
    if is_done { Ok(totals) } else { reduce(engine, name, &totals.item(), operator) }
}

/// Which end of the numbers is looked for.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

impl End {
    /// A number that no other loses to.
    fn identity<'a>(self, ty: Type) -> Term<'a> {
        let [least, _] = ty.order_flips();
        let bits = match self {
            // This is a NaN.
            _ if ty.is_float() => ty.all_bits(),
            Self::Least => !least,
            Self::Greatest => least,
        };
        Term::from_bits(ty, bits)
    }

    fn operator<'a, T: Number>(self) -> Operator<'a> {
        let pick = |a: Expr<'a, T>, b| if self == Self::Least { a.min(b) } else { a.max(b) };
        operator(self.identity(T::TYPE), pick).commutative()
    }

    /// Unsigned numbers that are the less, the nearer each of `values` is to this end. NaN's is the
    /// greatest. They are cheaper to compare than the values.
    fn ranks(self, values: Term<'_>) -> Term<'_> {
        let class = values.ty().class;
        let ty = Type::new(class, values.ty().size().max(4));
        let (values, word) = (values.cast(ty), Type::new(Class::Unsigned, ty.size()));
        let infix = |ty, operator, operands| Term::apply(ty, Operation::Infix(operator), operands);
        let reversal = if self == Self::Least { 0 } else { ty.all_bits() };
        let [if_positive, if_negative] =
            ty.order_flips().map(|flip| Term::from_bits(word, flip ^ reversal));
        if !ty.is_float() {
            return infix(word, "^", vec![values.cast(word), if_positive]);
        }
        // Adding 0.0 turns -0.0 into it.
        let zero = Term::from_bits(ty, 0);
        let values = infix(ty, "+", vec![values, zero.clone()]);
        let flip =
            infix(bool::TYPE, "<", vec![values.clone(), zero]).select(if_negative, if_positive);
        let is_number = infix(bool::TYPE, "==", vec![values.clone(), values.clone()]);
        let bits = Term::apply(word, Operation::Reinterpret, vec![values]);
        is_number.select(infix(word, "^", vec![bits, flip]), Term::from_bits(word, u64::MAX))
    }
}

/// Of two items, picks the one with the lesser value of type `R`, or else the lesser tag.
fn first_least<'a, R: Number>() -> Operator<'a> {
    let parts = |item: Item<'a>| {
        let position = item.tag.expect("the identity has a tag");
        (Expr::<R>::new(item.value), Expr::<usize>::new(position))
    };
    let pick = |a, b| {
        let ((a, a_at), (b, b_at)) = (parts(a), parts(b));
        let takes_b = b.lt(&a) | (b.eq(&a) & b_at.lt(&a_at));
        Item { value: a.min(b).term, tag: Some(takes_b.select(b_at, a_at).term) }
    };
    let last = Item { value: End::Least.identity(R::TYPE), tag: Some(Term::constant(usize::MAX)) };
    Operator::new(last, pick).commutative()
}

/// The algorithms that give a single value, in the form that leaves it on the device as a
/// [`Scalar`]. [`on_device`](Reduce::on_device) makes this.
#[derive(Clone, Copy, Debug)]
pub struct OnDevice<'q> {
    pub(super) queue: &'q Queue,
}

impl OnDevice<'_> {
    /// [`sum`](Reduce::sum), without waiting.
    pub fn sum<'a, T: Number>(self, values: impl IntoExpr<'a, T>) -> Result<Scalar<T>> {
        self.combine("sum", values.into_expr(), &addition::<T>())
    }

    /// [`min`](Reduce::min), without waiting.
    pub fn min<'a, T: Number>(self, values: impl IntoExpr<'a, T>) -> Result<Option<Scalar<T>>> {
        self.extreme("min", values.into_expr(), End::Least)
    }

    /// [`max`](Reduce::max), without waiting.
    pub fn max<'a, T: Number>(self, values: impl IntoExpr<'a, T>) -> Result<Option<Scalar<T>>> {
        self.extreme("max", values.into_expr(), End::Greatest)
    }

    /// [`argmin`](Reduce::argmin), without waiting.
    pub fn argmin<'a, T: Number>(
        self,
        values: impl IntoExpr<'a, T>,
    ) -> Result<Option<Scalar<usize>>> {
        self.position("argmin", values.into_expr().term, End::Least)
    }

    /// [`argmax`](Reduce::argmax), without waiting.
    pub fn argmax<'a, T: Number>(
        self,
        values: impl IntoExpr<'a, T>,
    ) -> Result<Option<Scalar<usize>>> {
        self.position("argmax", values.into_expr().term, End::Greatest)
    }

    /// [`count`](Reduce::count), without waiting.
    pub fn count<'a>(self, condition: impl IntoExpr<'a, bool>) -> Result<Scalar<usize>> {
        self.combine("count", condition.into_expr().cast(), &addition::<usize>())
    }

    /// [`any`](Reduce::any), without waiting.
    pub fn any<'a>(self, condition: impl IntoExpr<'a, bool>) -> Result<Scalar<bool>> {
        let either = operator::<bool>(Term::constant(false), |a, b| a | b);
        self.combine("any", condition.into_expr(), &either.commutative())
    }

    /// [`all`](Reduce::all), without waiting.
    pub fn all<'a>(self, condition: impl IntoExpr<'a, bool>) -> Result<Scalar<bool>> {
        let both = operator::<bool>(Term::constant(true), |a, b| a & b);
        self.combine("all", condition.into_expr(), &both.commutative())
    }

    /// [`reduce`](Reduce::reduce), without waiting.
    pub fn reduce<'a, T: Number>(
        self,
        values: impl IntoExpr<'a, T>,
        identity: T,
        combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<Scalar<T>> {
        self.combine("reduce", values.into_expr(), &operator(Term::constant(identity), combine))
    }

    fn run(self, name: &'static str, item: &Item<'_>, operator: &Operator<'_>) -> Result<Stored> {
        Engine::run(self.queue, |engine| reduce(engine, name, item, operator))
    }

    fn combine<T: Element>(
        self,
        name: &'static str,
        values: Expr<'_, T>,
        operator: &Operator<'_>,
    ) -> Result<Scalar<T>> {
        Ok(Scalar::new(self.run(name, &values.term.into(), operator)?.values))
    }

    fn extreme<T: Number>(
        self,
        name: &'static str,
        values: Expr<'_, T>,
        end: End,
    ) -> Result<Option<Scalar<T>>> {
        let has_elements = values.term.required_len()? > 0;
        has_elements.then(|| self.combine(name, values, &end.operator::<T>())).transpose()
    }

    fn position(
        self,
        name: &'static str,
        values: Term<'_>,
        end: End,
    ) -> Result<Option<Scalar<usize>>> {
        let len = values.required_len()?;
        if len == 0 {
            return Ok(None);
        }
        let item = Item { value: end.ranks(values), tag: Some(Term::index(len)) };
        let is_wide = item.value.ty() == u64::TYPE;
        let operator = if is_wide { first_least::<u64>() } else { first_least::<u32>() };
        Ok(self.run(name, &item, &operator)?.tags.map(Scalar::new))
    }
}

/// Reducing an expression to one value on a [`Queue`]. Each call waits for its result;
/// those of [`on_device`](Self::on_device) do not.
pub trait Reduce: Borrow<Queue> {
    /// The same reductions, whose results stay on the device for later expressions to use.
    #[must_use]
    fn on_device(&self) -> OnDevice<'_> {
        OnDevice { queue: self.borrow() }
    }

    /// The sum of the elements, in their own type, so that integers wrap.
    ///
    /// Floats are added pairwise, so the error grows only with the logarithm of their number. The
    /// same call on the same device always gives the same sum.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[200u8, 100])?;
    /// assert_eq!(queue.sum(&x)?, 44);
    /// assert_eq!(queue.sum(x.expr().cast::<u32>())?, 300);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "dot")]
    fn sum<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<T> {
        self.on_device().sum(values)?.get(self.borrow())
    }

    /// The least element, unless there is none. It is NaN only if all are.
    fn min<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Option<T>> {
        self.on_device().min(values)?.map(|least| least.get(self.borrow())).transpose()
    }

    /// The greatest element, unless there is none. It is NaN only if all are.
    fn max<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Option<T>> {
        self.on_device().max(values)?.map(|greatest| greatest.get(self.borrow())).transpose()
    }

    /// The first position of the [least](Self::min) element, unless there is none.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[f32::NAN, 2.0, -1.0, -1.0])?;
    /// assert_eq!((queue.min(&x)?, queue.argmin(&x)?), (Some(-1.0), Some(2)));
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "min_element", alias = "position_min")]
    fn argmin<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Option<usize>> {
        self.on_device().argmin(values)?.map(|position| position.get(self.borrow())).transpose()
    }

    /// The first position of the [greatest](Self::max) element, unless there is none.
    #[doc(alias = "max_element", alias = "position_max")]
    fn argmax<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Option<usize>> {
        self.on_device().argmax(values)?.map(|position| position.get(self.borrow())).transpose()
    }

    /// For how many elements `condition` holds.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// assert_eq!(queue.count((index(100) % 7).eq(0))?, 15);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn count<'a>(&self, condition: impl IntoExpr<'a, bool>) -> Result<usize> {
        self.on_device().count(condition)?.get(self.borrow())
    }

    /// Whether `condition` holds for any element.
    fn any<'a>(&self, condition: impl IntoExpr<'a, bool>) -> Result<bool> {
        self.on_device().any(condition)?.get(self.borrow())
    }

    /// Whether `condition` holds for all elements, as it does if there are none.
    fn all<'a>(&self, condition: impl IntoExpr<'a, bool>) -> Result<bool> {
        self.on_device().all(condition)?.get(self.borrow())
    }

    /// Combines the elements by an operator of your own.
    ///
    /// `combine` runs once, on the host, to build the operator. That must be associative, and
    /// leave a value as it is if the other operand is `identity`; otherwise the result is some
    /// number that depends on the device. It need not be commutative.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// assert_eq!(queue.reduce(index(5) + 1, 1, |a, b| a * b)?, 120);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "fold", alias = "product")]
    fn reduce<'a, T: Number>(
        &self,
        values: impl IntoExpr<'a, T>,
        identity: T,
        combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<T> {
        self.on_device().reduce(values, identity, combine)?.get(self.borrow())
    }
}

impl Reduce for Queue {}
