//! A request for a model's work, reduced to what the limits and the reply depend on.

use super::completion::{Completion, Content};
use super::{Endpoint, chat, embeddings, responses};
use crate::base::Tokens;
use crate::http::failure::Failure;
use crate::http::put::Id;
use crate::http::wire::Stated;
use crate::model::{ModelFacts, ServiceTier, Size};
use bytes::BytesMut;
use serde::Deserialize;
use std::{borrow::Cow, sync::Arc};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::http) enum Api {
    Chat,
    Responses,
    Embeddings,
}

impl Api {
    pub(super) const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Embeddings];

    pub(super) fn path(self) -> &'static str {
        [Endpoint::Chat, Endpoint::Responses, Endpoint::Embeddings][self as usize].path()
    }

    #[inline]
    pub(super) fn read(self, body: &[u8]) -> Result<Ask, Failure> {
        match self {
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Embeddings => embeddings::read(body),
        }
    }
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Word<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// What only one of the APIs needs for its reply.
pub(super) enum Shape {
    Chat { choices: u32, include_usage: bool },
    Responses(responses::Echo),
    Embeddings(embeddings::Inputs),
}

pub(super) struct Ask {
    pub(super) model: Arc<str>,
    pub(super) input: Tokens,
    /// Its `max_tokens`, or zero.
    pub(super) cap: Tokens,
    pub(super) stream: bool,
    pub(super) service_tier: ServiceTier,
    pub(super) content: Content,
    pub(super) shape: Shape,
}

impl Ask {
    fn choices(&self) -> u32 {
        match self.shape {
            Shape::Chat { choices, .. } => choices,
            _ => 1,
        }
    }

    /// The length of one choice if nothing cuts it.
    fn wanted(&self, filler: Tokens) -> Tokens {
        match self.shape {
            Shape::Embeddings(_) => Tokens(0),
            _ => self.content.length().unwrap_or(filler),
        }
    }

    /// To the model, several choices are one long reply.
    #[inline]
    pub(super) fn size(&self, stated: &Stated, usual: Tokens, facts: &ModelFacts) -> Size {
        let all = |each: Tokens| Tokens(each.0.saturating_mul(self.choices()));
        let input = stated.input.unwrap_or(self.input);
        Size {
            input,
            cached: stated.cached.unwrap_or_default().min(input),
            output: all(self.wanted(stated.output.unwrap_or(usual))),
            cap: all(self.cap).min(facts.max_output).max(self.cap),
        }
    }

    /// The reply, given that the model produced `output` for a request of `size`.
    #[inline]
    pub(super) fn complete(self, id: Id, created: u64, size: &Size, output: Tokens) -> Answer {
        let each = Tokens(output.0 / self.choices());
        let (text, tool) = self.content.write(id, each);
        let completion = Completion {
            id,
            created,
            model: self.model,
            service_tier: match self.service_tier {
                ServiceTier::Standard | ServiceTier::Auto => ServiceTier::Default,
                other => other,
            },
            text,
            tool,
            input: size.input,
            cached: size.cached,
            output: each,
            cut: output < size.output,
        };
        Answer { completion, shape: self.shape }
    }
}

pub(super) struct Answer {
    pub(super) completion: Completion,
    pub(super) shape: Shape,
}

impl Answer {
    /// The body of a reply that is not streamed.
    #[inline]
    pub(super) fn write(&self, out: &mut BytesMut) {
        match &self.shape {
            Shape::Chat { choices, .. } => chat::write(out, &self.completion, *choices),
            Shape::Responses(echo) => responses::write(out, &self.completion, echo),
            Shape::Embeddings(inputs) => embeddings::write(out, &self.completion, inputs),
        }
    }
}

/// Model names are kept in the journal and in metrics, so their length is bounded.
pub(super) fn model_name(model: &Word<'_>) -> Result<Arc<str>, Failure> {
    match model.0.len() {
        0 => Err(Failure::missing("model")),
        1..=256 => Ok(Arc::from(&*model.0)),
        _ => Err(Failure::value("model", "the name is longer than 256 bytes")),
    }
}

pub(super) fn service_tier(name: Option<Word<'_>>) -> Result<ServiceTier, Failure> {
    const REFUSED: &str = "Invalid `service_tier` argument: The requested service tier is not \
        allowed for this project.";
    name.map_or(Ok(ServiceTier::Default), |Word(name)| {
        let known = ServiceTier::ALL.iter().find(|tier| tier.name() == name);
        known.copied().ok_or_else(|| Failure::request(400, REFUSED).param("service_tier"))
    })
}
