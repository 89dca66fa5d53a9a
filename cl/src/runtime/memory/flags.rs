//! What kernels and the host may do with memory.

use super::Allocation;
use crate::base::{
    Error, ErrorKind, Result, bail,
    sys::{self, cl_mem_flags},
};

/// What kernels may do with a buffer or an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KernelAccess {
    /// Read and write.
    #[default]
    ReadWrite,
    /// Only read. Passing it to a kernel as `&mut` is an error.
    ReadOnly,
    /// Only write.
    WriteOnly,
}

/// What the host may do with a buffer or an image, by reads, writes and maps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HostAccess {
    /// Read and write.
    #[default]
    ReadWrite,
    /// Only read.
    ReadOnly,
    /// Only write.
    WriteOnly,
    /// Neither.
    None,
}

impl KernelAccess {
    pub(crate) fn flags(self) -> cl_mem_flags {
        match self {
            Self::ReadWrite => sys::CL_MEM_READ_WRITE,
            Self::ReadOnly => sys::CL_MEM_READ_ONLY,
            Self::WriteOnly => sys::CL_MEM_WRITE_ONLY,
        }
    }
}

impl HostAccess {
    pub(crate) fn flags(self) -> cl_mem_flags {
        match self {
            Self::ReadWrite => 0,
            Self::ReadOnly => sys::CL_MEM_HOST_READ_ONLY,
            Self::WriteOnly => sys::CL_MEM_HOST_WRITE_ONLY,
            Self::None => sys::CL_MEM_HOST_NO_ACCESS,
        }
    }
}

impl Allocation {
    /// Refuses a kernel's use that [`KernelAccess`] forbids. Drivers do not, and it is undefined.
    #[inline]
    pub(crate) fn check_kernel_access(&self, by_mut: bool, only_reads: bool) -> Result<()> {
        let problem = if self.flags & sys::CL_MEM_READ_ONLY != 0 && by_mut {
            "it was made with `KernelAccess::ReadOnly`, so pass it as `&`, not `&mut`"
        } else if self.flags & sys::CL_MEM_WRITE_ONLY != 0 && only_reads {
            "the kernel reads it, but it was made with `KernelAccess::WriteOnly`"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Access, problem))
    }

    /// Checks that the host may read this memory, or write it.
    pub(crate) fn check_host_access(&self, writes: bool) -> Result<()> {
        let (forbidding, verb, access) = match writes {
            true => (sys::CL_MEM_HOST_READ_ONLY, "write", "ReadOnly"),
            false => (sys::CL_MEM_HOST_WRITE_ONLY, "read", "WriteOnly"),
        };
        if self.flags & (forbidding | sys::CL_MEM_HOST_NO_ACCESS) == 0 {
            return Ok(());
        }
        let access = if self.flags & forbidding == 0 { "None" } else { access };
        bail!(Access, "the host cannot {verb} memory made with `HostAccess::{access}`")
    }
}
