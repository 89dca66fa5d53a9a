//! OpenCL C's vector types and `half`, with the device's size and alignment.
//!
//! A three-lane vector takes the room of four, so a `#[repr(C)]` struct of these types has the
//! layout that a kernel gives it.
//!
//! ```
//! use cl::types::{ClType, Float3};
//! let mut v = Float3::new([1.0, 2.0, 3.0]);
//! v[2] += v.x();
//! assert_eq!(v.to_array(), [1.0, 2.0, 4.0]);
//! assert_eq!((size_of::<Float3>(), Float3::NAME), (16, "float3"));
//! ```

mod builtin;
mod half;
#[cfg(feature = "macros")]
pub(crate) mod shared;
mod vector;

use std::any::TypeId;

use bytemuck::Pod;

pub(crate) use self::builtin::{Builtin, Scalar, builtin_of};
#[cfg(feature = "macros")]
pub use self::shared::declaration;
pub use self::{half::Half, vector::*};

/// A type with a name in OpenCL C, so that generic Rust can define a kernel's `T`.
///
/// Implement it for a struct that your source declares, or derive it with the feature `macros`.
///
/// ```
/// fn source<T: cl::ClType>() -> String {
///     format!("kernel void twice(global {} *x) {{ x[get_global_id(0)] *= 2; }}", T::NAME)
/// }
/// assert!(source::<u16>().contains("global ushort *x"));
/// ```
pub trait ClType: Pod {
    /// The type as a kernel's source spells it.
    const NAME: &'static str;

    /// Empty unless the trait is derived.
    #[cfg(feature = "macros")]
    #[doc(hidden)]
    const FIELDS: &'static [shared::Field] = &[];
}

/// Names the types of other crates, and Rust's own, that stand for a scalar or a vector.
macro_rules! aliases {
    ($($(#[$only:meta])? $type:ty: $name:expr,)*) => {
        $(
            $(#[$only])?
            impl ClType for $type {
                const NAME: &'static str = $name;
            }
        )*

        fn name_of_alias(id: TypeId) -> Option<&'static str> {
            let aliases = [$($(#[$only])? (TypeId::of::<$type>(), $name)),*];
            aliases.iter().find(|(known, _)| *known == id).map(|&(_, name)| name)
        }
    };
}

aliases! {
    isize: Scalar::ISIZE.name(),
    usize: Scalar::USIZE.name(),
    #[cfg(feature = "half")] ::half::f16: Half::NAME,
    #[cfg(feature = "num-complex")] num_complex::Complex<f32>: Float2::NAME,
    #[cfg(feature = "num-complex")] num_complex::Complex<f64>: Double2::NAME,
}
