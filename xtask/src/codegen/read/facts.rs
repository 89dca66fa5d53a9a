//! The tables in `registry/`. Each file's opening comment says what its rows mean.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::Error};

use super::{
    Text,
    table::{self, Row, Table},
};
use crate::codegen::model::Version;

#[derive(Debug)]
pub struct Facts {
    /// The folder of stand-ins for the C library's headers.
    pub include: PathBuf,
    pub conventions: File<Conventions>,
    pub types: File<Types>,
    pub constants: File<Constants>,
    pub functions: File<Table<QueryFunction>>,
    pub queries: File<Table<Table<QueryRow>>>,
    pub driver: File<Driver>,
    pub commands: File<Table<Coverage>>,
    pub extensions: File<Table<Coverage>>,
    pub descriptions: File<Descriptions>,
}

impl Facts {
    pub fn read(root: &Path) -> Result<Self> {
        Ok(Self {
            include: root.join("registry/include"),
            conventions: File::read(root, "conventions")?,
            types: File::read(root, "types")?,
            constants: File::read(root, "constants")?,
            functions: File::read(root, "query-functions")?,
            queries: File::read(root, "queries")?,
            driver: File::read(root, "driver")?,
            commands: File::read(root, "commands")?,
            extensions: File::read(root, "extensions")?,
            descriptions: File::read(root, "descriptions")?,
        })
    }

    /// A line for each row that nothing has asked for.
    pub fn unused(&self) -> Vec<String> {
        let Self { types, constants, functions, queries, driver, commands, extensions, .. } = self;
        let descriptions = &self.descriptions;
        let mut lines = vec![
            types.foreign.unused(&types.text),
            types.named.unused(&types.text),
            types.records.unused(&types.text),
            constants.names.unused(&constants.text),
            constants.headings.unused(&constants.text),
            constants.groups.unused(&constants.text),
            constants.unlisted.unused(&constants.text),
            functions.unused(&functions.text),
            queries.unused(&queries.text),
            driver.shared.unused(&driver.text),
            driver.groups.unused(&driver.text),
            commands.unused(&commands.text),
            extensions.unused(&extensions.text),
            descriptions.getters.unused(&descriptions.text),
            descriptions.types.unused(&descriptions.text),
            descriptions.members.unused(&descriptions.text),
        ];
        lines.extend(queries.rows().map(|function| function.value.unused(&queries.text)));
        lines.extend(driver.calls.rows().map(|topic| topic.value.unused(&driver.text)));
        lines.concat()
    }
}

/// One parsed file.
#[derive(Debug)]
pub struct File<T> {
    pub text: Text,
    value: T,
}

impl<T: DeserializeOwned> File<T> {
    fn read(root: &Path, stem: &str) -> Result<Self> {
        let name = format!("registry/{stem}.toml");
        let text = Text { content: Text::read(&root.join(&name))?.content, name };
        Ok(Self { value: table::parse(&text)?, text })
    }

    /// `file:line`, for one of its rows.
    pub fn place<V>(&self, row: &Row<V>) -> String {
        self.text.place(row.offset)
    }
}

impl<T> Deref for File<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A string that must parse as this piece of Rust.
#[derive(Clone, Debug)]
pub struct Rust<T>(pub T);

impl<'de, T: syn::parse::Parse> Deserialize<'de> for Rust<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        syn::parse_str(&text)
            .map(Self)
            .map_err(|error| D::Error::custom(format!("`{text}`: {error}")))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conventions {
    pub baseline: Version,
    pub standard_suffix: String,
    pub status_type: String,
    pub status_parameter: String,
    pub missing_function: Rust<syn::Ident>,
    pub bitfield_type: String,
    pub enum_types: Vec<String>,
    pub query_parameter: String,
    pub query_reply_parameter: String,
    pub bool_type: String,
    pub deprecated_comment: String,
    pub specifications: std::collections::BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Types {
    pub foreign: Table<Foreign>,
    pub named: Table<Named>,
    pub records: Table<Record>,
    pub replies: Table<Rust<syn::Type>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Foreign {
    pub c: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: Option<Rust<syn::Ident>>,
    pub prefix: Option<String>,
    #[serde(default, rename = "enum")]
    pub is_enum: bool,
    #[serde(default)]
    pub skip: bool,
    #[serde(default)]
    pub describe_members: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub name: Rust<syn::Ident>,
    pub doc: String,
    #[serde(default)]
    pub fields: std::collections::BTreeMap<String, Rust<syn::Ident>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constants {
    pub groups: Table<String>,
    pub headings: Table<String>,
    pub names: Table<String>,
    pub unlisted: Table<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryFunction {
    pub object: Option<Rust<syn::Type>>,
    pub generics: Option<Rust<syn::Generics>>,
    pub off: Option<String>,
    #[serde(default)]
    pub strip: Vec<String>,
    pub layer: Option<String>,
    pub topic: Option<Rust<syn::Ident>>,
    pub prefix: Option<Rust<syn::Ident>>,
    #[serde(default)]
    pub parameters: Vec<Rust<syn::PatType>>,
    pub arguments: Option<Vec<Rust<syn::Expr>>>,
    pub support: Option<Rust<syn::Expr>>,
    pub check: Option<Rust<syn::Expr>>,
    #[serde(default)]
    pub takes_input: bool,
    pub fallback: Option<String>,
    #[serde(default)]
    pub report: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryRow {
    #[serde(rename = "type")]
    pub ty: Option<String>,
    pub unknown: Option<String>,
    pub name: Option<Rust<syn::Ident>>,
    pub rust: Option<Rust<syn::Type>>,
    pub reader: Option<Rust<syn::Ident>>,
    pub separator: Option<char>,
    pub manual: Option<String>,
    pub input: Option<Rust<syn::PatType>>,
    pub generics: Option<Rust<syn::Generics>>,
    #[serde(default)]
    pub nullable: bool,
    pub not_by_number: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Driver {
    pub shared: Table<SharedParameters>,
    pub groups: Table<SharedParameters>,
    pub calls: Table<Table<Call>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedParameters {
    pub parameter: Rust<syn::PatType>,
    pub fills: std::collections::BTreeMap<String, Rust<syn::Expr>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub name: Option<Rust<syn::Ident>>,
    #[serde(default)]
    pub omits: Vec<String>,
    pub released_by: Option<String>,
    pub if_null: Option<Rust<syn::Expr>>,
    #[serde(default)]
    pub object_despite_error: bool,
    #[serde(default)]
    pub reads_reply: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Coverage {
    pub wrapped: Option<String>,
    pub replaced: Option<String>,
    pub raw: Option<String>,
    #[serde(default)]
    pub generated: bool,
    pub spec: Option<String>,
    pub minimum_revision: Option<Version>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Descriptions {
    pub getters: Table<String>,
    pub types: Table<String>,
    pub members: Table<String>,
}
