//! Estimates the size of a prompt while it is being parsed, without keeping any of it.

use crate::base::Tokens;
use crate::http::wire::CHARACTERS_PER_TOKEN;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::{fmt, iter::Sum, ops::Add};

/// What an image, a sound or a file counts, whatever its size: one detailed 1024-pixel image.
const ATTACHMENT_TOKENS: u64 = 765;

/// The size of some content, in characters. It is read from a string, a list or null.
#[derive(Clone, Copy, Default)]
pub struct Length(pub u64);

impl Length {
    /// Of plain text, or of JSON that the model is shown as it is.
    #[inline]
    pub fn of(text: &str) -> Self {
        Self(text.chars().count() as u64)
    }

    /// The estimate in tokens.
    #[inline]
    pub fn tokens(self) -> Tokens {
        Tokens(self.0.div_ceil(CHARACTERS_PER_TOKEN).try_into().unwrap_or(u32::MAX))
    }
}

impl Add for Length {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sum for Length {
    fn sum<I: Iterator<Item = Self>>(lengths: I) -> Self {
        lengths.fold(Self(0), Add::add)
    }
}

/// The keys of a content part or an input item.
#[derive(serde::Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Key {
    #[serde(alias = "content", alias = "refusal", alias = "summary")]
    #[serde(alias = "arguments", alias = "input", alias = "output")]
    Text,
    #[serde(alias = "custom", alias = "tool_calls")]
    Function,
    #[serde(alias = "input_audio", alias = "file")]
    #[serde(alias = "file_id", alias = "file_data", alias = "file_url")]
    ImageUrl,
    #[serde(other)]
    Other,
}

struct Content;

impl<'de> Visitor<'de> for Content {
    type Value = Length;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or an array of objects")
    }

    fn visit_unit<E>(self) -> Result<Length, E> {
        Ok(Length(0))
    }

    fn visit_str<E>(self, text: &str) -> Result<Length, E> {
        Ok(Length::of(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Length, A::Error> {
        std::iter::from_fn(|| parts.next_element::<Part>().transpose()).map(|it| Ok(it?.0)).sum()
    }
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Content)
    }
}

/// An object of any type. Its text counts; ids, roles and the like do not.
struct Part(Length);

/// What a text key holds. Some item types keep an object there.
struct Nested(Length);

/// Reads a [`Nested`] if set, and a [`Part`] otherwise.
struct Object {
    or_content: bool,
}

impl<'de> Visitor<'de> for Object {
    type Value = Length;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.or_content { Content.expecting(f) } else { f.write_str("an object") }
    }

    fn visit_unit<E>(self) -> Result<Length, E> {
        Ok(Length(0))
    }

    fn visit_str<E>(self, text: &str) -> Result<Length, E> {
        Ok(Length::of(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Length, A::Error> {
        Content.visit_seq(parts)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut keys: A) -> Result<Length, A::Error> {
        let (mut text, mut attached) = (Length(0), false);
        while let Some(key) = keys.next_key()? {
            match key {
                Key::Text | Key::Function => text = text + keys.next_value::<Nested>()?.0,
                Key::ImageUrl => attached |= keys.next_value::<Option<IgnoredAny>>()?.is_some(),
                Key::Other => drop(keys.next_value::<IgnoredAny>()?),
            }
        }
        Ok(text + Length(u64::from(attached) * ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN))
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Object { or_content: false }).map(Self)
    }
}

impl<'de> Deserialize<'de> for Nested {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Object { or_content: true }).map(Self)
    }
}
