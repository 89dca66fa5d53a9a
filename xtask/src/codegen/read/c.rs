//! The registry's declarations are C, so bindgen reads them, and clang works out the values.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::Path,
};

use anyhow::{Result, anyhow};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};

use super::{
    Text,
    facts::Facts,
    upstream::{Declaration, Upstream},
    words,
};

/// Fixed targets keep the output the same on every host.
const WIDE_TARGET: &str = "--target=x86_64-unknown-linux-gnu";
const NARROW_TARGET: &str = "--target=i686-unknown-linux-gnu";
/// Without these, each vector type is a union of its array, named fields and the host's SIMD type.
const PLAIN_VECTORS: [&str; 5] =
    ["-std=c99", "-U__clang__", "-U__SSE__", "-U__SSE2__", "-U__MMX__"];
const UNIT: &str = "registry.h";

/// The declarations, as Rust.
#[derive(Default)]
pub struct Declarations {
    /// Aliases, structs and unions, each after those that it holds by value.
    pub types: Vec<syn::Item>,
    pub functions: HashMap<String, syn::Signature>,
    pub numbers: HashMap<String, Number>,
}

/// A constant's value, converted by C's rules.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub integer: i64,
    /// The same, where pointers have 32 bits.
    pub narrow_integer: i64,
    pub float: f64,
}

