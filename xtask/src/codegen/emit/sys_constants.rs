//! The raw crate's constants, and its macros as `const fn`s.

use anyhow::Result;
use quote::quote;

use super::source::{Source, heading, ident};
use crate::codegen::model::{Constant, Macro, Model};

pub fn core(model: &Model) -> Result<Source> {
    emit(model, "The core's constants and macros.", true)
}

pub fn extensions(model: &Model) -> Result<Source> {
    emit(model, "The constants and macros that are not in the core.", false)
}

fn emit(model: &Model, title: &str, core: bool) -> Result<Source> {
    let constants = model.constants.iter().filter(|item| item.origin.version.is_some() == core);
    let constants = constants.map(|Constant { name, ty, value, origin, .. }| {
        let (heading, name) = (heading(name, origin), ident(name));
        quote!(#heading pub const #name: #ty = #value;)
    });
    let macros = model.macros.iter().filter(|item| item.origin.version.is_some() == core);
    let macros = macros.map(|Macro { name, parameters, ty, body, origin }| {
        let (heading, name) = (heading(name, origin), ident(name));
        quote! {
            #heading
            #[inline]
            #[must_use]
            pub const fn #name(#(#parameters: #ty),*) -> #ty { #body }
        }
    });
    let mut source = Source::new(title, "use super::*;");
    source.items(constants.chain(macros).collect())?;
    Ok(source)
}
