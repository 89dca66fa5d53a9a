//! Storing an expression's elements.

use std::borrow::Borrow;

use super::kernel_files;
use crate::{
    base::Result,
    compute::{
        Expr, IntoExpr, Number,
        engine::{Arguments, Engine, Item, Lowered, Recipe, Template},
        expr::{Kind, Term, common_len},
        number::bytes_mut,
    },
    objects::{Buffer, DeviceSlice, DeviceSliceMut, Queue, ViewMut},
};

static MAP: Template = Template { files: kernel_files!("map"), kernels: &[("MAP", "")] };

/// Stores the elements of `item` in `out`, if they are as many. `lowered` is made of `item`.
fn map(
    engine: &Engine<'_>,
    name: &'static str,
    item: &Item<'_>,
    lowered: &Lowered<'_>,
    out: &ViewMut<'_, u8>,
) -> Result<()> {
    let len = out.len() / item.value.ty().size();
    common_len(Some(len), item.value.len())?;
    let tiling = engine.shape.for_map(&lowered.code);
    let built = engine.build(&Recipe { name, template: &MAP, tiling, defines: &[] }, lowered)?;
    let mut arguments = Arguments::default();
    arguments.output(out).len(len);
    // SAFETY: `out` and the expression have `len` elements of one type.
    unsafe { engine.launch((&built, 0), len.div_ceil(tiling.tile()), &arguments, lowered) }
}

/// Stores the elements of `values` in `out`, if they are as many.
pub(super) fn store(
    engine: &Engine<'_>,
    name: &'static str,
    values: &Term<'_>,
    out: &ViewMut<'_, u8>,
) -> Result<()> {
    let item = values.clone().into();
    map(engine, name, &item, &Lowered::new(&item)?, out)
}

fn eval(queue: &Queue, values: &Term<'_>) -> Result<Buffer<u8>> {
    let len = values.required_len()?;
    Engine::run(queue, |engine| {
        // SAFETY: `store` writes every element.
        let mut out = unsafe { engine.allocate(len, values.ty().size())? };
        store(engine, "eval", values, &out.as_view_mut())?;
        Ok(out)
    })
}

/// Stores `new` in `target`, for whose elements `old` stands.
fn update(queue: &Queue, target: &ViewMut<'_, u8>, old: &Term<'_>, new: Term<'_>) -> Result<()> {
    let (item, elements) = (new.into(), Term::load(old.ty(), target.as_view()));
    let lowered = Lowered::updating(&item, old, &elements)?;
    Engine::run(queue, |engine| map(engine, "update", &item, &lowered, target))
}

/// Computing expressions on a [`Queue`]. Each call is one kernel, and does not wait.
pub trait Evaluate: Borrow<Queue> {
    /// Makes a buffer of an expression's elements.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let x = queue.upload(&[1.0f32, 2.0])?;
    /// let y = queue.eval(2.0 * x.expr() + 1.0)?;
    /// assert_eq!(queue.download(&y)?, [3.0, 5.0]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "transform")]
    fn eval<'a, T: Number>(&self, values: impl IntoExpr<'a, T>) -> Result<Buffer<T>> {
        eval(self.borrow(), &values.into_expr().term)?.cast()
    }

    /// Writes an expression's elements over `target`. They must be as many, or a single number.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let mut x = queue.zeros::<u8>(4)?;
    /// queue.assign(&mut x.slice_mut(1..)?, index(3).cast::<u8>() + 7)?;
    /// assert_eq!(queue.download(&x)?, [0, 7, 8, 9]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn assign<'a, T: Number>(
        &self,
        target: &mut impl DeviceSliceMut<Element = T>,
        values: impl IntoExpr<'a, T>,
    ) -> Result<()> {
        let (target, values) = (bytes_mut(target)?, values.into_expr().term);
        Engine::run(self.borrow(), |engine| store(engine, "assign", &values, &target))
    }

    /// Replaces each element of `target` with what `change` makes of it.
    ///
    /// `change` runs once, on the host. Its argument serves only in the expression that it returns,
    /// and cannot be [gathered](Expr::gather) from, since other elements may have changed already.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let (x, mut y) = (queue.upload(&[1, 2])?, queue.upload(&[10, 20])?);
    /// queue.update(&mut y, |y| y + 3 * x.expr())?;
    /// assert_eq!(queue.download(&y)?, [13, 26]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn update<'a, T: Number>(
        &self,
        target: &mut impl DeviceSliceMut<Element = T>,
        change: impl FnOnce(Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<()> {
        let old = Term::leaf(T::TYPE, Some(target.len()), Kind::Placeholder);
        let new = change(Expr::new(old.clone())).term;
        update(self.borrow(), &bytes_mut(target)?, &old, new)
    }
}

impl Evaluate for Queue {}
