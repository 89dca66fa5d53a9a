//! `kernels!`: a struct that embeds a program's files, with methods for its kernels.

mod docs;
mod files;
mod input;
mod method;

use std::fmt::Write;

use proc_macro::{Span, TokenStream, TokenTree};

use self::{
    files::Files,
    input::{Input, SharedStruct},
    method::Names,
};
use crate::{
    read,
    syntax::{Error, Result, fill},
};

/// The parts of the template: the visibility, the name and the attributes, and then the structs.
const FIRST_STRUCT: usize = 3;

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let input = Input::parse(input)?;
    let at_path = |message| Error::new(input.path_span, message);
    let files = Files::read(&input).map_err(at_path)?;
    let structs: Vec<_> = input.structs.iter().map(|shared| shared.name.as_str()).collect();
    let kernels =
        read::kernels(files.text.text(), &structs).map_err(|it| at_path(files.shorten(&it)))?;

    let mut methods = String::new();
    for (index, names) in Names::of_all(&kernels).iter().enumerate() {
        methods += &method::methods(&kernels[index], index, names);
    }
    let (path, count) = (&files.root, kernels.len());
    let summary = match input.is_documented {
        true => String::new(),
        false => format!("#[doc = {:?}]", format!("The kernels of `{path}`.")),
    };
    let template = format!(
        "{summary} __2
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        __0 struct __1(::cl::__macros::Kernels<{count}>);

        #[allow(dead_code, non_snake_case, clippy::all, clippy::pedantic, rustdoc::bare_urls)]
        const _: () = {{
            {shadows}
            {name_checks}

            impl __1 {{
                /// Builds the kernels for the devices of `context`.
                pub fn build(context: &::cl::Context) -> ::cl::Result<Self> {{
                    Self::build_with(context, |builder| builder)
                }}

                /// Builds the kernels, with the defines and options that `configure` adds.
                pub fn build_with(
                    context: &::cl::Context,
                    configure: impl ::core::ops::FnOnce(::cl::ProgramBuilder) -> ::cl::ProgramBuilder,
                ) -> ::cl::Result<Self> {{
                    configure({builder}).build().map(::core::convert::From::from)
                }}

                /// The program that the kernels are from.
                pub fn program(&self) -> &::cl::Program {{
                    self.0.program()
                }}

                {methods}
            }}

            /// For a program that was built from the same source, such as a saved binary.
            impl ::core::convert::From<::cl::Program> for __1 {{
                fn from(program: ::cl::Program) -> Self {{
                    Self(::cl::__macros::Kernels::new(program))
                }}
            }}
        }};",
        shadows = method::shadows(&kernels),
        name_checks = name_checks(&input),
        builder = builder(&input, &files),
    );
    let mut parts = vec![input.visibility, TokenTree::into(input.name), input.attributes];
    parts.extend(input.structs.into_iter().map(|shared| shared.rust_type));
    Ok(fill(&template, &parts, Span::call_site()))
}

/// A macro cannot see another item's `#[cl(name)]`, so the compiler compares the names.
fn name_checks(input: &Input) -> String {
    let mut code = String::new();
    for (index, SharedStruct { rust_type, name, .. }) in input.structs.iter().enumerate() {
        let message = format!(
            "the name of `{rust_type}` in OpenCL C is not `{name}`: write `{rust_type} as NAME` \
             here, with the name that its `#[cl(name)]` gives"
        );
        let is_named = format!("::cl::__macros::is_named::<__{}>({name:?})", FIRST_STRUCT + index);
        _ = write!(code, "::core::assert!({is_named}, \"{{}}\", {message:?});");
    }
    code
}

/// The expression that describes the program. `include_bytes!` makes Cargo watch each file.
fn builder(input: &Input, files: &Files) -> String {
    let mut code = String::from("::cl::Program::builder(context).embed(&[");
    for (name, path) in &files.embedded {
        _ = write!(code, "({name:?}, ::core::include_bytes!({path:?})),");
    }
    code += "])";
    for folder in &input.include_dirs {
        _ = write!(code, ".include_dir({:?})", files.shorten(folder));
    }
    for (name, value) in &input.defines {
        _ = write!(code, ".define({name:?}, {value:?})");
    }
    let (mut before, mut after) = (String::new(), String::new());
    for (index, shared) in input.structs.iter().enumerate() {
        let part = FIRST_STRUCT + index;
        _ = match shared.is_in_source {
            false => write!(before, ".declare::<__{part}>()"),
            true => write!(after, ".check_layout::<__{part}>()"),
        };
    }
    format!("{code}{before}.file({:?}){after}", files.root)
}
