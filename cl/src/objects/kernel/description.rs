//! What a kernel's source says of it. Some drivers drop this from a binary, so a program from the
//! binary cache has it saved.

use super::{Kernel, ParameterInfo};
use crate::{
    base::{
        Error, Result, Version,
        enums::{KernelArgAccessQualifier, KernelArgAddressQualifier},
        flags::KernelArgTypeQualifier,
        format_err, sys,
    },
    driver::{self, Requirement, info},
};

impl Kernel {
    /// The attributes in the kernel's declaration, such as `reqd_work_group_size(8,1,1)`.
    #[doc(alias = "CL_KERNEL_ATTRIBUTES")]
    pub fn attributes(&self) -> Result<String> {
        let needs = Requirement::version("CL_KERNEL_ATTRIBUTES", Version::V1_2);
        self.context().support().require(&needs)?;
        match self.program().saved_kernel(self.name()) {
            Some(saved) => Ok(saved.attributes.clone()),
            None => Ok(info::text(&self.info_bytes(sys::CL_KERNEL_ATTRIBUTES)?)),
        }
    }

    /// The name of the parameter at `index`, counting from 0.
    #[doc(alias = "CL_KERNEL_ARG_NAME")]
    #[inline]
    pub fn arg_name(&self, index: u32) -> Result<String> {
        Ok(self.parameter(index)?.name.clone())
    }

    /// A parameter's type, without qualifiers, such as `float4*`.
    #[doc(alias = "CL_KERNEL_ARG_TYPE_NAME")]
    #[inline]
    pub fn arg_type_name(&self, index: u32) -> Result<String> {
        Ok(self.parameter(index)?.type_name.clone())
    }

    /// A parameter's address space.
    #[doc(alias = "CL_KERNEL_ARG_ADDRESS_QUALIFIER")]
    #[inline]
    pub fn arg_address_qualifier(&self, index: u32) -> Result<KernelArgAddressQualifier> {
        Ok(self.parameter(index)?.address)
    }

    /// Whether a parameter that is an image or a pipe is read or written.
    #[doc(alias = "CL_KERNEL_ARG_ACCESS_QUALIFIER")]
    #[inline]
    pub fn arg_access_qualifier(&self, index: u32) -> Result<KernelArgAccessQualifier> {
        Ok(self.parameter(index)?.access)
    }

    /// Whether a parameter is `const`, `restrict`, `volatile` or a pipe.
    #[doc(alias = "CL_KERNEL_ARG_TYPE_QUALIFIER")]
    #[inline]
    pub fn arg_type_qualifier(&self, index: u32) -> Result<KernelArgTypeQualifier> {
        Ok(self.parameter(index)?.qualifiers)
    }

    #[inline]
    fn parameter(&self, index: u32) -> Result<&ParameterInfo> {
        const QUERY: Requirement = driver::GET_KERNEL_ARG_INFO;
        self.context().support().require(&QUERY.named("describing parameters"))?;
        let signature = &self.metadata().signature;
        if !signature.is_described {
            return Err(Error::driver(QUERY.what, sys::CL_KERNEL_ARG_INFO_NOT_AVAILABLE));
        }
        signature.parameters.get(index as usize).map(|parameter| &parameter.info).ok_or_else(|| {
            format_err!(OutOfBounds, "{signature} has no parameter at the index {index}")
        })
    }
}
