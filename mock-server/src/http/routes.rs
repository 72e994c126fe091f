//! From a request to the code that answers it, and from the answer to the socket.

use super::api::{self, Api, Call, Endpoint};
use super::connection::Link;
use super::failure::{Failure, excerpt};
use super::outgoing::{Draft, HttpReply, Outgoing};
use super::{control, wire};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::{Method, Request, http::request::Parts};
use sha2::{Digest, Sha256};
use std::{io, sync::Arc, time::Duration};
use tokio::time::Instant;

/// Longer than any client waits, yet a client that vanished without a word is let go.
const LONGEST_STALL: Duration = Duration::from_secs(3_600);

/// An error makes hyper close the connection without a reply.
pub(super) async fn answer(link: &Arc<Link>, request: Request<Incoming>) -> io::Result<HttpReply> {
    let reply = match decide(link, request).await? {
        Outgoing::Now(reply) => Some(reply),
        Outgoing::At(clock, time, reply) => {
            link.hold_until(&clock, time).await;
            reply
        }
        Outgoing::Stall => {
            link.hold(Instant::now() + LONGEST_STALL).await;
            None
        }
    };
    reply.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
}

/// The request is dropped here, so that a reply which waits does not keep a prompt in memory.
async fn decide(link: &Arc<Link>, request: Request<Incoming>) -> io::Result<Outgoing> {
    let (Parts { method, uri, headers, .. }, body) = request.into_parts();
    let shared = &link.shared;
    let path = uri.path();
    let found = Endpoint::find(&method, path);
    let uploads = matches!(found, Some((Endpoint::UploadFile, _)));
    let body = read(body, if uploads { api::UPLOAD_LIMIT } else { wire::BODY_LIMIT }).await?;
    if control::owns(path) {
        let reply = body.and_then(|body| control::answer(shared, &method, path, &headers, &body));
        return Ok(Outgoing::Now(reply.unwrap_or_else(|failure| Draft::new().failure(&failure))));
    }
    let hashed = body.as_ref().ok().filter(|_| shared.settings.observer.is_some());
    let mut call = Call {
        link,
        endpoint: found.map(|(endpoint, _)| endpoint),
        project: None,
        model: None,
        body_hash: hashed.map(|body| Sha256::digest(body).into()),
    };
    let admitted = found.ok_or_else(|| unknown_route(&method, path)).and_then(|found| {
        call.project = shared.settings.access.admit(&headers)?;
        Ok((found, body?))
    });
    let outgoing = match admitted {
        Ok(((Endpoint::Chat, _), body)) => api::infer(&mut call, Api::Chat, headers, &body),
        Ok(((Endpoint::Responses, _), body)) => {
            api::infer(&mut call, Api::Responses, headers, &body)
        }
        Ok(((Endpoint::Embeddings, _), body)) => {
            api::infer(&mut call, Api::Embeddings, headers, &body)
        }
        // Boxed, because hyper copies this function's future for every request.
        Ok(((endpoint, id), body)) => {
            Box::pin(api::manage(&call, endpoint, id, &uri, &headers, body)).await
        }
        Err(failure) => Err(failure),
    };
    Ok(outgoing
        .unwrap_or_else(|failure| Outgoing::Now(call.conclude(Some(&failure)).failure(&failure))))
}

/// The outer error is a body that broke off, which leaves nobody to answer.
async fn read(mut body: Incoming, limit: usize) -> io::Result<Result<Bytes, Failure>> {
    let too_large = || {
        let message = format!("The request body is over the limit of {} MiB.", limit >> 20);
        Ok(Err(Failure::request(413, message).code("request_too_large")))
    };
    if body.size_hint().lower() > limit as u64 {
        return too_large();
    }
    let mut whole = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(part) = frame.map_err(io::Error::other)?.into_data() else { continue };
        if whole.is_empty() && body.is_end_stream() {
            return Ok(Ok(part));
        }
        if whole.len() + part.len() > limit {
            return too_large();
        }
        whole.reserve(part.len() + body.size_hint().lower() as usize);
        whole.extend_from_slice(&part);
    }
    Ok(Ok(whole.freeze()))
}

pub(super) fn unknown_route(method: &Method, path: &str) -> Failure {
    let other =
        [Method::GET, Method::POST].into_iter().find(|other| Endpoint::find(other, path).is_some());
    let (status, code, advice) = match other {
        Some(other) => (405, "method_not_supported", format!(" Use {other}.")),
        None if Endpoint::find(method, &format!("/v1{path}")).is_some() => {
            (404, "unknown_url", " The base URL must end in /v1.".to_owned())
        }
        None => (404, "unknown_url", String::new()),
    };
    let message = format!("Invalid URL ({method} {}).{advice}", excerpt(path));
    Failure::request(status, message).code(code)
}
