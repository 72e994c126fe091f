//! What a model "says": seeded filler, or JSON that fits a schema, four bytes to the token.

use crate::base::Tokens;
use crate::http::put::Id;
use crate::http::wire::CHARACTERS_PER_TOKEN;
use crate::model::ServiceTier;
use std::sync::Arc;

const TOKEN_BYTES: usize = CHARACTERS_PER_TOKEN as usize;

/// Each is one token by our estimate, and one word.
const WORDS: [&str; 32] = [
    "the ", "and ", "for ", "you ", "can ", "new ", "one ", "all ", "our ", "out ", "day ", "get ",
    "has ", "how ", "now ", "old ", "see ", "two ", "way ", "who ", "did ", "its ", "let ", "put ",
    "say ", "use ", "sun ", "sea ", "map ", "run ", "far ", "red ",
];

/// What a request obliges the reply to be.
pub(super) enum Content {
    Filler,
    Json(String),
    ToolCall { name: String, arguments: String },
}

impl Content {
    /// Its length, unless any will do.
    #[inline]
    pub(super) fn length(&self) -> Option<Tokens> {
        match self {
            Self::Filler => None,
            Self::Json(text) | Self::ToolCall { arguments: text, .. } => {
                Some(Tokens(text.len().div_ceil(TOKEN_BYTES) as u32))
            }
        }
    }

    /// Its first `length` tokens, and the tool that they are the arguments of.
    #[inline]
    pub(super) fn write(self, id: Id, length: Tokens) -> (String, Option<String>) {
        let (mut text, tool) = match self {
            Self::Filler => return (filler(id, length), None),
            Self::Json(text) => (text, None),
            Self::ToolCall { name, arguments } => (arguments, Some(name)),
        };
        text.truncate(token_start(&text, length.0));
        (text, tool)
    }
}

fn filler(id: Id, length: Tokens) -> String {
    // Knuth's linear congruential generator: the words need only vary and repeat.
    let mut state = id.0 as u64;
    let mut text = String::with_capacity(length.0 as usize * TOKEN_BYTES);
    for _ in 0..length.0 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        text.push_str(WORDS[(state >> 59) as usize]);
    }
    if text.pop().is_some() {
        text.push('.');
        text[..1].make_ascii_uppercase();
    }
    text
}

fn token_start(text: &str, token: u32) -> usize {
    let latest = (token as usize * TOKEN_BYTES).min(text.len());
    (0..=latest).rfind(|&at| text.is_char_boundary(at)).unwrap_or_default()
}

/// One reply, in no API's format yet.
pub(super) struct Completion {
    pub(super) id: Id,
    pub(super) created: u64,
    pub(super) model: Arc<str>,
    pub(super) service_tier: ServiceTier,
    pub(super) text: String,
    /// The function that `text` is the arguments of.
    pub(super) tool: Option<String>,
    pub(super) input: Tokens,
    pub(super) cached: Tokens,
    /// The length of `text`.
    pub(super) output: Tokens,
    /// Whether `max_tokens` ended it.
    pub(super) cut: bool,
}

impl Completion {
    pub(super) fn token(&self, position: u32) -> &str {
        &self.text[token_start(&self.text, position)..token_start(&self.text, position + 1)]
    }
}
