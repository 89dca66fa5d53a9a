//! What is written between the brackets of `kernels!`.

use proc_macro::{Delimiter, Punct, Spacing, Span, TokenStream, TokenTree};

use crate::syntax::{Cursor, Error, Result};

const OPTIONS: &str = "`declare(Struct)`, `check_layout(Struct)`, `define(\"NAME\", \"value\")` or \
                       `include_dir(\"folder\")`";

pub(super) struct Input {
    pub(super) attributes: TokenStream,
    pub(super) is_documented: bool,
    pub(super) visibility: TokenStream,
    pub(super) name: TokenTree,
    pub(super) path: String,
    pub(super) path_span: Span,
    pub(super) include_dirs: Vec<String>,
    pub(super) defines: Vec<(String, String)>,
    pub(super) structs: Vec<SharedStruct>,
}

pub(super) struct SharedStruct {
    pub(super) rust_type: TokenStream,
    /// The word after `as`, or else the last of its path.
    pub(super) name: String,
    pub(super) is_in_source: bool,
}

impl Input {
    pub(super) fn parse(tokens: TokenStream) -> Result<Self> {
        let mut tokens = Cursor::new(tokens, Span::call_site());
        let (mut attributes, mut is_documented) = (TokenStream::new(), false);
        for group in tokens.attributes() {
            is_documented |= Cursor::new(group.stream(), group.span()).take("doc").is_some();
            attributes.extend([TokenTree::from(Punct::new('#', Spacing::Alone)), group.into()]);
        }
        let visibility = tokens.visibility();
        let name = tokens.identifier("a name for the struct: `kernels!(Blas, \"src/blas.cl\")`")?;
        tokens.expect(",")?;
        let mut input = Self {
            attributes,
            is_documented,
            visibility,
            name,
            path_span: tokens.span(),
            path: tokens.string("the path of a file, as a string")?,
            include_dirs: vec![],
            defines: vec![],
            structs: vec![],
        };
        while tokens.take(",").is_some() && !tokens.is_empty() {
            input.parse_option(&mut tokens)?;
        }
        if tokens.is_empty() { Ok(input) } else { Err(tokens.expected("`,`")) }
    }

    fn parse_option(&mut self, tokens: &mut Cursor) -> Result<()> {
        let option = tokens.identifier(OPTIONS)?;
        let unknown = || Error::new(option.span(), format!("expected {OPTIONS}"));
        let mut arguments = tokens.inside(Delimiter::Parenthesis).ok_or_else(unknown)?;
        match &*option.to_string() {
            "include_dir" => self.include_dirs.push(arguments.string("a folder, as a string")?),
            "define" => {
                let name = arguments.string("a macro's name, as a string")?;
                arguments.expect(",")?;
                self.defines.retain(|(earlier, _)| *earlier != name);
                self.defines.push((name, arguments.string("the macro's value, as a string")?));
            }
            word @ ("declare" | "check_layout") => {
                while !arguments.is_empty() {
                    let item = arguments.type_in_list();
                    let text = item.to_string();
                    let name = text.rsplit([':', ' ', '\n']).next().unwrap_or_default();
                    let name = name.trim_start_matches("r#").into();
                    let rust_type =
                        item.into_iter().take_while(|token| token.to_string() != "as").collect();
                    self.structs.push(SharedStruct {
                        rust_type,
                        name,
                        is_in_source: word != "declare",
                    });
                }
            }
            _ => return Err(unknown()),
        }
        if arguments.is_empty() { Ok(()) } else { Err(arguments.expected("`)`")) }
    }
}
