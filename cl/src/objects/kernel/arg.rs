//! What can be one argument of a kernel.

use std::{
    any::{TypeId, type_name},
    fmt,
    marker::PhantomData,
    sync::Arc,
};

use bytemuck::Pod;

use super::Opaque;
use crate::{
    base::types::{Builtin, Scalar, builtin_of},
    objects::{
        Buffer, DeviceQueue, DeviceSlice, DeviceSliceMut, Image, Pipe, Sampler, View, ViewMut,
    },
    runtime::{Allocation, Span},
};

/// One argument of a kernel.
///
/// | Parameter | Argument |
/// |---|---|
/// | a number, vector or struct | the value: any [`Pod`] type |
/// | `global const T*`, `constant T*` | `&` to a buffer, SVM or USM, or to an `Arc` of one; a [`View`] |
/// | `global T*` that is written | `&mut` to a buffer, SVM or USM; a [`ViewMut`] |
/// | a pointer that may be null | [`Null`], or an `Option` of the above |
/// | `local T*` | [`Local`] |
/// | an image or a pipe | `&` or `&mut` to it |
/// | `sampler_t`, `queue_t` | `&` to a sampler or a [`DeviceQueue`] |
///
/// For a generic [`DeviceSlice`], pass `memory.as_view()`, or `as_view_mut()`.
///
/// `Form` is inferred. It only keeps the impls for `Option` and `Arc` apart from the one for every
/// `Pod` type. To take those two in a function of your own, give it a parameter `F`, and ask for
/// `impl KernelArg<F>` or `impl KernelArgs<F>`.
///
/// A view of SVM or USM must start where its parameter's type may: for a `float4*`, at a multiple
/// of 16 bytes.
///
/// A wrapper of your own can be an argument too:
///
/// ```
/// # use cl::{Arg, Buffer, KernelArg};
/// struct Matrix(Buffer<f32>);
///
/// impl KernelArg for &Matrix {
///     fn as_arg(&self) -> Arg<'_> {
///         Arg::reading(&self.0)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument",
    label = "not a kernel argument",
    note = "a kernel takes numbers, vectors and `Pod` structs by value, and device memory by `&` or `&mut`",
    note = "host data has to be uploaded first, and a `bool` passed as an integer",
    note = "for a generic `DeviceSlice` pass `.as_view()` or `.as_view_mut()`",
    note = "an `Option` or an `&Arc` needs `ArgList::push`, or a bound of the form `KernelArg<F>` or `KernelArgs<F>`"
)]
pub trait KernelArg<Form = ()> {
    /// The argument, as a launch checks and sets it.
    fn as_arg(&self) -> Arg<'_>;
}

/// A [`KernelArg`] with its type erased.
#[derive(Clone, Copy)]
pub struct Arg<'a>(pub(super) Value<'a>);

/// The kinds of argument. `writes` means that it was passed as `&mut`.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Bytes(&'a [u8], &'static Element),
    Memory { span: Span<'a>, writes: bool, element: &'static Element },
    Null,
    Local { len: usize, element: &'static Element },
    Image { allocation: &'a Arc<Allocation>, writes: bool, c_type: &'static str },
    Pipe { allocation: &'a Arc<Allocation>, element: &'static Element },
    Sampler(&'a Arc<Opaque>),
    DeviceQueue(&'a Arc<Opaque>),
}

impl<'a> Arg<'a> {
    /// A number, vector or struct.
    #[inline]
    #[must_use]
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(Value::Bytes(bytemuck::bytes_of(value), Element::of::<T>()))
    }

    /// Memory that the kernel reads.
    #[inline]
    #[must_use]
    pub fn reading<S: DeviceSlice>(memory: &'a S) -> Self {
        Self::memory::<S::Element>(memory.as_view().span, false)
    }

    /// Memory that the kernel may write. It takes `&&mut`, as [`KernelArg::as_arg`] has it.
    #[inline]
    #[must_use]
    pub fn writing<S: DeviceSliceMut>(memory: &'a &mut S) -> Self {
        Self::memory::<S::Element>(memory.as_view().span, true)
    }

    /// Widens a view to the whole buffer or allocation that it is part of, and tells at which byte
    /// of that the view starts. Any other argument stays as it is, with 0.
    ///
    /// A kernel that takes both works on a view that starts anywhere, since it needs no sub-buffer.
    /// Its bounds are still the view's.
    ///
    /// ```
    /// # use cl::{Arg, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let source = "kernel void clear(global int *x, uint start) { x[start + get_global_id(0)] = 0; }";
    /// let clear = queue.context().build(source)?.kernel("clear")?;
    /// let mut x = queue.upload(&[1, 2, 3, 4])?;
    /// let middle = &mut x.slice_mut(1..3)?;
    /// let (whole, offset) = Arg::writing(&middle).whole_and_offset();
    /// // SAFETY: one work-item for each element of `middle`.
    /// unsafe { queue.launch(&clear, middle.len(), (whole, (offset / size_of::<i32>()) as u32))? };
    /// assert_eq!(queue.download(&x)?, [1, 0, 0, 4]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[inline]
    #[must_use]
    pub fn whole_and_offset(mut self) -> (Self, usize) {
        let Value::Memory { span, .. } = &mut self.0 else { return (self, 0) };
        let offset = std::mem::replace(span, span.allocation.whole()).offset;
        (self, offset)
    }

    #[inline]
    fn memory<T: 'static>(span: Span<'a>, writes: bool) -> Self {
        Self(Value::Memory { span, writes, element: Element::of::<T>() })
    }
}

