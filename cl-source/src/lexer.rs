//! Splits text into C's preprocessing tokens.

use std::{borrow::Cow, ops::Range};

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Identifier,
    /// A number, with any suffix.
    Number,
    /// A string or a character, with its quotes. One that is not closed ends with its line.
    Literal,
    /// The `"file"` or `<file>` of an `#include` or a `__has_include`.
    HeaderName,
    /// An operator, a bracket, or any character that starts no other token.
    Punctuator,
    /// A comment of either kind. One that is not closed ends with the text.
    Comment,
    /// The end of a line that is not continued.
    Newline,
}

/// One token of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// Its spelling, without line continuations and trigraphs, and with `#` for `%:`. Bytes that
    /// are not UTF-8 are replaced.
    pub text: Cow<'a, str>,
    /// Where its bytes are in the text.
    pub span: Range<usize>,
    /// Whether white space or a comment is just before it.
    pub follows_space: bool,
    /// Whether it is part of a directive, from the `#` up to but without the newline.
    pub in_directive: bool,
}

/// The tokens of `text`, which may be any bytes.
#[must_use]
pub fn tokens(text: &[u8]) -> Tokens<'_> {
    let utf8 = str::from_utf8(text).unwrap_or_default();
    Tokens {
        text,
        utf8,
        at: 0,
        plain_until: 0,
        place: Place::LineStart,
        follows_space: false,
        needs_respelling: false,
    }
}

/// The iterator that [`tokens`] gives.
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    text: &'a [u8],
    /// The same text if it is all UTF-8, so that no token has to be checked. Else it is empty.
    utf8: &'a str,
    at: usize,
    /// Where the last search for plain code ended.
    plain_until: usize,
    place: Place,
    follows_space: bool,
    /// The current token has a line continuation, a trigraph or a CR.
    needs_respelling: bool,
}

/// Where in its line the next token is.
#[derive(Clone, Copy, Debug)]
enum Place {
    LineStart,
    Code,
    AfterHash,
    AfterHasInclude,
    AtHeaderName,
    Directive,
}

/// Those of several characters, each before any that it starts with.
const OPERATORS: [&str; 25] = [
    "%:%:", "<<=", ">>=", "...", "##", "%:", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
    "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

/// The bytes that [`Tokens::skip_plain_code`] passes wherever they are.
static IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'!' | b'&' | b'^' | b'|' | b'~')
            || matches!(byte, b'('..=b'.' | b':'..=b'>');
        byte += 1;
    }
    table
};

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let previous_end = self.at;
        self.skip_plain(|byte| byte == b' ');
        while let Some(end) = self.end_of_space() {
            self.at = end;
        }
        let start = self.at;
        self.follows_space |= start > previous_end;
        self.needs_respelling = false;
        let kind = self.read_token()?;
        let text = match self.spelling(start) {
            text if text == "%:" => Cow::Borrowed("#"),
            text if text == "%:%:" => Cow::Borrowed("##"),
            text => text,
        };
        self.place = match (self.place, kind, &*text) {
            (_, TokenKind::Newline, _) => Place::LineStart,
            (place, TokenKind::Comment, _) => place,
            (Place::LineStart, _, "#") => Place::AfterHash,
            (Place::LineStart | Place::Code, ..) => Place::Code,
            (Place::AfterHash, _, "include" | "include_next" | "import" | "embed")
            | (Place::AfterHasInclude, _, "(") => Place::AtHeaderName,
            (_, _, "__has_include" | "__has_include_next") => Place::AfterHasInclude,
            _ => Place::Directive,
        };
        let in_directive = !matches!(self.place, Place::LineStart | Place::Code);
        let follows_space = self.follows_space;
        self.follows_space = matches!(kind, TokenKind::Comment | TokenKind::Newline);
        Some(Token { kind, text, span: start..self.at, follows_space, in_directive })
    }
}

impl<'a> Tokens<'a> {
    /// A shortcut after a token of code. It passes over any tokens, but over no directive, comment,
    /// literal, brace, square bracket or name that starts with `_`, nor the last token before one
    /// of those or the end.
    pub(crate) fn skip_plain_code(&mut self) {
        if self.at < self.plain_until || !matches!(self.place, Place::Code) {
            return;
        }
        let (text, mut end) = (self.text, self.at);
        while end < text.len()
            && (IS_PLAIN[text[end] as usize] || (text[end] == b'_' && is_in_word(text[end - 1])))
        {
            end += 1;
        }
        self.plain_until = end;
        let code = text[self.at..end].trim_ascii_end();
        // No other token has one of these in it.
        if let Some(last) = code.iter().rposition(|byte| b" \t\n,;()".contains(byte)) {
            self.at += last + usize::from(code[last].is_ascii_whitespace());
        }
    }

