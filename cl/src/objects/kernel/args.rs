//! All the arguments of a launch.

use std::{fmt, marker::PhantomData, sync::Arc};

use super::{Arg, KernelArg};
use crate::objects::{DeviceSlice, Image, Pipe, View, ViewMut};

/// The arguments of a launch: a tuple of up to 32 [`KernelArg`]s, or an [`ArgList`].
///
/// A kernel's only argument needs no tuple if it is memory that is not in an `Option`.
/// `Form` is inferred, as for [`KernelArg`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of kernel arguments",
    label = "expected a tuple",
    note = "pass a tuple: `(&x, &mut y)`, or for one value `(2.0f32,)`"
)]
pub trait KernelArgs<Form = Forms> {
    /// Calls `then` with each argument, in order.
    fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R;
}

impl KernelArgs for () {
    fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R {
        then(&[])
    }
}

/// Implements the trait for the tuple of all the given fields, and for each shorter one.
macro_rules! tuples {
    ([$($arg:ident $form:ident $at:tt)*]) => {
        /// The form of each argument in a tuple. One type serves tuples of every length, so that all
        /// those of plain arguments have the trait's default.
        #[derive(Debug)]
        pub struct Forms<$($form = ()),*>(PhantomData<($($form,)*)>);
    };
    ([$($arg:ident $form:ident $at:tt)*] $next:ident $next_form:ident $next_at:tt $($rest:tt)*) => {
        impl<$($arg: KernelArg<$form>, $form,)* $next: KernelArg<$next_form>, $next_form>
            KernelArgs<Forms<$($form,)* $next_form>> for ($($arg,)* $next,)
        {
            #[inline]
            fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R {
                then(&[$(self.$at.as_arg(),)* self.$next_at.as_arg()])
            }
        }
        tuples!([$($arg $form $at)* $next $next_form $next_at] $($rest)*);
    };
}

tuples!([]
    A0 F0 0 A1 F1 1 A2 F2 2 A3 F3 3 A4 F4 4 A5 F5 5 A6 F6 6 A7 F7 7 A8 F8 8 A9 F9 9
    A10 F10 10 A11 F11 11 A12 F12 12 A13 F13 13 A14 F14 14 A15 F15 15 A16 F16 16 A17 F17 17
    A18 F18 18 A19 F19 19 A20 F20 20 A21 F21 21 A22 F22 22 A23 F23 23 A24 F24 24
    A25 F25 25 A26 F26 26 A27 F27 27 A28 F28 28 A29 F29 29 A30 F30 30 A31 F31 31
);

/// Lets each type be a whole list of arguments. One blanket impl would overlap those for tuples.
macro_rules! lone_args {
    ([$($generics:tt)*]) => {};
    ([$($generics:tt)*] $type:ty $(, $rest:ty)*) => {
        impl<$($generics)*> $crate::objects::KernelArgs for $type {
            #[inline]
            fn with_args<R>(&self, then: impl FnOnce(&[$crate::objects::Arg<'_>]) -> R) -> R {
                then(&[$crate::objects::KernelArg::as_arg(self)])
            }
        }
        $crate::objects::lone_args!([$($generics)*] $($rest),*);
    };
}
pub(crate) use lone_args;

lone_args!([T: Copy + 'static] View<'_, T>, &View<'_, T>, ViewMut<'_, T>);
lone_args!([T: 'static] &Pipe<T>, &mut Pipe<T>);
lone_args!([P] &Image<P>, &mut Image<P>);

impl<S: DeviceSlice> KernelArgs<Arc<()>> for &Arc<S> {
    #[inline]
    fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R {
        then(&[self.as_arg()])
    }
}

/// Arguments whose number or types are known only at run time.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let source = "kernel void sum(global int *out, int a, int b) { *out = a + b; }";
/// let sum = queue.context().build(source)?.kernel("sum")?;
/// let mut out = queue.zeros::<i32>(1)?;
/// let mut args = cl::ArgList::new();
/// args.push(&mut out);
/// args.extend([2, 3]);
/// // SAFETY: one work-item, which writes the one element.
/// unsafe { queue.launch(&sum, 1, args)? };
/// assert_eq!(queue.download(&out)?, [5]);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Default)]
pub struct ArgList<'a>(Vec<Box<dyn KernelArg + Send + Sync + 'a>>);

/// An argument of any form, as one of the default form.
struct WithForm<A, F>(A, PhantomData<fn() -> F>);

impl<A: KernelArg<F>, F> KernelArg for WithForm<A, F> {
    fn as_arg(&self) -> Arg<'_> {
        self.0.as_arg()
    }
}

impl<'a> ArgList<'a> {
    /// An empty list.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next argument. Unlike `extend` and `collect`, this takes an `Option` or an `&Arc` too.
    pub fn push<F: 'a>(&mut self, arg: impl KernelArg<F> + Send + Sync + 'a) -> &mut Self {
        self.0.push(Box::new(WithForm(arg, PhantomData)));
        self
    }

    /// The number of arguments.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no arguments.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a, A: KernelArg + Send + Sync + 'a> Extend<A> for ArgList<'a> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, args: I) {
        args.into_iter().for_each(|arg| _ = self.push(arg));
    }
}

impl<'a, A: KernelArg + Send + Sync + 'a> FromIterator<A> for ArgList<'a> {
    fn from_iter<I: IntoIterator<Item = A>>(args: I) -> Self {
        let mut list = Self::new();
        list.extend(args);
        list
    }
}

impl KernelArgs for ArgList<'_> {
    fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R {
        then(&self.0.iter().map(|arg| arg.as_arg()).collect::<Vec<_>>())
    }
}

/// For launching with one list many times.
impl KernelArgs for &mut ArgList<'_> {
    fn with_args<R>(&self, then: impl FnOnce(&[Arg<'_>]) -> R) -> R {
        (**self).with_args(then)
    }
}

impl fmt::Debug for ArgList<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_args(|args| args.fmt(f))
    }
}
