//! The safe crate's getters: a file for each function that answers queries.

use anyhow::Result;
use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::source::{Source, describe, doc, gate, ident, requirement, safety, summarise, version};
use crate::codegen::model::{Model, Origin, Query, QueryFunction, Reader};

/// The getters, as files of the folders `device` and `objects`, by their paths without an extension.
pub fn emit(model: &Model) -> Result<Vec<(String, Source)>> {
    let mut files = Vec::new();
    for layer in ["device", "objects"] {
        let mut modules = Vec::new();
        for function in model.query_functions.iter().filter(|function| function.layer == layer) {
            let module = function.command.to_snake_case();
            let module = module.splitn(3, '_').last().unwrap_or_default();
            files
                .push((format!("{layer}/generated/{module}"), Emitter { model, function }.file()?));
            modules.push((ident(module), gate(&function.origin)));
        }
        modules.sort_by(|a, b| a.0.cmp(&b.0));
        let mut root =
            Source::new("A typed getter for each query, on the object that it belongs to.", "");
        root.items(modules.iter().map(|(module, gate)| quote!(#gate mod #module;)).collect())?;
        files.push((format!("{layer}/generated/mod"), root));
    }
    Ok(files)
}

struct Emitter<'a> {
    model: &'a Model,
    function: &'a QueryFunction,
}

impl Emitter<'_> {
    fn file(&self) -> Result<Source> {
        let QueryFunction { command, object, generics, queries, layer, .. } = self.function;
        let own = if layer == "device" { String::new() } else { format!(", {layer}::*") };
        let preamble = format!(
            "#![allow(unused_imports)]\n\nuse std::ffi::c_void;\n\n\
             use crate::base::{{enums::*, flags::*, records::*, *}};\n\
             use crate::{{device::*, driver::{{self, Requirement, info}}{own}}};"
        );
        let (by_number, asker) = (self.by_number(), self.asker());
        let getters = queries.iter().filter_map(|query| self.getter(query));
        let report = self.function.report.then(|| self.report());
        let mut source = Source::new(&format!("The queries of `{command}`."), &preamble);
        source.items(quote!(impl #generics #object { #(#getters)* #by_number #asker #report }))?;
        Ok(source)
    }

    fn getter(&self, query: &Query) -> Option<TokenStream> {
        let Query { c_names, generics, origin, .. } = query;
        let (name, ty) = (query.getter.as_ref()?, query.ty.as_ref()?);
        let (doc, gate) =
            (doc(&summarise(query.doc.as_deref(), &c_names[0], origin)), gate(origin));
        let parameters = self.function.parameters.iter().chain(&query.input);
        let body = self.ask(&quote!(self), query, &query.reader);
        Some(quote! {
            #doc
            #gate
            #(#[doc(alias = #c_names)])*
            #[inline]
            pub fn #name #generics(&self, #(#parameters),*) -> Result<#ty> { #body }
        })
    }

    /// The one call that a getter of `object` consists of.
    fn ask(&self, object: &TokenStream, query: &Query, reader: &Reader) -> TokenStream {
        let input = match &query.input {
            Some(syn::PatType { pat, ty, .. }) if matches!(**ty, syn::Type::Reference(_)) => {
                quote!(#pat)
            }
            Some(syn::PatType { pat, .. }) => quote!(&[#pat]),
            None => quote!(&[]),
        };
        let needs = self.needs(&query.c_names[0], query.requirement.as_ref());
        let (asker, arguments) = (self.method("checked_query"), self.arguments());
        let (number, input) = (self.number(query), self.function.takes_input.then_some(input));
        let arguments = quote!((#arguments #needs, #number, #input));
        let answer = match reader {
            Reader::Plain => quote!(#object.#asker #arguments),
            Reader::Separated(separator) => {
                quote!(#object.#asker::<String> #arguments.map(|text| info::split(&text, #separator)))
            }
            Reader::Special(reader) => {
                quote!(#object.#asker #arguments.map(|info::#reader(list)| list))
            }
        };
        let safety = safety("the reply has this type.");
        quote!(#safety unsafe { #answer })
    }

    fn by_number(&self) -> TokenStream {
        let QueryFunction { command, origin, parameters, name_type, queries, .. } = self.function;
        let name = self.method("info_bytes");
        let doc = doc(&format!(
            "The reply to any query, by its number, as bytes.\n\n{}",
            describe(command, origin)
        ));
        let aliases = [command].into_iter().chain(&self.function.fallback);
        let input = self.function.takes_input.then(|| quote!(input: &[usize]));
        let needs = self.needs(command, self.function.requirement.as_ref());
        let refusals = queries.iter().filter_map(|query| {
            let why = query.not_by_number.as_ref()?;
            let number = self.number(query);
            let message = format!("{} cannot be asked by number: {why}", query.c_names[0]);
            Some(quote!(if name == #number { return Err(Error::new(ErrorKind::InvalidInput, #message)); }))
        });
        let (asker, arguments) = (self.method("checked_query"), self.arguments());
        let pass = input.is_some().then(|| quote!(input));
        let safety = safety("any reply is valid as bytes.");
        quote! {
            #doc
            #(#[doc(alias = #aliases)])*
            #[inline]
            pub fn #name(&self, #(#parameters,)* name: sys::#name_type, #input) -> Result<Vec<u8>> {
                #(#refusals)*
                #safety
                unsafe { self.#asker(#arguments #needs, name, #pass) }
            }
        }
    }

    /// What all getters share. Each is then one call, which keeps hundreds of them cheap to compile.
    fn asker(&self) -> TokenStream {
        let QueryFunction { parameters, name_type, support, check, .. } = self.function;
        let name = self.method("checked_query");
        let input = self.function.takes_input.then(|| quote!(input: &[usize]));
        let (check, call) = (check.iter(), self.call());
        let safety =
            safety("the objects are alive, the driver has the query, and its type is `R`.");
        quote! {
            /// Checks that a query may be asked, and asks it.
            ///
            /// # Safety
            /// `needs` is what the query needs, and `R` is its reply's type or `Vec<u8>`.
            #[inline]
            unsafe fn #name<R: info::Reply>(
                &self, #(#parameters,)* needs: Option<&Requirement>, name: sys::#name_type, #input
            ) -> Result<R> {
                if let Some(needs) = needs { #support.require(needs)?; }
                #(#check?;)*
                #safety
                unsafe { #call }
            }
        }
    }

    /// The call of the `driver` layer.
    fn call(&self) -> TokenStream {
        let QueryFunction { command, origin, arguments, support, fallback, .. } = self.function;
        let input = quote!(size_of_val(input), driver::start(input).cast());
        let input = self.function.takes_input.then_some(input);
        let call = |command: &str| {
            let call = self.model.call(command).expect("each command with getters has a call");
            let table = call.origin.version.is_none().then(|| quote!(#support.functions(),));
            let name = &call.name;
            quote!(driver::#name(#table #(#arguments,)* name, #input))
        };
        let (own, fallback) = (call(command), fallback.as_deref().map(call));
        match origin.version.map(version).zip(fallback) {
            Some((least, fallback)) => {
                quote!(if #support.version() >= #least { #own } else { #fallback })
            }
            None => own,
        }
    }

    fn report(&self) -> TokenStream {
        let same_number = self.function.queries.chunk_by(|a, b| a.integer == b.integer);
        let entries = same_number.map(|queries| {
            let names = queries.iter().flat_map(|query| &query.c_names);
            let (query, gate) = (&queries[0], gate(&queries[0].origin));
            let ty = match (&query.getter, &query.reader, &query.ty) {
                (_, Reader::Separated(_), _) => quote!(String),
                (Some(getter), ..) => {
                    return quote!(#gate (&[#(#names),*], |this| Value::of(this.#getter())));
                }
                (_, _, Some(ty)) => quote!(#ty),
                (_, _, None) => quote!(Vec<u8>),
            };
            // A report keeps a list's text whole, and has queries that no getter asks.
            let body = self.ask(&quote!(this), query, &Reader::Plain);
            quote!(#gate (&[#(#names),*], |this| Value::of::<#ty>({ #body })))
        });
        quote! {
            /// Every query: its C names, the core's first, and what asks it.
            #[allow(clippy::type_complexity)]
            pub(crate) const QUERIES: &[(&[&str], fn(&Self) -> Result<Value>)] = &[#(#entries),*];
        }
    }

    fn needs(&self, what: &str, needs: Option<&Origin>) -> TokenStream {
        let needs = needs.map(|needs| requirement(self.model, what, needs));
        needs.map_or(quote!(None), |needs| quote!(Some(&#needs)))
    }

    /// The names of what each getter takes, each with a comma.
    fn arguments(&self) -> TokenStream {
        let names = self.function.parameters.iter().map(|parameter| &parameter.pat);
        quote!(#(#names,)*)
    }

    fn number(&self, query: &Query) -> TokenStream {
        let (constant, ty) = (ident(&query.c_names[0]), &self.function.name_type);
        if query.needs_cast { quote!(sys::#constant as sys::#ty) } else { quote!(sys::#constant) }
    }

    fn method(&self, name: &str) -> syn::Ident {
        self.function
            .topic
            .as_ref()
            .map_or_else(|| ident(name), |topic| format_ident!("{topic}_{name}"))
    }
}