    fn read_token(&mut self) -> Option<TokenKind> {
        let (start, at_header_name) = (self.at, matches!(self.place, Place::AtHeaderName));
        Some(match self.advance()? {
            b'\n' => TokenKind::Newline,
            b'/' if self.advance_if(b'/') => {
                self.skip_plain(|_| true);
                while self.advance_in_line().is_some() {}
                TokenKind::Comment
            }
            b'/' if self.advance_if(b'*') => {
                while self.advance().is_some_and(|byte| byte != b'*' || !self.advance_if(b'/')) {}
                TokenKind::Comment
            }
            open @ (b'"' | b'<') if at_header_name => {
                let close = if open == b'<' { b'>' } else { open };
                while self.advance_in_line().is_some_and(|byte| byte != close) {}
                TokenKind::HeaderName
            }
            quote @ (b'"' | b'\'') => {
                while let Some(byte) = self.advance_in_line().filter(|&byte| byte != quote) {
                    if byte == b'\\' {
                        self.advance_in_line();
                    }
                }
                TokenKind::Literal
            }
            b'0'..=b'9' => self.read_number(),
            b'.' if matches!(self.peek(), Some((b'0'..=b'9', _))) => self.read_number(),
            byte if is_in_word(byte) => {
                self.skip_plain(is_in_word);
                while self.advance_in_word().is_some() {}
                TokenKind::Identifier
            }
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' => TokenKind::Punctuator,
            first => self.read_operator(start, first),
        })
    }

    fn read_number(&mut self) -> TokenKind {
        loop {
            match self.advance_in_word() {
                Some(b'e' | b'E' | b'p' | b'P') => {
                    _ = self.advance_if(b'+') || self.advance_if(b'-')
                }
                None if !self.advance_if(b'.') => return TokenKind::Number,
                _ => {}
            }
        }
    }

    fn read_operator(&mut self, start: usize, first: u8) -> TokenKind {
        let after_first = self.at;
        if matches!(self.peek(), Some((next, _)) if b":<>.#+-=&|".contains(&next)) {
            for operator in OPERATORS.iter().filter(|operator| operator.as_bytes()[0] == first) {
                self.at = start;
                if operator.bytes().all(|byte| self.advance_if(byte)) {
                    return TokenKind::Punctuator;
                }
            }
        }
        self.at = after_first;
        TokenKind::Punctuator
    }

    fn spelling(&self, start: usize) -> Cow<'a, str> {
        if !self.needs_respelling {
            let lossy = || String::from_utf8_lossy(&self.text[start..self.at]);
            return self.utf8.get(start..self.at).map_or_else(lossy, Cow::Borrowed);
        }
        let (mut again, mut bytes) = (tokens(&self.text[start..self.at]), vec![]);
        while let Some(byte) = again.advance() {
            bytes.push(byte);
        }
        Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The next character and where it ends, with trigraphs replaced, continued lines joined, and
    /// `\n` for every kind of line end.
    #[inline]
    fn peek(&self) -> Option<(u8, usize)> {
        match *self.text.get(self.at)? {
            b'\\' | b'?' | b'\r' => self.peek_respelled(),
            byte => Some((byte, self.at + 1)),
        }
    }

    #[cold]
    fn peek_respelled(&self) -> Option<(u8, usize)> {
        let mut at = self.at;
        loop {
            let (byte, end) = self.unjoined_character(at)?;
            if byte != b'\\' {
                return Some((byte, end));
            }
            // Compilers allow blanks between the backslash and the end of the line.
            at = end;
            while matches!(self.text.get(at), Some(b' ' | b'\t')) {
                at += 1;
            }
            match self.unjoined_character(at) {
                Some((b'\n', next_line)) => at = next_line,
                _ => return Some((byte, end)),
            }
        }
    }

    fn unjoined_character(&self, at: usize) -> Option<(u8, usize)> {
        if at >= self.text.len() {
            return None;
        }
        Some(match self.text[at] {
            b'\r' => (b'\n', at + if self.text.get(at + 1) == Some(&b'\n') { 2 } else { 1 }),
            b'?' => match self.text[at..] {
                [_, b'?', third, ..] => match b"=/'()!<>-".iter().position(|&it| it == third) {
                    Some(index) => (b"#\\^[]|{}~"[index], at + 3),
                    None => (b'?', at + 1),
                },
                _ => (b'?', at + 1),
            },
            byte => (byte, at + 1),
        })
    }

    /// Where the next character ends, if it is white space within a line. Compilers take Unicode's
    /// too, such as the no-break spaces in code that was pasted from a web page.
    fn end_of_space(&self) -> Option<usize> {
        match self.peek()? {
            (b' ' | b'\t' | b'\x0b' | b'\x0c', end) => Some(end),
            (0xc2.., end) => {
                let bytes = &self.text[end - 1..self.text.len().min(end + 2)];
                let character = String::from_utf8_lossy(bytes).chars().next()?;
                let is_space = character.is_whitespace() || character == '\u{180e}';
                is_space.then_some(end - 1 + character.len_utf8())
            }
            _ => None,
        }
    }

    /// A shortcut over the characters that are `wanted`, up to any that may stand for another.
    fn skip_plain(&mut self, wanted: impl Fn(u8) -> bool) {
        while let Some(&byte @ (b' '..=b'>' | b'@'..=b'[' | b']'..=b'~')) = self.text.get(self.at)
            && wanted(byte)
        {
            self.at += 1;
        }
    }

