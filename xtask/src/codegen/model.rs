//! The API with every question settled. Emitters read this, and nothing else.

use std::{fmt, str::FromStr};

use serde::Deserialize;
use syn::{Expr, Ident, PatType};

#[derive(Debug)]
pub struct Model {
    /// The release of the registry.
    pub tag: String,
    /// The error code that a function gives when the library lacks it.
    pub missing_function: Ident,
    pub types: Vec<Type>,
    pub constants: Vec<Constant>,
    pub macros: Vec<Macro>,
    pub commands: Vec<Command>,
    pub extensions: Vec<Extension>,
    pub named: Vec<Named>,
    pub records: Vec<Record>,
    pub query_functions: Vec<QueryFunction>,
    pub calls: Vec<Call>,
}

impl Model {
    /// The checked function for a command, if the safe crate calls it.
    pub fn call(&self, command: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.command == command)
    }
}

/// Where an item comes from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The first core version that has it.
    pub version: Option<Version>,
    pub extensions: Vec<String>,
    /// Whether only beta extensions have it.
    pub beta: bool,
    pub deprecated: Option<Version>,
    pub link: Option<String>,
}

impl Origin {
    /// Adds another place that has the same thing.
    pub fn merge(&mut self, other: &Self) {
        self.beta = other.beta && (self.beta || self.is_nowhere());
        self.version = self.version.into_iter().chain(other.version).min();
        for extension in &other.extensions {
            if !self.extensions.contains(extension) {
                self.extensions.push(extension.clone());
            }
        }
        self.deprecated = self.deprecated.or(other.deprecated);
        self.link = self.link.take().or_else(|| other.link.clone());
    }

    pub fn is_nowhere(&self) -> bool {
        self.version.is_none() && self.extensions.is_empty()
    }
}

/// A C type.
#[derive(Debug)]
pub struct Type {
    pub name: String,
    pub shape: Shape,
    pub origin: Origin,
    /// Whether it is from the headers, and not the XML.
    pub from_headers: bool,
}

#[derive(Debug)]
pub enum Shape {
    Alias(syn::Type),
    /// Only ever behind a pointer.
    Opaque,
    Struct {
        fields: Vec<Field>,
        align: Option<usize>,
    },
    Union(Vec<Field>),
}

#[derive(Debug)]
pub struct Field {
    pub name: Ident,
    pub ty: syn::Type,
    /// C's other names for the same bytes.
    pub aliases: Vec<Ident>,
}

#[derive(Debug)]
pub struct Constant {
    pub name: String,
    /// The set of values that it belongs to: usually its C type.
    pub group: String,
    pub ty: Ident,
    /// The value, as a Rust expression of that type.
    pub value: Expr,
    /// The value, for comparing with others.
    pub integer: i64,
    pub origin: Origin,
}

/// A macro whose parameters and result are all of one integer type.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub parameters: Vec<Ident>,
    pub ty: Ident,
    pub body: Expr,
    pub origin: Origin,
}

/// A C function.
#[derive(Debug)]
pub struct Command {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub output: syn::ReturnType,
    pub failure: Failure,
    pub origin: Origin,
    pub coverage: Coverage,
}

impl Command {
    pub fn is_core(&self) -> bool {
        self.origin.version.is_some()
    }
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Ident,
    pub ty: syn::Type,
}

/// How a command reports an error.
#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    /// It returns the code.
    Status,
    /// It returns null or zero, and writes the code through this parameter.
    Parameter(Ident),
    /// It returns null or zero.
    Null,
    /// It returns nothing.
    Silent,
}

/// A checked function of the safe crate's `driver` layer.
#[derive(Debug)]
pub struct Call {
    pub command: String,
    pub name: Ident,
    /// The file that it goes to.
    pub topic: Ident,
    pub origin: Origin,
    /// What the function takes, after the table of extension functions if it needs that.
    pub parameters: Vec<PatType>,
    /// What it passes to C, but for those last parameters that give the outcome.
    pub arguments: Vec<Expr>,
    pub outcome: Outcome,
    /// For a call that retains an object, the command that releases it.
    pub released_by: Option<String>,
}