/// Says what was passed, for an error.
impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Bytes(_, element) => write!(f, "a value of type {element}"),
            Value::Memory { span, element, .. } => {
                write!(f, "{} of {element}", span.address().kind())
            }
            Value::Null => f.write_str("`Null`"),
            Value::Local { element, .. } => write!(f, "local memory of {element}"),
            Value::Image { c_type, .. } => write!(f, "an image of the kind `{c_type}`"),
            Value::Pipe { element, .. } => write!(f, "a pipe of {element}"),
            Value::Sampler(_) => f.write_str("a sampler"),
            Value::DeviceQueue(_) => f.write_str("a device queue"),
        }
    }
}

/// The Rust type of a value, or of memory's elements, for checking against a parameter.
pub(super) struct Element {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
    pub(super) size: usize,
}

impl Element {
    #[inline]
    fn of<T: 'static>() -> &'static Self {
        const { &Self { id: TypeId::of::<T>, name: type_name::<T>, size: size_of::<T>() } }
    }

    pub(super) fn builtin(&self) -> Option<Builtin> {
        builtin_of((self.id)())
    }

    /// What it is made of, if it is an array of numbers or vectors.
    pub(super) fn scalar_of_array(&self) -> Option<Scalar> {
        Scalar::of_array((self.name)())
    }

    /// Whether it is a number of any kind, such as an atomic, a vector, or an array of those.
    pub(super) fn is_plain_numbers(&self) -> bool {
        let is_standard = (self.name)().trim_start_matches("[").starts_with("core::");
        is_standard || self.builtin().is_some() || self.scalar_of_array().is_some()
    }

    pub(super) fn is_array(&self) -> bool {
        (self.name)().starts_with("[")
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.builtin() {
            Some(builtin) if builtin.lanes > 1 => write!(f, "`{}`", builtin.rust_name()),
            Some(_) => write!(f, "`{}`", (self.name)()),
            None => write!(f, "`{}` ({} bytes)", (self.name)(), self.size),
        }
    }
}

/// A null pointer, for a `global` or `constant` parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Null;

/// Memory for a `local T*` parameter, which each work-group gets afresh.
///
/// ```
/// let tile = cl::Local::<f32>::new(16 * 16);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local<T>(usize, PhantomData<fn() -> T>);

impl<T> Local<T> {
    /// Room for `len` elements.
    #[must_use]
    pub const fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> KernelArg for T {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::value(self)
    }
}

impl KernelArg for Null {
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Null)
    }
}

/// `None` is a null pointer.
impl<A: KernelArg<F>, F> KernelArg<Option<F>> for Option<A> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        self.as_ref().map_or(Arg(Value::Null), A::as_arg)
    }
}

impl<S: DeviceSlice> KernelArg<Arc<()>> for &Arc<S> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::reading::<S>(self)
    }
}

impl<T: 'static> KernelArg for Local<T> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Local { len: self.0, element: Element::of::<T>() })
    }
}

impl KernelArg for Arg<'_> {
    fn as_arg(&self) -> Arg<'_> {
        *self
    }
}

impl<T: Copy + 'static> KernelArg for View<'_, T> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::reading(self)
    }
}

impl<T: Copy + 'static> KernelArg for &View<'_, T> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::reading(*self)
    }
}

impl<T: 'static> KernelArg for ViewMut<'_, T> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::memory::<T>(self.span, true)
    }
}

impl<P> KernelArg for &Image<P> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Image { allocation: &self.allocation, writes: false, c_type: self.c_type() })
    }
}

impl<P> KernelArg for &mut Image<P> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Image { allocation: &self.allocation, writes: true, c_type: self.c_type() })
    }
}

impl<T: 'static> KernelArg for &Pipe<T> {
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Pipe { allocation: &self.allocation, element: Element::of::<T>() })
    }
}

impl<T: 'static> KernelArg for &mut Pipe<T> {
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Pipe { allocation: &self.allocation, element: Element::of::<T>() })
    }
}

impl KernelArg for &Sampler {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::Sampler(&self.0))
    }
}

impl KernelArg for &DeviceQueue {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg(Value::DeviceQueue(&self.queue))
    }
}

/// Makes `&` and `&mut` to a [`DeviceSliceMut`] kernel arguments, and a `&mut` or an `Arc` of it a
/// [`DeviceSlice`]. Blanket impls would overlap those of users' wrappers, and hide their methods.
macro_rules! memory_args {
    (@slice $pointer:ty) => {
        impl<T: Copy + 'static> $crate::objects::DeviceSlice for $pointer {
            type Element = T;

            #[inline]
            fn as_view(&self) -> $crate::objects::View<'_, T> {
                (**self).as_view()
            }
        }
    };
    ($type:ty) => {
        impl<T: Copy + 'static> $crate::objects::KernelArg for &$type {
            #[inline]
            fn as_arg(&self) -> $crate::objects::Arg<'_> {
                $crate::objects::Arg::reading(*self)
            }
        }

        impl<T: Copy + 'static> $crate::objects::KernelArg for &mut $type {
            #[inline]
            fn as_arg(&self) -> $crate::objects::Arg<'_> {
                $crate::objects::Arg::writing(self)
            }
        }

        impl<T: Copy + 'static> $crate::objects::KernelArg for &&mut $type {
            #[inline]
            fn as_arg(&self) -> $crate::objects::Arg<'_> {
                $crate::objects::Arg::reading(&***self)
            }
        }

        $crate::objects::lone_args!([T: Copy + 'static] &$type, &mut $type);
        $crate::objects::memory_args!(@slice &mut $type);
        $crate::objects::memory_args!(@slice std::sync::Arc<$type>);
    };
}
pub(crate) use memory_args;

memory_args!(Buffer<T>);
memory_args!(ViewMut<'_, T>);
