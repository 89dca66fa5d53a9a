//! Finds the names that a text gives to types.
//!
//! It expands only the macros that declare types, and decides no condition. So it misses some names,
//! and a compiler may not know one that it lists.

use std::borrow::Cow;

use crate::{
    declaring_macros::{DeclaringMacros, UNCERTAIN},
    lexer::{Token, TokenKind, tokens},
};

/// Types that have no size, and words that make one.
const UNSIZED: [&str; 8] =
    ["void", "pipe", "sampler_t", "queue_t", "event_t", "clk_event_t", "ndrange_t", "reserve_id_t"];
const UNSIZED_PREFIXES: [&str; 3] = ["image1d_", "image2d_", "image3d_"];

/// The qualifiers that may be in a typedef, beside those that start with `__`.
const KEYWORDS: [&str; 10] = [
    "const", "volatile", "restrict", "signed", "unsigned", "global", "constant", "local",
    "private", "_Atomic",
];

/// A name of a type that has a size, at the top level of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredType {
    /// As a parameter would spell it: `real`, or `struct Body`.
    pub name: String,
    /// Whether it is declared with a body in braces, and so is no number or vector.
    pub has_body: bool,
    /// If it is under an `#if`: where the code on its line ends.
    pub line_end: Option<usize>,
}

/// What [`declared_types`] finds.
#[derive(Debug, Default)]
pub struct DeclaredTypes<'a> {
    /// Each name in the typedefs, and each struct, union and enum, in order. Those that the text
    /// `#undef`s are macros, and left out.
    pub types: Vec<DeclaredType>,
    /// The words outside braces, bar those of the next two lists.
    in_declarations: Vec<Cow<'a, str>>,
    /// Those of typedefs that only give a type another name.
    in_plain_typedefs: Vec<Cow<'a, str>>,
    in_macros: Vec<Cow<'a, str>>,
    /// The lists may lack a word, since the text pastes tokens or its braces do not match.
    may_have_any_word: bool,
}

impl DeclaredTypes<'_> {
    /// False only if no function has `word` before its body, or in the type of a parameter that is
    /// a typedef of a pointer.
    #[must_use]
    pub fn may_be_in_function_head(&self, word: &str) -> bool {
        self.may_have_any_word
            || self.in_declarations.iter().chain(&self.in_macros).any(|it| it == word)
    }

    /// False only if no typedef has `word`.
    #[must_use]
    pub fn may_be_in_typedef(&self, word: &str) -> bool {
        self.in_plain_typedefs.iter().any(|it| it == word) || self.may_be_in_function_head(word)
    }
}

/// The types that `text` declares, and where their names occur. Options define the macros
/// `predefined`.
#[must_use]
pub fn declared_types<'a>(text: &'a [u8], predefined: &[&str]) -> DeclaredTypes<'a> {
    let mut macros = DeclaringMacros::new(predefined);
    let (mut scanner, mut directive, mut code_end) = (Scanner::default(), Vec::<Token>::new(), 0);
    for token in tokens(text) {
        match token.kind {
            TokenKind::Comment => {}
            TokenKind::Newline => {
                if let [_, keyword, operand @ ..] = &directive[..] {
                    scanner.follow(&keyword.text, operand.first().map_or("", |it| &it.text));
                }
                macros.follow(&directive, text);
                directive.clear();
                scanner.end_line(code_end);
            }
            _ if token.in_directive => {
                scanner.result.may_have_any_word |= token.text == "##";
                if let [_, keyword, _, ..] = &directive[..]
                    && token.kind == TokenKind::Identifier
                    && keyword.text == "define"
                {
                    scanner.result.in_macros.push(token.text.clone());
                }
                directive.push(token);
            }
            _ => {
                code_end = token.span.end;
                if scanner.place.is_outside() && macros.wants(&token) {
                    macros.read(token).into_iter().for_each(|token| scanner.read(token));
                } else {
                    scanner.read(token);
                }
            }
        }
    }
    scanner.end_line(code_end);
    scanner.finish()
}

#[derive(Default)]
struct Scanner<'a> {
    result: DeclaredTypes<'a>,
    place: Place,
    /// For each open conditional, the place before it, and whether it is an `#if 0`.
    conditionals: Vec<(Place, bool)>,
    previous: Option<Token<'a>>,
    found: Vec<DeclaredType>,
    /// How many of `found` are on earlier lines.
    on_earlier_lines: usize,
    /// The names that have no size.
    excluded: Vec<String>,
    undefined_macros: Vec<String>,
    /// Each name that a typedef gives to a tag, with the tag. It has a size if that has a body.
    aliases: Vec<(String, String)>,
}

