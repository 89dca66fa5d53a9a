//! The Rust type of a reply, from its C type.

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::parse_quote;

use super::{Resolver, names};
use crate::codegen::model::{Field, FieldKind, Record, RecordField, Shape, Type};

impl Resolver<'_> {
    /// The structs that have a row.
    pub(super) fn records(&mut self) -> Result<()> {
        let table = &self.facts.types;
        let mut records = Vec::<Record>::new();
        let mut types: Vec<_> = self.model.types.iter().collect();
        types.sort_by_key(|ty| &ty.name);
        for Type { name, shape, origin, .. } in types {
            let Shape::Struct { fields, .. } = shape else { continue };
            let Some(row) = table.records.matching(name) else { continue };
            if let Some(same) = records.iter_mut().find(|record| record.name == row.value.name.0) {
                same.c_names.push(name.clone());
                same.origin.merge(origin);
                continue;
            }
            let field = |Field { name, ty, .. }: &Field| {
                let unplain =
                    || format!("{}: the field `{name}` has no plain Rust form", table.place(row));
                let renamed = row.value.fields.get(&name.to_string()).map(|name| &name.0);
                let kind = self.field_kind(ty).with_context(unplain)?;
                Ok(RecordField {
                    name: renamed.unwrap_or(name).clone(),
                    c_name: name.clone(),
                    kind,
                })
            };
            records.push(Record {
                name: row.value.name.0.clone(),
                c_names: vec![name.clone()],
                doc: row.value.doc.clone(),
                fields: fields.iter().map(field).collect::<Result<_>>()?,
                origin: origin.clone(),
            });
        }
        self.model.records = records;
        Ok(())
    }

    fn field_kind(&self, ty: &syn::Type) -> Option<FieldKind> {
        let name = ty.to_token_stream().to_string();
        Some(if name == self.facts.conventions.bool_type {
            FieldKind::Bool
        } else if name.starts_with("[c_char") {
            FieldKind::Text
        } else if self.lineage(&name).last()?.starts_with('*') {
            FieldKind::Address
        } else if let Some(named) = self.named_for(&name) {
            FieldKind::Named(named.clone())
        } else {
            FieldKind::Number(names::identifier(self.primitive(&name)?))
        })
    }

    /// `c` is a type's name, perhaps followed by `*`, `[]` or `[N]`.
    pub(super) fn reply_type(&self, c: &str) -> Option<syn::Type> {
        if let Some(row) = self.facts.types.replies.get(c) {
            return Some(row.value.0.clone());
        }
        if let Some((element, length)) = c.strip_suffix(']').and_then(|c| c.rsplit_once('[')) {
            let element = self.reply_type(element)?;
            if length.is_empty() {
                return Some(parse_quote!(Vec<#element>));
            }
            let length = proc_macro2::Literal::usize_unsuffixed(length.parse().ok()?);
            return Some(parse_quote!([#element; #length]));
        }
        if c.ends_with('*') {
            return Some(parse_quote!(*mut c_void));
        }
        let record =
            self.model.records.iter().find(|record| record.c_names.iter().any(|name| name == c));
        let name = match self.named_for(c).or(record.map(|record| &record.name)) {
            Some(name) => name.clone(),
            None => names::identifier(self.primitive(c)?),
        };
        Some(parse_quote!(#name))
    }

    fn named_for(&self, group: &str) -> Option<&syn::Ident> {
        let named = self.model.named.iter().find(|named| named.groups.iter().any(|g| g == group));
        named.map(|named| &named.name)
    }
}
