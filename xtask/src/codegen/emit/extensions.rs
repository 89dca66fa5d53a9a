//! The safe crate's list of extensions.

use anyhow::Result;
use proc_macro2::Literal;
use quote::quote;

use super::source::{Source, describe, doc, version};
use crate::codegen::model::{Extension, Model, Origin};

pub fn emit(model: &Model) -> Result<Source> {
    let index = Literal::usize_unsuffixed;
    let constants = model.extensions.iter().enumerate().map(|(position, extension)| {
        let Extension { name, constant, origin, .. } = extension;
        let link = Origin { link: origin.link.clone(), ..Origin::default() };
        let doc = doc(&(describe(name, &link) + if origin.beta { " It is in beta." } else { "" }));
        let position = index(position);
        quote!(#doc #[doc(alias = #name)] pub const #constant: Self = Self(#position);)
    });
    let count = index(model.extensions.len());
    let all = model.extensions.iter().map(|extension| &extension.constant);
    let names = model.extensions.iter().map(|extension| &extension.name);
    let revisions = model.extensions.iter().filter_map(|extension| {
        let (constant, least) = (&extension.constant, version(extension.minimum_revision?));
        Some(quote!(Self::#constant => Some(#least),))
    });

    let mut source = Source::new(
        "The extensions that the registry knows.",
        "use std::fmt;\n\nuse crate::base::Version;",
    );
    source.items(quote! {
        /// An extension that the registry knows. It prints its name.
        ///
        /// ```
        /// for &extension in cl::Extension::ALL {
        ///     assert_eq!(cl::Extension::from_name(extension.name()), Some(extension));
        /// }
        /// ```
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct Extension(u16);

        impl Extension {
            /// How many there are.
            pub const COUNT: usize = #count;

            /// All of them, in the order of their names.
            pub const ALL: &[Self] = &[#(Self::#all),*];

            /// The extension with exactly this name.
            #[must_use]
            pub fn from_name(name: &str) -> Option<Self> {
                NAMES.binary_search(&name).ok().map(|index| Self::ALL[index])
            }

            /// The name that drivers report.
            #[must_use]
            pub const fn name(self) -> &'static str { NAMES[self.index()] }

            /// The oldest revision whose functions have today's signatures, if they ever changed.
            #[inline]
            #[must_use]
            pub const fn minimum_revision(self) -> Option<Version> {
                match self { #(#revisions)* _ => None }
            }

            /// Its position in [`Self::ALL`].
            #[inline]
            pub(crate) const fn index(self) -> usize { self.0 as usize }

            #(#constants)*
        }

        impl fmt::Display for Extension {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.pad(self.name()) }
        }

        impl fmt::Debug for Extension {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.pad(self.name()) }
        }

        /// Sorted, for `from_name`.
        static NAMES: [&str; Extension::COUNT] = [#(#names),*];
    })?;
    Ok(source)
}