/// How a checked function's result comes from C's.
#[derive(Debug)]
pub enum Outcome {
    /// The call cannot fail.
    Nothing,
    Status,
    /// An object of this type, and a status through the last parameter.
    Object(syn::Type),
    /// The same, but an error may come with an object.
    ObjectAndStatus(syn::Type),
    /// A pointer of this type, or null for this error.
    Pointer(syn::Type, Expr),
    /// A query's reply, through the last three parameters.
    Reply {
        /// The parameter with the query's number.
        number: Ident,
        /// The name of each number.
        names: Vec<(i64, String)>,
        /// Whether some reply is also an input.
        is_read: bool,
    },
}

/// What the safe crate does with a command or an extension.
#[derive(Clone, Debug)]
pub enum Coverage {
    /// By these items: Markdown in which each code span is a public path of the safe crate.
    Wrapped(String),
    /// Generated constants and getters are all that it needs.
    Generated,
    /// For this reason.
    Raw(String),
    Unclassified,
}

#[derive(Debug)]
pub struct Extension {
    pub name: String,
    pub constant: Ident,
    pub revision: Option<String>,
    pub minimum_revision: Option<Version>,
    pub origin: Origin,
    pub coverage: Coverage,
}

/// An open enum or a set of flags.
#[derive(Debug)]
pub struct Named {
    pub name: Ident,
    /// The groups of constants that it stands for: more than one, if an extension was promoted.
    pub groups: Vec<String>,
    pub raw: Ident,
    pub is_flags: bool,
    pub doc: Option<String>,
    pub members: Vec<Member>,
    pub origin: Origin,
}

#[derive(Debug)]
pub struct Member {
    pub name: Ident,
    pub c_names: Vec<String>,
    pub value: Expr,
    pub integer: i64,
    pub doc: Option<String>,
    pub origin: Origin,
}

/// A C struct that a query returns, with Rust's types.
#[derive(Debug)]
pub struct Record {
    pub name: Ident,
    pub c_names: Vec<String>,
    pub doc: String,
    pub fields: Vec<RecordField>,
    pub origin: Origin,
}

#[derive(Debug)]
pub struct RecordField {
    pub name: Ident,
    pub c_name: Ident,
    pub kind: FieldKind,
}

#[derive(Debug)]
pub enum FieldKind {
    Number(Ident),
    Named(Ident),
    Bool,
    Text,
    Address,
}

/// A command that answers queries, and the object that has its getters.
#[derive(Debug)]
pub struct QueryFunction {
    pub command: String,
    pub origin: Origin,
    /// The type of a query's number.
    pub name_type: Ident,
    pub object: syn::Type,
    pub generics: syn::Generics,
    /// The folder of `cl/src` that defines the object.
    pub layer: String,
    /// Tells apart the functions of one object.
    pub topic: Option<Ident>,
    /// What each getter takes.
    pub parameters: Vec<PatType>,
    /// What the command takes before the query's number.
    pub arguments: Vec<Expr>,
    /// Whether the command takes a list of sizes after it.
    pub takes_input: bool,
    /// What says whether a query may be asked.
    pub support: Expr,
    /// What refuses parameters that must not reach the driver.
    pub check: Option<Expr>,
    /// What the command needs, if it is past the baseline.
    pub requirement: Option<Origin>,
    /// The extension's command, for versions that lack this one.
    pub fallback: Option<String>,
    /// Whether the object has a list of its queries.
    pub report: bool,
    pub queries: Vec<Query>,
}

#[derive(Debug)]
pub struct Query {
    /// The core name first, and then an extension's.
    pub c_names: Vec<String>,
    pub integer: i64,
    /// Whether the constant was filed under another type.
    pub needs_cast: bool,
    /// The getter's name, if one is generated.
    pub getter: Option<Ident>,
    /// The getter's result, if the reply's type is known.
    pub ty: Option<syn::Type>,
    pub reader: Reader,
    pub input: Option<PatType>,
    pub generics: syn::Generics,
    pub not_by_number: Option<String>,
    pub doc: Option<String>,
    pub origin: Origin,
    /// What it needs, if it is past the baseline. Any name for the same number will do.
    pub requirement: Option<Origin>,
}

/// How a reply is read. A special reader is a type of the safe crate's `info` module.
#[derive(Debug)]
pub enum Reader {
    Plain,
    Separated(char),
    Special(Ident),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version {
    pub major: u16,
    pub minor: u16,
    pub patch: u16,
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('.').map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: 0 }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(format!("`{text}` is not a version, such as 3.1 or 0.9.5")),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch == 0 { Ok(()) } else { write!(f, ".{}", self.patch) }
    }
}
