//! What the fault shim and its tests need: lists of the functions, handles and getters.

use super::source::{Source, one_line};
use crate::codegen::model::{Command, Model, QueryFunction, Reader, Shape, Version};

const LINTS: &str = "#![allow(missing_docs, missing_debug_implementations)]\n\
                     #![allow(non_camel_case_types, non_snake_case, clippy::type_complexity)]";

/// The files, by their paths.
pub fn emit(model: &Model) -> [(&'static str, Source); 3] {
    [
        ("tests/shim/src/generated/exports.rs", exports(model)),
        ("tests/src/shim/generated/functions.rs", functions(model)),
        ("tests/faults/generated/getters.rs", getters(model)),
    ]
}

fn exports(model: &Model) -> Source {
    let mut source = Source::new("The library's symbols.", "use core::ffi::*;\n\nuse cl_sys::*;");
    let core = model.commands.iter().filter(|command| command.is_core());
    source.text(&block("exports! {", core.map(signature), "}"));
    source
}

fn functions(model: &Model) -> Source {
    let preamble = format!("{LINTS}\n\nuse core::ffi::*;\n\nuse cl::sys::*;");
    let mut source = Source::new("A struct for each function, with its arguments.", &preamble);

    let handles = model.types.iter().filter(|ty| match &ty.shape {
        Shape::Alias(target) => one_line(target) == format!("*mut _{}", ty.name),
        _ => false,
    });
    let rows = handles.map(|handle| format!("{:?},", handle.name));
    source.text(&block("pub(super) const HANDLES: &[&str] = &[", rows, "];"));

    let queries = model.query_functions.iter().flat_map(|function| &function.queries);
    let rows = queries.filter_map(|query| {
        let needs = query.requirement.as_ref().filter(|needs| needs.extensions.is_empty())?;
        Some(format!("({}, {:?}),", query.c_names[0], pair(needs.version?)))
    });
    source.text(&block("pub(super) const QUERIES_SINCE: &[(u32, (u32, u32))] = &[", rows, "];"));

    let rows = model.commands.iter().map(|command| {
        let (since, extensions) = (command.origin.version.map(pair), &command.origin.extensions);
        format!("{since:?}, {extensions:?}, {}", signature(command))
    });
    source.text(&block("super::call::functions! {", rows, "}"));
    source
}

fn getters(model: &Model) -> Source {
    let mut source = Source::new(
        "For each function that answers queries, a macro that passes its getters to a checker.\n\
         //!\n\
         //! An unused macro is an object that `odd_replies.rs` has yet to test.",
        "",
    );
    for function in
        model.query_functions.iter().filter(|f| f.queries.iter().any(|q| q.getter.is_some()))
    {
        source.text(&getter_macro(function));
    }
    source
}

fn getter_macro(function: &QueryFunction) -> String {
    let parameters = || function.parameters.iter().map(|parameter| one_line(&parameter.pat));
    let rows = function.queries.iter().filter_map(|query| {
        let input = query.input.as_ref().map(|input| match *input.ty {
            syn::Type::Reference(_) => "&[1]".to_owned(),
            _ => "1".to_owned(),
        });
        let arguments: Vec<_> = parameters().map(|name| format!("${name}")).chain(input).collect();
        let generics = if query.generics.params.is_empty() { "" } else { "::<3>" };
        let reading = match &query.reader {
            Reader::Special(reader) => reader.to_string(),
            Reader::Plain | Reader::Separated(_) => one_line(query.ty.as_ref()?),
        };
        let (name, getter, arguments) = (&query.c_names[0], query.getter.as_ref()?, arguments.join(", "));
        Some(format!(
            "    $checker.getter({name:?}, cl::sys::{name} as _, {reading:?}, || $object.{getter}{generics}({arguments}));"
        ))
    });
    let parameters: String = parameters().map(|name| format!(", ${name}:expr")).collect();
    let opening = format!(
        "macro_rules! {} {{\n    ($checker:expr, $object:expr{parameters}) => {{{{",
        function.command
    );
    block(&opening, rows, "    }};\n}")
}

fn signature(command: &Command) -> String {
    let parameters = command.parameters.iter().map(|p| format!("{}: {}", p.name, one_line(&p.ty)));
    let output = match &command.output {
        syn::ReturnType::Type(_, output) => one_line(output),
        syn::ReturnType::Default => "()".to_owned(),
    };
    format!("fn {}({}) -> {output};", command.name, parameters.collect::<Vec<_>>().join(", "))
}

fn pair(version: Version) -> (u16, u16) {
    (version.major, version.minor)
}

fn block(opening: &str, rows: impl Iterator<Item = String>, closing: &str) -> String {
    let rows: String = rows.map(|row| format!("    {row}\n")).collect();
    format!("{opening}\n{rows}{closing}")
}
