//! Makes the driver pose as one with another version, or other extensions.

use cl::sys::{self, cl_name_version};

use super::{Shim, functions::QUERIES_SINCE, intercept::state};

impl Shim {
    /// Reports this version of OpenCL. Later queries fail, and calling a later function is a
    /// misuse. Like the next two, call it before the first use of `cl`, which asks only once.
    pub fn pose_as(&self, major: u32, minor: u32) {
        state().faults.version = Some((major, minor));
        for query in [sys::CL_PLATFORM_VERSION, sys::CL_DEVICE_VERSION] {
            self.reply(query, format!("OpenCL {major}.{minor} shim\0"));
        }
        for query in [sys::CL_PLATFORM_NUMERIC_VERSION, sys::CL_DEVICE_NUMERIC_VERSION] {
            self.reply(query, pack([major, minor, 0]).to_ne_bytes());
        }
        if major == 1 {
            self.reply(sys::CL_DEVICE_OPENCL_C_VERSION, format!("OpenCL C 1.{minor} shim\0"));
        }
        for &(query, ..) in QUERIES_SINCE.iter().filter(|(_, since)| *since > (major, minor)) {
            self.edit_reply(query, |_| Err(sys::CL_INVALID_VALUE));
        }
    }

    /// Reports NVIDIA's platform name, and fails later commands after a failed one, as it does.
    pub fn pose_as_nvidia(&self) {
        state().failures_spread = true;
        self.pose_as_platform("NVIDIA CUDA");
    }

    /// Reports this platform name. `cl` then works around that driver's faults, and no longer
    /// around those of the real one.
    pub fn pose_as_platform(&self, name: &str) {
        self.reply(sys::CL_PLATFORM_NAME, format!("{name}\0"));
    }

    /// Reports an extension at this revision. [`Shim::replace`] supplies the functions that the
    /// driver lacks.
    pub fn add_extension(&self, name: &str, revision: [u32; 3]) {
        self.set_extension(name, Some(revision));
    }

    /// Stops reporting an extension. Calling one of its functions is a misuse.
    pub fn hide_extension(&self, name: &str) {
        self.set_extension(name, None);
    }

    fn set_extension(&self, name: &str, revision: Option<[u32; 3]>) {
        state().faults.extensions.insert(name.into(), revision.is_some());
        for query in [sys::CL_PLATFORM_EXTENSIONS, sys::CL_DEVICE_EXTENSIONS] {
            let name = name.to_owned();
            self.edit_reply(query, move |reply| {
                let text = String::from_utf8(reply?).unwrap();
                let others = text.split([' ', '\0']).filter(|word| ![&name, ""].contains(word));
                let names: Vec<_> = others.chain(revision.map(|_| name.as_str())).collect();
                Ok(format!("{}\0", names.join(" ")).into())
            });
        }
        for query in
            [sys::CL_PLATFORM_EXTENSIONS_WITH_VERSION, sys::CL_DEVICE_EXTENSIONS_WITH_VERSION]
        {
            let name = format!("{name}\0");
            self.edit_reply(query, move |reply| {
                let reply = reply?;
                let entries = reply.chunks_exact(size_of::<cl_name_version>());
                let others = entries.filter(|entry| !entry[4..].starts_with(name.as_bytes()));
                let mut list: Vec<u8> = others.flatten().copied().collect();
                if let Some(revision) = revision {
                    let end = list.len() + size_of::<cl_name_version>();
                    list.extend(pack(revision).to_ne_bytes().iter().chain(name.as_bytes()));
                    list.resize(end, 0);
                }
                Ok(list)
            });
        }
    }
}

fn pack([major, minor, patch]: [u32; 3]) -> u32 {
    major << 22 | minor << 12 | patch
}
