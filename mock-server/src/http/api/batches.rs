//! `/v1/batches`. Results are worked out on submission, and withheld until the model's queue says
//! that the batch has ended.

use super::ask::Api;
use super::batch_input::{BatchError, Input, Results, Terms, Totals};
use super::files::{self, File};
use super::store::{self, not_found};
use super::{Call, refusal, unknown_model};
use crate::base::{Count, Time};
use crate::http::Clock;
use crate::http::failure::{Failure, parse_body};
use crate::http::outgoing::ORGANIZATION;
use crate::http::state::{Shared, State};
use crate::model::{ApiError, BatchOutcome, BatchQueue, BatchTicket, ModelId, ProjectId};
use crate::model::{ReplyKind, Route, Server};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};

#[derive(Deserialize)]
struct Order {
    input_file_id: String,
    endpoint: String,
    completion_window: String,
    metadata: Option<BTreeMap<String, String>>,
}

impl Order {
    fn check(&self) -> Result<Api, Failure> {
        if self.completion_window != "24h" {
            return Err(Failure::value("completion_window", "the only supported value is '24h'"));
        }
        let metadata = self.metadata.iter().flatten();
        let too_long = |text: &str, most| text.chars().count() > most;
        if metadata.enumerate().any(|(at, (k, v))| at >= 16 || too_long(k, 64) || too_long(v, 512))
        {
            let cause = "the most is 16 keys of 64 characters, with values of 512";
            return Err(Failure::value("metadata", cause));
        }
        Api::ALL.into_iter().find(|api| api.path() == self.endpoint).ok_or_else(|| {
            let known = Api::ALL.map(Api::path).join(", ");
            Failure::value("endpoint", format_args!("expected one of {known}"))
        })
    }
}

enum Status {
    Validating,
    /// With the files that it will release.
    InProgress(ModelId, BatchTicket, Vec<File>),
    Completed,
    Expired,
    Cancelled,
    Failed(BatchError),
}

pub(super) struct Batch {
    id: String,
    order: Order,
    project: Option<ProjectId>,
    model: Option<Arc<str>>,
    created: Time,
    ended: Time,
    status: Status,
    totals: Totals,
    /// The ids of its output file and its error file.
    file_ids: [Option<String>; 2],
}

impl Batch {
    /// When it will end, if it has not.
    pub(super) fn due(&self) -> Option<Time> {
        matches!(self.status, Status::InProgress(..)).then_some(self.ended)
    }

    /// Ends a batch that is due, and gives its files.
    pub(super) fn finish(&mut self, server: &mut Server) -> Vec<File> {
        match std::mem::replace(&mut self.status, Status::Expired) {
            Status::InProgress(_, ticket, files) if ticket.outcome == BatchOutcome::Completed => {
                self.status = Status::Completed;
                server.bill(self.project, self.totals.cost);
                files
            }
            _ => Vec::new(),
        }
    }

    fn describe(&self, clock: &Clock) -> Value {
        let (status, error) = match &self.status {
            Status::Validating => ("validating", None),
            Status::InProgress(..) => ("in_progress", None),
            Status::Completed => ("completed", None),
            Status::Expired => ("expired", None),
            Status::Cancelled => ("cancelled", None),
            Status::Failed(error) => ("failed", Some(error)),
        };
        let ended_as = |end: &str| (status == end).then(|| clock.timestamp(self.ended));
        let Totals { completed, failed, .. } = self.totals;
        let began = !matches!(self.status, Status::Validating | Status::Failed(_));
        let total = if began { completed + failed } else { 0 };
        let (done, [output_file, error_file]) = match self.status {
            Status::Completed => (self.totals, &self.file_ids),
            _ => (Totals::default(), &[None, None]),
        };
        json!({
            "id": self.id, "object": "batch", "status": status, "model": self.model.as_deref(),
            "endpoint": self.order.endpoint, "input_file_id": self.order.input_file_id,
            "completion_window": self.order.completion_window, "metadata": self.order.metadata,
            "errors": error.map(|error| json!({ "object": "list", "data": [error] })),
            "output_file_id": output_file, "error_file_id": error_file,
            "created_at": clock.timestamp(self.created),
            "in_progress_at": began.then(|| clock.timestamp(self.created)),
            "expires_at": clock.timestamp(self.created + BatchQueue::COMPLETION_WINDOW),
            "finalizing_at": ended_as("completed"), "completed_at": ended_as("completed"),
            "cancelling_at": ended_as("cancelled"), "cancelled_at": ended_as("cancelled"),
            "failed_at": ended_as("failed"), "expired_at": ended_as("expired"),
            "request_counts": { "total": total, "completed": done.completed, "failed": done.failed },
            "usage": {
                "input_tokens": done.input_tokens, "output_tokens": done.output_tokens,
                "total_tokens": done.input_tokens + done.output_tokens,
                "input_tokens_details": { "cached_tokens": 0 },
                "output_tokens_details": { "reasoning_tokens": 0 },
            },
        })
    }
}

