//! A program's kernels, each made once.

use std::{ffi::CString, sync::Arc};

use super::{Kernel, KernelObject, Metadata};
use crate::{
    base::{Error, ErrorCode, ErrorKind, Mutex, Result, rank, sys},
    driver::{self, Raw},
    objects::Program,
    runtime::Owned,
};

/// In the order of their names.
#[derive(Default)]
pub(crate) struct KernelCache(Mutex<Vec<Arc<KernelObject>>, { rank::KERNELS }>);

impl KernelCache {
    pub(crate) fn get(&self, program: &Program, name: &str) -> Result<Kernel> {
        let mut objects = self.0.lock();
        let at = objects.partition_point(|object| *object.metadata.signature.name < *name);
        if objects.get(at).is_none_or(|object| object.metadata.signature.name != name) {
            let handle = create_kernel(program, name)?;
            let metadata = Metadata::read(&handle, program, name)?;
            objects.insert(at, KernelObject::new(handle, metadata));
        }
        Ok(Kernel { object: Arc::clone(&objects[at]), program: program.clone() })
    }
}

/// Makes a new kernel object, with no arguments set.
pub(crate) fn create_kernel(program: &Program, name: &str) -> Result<Owned<sys::_cl_kernel>> {
    let Ok(c_name) = CString::new(name) else {
        return Err(Error::new(ErrorKind::NotFound, no_such_kernel(program, name)));
    };
    let raw = Raw(program.raw());
    // SAFETY: the program is valid, and the name is a C string.
    let made = unsafe {
        Owned::create(program.context().state(), move || {
            driver::create_kernel(raw.get(), c_name.as_ptr())
        })
    };
    match made {
        Err(error) if error.code() == Some(ErrorCode::INVALID_KERNEL_NAME) => {
            Err(error.explain(ErrorKind::NotFound, no_such_kernel(program, name)))
        }
        made => made,
    }
}

fn no_such_kernel(program: &Program, name: &str) -> String {
    let others = match program.kernel_names() {
        Ok(names) if names.is_empty() => " (it has none; is `kernel` missing?)".into(),
        Ok(names) => format!(" (it has {})", names.join(", ")),
        Err(_) => String::new(),
    };
    format!("the program has no kernel named {name:?}{others}")
}
