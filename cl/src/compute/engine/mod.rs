//! Builds kernels from expressions and an algorithm's files, keeps them, and launches them.

mod arguments;
mod code;
mod shape;
mod source;
mod stored;
mod user_source;

use std::{
    cell::Cell,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub(super) use self::{
    arguments::Arguments,
    code::{Code, Item, Lowered, Operator},
    shape::{Runs, Shape, Tiling},
    stored::{Stored, StoredMut},
};
use self::{arguments::Joined, source::Source};
use super::number::Sealed;
use crate::{
    base::{Error, ErrorKind, NdRange, Result, flags::DeviceFpConfig},
    cmd,
    device::Device,
    objects::{Buffer, Kernel, Program, Queue},
};

/// How many programs a device keeps. The one that was used longest ago makes way.
const MAX_PROGRAMS: usize = 256;
/// The most bytes that an algorithm's own arguments take.
const OWN_ARGUMENTS: usize = 128;

/// An algorithm's OpenCL C.
pub(super) struct Template {
    pub(super) files: &'static [&'static str],
    /// For each kernel, the macro that names it in the files, and the end of its name.
    pub(super) kernels: &'static [(&'static str, &'static str)],
}

/// With the [`Code`] of its expressions, this is all that a program is made of.
pub(super) struct Recipe<'a> {
    /// The call, as the timeline shows it.
    pub(super) name: &'static str,
    pub(super) template: &'static Template,
    pub(super) tiling: Tiling,
    pub(super) defines: &'a [(&'static str, usize)],
}

/// A program's kernels, in the order of its template.
pub(super) struct Built {
    name: &'static str,
    template: &'static Template,
    tiling: Tiling,
    defines: Vec<(&'static str, usize)>,
    code: Code,
    kernels: Vec<Kernel>,
    /// Each kernel can run in groups of the tiling's size.
    fits: bool,
}

/// What a context keeps.
#[derive(Default)]
struct Caches(Mutex<Vec<Arc<DeviceCache>>>);

struct DeviceCache {
    device: Device,
    max_parameter_size: usize,
    shape: Shape,
    /// The one that was used last is last.
    programs: Mutex<Vec<Arc<Built>>>,
}

/// What an algorithm runs on.
pub(super) struct Engine<'a> {
    pub(super) queue: &'a Queue,
    pub(super) shape: Shape,
    cache: &'a DeviceCache,
    /// Set when a kernel cannot run in groups as large as those of `shape`.
    needs_smaller_groups: Cell<bool>,
}

