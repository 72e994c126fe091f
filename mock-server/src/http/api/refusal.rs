//! The wording of the model's refusals. Where OpenAI's is known it is kept to the character,
//! because clients parse it.

use super::ask::Api;
use crate::base::Count;
use crate::http::failure::{Failure, excerpt};
use crate::http::outgoing::ORGANIZATION;
use crate::http::wire::{TRY_AGAIN, go_duration};
use crate::model::{ApiError, HintSource, ModelFacts, ReplyKind, Request, Response};
use crate::model::{ServerSpec, Shortfall, Size, TOO_LARGE};

const LEARN_MORE: &str = " Visit https://platform.openai.com/account/rate-limits to learn more.";

pub(in crate::http) fn unknown_model(name: &str) -> Failure {
    let name = excerpt(name);
    let message = format!("The model `{name}` does not exist or you do not have access to it.");
    Failure::of(&ApiError::MODEL_NOT_FOUND, message)
}

/// The error of `response`, if it has one.
#[inline]
pub(super) fn explain(
    spec: &ServerSpec,
    api: Api,
    request: &Request,
    response: &Response,
) -> Option<Failure> {
    use ReplyKind as Kind;
    let (reply, model) = (&response.reply, spec.model(request.route.model));
    let error = reply.error?;
    let mut failure = match reply.kind {
        Kind::Rpm | Kind::Tpm | Kind::Rpd | Kind::Tpd | Kind::TooLarge => {
            let shortfall = response.shortfall.unwrap_or_else(|| staged(spec, request, reply.kind));
            Failure::of(error, over_limit(spec, request, reply.kind, &shortfall))
        }
        Kind::NoAccess => unknown_model(&model.name),
        Kind::Invalid => beyond_context(api, &model.facts, &request.size),
        _ => plain(error),
    };
    if let Some(wait) = reply.hints.get(HintSource::Message) {
        failure.message.extend([" ", TRY_AGAIN, &go_duration(wait), "."]);
    }
    if [&ApiError::REQUESTS, &ApiError::TOKENS].contains(&error) {
        failure.message += LEARN_MORE;
    }
    Some(failure)
}

/// An error whose message has no figures in it.
pub(super) fn plain(error: &ApiError) -> Failure {
    let message = match *error {
        ApiError::SLOW_DOWN => {
            "Your request rate increased too quickly. Please reduce the request rate and \
             gradually increase it again."
        }
        ApiError::OVERLOADED => {
            "The model is temporarily overloaded. Please retry your request after a brief delay."
        }
        ApiError::QUOTA => {
            "You exceeded your current quota, please check your plan and billing details."
        }
        ApiError::ORGANIZATION_SPEND => "Your organization has reached its spend limit.",
        ApiError::PROJECT_SPEND => "Your project has reached its spend limit.",
        _ => "The server had an error while processing your request. Sorry about that!",
    };
    Failure::of(error, message)
}

/// Plausible figures for a refusal that was scripted, and so has none of its own.
fn staged(spec: &ServerSpec, request: &Request, kind: ReplyKind) -> Shortfall {
    let limits = spec.limits(request.route.model);
    let tokens = request.size.input.max(request.size.cap).count().max(1);
    let (dimension, limit, requested) = match kind {
        ReplyKind::Rpm => (kind, limits.rpm, 1),
        ReplyKind::Rpd => (kind, limits.rpd, 1),
        ReplyKind::Tpm => (kind, limits.tpm, tokens),
        ReplyKind::Tpd => (kind, limits.tpd, tokens),
        _ => (ReplyKind::Tpm, limits.tpm, limits.tpm.map_or(tokens, |it| it.0).max(tokens) + 1),
    };
    let limit = limit.map_or(requested.min(tokens), |Count(limit)| limit);
    Shortfall { dimension, of_project: false, limit, used: limit, requested }
}

fn over_limit(spec: &ServerSpec, request: &Request, kind: ReplyKind, short: &Shortfall) -> String {
    let model = spec.model(request.route.model);
    let pool = &spec.pools[model.pool].name;
    let too_large = kind == ReplyKind::TooLarge;
    let mut message = String::with_capacity(320);
    message.extend([
        if too_large { TOO_LARGE } else { "Rate limit reached" },
        " for ",
        &model.name,
    ]);
    if *pool != model.name {
        message.extend([" (for limit ", pool, ")"]);
    }
    match request.route.project.filter(|_| short.of_project) {
        Some(project) => message.extend([" in project ", &spec.projects[usize::from(project.0)].0]),
        None => message.extend([" in organization ", ORGANIZATION]),
    }
    message += match short.dimension {
        ReplyKind::Rpm => " on requests per min (RPM)",
        ReplyKind::Rpd => " on requests per day (RPD)",
        ReplyKind::Tpd => " on tokens per day (TPD)",
        _ => " on tokens per min (TPM)",
    };
    let mut digits = itoa::Buffer::new();
    message.extend([": Limit ", digits.format(short.limit)]);
    if !too_large {
        message.extend([", Used ", digits.format(short.used)]);
    }
    message.extend([", Requested ", digits.format(short.requested), "."]);
    if too_large {
        message += " The input or output tokens must be reduced in order to run successfully.";
    }
    message
}

pub(super) fn beyond_context(api: Api, facts: &ModelFacts, size: &Size) -> Failure {
    let (input, cap, most_output) = (size.input.count(), size.cap.count(), facts.max_output.0);
    let (limit, used) = match size.input > facts.max_input {
        true => (facts.max_input.0, input),
        false => (facts.context_window.0, input + cap),
    };
    let (param, message) = match api {
        _ if size.cap > facts.max_output => {
            let param = if api == Api::Chat { "max_tokens" } else { "max_output_tokens" };
            let message = format!(
                "{param} is too large: {cap}. This model supports at most {most_output} \
                 completion tokens, whereas you provided {cap}."
            );
            (param, message)
        }
        Api::Chat => {
            let message = format!(
                "This model's maximum context length is {limit} tokens. However, your messages \
                 resulted in {used} tokens. Please reduce the length of the messages."
            );
            ("messages", message)
        }
        Api::Responses | Api::Embeddings => {
            let message = "Your input exceeds the context window of this model. Please adjust \
                your input and try again.";
            ("input", message.to_owned())
        }
    };
    Failure::of(&ApiError::CONTEXT_LENGTH, message).param(param)
}
