//! Takes a request for a model's work through the model, and turns the verdict into a reply.

use super::ask::{Answer, Api, Shape};
use super::stream::Script;
use super::{Call, chat, refusal, responses};
use crate::http::failure::Failure;
use crate::http::outgoing::{Draft, Outgoing};
use crate::http::wire::Stated;
use crate::http::{Entry, Pace};
use crate::model::{Latency, ReplyKind, Request, Route};
use hyper::HeaderMap;

pub(in crate::http) fn infer(
    call: &mut Call<'_>,
    api: Api,
    headers: HeaderMap,
    body: &[u8],
) -> Result<Outgoing, Failure> {
    let ask = api.read(body)?;
    call.model = Some(ask.model.clone());
    let stated = Stated::read(&headers).map_err(|message| Failure::request(400, message))?;
    let shared = &call.link.shared;

    let mut guard = shared.lock();
    let state = &mut *guard;
    let model = state.model(&ask.model)?;
    let (now, id, clock) = (state.now(), state.next_id(), state.clock);
    let spec = state.server.spec();
    let request = Request {
        route: Route {
            model,
            project: call.project.map(|project| project.id),
            service_tier: ask.service_tier,
            stream: ask.stream,
        },
        size: ask.size(&stated, spec.config.default_output_tokens, &spec.model(model).facts),
        latency: match clock.pace() {
            Pace::Manual => Latency::default(),
            _ => latency(&stated, spec.model(model).latency.sample(&mut state.latencies)),
        },
        reads_limits: true,
    };
    let response = state.handle(now, &request);
    let (reply, ends) = (&response.reply, now + response.after);
    let failure = refusal::explain(state.server.spec(), api, &request, &response);
    let entry = Entry {
        ends: (reply.kind != ReplyKind::Timeout).then_some(ends),
        stream: ask.stream,
        reply: reply.kind,
        status: reply.status,
        error_type: reply.error.map(|error| error.error_type),
        error_code: reply.error.and_then(|error| error.code),
        input_tokens: request.size.input,
        output_tokens: response.output,
        hints: reply.hints,
        limits: reply.limits,
        ..call.entry(now)
    };
    shared.record(guard, Some(model), entry);

    let streams = match (reply.kind, reply.status) {
        (ReplyKind::Timeout, _) => return Ok(Outgoing::Stall),
        (_, None) => return Ok(Outgoing::At(clock, ends, None)),
        (_, Some(status)) => ask.stream && status == 200,
    };
    let begins = response.first_token.filter(|_| streams).map_or(ends, |wait| now + wait);
    let mut draft = Draft::reusing(headers).of_api(id, &clock, begins, call.project_name());
    draft.describe(&response, &clock, now);
    let answer = || ask.complete(id, clock.timestamp(now), &request.size, response.output);
    let http = match failure {
        _ if streams => {
            let Answer { completion: reply, shape } = answer();
            let script = Script { link: call.link.clone(), clock, begins, ends, reply, failure };
            draft.events(match shape {
                Shape::Chat { choices, include_usage } => {
                    let chunks = chat::Chunks::new(&script.reply, choices, include_usage);
                    script.play(chunks)
                }
                Shape::Responses(echo) => script.play(responses::Sequence::new(echo)),
                Shape::Embeddings(_) => unreachable!("embeddings are never streamed"),
            })
        }
        Some(failure) => draft.failure(&failure),
        None => draft.json(200, |out| answer().write(out)),
    };
    Ok(if begins == now { Outgoing::Now(http) } else { Outgoing::At(clock, begins, Some(http)) })
}

fn latency(stated: &Stated, drawn: Latency) -> Latency {
    Latency {
        first_token: stated.first_token.unwrap_or(drawn.first_token),
        per_token: stated.per_token.unwrap_or(drawn.per_token),
        refusal: stated.refusal.unwrap_or(drawn.refusal),
    }
}
