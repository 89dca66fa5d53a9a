//! The C functions.

use anyhow::Result;
use quote::format_ident;

use super::{Resolver, types::is_named};
use crate::codegen::model::{Command, Coverage, Failure, Parameter};

impl Resolver<'_> {
    pub(super) fn commands(&mut self) -> Result<()> {
        let conventions = &self.facts.conventions;
        for declaration in &self.upstream.commands {
            let name = &declaration.name;
            let signature = self.declarations.functions.get(name).filter(|s| s.variadic.is_none());
            let Some(signature) = signature else {
                return Err(self
                    .upstream
                    .error(declaration.line, format!("{name} is no plain function")));
            };
            let origin = self.origin(name);
            if origin.is_nowhere() {
                self.findings.push(format!("{name} is left out: no version or extension has it"));
                continue;
            }
            let parameters: Vec<_> = signature.inputs.iter().filter_map(parameter).collect();
            let failure = match (&signature.output, parameters.last()) {
                (syn::ReturnType::Default, _) => Failure::Silent,
                (syn::ReturnType::Type(_, ty), _) if is_named(ty, &conventions.status_type) => {
                    Failure::Status
                }
                (_, Some(last)) if last.name == conventions.status_parameter => {
                    Failure::Parameter(last.name.clone())
                }
                _ => Failure::Null,
            };
            self.model.commands.push(Command {
                name: name.clone(),
                parameters,
                output: signature.output.clone(),
                failure,
                origin,
                coverage: Coverage::Unclassified,
            });
        }
        Ok(())
    }
}

fn parameter(argument: &syn::FnArg) -> Option<Parameter> {
    let syn::FnArg::Typed(typed) = argument else { return None };
    let syn::Pat::Ident(name) = &*typed.pat else { return None };
    let name = format_ident!("{}", name.ident.to_string().to_lowercase());
    Some(Parameter { name, ty: (*typed.ty).clone() })
}
