//! The safe crate's `driver` layer: a checked function for each C call, in a file for each topic.

use anyhow::Result;
use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use super::source::{Source, doc, gate, ident, requirement, safety};
use crate::codegen::model::{Call, Model, Outcome};

const IMPORTS: &str = "#![allow(unused_imports)]

use std::{ffi::*, ptr};

use crate::base::{Error, ErrorKind, Extension, NdRange, Placed, Result, Version, created, sys};
use crate::driver::{Counted, Requirement, enqueue::*, info::{Queries, Query, Reply}, process};";

const LINTS: &str = "\
// Each function has the contract that the module `driver` states.
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments, clippy::type_complexity)]";

/// The files, by their names without an extension.
pub fn emit(model: &Model) -> Result<Vec<(String, Source)>> {
    let mut topics: Vec<_> = model.calls.iter().map(|call| &call.topic).collect();
    topics.sort();
    topics.dedup();

    let (mut files, mut modules, mut exports) = (Vec::new(), Vec::new(), Vec::new());
    for topic in topics {
        let calls: Vec<_> = model.calls.iter().filter(|call| call.topic == *topic).collect();
        let mut source =
            Source::new(&format!("The checked calls of the topic `{topic}`."), IMPORTS);
        source.items(calls.iter().map(|call| items(model, call)).collect())?;
        files.push((topic.to_string(), source));

        let gate = gate(&calls[0].origin).filter(|_| calls.iter().all(|call| call.origin.beta));
        modules.push(quote!(#gate mod #topic;));
        exports.push(quote!(#gate pub(crate) use self::#topic::*;));
    }
    let mut root = Source::new("One checked function for each C call.", LINTS);
    root.items(modules.into_iter().collect())?;
    root.items(exports.into_iter().collect())?;
    files.push(("mod".to_owned(), root));
    Ok(files)
}

/// A call's requirement, and its function.
fn items(model: &Model, call: &Call) -> TokenStream {
    let Call { command, name, origin, arguments, .. } = call;
    let (gate, trusted) = (gate(origin), safety("the caller's promise."));
    let constant = ident(&name.to_string().to_uppercase());
    let needs = requirement(model, command, origin);
    let needs_doc = doc(&format!("What `{command}` needs."));

    let c_name = ident(command);
    let (table, callee) = match origin.version {
        Some(_) => (None, quote!(sys::#c_name)),
        None => (Some(quote!(functions: &sys::ExtensionFunctions,)), quote!(functions.#c_name)),
    };
    let parameters = call.parameters.iter().map(|parameter| in_sys(model, parameter));
    let parameters = quote!(#table #(#parameters,)*);
    let invoke = |outputs| quote!(unsafe { #callee(#(#arguments,)* #outputs) });
    let plain = invoke(quote!());
    let enter = quote!(let _call = process::enter()?;);
    let function = |summary: &str, signature, body| {
        let doc = doc(&format!("`{command}`{summary}."));
        quote!(#doc #gate #[inline] pub(crate) unsafe fn #signature { #body })
    };

    let functions = match &call.outcome {
        Outcome::Nothing => function(
            "",
            quote!(#name(#parameters) -> Result<()>),
            quote!(#enter #trusted #plain; Ok(())),
        ),
        Outcome::Status => function(
            "",
            quote!(#name(#parameters) -> Result<()>),
            quote!(#enter #trusted let status = #plain; Error::check(#command, status)),
        ),
        Outcome::Object(ty) => {
            let (ty, invoke) = (in_sys(model, ty), invoke(quote!(status)));
            let body = quote!(#enter #trusted created(#command, |status| #invoke));
            function("", quote!(#name(#parameters) -> Result<#ty>), body)
        }
        Outcome::ObjectAndStatus(ty) => {
            let (ty, invoke) = (in_sys(model, ty), invoke(quote!(&raw mut status)));
            let body = quote! {
                let _call = match process::enter() {
                    Ok(call) => call,
                    Err(error) => return (ptr::null_mut(), Err(error)),
                };
                let mut status = 0;
                #trusted
                let object = #invoke;
                (object, Error::check(#command, status))
            };
            let summary = ". The object is the caller's if it is not null, whatever the result";
            function(summary, quote!(#name(#parameters) -> (#ty, Result<()>)), body)
        }
        Outcome::Pointer(ty, error) => {
            let ty = in_sys(model, ty);
            let body = quote! {
                #enter
                #trusted
                let pointer = #plain;
                if pointer.is_null() { Err(#error) } else { Ok(pointer) }
            };
            function("", quote!(#name(#parameters) -> Result<#ty>), body)
        }
        Outcome::Reply { number, names, is_read } => {
            let names = names.iter().map(|(number, name)| {
                let number: Literal = format!("{number:#06X}").parse().expect("it is a number");
                quote!((#number, #name))
            });
            let ask = invoke(quote!(size, value, size_ret));
            let body = quote! {
                const QUERIES: &Queries = &Queries { function: #command, names: &[#(#names),*] };
                #trusted
                let call = move |size, value, size_ret| #ask;
                #trusted
                unsafe { T::read(Query::new(QUERIES, #number, call)) }
            };
            let signature = quote!(#name<T: Reply>(#parameters) -> Result<T>);
            let typed = function(", with its reply as a `T`", signature, body);
            let in_place = is_read.then(|| {
                let name = format_ident!("{name}_in_place");
                let ask = invoke(quote!(size, value, ptr::null_mut()));
                function(
                    ", for a reply that the driver also reads",
                    quote!(#name(#parameters size: usize, value: *mut c_void) -> Result<()>),
                    quote!(#enter #trusted let status = #ask; Error::check(#command, status)),
                )
            });
            quote!(#typed #in_place)
        }
    };
    let counted = counted(model, call);
    quote! {
        #needs_doc
        #gate
        #[allow(dead_code)]
        pub(crate) const #constant: Requirement = #needs;

        #functions
        #counted
    }
}

/// For a call that retains an object, the trait by which a `Reference` retains and releases one.
fn counted(model: &Model, call: &Call) -> Option<TokenStream> {
    let (retain, release) = (&call.name, &model.call(call.released_by.as_ref()?)?.name);
    // A handle points to a struct of its own name, after an underscore.
    let object = format_ident!("_{}", call.parameters.first()?.ty.to_token_stream().to_string());
    let trusted = safety("the caller's promise.");
    Some(quote! {
        impl Counted for sys::#object {
            #[inline]
            unsafe fn retain(raw: *mut Self) -> Result<()> { #trusted unsafe { #retain(raw) } }
            #[inline]
            unsafe fn release(raw: *mut Self) -> Result<()> { #trusted unsafe { #release(raw) } }
        }
    })
}

/// Puts `sys::` before each of the API's types.
fn in_sys(model: &Model, code: &impl ToTokens) -> TokenStream {
    let qualify = |token| match token {
        TokenTree::Ident(name) if model.types.iter().any(|ty| name == ty.name) => {
            quote!(sys::#name)
        }
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), in_sys(model, &group.stream())).into_token_stream()
        }
        other => other.into(),
    };
    code.to_token_stream().into_iter().map(qualify).collect()
}
