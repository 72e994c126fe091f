//! `/v1/files`.

use super::store::{self, Held, not_found};
use crate::http::failure::{Failure, excerpt};
use crate::http::state::{Shared, State};
use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderMap};
use serde_json::{Value, json};
use std::convert::Infallible;

/// The longest upload, as for OpenAI's Batch input.
pub(in crate::http) const UPLOAD_LIMIT: usize = 200 << 20;

const PURPOSES: [&str; 6] = ["assistants", "batch", "fine-tune", "vision", "user_data", "evals"];

pub(super) struct File {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) purpose: &'static str,
    pub(super) created: u64,
    pub(super) content: Held,
}

impl File {
    fn describe(&self) -> Value {
        json!({
            "id": self.id, "object": "file", "bytes": self.content.bytes.len(),
            "created_at": self.created, "expires_at": null, "filename": self.name,
            "purpose": self.purpose, "status": "processed", "status_details": null,
        })
    }
}

pub(super) async fn upload(
    shared: &Shared,
    headers: &HeaderMap,
    body: Bytes,
) -> Result<Value, Failure> {
    let malformed = |cause: multer::Error| {
        Failure::request(400, format!("The body is not valid multipart/form-data: {cause}."))
    };
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(malformed)?;
    let body = futures_util::stream::iter([Ok::<_, Infallible>(body)]);
    let mut form = multer::Multipart::new(body, boundary);
    let (mut file, mut purpose) = (None, None);
    while let Some(field) = form.next_field().await.map_err(malformed)? {
        match field.name() {
            Some("file") => {
                let name = excerpt(field.file_name().unwrap_or("upload")).to_owned();
                file = Some((name, field.bytes().await.map_err(malformed)?));
            }
            Some("purpose") => purpose = Some(field.bytes().await.map_err(malformed)?),
            _ => {}
        }
    }
    let (name, content) = file.ok_or_else(|| Failure::missing("file"))?;
    let purpose = purpose.ok_or_else(|| Failure::missing("purpose"))?;
    let purpose = PURPOSES.into_iter().find(|known| *known == purpose).ok_or_else(|| {
        Failure::value("purpose", format_args!("expected one of {}", PURPOSES.join(", ")))
    })?;
    let mut state = shared.lock();
    let now = state.now();
    let id = state.next_id().with_prefix("file-");
    let content = state.store.hold(content)?;
    let file = File { id, name, purpose, created: state.clock.timestamp(now), content };
    let description = file.describe();
    state.store.files.push(file);
    Ok(description)
}

pub(super) fn find<'a>(state: &'a mut State, id: &str) -> Result<&'a File, Failure> {
    state.now();
    state.store.files.iter().find(|file| file.id == id).ok_or_else(|| not_found("File", id))
}

pub(super) fn get(state: &mut State, id: &str) -> Result<Value, Failure> {
    find(state, id).map(File::describe)
}

pub(super) fn content(state: &mut State, id: &str) -> Result<Bytes, Failure> {
    find(state, id).map(|file| file.content.bytes.clone())
}

pub(super) fn delete(state: &mut State, id: &str) -> Result<Value, Failure> {
    find(state, id)?;
    state.store.files.retain(|file| file.id != id);
    Ok(json!({ "id": id, "object": "file", "deleted": true }))
}

pub(super) fn list(state: &mut State, query: &str) -> Result<Value, Failure> {
    state.now();
    let purpose = store::query_value(query, "purpose");
    let files = state.store.files.iter().filter(|it| purpose.is_none_or(|only| only == it.purpose));
    store::page(files.collect(), query, 10_000, |file| &file.id, File::describe)
}
