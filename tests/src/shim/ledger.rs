//! Counts each object's references, and notices a use of one that has none.

use std::collections::HashMap;

use super::call::{Call, Word, addresses};
use super::functions::HANDLES;

/// The kind of an SVM or USM allocation.
const ALLOCATION: &str = "allocation";

/// An object's history. A new object at the same address starts a new one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    /// Its C type, such as `cl_mem`, or `allocation` for SVM and USM.
    pub kind: &'static str,
    /// The function that made it, if the shim saw that.
    pub made_by: Option<&'static str>,
    /// How often it was made: more than once only for a default device queue.
    pub creates: usize,
    /// How often it was retained.
    pub retains: usize,
    /// How often it was released or freed.
    pub releases: usize,
    /// A query named it after its last release, so another object keeps it alive.
    lent: bool,
    /// It is the event of a command that was made to fail, or that command's queue.
    pub(super) failed: bool,
    /// A command buffer's queue.
    pub(super) queue: Option<Word>,
}

#[derive(Debug, Default)]
pub(super) struct Ledger(pub HashMap<Word, Object>);

impl Object {
    /// The references that the program holds.
    #[must_use]
    pub fn references(&self) -> usize {
        self.creates + self.retains - self.releases
    }

    fn is_gone(&self) -> bool {
        self.references() == 0 && self.made_by.is_some() && !self.lent
    }
}

impl Ledger {
    /// Checks a call's handles, and books its releases: once the driver has seen one, another
    /// thread may be given the same address.
    ///
    /// # Safety
    ///
    /// The call is in progress.
    pub unsafe fn before(&mut self, call: &Call) -> Result<(), String> {
        // SAFETY: the call is in progress, and `const` arrays are its input.
        let mut used = unsafe { [call.handles(""), call.handles("*const ")].concat() };
        if call.name() == "clSetKernelArg"
            && call.arg("arg_size") == size_of::<usize>() as Word
            && let value @ 1.. = call.arg("arg_value")
        {
            // SAFETY: the caller of the function vouches for that many bytes.
            used.push(("cl_mem", unsafe { (value as *const usize).read_unaligned() } as Word));
        }
        // SAFETY: the call is in progress.
        for (kind, handle) in unsafe { released(call) } {
            match self.0.get_mut(&handle).filter(|object| object.kind == kind) {
                Some(object) if object.references() > 0 => object.releases += 1,
                None if kind == "cl_device_id" => {}
                _ => return Err(format!("double release: {call:?}")),
            }
            used.retain(|&other| other != (kind, handle));
        }
        let is_gone =
            |(kind, handle)| self.0.get(&handle).is_some_and(|o| o.kind == kind && o.is_gone());
        if used.into_iter().any(is_gone) {
            return Err(format!("use after release: {call:?}"));
        }
        Ok(())
    }

    /// Undoes [`Ledger::before`] for a command that was refused, and so frees nothing.
    ///
    /// # Safety
    ///
    /// The call is in progress.
    pub unsafe fn take_back_releases(&mut self, call: &Call) {
        // SAFETY: the call is in progress.
        for (_, handle) in unsafe { released(call) } {
            self.0.entry(handle).and_modify(|object| object.releases -= 1);
        }
    }

    /// Books what a call made or retained.
    ///
    /// # Safety
    ///
    /// The call has just returned `result`.
    pub unsafe fn after(&mut self, call: &Call, result: Word) {
        let (name, output) = (call.name(), call.function.output);
        // A link that fails can return a program too.
        if result != 0 && HANDLES.contains(&output) {
            // SAFETY: the call's arguments are still valid.
            let queues = unsafe { call.handles("*const ") };
            let queue = queues.into_iter().find(|(kind, _)| *kind == "cl_command_queue");
            self.create(output, result, name).queue = queue.map(|(_, queue)| queue);
        }
        if !call.succeeded(result) {
            return;
        }
        if name.contains("Alloc") && output.starts_with('*') {
            self.create(ALLOCATION, result, name);
        } else if name.starts_with("clRetain") {
            self.retain(call.function.params[0].1, call.args[0]);
        } else if name.starts_with("clCreate") || call.function.is_command() {
            // SAFETY: the call succeeded, so it filled its outputs.
            for (kind, handle) in unsafe { made(call) } {
                self.create(kind, handle, name);
            }
        } else if let (Some(value @ 1..), Some(size)) =
            (call.get("param_value"), call.get("param_value_size"))
            && size == size_of::<usize>() as Word
        {
            // SAFETY: the query has just written it.
            let reply = unsafe { (value as *const usize).read_unaligned() };
            self.0.entry(reply as Word).and_modify(|object| object.lent |= object.is_gone());
        }
    }

    pub fn has_failed(&self, handle: Word) -> bool {
        self.0.get(&handle).is_some_and(|object| object.failed)
    }

    fn create(&mut self, kind: &'static str, handle: Word, function: &'static str) -> &mut Object {
        let object = self.0.entry(handle).or_default();
        if object.references() == 0 {
            *object = Object { kind, made_by: Some(function), ..Object::default() };
        }
        object.creates += 1;
        object
    }

    fn retain(&mut self, kind: &'static str, handle: Word) {
        match self.0.get_mut(&handle).filter(|object| object.kind == kind) {
            Some(object) => object.retains += 1,
            // Root devices have no count.
            None if kind == "cl_device_id" => {}
            None => _ = self.0.insert(handle, Object { kind, retains: 1, ..Object::default() }),
        }
    }
}

/// What a call releases or frees.
///
/// # Safety
///
/// The call is in progress.
pub(super) unsafe fn released(call: &Call) -> Vec<(&'static str, Word)> {
    let name = call.name();
    if name.starts_with("clRelease") {
        return vec![(call.function.params[0].1, call.args[0])];
    }
    let pointers = match call.get("svm_pointers") {
        _ if !name.contains("Free") => Vec::new(),
        // The callback does the freeing.
        Some(_) if call.arg("pfn_free_func") != 0 => Vec::new(),
        // SAFETY: the function's caller vouches for the array.
        Some(array) => unsafe { addresses(array, call.arg("num_svm_pointers")) },
        None => vec![call.args[1]],
    };
    pointers
        .into_iter()
        .filter(|&pointer| pointer != 0)
        .map(|pointer| (ALLOCATION, pointer))
        .collect()
}

/// The handles that a call gave through its parameters.
///
/// # Safety
///
/// The call has just succeeded.
unsafe fn made(call: &Call) -> Vec<(&'static str, Word)> {
    if call.function.is_command() {
        // SAFETY: the command wrote its event.
        let event = unsafe { addresses(call.get("event").unwrap_or(0), 1) };
        return event.into_iter().map(|event| ("cl_event", event)).collect();
    }
    let mut call = call.clone();
    // An array may have room for more than were made.
    for count in ["num_kernels", "num_devices"] {
        if let Some(written @ 1..) = call.get(&format!("{count}_ret")) {
            // SAFETY: the call has written it.
            call = call.with(count, unsafe { (written as *const u32).read() }.into());
        }
    }
    // SAFETY: the call succeeded, so it filled that many.
    unsafe { call.handles("*mut ") }
}
