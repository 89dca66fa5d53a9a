//! `#[derive(ClType)]`: checks that a struct is plain data, and lists its fields.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::syntax::{Cursor, Error, Result, fill};

struct Struct {
    name: TokenTree,
    c_name: String,
    fields: Vec<Field>,
}

struct Field {
    name: TokenTree,
    c_name: String,
    rust_type: TokenStream,
}

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let Struct { name, c_name, fields } = parse(input)?;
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
    let template = format!(
        "__2
        #[automatically_derived]
        unsafe impl ::cl::Zeroable for __0 {{}}
        #[automatically_derived]
        unsafe impl ::cl::Pod for __0 {{}}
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
        fields.push(Field { c_name: c_name(&field, &attributes)?, name: field, rust_type });
    }
    if fields.is_empty() {
        return Err(Error::new(name.span(), "a struct of OpenCL C has at least one field"));
    }
    Ok(Struct { c_name: c_name(&name, &attributes)?, name, fields })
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

/// The name that `#[cl(name = "…")]` gives, or else Rust's.
fn c_name(name: &TokenTree, attributes: &[Group]) -> Result<String> {
    let mut c_name = name.to_string().trim_start_matches("r#").to_owned();
    for list in arguments_of("cl", attributes) {
        let mut list = Cursor::new(list.stream(), list.span_close());
        list.expect("name")?;
        list.expect("=")?;
        let span = list.span();
        c_name = list.string("the name in OpenCL C, as a string")?;
        let word = c_name.strip_prefix("struct ").unwrap_or(&c_name);
        let mut tokens = cl_source::tokens(word.as_bytes());
        if !tokens
            .next()
            .is_some_and(|it| it.kind == cl_source::TokenKind::Identifier && it.text == word)
        {
            return Err(Error::new(span, format!("{c_name:?} is no name in OpenCL C")));
        }
        if !list.is_empty() {
            return Err(list.expected("`)`"));
        }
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
