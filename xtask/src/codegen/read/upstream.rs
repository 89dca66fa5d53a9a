//! What `cl.xml` says, checked for form but not yet interpreted.

use std::collections::HashSet;

use anyhow::{Error, Result, anyhow};

use super::{
    Text, words,
    xml::{self, Element},
};
use crate::codegen::model::Version;

#[derive(Debug, Default)]
pub struct Upstream {
    pub file: String,
    /// Names that belong to other APIs' headers.
    pub foreign_types: Vec<Declaration>,
    pub types: Vec<Declaration>,
    pub constants: Vec<Constant>,
    pub macros: Vec<Macro>,
    pub commands: Vec<Declaration>,
    /// The core versions, oldest first, and then the extensions.
    pub providers: Vec<Provider>,
}

/// A name, and the C that declares it.
#[derive(Debug)]
pub struct Declaration {
    pub name: String,
    pub c: String,
    pub line: usize,
}

#[derive(Debug)]
pub struct Constant {
    pub declaration: Declaration,
    /// The value as it is written, if it is one expression.
    pub expression: String,
    /// The name of its `<enums>` element.
    pub heading: String,
    /// Whether that element is a range of numbers, whose name says little about its members.
    pub in_range: bool,
}

/// A macro with parameters.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: String,
    pub line: usize,
}

/// A core version or an extension.
#[derive(Debug)]
pub struct Provider {
    pub name: String,
    pub core: Option<Version>,
    pub revision: Option<String>,
    pub beta: bool,
    pub ratified: bool,
    pub blocks: Vec<Block>,
}

/// A `<require>` element.
#[derive(Debug)]
pub struct Block {
    pub comment: String,
    pub names: Vec<String>,
}

impl Upstream {
    pub fn parse(file: &Text) -> Result<Self> {
        let document = xml::parse(file)?;
        let mut this = Self { file: file.name.clone(), ..Self::default() };
        let root = this.child(&document, "registry")?;
        for element in this.child(root, "types")?.children("type") {
            this.read_type(element)?;
        }
        for heading in root.children("enums") {
            for element in heading.children("enum") {
                this.read_constant(heading, element)?;
            }
        }
        for element in this.child(root, "commands")?.children("command") {
            this.read_command(element)?;
        }
        let defined = this.defined_names()?;
        let extensions = this.child(root, "extensions")?.children("extension");
        for element in root.children("feature").chain(extensions) {
            this.read_provider(element, &defined)?;
        }
        Ok(this)
    }

    /// An error at a line of the file.
    pub fn error(&self, line: usize, message: impl std::fmt::Display) -> Error {
        anyhow!("{}:{}: {message}", self.file, line.max(1))
    }

    fn read_type(&mut self, element: &Element) -> Result<()> {
        let (line, text) = (element.line, element.text.trim());
        match element.attribute("category") {
            Some("include") if text.is_empty() => {
                let name = self.name(element)?;
                self.foreign_types.push(Declaration { name, c: String::new(), line });
            }
            Some("include" | "basetype") => {}
            Some("struct") => {
                let name = self.name(element)?;
                let members: String =
                    element.children("member").map(|member| format!("{}; ", member.text)).collect();
                let c = format!("typedef struct {name} {{ {members}}} {name};");
                self.types.push(Declaration { name, c, line });
            }
            Some("define") if text.starts_with('#') => self.read_macro(element)?,
            Some("define") => {
                // Some releases forget a semicolon.
                let c = format!("{};", text.trim_end_matches(';'));
                self.types.push(Declaration { name: self.name(element)?, c, line });
            }
            other => return Err(self.error(line, format!("unknown category of type: {other:?}"))),
        }
        Ok(())
    }

    fn read_macro(&mut self, element: &Element) -> Result<()> {
        let (name, line) = (self.name(element)?, element.line);
        let c = element.text.trim().replace("\\\n", " ");
        let signature = c.split_once(&format!("{name}(")).and_then(|(_, r)| r.split_once(')'));
        if let Some((parameters, body)) = signature {
            let parameters = words(parameters).map(str::to_owned).collect();
            self.macros.push(Macro { name, parameters, body: body.to_owned(), line });
        } else {
            self.constants.push(Constant {
                declaration: Declaration { name, c, line },
                expression: String::new(),
                heading: String::new(),
                in_range: false,
            });
        }
        Ok(())
    }