pub fn translate(
    upstream: &Upstream,
    headers: &BTreeMap<String, Text>,
    facts: &Facts,
) -> Result<Declarations> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("CL"))?;
    for (name, header) in headers {
        fs::write(folder.path().join("CL").join(name), &header.content)?;
    }
    let unit = Unit::new(upstream, facts);
    fs::write(folder.path().join(UNIT), &unit.text)?;
    let run = |arguments: &[&str], wanted| {
        run_bindgen(folder.path(), &facts.include, arguments, wanted)
            .map_err(|error| unit.locate(&error.to_string(), upstream))
    };
    let mut wide = run(&[WIDE_TARGET], ".*")?;
    let narrow = run(&[NARROW_TARGET], "integer_.*")?;
    Tidy.visit_file_mut(&mut wide);

    let mut declarations = Declarations::default();
    let (wide_values, narrow_values) = (values(&wide), values(&narrow));
    for constant in &upstream.constants {
        let Declaration { name, line, .. } = &constant.declaration;
        let evaluated = || {
            let integer =
                |values: &HashMap<_, String>| values.get(&format!("integer_{name}"))?.parse().ok();
            let float = wide_values.get(&format!("float_{name}"))?;
            Some(Number {
                integer: integer(&wide_values)?,
                narrow_integer: integer(&narrow_values)?,
                float: float.parse().ok()?,
            })
        };
        let number = literal(&constant.expression).or_else(evaluated);
        let number = number.ok_or_else(|| upstream.error(*line, format!("{name} is no number")))?;
        declarations.numbers.insert(name.clone(), number);
    }
    for item in wide.items {
        match item {
            syn::Item::Type(_) | syn::Item::Struct(_) | syn::Item::Union(_) => {
                declarations.types.push(item)
            }
            syn::Item::ForeignMod(block) => {
                for item in block.items {
                    if let syn::ForeignItem::Fn(function) = item {
                        declarations.functions.insert(function.sig.ident.to_string(), function.sig);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(declarations)
}

/// The C that clang is given, and the line of the XML that each of its lines came from.
#[derive(Default)]
struct Unit {
    text: String,
    lines: Vec<usize>,
}

impl Unit {
    fn new(upstream: &Upstream, facts: &Facts) -> Self {
        let mut unit = Self::default();
        unit.push("#include <prelude.h>", 0);
        for Declaration { name, line, .. } in &upstream.foreign_types {
            let stub = facts.types.foreign.get(name).and_then(|row| row.value.c.clone());
            let stub = stub.unwrap_or_else(|| format!("struct {name}"));
            unit.push(&format!("typedef {stub} {name};"), *line);
        }
        for Declaration { name, c, line } in upstream.constants.iter().map(|c| &c.declaration) {
            unit.push(&format!("#undef {name}\n{c}"), *line);
        }
        let mut pending = upstream.types.iter().map(|ty| (ty.name.as_str(), ty)).collect();
        for ty in &upstream.types {
            unit.push_type(&ty.name, &mut pending);
        }
        for command in &upstream.commands {
            unit.push(&command.c, command.line);
        }
        for constant in upstream.constants.iter().filter(|c| literal(&c.expression).is_none()) {
            let Declaration { name, line, .. } = &constant.declaration;
            let integer = format!("_Generic(({name}), float: 0, double: 0, default: ({name}))");
            unit.push(&format!("static const long long integer_{name} = {integer};"), *line);
            unit.push(&format!("static const double float_{name} = {name};"), *line);
        }
        unit
    }

    /// The XML lists types in no useful order, so those that this one mentions go first.
    fn push_type(&mut self, name: &str, pending: &mut HashMap<&str, &Declaration>) {
        let Some(ty) = pending.remove(name) else { return };
        for word in words(&ty.c) {
            self.push_type(word, pending);
        }
        self.push(&ty.c, ty.line);
    }

    fn push(&mut self, c: &str, line: usize) {
        for text in c.lines() {
            self.text.extend([text, "\n"]);
            self.lines.push(line);
        }
    }

    /// Restates clang's first complaint with the line of the XML.
    fn locate(&self, complaint: &str, upstream: &Upstream) -> anyhow::Error {
        let located = || {
            let mut fields = complaint.lines().next()?.split_once(UNIT)?.1.splitn(4, ':');
            let line = self.lines.get(fields.nth(1)?.parse::<usize>().ok()?.checked_sub(1)?)?;
            Some(upstream.error(*line, fields.nth(1)?.trim()))
        };
        located().unwrap_or_else(|| anyhow!("{complaint}"))
    }
}

fn run_bindgen(
    folder: &Path,
    include: &Path,
    arguments: &[&str],
    wanted: &str,
) -> Result<syn::File> {
    let builder = bindgen::builder()
        .header(folder.join(UNIT).display().to_string())
        .clang_args([folder, include].map(|path| format!("-I{}", path.display())))
        .clang_args(["-nostdinc", "-w"].iter().chain(&PLAIN_VECTORS).chain(arguments))
        .detect_include_paths(false)
        .allowlist_item(wanted)
        .parse_callbacks(Box::new(NoMacros))
        .use_core()
        .layout_tests(false)
        .generate_comments(false)
        .formatter(bindgen::Formatter::None);
    // Bindgen panics when it finds no libclang.
    let generated =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.generate()))
            .map_err(|_| anyhow!("bindgen failed; it needs libclang (on Debian, libclang-dev)"))?;
    Ok(syn::parse_file(&generated?.to_string())?)
}

/// Bindgen's own reading of macros drops some and mistypes others.
#[derive(Debug)]
struct NoMacros;

impl bindgen::callbacks::ParseCallbacks for NoMacros {
    fn will_parse_macro(&self, _: &str) -> bindgen::callbacks::MacroParsingBehavior {
        bindgen::callbacks::MacroParsingBehavior::Ignore
    }
}

/// Most values need no compiler.
fn literal(expression: &str) -> Option<Number> {
    let integer = if let Some(digits) = expression.strip_prefix("0x") {
        i64::from_str_radix(digits, 16).ok()?
    } else if let Some(bit) = expression.strip_prefix("1 << ") {
        1_i64.checked_shl(bit.parse().ok()?)?
    } else {
        expression.parse().ok().filter(|number: &i64| number.to_string() == expression)?
    };
    Some(Number { integer, narrow_integer: integer, float: integer as f64 })
}

/// Each constant's value, in a form that `str::parse` reads.
fn values(file: &syn::File) -> HashMap<String, String> {
    let constants = file.items.iter().filter_map(|item| match item {
        syn::Item::Const(constant) => Some(constant),
        _ => None,
    });
    let text = |value: &syn::Expr| {
        let text = value.to_token_stream().to_string().replace(' ', "").replace("NEG_", "-");
        text.rsplit("::").next().unwrap_or_default().to_owned()
    };
    constants.map(|constant| (constant.ident.to_string(), text(&constant.expr))).collect()
}

/// Shortens bindgen's paths and array lengths, and gives callbacks OpenCL's calling convention.
struct Tidy;

impl VisitMut for Tidy {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if path.leading_colon.take().is_some() {
            path.segments = path.segments.pop().into_iter().collect();
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_abi_mut(&mut self, abi: &mut syn::Abi) {
        *abi = syn::parse_quote!(extern "system");
    }

    fn visit_lit_int_mut(&mut self, literal: &mut syn::LitInt) {
        *literal = syn::LitInt::new(literal.base10_digits(), literal.span());
    }
}

/// The names that a piece of Rust mentions.
pub fn mentions(tokens: &impl ToTokens) -> HashSet<String> {
    words(&tokens.to_token_stream().to_string()).map(str::to_owned).collect()
}
