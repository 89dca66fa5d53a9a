//! `#[derive(ClType)]`: checks that a struct is plain data, and lists its fields.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::syntax::{Cursor, Error, Result, fill};

struct Struct {
    name: TokenTree,
    c_name: String,
    fields: Vec<Field>,
    no_pod: bool,
}

struct Field {
    name: TokenTree,
    c_name: String,
    rust_type: TokenStream,
}

/// What the `#[cl(…)]` attributes of a struct or a field say.
struct Options {
    c_name: String,
    no_pod: bool,
}

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let Struct { name, c_name, fields, no_pod } = parse(input)?;
    let (mut descriptions, mut checks) = (TokenStream::new(), TokenStream::new());
    for (index, field) in fields.iter().enumerate() {
        let next = fields.get(index + 1).map(|next| next.name.clone());
        let end = match next {
            Some(_) => "::core::mem::offset_of!(__0, __3)",
            None => "::core::mem::size_of::<__0>()",
        };
        let parts = [
            name.clone().into(),
            field.name.clone().into(),
            field.rust_type.clone(),
            next.into_iter().collect(),
        ];
        let (c_name, offset) = (&field.c_name, "::core::mem::offset_of!(__0, __1)");
        let description = format!("::cl::__macros::Field::new::<__2>({c_name:?}, {offset}),");
        descriptions.extend(fill(&description, &parts, field.name.span()));
        let message = format!(
            "`{name}` has a gap after `{}`, and shared memory may have none: fill it with a field \
             such as `_pad: [u32; 3]`, or put the fields in order of falling alignment",
            field.name
        );
        let check = format!(
            "const _: () = ::core::assert!({offset} + ::core::mem::size_of::<__2>() == {end}, {message:?});"
        );
        checks.extend(fill(&check, &parts, field.name.span()));
    }
    // These make it `Pod`: it is `repr(C)`, it has no gaps, and `Field::new` takes only `Pod` types.
    let pod = "#[automatically_derived]
        unsafe impl ::cl::Zeroable for __0 {}
        #[automatically_derived]
        unsafe impl ::cl::Pod for __0 {}";
    let pod = if no_pod { "" } else { pod };
    let template = format!(
        "__2
        {pod}
        #[automatically_derived]
        impl ::cl::ClType for __0 {{
            const NAME: &'static str = {c_name:?};
            const FIELDS: &'static [::cl::__macros::Field] = &[__1];
        }}"
    );
    Ok(fill(&template, &[name.clone().into(), descriptions, checks], name.span()))
}

fn parse(input: TokenStream) -> Result<Struct> {
    const SHAPE: &str =
        "only a struct with named fields and no generics can be shared with a kernel";
    let mut input = Cursor::new(input, Span::call_site());
    let attributes = input.attributes();
    input.visibility();
    input.take("struct").ok_or_else(|| Error::new(input.span(), SHAPE))?;
    let name = input.identifier("a name")?;
    let mut body = input.inside(Delimiter::Brace).ok_or_else(|| Error::new(name.span(), SHAPE))?;

    let representation: String =
        arguments_of("repr", &attributes).map(|list| format!("{},", list.stream())).collect();
    let has = |hint| representation.split([',', '(']).any(|word| word.trim() == hint);
    if !has("C") || has("packed") {
        let message =
            format!("`{name}` needs `#[repr(C)]`, not packed, to be laid out as in a kernel");
        return Err(Error::new(name.span(), message));
    }

    let mut fields = vec![];
    while !body.is_empty() {
        let attributes = body.attributes();
        body.visibility();
        let field = body.identifier("a field")?;
        body.expect(":")?;
        let rust_type = replace_self(body.type_in_list(), &name);
        let Options { c_name, no_pod } = options(&field, &attributes)?;
        if no_pod {
            return Err(Error::new(field.span(), "`no_pod` is for the struct, not for a field"));
        }
        fields.push(Field { c_name, name: field, rust_type });
    }
    if fields.is_empty() {
        return Err(Error::new(name.span(), "a struct of OpenCL C has at least one field"));
    }
    let Options { c_name, no_pod } = options(&name, &attributes)?;
    Ok(Struct { name, c_name, fields, no_pod })
}

/// The checks stand outside any `impl`, where a type such as `[f32; Self::LEN]` needs the `name`.
fn replace_self(tokens: TokenStream, name: &TokenTree) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(word) if word.to_string() == "Self" => name.clone(),
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), replace_self(group.stream(), name));
            replaced.set_span(group.span());
            replaced.into()
        }
        other => other,
    };
    tokens.into_iter().map(replace).collect()
}

/// Without `name = "…"`, the name in OpenCL C is Rust's.
fn options(name: &TokenTree, attributes: &[Group]) -> Result<Options> {
    let c_name = name.to_string().trim_start_matches("r#").to_owned();
    let mut options = Options { c_name, no_pod: false };
    for list in arguments_of("cl", attributes) {
        let mut list = Cursor::new(list.stream(), list.span_close());
        while !list.is_empty() {
            if list.take("no_pod").is_some() {
                options.no_pod = true;
            } else {
                list.take("name").ok_or_else(|| list.expected("`name = \"…\"` or `no_pod`"))?;
                list.expect("=")?;
                options.c_name = c_name_in(&mut list)?;
            }
            if !list.is_empty() {
                list.expect(",")?;
            }
        }
    }
    Ok(options)
}

fn c_name_in(list: &mut Cursor) -> Result<String> {
    let span = list.span();
    let c_name = list.string("the name in OpenCL C, as a string")?;
    let word = c_name.strip_prefix("struct ").unwrap_or(&c_name);
    let first = cl_source::tokens(word.as_bytes()).next();
    if !first.is_some_and(|it| it.kind == cl_source::TokenKind::Identifier && it.text == word) {
        return Err(Error::new(span, format!("{c_name:?} is no name in OpenCL C")));
    }
    Ok(c_name)
}

/// The `(…)` of each `#[name(…)]`.
fn arguments_of(name: &str, attributes: &[Group]) -> impl Iterator<Item = Group> {
    attributes.iter().filter_map(move |attribute| {
        let mut attribute = Cursor::new(attribute.stream(), attribute.span());
        attribute.take(name)?;
        attribute.group(Delimiter::Parenthesis)
    })
}
