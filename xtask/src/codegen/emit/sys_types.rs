//! The raw crate's aliases, handles, structs and vectors.

use anyhow::Result;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::source::{Source, doc, gate, heading, ident};
use crate::codegen::model::{Field, Model, Shape, Type};

pub fn registry(model: &Model) -> Result<Source> {
    let mut source = Source::new("Scalars, handles and structs.", "use core::ffi::*;");
    source.items(model.types.iter().filter(|ty| !ty.from_headers).map(definition).collect())?;
    Ok(source)
}

pub fn vectors(model: &Model) -> Result<Source> {
    let mut source = Source::new("The types that only the headers have.", "use super::*;");
    source.items(model.types.iter().filter(|ty| ty.from_headers).map(definition).collect())?;
    Ok(source)
}

fn definition(ty: &Type) -> TokenStream {
    let (name, heading) = (ident(&ty.name), heading(&ty.name, &ty.origin));
    match &ty.shape {
        Shape::Alias(target) => quote!(#heading pub type #name = #target;),
        Shape::Opaque => quote! {
            #heading
            #[derive(Debug)]
            #[repr(C)]
            pub struct #name { _opaque: [u8; 0] }
        },
        Shape::Struct { fields, align } => {
            let align = align.map(Literal::usize_unsuffixed).into_iter();
            let comparable = ty.from_headers.then(|| quote!(, Default, PartialEq));
            let fields = fields.iter().map(field);
            quote! {
                #heading
                #[derive(Clone, Copy, Debug #comparable)]
                #[repr(C #(, align(#align))*)]
                pub struct #name { #(#fields),* }
            }
        }
        Shape::Union(fields) => {
            let (fields, gate, text) = (fields.iter().map(field), gate(&ty.origin), &ty.name);
            quote! {
                #heading
                #[derive(Clone, Copy)]
                #[repr(C)]
                pub union #name { #(#fields),* }

                #gate
                impl core::fmt::Debug for #name {
                    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                        f.debug_struct(#text).finish_non_exhaustive()
                    }
                }
            }
        }
    }
}

fn field(Field { name, ty, aliases }: &Field) -> TokenStream {
    let others: String =
        aliases.iter().map(|alias| format!(", which C also calls `{alias}`")).collect();
    let doc = doc(&format!("`{name}`{others}."));
    quote!(#doc pub #name: #ty)
}