    fn read_constant(&mut self, heading: &Element, element: &Element) -> Result<()> {
        let (name, line) = (self.name(element)?, element.line);
        let bit = element.attribute("bitpos").and_then(|bit| bit.parse::<u8>().ok());
        let (expression, c) = match (element.attribute("value"), bit) {
            (Some(value), _) => (value.to_owned(), format!("#define {name} {value}")),
            (_, Some(bit @ 0..64)) => {
                (format!("1 << {bit}"), format!("#define {name} (1ULL << {bit})"))
            }
            _ => {
                return Err(self.error(line, format!("{name} needs a value, or a bitpos below 64")));
            }
        };
        self.constants.push(Constant {
            declaration: Declaration { name, c, line },
            expression,
            heading: heading.attribute("name").unwrap_or_default().to_owned(),
            in_range: heading.attribute("start").is_some(),
        });
        Ok(())
    }

    fn read_command(&mut self, element: &Element) -> Result<()> {
        let prototype = self.child(element, "proto")?;
        let parameters: Vec<_> = element.children("param").map(|p| p.text.as_str()).collect();
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let c = format!("{}({parameters});", prototype.text);
        self.commands.push(Declaration { name: self.name(prototype)?, c, line: element.line });
        Ok(())
    }

    fn read_provider(&mut self, element: &Element, defined: &HashSet<String>) -> Result<()> {
        let name = self.name(element)?;
        if self.providers.iter().any(|provider| provider.name == name) {
            return Err(self.error(element.line, format!("{name} is defined twice")));
        }
        let mut blocks = Vec::new();
        for block in element.children("require") {
            let types = block.children("type").filter_map(|item| item.attribute("name"));
            let mut names: Vec<_> = types.map(str::to_owned).collect();
            for item in block.children("enum").chain(block.children("command")) {
                let name = self.name(item)?;
                if !defined.contains(&name) {
                    return Err(self.error(item.line, format!("{name} is defined nowhere")));
                }
                names.push(name);
            }
            let comment = block.attribute("comment").unwrap_or_default().to_owned();
            blocks.push(Block { comment, names });
        }
        let core = (element.tag == "feature")
            .then(|| element.attribute("number").unwrap_or_default().parse())
            .transpose()
            .map_err(|error| self.error(element.line, error))?;
        self.providers.push(Provider {
            name,
            core,
            revision: element.attribute("revision").map(str::to_owned),
            // Older releases use the second word.
            beta: ["experimental", "provisional"]
                .iter()
                .any(|a| element.attribute(a) == Some("true")),
            ratified: element.attribute("ratified").is_some(),
            blocks,
        });
        Ok(())
    }

    fn defined_names(&self) -> Result<HashSet<String>> {
        let constants = self.constants.iter().map(|constant| &constant.declaration);
        let mut names = HashSet::new();
        for Declaration { name, line, .. } in
            self.types.iter().chain(constants).chain(&self.commands)
        {
            if !names.insert(name.clone()) {
                return Err(self.error(*line, format!("{name} is defined twice")));
            }
        }
        Ok(names)
    }

    fn child<'a>(&self, parent: &'a Element, tag: &'static str) -> Result<&'a Element> {
        let missing = || self.error(parent.line, format!("a <{tag}> element is missing here"));
        parent.children(tag).next().ok_or_else(missing)
    }

    /// The `name` attribute or the `<name>` child, which must be an identifier.
    fn name(&self, element: &Element) -> Result<String> {
        let name = match element.attribute("name") {
            Some(name) => name,
            None => self.child(element, "name")?.text.trim(),
        };
        if !name.is_ascii() || syn::parse_str::<syn::Ident>(name).is_err() {
            return Err(self.error(element.line, format!("`{name}` is not an identifier")));
        }
        Ok(name.to_owned())
    }
}
