//! Settings that are one of a few words, matched however they are capitalised or hyphenated.

fn letters(word: &str) -> impl Iterator<Item = char> + '_ {
    word.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// The position of `word` among `known`, or a message that suggests the nearest.
pub fn find_keyword(what: &str, word: &str, known: &[&str]) -> Result<usize, String> {
    let exact = known.iter().position(|candidate| *candidate == word);
    exact
        .or_else(|| known.iter().position(|candidate| letters(candidate).eq(letters(word))))
        .ok_or_else(|| format!("unknown {what} `{word}`\n{}", suggestion(word, known)))
}

/// Advice for a word that is not among `known`: the nearest if one is close, else all of them.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    const CLOSE: f64 = 0.8;
    let word: String = word.to_lowercase().chars().take(64).collect();
    let scored = known.iter().rev().map(|name| (strsim::jaro_winkler(&word, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score >= CLOSE => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of: {}", known.join(", ")),
        None => "none is defined".to_owned(),
    }
}

/// Declares an enum whose variants are written as words, with parsing, printing and a schema.
#[macro_export]
macro_rules! keywords {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident as $what:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            $visibility const ALL: &[Self] = &[$(Self::$variant),+];
            /// The word for each variant, in order.
            $visibility const NAMES: &[&str] = &[$($word),+];

            /// The word for this variant.
            $visibility fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(word: &str) -> Result<Self, String> {
                $crate::base::find_keyword($what, word, Self::NAMES).map(|found| Self::ALL[found])
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let scalar = <$crate::base::Scalar as serde::Deserialize>::deserialize(input)?;
                scalar.into_text().parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "enum": Self::NAMES })
            }
        }
    };
}
