//! Reports for `serde`, as plain data that any reader of the format understands.

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::SerializeMap};

use crate::{
    base::{Error, Extension, Result, Value, named},
    device::{Device, Entry, Platform},
};

/// As a map from the C name of each query in its [report](Self::report) to the reply. Where the
/// driver refused one, that is `{"error": "…"}`.
impl Serialize for Device {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        by_name(self.report(), serializer)
    }
}

/// As its [report](Self::report), in the same form as a [`Device`].
impl Serialize for Platform {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        by_name(self.report(), serializer)
    }
}

fn by_name<S: Serializer>(report: Vec<Entry>, serializer: S) -> Result<S::Ok, S::Error> {
    let refusal = |error: Error| Value::Record(vec![("error", error.to_string().into())]);
    serializer.collect_map(report.into_iter().map(|it| (it.name, it.value.unwrap_or_else(refusal))))
}

/// As its name.
impl Serialize for Extension {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Extension {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| named::not_a("Extension", &name))
    }
}

/// As a map of `name`, `aliases`, and either `value` or `error`.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("name", self.name)?;
        map.serialize_entry("aliases", self.aliases)?;
        match &self.value {
            Ok(value) => map.serialize_entry("value", value)?,
            Err(error) => map.serialize_entry("error", &error.to_string())?,
        }
        map.end()
    }
}

/// Without a tag. Bytes and addresses are the hexadecimal text that they print as.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => serializer.serialize_none(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Unsigned(number) => number.serialize(serializer),
            Self::Signed(number) => number.serialize(serializer),
            Self::Text(text) | Self::Name(text) => text.serialize(serializer),
            Self::Version(version) => version.serialize(serializer),
            Self::NameVersion(item) => item.serialize(serializer),
            Self::Bytes(_) | Self::Address(_) => serializer.collect_str(self),
            Self::List(items) => items.serialize(serializer),
            Self::Record(fields) => serializer.collect_map(fields.iter().map(|(k, v)| (k, v))),
        }
    }
}
