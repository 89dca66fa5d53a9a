//! Marks, by which an allocation's record knows who else is using the memory. They cover what
//! borrows cannot: a replay, a kernel that may write through `&`, and a guard that was forgotten.

use std::sync::Arc;

use super::{Allocation, OtherApi, Role, stand_in};
use crate::{
    base::{Error, Result, format_err},
    driver::process,
};

/// What the host does through a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ViewKind {
    Read,
    /// A read map that allows no second one: the driver knows a map by its address alone.
    SingleRead,
    /// A read that allows no command, where the device and the host cannot both have the memory.
    ExclusiveRead,
    Write,
    Atomics,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Marks {
    #[default]
    None,
    /// This many host views, which are all of one kind.
    Viewed(ViewKind, usize),
    /// The memory is another API's until it is acquired.
    NotAcquired(OtherApi),
    /// An acquire or a release is being enqueued.
    InHandover(OtherApi),
}

impl Marks {
    #[inline]
    pub(super) fn check_command(self, writes: bool, role: Role) -> Result<()> {
        use ViewKind::{Atomics, Read, SingleRead};
        match (self, role) {
            (Self::None, _) | (_, Role::Mapping) | (Self::Viewed(Atomics, _), Role::Kernel) => {
                Ok(())
            }
            (Self::Viewed(Read | SingleRead, _), _) if !writes => Ok(()),
            (Self::Viewed(Read | SingleRead, _), Role::Kernel) => {
                Err(self.refuse("a kernel whose parameter is not `const`"))
            }
            _ => Err(self.refuse("a command")),
        }
    }

    pub(super) fn views(self) -> usize {
        if let Self::Viewed(_, count) = self { count } else { 0 }
    }

    /// Says why `user` cannot have marked memory.
    #[cold]
    pub(super) fn refuse(self, user: &str) -> Error {
        let purpose = match self {
            Self::NotAcquired(api) | Self::InHandover(api) => return api.not_acquired(),
            Self::Viewed(ViewKind::Write, _) => "writing",
            Self::Viewed(ViewKind::Atomics, _) => "atomics",
            Self::Viewed(..) | Self::None => "reading",
        };
        format_err!(
            InUse,
            "this memory is mapped or viewed by the host for {purpose}, so no part of it can be \
             used by {user}; drop that guard first"
        )
    }
}

/// One host view. While it lives, conflicting commands and views are refused, and the memory is
/// not freed.
#[derive(Debug)]
pub(crate) struct Mark(Arc<Allocation>);

impl Mark {
    /// Marks without waiting, for a view whose own command is ordered after the earlier ones.
    #[inline]
    pub(super) fn place(allocation: &Arc<Allocation>, kind: ViewKind) -> Result<Self> {
        debug_assert!(allocation.in_buffer().is_none(), "marks go in the whole buffer's record");
        allocation.context.check()?;
        let may_repeat = !matches!(kind, ViewKind::SingleRead | ViewKind::Write);
        match &mut allocation.record.lock().marks {
            marks @ Marks::None => *marks = Marks::Viewed(kind, 1),
            Marks::Viewed(earlier, count) if *earlier == kind && may_repeat => *count += 1,
            marks => return Err(marks.refuse("another view")),
        }
        stand_in::add_view(allocation);
        Ok(Self(Arc::clone(allocation)))
    }

    /// Marks, then waits for the commands that conflict with the view.
    #[inline]
    pub(crate) fn place_and_wait(allocation: &Arc<Allocation>, kind: ViewKind) -> Result<Self> {
        let kind = if kind == ViewKind::Read && allocation.is_exclusive {
            ViewKind::ExclusiveRead
        } else {
            kind
        };
        let mark = Self::place(allocation, kind)?;
        let mut record = allocation.record.lock();
        let work = record.work(&allocation.context, kind != ViewKind::Read);
        let last_transfer = record.last_transfer.clone();
        drop(record);
        if kind != ViewKind::Atomics {
            work.wait()?;
        } else if let Some(transfer) = last_transfer {
            // Kernels may be waiting for the host, so it is enough that `work` has flushed them.
            // This polls, since a driver's own wait may run those kernels on this thread.
            transfer.wait_until(None)?;
        }
        Ok(mark)
    }

    pub(super) fn allocation(&self) -> &Arc<Allocation> {
        &self.0
    }
}

impl Drop for Mark {
    #[inline]
    fn drop(&mut self) {
        if process::has_lost_threads() {
            return;
        }
        stand_in::remove_view(&self.0);
        match &mut self.0.record.lock().marks {
            Marks::Viewed(_, count @ 2..) => *count -= 1,
            marks => *marks = Marks::None,
        }
    }
}
