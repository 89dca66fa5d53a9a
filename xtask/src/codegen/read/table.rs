//! A TOML table that knows where its rows are, and which of them nothing has asked for.

use std::{cell::Cell, collections::BTreeMap};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use toml::Spanned;

use super::Text;

/// Rows in the order of the file.
#[derive(Debug)]
pub struct Table<T>(Vec<Row<T>>);

#[derive(Debug)]
pub struct Row<T> {
    pub key: String,
    pub value: T,
    /// Where the key is in its file.
    pub offset: usize,
    used: Cell<bool>,
}

impl<T> Table<T> {
    /// The row with exactly this key.
    pub fn get(&self, key: &str) -> Option<&Row<T>> {
        self.0.iter().find(|row| row.key == key).inspect(|row| row.used.set(true))
    }

    /// The first row whose key matches, where `*` in a key stands for any text.
    pub fn matching(&self, name: &str) -> Option<&Row<T>> {
        self.0.iter().find(|row| matches(&row.key, name)).inspect(|row| row.used.set(true))
    }

    /// The first row whose value is wanted.
    pub fn find(&self, is_wanted: impl Fn(&T) -> bool) -> Option<&Row<T>> {
        self.0.iter().find(|row| is_wanted(&row.value)).inspect(|row| row.used.set(true))
    }

    /// Every row, without counting it as used.
    pub fn rows(&self) -> impl Iterator<Item = &Row<T>> {
        self.0.iter()
    }

    /// A line for each row that matched nothing.
    pub fn unused(&self, file: &Text) -> Vec<String> {
        let unused = self.rows().filter(|row| !row.used.get());
        unused
            .map(|row| format!("{}: `{}` matches nothing", file.place(row.offset), row.key))
            .collect()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut rows = Vec::new();
        for (key, value) in BTreeMap::<Spanned<String>, T>::deserialize(deserializer)? {
            let offset = key.span().start;
            rows.push(Row { key: key.into_inner(), value, offset, used: Cell::new(false) });
        }
        rows.sort_by_key(|row| row.offset);
        Ok(Self(rows))
    }
}

/// Parses TOML. An error begins with the file and line.
pub fn parse<T: DeserializeOwned>(file: &Text) -> Result<T> {
    toml::from_str(&file.content).map_err(|error| {
        // One slip can cause errors further down, and the parser may report those first.
        let offset = |error: &toml::de::Error| error.span().map_or(0, |span| span.start);
        let (_, all) = toml::de::DeTable::parse_recoverable(&file.content);
        let first = all.into_iter().min_by_key(offset).unwrap_or(error);
        anyhow!("{}: {}", file.place(offset(&first)), first.message())
    })
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(head).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|skip| rest.get(skip..)).any(|rest| matches(tail, rest))
    })
}
