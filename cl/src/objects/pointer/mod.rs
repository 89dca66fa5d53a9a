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
            memory: $crate::objects::PointerMemory,
            element: std::marker::PhantomData<fn(T) -> T>,
        }

        impl<T: $crate::base::Pod> $name<T> {
            /// Starts an allocation with options, such as an alignment.
            pub fn builder(queue: &$crate::objects::Queue) -> $crate::objects::AllocationBuilder<'_, Self> {
                $crate::objects::AllocationBuilder::new(queue, |request| $allocate(request).map(Self::new))
            }

            /// Allocates `len` elements that hold whatever was there before.
            ///
            /// # Safety
            /// No element is read before it has been written.
            pub unsafe fn uninit(queue: &$crate::objects::Queue, len: usize) -> $crate::base::Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Self::builder(queue).uninit(len) }
            }

            fn new(memory: $crate::objects::PointerMemory) -> Self {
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
            pub fn context(&self) -> &$crate::objects::Context {
                &self.memory.context
            }

            /// The first element's address, to store in memory that kernels read.
            #[must_use]
            pub fn device_ptr(&self) -> $crate::objects::DevicePtr<T> {
                $crate::objects::DevicePtr::from_addr(self.as_raw().expose_provenance())
            }

            /// The C pointer, which is valid while `self` lives. Commands that use it are ordered
            /// with this crate's only inside [`cmd::foreign`](crate::cmd::foreign).
            #[must_use]
            pub fn as_raw(&self) -> *mut T {
                self.memory.allocation.address.pointer().cast()
            }
        }

        impl<T: Copy + 'static> $crate::objects::DeviceSlice for $name<T> {
            type Element = T;

            #[inline]
            fn as_view(&self) -> $crate::objects::View<'_, T> {
                $crate::objects::View::new(self.memory.span())
            }
        }

        impl<T: Copy + 'static> $crate::objects::DeviceSliceMut for $name<T> {
            #[inline]
            fn as_view_mut(&mut self) -> $crate::objects::ViewMut<'_, T> {
                $crate::objects::ViewMut::new(self.memory.span())
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.memory.span().describe::<T>(stringify!($name), f)
            }
        }

        $crate::objects::memory_args!($name<T>);
    };
}

/// Gives host views to the types of [`pointer_memory`] that the host reaches in place.
macro_rules! host_views {
    ($($name:ident),*) => {$(
        impl<T> $name<T> {
            /// Waits for the commands that write this memory, and gives its elements.
            pub fn host(&self) -> $crate::base::Result<$crate::objects::HostGuard<'_, T>> {
                // SAFETY: the host reaches this kind in place, it is initialised, and `T` is `Pod`.
                unsafe { $crate::objects::HostGuard::new(self.memory.span(), $crate::runtime::ViewKind::Read) }
            }

            /// Waits for every command that uses this memory, and gives its elements to change.
            pub fn host_mut(&mut self) -> $crate::base::Result<$crate::objects::HostGuardMut<'_, T>> {
                // SAFETY: as in `host`.
                unsafe { $crate::objects::HostGuardMut::new(self.memory.span()) }
            }
        }
    )*};
}

pub(crate) use {host_views, pointer_memory};
