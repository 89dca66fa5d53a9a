//! Samplers.

use std::sync::Arc;

use crate::{
    base::{
        Result, bail,
        enums::{AddressingMode, FilterMode},
        sys,
    },
    device::Quirk,
    driver::{self, Raw, eq_by_handle, library, take_over},
    objects::{Context, Opaque},
    runtime::Owned,
};

/// How a kernel reads an image between its pixels and past its edges. Clones are the same sampler.
///
/// ```
/// # use cl::{prelude::*, enums::{AddressingMode, FilterMode}};
/// # let context = Context::new(&Device::auto()?)?;
/// let sampler = context.sampler(AddressingMode::CLAMP_TO_EDGE, FilterMode::LINEAR)?;
/// assert!(!sampler.normalized_coords()?);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_sampler")]
#[doc(alias = "clReleaseSampler")]
#[derive(Clone, Debug)]
pub struct Sampler(pub(crate) Arc<Opaque>);

/// Making samplers.
impl Context {
    /// Makes a sampler whose coordinates count pixels.
    #[doc(alias = "clCreateSampler")]
    #[doc(alias = "clCreateSamplerWithProperties")]
    #[inline]
    pub fn sampler(&self, addressing: AddressingMode, filter: FilterMode) -> Result<Sampler> {
        if matches!(addressing, AddressingMode::REPEAT | AddressingMode::MIRRORED_REPEAT) {
            bail!(
                InvalidInput,
                "{addressing} needs coordinates from 0 to 1; use `normalized_sampler`"
            );
        }
        Sampler::new(self, false, addressing, filter)
    }

    /// Makes a sampler whose coordinates go from 0 to 1 across the image.
    #[inline]
    pub fn normalized_sampler(
        &self,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Sampler> {
        Sampler::new(self, true, addressing, filter)
    }
}

impl Sampler {
    #[inline]
    fn new(
        context: &Context,
        normalized: bool,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        context.require_images()?;
        if addressing.name().is_none() || filter.name().is_none() {
            bail!(
                InvalidInput,
                "no sampler has the addressing {addressing} and the filter {filter}"
            );
        }
        let (normalized, addressing, filter) = (normalized.into(), addressing.raw(), filter.raw());
        let properties = [
            sys::CL_SAMPLER_NORMALIZED_COORDS,
            normalized,
            sys::CL_SAMPLER_ADDRESSING_MODE,
            addressing,
            sys::CL_SAMPLER_FILTER_MODE,
            filter,
            0,
        ]
        .map(sys::cl_sampler_properties::from);
        let raw = Raw(context.raw());
        let takes_list = context.support().meets(&driver::CREATE_SAMPLER_WITH_PROPERTIES);
        // SAFETY: the list ends in zero, and its call is checked for.
        let handle = unsafe {
            Owned::create(context.state(), move || match takes_list {
                true => driver::create_sampler_with_properties(raw.get(), properties.as_ptr()),
                false => driver::create_sampler(raw.get(), normalized != 0, addressing, filter),
            })
        }?;
        Ok(Self::of(handle))
    }

    #[inline]
    fn of(handle: Owned<sys::_cl_sampler>) -> Self {
        let outlives_launches = handle.context().has(Quirk::DOES_NOT_RETAIN_SAMPLERS);
        Self(Opaque::new(handle, outlives_launches))
    }

    /// The sampler's context.
    #[doc(alias = "CL_SAMPLER_CONTEXT")]
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The handle. It stays valid while this sampler lives.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_sampler {
        self.raw()
    }

    /// Takes over the caller's reference to a sampler. On an error the caller keeps it.
    ///
    /// # Safety
    /// `raw` is a valid sampler from the loaded library, and the caller owns a reference to it.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_sampler) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a sampler with its present owner.
    ///
    /// # Safety
    /// `raw` is a valid sampler from the loaded library.
    #[doc(alias = "clRetainSampler")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_sampler) -> Result<Self> {
        library::load()?;
        // SAFETY: the caller promises a valid handle, and the query gives its context.
        unsafe {
            let context: Context = driver::get_sampler_info(raw, sys::CL_SAMPLER_CONTEXT)?;
            Owned::retain(raw, context.state()).map(Self::of)
        }
    }

    pub(crate) fn raw(&self) -> sys::cl_sampler {
        self.0.raw()
    }
}

eq_by_handle!(Sampler);
