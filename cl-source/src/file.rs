//! One text, and the directives in it.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use crate::lexer::{Token, TokenKind, line_starts, tokens};

/// A source string, an embedded header or a file on disk.
#[derive(Clone, Debug)]
pub(crate) struct File {
    /// Its name in logs, and for `__FILE__`.
    pub(crate) name: String,
    pub(crate) location: Location,
    /// The same for all the paths to one file.
    pub(crate) id: usize,
    pub(crate) bytes: Vec<u8>,
    pub(crate) line_starts: Vec<usize>,
    pub(crate) directives: Vec<Directive>,
    /// Why its text cannot stand in place of an `#include`, to follow the word "has".
    pub(crate) defect: Option<&'static str>,
    /// The macro of an `#ifndef` that encloses all of it.
    pub(crate) guard: Option<String>,
    /// It uses the time of the build, or has something that this reader does not know.
    pub(crate) is_volatile: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Location {
    Text,
    Header(String),
    /// A file whose text was given with its path.
    Embedded(String),
    Disk(PathBuf),
}

#[derive(Clone, Debug)]
pub(crate) struct Directive {
    pub(crate) kind: DirectiveKind,
    /// From the `#` to the start of the next line.
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum DirectiveKind {
    Include,
    IncludeNext,
    /// `#import` or `#embed`, whose file the compiler has to read itself.
    ReadFile,
    PragmaOnce,
    /// `#pragma pop_macro`, of this macro.
    PopMacro(String),
    Define(String),
    Undef(String),
    If(Condition),
    /// `#else` is one whose condition is true.
    Elif(Condition),
    Endif,
    /// `#line`, with the next line's number and perhaps a name.
    Line(usize, Option<String>),
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Constant(bool),
    Defined(String),
    NotDefined(String),
    /// As `NotDefined`, where the next directive defines the macro.
    Guard(String),
    Other,
}

impl File {
    /// Drops a byte order mark and trailing NULs, and keeps all other bytes.
    pub(crate) fn new(name: &str, location: Location, id: usize, mut bytes: &[u8]) -> Self {
        while let [0xef, 0xbb, 0xbf, rest @ ..] | [rest @ .., 0] = bytes {
            bytes = rest;
        }
        let mut file = Self {
            name: name_for_logs(name),
            location,
            id,
            bytes: bytes.to_vec(),
            line_starts: line_starts(bytes),
            directives: vec![],
            defect: bytes.contains(&0).then_some("a NUL"),
            guard: None,
            is_volatile: false,
        };
        let content = file.read_directives(bytes);
        file.check_nesting(&content);
        file
    }

    /// The same file by another path, without reading it again.
    pub(crate) fn at(&self, path: &Path) -> Self {
        let name = name_for_logs(&path.to_string_lossy());
        Self { name, location: Location::Disk(path.into()), ..self.clone() }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        if let Location::Disk(path) = &self.location { Some(path) } else { None }
    }

    /// The number of the line that has the byte at `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The macro that stands for this file's `#pragma once`.
    pub(crate) fn once_macro(&self) -> String {
        format!("__cl_once_{}", self.id)
    }

    /// Gives the span from the first token to the last, comments aside.
    fn read_directives(&mut self, bytes: &[u8]) -> Range<usize> {
        let (mut content, mut directive) = (0..0, vec![]);
        let mut rest = tokens(bytes);
        while let Some(token) = rest.next() {
            match (token.kind, &*token.text) {
                (TokenKind::Newline, _) => {
                    self.add_directive(&directive, token.span.end);
                    directive.clear();
                    continue;
                }
                (TokenKind::Comment, text) => {
                    if text.starts_with("/*") && !text[2..].ends_with("*/") {
                        self.defect = Some("a comment that is not closed");
                    }
                    continue;
                }
                (_, "__DATE__" | "__TIME__" | "__TIMESTAMP__" | "__has_embed") => {
                    self.is_volatile = true;
                }
                (_, "__INCLUDE_LEVEL__") => self.defect = Some("__INCLUDE_LEVEL__"),
                (_, "_Pragma") if !token.in_directive => {
                    let mut ahead = rest.clone();
                    if ahead.nth(1).is_some_and(|operand| operand.text == "\"once\"")
                        && let Some(close) = ahead.next()
                    {
                        let span = token.span.start..close.span.end;
                        self.directives.push(Directive { kind: DirectiveKind::PragmaOnce, span });
                    }
                }
                _ => {}
            }
            content =
                if content.end == 0 { token.span.start } else { content.start }..token.span.end;
            if token.in_directive {
                directive.push(token);
            }
            rest.skip_plain_code();
        }
        self.add_directive(&directive, bytes.len());
        content
    }

