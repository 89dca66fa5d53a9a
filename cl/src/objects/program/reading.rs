//! What a program's kernels may do, judged by its text, since no driver tells.
//!
//! A wrong "yes" costs a little speed or refuses a huge range, and a wrong "no" gives a wrong result
//! or a crash. So the answer is "yes" in any doubt, and always if some code is not in the text.

use std::borrow::Cow;

use cl_source::{TokenKind, tokens};

use super::Program;

/// The functions that give a range's size, or compute with it.
const SIZE_FUNCTIONS: [&str; 2] = ["get_global_size", "get_global_linear_id"];

/// Keywords that bring in a work-group, or code in another language.
const GROUP_KEYWORDS: [&str; 3] = ["local", "__local", "asm"];

/// Parts of the names that ask about the range or the group, those of compilers' internals included.
const GROUP_NAME_PARTS: [&str; 17] = [
    "global_size",
    "global_offset",
    "global_linear",
    "local_id",
    "local_size",
    "local_linear",
    "group_id",
    "num_groups",
    "work_group",
    "sub_group",
    "barrier",
    "enqueue",
    "__asm",
    "__builtin",
    "__nvvm",
    "__ockl",
    "__spirv",
];

/// What any kernel of a program may do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    /// It may learn more of its range than `get_global_id` tells.
    pub(crate) may_see_groups: bool,
    pub(crate) may_ask_global_size: bool,
    /// Only arrays make a work-item's private memory large.
    pub(crate) may_have_arrays: bool,
}

impl Program {
    pub(crate) fn reading(&self) -> Reading {
        *self.inner.reading.get_or_init(|| {
            let provenance = &self.inner.provenance;
            match (&provenance.source, &provenance.option_code) {
                (Some(source), Some(option_code)) => Reading::of(source, option_code),
                _ => Reading::ANYTHING,
            }
        })
    }
}

impl Reading {
    const ANYTHING: Self =
        Self { may_see_groups: true, may_ask_global_size: true, may_have_arrays: true };

    fn of(source: &str, option_code: &[String]) -> Self {
        let (mut reading, mut brackets) = (Self::default(), Brackets::default());
        for text in option_code.iter().map(String::as_str).chain([source]) {
            for token in tokens(text.as_bytes()) {
                if matches!(token.kind, TokenKind::Comment | TokenKind::Newline) {
                    continue;
                }
                let has = |parts: &[&str]| {
                    token.kind == TokenKind::Identifier
                        && parts.iter().any(|part| token.text.contains(part))
                };
                // Pasting can make any name.
                reading.may_ask_global_size |= token.text == "##" || has(&SIZE_FUNCTIONS);
                reading.may_see_groups = reading.may_see_groups
                    || reading.may_ask_global_size
                    || GROUP_KEYWORDS.contains(&&*token.text)
                    || has(&GROUP_NAME_PARTS);
                reading.may_have_arrays = reading.may_have_arrays || brackets.declare(token.text);
                if reading == Self::ANYTHING {
                    return reading;
                }
            }
        }
        reading.may_have_arrays |=
            !brackets.indexed.iter().all(|it| brackets.pointers.contains(it));
        reading
    }
}

/// Tells the square brackets that index a pointer from those that may declare an array.
#[derive(Default)]
struct Brackets<'a> {
    /// The last two tokens, without qualifiers.
    before: [Cow<'a, str>; 2],
    /// How many round brackets are open in this statement.
    depth: usize,
    /// Each name that follows a `*`, and is not itself followed by a `[`.
    pointers: Vec<Cow<'a, str>>,
    /// What comes before each `[` that is not plainly in a declaration.
    indexed: Vec<Cow<'a, str>>,
}

impl<'a> Brackets<'a> {
    /// Takes the next token, and tells whether it seems to be in an array's declaration.
    fn declare(&mut self, token: Cow<'a, str>) -> bool {
        let [before_name, name] = &self.before;
        match &*token {
            "[" => {
                let is_declared = match &**before_name {
                    "return" | "else" | "do" => false,
                    "," => self.depth == 0,
                    other => other.starts_with(|c: char| c.is_alphanumeric() || "_#".contains(c)),
                };
                if is_declared {
                    return true;
                } else if !self.indexed.contains(name) {
                    self.indexed.push(name.clone());
                }
            }
            // Another way to spell `[`.
            ":" if name == "<" => return true,
            word if ["const", "restrict"].contains(&word.trim_matches('_')) => return false,
            _ if before_name == "*" && name != ")" => self.pointers.push(name.clone()),
            _ => {}
        }
        self.depth = match &*token {
            "(" => self.depth + 1,
            ")" => self.depth.saturating_sub(1),
            ";" | "{" | "}" => 0,
            _ => self.depth,
        };
        self.before.swap(0, 1);
        self.before[1] = token;
        false
    }
}

#[cfg(test)]
mod tests {
    use super::Reading;

    fn read(body: &str) -> Reading {
        let parameters = "global const int *restrict x, global int* y, int a";
        Reading::of(&format!("kernel void k({parameters}) {{ {body} }}"), &[])
    }

    #[test]
    fn ids_pointers_and_comments_show_nothing() {
        for body in [
            "y[get_global_id(0)] += a * x[x[0]];",
            "if (a) y[0] = f(a, x[1]); else y [1] = 0;",
            "// local int t[get_global_size(0)]; é\n printf(\"t[barrier] ##\");",
        ] {
            assert_eq!(read(body), Reading::default(), "{body}");
        }
    }

    #[test]
    fn each_way_to_declare_an_array_counts() {
        for body in [
            "int t[9];",
            "int t<:9:>;",
            "int i, t [N];",
            "{ int i = f(a), x[9]; }",
            "int const /* table */ t[9];",
            "int *t[9];",
            "int (t)[9]; (int *)y;",
            "{ int x[9]; }",
            "struct { int a; } t[9];",
            "typedef int row[9]; row t;",
            "\n#define ARRAY(type, name) type name[9]\n",
            "\n#define ARRAY(name) int name##x[9]\n",
        ] {
            assert!(read(body).may_have_arrays, "{body}");
        }
    }
}
