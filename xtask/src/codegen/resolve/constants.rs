//! Each constant's group, type and value.

use std::collections::HashMap;

use anyhow::{Result, bail};
use quote::format_ident;

use super::Resolver;
use crate::codegen::{
    model::{Constant, Macro},
    read::{c::Number, table::Row, upstream, words},
};

impl Resolver<'_> {
    pub(super) fn constants(&mut self) -> Result<()> {
        let mut comments = HashMap::<&str, Vec<&str>>::new();
        for block in self.upstream.providers.iter().flat_map(|provider| &provider.blocks) {
            for name in &block.names {
                comments.entry(name).or_default().push(&block.comment);
            }
        }
        for constant in &self.upstream.constants {
            let name = &constant.declaration.name;
            let number = self.declarations.numbers[name];
            let comments = comments.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            let typed = self.group(constant, comments)?.and_then(|group| {
                let ty = self.type_of_group(&group).to_owned();
                Some((spell(&constant.expression, number, self.primitive(&ty)?)?, ty, group))
            });
            let (value, ty, group) = typed.unwrap_or_else(|| {
                self.findings.push(format!(
                    "{name} has no type that holds it, and needs a row in constants.toml"
                ));
                untyped(&constant.expression, number)
            });
            self.model.constants.push(Constant {
                name: name.clone(),
                group,
                ty: format_ident!("{ty}"),
                value: syn::parse_str(&value)?,
                integer: number.integer,
                origin: self.origin(name),
            });
        }
        Ok(())
    }

    /// The first of: a row for its name; a row for, or a type named in, the comment of a block
    /// that requires it; a row for its heading; the heading itself.
    fn group(&self, constant: &upstream::Constant, comments: &[&str]) -> Result<Option<String>> {
        let table = &self.facts.constants;
        if let Some(row) = table.names.matching(&constant.declaration.name) {
            return self.group_in(row);
        }
        for comment in comments {
            if let Some(row) = table.headings.matching(comment) {
                return self.group_in(row);
            }
            if let Some(word) = words(comment).find(|word| self.is_group(word)) {
                return Ok(Some(word.to_owned()));
            }
        }
        match table.headings.matching(&constant.heading) {
            Some(row) => self.group_in(row),
            None => {
                Ok(Some(constant.heading.clone())
                    .filter(|h| !constant.in_range && self.is_group(h)))
            }
        }
    }

    /// `None` if this release lacks the row's type.
    fn group_in(&self, row: &Row<String>) -> Result<Option<String>> {
        if syn::parse_str::<syn::Ident>(&row.value).is_err() {
            bail!("{}: `{}` is not the name of a type", self.facts.constants.place(row), row.value);
        }
        Ok(Some(row.value.clone()).filter(|group| self.is_group(group)))
    }

    fn is_group(&self, name: &str) -> bool {
        self.primitive(self.type_of_group(name)).is_some()
    }

    fn type_of_group<'a>(&'a self, group: &'a str) -> &'a str {
        self.facts.constants.groups.get(group).map_or(group, |row| &row.value)
    }

    /// A macro's body is taken to be Rust too, so each needs a row that says so by giving its type.
    pub(super) fn macros(&mut self) -> Result<()> {
        for upstream::Macro { name, parameters, body, line } in &self.upstream.macros {
            let row = self.facts.constants.names.matching(name);
            let Some(ty) = row.map(|row| self.group_in(row)).transpose()?.flatten() else {
                self.findings.push(format!(
                    "the macro {name} is left out, and needs a row in constants.toml"
                ));
                continue;
            };
            let bad = |error| {
                self.upstream.error(*line, format!("{name} is not plain arithmetic: {error}"))
            };
            let body = match syn::parse_str(body).map_err(bad)? {
                syn::Expr::Paren(outer) => *outer.expr,
                body => body,
            };
            let parameters: syn::Result<_> = parameters.iter().map(|p| syn::parse_str(p)).collect();
            self.model.macros.push(Macro {
                name: name.clone(),
                parameters: parameters.map_err(bad)?,
                ty: format_ident!("{}", self.type_of_group(&ty)),
                body,
                origin: self.origin(name),
            });
        }
        Ok(())
    }
}

/// The value, type and group of a constant that nothing classifies.
fn untyped(expression: &str, number: Number) -> (String, String, String) {
    let is_float = number.float != number.integer as f64 && number.integer == 0;
    let candidates = if is_float {
        &["f64"][..]
    } else if number.integer < 0 {
        &["i32", "i64"]
    } else {
        &["u32", "u64"]
    };
    let spelled = candidates.iter().find_map(|ty| Some((spell(expression, number, ty)?, ty)));
    let (value, ty) = spelled.expect("the last candidate holds any such value");
    (value, (*ty).to_owned(), String::new())
}

/// The value as Rust, in the style of the original. `None` if the type cannot hold it.
fn spell(original: &str, number: Number, primitive: &str) -> Option<String> {
    let Number { integer, narrow_integer, float } = number;
    if primitive.starts_with('f') {
        let narrow = float as f32;
        return Some(match (primitive, float) {
            _ if float.is_nan() => format!("{primitive}::NAN"),
            (_, f64::INFINITY) => format!("{primitive}::INFINITY"),
            (_, f64::NEG_INFINITY) => format!("{primitive}::NEG_INFINITY"),
            ("f32", _) => format!("{narrow:?}"),
            _ => format!("{float:?}"),
        });
    }
    let signed = primitive.starts_with('i');
    let bits: u32 = primitive[1..].parse().unwrap_or(64);
    let top = (1_i128 << (bits - u32::from(signed))) - 1;
    let wide = i128::from(integer);
    if wide > top || wide < -(1_i128 << (bits - 1)) || (integer == 0 && float != 0.0) {
        return None;
    }
    // C wraps a negative number into an unsigned type.
    let value = if signed { wide } else { wide & top };
    Some(if !signed && integer == -1 {
        format!("{primitive}::MAX")
    } else if integer != narrow_integer {
        format!(
            "(if usize::BITS == 32 {{ {narrow_integer:#X} }} else {{ {integer:#X}_u64 }}) as {primitive}"
        )
    } else if original.starts_with("1 << ") && value > 0 {
        original.to_owned()
    } else if value >= 0 && (original.contains("0x") || original.is_empty()) {
        format!("{value:#X}")
    } else {
        value.to_string()
    })
}
