//! OpenAI's endpoints.

mod ask;
mod batch_input;
mod batches;
mod chat;
mod completion;
mod embeddings;
mod files;
mod inference;
mod models;
mod refusal;
mod responses;
mod schema;
mod store;
mod stream;
mod tools;

pub(super) use ask::Api;
pub(super) use files::UPLOAD_LIMIT;
pub(super) use inference::infer;
pub(super) use refusal::unknown_model;
pub(super) use store::Store;

use super::Entry;
use super::access::Project;
use super::connection::Link;
use super::failure::Failure;
use super::outgoing::{Draft, Outgoing};
use crate::base::{Time, Tokens};
use crate::model::ReplyKind;
use bytes::Bytes;
use hyper::{HeaderMap, Method, Uri};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Endpoint {
    Chat,
    Responses,
    Embeddings,
    ListModels,
    GetModel,
    UploadFile,
    ListFiles,
    FileContent,
    GetFile,
    DeleteFile,
    CreateBatch,
    ListBatches,
    CancelBatch,
    GetBatch,
}

/// In the order of [`Endpoint`]. The first match wins.
static ROUTES: [(Endpoint, Method, &str); 14] = [
    (Endpoint::Chat, Method::POST, "/v1/chat/completions"),
    (Endpoint::Responses, Method::POST, "/v1/responses"),
    (Endpoint::Embeddings, Method::POST, "/v1/embeddings"),
    (Endpoint::ListModels, Method::GET, "/v1/models"),
    (Endpoint::GetModel, Method::GET, "/v1/models/{id}"),
    (Endpoint::UploadFile, Method::POST, "/v1/files"),
    (Endpoint::ListFiles, Method::GET, "/v1/files"),
    (Endpoint::FileContent, Method::GET, "/v1/files/{id}/content"),
    (Endpoint::GetFile, Method::GET, "/v1/files/{id}"),
    (Endpoint::DeleteFile, Method::DELETE, "/v1/files/{id}"),
    (Endpoint::CreateBatch, Method::POST, "/v1/batches"),
    (Endpoint::ListBatches, Method::GET, "/v1/batches"),
    (Endpoint::CancelBatch, Method::POST, "/v1/batches/{id}/cancel"),
    (Endpoint::GetBatch, Method::GET, "/v1/batches/{id}"),
];

impl Endpoint {
    /// The endpoint, and what stands for `{id}` in its path.
    #[inline]
    pub(super) fn find<'a>(method: &Method, path: &'a str) -> Option<(Self, &'a str)> {
        let path = path.strip_suffix('/').unwrap_or(path);
        ROUTES.iter().filter(|route| route.1 == method).find_map(|(endpoint, _, pattern)| {
            if path == *pattern {
                return Some((*endpoint, ""));
            }
            let (before, after) = pattern.split_once('{')?;
            let id = path.strip_prefix(before)?.strip_suffix(after.strip_prefix("id}")?)?;
            Some((*endpoint, id))
        })
    }

    fn path(self) -> &'static str {
        ROUTES[self as usize].2
    }
}

/// What is known so far of the request being answered.
pub(super) struct Call<'a> {
    pub(super) link: &'a Arc<Link>,
    pub(super) endpoint: Option<Endpoint>,
    pub(super) project: Option<&'a Project>,
    pub(super) model: Option<Arc<str>>,
    pub(super) body_hash: Option<[u8; 32]>,
}

impl Call<'_> {
    fn project_name(&self) -> Option<&str> {
        self.project.map(|project| &*project.name)
    }

    /// Its journal entry if it succeeds at once.
    #[inline]
    fn entry(&self, time: Time) -> Entry {
        Entry {
            time,
            ends: Some(time),
            endpoint: self.endpoint.map(Endpoint::path),
            model: self.model.clone(),
            project: self.project.map(|project| project.name.clone()),
            stream: false,
            reply: ReplyKind::Ok,
            status: Some(200),
            error_type: None,
            error_code: None,
            input_tokens: Tokens(0),
            output_tokens: Tokens(0),
            hints: Default::default(),
            limits: Default::default(),
            body_hash: self.body_hash,
        }
    }

    /// Records a request that the model did not decide, and begins its reply.
    pub(super) fn conclude(&self, failure: Option<&Failure>) -> Draft {
        let mut state = self.link.shared.lock();
        let (now, id, clock) = (state.now(), state.next_id(), state.clock);
        let mut entry = self.entry(now);
        if let Some(failure) = failure {
            (entry.reply, entry.status) = (failure.kind(), Some(failure.status));
            (entry.error_type, entry.error_code) = (Some(failure.error_type), failure.code);
        }
        self.link.shared.record(state, None, entry);
        Draft::new().of_api(id, &clock, now, self.project_name())
    }
}

/// Answers the endpoints for models, files and batches, which no rate limit or fault touches.
pub(super) async fn manage(
    call: &Call<'_>,
    endpoint: Endpoint,
    id: &str,
    uri: &Uri,
    headers: &HeaderMap,
    body: Bytes,
) -> Result<Outgoing, Failure> {
    let shared = &call.link.shared;
    let id = &*percent_encoding::percent_decode_str(id).decode_utf8_lossy();
    let query = uri.query().unwrap_or_default();
    let value = match endpoint {
        Endpoint::ListModels => models::list(&shared.lock()),
        Endpoint::GetModel => models::get(&mut shared.lock(), id)?,
        Endpoint::UploadFile => files::upload(shared, headers, body).await?,
        Endpoint::ListFiles => files::list(&mut shared.lock(), query)?,
        Endpoint::GetFile => files::get(&mut shared.lock(), id)?,
        Endpoint::DeleteFile => files::delete(&mut shared.lock(), id)?,
        Endpoint::FileContent => {
            let content = files::content(&mut shared.lock(), id)?;
            let reply = call.conclude(None).bytes("application/octet-stream", content);
            return Ok(Outgoing::Now(reply));
        }
        Endpoint::CreateBatch => batches::create(call, &body).await?,
        Endpoint::ListBatches => batches::list(&mut shared.lock(), query)?,
        Endpoint::GetBatch => batches::get(&mut shared.lock(), id)?,
        Endpoint::CancelBatch => batches::cancel(&mut shared.lock(), id)?,
        Endpoint::Chat | Endpoint::Responses | Endpoint::Embeddings => {
            unreachable!("`infer` answers these")
        }
    };
    Ok(Outgoing::Now(call.conclude(None).value(value)))
}
