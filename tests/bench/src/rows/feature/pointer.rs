//! The others' coarse SVM and device USM.

use std::{
    ffi::c_void,
    mem,
    ptr::{self, null, null_mut},
};

use anyhow::{Result, bail, ensure};
use cl::sys::*;
use opencl3::{
    error_codes::ClError,
    kernel::Kernel,
    memory::{svm_alloc, svm_free},
};

use super::{FILL, NUMBERS, Operation, Pair, Size};
use crate::sides::{Direct, Opencl3, Owned, Side, Sides, call, create};

const PATTERN: &u32 = &FILL;

/// The kernel `combine`, whose pointers are set at its first launch.
struct Combine {
    kernel: Owned<cl_kernel>,
    is_set: bool,
}

impl Combine {
    fn new(side: &Direct) -> Result<Self> {
        Ok(Self { kernel: side.kernel("combine")?, is_set: false })
    }

    /// # Safety
    ///
    /// `set_pointer` is the function for this memory, which has an element for each item.
    unsafe fn launch(
        &mut self,
        side: &Direct,
        set_pointer: Option<clSetKernelArgSVMPointer_fn>,
        [from, to]: [*mut c_void; 2],
        items: usize,
    ) -> Result<()> {
        let kernel = self.kernel.0;
        // SAFETY: the caller's promise.
        unsafe {
            if !mem::replace(&mut self.is_set, true) {
                for (index, pointer) in (0..).zip([to, from, from]) {
                    let status = set_pointer.map(|set| set(kernel, index, pointer));
                    ensure!(status == Some(0), "setting a pointer gave {status:?}");
                }
                for (index, number) in (3..).zip(&NUMBERS) {
                    call!(
                        side.core,
                        clSetKernelArg(kernel, index, 4, ptr::from_ref(number).cast())
                    );
                }
            }
            call!(
                side.core,
                clEnqueueNDRangeKernel(
                    side.queue.0,
                    kernel,
                    1,
                    null(),
                    &items,
                    null(),
                    0,
                    null(),
                    null_mut()
                )
            );
        }
        Ok(())
    }
}

pub struct SvmOfC<'a>(&'a Direct, [*mut c_void; 2], Combine);

impl<'a> SvmOfC<'a> {
    pub fn new(side: &'a Direct, [width, height]: Size) -> Result<Self> {
        let (combine, bytes) = (Combine::new(side)?, width * height * 4);
        // SAFETY: the context is alive.
        let memories =
            [(); 2].map(|()| unsafe { clSVMAlloc(side.context.0, CL_MEM_READ_WRITE, bytes, 0) });
        ensure!(!memories.contains(&null_mut()), "clSVMAlloc gave null");
        Ok(Self(side, memories, combine))
    }
}

impl Drop for SvmOfC<'_> {
    fn drop(&mut self) {
        _ = self.0.finish();
        for memory in self.1 {
            // SAFETY: nothing uses it any more.
            unsafe { clSVMFree(self.0.context.0, memory) };
        }
    }
}

impl Pair for SvmOfC<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let (side, [from, to], items) = (self.0, self.1, host.len());
        let (core, queue, size, host) =
            (side.core, side.queue.0, items * 4, host.as_mut_ptr().cast());
        let copy = |blocks, to, from| {
            // SAFETY: each memory has that size, and a copy with the host blocks.
            unsafe {
                call!(
                    core,
                    clEnqueueSVMMemcpy(queue, blocks, to, from, size, 0, null(), null_mut())
                )
            };
            Ok(())
        };
        // SAFETY: each memory has an element for each item, and is mapped while the host writes.
        unsafe {
            match operation {
                Operation::Launch => {
                    self.2.launch(side, core.clSetKernelArgSVMPointer, self.1, items)?
                }
                Operation::Fill => call!(
                    core,
                    clEnqueueSVMMemFill(
                        queue,
                        to,
                        ptr::from_ref(PATTERN).cast(),
                        4,
                        size,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Operation::Copy => copy(CL_FALSE, to, from)?,
                Operation::Write => copy(CL_TRUE, to, host)?,
                Operation::Read => return copy(CL_TRUE, host, to),
                Operation::Map => {
                    call!(
                        core,
                        clEnqueueSVMMap(
                            queue,
                            CL_TRUE,
                            CL_MAP_READ | CL_MAP_WRITE,
                            to,
                            size,
                            0,
                            null(),
                            null_mut()
                        )
                    );
                    to.cast::<u32>().add(items - 1).write(FILL);
                    call!(core, clEnqueueSVMUnmap(queue, to, 0, null(), null_mut()));
                }
            }
        }
        side.finish()
    }
}

pub struct UsmOfC<'a>(&'a Direct, [*mut c_void; 2], Combine, ExtensionFunctions);

