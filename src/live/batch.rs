//! Takes jobs through `/files` and `/batches`: upload, create, poll, download, clean up.

use super::body::{Body, error_text};
use super::link::{Flight, Link, News};
use super::request::JSON;
use crate::fleet::BatchRef;
use http::Method;
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::{Reply, ReplyKind, Request};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{io::Write, rc::Rc};
use tokio::time::sleep_until;

const POLL_EVERY: Span = Span::secs(5);
/// A batch outlives a bad minute of the server's, but not this many polls that fail in a row.
const MOST_FAILED_POLLS: u32 = 60;

#[derive(Deserialize)]
struct Created {
    id: String,
}

#[derive(Deserialize)]
struct Batch {
    status: String,
    output_file_id: Option<String>,
    error_file_id: Option<String>,
    #[serde(default)]
    errors: Value,
}

#[derive(Deserialize)]
struct ResultLine {
    custom_id: String,
    response: Option<LineResponse>,
}

#[derive(Deserialize)]
struct LineResponse {
    status_code: u16,
    body: Body,
}

/// What the server holds for one batch.
struct Submission<'a> {
    link: &'a Link,
    /// The first of its requests, whose project all calls are made in.
    like: Request,
    files: Vec<String>,
    /// The batch, while it is unfinished.
    running: Option<String>,
}

impl Link {
    /// Carries attempts, each with its key, as one batch.
    pub(super) async fn carry_batch(
        self: Rc<Self>,
        batch: BatchRef,
        mut flights: Vec<(usize, Flight)>,
    ) {
        let mut closing = self.closing.subscribe();
        let like = flights[0].1.attempt.request;
        let mut submission = Submission { link: &self, like, files: Vec::new(), running: None };
        // Those who stop waiting first are at the end, so the others keep their positions.
        flights.sort_by_key(|(_, flight)| std::cmp::Reverse(flight.attempt.abandon_at));
        let form = self.form(&flights);
        let (outcome, rest) = {
            let mut work = std::pin::pin!(submission.run(form, flights.len()));
            loop {
                let next = flights.last().map_or(Time::NEVER, |(_, it)| it.attempt.abandon_at);
                tokio::select! {
                    outcome = &mut work => break outcome,
                    _ = closing.wait_for(|&over| over) => break (Vec::new(), Reply::of(ReplyKind::Timeout)),
                    () = sleep_until(self.clock.instant_at(next).into()) => {
                        if let Some((key, flight)) = flights.pop() {
                            self.tell(News::Answer(key, next, self.abandoned(&flight)));
                        }
                    }
                }
            }
        };
        let now = self.clock.now();
        for (position, (key, flight)) in flights.iter().enumerate() {
            let (reply, served) = match outcome.get(position).and_then(Option::as_ref) {
                Some(LineResponse { status_code: 200, body: Body { error: None, usage } }) => {
                    (Reply::of(ReplyKind::Ok), Some(self.served(&flight.attempt.request, *usage)))
                }
                Some(LineResponse { status_code, body }) => {
                    (Reply::of_refusal(*status_code, &error_text(body.error.as_ref())), None)
                }
                None => (rest, None),
            };
            self.tell(News::Answer(*key, now, self.answer(flight, reply, served)));
        }
        self.tell(News::BatchEnd(batch));
        submission.clean_up().await;
    }

