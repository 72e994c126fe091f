//! Who is calling: API keys and projects, and the token that guards the control routes.

use super::failure::{Failure, excerpt};
use super::wire;
use crate::model::{ProjectId, ServerSpec};
use hyper::header::{AUTHORIZATION, HeaderMap};
use sha2::{Digest, Sha256};
use std::{collections::BTreeMap, sync::Arc};

#[derive(Clone, Debug)]
pub(super) struct Project {
    pub(super) id: ProjectId,
    pub(super) name: Arc<str>,
}

pub(super) struct Access {
    /// Each key, and its project if it has one.
    keys: BTreeMap<String, Option<ProjectId>>,
    projects: Vec<Project>,
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Access {
    pub(super) fn new(spec: &ServerSpec) -> Self {
        let mut keys: BTreeMap<_, _> =
            spec.config.keys.iter().map(|key| (key.trim().to_owned(), None)).collect();
        let mut projects = Vec::new();
        for (id, (name, project)) in (0..).map(ProjectId).zip(&spec.projects) {
            projects.push(Project { id, name: name.as_str().into() });
            keys.extend(project.keys.iter().map(|key| (key.trim().to_owned(), Some(id))));
        }
        Self { keys, projects }
    }

    /// The project that a request belongs to, if the request may come in at all.
    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<Option<&Project>, Failure> {
        let of_key = if self.keys.is_empty() { None } else { self.project_of_key(headers)? };
        let of_key = of_key.map(|ProjectId(id)| &self.projects[usize::from(id)]);
        let named = (!self.projects.is_empty()).then(|| headers.get(wire::PROJECT)).flatten();
        let Some(named) = named.filter(|name| !name.is_empty()) else { return Ok(of_key) };
        match self.projects.iter().find(|project| project.name.as_bytes() == named.as_bytes()) {
            Some(project) if of_key.is_none_or(|own| own.id == project.id) => Ok(Some(project)),
            Some(_) => {
                let message = "OpenAI-Project header should match project for API key.";
                Err(Failure::request(401, message).code("mismatched_project"))
            }
            None => {
                let name = String::from_utf8_lossy(named.as_bytes());
                let message = format!("No such project: {}.", excerpt(&name));
                Err(Failure::request(401, message).code("invalid_project"))
            }
        }
    }

    fn project_of_key(&self, headers: &HeaderMap) -> Result<Option<ProjectId>, Failure> {
        const NO_KEY: &str = "You didn't provide an API key. You need to provide your API key in \
            an Authorization header using Bearer auth (i.e. Authorization: Bearer YOUR_KEY).";
        let key = bearer(headers).ok_or_else(|| Failure::request(401, NO_KEY))?;
        self.keys.get(key).copied().ok_or_else(|| {
            let message = format!(
                "Incorrect API key provided: {}. You can find your API key at \
                 https://platform.openai.com/account/api-keys.",
                masked(key)
            );
            Failure::request(401, message).code("invalid_api_key")
        })
    }
}

/// `key` is ASCII, as a header's text is.
fn masked(key: &str) -> String {
    match key.len() {
        0..16 => "*".repeat(key.len()),
        length => format!("{}********{}", &key[..3], &key[length - 4..]),
    }
}

/// Refuses a call to a control route that lacks the token. Only on loopback may there be none.
pub(super) fn guard_control(
    on_loopback: bool,
    token: Option<&str>,
    headers: &HeaderMap,
) -> Result<(), Failure> {
    // Digests are compared so that the time taken says nothing about the token.
    let matches = |token| bearer(headers).map(Sha256::digest) == Some(Sha256::digest(token));
    match token {
        None if on_loopback => Ok(()),
        Some(token) if matches(token) => Ok(()),
        Some(_) => {
            let message = "Send the control token as `Authorization: Bearer TOKEN`.";
            Err(Failure::request(401, message).code("invalid_control_token"))
        }
        None => {
            let message = "The control routes are off: this mock listens beyond loopback and was \
                started without a control token.";
            Err(Failure::request(403, message).code("control_disabled"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_loopback_control_needs_the_token() {
        let status = |on_loopback, token, sent: Option<&str>| {
            let header = sent.map(|sent| (AUTHORIZATION, sent.parse().unwrap()));
            guard_control(on_loopback, token, &header.into_iter().collect())
                .err()
                .map(|it| it.status)
        };
        assert_eq!(status(true, None, None), None);
        assert_eq!(status(false, None, None), Some(403));
        assert_eq!(status(false, None, Some("Bearer ")), Some(403));
        assert_eq!(status(false, Some("secret"), None), Some(401));
        assert_eq!(status(false, Some("secret"), Some("Bearer secre")), Some(401));
        assert_eq!(status(false, Some("secret"), Some("Bearer secret")), None);
    }
}
