//! The queries of each function, and their getters.

use anyhow::{Result, bail};
use quote::ToTokens;
use syn::parse_quote;

use super::{Resolver, names};
use crate::codegen::{
    model::{Command, Constant, Origin, Query, QueryFunction, Reader},
    read::{
        facts::{self, QueryRow},
        table::Row,
    },
};

impl Resolver<'_> {
    /// The type of a query's number, if the command answers queries.
    pub(super) fn name_type(&self, command: &Command) -> Option<String> {
        let conventions = &self.facts.conventions;
        command.parameters.last().filter(|last| last.name == conventions.query_reply_parameter)?;
        let name = command.parameters.iter().find(|p| p.name == conventions.query_parameter)?;
        Some(name.ty.to_token_stream().to_string())
    }

    /// The getters that call this command.
    pub(super) fn getters(&self, command: &Command) -> Option<&QueryFunction> {
        let mut functions = self.model.query_functions.iter();
        functions.find(|f| f.command == command.name || f.fallback.as_ref() == Some(&command.name))
    }

    pub(super) fn has_getters(&self, command: &Command) -> bool {
        self.getters(command).is_some()
    }

    pub(super) fn query_functions(&mut self) -> Result<()> {
        let table = &self.facts.functions;
        let (mut functions, mut findings) = (Vec::new(), Vec::new());
        for command in &self.model.commands {
            let Some(name_type) = self.name_type(command) else { continue };
            if table.rows().any(|row| row.value.fallback.as_ref() == Some(&command.name)) {
                continue;
            }
            let row = table.get(&command.name);
            let queries =
                self.queries(command, &name_type, row.map(|row| &row.value), &mut findings)?;
            match row.map(|row| (row, &row.value.object, &row.value.off)) {
                Some((_, _, Some(_))) => {}
                Some((row, Some(object), _)) => {
                    functions.push(
                        self.query_function(command, &name_type, &row.value, &object.0, queries),
                    );
                }
                Some((row, ..)) => bail!("{}: this row needs `object` or `off`", table.place(row)),
                None => findings.push(format!(
                    "{} answers queries, and needs a row in query-functions.toml",
                    command.name
                )),
            }
        }
        self.model.query_functions = functions;
        self.findings.extend(findings);
        Ok(())
    }

    fn query_function(
        &self,
        command: &Command,
        name_type: &str,
        row: &facts::QueryFunction,
        object: &syn::Type,
        queries: Vec<Query>,
    ) -> QueryFunction {
        let fallback = row.fallback.clone().filter(|name| self.origins.contains_key(name));
        let mut origin = command.origin.clone();
        fallback.iter().for_each(|name| origin.merge(&self.origin(name)));
        QueryFunction {
            command: command.name.clone(),
            name_type: names::identifier(name_type),
            object: object.clone(),
            generics: row.generics.clone().map(|generics| generics.0).unwrap_or_default(),
            layer: row.layer.clone().unwrap_or("objects".into()),
            topic: row.topic.clone().map(|topic| topic.0),
            parameters: row.parameters.iter().map(|parameter| parameter.0.clone()).collect(),
            arguments: match &row.arguments {
                Some(arguments) => arguments.iter().map(|argument| argument.0.clone()).collect(),
                None => vec![parse_quote!(self.raw())],
            },
            takes_input: row.takes_input,
            check: row.check.clone().map(|check| check.0),
            support: row
                .support
                .clone()
                .map_or_else(|| parse_quote!(self.context().support()), |support| support.0),
            requirement: self.requirement(origin.clone()),
            origin,
            fallback,
            report: row.report,
            queries,
        }
    }

    /// The constants of the function's own type, and any others that have a row under it.
    fn queries(
        &self,
        command: &Command,
        name_type: &str,
        function: Option<&facts::QueryFunction>,
        findings: &mut Vec<String>,
    ) -> Result<Vec<Query>> {
        let rows = self.facts.queries.get(&command.name).map(|rows| &rows.value);
        let row = |constant: &Constant| rows.and_then(|rows| rows.get(&constant.name));
        let mut constants: Vec<_> = self.model.constants.iter().collect();
        // A constant that no version or extension has cannot be gated, so it has no getter.
        constants.retain(|c| !c.origin.is_nowhere() && (row(c).is_some() || c.group == name_type));
        constants.sort_by_key(|constant| (constant.integer, constant.origin.version.is_none()));

        let mut queries = Vec::<Query>::new();
        for constant in &constants {
            let row = row(constant);
            let mut query = self.query(constant, name_type, function, row)?;
            if query.ty.is_none()
                && row.is_none_or(|row| row.value.unknown.is_none() && row.value.manual.is_none())
            {
                let place =
                    row.map_or("queries.toml".to_owned(), |row| self.facts.queries.place(row));
                findings.push(format!(
                    "{} is a query of {}, and needs a type in {place}",
                    constant.name, command.name
                ));
            }
            let mut anywhere = Origin::default();
            constants
                .iter()
                .filter(|c| c.integer == constant.integer)
                .for_each(|c| anywhere.merge(&c.origin));
            query.requirement = self.requirement(anywhere);

            match queries
                .iter_mut()
                .find(|other| other.getter.is_some() && other.getter == query.getter)
            {
                Some(promoted) if promoted.integer == query.integer => {
                    promoted.c_names.push(constant.name.clone());
                    promoted.origin.merge(&constant.origin);
                }
                Some(other) => {
                    findings.push(format!(
                        "{} needs a `name` in queries.toml: {} has its own",
                        constant.name, other.c_names[0]
                    ));
                    queries.push(Query { getter: None, ..query });
                }
                None => queries.push(query),
            }
        }
        Ok(queries)
    }

    fn query(
        &self,
        constant: &Constant,
        name_type: &str,
        function: Option<&facts::QueryFunction>,
        row: Option<&Row<QueryRow>>,
    ) -> Result<Query> {
        let mut query = Query {
            c_names: vec![constant.name.clone()],
            integer: constant.integer,
            needs_cast: self.primitive(&constant.ty.to_string()) != self.primitive(name_type),
            getter: None,
            ty: None,
            reader: Reader::Plain,
            input: None,
            generics: syn::Generics::default(),
            not_by_number: None,
            doc: None,
            origin: constant.origin.clone(),
            requirement: None,
        };
        let Some(whole @ Row { value: row, .. }) = row else { return Ok(query) };
        if row.ty.is_some() == row.unknown.is_some() {
            bail!("{}: a query has either `type` or `unknown`", self.facts.queries.place(whole));
        }
        let ty = row.rust.clone().map(|rust| rust.0).or_else(|| self.reply_type(row.ty.as_ref()?));
        query.ty = ty.map(|ty| if row.nullable { parse_quote!(Option<#ty>) } else { ty });
        if query.ty.is_some() && row.manual.is_none() {
            let named = row.name.clone().map(|name| name.0);
            query.getter = named.or_else(|| Some(self.getter_name(&constant.name, function?)));
        }
        query.reader = match (row.separator, &row.reader) {
            (Some(separator), _) => Reader::Separated(separator),
            (_, Some(reader)) => Reader::Special(reader.0.clone()),
            _ => Reader::Plain,
        };
        query.input = row.input.clone().map(|input| input.0);
        query.generics = row.generics.clone().map(|generics| generics.0).unwrap_or_default();
        query.not_by_number.clone_from(&row.not_by_number);
        Ok(query)
    }

    fn getter_name(&self, c_name: &str, function: &facts::QueryFunction) -> syn::Ident {
        let parts =
            names::without_suffix(names::parts(c_name), &[&self.facts.conventions.standard_suffix]);
        let mut prefixes = function.strip.iter().map(|prefix| names::parts(prefix));
        let prefix = prefixes.find(|prefix| parts.starts_with(prefix)).unwrap_or_default();
        let name = names::without_prefix(&parts, &prefix).to_lowercase();
        names::identifier(
            &function.prefix.as_ref().map_or(name.clone(), |prefix| format!("{}_{name}", prefix.0)),
        )
    }

    fn requirement(&self, origin: Origin) -> Option<Origin> {
        origin
            .version
            .is_none_or(|version| version > self.facts.conventions.baseline)
            .then_some(origin)
    }
}
