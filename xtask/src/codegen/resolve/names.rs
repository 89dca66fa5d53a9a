//! Rust's names for C's.

use heck::ToUpperCamelCase;
use quote::format_ident;
use syn::Ident;

/// The words of a C name, in upper case, without the API's own prefix.
pub fn parts(c_name: &str) -> Vec<String> {
    let parts: Vec<_> =
        c_name.split('_').filter(|p| !p.is_empty()).map(str::to_uppercase).collect();
    if parts.len() > 1 { parts[1..].to_vec() } else { parts }
}

/// Drops a last word that is one of `suffixes`.
pub fn without_suffix(mut parts: Vec<String>, suffixes: &[&str]) -> Vec<String> {
    if parts.len() > 1 {
        parts.pop_if(|last| suffixes.contains(&last.as_str()));
    }
    parts
}

/// Drops the leading words that are shared with `prefix`, but leaves an identifier.
pub fn without_prefix(parts: &[String], prefix: &[String]) -> String {
    let begins_a_name = |part: &String| part.starts_with(char::is_alphabetic);
    let start = (0..=shared(parts, prefix)).rfind(|&i| parts.get(i).is_some_and(begins_a_name));
    parts[start.unwrap_or(0)..].join("_")
}

/// How many leading words two names share.
pub fn shared(these: &[String], those: &[String]) -> usize {
    these.iter().zip(those).take_while(|(this, that)| this == that).count()
}

pub fn type_name(parts: &[String]) -> Ident {
    identifier(&parts.join("_").to_upper_camel_case())
}

/// Makes a keyword, or a name that begins with a digit, usable.
pub fn identifier(name: &str) -> Ident {
    let parse = syn::parse_str::<Ident>;
    parse(name)
        .or_else(|_| parse(&format!("{name}_")))
        .unwrap_or_else(|_| format_ident!("_{name}_"))
}
