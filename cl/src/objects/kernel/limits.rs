//! What a device can give one kernel: local memory, constant memory and sub-groups.

use super::{Arg, Kernel, arg::Value, work_size::KernelLimits};
use crate::{
    base::{
        Error, ErrorCode, ErrorKind, NdRange, Result, Version, bail,
        enums::KernelArgAddressQualifier as AddressSpace, saturating_product, sys,
    },
    device::Device,
};

impl Kernel {
    /// Checks that `device` can run this kernel over `range`, with `local_bytes` of local memory
    /// for its arguments. Gives `range` a local size if that cannot be left to the driver.
    #[inline(always)]
    pub(crate) fn check_launch(
        &self,
        device: &Device,
        range: &mut NdRange,
        local_bytes: usize,
    ) -> Result<()> {
        let limits = self.limits(device)?;
        if limits.own_local_bytes.saturating_add(local_bytes as u64) > device.limits().local_mem {
            return Err(self.too_much_local_memory(limits, local_bytes));
        }
        let checked = limits.complete_and_check(range, &self.program);
        checked.map_err(|why| self.cannot_run(ErrorKind::WorkSize, why))
    }

    /// Adds the likely cause to a driver's refusal of a launch. These limits are not checked first,
    /// since some drivers run launches that are past what they report.
    #[cold]
    pub(crate) fn explain_refusal(
        &self,
        device: &Device,
        range: &NdRange,
        args: &[Arg<'_>],
        error: Error,
    ) -> Error {
        let about_groups = || {
            let why = self.limits(device).ok()?.explain_refusal(range)?;
            Some((ErrorKind::WorkSize, why))
        };
        let about_constants =
            || Some((ErrorKind::OutOfMemory, self.too_much_constant_memory(device, args)?));
        let cause = match error.code() {
            Some(ErrorCode::INVALID_WORK_GROUP_SIZE) => about_groups(),
            Some(ErrorCode::OUT_OF_RESOURCES) => about_constants().or_else(about_groups),
            _ => None,
        };
        match cause {
            Some((kind, why)) => error.explain(kind, self.cannot_run(kind, why)),
            None => error,
        }
    }

    #[cold]
    fn too_much_local_memory(&self, limits: &KernelLimits, local_bytes: usize) -> Error {
        let KernelLimits { device, own_local_bytes, .. } = limits;
        let why = format!(
            "it needs {local_bytes} bytes of local memory for arguments and {own_local_bytes} of \
             its own, and {device} has {}",
            device.limits().local_mem
        );
        self.cannot_run(ErrorKind::OutOfMemory, why)
    }

    /// Says so if the `constant` arguments together are past the device's limit.
    fn too_much_constant_memory(&self, device: &Device, args: &[Arg<'_>]) -> Option<String> {
        let (mut names, mut bytes) = (vec![], 0);
        for (arg, parameter) in args.iter().zip(self.parameters()) {
            if let (Value::Memory { span, .. }, AddressSpace::CONSTANT) =
                (arg.0, parameter.info.address)
            {
                names.push(parameter.argument_name());
                bytes += span.bytes as u64;
            }
        }
        let limit = device.max_constant_buffer_size().ok().filter(|&limit| bytes > limit)?;
        Some(format!(
            "it needs {bytes} bytes of constant memory for {}, and {device} has {limit}; \
             use `global const` instead",
            names.join(" and ")
        ))
    }

    /// Checks that the kernel is built for `device`. A driver would take any handle for its own.
    #[inline]
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        self.context().check_device(device)?;
        self.limits(device).map(drop)
    }

    /// `input` is a local size, a number of sub-groups, or empty.
    #[inline]
    pub(crate) fn check_sub_group_query(
        &self,
        device: &Device,
        name: sys::cl_kernel_sub_group_info,
        input: &[usize],
    ) -> Result<()> {
        self.check_device(device)?;
        let has_any = device.version() < Version::V2_1 || device.max_num_sub_groups()? > 0;
        device.support().require_feature(has_any, "sub-groups")?;
        let with_input = [
            sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
            sys::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
            sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT,
        ];
        let least = usize::from(with_input.contains(&name));
        // Drivers answer for sizes that no group can have.
        if !(least..=3).contains(&input.len())
            || !(1..=i32::MAX as usize).contains(&saturating_product(input))
        {
            bail!(
                WorkSize,
                "{input:?} is not the size of a group: it needs one to three numbers, whose product \
                 is from 1 to {}",
                i32::MAX
            );
        }
        Ok(())
    }

    #[inline]
    pub(super) fn limits(&self, device: &Device) -> Result<&KernelLimits> {
        let found = self.metadata().limits.iter().find(|limits| limits.device == *device);
        found.ok_or_else(|| {
            let why = format!("its program is not built for {device}");
            self.cannot_run(ErrorKind::WrongContext, why)
        })
    }

    #[cold]
    fn cannot_run(&self, kind: ErrorKind, why: String) -> Error {
        Error::new(kind, format!("the kernel {} cannot run: {why}", self.name()))
    }
}