    fn add_directive(&mut self, tokens: &[Token], end: usize) {
        let [hash, name, operand @ ..] = tokens else { return };
        let word = |index: usize| operand.get(index).map_or("", |token| &token.text);
        let quoted = |index: usize| Some(word(index).strip_prefix('"')?.strip_suffix('"')?.into());
        let kind = match &*name.text {
            "include" => DirectiveKind::Include,
            "include_next" => DirectiveKind::IncludeNext,
            "import" | "embed" => DirectiveKind::ReadFile,
            "pragma" if word(0) == "once" => DirectiveKind::PragmaOnce,
            "pragma" if word(0) == "pop_macro" => {
                DirectiveKind::PopMacro(quoted(2).unwrap_or_default())
            }
            "define" => DirectiveKind::Define(word(0).into()),
            "undef" => DirectiveKind::Undef(word(0).into()),
            "if" => DirectiveKind::If(Condition::of(operand)),
            "ifdef" => DirectiveKind::If(Condition::Defined(word(0).into())),
            "ifndef" => DirectiveKind::If(Condition::NotDefined(word(0).into())),
            "elif" => DirectiveKind::Elif(Condition::of(operand)),
            "elifdef" | "elifndef" => DirectiveKind::Elif(Condition::Other),
            "else" => DirectiveKind::Elif(Condition::Constant(true)),
            "endif" => DirectiveKind::Endif,
            "pragma" | "error" | "warning" => return,
            // A preprocessor's output has `# 12 "file"` for `#line 12 "file"`.
            other => match (other, other.parse(), word(0).parse()) {
                ("line", _, Ok(number)) => DirectiveKind::Line(number, quoted(1)),
                (_, Ok(number), _) => DirectiveKind::Line(number, quoted(0)),
                _ => return self.is_volatile = true,
            },
        };
        if let DirectiveKind::Define(defined) = &kind
            && let Some(Directive { kind: DirectiveKind::If(test), .. }) =
                self.directives.last_mut()
            && matches!(test, Condition::NotDefined(tested) if tested == defined)
        {
            *test = Condition::Guard(defined.clone());
        }
        self.directives.push(Directive { kind, span: hash.span.start..end });
    }

    /// Finds the file's guard, and conditionals that reach outside it.
    fn check_nesting(&mut self, content: &Range<usize>) {
        let (mut depth, mut first_branch_end) = (0, None);
        for directive in &self.directives {
            match directive.kind {
                DirectiveKind::If(_) => depth += 1,
                DirectiveKind::Elif(_) | DirectiveKind::Endif if depth == 0 => {
                    return self.defect = Some("an #else or #endif without an #if");
                }
                DirectiveKind::Elif(_) | DirectiveKind::Endif => {
                    if depth == 1 {
                        first_branch_end.get_or_insert(directive.span.end);
                    }
                    depth -= usize::from(matches!(directive.kind, DirectiveKind::Endif));
                }
                _ => {}
            }
        }
        if depth > 0 {
            self.defect = Some("an #if without an #endif");
        } else if let Some(Directive { kind, span }) = self.directives.first()
            && let DirectiveKind::If(Condition::Guard(name)) = kind
            && span.start == content.start
            && first_branch_end >= Some(content.end)
        {
            self.guard = Some(name.clone());
        }
    }
}

impl Condition {
    fn of(expression: &[Token]) -> Self {
        let words: Vec<&str> = expression.iter().map(|token| &*token.text).collect();
        match words[..] {
            ["0"] => Self::Constant(false),
            ["1"] => Self::Constant(true),
            ["defined", name] | ["defined", "(", name, ")"] => Self::Defined(name.into()),
            ["!", "defined", name] | ["!", "defined", "(", name, ")"] => {
                Self::NotDefined(name.into())
            }
            _ => Self::Other,
        }
    }
}

/// Some compilers misread escapes in a `#line`.
fn name_for_logs(name: &str) -> String {
    name.replace('\\', "/").replace('"', "'").replace(['\n', '\r'], " ")
}

/// The tokens of a directive, from its `#`, without comments.
pub(crate) fn directive_tokens(directive: &[u8]) -> Vec<Token<'_>> {
    let mut all = vec![];
    for token in tokens(directive) {
        if !matches!(token.kind, TokenKind::Comment | TokenKind::Newline) {
            all.push(token);
        }
    }
    all
}
