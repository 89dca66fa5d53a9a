//! The raw crate's functions: their types, their tables, and the calls through them.

use std::ffi::CString;

use anyhow::Result;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::source::{Source, describe, doc, gate, ident, safety};
use crate::codegen::model::{Command, Failure, Model, Parameter, Shape};

const IMPORTS: &str = "use core::{ffi::*, mem, ptr};\n\nuse super::*;";
/// Each field's type says what its address becomes.
const LINTS: &str = "#![allow(clippy::missing_transmute_annotations)]";

pub fn types(model: &Model) -> Result<Source> {
    let aliases = model.commands.iter().map(|command| {
        let (doc, gate) = (doc(&format!("The type of `{}`.", command.name)), gate(&command.origin));
        let (alias, parameters, output) = (alias(command), parameters(command), &command.output);
        quote!(#doc #gate pub type #alias = unsafe extern "system" fn(#parameters) #output;)
    });
    let mut source =
        Source::new("The type of each function.", "use core::ffi::*;\n\nuse super::*;");
    source.items(aliases.collect())?;
    Ok(source)
}

pub fn core(model: &Model) -> Result<Source> {
    let commands: Vec<_> = model.commands.iter().filter(|command| command.is_core()).collect();
    let lookups = commands.iter().map(|command| lookup(command, None));
    let table = table("CoreFunctions", &commands);
    let trusted = safety("the caller's promise.");
    let calls =
        commands.iter().map(|command| call(model, command, None, &quote!(crate::library::core())));

    let mut source = Source::new("The core functions.", &format!("{LINTS}\n\n{IMPORTS}"));
    source.items(quote! {
        /// The core functions of a [`Library`](crate::Library). One that it lacks is `None`.
        #table

        impl CoreFunctions {
            /// # Safety
            /// `find` gives null, or the address of the function with that name.
            pub(crate) unsafe fn find(find: &dyn Fn(&CStr) -> *mut c_void) -> Self {
                #trusted
                unsafe { Self { #(#lookups),* } }
            }
        }

        #(#calls)*
    })?;
    Ok(source)
}

pub fn extensions(model: &Model) -> Result<Source> {
    let commands: Vec<_> = model.commands.iter().filter(|command| !command.is_core()).collect();
    let lookups = commands.iter().map(|command| {
        let extensions = &command.origin.extensions;
        lookup(command, Some(quote!(&[#(#extensions),*],)))
    });
    let table = table("ExtensionFunctions", &commands);
    let trusted = safety("the caller's promise.");
    let calls =
        commands.iter().map(|command| call(model, command, Some(quote!(&self,)), &quote!(self)));

    let mut source = Source::new("The extensions' functions.", &format!("{LINTS}\n\n{IMPORTS}"));
    source.items(quote! {
        /// One platform's extension functions. One that it lacks is `None`.
        ///
        /// Each has a method of the same name, which reports an error if it is missing.
        #table

        impl ExtensionFunctions {
            /// # Safety
            /// `find` gives null, or the address of the function with that name.
            pub(crate) unsafe fn find(
                offered: &dyn Fn(&str) -> bool,
                find: &dyn Fn(&CStr) -> *mut c_void,
            ) -> Self {
                let find = |extensions: &[&str], name| {
                    if extensions.iter().copied().any(offered) { find(name) } else { ptr::null_mut() }
                };
                #trusted
                unsafe { Self { #(#lookups),* } }
            }

            #(#calls)*
        }
    })?;
    Ok(source)
}

fn table(name: &str, commands: &[&Command]) -> TokenStream {
    let name = ident(name);
    let fields = commands.iter().map(|command| {
        let (doc, gate) = (doc(&format!("`{}`.", command.name)), gate(&command.origin));
        let (field, alias) = (ident(&command.name), alias(command));
        quote!(#doc #gate pub #field: Option<#alias>)
    });
    let empty = safety("each field is an `Option` of a function, whose zero is `None`.");
    quote! {
        #[derive(Clone)]
        #[non_exhaustive]
        pub struct #name { #(#fields),* }

        impl #name {
            /// A table in which every function is missing.
            pub const NONE: Self = {
                #empty
                unsafe { mem::zeroed() }
            };
        }

        impl core::fmt::Debug for #name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!(#name)).finish_non_exhaustive()
            }
        }
    }
}

fn lookup(command: &Command, extensions: Option<TokenStream>) -> TokenStream {
    let (field, gate) = (ident(&command.name), gate(&command.origin));
    let name =
        Literal::c_string(&CString::new(command.name.as_str()).expect("names are identifiers"));
    quote!(#gate #field: mem::transmute(find(#extensions #name)))
}

fn call(
    model: &Model,
    command: &Command,
    receiver: Option<TokenStream>,
    table: &TokenStream,
) -> TokenStream {
    let contract =
        "# Safety\nThe arguments meet the specification, and the driver has this function.";
    let doc = doc(&format!("{}\n\n{contract}", describe(&command.name, &command.origin)));
    let (name, gate, output) = (ident(&command.name), gate(&command.origin), &command.output);
    let parameters = parameters(command);
    let arguments = command.parameters.iter().map(|parameter| &parameter.name);
    let missing = &model.missing_function;
    let zero = safety("null and zero are valid results.");
    let nothing = match output {
        syn::ReturnType::Type(_, ty) if !is_pointer(model, ty) => {
            quote!(#zero return unsafe { mem::zeroed() };)
        }
        _ => quote!(return ptr::null_mut();),
    };
    let fail = match &command.failure {
        Failure::Status => quote!(return #missing;),
        Failure::Parameter(status) => {
            let valid = safety("the caller passes null, or a place for the code.");
            quote! {
                #valid
                if let Some(status) = unsafe { #status.as_mut() } { *status = #missing; }
                #nothing
            }
        }
        Failure::Null => nothing,
        Failure::Silent => quote!(return;),
    };
    let trusted = safety("the caller's promise.");
    quote! {
        #doc
        #gate
        #[inline]
        pub unsafe fn #name(#receiver #parameters) #output {
            let Some(#name) = #table.#name else { #fail };
            #trusted
            unsafe { #name(#(#arguments),*) }
        }
    }
}

fn is_pointer(model: &Model, ty: &syn::Type) -> bool {
    match ty {
        syn::Type::Ptr(_) => true,
        syn::Type::Path(name) => model.types.iter().any(|known| {
            name.path.is_ident(&known.name)
                && matches!(&known.shape, Shape::Alias(ty) if is_pointer(model, ty))
        }),
        _ => false,
    }
}

fn parameters(command: &Command) -> TokenStream {
    let parameters = command.parameters.iter().map(|Parameter { name, ty }| quote!(#name: #ty));
    quote!(#(#parameters),*)
}

fn alias(command: &Command) -> syn::Ident {
    format_ident!("{}_fn", command.name)
}
