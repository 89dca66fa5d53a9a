//! The two halves of a filter: marking some elements, and storing those that are marked.

use super::{
    addition, kernel_files,
    scan::{Kind, scan},
};
use crate::{
    base::Result,
    compute::{
        engine::{Arguments, Code, Engine, Lowered, Recipe, Runs, Template, Tiling},
        expr::{Term, common_len},
        number::Sealed,
    },
    objects::{Buffer, DeviceSlice, DeviceSliceMut, Queue, ViewMut},
};

static MARK: Template = Template {
    files: kernel_files!("tile", "warp", "counts", "group", "mark"),
    kernels: &[("MARK", "_marks")],
};
static COMPACT: Template = Template {
    files: kernel_files!("tile", "warp", "counts", "group", "compact"),
    kernels: &[("COMPACT", "")],
};

/// Which elements of an expression get a mark. The numbers are those of `mark.cl`.
#[derive(Clone, Copy)]
pub(super) enum Marked {
    True = 0,
    /// The first of each stretch of equal ones.
    Firsts = 1,
    Lasts = 2,
}

/// A bit for each element. The bits are computed only once, so the count and the places always agree.
pub(super) struct Marks {
    name: &'static str,
    len: usize,
    pub(super) tiling: Tiling,
    pub(super) runs: Runs,
    bits: Buffer<u8>,
    /// A `u32` for each run.
    pub(super) counts: Buffer<u8>,
    /// The running sum of `counts`, if there are many.
    scanned_counts: Option<Buffer<u8>>,
}

impl Marks {
    /// Marks some of the `len` elements of `judged`, in a tiling that also suits `later_code`.
    pub(super) fn new(
        engine: &Engine<'_>,
        name: &'static str,
        (marked, judged): (Marked, &Term<'_>),
        len: usize,
        later_code: &Code,
    ) -> Result<Self> {
        common_len(Some(len), judged.len())?;
        // Kernels hold a half as its bits, which do not compare as its value does.
        let ty = if judged.ty().is_half() { f32::TYPE } else { judged.ty() };
        let judged = judged.clone().cast(ty).into();
        let judged = Lowered::new(&judged)?;
        let tiling = engine.shape.for_runs(&[later_code, &judged.code]);
        let defines = &[("MARKED", marked as usize)];
        let built = engine.build(&Recipe { name, template: &MARK, tiling, defines }, &judged)?;
        let runs = engine.shape.short_runs(tiling, len);

        // SAFETY: the expression has `len` elements or is one value, and the kernel writes all of
        // both arrays, which are as long as its file says.
        let (bits, counts) = unsafe {
            let work_items = len.div_ceil(tiling.tile()) * tiling.group;
            let mut bits = engine.allocate(work_items, size_of::<u16>())?;
            let mut counts = engine.allocate(runs.count, size_of::<u32>())?;
            let (outputs, mut arguments) =
                ((bits.as_view_mut(), counts.as_view_mut()), Arguments::default());
            arguments.output(&outputs.0).output(&outputs.1).len(len).len(runs.len);
            engine.launch((&built, 0), runs.count, &arguments, &judged)?;
            (bits, counts)
        };
        let mut scanned_counts = None;
        if !tiling.adds_up(runs) {
            let counts = Term::load(u32::TYPE, counts.as_view()).into();
            scanned_counts =
                Some(scan(engine, Kind::Inclusive, &counts, &addition::<u32>())?.values);
        }
        Ok(Self { name, len, tiling, runs, bits, counts, scanned_counts })
    }

    /// Waits for the number of marks.
    pub(super) fn count(&self, queue: &Queue) -> Result<usize> {
        let parts = match &self.scanned_counts {
            Some(scanned) => scanned.as_view().cast::<u32>()?.slice(self.runs.count - 1..)?,
            None => self.counts.as_view().cast()?,
        };
        Ok(queue.download(&parts)?.iter().sum::<u32>() as usize)
    }

    /// Adds the arguments of `compact.cl` from `marks` to `run_len`.
    pub(super) fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.input(&self.bits).input(self.scanned_counts.as_ref().unwrap_or(&self.counts));
        arguments.long(self.scanned_counts.is_some().into()).len(self.len).len(self.runs.len);
    }

    /// Stores the marked elements of `values` at the start of `out`.
    ///
    /// # Safety
    /// `values` is as long as what was marked, and `out` has room for an element for each mark.
    pub(super) unsafe fn compact(
        &self,
        engine: &Engine<'_>,
        values: &Term<'_>,
        out: &ViewMut<'_, u8>,
    ) -> Result<()> {
        let item = values.clone().into();
        let lowered = Lowered::new(&item)?;
        let recipe =
            Recipe { name: self.name, template: &COMPACT, tiling: self.tiling, defines: &[] };
        let (built, mut arguments) = (engine.build(&recipe, &lowered)?, Arguments::default());
        self.add_to(arguments.output(out));
        // SAFETY: the caller's promises, and the marks were made with this tiling and these runs.
        unsafe { engine.launch((&built, 0), self.runs.count, &arguments, &lowered) }
    }

    /// Makes a buffer of the marked elements of `values`.
    ///
    /// # Safety
    /// `values` is as long as what was marked, and `count` is the number of marks.
    pub(super) unsafe fn select(
        &self,
        engine: &Engine<'_>,
        values: &Term<'_>,
        count: usize,
    ) -> Result<Buffer<u8>> {
        // SAFETY: the caller's promises, and `compact` writes an element for each mark.
        unsafe {
            let mut out = engine.allocate(count, values.ty().size())?;
            self.compact(engine, values, &out.as_view_mut())?;
            Ok(out)
        }
    }
}
