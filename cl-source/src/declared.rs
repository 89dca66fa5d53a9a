//! Finds the names that a text gives to types.
//!
//! It expands only the macros that declare types, and decides no condition. So it misses some names,
//! and a compiler may not know one that it lists.

use crate::{
    declaring_macros::{DeclaringMacros, UNCERTAIN},
    lexer::{Token, TokenKind, tokens},
    words::{Definition, Word, Words},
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

const KERNEL_KEYWORDS: [&str; 4] = ["kernel", "__kernel", "kernel_exec", "__kernel_exec"];

/// For a typedef with one of these, drivers report the type that it is made of.
const POINTER_MARKS: [&str; 3] = ["*", "[", "pipe"];

/// What [`declared_types`] finds.
#[derive(Debug)]
pub struct DeclaredTypes<'a> {
    /// Each name in the typedefs, and each struct, union and enum, in order. Those that the text
    /// `#undef`s are macros, and left out.
    pub types: Vec<DeclaredType>,
    /// The words that a kernel may have before its body, or in the type of a parameter that is a
    /// typedef of a pointer.
    pub in_kernel_heads: Words<'a>,
    /// The words that a typedef may have outside its braces.
    pub in_typedefs: Words<'a>,
}

/// The types that `text` declares, and where their names occur. `options` has the name and value of
/// each macro that the compiler is given.
#[must_use]
pub fn declared_types<'a>(text: &'a [u8], options: &[(&'a str, &'a str)]) -> DeclaredTypes<'a> {
    let (mut scanner, mut directive, mut code_end) = (Scanner::default(), Vec::<Token>::new(), 0);
    let mut macros = DeclaringMacros::new();
    for &(name, value) in options {
        let name = name.split_once("(").map_or(name, |(identifier, _)| identifier);
        macros.define_uncertain(name);
        // Some drivers take the quotes off.
        scanner.define(name.into(), &mut tokens(value.trim_matches('"').as_bytes()));
    }
    let mut rest = tokens(text);
    while let Some(token) = rest.next() {
        match token.kind {
            TokenKind::Comment => {}
            TokenKind::Newline => {
                macros.follow(&directive, text);
                scanner.follow(&directive);
                directive.clear();
                scanner.end_line(code_end);
            }
            _ if token.in_directive => directive.push(token),
            _ => {
                code_end = token.span.end;
                if scanner.place.is_outside() && macros.wants(&token) {
                    macros.read(token).into_iter().for_each(|token| scanner.read(token));
                } else {
                    scanner.read(token);
                }
                if scanner.place.braces > 0 {
                    rest.skip_plain_code();
                }
            }
        }
    }
    scanner.end_line(code_end);
    scanner.finish()
}

