//! Buffers that stand for the views at which a device cannot start a sub-buffer.

use super::{Arg, Kernel, arg::Value};
use crate::{
    base::{Error, Result, format_err},
    objects::{MemObject, MemoryOptions, Queue},
    runtime::{Address, MemoryUse, Span},
};

/// A buffer that a kernel gets in place of a view.
pub(crate) struct Temporary<'a> {
    pub(crate) buffer: MemObject,
    /// The view, and whether the kernel may write it.
    pub(crate) view: MemoryUse<'a>,
}

impl Kernel {
    /// One for each view in `args` that needs it, with no contents yet. Equal views share one.
    pub(crate) fn temporaries<'a>(
        &self,
        queue: &Queue,
        args: &[Arg<'a>],
        indirect: &[MemoryUse<'a>],
    ) -> Result<Vec<Temporary<'a>>> {
        let mut passed = vec![];
        for (arg, parameter) in args.iter().zip(self.parameters()) {
            if let Value::Memory { span, .. } = arg.0 {
                passed.push((
                    Some(parameter),
                    MemoryUse::new(span, parameter.may_write(span.allocation)),
                ));
            }
        }
        passed.extend(indirect.iter().map(|memory| (None, *memory)));

        let mut temporaries = Vec::<Temporary>::new();
        for &(parameter, mut view) in &passed {
            let Some(parameter) = parameter else { continue };
            let is_known = temporaries.iter().any(|known| is_same(known.view.span, view.span));
            if is_known || !needs_temporary(view.span, queue)? {
                continue;
            }
            let shares = |other: Span| is_same(other, view.span);
            view.writes = passed.iter().any(|(_, other)| other.writes && shares(other.span));
            for (its_parameter, other) in &passed {
                let is_apart = its_parameter.is_none() || !shares(other.span);
                if is_apart && overlap(view.span, other.span) && (view.writes || other.writes) {
                    return Err(self.name_argument(parameter, cannot_be_copied(view.span, queue)));
                }
            }
            temporaries.push(Temporary { buffer: allocate_like(view.span, queue)?, view });
        }
        Ok(temporaries)
    }
}

impl<'a> Arg<'a> {
    /// This argument, or the one of `temporaries` that stands for it.
    pub(crate) fn or_temporary(mut self, temporaries: &'a [Temporary<'_>]) -> Self {
        if let Value::Memory { span, .. } = &mut self.0
            && let Some(temporary) = temporaries.iter().find(|it| is_same(it.view.span, *span))
        {
            *span = temporary.buffer.allocation.whole();
        }
        self
    }
}

/// Memory of another context is left for the launch to refuse.
fn needs_temporary(span: Span<'_>, queue: &Queue) -> Result<bool> {
    let is_part = span.bytes > 0 && span.bytes < span.allocation.bytes;
    Ok(is_part
        && matches!(span.address(), Address::Object(..))
        && queue.context().state().check_member("it", &span.allocation.context).is_ok()
        && !span.can_be_sub_buffer(queue.device())?)
}

/// With the same access for kernels, the launch checks it as it would the view.
fn allocate_like(span: Span<'_>, queue: &Queue) -> Result<MemObject> {
    let mut options = MemoryOptions::new(queue);
    options.inherit_kernel_access(span.allocation);
    options.allocate_buffer(span.bytes, None)
}

fn is_same(a: Span<'_>, b: Span<'_>) -> bool {
    (a.allocation.id, a.offset, a.bytes) == (b.allocation.id, b.offset, b.bytes)
}

fn overlap(a: Span<'_>, b: Span<'_>) -> bool {
    a.allocation.id == b.allocation.id
        && a.offset.max(b.offset) < (a.offset + a.bytes).min(b.offset + b.bytes)
}

/// A write to one of the two would not show in the other, and the copy back could undo it.
fn cannot_be_copied(span: Span<'_>, queue: &Queue) -> Error {
    let (device, alignment) = (queue.device(), queue.device().limits().base_align);
    let why = match device.can_start_sub_buffer(alignment) {
        true => format!("which is no multiple of {alignment} bytes"),
        false => format!("and {device} takes only views that start at 0"),
    };
    format_err!(
        Misaligned,
        "the view starts at byte {}, {why}, so the kernel would get a copy; but it overlaps other \
         memory of the launch, and the kernel may write one of them; declare both parameters \
         `const`, or pass the whole buffer and the view's `offset`",
        span.offset
    )
}
