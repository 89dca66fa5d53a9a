//! XML as a tree whose elements know their lines.

use anyhow::{Context, Result, bail, ensure};
use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

use super::Text;

/// Far more than the registry's five levels. It bounds the work that a damaged file can cause.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Element {
    pub tag: String,
    pub line: usize,
    /// All the text inside, that of the children included.
    pub text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub fn children(&self, tag: &'static str) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    fn new(start: &BytesStart<'_>, line: usize) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            let key = str::from_utf8(attribute.key.as_ref())?.to_owned();
            attributes.push((key, attribute.unescape_value()?.into_owned()));
        }
        let tag = str::from_utf8(start.name().as_ref())?.to_owned();
        Ok(Self { tag, line, attributes, ..Self::default() })
    }
}

/// Returns the document, whose child is the root element.
pub fn parse(file: &Text) -> Result<Element> {
    let mut line = 1;
    parse_counting(&file.content, &mut line).with_context(|| format!("{}:{line}", file.name))
}

fn parse_counting(content: &str, line: &mut usize) -> Result<Element> {
    let mut reader = Reader::from_str(content);
    reader.config_mut().expand_empty_elements = true;
    let mut current = Element::default();
    let mut parents = Vec::new();
    loop {
        let from = reader.buffer_position() as usize;
        match reader.read_event()? {
            Event::Start(start) => {
                ensure!(parents.len() < MAX_DEPTH, "elements nest more than {MAX_DEPTH} deep");
                parents.push(std::mem::replace(&mut current, Element::new(&start, *line)?));
            }
            Event::End(_) => {
                let parent = parents.pop().context("this tag closes nothing")?;
                let child = std::mem::replace(&mut current, parent);
                current.text += &child.text;
                current.children.push(child);
            }
            Event::Text(text) => current.text += &text.decode()?,
            Event::GeneralRef(name) => current.text += &unescape(&format!("&{};", name.decode()?))?,
            Event::Eof if parents.is_empty() => return Ok(current),
            Event::Eof => bail!("the file ends inside <{}> of line {}", current.tag, current.line),
            _ => {}
        }
        let read = &content.as_bytes()[from..reader.buffer_position() as usize];
        *line += read.iter().filter(|&&byte| byte == b'\n').count();
    }
}
