//! Rust values as the bodies of macros.

use std::{any::type_name, fmt::Display};

use crate::base::{Result, bail};

/// A number as an expression of the same type and value, and anything else as it prints.
pub(super) fn body<T: Display>(value: &T) -> String {
    // `TypeId` would rule out borrowed text, and a trait of our own all foreign types.
    let rust_type = type_name::<T>().rsplit(['&', ' ']).next().unwrap_or_default();
    let text = value.to_string();
    number(rust_type, &text).unwrap_or(text)
}

/// Rust prints every number with enough digits to read it back exactly.
#[inline]
fn number(rust_type: &str, text: &str) -> Option<String> {
    let literal = match (rust_type, text) {
        ("bool", _) => return Some(u8::from(text == "true").to_string()),
        // These have no suffix. With the sign, the cast is also valid in an `#if`, which reads the
        // type's name as zero.
        ("i8", _) => return Some(cast("char", text)),
        ("u8", _) => return Some(cast("uchar", text)),
        ("i16", _) => return Some(cast("short", text)),
        ("u16", _) => return Some(cast("ushort", text)),
        // C negates a positive literal, which for the lowest value would not fit the type.
        ("i32", "-2147483648") => "-2147483647 - 1".into(),
        ("i64" | "isize", "-9223372036854775808") => "-9223372036854775807L - 1".into(),
        ("i32", _) => text.into(),
        ("u32", _) => format!("{text}U"),
        ("i64" | "isize", _) => format!("{text}L"),
        ("u64" | "usize", _) => format!("{text}UL"),
        ("f32" | "f64", "NaN" | "inf" | "-inf") => {
            let name = text.replace("inf", "INFINITY").to_ascii_uppercase();
            if rust_type == "f64" {
                return Some(cast("double", &name));
            }
            name
        }
        ("f32", _) => format!("{:?}f", text.parse::<f32>().ok()?),
        ("f64", _) => format!("{:?}", text.parse::<f64>().ok()?),
        _ => return None,
    };
    Some(if literal.starts_with('-') { format!("({literal})") } else { literal })
}

fn cast(c_type: &str, value: &str) -> String {
    format!("(({c_type}){}{value})", if value.starts_with('-') { "" } else { "+" })
}

/// Refuses what would not stay one `#define`.
pub(super) fn check(name: &str, body: &str) -> Result<()> {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (identifier, parameters) =
        (name.strip_suffix(')')).and_then(|name| name.split_once('(')).unwrap_or((name, ""));
    if !identifier.starts_with(|c: char| !c.is_ascii_digit())
        || !identifier.chars().all(word)
        || !parameters.chars().all(|c| word(c) || ", .".contains(c))
    {
        bail!(InvalidInput, "cannot define {name:?}: it is not the name of a macro");
    }
    // An open comment or a last backslash would swallow the end of the line.
    let line = format!("{body}\n");
    let ends =
        cl_source::tokens(line.as_bytes()).any(|it| it.kind == cl_source::TokenKind::Newline);
    if !ends || body.contains(['\n', '\r', '\0']) {
        bail!(InvalidInput, "cannot define {name} as {body:?}: it must be one line");
    }
    Ok(())
}
