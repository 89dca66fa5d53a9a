//! Items in device memory.

use super::{Arguments, Engine, Item};
use crate::{
    base::Result,
    compute::{expr::Term, number::Type},
    objects::{Buffer, DeviceSlice, DeviceSliceMut, ViewMut},
};

/// An array of values, and one of their tags if they have any.
pub(crate) struct Stored {
    pub(crate) values: Buffer<u8>,
    pub(crate) tags: Option<Buffer<u8>>,
    types: (Type, Option<Type>),
}

/// Values, and their tags if they have any, that a kernel is to write.
pub(crate) struct StoredMut<'a>(pub(crate) ViewMut<'a, u8>, pub(crate) Option<ViewMut<'a, u8>>);

impl Stored {
    /// Memory for `len` items of the types of `like`.
    ///
    /// # Safety
    /// No item is read before it has been written.
    pub(crate) unsafe fn allocate(
        engine: &Engine<'_>,
        like: &Item<'_>,
        len: usize,
    ) -> Result<Self> {
        let types = (like.value.ty(), like.tag.as_ref().map(Term::ty));
        // SAFETY: the caller's promise.
        let allocate = |ty: Type| unsafe { engine.allocate(len, ty.size()) };
        Ok(Self { values: allocate(types.0)?, tags: types.1.map(allocate).transpose()?, types })
    }

    pub(crate) fn item(&self) -> Item<'_> {
        let tags = self.types.1.zip(self.tags.as_ref());
        Item {
            value: Term::load(self.types.0, self.values.as_view()),
            tag: tags.map(|(ty, tags)| Term::load(ty, tags.as_view())),
        }
    }

    pub(crate) fn as_mut(&mut self) -> StoredMut<'_> {
        StoredMut(self.values.as_view_mut(), self.tags.as_mut().map(Buffer::as_view_mut))
    }
}

impl<'a> Arguments<'a> {
    /// For `ITEM_INPUT(name)`.
    pub(crate) fn item_input(&mut self, items: &'a Stored) -> &mut Self {
        items.tags.iter().fold(self.input(&items.values), Self::input)
    }

    /// For `ITEM_OUTPUT(name)`.
    pub(crate) fn item_output(&mut self, items: &'a StoredMut<'_>) -> &mut Self {
        items.1.iter().fold(self.output(&items.0), Self::output)
    }
}