/// Nothing is left half changed under these locks, and no other is taken.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every kernel counts in `ulong`, which the embedded profile makes optional.
fn check_long_integers(device: &Device) -> Result<()> {
    const EXTENSION: &str = "cles_khr_int64";
    if device.profile()? != "EMBEDDED_PROFILE"
        || device.extensions()?.iter().any(|name| name == EXTENSION)
    {
        return Ok(());
    }
    let message = format!(
        "{device} does not support 64-bit integers ({EXTENSION}), which `cl::compute` needs"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

impl Recipe<'_> {
    fn kernel_name(&self, suffix: &str) -> String {
        format!("compute_{}{suffix}", self.name)
    }
}

impl Built {
    fn is_made_of(&self, recipe: &Recipe<'_>, code: &Code) -> bool {
        std::ptr::eq(self.template, recipe.template)
            && (self.name, self.tiling) == (recipe.name, recipe.tiling)
            && self.defines == recipe.defines
            && self.code == *code
    }
}

impl Caches {
    fn for_device(&self, device: &Device) -> Result<Arc<DeviceCache>> {
        let find = |all: &[Arc<DeviceCache>]| all.iter().find(|it| it.device == *device).cloned();
        if let Some(cache) = find(&lock(&self.0)) {
            return Ok(cache);
        }
        check_long_integers(device)?;
        let fresh = Arc::new(DeviceCache {
            device: device.clone(),
            max_parameter_size: device.max_parameter_size()?,
            shape: Shape::of(device)?,
            programs: Mutex::default(),
        });
        let mut all = lock(&self.0);
        Ok(find(&all).unwrap_or_else(|| {
            all.push(Arc::clone(&fresh));
            fresh
        }))
    }
}

impl Engine<'_> {
    /// Runs `algorithm`, and again with smaller groups if one of its kernels needs that. So an
    /// algorithm builds all its kernels before it changes the user's memory.
    pub(super) fn run<R>(
        queue: &Queue,
        mut algorithm: impl FnMut(&Engine<'_>) -> Result<R>,
    ) -> Result<R> {
        let cache = queue.context_local::<Caches>().for_device(queue.device())?;
        // Each call starts anew, since the shape decides how a sum is rounded.
        let mut shape = cache.shape;
        loop {
            let engine = Engine { queue, shape, cache: &cache, needs_smaller_groups: false.into() };
            let result = algorithm(&engine);
            match shape.smaller().filter(|_| engine.needs_smaller_groups.get()) {
                Some(smaller) => shape = smaller,
                None => return result,
            }
        }
    }

    /// The program for `recipe` and `lowered`, which is built on first use.
    pub(super) fn build(&self, recipe: &Recipe<'_>, lowered: &Lowered<'_>) -> Result<Arc<Built>> {
        let built = self.find_or_compile(recipe, lowered)?;
        if built.fits {
            return Ok(built);
        }
        self.needs_smaller_groups.set(true);
        let (device, kernel) = (self.queue.device(), recipe.kernel_name(""));
        Err(Error::new(ErrorKind::WorkSize, format!("{device} cannot run the kernel {kernel}")))
    }

    fn find_or_compile(&self, recipe: &Recipe<'_>, lowered: &Lowered<'_>) -> Result<Arc<Built>> {
        let mut programs = lock(&self.cache.programs);
        if let Some(at) = programs.iter().rposition(|it| it.is_made_of(recipe, &lowered.code)) {
            programs[at..].rotate_left(1);
            return Ok(Arc::clone(&programs[programs.len() - 1]));
        }
        // Other threads go on meanwhile. At worst one of them builds the same program.
        drop(programs);
        self.check_support(lowered)?;
        let built = Arc::new(self.compile(recipe, &lowered.code)?);
        let mut programs = lock(&self.cache.programs);
        programs.push(Arc::clone(&built));
        let evicted = (programs.len() > MAX_PROGRAMS).then(|| programs.remove(0));
        drop((programs, evicted));
        Ok(built)
    }

    fn check_support(&self, lowered: &Lowered<'_>) -> Result<()> {
        let device = self.queue.device();
        let uses_f64 = lowered.code.steps().any(|step| step.ty == f64::TYPE);
        if uses_f64 && device.double_fp_config()?.is_empty() {
            let message = format!("{device} does not support `f64`, which needs cl_khr_fp64");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let room = self.cache.max_parameter_size.saturating_sub(OWN_ARGUMENTS);
        if lowered.arguments.size() > room {
            let message = format!(
                "the expression's buffers and numbers take {} bytes as arguments, and {device} has \
                 room for {room}; `eval` a part of it first",
                lowered.arguments.size(),
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(())
    }

    fn compile(&self, recipe: &Recipe<'_>, code: &Code) -> Result<Built> {
        let &Recipe { name, template, tiling, defines } = recipe;
        let device = self.queue.device();
        let source = Source(recipe, code).to_string();
        let mut builder = Program::builder(self.queue.context()).devices([device]).source(source);
        if device.single_fp_config()?.contains(DeviceFpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT) {
            builder = builder.option("-cl-fp32-correctly-rounded-divide-sqrt");
        }
        let make_kernels = |program: Program| -> Result<Vec<_>> {
            let names = template.kernels.iter().map(|(_, suffix)| recipe.kernel_name(suffix));
            names.map(|name| program.kernel(&name)).collect()
        };
        let kernels = match make_kernels(builder.build()?) {
            // A simulator disowns a kernel if it cannot run an instruction that its optimizer made.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                make_kernels(builder.option("-cl-opt-disable").build()?)?
            }
            kernels => kernels?,
        };
        let mut fits = true;
        for kernel in &kernels {
            fits &= kernel.work_group_size(device)? >= tiling.group;
        }
        Ok(Built {
            name,
            template,
            tiling,
            defines: defines.into(),
            code: code.clone(),
            kernels,
            fits,
        })
    }

    /// Launches `groups` work-groups of the kernel at `position` in the template of `built`.
    ///
    /// # Safety
    /// `built` was built for `lowered`, whose arrays are as long as the kernel is told. `own` are
    /// the arguments that the kernel's file asks for, with as much memory as it says.
    pub(super) unsafe fn launch(
        &self,
        (built, position): (&Built, usize),
        groups: usize,
        own: &Arguments<'_>,
        lowered: &Lowered<'_>,
    ) -> Result<()> {
        let range = NdRange::new(groups * built.tiling.group).local(built.tiling.group);
        let arguments = Joined(own, &lowered.arguments);
        // SAFETY: the caller's promises. Expressions read only within their arrays.
        unsafe {
            self.queue
                .submit(cmd::launch(&built.kernels[position], range, arguments).excluding_host())
        }
    }

    /// Memory for `len` elements of `size` bytes.
    ///
    /// # Safety
    /// No element is read before it has been written.
    pub(super) unsafe fn allocate(&self, len: usize, size: usize) -> Result<Buffer<u8>> {
        // SAFETY: the caller's promise.
        unsafe { self.queue.uninit(len.saturating_mul(size)) }
    }
}