/// Where in the top level the scanner is.
#[derive(Clone, Default)]
struct Place {
    braces: usize,
    /// Round and square ones.
    brackets: usize,
    /// How many names had been found before the current declaration.
    start: usize,
    is_typedef: bool,
    /// Where a typedef's words start among those of all declarations. `None` if it may be a pointer,
    /// for which drivers report the type that it points to.
    plain_typedef_start: Option<usize>,
    has_body: bool,
    is_unsized: bool,
    /// `struct`, `union` or `enum`, and then the whole tag, until a body or a name follows.
    tag: String,
}

impl Place {
    fn is_outside(&self) -> bool {
        self.braces == 0 && self.brackets == 0
    }
}

impl<'a> Scanner<'a> {
    fn follow(&mut self, keyword: &str, operand: &str) {
        match keyword {
            "if" | "ifdef" | "ifndef" => {
                self.conditionals.push((self.place.clone(), operand == "0"))
            }
            // Each branch may open the same brace.
            "elif" | "elifdef" | "elifndef" | "else" => {
                if let Some((before, is_comment)) = self.conditionals.last_mut() {
                    (self.place, *is_comment) = (before.clone(), false);
                }
            }
            "endif" => {
                if let Some((before, true)) = self.conditionals.pop() {
                    self.place = before;
                }
            }
            "undef" => self.undefined_macros.push(operand.into()),
            _ => {}
        }
    }

    fn read(&mut self, token: Token<'a>) {
        let previous = self.previous.take().map(|it| it.text).unwrap_or_default();
        let place = &mut self.place;
        let is_outside = place.is_outside();
        let words = &mut self.result.in_declarations;
        match &*token.text {
            _ if place.braces > 0 => {}
            "*" | "(" | "[" | "pipe" => place.plain_typedef_start = None,
            _ if token.kind == TokenKind::Identifier => words.push(token.text.clone()),
            _ => {}
        }
        match &*token.text {
            "{" if previous == "\"C\"" => {}
            "{" => {
                place.braces += 1;
                if is_outside && !place.tag.is_empty() {
                    place.has_body = true;
                    let tag = std::mem::take(&mut place.tag);
                    if tag.contains(' ') {
                        self.add(tag);
                    }
                }
            }
            "}" => place.braces = place.braces.saturating_sub(1),
            // A struct that ends in an array of any length.
            "]" if previous == "[" && place.braces > 0 => place.is_unsized |= place.has_body,
            _ if place.braces > 0 => {}
            "(" | "[" => {
                place.brackets += 1;
                // The word before it is a macro's or a function's.
                if is_outside && token.text == "(" && !previous.starts_with("__") {
                    place.tag.clear();
                    if self.found.len() > place.start {
                        self.found.pop_if(|last| last.name == previous);
                    }
                }
            }
            ")" | "]" => place.brackets = place.brackets.saturating_sub(1),
            _ if !is_outside => {}
            ";" => self.end_declaration(),
            "typedef" => {
                let (start, plain_typedef_start) = (self.found.len(), Some(words.len()));
                *place = Place { start, is_typedef: true, plain_typedef_start, ..Place::default() }
            }
            "struct" | "union" | "enum" => place.tag = token.text.to_string(),
            "*" | "=" => {
                (place.is_unsized, place.tag) =
                    (place.is_unsized || place.is_typedef, String::new())
            }
            word if token.kind == TokenKind::Identifier => self.read_word(word),
            _ => {}
        }
        self.previous = Some(token);
    }

    fn read_word(&mut self, word: &str) {
        let place = &mut self.place;
        if word.starts_with("__") || KEYWORDS.contains(&word) {
            return;
        }
        if !place.tag.is_empty() && !place.tag.contains(' ') {
            place.tag = format!("{} {word}", place.tag);
        } else if !place.is_typedef {
            place.tag.clear();
        } else if UNSIZED.contains(&word) || UNSIZED_PREFIXES.iter().any(|it| word.starts_with(it))
        {
            place.is_unsized = true;
        } else {
            if !place.tag.is_empty() {
                self.aliases.push((word.into(), place.tag.clone()));
            } else if let Some(first) = self.found.get(place.start) {
                self.aliases.push((word.into(), first.name.clone()));
            }
            self.add(word.into());
        }
    }

    fn add(&mut self, name: String) {
        let line_end = (!self.conditionals.is_empty()).then_some(0);
        self.found.push(DeclaredType { name, has_body: self.place.has_body, line_end });
    }

    fn end_declaration(&mut self) {
        if let Some(start) = self.place.plain_typedef_start {
            let words = &mut self.result.in_declarations;
            self.result.in_plain_typedefs.append(&mut words.split_off(start.min(words.len())));
        }
        if self.place.is_unsized
            && let Some(names) = self.found.get(self.place.start..)
        {
            // In `typedef Body *Pointer`, the first name keeps its size.
            let skipped = usize::from(names.len() > 1 && !self.place.has_body);
            for declared in &names[skipped..] {
                self.excluded.push(declared.name.clone());
            }
        }
        self.place = Place { start: self.found.len(), ..Place::default() };
    }