pub(super) async fn create(call: &Call<'_>, body: &[u8]) -> Result<Value, Failure> {
    let order: Order = parse_body(body)?;
    let (shared, project) = (call.link.shared.clone(), call.project.map(|project| project.id));
    // A file may hold 50,000 requests, and streams must keep their pace meanwhile.
    let submitted = tokio::task::spawn_blocking(move || submit(&shared, order, project)).await;
    submitted.map_err(|_| refusal::plain(&ApiError::SERVER_ERROR))?
}

fn submit(shared: &Shared, order: Order, project: Option<ProjectId>) -> Result<Value, Failure> {
    let api = order.check()?;
    let content = match files::find(&mut shared.lock(), &order.input_file_id) {
        Ok(file) if file.purpose == "batch" => file.content.bytes.clone(),
        Ok(_) => return Err(Failure::value("input_file_id", "its purpose must be 'batch'")),
        Err(_) => return Err(Failure::value("input_file_id", "no file has this id")),
    };
    let mut batch = Batch {
        id: shared.lock().next_id().with_prefix("batch_"),
        order,
        project,
        model: None,
        created: Time::ZERO,
        ended: Time::ZERO,
        status: Status::Validating,
        totals: Totals::default(),
        file_ids: [None, None],
    };
    let results = Input::validate(&content, api).and_then(|input| {
        batch.model = Some(input.model.clone());
        let terms = terms(&mut shared.lock(), &input.model, project)?;
        Ok((input.answer(&terms)?, input.model))
    });

    let state = &mut *shared.lock();
    let now = state.now();
    (batch.created, batch.ended) = (now, now);
    // Whatever is wrong with the file or the queue shows only when the batch is next looked at.
    let description = batch.describe(&state.clock);
    let enqueued = results.and_then(|(results, model)| enqueue(state, &mut batch, &model, results));
    batch.status = enqueued.unwrap_or_else(Status::Failed);
    state.store.add_batch(batch);
    Ok(description)
}

fn terms(state: &mut State, name: &str, project: Option<ProjectId>) -> Result<Terms, Failure> {
    let (model, now) = (state.model(name)?, state.now());
    match state.server.barred(&Route { model, project, ..Route::default() }) {
        Some((ReplyKind::NoAccess, _)) => Err(unknown_model(name)),
        Some((_, error)) => Err(refusal::plain(error)),
        None => Ok(Terms {
            id: state.next_id(),
            created: state.clock.timestamp(now),
            facts: state.server.spec().model(model).facts.clone(),
            usual_output: state.server.spec().config.default_output_tokens,
            room: state.store.room(),
        }),
    }
}

fn enqueue(
    state: &mut State,
    batch: &mut Batch,
    name: &str,
    results: Results,
) -> Result<Status, BatchError> {
    batch.totals = results.totals;
    let mut files = Vec::new();
    let parts = [("output", results.output), ("error", results.errors)];
    for (slot, (part, content)) in batch.file_ids.iter_mut().zip(parts) {
        if !content.is_empty() {
            let content = state.store.hold(content.freeze())?;
            let id = slot.insert(state.next_id().with_prefix("file-")).clone();
            let name = format!("{}_{part}.jsonl", batch.id);
            files.push(File { id, name, purpose: "batch_output", created: 0, content });
        }
    }
    let model = state.model(name)?;
    let ticket = state.server.batches(model).submit(batch.created, batch.totals.input_tokens);
    if let BatchOutcome::TokenLimitExceeded { limit } = ticket.outcome {
        let message = format!(
            "Enqueued token limit reached for {name} in organization {ORGANIZATION}. Limit: {} \
             enqueued tokens. Please try again once some in_progress batches have been completed.",
            Count(limit)
        );
        return Err(BatchError::new("token_limit_exceeded", message));
    }
    batch.ended = ticket.ends;
    files.iter_mut().for_each(|file| file.created = state.clock.timestamp(ticket.ends));
    Ok(Status::InProgress(model, ticket, files))
}

fn position(state: &State, id: &str) -> Result<usize, Failure> {
    let found = state.store.batches.iter().position(|batch| batch.id == id);
    found.ok_or_else(|| not_found("Batch", id))
}

pub(super) fn get(state: &mut State, id: &str) -> Result<Value, Failure> {
    state.now();
    Ok(state.store.batches[position(state, id)?].describe(&state.clock))
}

pub(super) fn list(state: &mut State, query: &str) -> Result<Value, Failure> {
    state.now();
    let batches = state.store.batches.iter().collect();
    store::page(batches, query, 20, |batch| &batch.id, |batch| batch.describe(&state.clock))
}

pub(super) fn cancel(state: &mut State, id: &str) -> Result<Value, Failure> {
    let (now, at) = (state.now(), position(state, id)?);
    let batch = &mut state.store.batches[at];
    let Status::InProgress(model, ticket, _) = batch.status else {
        return Err(Failure::request(409, "Cannot cancel a batch that has already ended."));
    };
    state.server.batches(model).cancel(ticket);
    (batch.status, batch.ended) = (Status::Cancelled, now);
    let mut description = batch.describe(&state.clock);
    (description["status"], description["cancelled_at"]) = ("cancelling".into(), Value::Null);
    Ok(description)
}
