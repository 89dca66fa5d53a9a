//! Scans.

use std::borrow::Borrow;

use super::{MAX_LEN, addition, check_len, kernel_files, operator, reduce::reduce_runs};
use crate::{
    base::Result,
    compute::{
        Expr, IntoExpr, Number,
        engine::{Arguments, Engine, Item, Lowered, Operator, Recipe, Stored, StoredMut, Template},
        expr::Term,
        number::bytes_mut,
    },
    objects::{Buffer, DeviceSlice, DeviceSliceMut, Queue, ViewMut},
};

static SCAN: Template = Template {
    files: kernel_files!("tile", "warp", "operator", "group", "reduce", "scan"),
    kernels: &[("REDUCE", "_totals"), ("SCAN", "")],
};

/// Whether an element of the result includes the element at its own index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Inclusive,
    Exclusive,
}

impl Kind {
    fn name(self) -> &'static str {
        if self == Self::Exclusive { "exclusive_scan" } else { "scan" }
    }
}

/// Reduces each run, and then scans each into `out` from the total of those before it.
///
/// # Safety
/// `out` has the types and the length of `item`. If `item` reads it, then only at the same index.
unsafe fn scan_into(
    engine: &Engine<'_>,
    kind: Kind,
    (item, operator): (&Item<'_>, &Operator<'_>),
    out: &StoredMut<'_>,
) -> Result<()> {
    let (name, len) = (kind.name(), item.value.required_len()?);
    let lowered = Lowered::new(item)?.with_operator(operator)?;
    let tiling = engine.shape.for_scan(&lowered.code, operator.commutes);
    let defines =
        &[("COMMUTES", operator.commutes.into()), ("EXCLUSIVE", (kind == Kind::Exclusive).into())];
    let built = engine.build(&Recipe { name, template: &SCAN, tiling, defines }, &lowered)?;
    let runs = engine.shape.short_runs(tiling, len);
    let batch_len = tiling.runs_per_batch(runs, engine.shape);
    // A scan of the totals needs them all.
    let are_scanned = batch_len == runs.count && !tiling.adds_up(runs);

    // SAFETY: the caller's promises, and all is made of `item`. A run reads only earlier runs' totals.
    unsafe {
        let mut totals = Stored::allocate(engine, item, tiling.totals(runs))?;
        for first in (0..runs.count).step_by(batch_len) {
            let batch = first..runs.count.min(first + batch_len);
            if runs.count > 1 {
                reduce_runs(engine, (&built, &lowered), len, (runs, batch.clone()), &mut totals)?;
            }
            if are_scanned {
                let scanned = scan(engine, kind, &totals.item(), operator)?;
                totals = scanned;
            }
            let mut arguments = Arguments::default();
            arguments.item_output(out).item_input(&totals).long(are_scanned.into());
            arguments.len(len).len(runs.len).len(first);
            engine.launch((&built, 1), batch.len(), &arguments, &lowered)?;
        }
    }
    Ok(())
}

/// Scans `item` into new memory.
pub(super) fn scan(
    engine: &Engine<'_>,
    kind: Kind,
    item: &Item<'_>,
    operator: &Operator<'_>,
) -> Result<Stored> {
    let len = check_len(kind.name(), item.value.required_len()?, MAX_LEN)?;
    // SAFETY: the result is made for `item`, and the scan writes every element.
    unsafe {
        let mut result = Stored::allocate(engine, item, len)?;
        scan_into(engine, kind, (item, operator), &result.as_mut())?;
        Ok(result)
    }
}

/// Replaces the numbers of type `T` in `bytes` with their running sum.
pub(super) fn sum_in_place<T: Number>(
    engine: &Engine<'_>,
    kind: Kind,
    bytes: &mut ViewMut<'_, u8>,
) -> Result<()> {
    let out = StoredMut(bytes.as_view_mut(), None);
    let item = Term::load(T::TYPE, out.0.as_view()).into();
    // SAFETY: the item is the elements of `bytes`.
    unsafe { scan_into(engine, kind, (&item, &addition::<T>()), &out) }
}

fn scan_values<T: Number>(
    queue: &Queue,
    kind: Kind,
    values: Expr<'_, T>,
    operator: &Operator<'_>,
) -> Result<Buffer<T>> {
    let item = values.term.into();
    Engine::run(queue, |engine| scan(engine, kind, &item, operator))?.values.cast()
}

/// Running totals on a [`Queue`]. These calls do not wait.
pub trait Scan: Borrow<Queue> {
    /// The running sum: for each element, its sum with all those before it.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[3, 1, 4])?;
    /// assert_eq!(queue.download(&queue.scan(&x)?)?, [3, 4, 8]);
    /// assert_eq!(queue.download(&queue.exclusive_scan(&x)?)?, [0, 3, 4]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "inclusive_scan", alias = "cumsum", alias = "prefix_sum")]
    fn scan<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Buffer<T>> {
        scan_values(self.borrow(), Kind::Inclusive, values.into_expr(), &addition::<T>())
    }

    /// For each element, the sum of those before it.
    fn exclusive_scan<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Buffer<T>> {
        scan_values(self.borrow(), Kind::Exclusive, values.into_expr(), &addition::<T>())
    }

    /// Replaces `values` with their [`scan`](Self::scan), which spares the memory for a result.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let mut x = queue.upload(&[3, 1, 4, 1])?;
    /// queue.scan_in_place(&mut x.slice_mut(1..)?)?;
    /// assert_eq!(queue.download(&x)?, [3, 1, 5, 6]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn scan_in_place<T: Number>(
        &self,
        values: &mut impl DeviceSliceMut<Element = T>,
    ) -> Result<()> {
        let mut bytes = bytes_mut(values)?;
        Engine::run(self.borrow(), |engine| sum_in_place::<T>(engine, Kind::Inclusive, &mut bytes))
    }

    /// Replaces `values` with their [`exclusive_scan`](Self::exclusive_scan).
    fn exclusive_scan_in_place<T: Number>(
        &self,
        values: &mut impl DeviceSliceMut<Element = T>,
    ) -> Result<()> {
        let mut bytes = bytes_mut(values)?;
        Engine::run(self.borrow(), |engine| sum_in_place::<T>(engine, Kind::Exclusive, &mut bytes))
    }

    /// [`scan`](Self::scan), by an operator as for [`reduce`](super::Reduce::reduce).
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[0, 5, 0, 0, 2, 0])?;
    /// let gaps_filled = queue.scan_with(&x, 0, |a, b| b.eq(0).select(a, &b))?;
    /// assert_eq!(queue.download(&gaps_filled)?, [0, 5, 5, 5, 2, 2]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn scan_with<'a, T: Number>(
        &self,
        values: impl IntoExpr<'a, T>,
        identity: T,
        combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<Buffer<T>> {
        let operator = operator(Term::constant(identity), combine);
        scan_values(self.borrow(), Kind::Inclusive, values.into_expr(), &operator)
    }

    /// [`exclusive_scan`](Self::exclusive_scan), by an operator as for [`reduce`](super::Reduce::reduce).
    /// The first element is `identity`.
    fn exclusive_scan_with<'a, T: Number>(
        &self,
        values: impl IntoExpr<'a, T>,
        identity: T,
        combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<Buffer<T>> {
        let operator = operator(Term::constant(identity), combine);
        scan_values(self.borrow(), Kind::Exclusive, values.into_expr(), &operator)
    }
}

impl Scan for Queue {}