    fn end_line(&mut self, code_end: usize) {
        for declared in self.found.get_mut(self.on_earlier_lines..).unwrap_or(&mut []) {
            declared.line_end = declared.line_end.and(Some(code_end));
        }
        self.on_earlier_lines = self.found.len();
    }

    fn finish(mut self) -> DeclaredTypes<'a> {
        for (alias, target) in self.aliases {
            if self.excluded.contains(&target) || !self.found.iter().any(|it| it.name == target) {
                self.excluded.push(alias);
            }
        }
        for declared in self.found {
            if !self.excluded.contains(&declared.name)
                && !self.undefined_macros.contains(&declared.name)
                && !declared.name.contains(UNCERTAIN)
            {
                self.result.types.push(declared);
            }
        }
        self.result.may_have_any_word |= self.place.braces > 0;
        self.result
    }
}

#[cfg(test)]
mod tests {
    fn names(text: &str) -> String {
        let found = super::declared_types(text.as_bytes(), &["OPTION"]).types;
        found.into_iter().map(|declared| declared.name).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn the_types_with_a_size_are_found() {
        for (text, expected) in [
            ("typedef const float a, b[N]; int c;", "float, a, b"),
            (
                "typedef struct s { int x; } __attribute__((packed)) t; enum e { A };",
                "struct s, t, enum e",
            ),
            (
                "typedef struct s t; struct s { int x; }; struct s f() { typedef int u; }",
                "t, struct s",
            ),
            ("typedef VECTOR(uint, 4) a; typedef struct { int x; } b ALIGN(8);", "a, b"),
            ("typedef struct s a; typedef a b; typedef sampler_t c; typedef image2d_t d;", ""),
            ("typedef a *b; typedef void c; typedef struct s { int n; int rest[]; } d;", "a"),
            ("#define T int\ntypedef T a;\n#undef T\n#define U typedef int b;", "a"),
            ("#if A\nvoid f() {\n#else\nvoid f(int x) {\n#endif\n}\ntypedef a b;", "a, b"),
            ("#if 0\n{ (\n#endif\nextern \"C\" { typedef a b; }", "a, b"),
        ] {
            assert_eq!(names(text), expected, "{text}");
        }
    }

    #[test]
    fn macros_that_declare_types_are_expanded_where_they_are_certain() {
        let macros = "#define JOIN(a, b) a##b\n#define NAME(T) JOIN(T, _t)\n\
                      #define PAIR(T) typedef struct { T a, b; } NAME(T);\n";
        for (text, expected) in [
            ("PAIR(int) PAIR(\nfloat\n) void f() { PAIR(char) }", "int_t, float_t"),
            ("#define BOTH PAIR(int) PAIR(long)\nBOTH", "int_t, long_t"),
            ("#define N int\nPAIR(N)\n#undef N\n#define N long\nPAIR(N)", "int_t, long_t"),
            ("#if A\n#define N int\n#else\n#define N long\n#endif\nPAIR(N) PAIR(OPTION)", ""),
            ("#define D(T, n) typedef T n\nD(OPTION, a); int PAIR; D(a, b);", "a, a, b"),
            ("#if A\n#define D\n#else\n#define D typedef a b;\n#endif\nD", ""),
            ("#define OPEN struct s {\n#define END };\nOPEN int x; END typedef a b;", "a, b"),
        ] {
            assert_eq!(names(&format!("{macros}{text}")), expected, "{text}");
        }
    }

    #[test]
    fn a_name_that_a_parameter_may_have_is_told_from_others() {
        for (text, expected) in [
            ("void f(global a *x) {}", true),
            ("#define T a", true),
            ("KERNEL(name, a)", true),
            ("typedef global a *p;", true),
            ("typedef a row[4];", true),
            ("#define JOIN(x, y) x##y", true),
            ("void f() { END void g(a x) {}", true),
            ("typedef a b; void f(b x) { a y; }", false),
            ("#if a\n#endif // a\nstruct s { a x; };", false),
        ] {
            let text = format!("typedef float4 a;\n{text}");
            let declared = super::declared_types(text.as_bytes(), &[]);
            assert_eq!(declared.may_be_in_function_head("a"), expected, "{text}");
            assert!(declared.may_be_in_typedef("float4"));
        }
    }

    #[test]
    fn a_conditional_name_has_the_end_of_its_code() {
        let text = b"typedef a\n#if A\nb; // c\n#endif";
        let ends =
            super::declared_types(text, &[]).types.into_iter().map(|declared| declared.line_end);
        assert_eq!(ends.collect::<Vec<_>>(), [None, Some(18)]);
    }
}
