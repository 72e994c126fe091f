//! Reading settings: loosely typed values, and problems that know which key they are about.

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};
use std::{fmt, marker::PhantomData};

/// A number or a string as the user wrote it, before it is given a unit.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// Written without quotes.
    Number(f64),
    /// Written in quotes; trimmed.
    Text(String),
}

impl Scalar {
    /// The value as text, whichever way it was written.
    pub fn into_text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

impl From<&str> for Scalar {
    fn from(text: &str) -> Self {
        Self::Text(text.trim().to_owned())
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ScalarVisitor;
        impl Visitor<'_> for ScalarVisitor {
            type Value = Scalar;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number or a string")
            }
            fn visit_i64<E>(self, value: i64) -> Result<Scalar, E> {
                Ok(Scalar::Number(value as f64))
            }
            fn visit_u64<E>(self, value: u64) -> Result<Scalar, E> {
                Ok(Scalar::Number(value as f64))
            }
            fn visit_f64<E>(self, value: f64) -> Result<Scalar, E> {
                Ok(Scalar::Number(value))
            }
            fn visit_str<E>(self, value: &str) -> Result<Scalar, E> {
                Ok(value.into())
            }
        }
        deserializer.deserialize_any(ScalarVisitor)
    }
}

/// A setting with a short and a long form. Unlike an untagged enum, it keeps the error of the
/// form that was written.
#[derive(Clone, Debug, PartialEq, schemars::JsonSchema)]
#[schemars(untagged, inline)]
pub enum ScalarOr<S, C> {
    /// A number or a string.
    Scalar(S),
    /// A table or a list.
    Compound(C),
}

impl<'de, S: Deserialize<'de>, C: Deserialize<'de>> Deserialize<'de> for ScalarOr<S, C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FormVisitor<S, C>(PhantomData<(S, C)>);
        impl<'de, S: Deserialize<'de>, C: Deserialize<'de>> Visitor<'de> for FormVisitor<S, C> {
            type Value = ScalarOr<S, C>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number, a string, a list or a table")
            }
            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
                S::deserialize(value.into_deserializer()).map(ScalarOr::Scalar)
            }
            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
                S::deserialize(value.into_deserializer()).map(ScalarOr::Scalar)
            }
            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
                S::deserialize(value.into_deserializer()).map(ScalarOr::Scalar)
            }
            fn visit_str<E: de::Error>(self, value: &str) -> Result<Self::Value, E> {
                S::deserialize(value.into_deserializer()).map(ScalarOr::Scalar)
            }
            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                C::deserialize(MapAccessDeserializer::new(map)).map(ScalarOr::Compound)
            }
            fn visit_seq<A: de::SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
                C::deserialize(SeqAccessDeserializer::new(seq)).map(ScalarOr::Compound)
            }
        }
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

/// Gives a type that implements `TryFrom<Scalar>` its `FromStr`, `Deserialize` and JSON Schema.
#[macro_export]
macro_rules! scalar_setting {
    ($name:ident, $description:literal) => {
        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                $crate::base::Scalar::from(text).try_into()
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let scalar = <$crate::base::Scalar as serde::Deserialize>::deserialize(input)?;
                scalar.try_into().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": ["string", "number"], "description": $description })
            }
        }
    };
}

/// One step on the way to a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    /// A key of a table.
    Name(String),
    /// A position in a list, from zero.
    Index(usize),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A setting that cannot be used. Whoever holds the file turns the path into a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The keys that lead to the setting, outermost first.
    pub path: Vec<Key>,
    /// The cause; any further line is advice.
    pub message: String,
}

impl Problem {
    /// A problem with the table at hand as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Vec::new(), message: message.into() }
    }

    /// A problem with one key of the table at hand.
    pub fn at(key: impl Into<Key>, message: impl Into<String>) -> Self {
        Self::new(message).within(key)
    }

    /// The same problem as seen from the enclosing table.
    pub fn within(mut self, key: impl Into<Key>) -> Self {
        self.path.insert(0, key.into());
        self
    }

    /// Fails at `key` unless `holds`.
    pub fn require(holds: bool, key: &str, message: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::at(key, message)) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, key) in self.path.iter().enumerate() {
            match key {
                Key::Name(name) if position == 0 => write!(f, "{name}")?,
                Key::Name(name) => write!(f, ".{name}")?,
                Key::Index(index) => write!(f, "[{index}]")?,
            }
        }
        let separator = if self.path.is_empty() { "" } else { ": " };
        write!(f, "{separator}{}", self.message)
    }
}

impl std::error::Error for Problem {}