impl<'a> UsmOfC<'a> {
    pub fn new(sides: &'a Sides, [width, height]: Size) -> Result<Self> {
        let (side, device, bytes) = (&sides.c, sides.device.as_raw(), width * height * 4);
        let offered = |name: &str| name == "cl_intel_unified_shared_memory";
        // SAFETY: the row is skipped where the extension is not offered.
        let usm = unsafe { ExtensionFunctions::load(sides.device.platform().as_raw(), &offered) };
        let allocate = || {
            // SAFETY: the device is the context's.
            Ok(unsafe {
                create!(usm, clDeviceMemAllocINTEL(side.context.0, device, null(), bytes, 0))
            })
        };
        Ok(Self(side, [allocate()?, allocate()?], Combine::new(side)?, usm))
    }
}

impl Drop for UsmOfC<'_> {
    fn drop(&mut self) {
        for memory in self.1 {
            // SAFETY: this free waits for the memory's commands.
            _ = self.3.clMemBlockingFreeINTEL.map(|free| unsafe { free(self.0.context.0, memory) });
        }
    }
}

impl Pair for UsmOfC<'_> {
    fn swap(&mut self) {
        self.1.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let (side, [from, to], items) = (self.0, self.1, host.len());
        let (usm, queue, size, host) = (&self.3, side.queue.0, items * 4, host.as_mut_ptr().cast());
        let copy = |blocks, to, from| {
            // SAFETY: each memory has that size, and a copy with the host blocks.
            unsafe {
                call!(
                    usm,
                    clEnqueueMemcpyINTEL(queue, blocks, to, from, size, 0, null(), null_mut())
                )
            };
            Ok(())
        };
        // SAFETY: each memory has an element for each item.
        unsafe {
            match operation {
                Operation::Launch => {
                    self.2.launch(side, usm.clSetKernelArgMemPointerINTEL, self.1, items)?
                }
                Operation::Fill => call!(
                    usm,
                    clEnqueueMemFillINTEL(
                        queue,
                        to,
                        ptr::from_ref(PATTERN).cast(),
                        4,
                        size,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Operation::Copy => copy(CL_FALSE, to, from)?,
                Operation::Write => copy(CL_TRUE, to, host)?,
                Operation::Read => return copy(CL_TRUE, host, to),
                Operation::Map => bail!("device USM cannot be mapped"),
            }
        }
        side.finish()
    }
}

/// Not `SvmVec`, which picks the grain itself: on PoCL that is system SVM, whose fill crashes.
pub struct SvmOfOpencl3<'a> {
    side: &'a Opencl3,
    memories: [*mut c_void; 2],
    kernel: Kernel,
    is_set: bool,
}

impl<'a> SvmOfOpencl3<'a> {
    pub fn new(side: &'a Opencl3, [width, height]: Size) -> Result<Self> {
        let (context, bytes) = (side.context.get(), width * height * 4);
        // SAFETY: the context is alive.
        let allocate =
            || unsafe { svm_alloc(context, CL_MEM_READ_WRITE, bytes, 0) }.map_err(ClError);
        let kernel = side.kernel("combine")?;
        Ok(Self { side, memories: [allocate()?, allocate()?], kernel, is_set: false })
    }
}

impl Drop for SvmOfOpencl3<'_> {
    fn drop(&mut self) {
        _ = self.side.finish();
        for memory in self.memories {
            // SAFETY: nothing uses it any more.
            _ = unsafe { svm_free(self.side.context.get(), memory) };
        }
    }
}

impl Pair for SvmOfOpencl3<'_> {
    fn swap(&mut self) {
        self.memories.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self { side, memories, kernel, is_set } = self;
        let [from, to] = *memories;
        let (queue, items, host) = (&side.queue, host.len(), host.as_mut_ptr().cast());
        // SAFETY: each memory has an element for each item. The host writes only to memory that is
        // mapped, and a copy with the host blocks.
        unsafe {
            let copy = |blocks, to, from| {
                queue.enqueue_svm_mem_cpy(blocks, to, from, items * 4, &[]).map(drop)
            };
            match operation {
                Operation::Launch => {
                    if !mem::replace(is_set, true) {
                        (0..)
                            .zip([to, from, from])
                            .try_for_each(|(i, pointer)| kernel.set_arg_svm_pointer(i, pointer))?;
                        (3..)
                            .zip(&NUMBERS)
                            .try_for_each(|(i, number)| kernel.set_arg(i, number))?;
                    }
                    queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &items, null(), &[])?;
                }
                Operation::Fill => drop(queue.enqueue_svm_mem_fill(to, &[FILL], items * 4, &[])?),
                Operation::Copy => copy(CL_FALSE, to, from)?,
                Operation::Write => copy(CL_TRUE, to, host)?,
                Operation::Read => return Ok(copy(CL_TRUE, host, to)?),
                Operation::Map => {
                    let target = &mut *ptr::slice_from_raw_parts_mut(to.cast::<u32>(), items);
                    queue.enqueue_svm_map(CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, target, &[])?;
                    target[items - 1] = FILL;
                    queue.enqueue_svm_unmap(target, &[])?;
                }
            }
        }
        side.finish()
    }
}
