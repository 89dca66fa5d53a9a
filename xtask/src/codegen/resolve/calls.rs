//! The checked functions of the safe crate's `driver` layer.

use anyhow::{Result, anyhow, bail};
use heck::ToSnakeCase;
use syn::parse_quote;

use super::{Resolver, names, types::is_named};
use crate::codegen::{
    model::{Call, Command, Failure, Outcome, Parameter},
    read::facts,
};

/// The file of the calls that only have getters, and no row.
const QUERIES: &str = "queries";
/// A query's last parameters: the room for the reply, the reply, and its size.
const REPLY_PARAMETERS: usize = 3;

impl Resolver<'_> {
    pub(super) fn calls(&mut self) -> Result<()> {
        let table = &self.facts.driver;
        let mut calls = Vec::new();
        for command in &self.model.commands {
            let mut topics = table.calls.rows();
            match topics.find_map(|topic| Some((topic, topic.value.get(&command.name)?))) {
                Some((topic, row)) => calls.push(
                    self.call(command, &topic.key, &row.value)
                        .map_err(|error| anyhow!("{}: {error}", table.place(row)))?,
                ),
                None if self.has_getters(command) => {
                    calls.push(self.call(command, QUERIES, &facts::Call::default())?);
                }
                None => {}
            }
        }
        self.model.calls = calls;
        Ok(())
    }

    fn call(&self, command: &Command, topic: &str, row: &facts::Call) -> Result<Call> {
        let outcome = self.outcome(command, row)?;
        let outputs = match outcome {
            Outcome::Reply { .. } => REPLY_PARAMETERS,
            Outcome::Object(_) | Outcome::ObjectAndStatus(_) => 1,
            _ => 0,
        };
        let inputs = &command.parameters[..command.parameters.len().saturating_sub(outputs)];
        let (parameters, arguments) = self.parameters(command, inputs, row)?;
        let words = names::parts(&command.name.to_snake_case()).join("_").to_lowercase();
        Ok(Call {
            command: command.name.clone(),
            name: row.name.clone().map_or_else(|| names::identifier(&words), |name| name.0),
            topic: names::identifier(&topic.to_snake_case()),
            origin: command.origin.clone(),
            parameters,
            arguments,
            outcome,
            released_by: row.released_by.clone(),
        })
    }

    /// What the checked function takes, and what it passes for each of `inputs`.
    fn parameters(
        &self,
        command: &Command,
        inputs: &[Parameter],
        row: &facts::Call,
    ) -> Result<(Vec<syn::PatType>, Vec<syn::Expr>)> {
        let has = |wanted: &String| inputs.iter().any(|input| input.name == wanted);
        if let Some(unknown) = row.omits.iter().find(|name| !has(name)) {
            bail!("{} has no parameter `{unknown}` to omit", command.name);
        }
        let driver = &self.facts.driver;
        let shared = driver.shared.matching(&command.name).map(|row| &row.value);
        let mut parameters = Vec::from_iter(shared.map(|shared| shared.parameter.0.clone()));
        let mut fills: Vec<_> = shared.iter().flat_map(|shared| &shared.fills).collect();
        let mut arguments = Vec::new();
        for Parameter { name, ty } in inputs {
            let text = name.to_string();
            let is_free =
                |wanted: &String| has(wanted) && !fills.iter().any(|(filled, _)| *filled == wanted);
            let group = driver
                .groups
                .find(|group| group.fills.contains_key(&text) && group.fills.keys().all(is_free));
            if let Some(group) = group {
                parameters.push(group.value.parameter.0.clone());
                fills.extend(&group.value.fills);
            }
            if let Some((_, argument)) = fills.iter().find(|(filled, _)| **filled == text) {
                arguments.push(argument.0.clone());
            } else if row.omits.contains(&text) {
                arguments.push(parse_quote!(Default::default()));
            } else if is_named(ty, &self.facts.conventions.bool_type) {
                parameters.push(parse_quote!(#name: bool));
                arguments.push(parse_quote!(#name.into()));
            } else {
                parameters.push(parse_quote!(#name: #ty));
                arguments.push(parse_quote!(#name));
            }
        }
        Ok((parameters, arguments))
    }

    fn outcome(&self, command: &Command, row: &facts::Call) -> Result<Outcome> {
        if let Some(name_type) = self.name_type(command) {
            return Ok(Outcome::Reply {
                number: names::identifier(&self.facts.conventions.query_parameter),
                names: self.query_names(command, &name_type),
                is_read: row.reads_reply,
            });
        }
        let syn::ReturnType::Type(_, ty) = &command.output else { return Ok(Outcome::Nothing) };
        let ty = (**ty).clone();
        Ok(match (&command.failure, &row.if_null) {
            (Failure::Status, _) => Outcome::Status,
            (Failure::Parameter(_), _) if row.object_despite_error => Outcome::ObjectAndStatus(ty),
            (Failure::Parameter(_), _) => Outcome::Object(ty),
            (_, Some(error)) => Outcome::Pointer(ty, error.0.clone()),
            (_, None) => bail!("{} gives no status, so it needs `if_null`", command.name),
        })
    }

    /// Each query's number and name. Getters that share a number are all named.
    fn query_names(&self, command: &Command, name_type: &str) -> Vec<(i64, String)> {
        let mut names: Vec<_> = match self.getters(command) {
            Some(function) => {
                function.queries.iter().map(|it| (it.integer, it.c_names[0].clone())).collect()
            }
            None => {
                let constants = self.model.constants.iter().filter(|it| it.group == name_type);
                constants.map(|it| (it.integer, it.name.clone())).collect()
            }
        };
        names.dedup_by(|(number, name), (earlier_number, earlier_name)| {
            let is_same = number == earlier_number;
            if is_same {
                *earlier_name += &format!(" or {name}");
            }
            is_same
        });
        names
    }
}
