//! Addresses that are stored in memory, for kernels to follow.

use std::{
    hash::{Hash, Hasher},
    marker::PhantomData,
};

use bytemuck::{Pod, Zeroable};

use crate::{
    base::{ErrorCode, ErrorKind, Extension, Result, always_copy, bail, debug_as, sys},
    device::Device,
    driver::Requirement,
    objects::{Buffer, BufferBuilder},
};

/// A `global T*` as plain data, for the links of lists, trees and tables.
///
/// It owns and borrows nothing, and the host cannot follow it. A launch lists the memory that its
/// kernel reaches this way with [`Launch::indirect`](crate::cmd::Launch::indirect).
///
/// ```
/// # let queue = cl::Queue::auto()?;
/// let values = cl::svm::CoarseSvm::upload(&queue, &[10, 20, 30])?;
/// let first = values.device_ptr();
/// let table = queue.upload(&[first.wrapping_add(2), cl::memory::DevicePtr::NULL])?;
/// assert_eq!(queue.download(&table)?[0].index_from(first), Some(2));
/// # Ok::<(), cl::Error>(())
/// ```
#[repr(transparent)]
pub struct DevicePtr<T>(usize, PhantomData<fn() -> T>);

impl<T> DevicePtr<T> {
    /// The null pointer, which is also all zeros.
    pub const NULL: Self = Self::from_addr(0);

    /// The pointer with this address.
    #[must_use]
    pub const fn from_addr(address: usize) -> Self {
        Self(address, PhantomData)
    }

    /// The address as a number.
    #[must_use]
    pub const fn addr(self) -> usize {
        self.0
    }

    /// Whether this is [`NULL`](Self::NULL).
    #[must_use]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The pointer `count` elements further on.
    #[must_use]
    pub const fn wrapping_add(self, count: usize) -> Self {
        Self::from_addr(self.0.wrapping_add(count.wrapping_mul(size_of::<T>())))
    }

    /// How many elements this lies after `first`, if that is a whole number. The host follows a
    /// link by using it as an index.
    #[must_use]
    pub fn index_from(self, first: Self) -> Option<usize> {
        let bytes = self.0.checked_sub(first.0)?;
        (bytes.checked_rem(size_of::<T>())? == 0).then(|| bytes / size_of::<T>())
    }

    /// The same address, as a pointer to another type.
    #[must_use]
    pub const fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr::from_addr(self.0)
    }
}

const DEVICE_ADDRESS: Requirement =
    Requirement::extension("a buffer's address", &[Extension::EXT_BUFFER_DEVICE_ADDRESS]);

impl<T> BufferBuilder<'_, T> {
    /// Fixes the buffer's address, for [`Buffer::device_ptr`]. Needs
    /// `cl_ext_buffer_device_address`.
    #[doc(alias = "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")]
    pub fn addressable(mut self) -> Self {
        let property = [sys::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, sys::CL_TRUE.into()];
        self.options.add_properties(&property, DEVICE_ADDRESS);
        self
    }
}

impl<T> Buffer<T> {
    /// The first element's address on `device`, to store in memory that kernels read. The buffer
    /// was made [`addressable`](BufferBuilder::addressable).
    pub fn device_ptr(&self, device: &Device) -> Result<DevicePtr<T>> {
        let context = self.context();
        context.check_device(device)?;
        context.support().require(&DEVICE_ADDRESS)?;
        let is_as_wide = device.limits().address_bits == usize::BITS;
        device.support().require_feature(is_as_wide, "pointers as wide as the host's")?;
        let addresses = self.device_address_ext().map_err(|error| match error.code() {
            Some(ErrorCode::INVALID_OPERATION) => {
                error.explain(ErrorKind::InvalidInput, "the buffer was not made `addressable()`")
            }
            _ => error,
        })?;
        let mut each = context.devices().iter().zip(addresses);
        match each.find(|(other, _)| *other == device) {
            Some((_, address)) => Ok(DevicePtr::from_addr(address as usize)),
            None => bail!(Driver, "the driver gave this device no address"),
        }
    }
}

// SAFETY: it is a `usize`.
unsafe impl<T> Zeroable for DevicePtr<T> {}
// SAFETY: it is a `usize`, and safe code cannot follow it.
unsafe impl<T: 'static> Pod for DevicePtr<T> {}

always_copy!(DevicePtr<T>);

impl<T> Default for DevicePtr<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> Hash for DevicePtr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

debug_as!(DevicePtr<T>, |pointer| (format_args!("{:#x}", pointer.0)));