    /// The upload: a line for each attempt, named by its position.
    fn form(&self, flights: &[(usize, Flight)]) -> Vec<u8> {
        let part = |name: &str| {
            format!("--{BOUNDARY}\r\ncontent-disposition: form-data; name={name}\r\n\r\n")
        };
        let file = part(r#""file"; filename="retrylab.jsonl""#);
        let mut form = format!("{}batch\r\n{file}", part(r#""purpose""#)).into_bytes();
        let path = self.composer.api.path();
        for (position, (_, Flight { attempt, .. })) in flights.iter().enumerate() {
            _ = write!(form, r#"{{"custom_id":"{position}","method":"POST","url":"/v1{path}","#);
            if self.composer.to_mock {
                let (output, cached) =
                    (attempt.request.size.output.0, attempt.request.size.cached.0);
                _ = write!(
                    form,
                    r#""retrylab_output_tokens":{output},"retrylab_cached_tokens":{cached},"#
                );
            }
            form.extend(br#""body":"#);
            self.composer.write_body(attempt, false, &mut form);
            form.extend(b"}\n");
        }
        _ = write!(form, "\r\n--{BOUNDARY}--\r\n");
        form
    }
}

const BOUNDARY: &str = "retrylab-batch-boundary";

impl Submission<'_> {
    /// The results by position, and the reply that stands for each one that is missing.
    async fn run(&mut self, form: Vec<u8>, count: usize) -> (Vec<Option<LineResponse>>, Reply) {
        let mut results: Vec<_> = std::iter::repeat_with(|| None).take(count).collect();
        let outcome = async {
            let batch = self.submit(form).await?;
            let files = [batch.output_file_id, batch.error_file_id];
            self.files.extend(files.iter().flatten().cloned());
            for id in files.iter().flatten() {
                let content =
                    self.call(Method::GET, &["files", id, "content"], (JSON, &[])).await?;
                let lines =
                    serde_json::Deserializer::from_slice(&content).into_iter::<ResultLine>();
                for line in lines.map_while(Result::ok) {
                    if let Some(slot) =
                        line.custom_id.parse().ok().and_then(|at: usize| results.get_mut(at))
                    {
                        *slot = line.response;
                    }
                }
            }
            Ok(Reply::of(match (batch.status.as_str(), batch.errors["data"][0]["code"].as_str()) {
                ("expired", _) => ReplyKind::Timeout,
                ("failed", Some("token_limit_exceeded")) => ReplyKind::TooLarge,
                ("failed", Some("model_not_found")) => ReplyKind::NoAccess,
                ("failed", _) => {
                    let error = error_text(Some(&batch.errors["data"][0]));
                    match Reply::of_refusal(429, &error).kind {
                        ReplyKind::Quota => ReplyKind::Quota,
                        _ => ReplyKind::Invalid,
                    }
                }
                _ => ReplyKind::ServerError,
            }))
        };
        let (Ok(rest) | Err(rest)) = outcome.await;
        (results, rest)
    }

    /// The batch, once it has ended.
    async fn submit(&mut self, form: Vec<u8>) -> Result<Batch, Reply> {
        let multipart = format!("multipart/form-data; boundary={BOUNDARY}");
        let file: Created = self.ask(Method::POST, &["files"], (&multipart, &form)).await?;
        drop(form);
        let endpoint = format!("/v1{}", self.link.composer.api.path());
        let order =
            json!({ "input_file_id": file.id, "endpoint": endpoint, "completion_window": "24h" });
        self.files.push(file.id);
        let Created { id } =
            self.ask(Method::POST, &["batches"], (JSON, order.to_string().as_bytes())).await?;
        self.running = Some(id.clone());
        let (clock, mut failures) = (self.link.clock, 0);
        loop {
            match self.ask::<Batch>(Method::GET, &["batches", &id], (JSON, &[])).await {
                Ok(batch)
                    if ["completed", "failed", "expired", "cancelled"]
                        .contains(&&*batch.status) =>
                {
                    self.running = None;
                    return Ok(batch);
                }
                Ok(_) => failures = 0,
                Err(reply) if failures == MOST_FAILED_POLLS => return Err(reply),
                Err(_) => failures += 1,
            }
            sleep_until(clock.instant_at(clock.now() + POLL_EVERY).into()).await;
        }
    }

    /// Leaves nothing running, and so costing, and nothing stored.
    async fn clean_up(&self) {
        if let Some(id) = &self.running {
            _ = self.call(Method::POST, &["batches", id, "cancel"], (JSON, &[])).await;
        }
        for id in &self.files {
            _ = self.call(Method::DELETE, &["files", id], (JSON, &[])).await;
        }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &[&str],
        content: (&str, &[u8]),
    ) -> Result<T, Reply> {
        match serde_json::from_slice(&self.call(method, route, content).await?) {
            Ok(object) => Ok(object),
            Err(_) => Err(Reply::of_refusal(200, &error_text(None))),
        }
    }

    async fn call(
        &self,
        method: Method,
        route: &[&str],
        content: (&str, &[u8]),
    ) -> Result<Vec<u8>, Reply> {
        // Ids come from the server, and must not be able to change the request.
        let plain = |part: &&str| {
            part.len() <= 1024
                && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_:=".contains(&it))
        };
        if !route.iter().all(plain) {
            return Err(Reply::of(ReplyKind::ServerError));
        }
        let request =
            self.link.composer.other(method, &format!("/{}", route.join("/")), &self.like, content);
        match self.link.client.fetch(request).await {
            Ok(whole) if whole.status == 200 => Ok(whole.body),
            Ok(whole) => {
                let error = Body::read(&whole.body).and_then(|body| body.error);
                Err(Reply::of_refusal(whole.status, &error_text(error.as_ref())))
            }
            Err(_) => Err(Reply::of(ReplyKind::Connection)),
        }
    }
}
