//! What SVM and USM have in common: memory that is known by a pointer, not by a handle.

mod block;
mod builder;
mod device_ptr;

pub(crate) use self::{
    block::{Block, PointerMemory},
    builder::Request,
};
pub use self::{builder::AllocationBuilder, device_ptr::DevicePtr};

/// Defines a typed owner of a [`PointerMemory`], which `$allocate` makes from a [`Request`].
macro_rules! pointer_memory {
    ($(#[$attribute:meta])* $name:ident, $allocate:expr) => {
        $(#[$attribute])*
        pub struct $name<T> {
            memory: $crate::pointer::PointerMemory,
            element: std::marker::PhantomData<fn(T) -> T>,
        }

        impl<T: $crate::Pod> $name<T> {
            /// Starts an allocation with options, such as an alignment.
            pub fn builder(queue: &$crate::Queue) -> $crate::memory::AllocationBuilder<'_, Self> {
                $crate::memory::AllocationBuilder::new(queue, |request| $allocate(request).map(Self::new))
            }

            /// Allocates a copy of `data`.
            pub fn upload(queue: &$crate::Queue, data: &[T]) -> $crate::Result<Self> {
                Self::builder(queue).upload(data)
            }

            /// Allocates `len` zeros.
            pub fn zeros(queue: &$crate::Queue, len: usize) -> $crate::Result<Self> {
                Self::builder(queue).zeros(len)
            }

            /// Allocates `len` copies of `value`.
            pub fn filled(queue: &$crate::Queue, value: T, len: usize) -> $crate::Result<Self> {
                Self::builder(queue).filled(value, len)
            }

            /// Allocates `len` elements that hold whatever was there before.
            ///
            /// # Safety
            /// No element is read before it has been written.
            pub unsafe fn uninit(queue: &$crate::Queue, len: usize) -> $crate::Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Self::builder(queue).uninit(len) }
            }

            fn new(memory: $crate::pointer::PointerMemory) -> Self {
                Self { memory, element: std::marker::PhantomData }
            }
        }

        impl<T> $name<T> {
            /// The number of elements.
            #[must_use]
            pub fn len(&self) -> usize {
                self.memory.span().len::<T>()
            }

            /// Whether there are no elements.
            #[must_use]
            pub fn is_empty(&self) -> bool {
                self.memory.span().bytes == 0
            }

            /// The context whose commands can use this memory.
            #[must_use]
            pub fn context(&self) -> &$crate::Context {
                &self.memory.allocation.context
            }

            /// The first element's address, to store in memory that kernels read.
            #[must_use]
            pub fn device_ptr(&self) -> $crate::memory::DevicePtr<T> {
                $crate::memory::DevicePtr::from_addr(self.as_raw().expose_provenance())
            }

            /// The C pointer, which is valid while `self` lives. Commands that use it are ordered
            /// with this crate's only inside [`cmd::foreign`](crate::cmd::foreign).
            #[must_use]
            pub fn as_raw(&self) -> *mut T {
                self.memory.block.pointer().cast()
            }
        }

        impl<T: Copy + 'static> $crate::DeviceSlice for $name<T> {
            type Element = T;

            #[inline]
            fn as_view(&self) -> $crate::View<'_, T> {
                $crate::View::new(self.memory.span())
            }
        }

        impl<T: Copy + 'static> $crate::DeviceSliceMut for $name<T> {
            #[inline]
            fn as_view_mut(&mut self) -> $crate::ViewMut<'_, T> {
                $crate::ViewMut::new(self.memory.span())
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.memory.span().describe::<T>(stringify!($name), f)
            }
        }

        $crate::kernel::memory_args!($name<T>);
    };
}

/// Gives host views to the types of [`pointer_memory`] that the host reaches in place.
macro_rules! host_views {
    ($($name:ident),*) => {$(
        impl<T> $name<T> {
            /// Waits for the commands that write this memory, and gives its elements.
            pub fn host(&self) -> $crate::Result<$crate::memory::HostGuard<'_, T>> {
                // SAFETY: the host reaches this kind in place, it is initialised, and `T` is `Pod`.
                unsafe { $crate::memory::HostGuard::new(self.memory.span(), $crate::memory::Viewing::Reads) }
            }

            /// Waits for every command that uses this memory, and gives its elements to change.
            pub fn host_mut(&mut self) -> $crate::Result<$crate::memory::HostGuardMut<'_, T>> {
                // SAFETY: as in `host`.
                unsafe { $crate::memory::HostGuardMut::new(self.memory.span()) }
            }
        }
    )*};
}

pub(crate) use {host_views, pointer_memory};