#[derive(Default)]
struct Scanner<'a> {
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
    macros: Vec<Definition<'a>>,
    /// The words outside braces since the last declaration ended.
    words: Vec<Word<'a>>,
    /// Those of the earlier typedefs, and of the other declarations. A `;` follows each.
    in_typedefs: Vec<Word<'a>>,
    in_others: Vec<Word<'a>>,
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
    fn follow(&mut self, directive: &[Token<'a>]) {
        let [_, keyword, rest @ ..] = directive else { return };
        let operand = rest.first().map_or("", |it| &it.text);
        match &*keyword.text {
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
            "define" if !rest.is_empty() => {
                self.define(rest[0].text.clone(), &mut rest[1..].iter().cloned())
            }
            "undef" => self.undefined_macros.push(operand.into()),
            _ => {}
        }
    }

    fn define(&mut self, name: Word<'a>, body: &mut dyn Iterator<Item = Token<'a>>) {
        let words = body.filter(is_word).map(|token| token.text).collect();
        self.macros.push(Definition { name, words });
    }

    fn read(&mut self, token: Token<'a>) {
        let previous = self.previous.take().map(|it| it.text).unwrap_or_default();
        let place = &mut self.place;
        let is_outside = place.is_outside();
        if place.braces == 0 && is_word(&token) {
            let uncertain = token.text.strip_prefix(UNCERTAIN);
            self.words.push(uncertain.map_or(token.text.clone(), |name| name.to_owned().into()));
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
                } else if is_outside && !place.is_typedef {
                    self.end_words();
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
                *place = Place { start: self.found.len(), is_typedef: true, ..Place::default() }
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

    fn end_words(&mut self) {
        // A typedef's words may follow a macro's call that has no `;`, and declares a kernel.
        let typedef = self.words.iter().position(|word| word == "typedef");
        let mut of_typedef = self.words.split_off(typedef.unwrap_or(self.words.len()));
        for (all, words) in
            [(&mut self.in_typedefs, &mut of_typedef), (&mut self.in_others, &mut self.words)]
        {
            all.append(words);
            all.push(";".into());
        }
    }

    fn end_declaration(&mut self) {
        self.end_words();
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
        self.end_words();
        let mut in_heads = vec![];
        for (all, marks) in
            [(&self.in_others, &KERNEL_KEYWORDS[..]), (&self.in_typedefs, &POINTER_MARKS)]
        {
            let marks = Words::leading_to(marks, &self.macros);
            for declaration in all.split(|word| word == ";") {
                if declaration.iter().any(|word| marks.contains(word)) {
                    in_heads.extend_from_slice(declaration);
                }
            }
        }
        let mut result = DeclaredTypes {
            types: vec![],
            in_kernel_heads: Words::expanded(&in_heads, &self.macros),
            in_typedefs: Words::expanded(&self.in_typedefs, &self.macros),
        };
        // Braces that do not match have hidden a part of the top level.
        result.in_kernel_heads.has_any = self.place.braces > 0;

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
                result.types.push(declared);
            }
        }
        result
    }
}

fn is_word(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Identifier | TokenKind::Number)
        || matches!(&*token.text, "##" | "*" | "[")
}

#[cfg(test)]
mod tests {
    fn names(text: &str) -> String {
        let found = super::declared_types(text.as_bytes(), &[("OPTION", "1")]).types;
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
            ("kernel void f(global vec4 *x) {}", true),
            ("#define K __kernel\n#define HEAD(T) K void f(T x)\nHEAD(vec4) {} typedef b c;", true),
            ("#define T U\n#define U vec4\nOPTION void f(T x) {}", true),
            ("#define ALL(T) kernel void f(T x) {}\nALL(vec4) typedef b c;", true),
            ("typedef global vec4 *p;", true),
            ("typedef vec4 row[4];", true),
            ("#define TO(T) global T *\ntypedef TO(vec4) p;", true),
            ("#define SAME(T) T\ntypedef SAME(vec4) b;", false),
            ("#define ALL(T) typedef int i; OPTION void f(T x) {}\nALL(vec4)", true),
            ("#define JOIN(x, y) x##y\nkernel void f(JOIN(vec, 4) x) {}", true),
            ("#define T4 vec4\n#define OF(n) T##n\nkernel void f(OF(4) x) {}", true),
            ("void f() { END kernel void g(vec4 x) {}", true),
            ("#define JOIN(x, y) x##y\nkernel void f(JOIN(vec, 2) x) {}", false),
            ("#define T vec4\nvoid f(T x) {} kernel void g(int x) {}", false),
            ("typedef vec4 b; kernel void f(b x) { vec4 y; }", false),
            ("#if vec4\n#endif // vec4\nstruct s { vec4 x; };", false),
        ] {
            let text = format!("typedef float4 vec4;\n{text}");
            let declared = super::declared_types(text.as_bytes(), &[("OPTION", "kernel")]);
            assert_eq!(declared.in_kernel_heads.may_have("vec4"), expected, "{text}");
            assert!(declared.in_typedefs.may_have("float4"));
            assert!(!declared.in_typedefs.may_have("float2"));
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
