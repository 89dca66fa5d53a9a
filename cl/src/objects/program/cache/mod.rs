//! The binary cache.
//!
//! Drivers crash on a damaged binary and trust a stale one. So an entry holds its whole key, which
//! is compared and not only hashed, and a build whose inputs cannot all be known is not cached.

mod fields;
mod key;
mod store;

use std::ffi::CStr;

use fields::{Reader, Writer};
use store::EntryFile;

use super::{Program, object::ProgramObject, target::Target};
use crate::{base::settings, device::Quirk, objects::ParameterInfo};

/// What the driver knows of a kernel from source, and not of one from a binary.
pub(crate) struct SavedKernel {
    pub(super) name: String,
    pub(crate) attributes: String,
    pub(crate) parameters: Vec<ParameterInfo>,
}

/// The place of one build in the cache.
pub(super) struct Cache<'a> {
    target: Target<'a>,
    key: Vec<u8>,
    file: EntryFile,
}

impl<'a> Cache<'a> {
    /// `None` if nothing is cached for these devices. `text` and `options` must be all that the
    /// compiler reads.
    pub(super) fn new(target: Target<'a>, text: &[u8], options: [&CStr; 2]) -> Option<Self> {
        let folder = settings::get().cache.as_deref()?;
        if !target.devices.iter().all(|device| device.has(Quirk::CACHING_PAYS)) {
            return None;
        }
        let key = key::key(target.devices, text, options)?;
        Some(Self { target, file: EntryFile::new(folder, &key), key })
    }

    /// The program, if there is a sound entry and the driver takes it.
    pub(super) fn load(&self, options: &CStr) -> Option<(ProgramObject, Vec<SavedKernel>)> {
        let bytes = self.file.read()?;
        let mut entry = Reader::new(&bytes);
        if entry.bytes()? != self.key {
            return None;
        }
        let (mut binaries, mut logs) = (vec![], self.target.empty_logs());
        for log in &mut logs {
            binaries.push(entry.bytes()?);
            log.text = entry.text()?;
        }
        let mut kernels = vec![];
        while !entry.is_empty() {
            let (name, attributes) = (entry.text()?, entry.text()?);
            let mut parameters = vec![];
            for _ in 0..entry.number()? {
                parameters.push(entry.parameter()?);
            }
            kernels.push(SavedKernel { name, attributes, parameters });
        }
        // SAFETY: by the checksum and the key, this driver gave these bytes for these devices.
        let object = unsafe { self.target.binaries(&binaries) }.ok()?.build(options, None).ok()?;
        Some((ProgramObject { logs, ..object }, kernels))
    }

    /// A failure only costs the next start some time.
    pub(super) fn save(&self, program: &Program) {
        if let Some(entry) = self.entry(program) {
            _ = self.file.write(&entry);
        }
    }

    fn entry(&self, program: &Program) -> Option<Vec<u8>> {
        let mut entry = Writer::default();
        entry.bytes(&self.key);
        let binaries = program.binaries().ok()?;
        for (device, log) in program.devices().iter().zip(program.build_logs()) {
            entry.bytes(&binaries.iter().find(|binary| binary.device == *device)?.bytes);
            entry.bytes(&log.text);
        }
        // These include the kernels that describe the program's types.
        for name in program.inner.object.kernel_names().ok()? {
            let kernel = program.kernel(&name).ok()?;
            // SAFETY: the kernel is valid.
            let parameters = unsafe { ParameterInfo::read_all(kernel.raw()) }.ok()??;
            entry.bytes(kernel.name());
            entry.bytes(kernel.attributes().ok()?);
            entry.number(parameters.len() as u64);
            parameters.iter().for_each(|parameter| entry.parameter(parameter));
        }
        Some(entry.finish())
    }
}
