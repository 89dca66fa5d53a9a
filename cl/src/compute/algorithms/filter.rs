//! Keeping some elements: filters, and the algorithms on runs of equal keys.

use std::borrow::Borrow;

use super::{
    MAX_COUNTED_LEN, OnDevice, addition, check_len, kernel_files,
    marks::{Marked, Marks},
    reduce::reduce,
    scan::{Kind, scan},
};
use crate::{
    base::Result,
    compute::{
        Expr, IntoExpr, Number, Scalar,
        engine::{Arguments, Engine, Item, Lowered, Operator, Recipe, Stored, Template},
        expr::{Term, common_len},
        number::{Sealed, bytes_mut},
    },
    objects::{Buffer, DeviceSlice, DeviceSliceMut, Queue, ViewMut},
};

static SEGMENTS: Template = Template {
    files: kernel_files!("tile", "warp", "operator", "group", "segments"),
    kernels: &[("SEGMENTS", "_totals"), ("JOIN", "_join")],
};

/// Marks the elements of `values`, by `judged`, which is as long or is one value.
fn mark(
    engine: &Engine<'_>,
    name: &'static str,
    values: &Term<'_>,
    (marked, judged): (Marked, &Term<'_>),
) -> Result<Marks> {
    let len = check_len(name, values.required_len()?, MAX_COUNTED_LEN)?;
    Marks::new(engine, name, (marked, judged), len, &Lowered::new(&values.clone().into())?.code)
}

fn filter(
    queue: &Queue,
    name: &'static str,
    values: &Term<'_>,
    by: (Marked, &Term<'_>),
) -> Result<Buffer<u8>> {
    Engine::run(queue, |engine| {
        let marks = mark(engine, name, values, by)?;
        // SAFETY: `values` is what was marked, and that is the number of marks.
        unsafe { marks.select(engine, values, marks.count(queue)?) }
    })
}

fn filter_into(
    queue: &Queue,
    out: &ViewMut<'_, u8>,
    values: &Term<'_>,
    condition: &Term<'_>,
) -> Result<Scalar<usize>> {
    common_len(Some(out.len() / values.ty().size()), values.len())?;
    Engine::run(queue, |engine| {
        let marks = mark(engine, "filter", values, (Marked::True, condition))?;
        let counts = Term::load(u32::TYPE, marks.counts.as_view()).cast(usize::TYPE).into();
        let count = reduce(engine, "sum", &counts, &addition::<usize>())?;
        // SAFETY: `values` is what was marked, and `out` has room for all of it.
        unsafe { marks.compact(engine, values, out)? };
        Ok(Scalar::new(count.values))
    })
}

/// `combine`, as an operator on the items of `segments.cl`.
fn segmented<'a>(
    identity: Term<'a>,
    combine: impl FnOnce(Term<'a>, Term<'a>) -> Term<'a>,
) -> Operator<'a> {
    let ends =
        |item: &Item<'a>| Expr::<u32>::new(item.tag.clone().expect("the identity has a tag"));
    Operator::new(Item { value: identity, tag: Some(Term::constant(0u32)) }, |a, b| Item {
        tag: Some((ends(&a) + ends(&b)).term),
        value: ends(&b).term.select(b.value.clone(), combine(a.value, b.value)),
    })
}

/// The last key of each run of equal ones, and the total of its values. `operator` is [`segmented`].
fn reduce_by_key(
    queue: &Queue,
    keys: &Term<'_>,
    values: Term<'_>,
    operator: &Operator<'_>,
) -> Result<[Buffer<u8>; 2]> {
    let name = "reduce_by_key";
    let len = check_len(name, keys.required_len()?, MAX_COUNTED_LEN)?;
    common_len(Some(len), values.len())?;
    let item = Item { value: values, tag: Some(Term::constant(0u32)) };
    let lowered = Lowered::new(&item)?.with_operator(operator)?;
    Engine::run(queue, |engine| {
        let marks = Marks::new(engine, name, (Marked::Lasts, keys), len, &lowered.code)?;
        let (tiling, runs) = (marks.tiling, marks.runs);
        let recipe = Recipe { name, template: &SEGMENTS, tiling, defines: &[] };
        let (built, count) = (engine.build(&recipe, &lowered)?, marks.count(queue)?);
        // SAFETY: there are `len` keys, and as many values or one. The first kernel writes a total for
        // each mark and an item for each run, whose tag is the number of its marks.
        unsafe {
            let mut totals = engine.allocate(count, item.value.ty().size())?;
            let mut run_items = Stored::allocate(engine, &item, runs.count)?;
            let (out, run_out) = (totals.as_view_mut(), run_items.as_mut());
            let mut arguments = Arguments::default();
            marks.add_to(arguments.item_output(&run_out).output(&out));
            engine.launch((&built, 0), runs.count, &arguments, &lowered)?;
            if runs.count > 1 {
                let scanned = scan(engine, Kind::Inclusive, &run_items.item(), operator)?;
                let mut arguments = Arguments::default();
                arguments.output(&out).item_input(&scanned).len(runs.count);
                let groups = (runs.count - 1).div_ceil(tiling.group);
                engine.launch((&built, 1), groups, &arguments, &lowered)?;
            }
            Ok([marks.select(engine, keys, count)?, totals])
        }
    })
}