    fn advance(&mut self) -> Option<u8> {
        let (byte, end) = self.peek()?;
        self.needs_respelling |= end != self.at + 1 || byte != self.text[self.at];
        self.at = end;
        Some(byte)
    }

    fn advance_if(&mut self, wanted: u8) -> bool {
        matches!(self.peek(), Some((byte, _)) if byte == wanted) && self.advance().is_some()
    }

    fn advance_in_line(&mut self) -> Option<u8> {
        if self.peek()?.0 == b'\n' { None } else { self.advance() }
    }

    fn advance_in_word(&mut self) -> Option<u8> {
        match self.peek()?.0 {
            0x80.. if self.end_of_space().is_some() => None,
            byte if is_in_word(byte) => self.advance(),
            _ => None,
        }
    }
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// Where each line of `text` starts. A line ends with LF, CRLF or CR.
pub(crate) fn line_starts(text: &[u8]) -> Vec<usize> {
    let (mut starts, mut at) = (vec![0], 0);
    while at < text.len() {
        at += 1;
        if text[at - 1] == b'\n' || (text[at - 1] == b'\r' && text.get(at) != Some(&b'\n')) {
            starts.push(at);
        }
    }
    starts
}

/// `tokens` as text, with one space wherever there was any between them.
pub(crate) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::{TokenKind, tokens};

    fn split(text: &str) -> String {
        tokens(text.as_bytes()).map(|token| token.text).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn text_is_split_as_a_compiler_does() {
        for (text, expected) in [
            ("a+++=b>>=1.5e-3f*.5", "a|++|+=|b|>>=|1.5e-3f|*|.5"),
            (r#"'"' "a\"/*" '\\'x"#, r#"'"'|"a\"/*"|'\\'|x"#),
            ("a/*/ \n*/b// c \\\n d\ne", "a|/*/ \n*/|b|// c  d|\n|e"),
            ("don't /*\nx", "don|'t /*|\n|x"),
            ("ab\\ \r\ncd\r\n??=??/\nx\ry", "abcd|\n|#|x|\n|y"),
            ("%:\u{a0}include\u{2003}<a//b.h> <c>", "#|include|<a//b.h>|<|c|>"),
            ("#if __has_include(<a'.h>)", "#|if|__has_include|(|<a'.h>|)"),
            ("caf\u{e9}\u{a0}x..y", "caf\u{e9}|x|.|.|y"),
        ] {
            assert_eq!(split(text), expected, "{text:?}");
        }
    }

    #[test]
    fn a_directive_starts_with_the_first_token_of_a_line() {
        let text = b"a # b /*\n*/ # c\n/*\n*/ # d /*\n*/ e \\\n f\ng";
        let words = tokens(text).filter(|it| it.in_directive && it.kind == TokenKind::Identifier);
        assert_eq!(words.map(|word| word.text).collect::<String>(), "def");
    }

    #[test]
    fn skipping_plain_code_keeps_the_tokens_that_matter() {
        const PARTS: [&str; 24] = [
            "a", "_b", "1e", "+", " ", " ", "\n", "\r", "\\\n", ",", "(", ";", "#", "%:", "/", "*",
            "\"", "{", "[", "]", "??<", "<", ".", "\u{e9}",
        ];
        let mut seed = 1u32;
        for _ in 0..20_000 {
            let text = [(); 14].map(|()| {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                PARTS[(seed >> 16) as usize % PARTS.len()]
            });
            let text = text.concat();
            let (all, mut rest) =
                (Vec::from_iter(tokens(text.as_bytes())), tokens(text.as_bytes()));
            let mut kept = vec![];
            while let Some(token) = rest.next() {
                kept.push((token.span, token.in_directive));
                rest.skip_plain_code();
            }
            let last = all.iter().rposition(|token| token.kind != TokenKind::Newline);
            let mut found = 0;
            for (index, token) in all.iter().enumerate() {
                let matters = token.in_directive
                    || matches!(token.kind, TokenKind::Comment | TokenKind::Literal)
                    || token.text.starts_with(['_', '{', '[', ']'])
                    || Some(index) == last;
                let is_kept = kept.contains(&(token.span.clone(), token.in_directive));
                assert!(is_kept || !matters, "{text:?}: {token:?}");
                found += usize::from(is_kept);
            }
            assert_eq!(found, kept.len(), "{text:?}");
        }
    }

    #[test]
    fn any_bytes_give_tokens_in_order() {
        const ALPHABET: &[u8] = b"?/\\\r\n *\"'#%:<.e1\xc2\xa0\xe2\0";
        let mut seed = 1u32;
        for _ in 0..5000 {
            let text = [(); 12].map(|()| {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                ALPHABET[(seed >> 16) as usize % ALPHABET.len()]
            });
            let mut end = 0;
            for token in tokens(&text) {
                assert!(end <= token.span.start && !token.span.is_empty(), "{text:?}");
                end = token.span.end;
            }
            assert!(end <= text.len());
        }
    }
}
