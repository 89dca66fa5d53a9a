//! The C types, from bindgen's reading of them.

use std::collections::HashSet;

use quote::ToTokens;

use super::Resolver;
use crate::codegen::{
    model::{Field, Shape, Type},
    read::{c::mentions, words},
};

impl Resolver<'_> {
    pub(super) fn types(&mut self) {
        let in_xml = self.upstream.types.iter().chain(&self.upstream.foreign_types);
        let in_xml: HashSet<_> =
            in_xml.flat_map(|ty| words(&ty.c).chain([ty.name.as_str()])).collect();
        let mut merged = HashSet::new();
        for item in &self.declarations.types {
            let (name, shape) = match item {
                syn::Item::Type(alias) => (&alias.ident, Shape::Alias((*alias.ty).clone())),
                syn::Item::Struct(item) => {
                    let fields =
                        item.fields.iter().filter_map(|field| self.field(field, &mut merged));
                    (&item.ident, structure(fields.collect(), &item.attrs))
                }
                syn::Item::Union(item) => {
                    let fields =
                        item.fields.named.iter().filter_map(|field| self.field(field, &mut merged));
                    match fields.collect::<Vec<_>>() {
                        fields if fields.len() == 1 => {
                            (&item.ident, structure(fields, &item.attrs))
                        }
                        fields => (&item.ident, Shape::Union(fields)),
                    }
                }
                _ => continue,
            };
            let name = name.to_string();
            if !is_from_c_library(&name) && self.find_type(&name).is_none() {
                // Bindgen names a nameless member's type after the struct that holds it.
                let owner = name.split("__bindgen").next().unwrap_or_default();
                let (origin, from_headers) = (self.origin(owner), !in_xml.contains(owner));
                self.model.types.push(Type { origin, name, shape, from_headers });
            }
        }
        self.model.types.retain(|ty| !merged.contains(&ty.name));

        for foreign in &self.upstream.foreign_types {
            if self.facts.types.foreign.get(&foreign.name).is_none() {
                let name = &foreign.name;
                self.findings
                    .push(format!("{name} is another API's type, and needs a row in types.toml"));
            }
        }
    }

    /// A nameless union of one type is just a field with several names. It is noted in `merged`.
    fn field(&self, field: &syn::Field, merged: &mut HashSet<String>) -> Option<Field> {
        let name = field.ident.clone()?;
        let union = self.declarations.types.iter().find_map(|item| match item {
            syn::Item::Union(union) if is_named(&field.ty, &union.ident.to_string()) => Some(union),
            _ => None,
        });
        if let Some(union) = union.filter(|_| name.to_string().starts_with("__bindgen_anon"))
            && let Some(last) = union.fields.named.last()
            && union.fields.named.iter().all(|member| member.ty == last.ty)
        {
            merged.insert(union.ident.to_string());
            let mut aliases: Vec<_> =
                union.fields.named.iter().filter_map(|f| f.ident.clone()).collect();
            return Some(Field { name: aliases.pop()?, ty: last.ty.clone(), aliases });
        }
        (name != "_unused").then(|| Field { name, ty: field.ty.clone(), aliases: Vec::new() })
    }

    /// A type that only a beta extension lists may still be used by something stable.
    pub(super) fn keep_needed_types_stable(&mut self) {
        let model = &mut self.model;
        let mut needed = HashSet::new();
        for command in model.commands.iter().filter(|command| !command.origin.beta) {
            needed.extend(command.parameters.iter().flat_map(|parameter| mentions(&parameter.ty)));
            needed.extend(mentions(&command.output));
        }
        needed.extend(model.constants.iter().filter(|c| !c.origin.beta).map(|c| c.ty.to_string()));
        for ty in model.types.iter_mut().rev() {
            ty.origin.beta &= !needed.contains(&ty.name);
            match &ty.shape {
                _ if ty.origin.beta => {}
                Shape::Alias(target) => needed.extend(mentions(target)),
                Shape::Struct { fields, .. } | Shape::Union(fields) => {
                    needed.extend(fields.iter().flat_map(|field| mentions(&field.ty)));
                }
                Shape::Opaque => {}
            }
        }
    }

    pub(super) fn find_type(&self, name: &str) -> Option<&Type> {
        self.model.types.iter().find(|ty| ty.name == name)
    }

    /// A type's name, then the name that it is an alias of, and so on down to Rust's own.
    pub(super) fn lineage(&self, name: &str) -> Vec<String> {
        let mut lineage = vec![name.to_owned()];
        if let Some(Type { shape: Shape::Alias(target), .. }) = self.find_type(name) {
            lineage.extend(self.lineage(&target.to_token_stream().to_string()));
        }
        lineage
    }

    /// The Rust number that a type comes down to, if it does.
    pub(super) fn primitive(&self, name: &str) -> Option<&'static str> {
        const NUMBERS: [&str; 12] =
            ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize", "f32", "f64"];
        match self.lineage(name).pop()?.as_str() {
            "c_int" => Some("i32"),
            "c_uint" => Some("u32"),
            last => NUMBERS.into_iter().find(|number| *number == last),
        }
    }
}

pub fn is_named(ty: &syn::Type, name: &str) -> bool {
    matches!(ty, syn::Type::Path(path) if path.path.is_ident(name))
}

/// Bindgen puts Rust's own types wherever these are used.
fn is_from_c_library(name: &str) -> bool {
    name.ends_with("_t") && ["int", "uint", "size"].iter().any(|stem| name.starts_with(stem))
}

fn structure(fields: Vec<Field>, attributes: &[syn::Attribute]) -> Shape {
    let align = attributes.iter().find_map(|attribute| {
        let text = attribute.to_token_stream().to_string();
        words(&text).skip_while(|word| *word != "align").nth(1)?.parse().ok()
    });
    if fields.is_empty() { Shape::Opaque } else { Shape::Struct { fields, align } }
}