impl OnDevice<'_> {
    /// [`filter`](Filter::filter), without waiting: it stores the kept elements at the start of `target`, and
    /// gives their number. `target` is as long as `values`, and its other elements stay as they are.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let (x, mut odd) = (queue.upload(&[1, 2, 3])?, queue.zeros(3)?);
    /// let count = queue.on_device().filter_into(&mut odd, &x, |x| (x & 1).eq(1))?;
    /// assert_eq!((queue.download(&odd)?, count.get(&queue)?), (vec![1, 3, 0], 2));
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn filter_into<'a, T: Number>(
        self,
        target: &mut impl DeviceSliceMut<Element = T>,
        values: impl IntoExpr<'a, T>,
        keep: impl FnOnce(Expr<'a, T>) -> Expr<'a, bool>,
    ) -> Result<Scalar<usize>> {
        let values = values.into_expr();
        let condition = keep(values.clone());
        filter_into(self.queue, &bytes_mut(target)?, &values.term, &condition.term)
    }
}

/// Keeping some elements on a [`Queue`]. Each call waits to learn its result's length,
/// and takes fewer than 2³² elements.
pub trait Filter: Borrow<Queue> {
    /// The elements for which a condition holds, in their order.
    ///
    /// `keep` runs once, on the host, to build the condition. That may use other arrays too:
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[5, -1, 7, -2])?;
    /// assert_eq!(queue.download(&queue.filter(&x, |x| x.lt(0))?)?, [-1, -2]);
    /// let positions = queue.filter(index(x.len()), |_| x.expr().lt(0))?;
    /// assert_eq!(queue.download(&positions)?, [1, 3]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "copy_if", alias = "compact")]
    fn filter<'a, T: Number>(
        &self,
        values: impl IntoExpr<'a, T>,
        keep: impl FnOnce(Expr<'a, T>) -> Expr<'a, bool>,
    ) -> Result<Buffer<T>> {
        let values = values.into_expr();
        let condition = keep(values.clone()).term;
        filter(self.borrow(), "filter", &values.term, (Marked::True, &condition))?.cast()
    }

    /// The first element of each run of equal ones, as `Vec::dedup` leaves them. Sort first to have
    /// each value once.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[7, 7, 2, 2, 2, 7])?;
    /// assert_eq!(queue.download(&queue.unique(&x)?)?, [7, 2, 7]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "dedup")]
    fn unique<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Buffer<T>> {
        let values = values.into_expr().term;
        filter(self.borrow(), "unique", &values, (Marked::Firsts, &values))?.cast()
    }

    /// For each run of equal keys, the key and the sum of the values at the same places.
    /// With the number 1 as the values, that is the run's length.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let (days, sales) = (queue.upload(&[1, 1, 4, 4, 4])?, queue.upload(&[5, 6, 1, 2, 3])?);
    /// let (days, totals) = queue.sum_by_key(&days, &sales)?;
    /// assert_eq!((queue.download(&days)?, queue.download(&totals)?), (vec![1, 4], vec![11, 6]));
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn sum_by_key<'a, K: Number, T: Number>(
        &self,
        keys: impl IntoExpr<'a, K>,
        values: impl IntoExpr<'a, T>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        self.reduce_by_key(keys, values, T::zeroed(), |a, b| a + b)
    }

    /// [`sum_by_key`](Self::sum_by_key), by an operator as for [`reduce`](super::Reduce::reduce).
    fn reduce_by_key<'a, K: Number, T: Number>(
        &self,
        keys: impl IntoExpr<'a, K>,
        values: impl IntoExpr<'a, T>,
        identity: T,
        combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        let (keys, values) = (keys.into_expr().term, values.into_expr().term);
        let operator =
            segmented(Term::constant(identity), |a, b| combine(Expr::new(a), Expr::new(b)).term);
        let [keys, totals] = reduce_by_key(self.borrow(), &keys, values, &operator)?;
        Ok((keys.cast()?, totals.cast()?))
    }
}

impl Filter for Queue {}
