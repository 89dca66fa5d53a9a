//! A line for each upstream name, so that an update can say what changed.

use super::{BANNER, source::one_line};
use crate::codegen::model::{Field, Model, Parameter, Shape};

pub fn emit(model: &Model) -> String {
    let mut lines = Vec::new();
    for extension in &model.extensions {
        let revision = extension.revision.as_deref().unwrap_or("?");
        let beta = if extension.origin.beta { " beta" } else { "" };
        lines.push(format!("extension {} = {revision}{beta}\n", extension.name));
    }
    for command in &model.commands {
        let parameters =
            command.parameters.iter().map(|Parameter { name, ty }| quote::quote!(#name: #ty));
        let output = &command.output;
        lines.push(format!(
            "command {} = {}\n",
            command.name,
            one_line(&quote::quote!((#(#parameters),*) #output))
        ));
    }
    for ty in &model.types {
        let shape = match &ty.shape {
            Shape::Alias(target) => one_line(target),
            Shape::Opaque => "opaque".to_owned(),
            Shape::Struct { fields, .. } | Shape::Union(fields) => {
                let fields = fields.iter().map(|Field { name, ty, .. }| quote::quote!(#name: #ty));
                one_line(&quote::quote!({ #(#fields),* }))
            }
        };
        lines.push(format!("type {} = {shape}\n", ty.name));
    }
    for constant in &model.constants {
        lines.push(format!(
            "constant {} = {}: {}\n",
            constant.name,
            one_line(&constant.value),
            constant.ty
        ));
    }
    lines.extend(
        model.macros.iter().map(|item| format!("macro {} = {}\n", item.name, one_line(&item.body))),
    );
    lines.sort();
    format!("# {BANNER}\n# The names of {}.\n{}", model.tag, lines.concat())
}
