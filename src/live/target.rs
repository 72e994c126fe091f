//! Where requests go, and what must hold before any is sent there. Nothing here does I/O.

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Uri, uri::Scheme};
use std::net::IpAddr;

/// A base URL, such as `https://gateway.example/v1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BaseUrl {
    pub(super) secure: bool,
    /// Without the brackets of an IPv6 address.
    pub(super) host: String,
    pub(super) port: u16,
    authority: String,
    /// Without a closing slash.
    path: String,
    /// With its question mark, or empty.
    query: String,
}

impl std::str::FromStr for BaseUrl {
    type Err = String;

    /// The messages never repeat the text, which may hold a secret.
    fn from_str(text: &str) -> Result<Self, String> {
        const ADVICE: &str = "write it like http://127.0.0.1:8080/v1";
        // Leaves room for a route, within what a `Uri` holds.
        const LONGEST: usize = 8 << 10;
        if text.len() > LONGEST {
            return Err(format!("the URL is longer than the limit of {LONGEST} bytes"));
        }
        let uri: Uri = text
            .trim()
            .parse()
            .map_err(|error| format!("the URL is not valid: {error}\n{ADVICE}"))?;
        let secure = uri.scheme() == Some(&Scheme::HTTPS);
        let authority = uri.authority().filter(|_| secure || uri.scheme() == Some(&Scheme::HTTP));
        let authority = authority
            .filter(|authority| !authority.host().is_empty())
            .ok_or(format!("the URL must begin with http:// or https:// and a host\n{ADVICE}"))?;
        if authority.as_str().contains('@') {
            return Err(
                "the URL holds a user name or password\npass a key with --api-key-env".into()
            );
        }
        let port = match authority.port_u16() {
            Some(port) => port,
            None if authority.as_str() != authority.host() => {
                return Err(format!("the URL's port is not a number up to 65535\n{ADVICE}"));
            }
            None if secure => 443,
            None => 80,
        };
        // People paste the endpoint as often as the base.
        let path = uri.path().trim_end_matches('/');
        let endpoints = super::Api::ALL.iter().map(|api| api.path());
        let path =
            endpoints.filter_map(|end| path.strip_suffix(end)).next().unwrap_or(match path {
                "" => "/v1",
                path => path,
            });
        Ok(Self {
            secure,
            host: authority.host().trim_matches(['[', ']']).to_ascii_lowercase(),
            port,
            authority: authority.to_string(),
            path: path.to_owned(),
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
        })
    }
}

/// Without the query, which may hold a secret.
impl std::fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scheme = if self.secure { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority, self.path)
    }
}

impl BaseUrl {
    /// The value of the `host` header.
    pub(super) fn host_header(&self) -> HeaderValue {
        self.authority.parse().expect("it was part of a valid URL")
    }

    /// What a request line names for a route below this base.
    pub(super) fn uri_of(&self, route: &str) -> Uri {
        let Self { path, query, .. } = self;
        format!("{path}{route}{query}").parse().expect("routes are plain, and the URL was valid")
    }

    /// Whether it names this machine beyond doubt. No name is looked up to decide.
    pub(crate) fn is_loopback(&self) -> bool {
        let by_address = self.host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
        by_address || self.host == "localhost"
    }
}

/// What the user has allowed for a target.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Consent {
    /// `--allow-remote`.
    pub(crate) allow_remote: bool,
    /// `--max-requests`.
    pub(crate) max_requests: Option<u64>,
}

/// A server that the user runs or rents, and may be sent to.
#[derive(Clone)]
pub(crate) struct Target {
    pub(super) url: BaseUrl,
    /// The key's among them.
    pub(super) headers: HeaderMap,
    /// PEM certificates to trust in place of the public authorities.
    pub(super) authorities: Option<Vec<u8>>,
}

impl Target {
    /// Refuses another machine without both kinds of consent.
    pub(crate) fn new(url: BaseUrl, consent: Consent) -> Result<Self, String> {
        let missing = match consent {
            _ if url.is_loopback() => None,
            Consent { allow_remote: true, max_requests: Some(_) } => None,
            Consent { allow_remote: true, .. } => Some("--max-requests N"),
            Consent { max_requests: Some(_), .. } => Some("--allow-remote"),
            _ => Some("--allow-remote and --max-requests N"),
        };
        match missing {
            None => Ok(Self { url, headers: HeaderMap::new(), authorities: None }),
            Some(options) => Err(format!(
                "{url} is not on this machine, and load on it may cost money or harm its users\n\
                 if you may test it, add {options}"
            )),
        }
    }

    /// Its base URL.
    pub(crate) fn url(&self) -> &BaseUrl {
        &self.url
    }

    /// Sends `key` as a bearer token, or as it is in the header called `name`.
    pub(crate) fn set_key(&mut self, key: &str, name: Option<&str>) -> Result<(), String> {
        if !self.url.secure && !self.url.is_loopback() {
            let url = &self.url;
            return Err(format!(
                "the key would travel to {url} in clear text\nuse an https:// URL"
            ));
        }
        match name.map(header_name).transpose()?.filter(|name| name != header::AUTHORIZATION) {
            Some(name) => self.push(&name, key),
            None => self.push(&header::AUTHORIZATION, &format!("Bearer {}", key.trim())),
        }
    }

    /// Adds a header that is written `Name: value` and carries no key.
    pub(crate) fn add_header(&mut self, line: &str) -> Result<(), String> {
        let (name, value) =
            line.split_once(':').ok_or("a header has no colon\nwrite it like 'X-Team: search'")?;
        let name = header_name(name)?;
        if ["authorization", "api-key", "apikey"].iter().any(|end| name.as_str().ends_with(end)) {
            return Err(format!(
                "the header `{name}` carries a key, which a command line does not keep secret\n\
                 use --api-key-env NAME --api-key-header {name}"
            ));
        }
        self.push(&name, value)
    }

    /// Trusts these PEM certificates in place of the public authorities.
    pub(crate) fn trust(&mut self, pem: Vec<u8>) {
        self.authorities = Some(pem);
    }

    fn push(&mut self, name: &HeaderName, value: &str) -> Result<(), String> {
        let value = HeaderValue::from_str(value.trim())
            .map_err(|_| format!("the value for the header `{name}` holds a control character"))?;
        self.headers.append(name, value);
        Ok(())
    }
}

fn header_name(text: &str) -> Result<HeaderName, String> {
    let name: HeaderName = (text.trim().parse())
        .map_err(|_| "a header's name is not valid\nuse letters, digits and hyphens")?;
    let own = ["host", "connection", "content-length", "content-type", "transfer-encoding"];
    match name.as_str() {
        "accept-encoding" => Err("compressed replies are not read\nremove that header".into()),
        taken if own.contains(&taken) => Err(format!("the header `{name}` cannot be changed")),
        _ => Ok(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: Consent = Consent { allow_remote: true, max_requests: Some(5) };

    fn target(url: &str, consent: Consent) -> Result<Target, String> {
        Target::new(url.parse()?, consent)
    }

    #[test]
    fn only_loopback_needs_no_consent() {
        for host in ["127.0.0.1:1", "127.8.9.1", "LocalHost:80", "[::1]:9", "[::ffff:127.0.0.1]"] {
            assert!(target(&format!("http://{host}/v1"), Consent::default()).is_ok(), "{host}");
        }
        let halves =
            [Consent { allow_remote: false, ..FULL }, Consent { max_requests: None, ..FULL }];
        for host in
            ["api.example", "192.0.2.1", "0.0.0.0", "localhost.example", "127.0.0.1.example"]
        {
            let url = format!("https://{host}/v1");
            assert!(target(&url, Consent::default()).is_err(), "{host}");
            assert!(halves.iter().all(|&half| target(&url, half).is_err()), "{host}");
            assert!(target(&url, FULL).is_ok(), "{host}");
        }
    }

    #[test]
    fn a_key_never_leaves_the_machine_in_clear_text() {
        let sent = |url, name| {
            let mut target = target(url, FULL).unwrap();
            target.set_key("sk-1\n", name).map(|()| format!("{:?}", target.headers))
        };
        assert!(sent("http://api.example", None).unwrap_err().contains("clear text"));
        assert_eq!(
            sent("https://api.example", None).unwrap(),
            r#"{"authorization": "Bearer sk-1"}"#
        );
        assert_eq!(sent("http://localhost", Some("Api-Key")).unwrap(), r#"{"api-key": "sk-1"}"#);
    }

    #[test]
    fn secrets_are_refused_without_being_repeated() {
        let mut local = target("http://localhost", FULL).unwrap();
        let lines = ["Authorization: secret", "X-Api-Key: secret", "A: secret\r\nB: 1", "secret"];
        let mut errors: Vec<_> = lines.map(|line| local.add_header(line).unwrap_err()).into();
        errors.extend("http://me:secret@localhost".parse::<BaseUrl>().err());
        errors.extend(target("https://api.example/v1?key=secret", Consent::default()).err());
        assert_eq!(errors.len(), 6);
        assert!(
            errors.iter().all(|error| !error.contains("secret\r") && !error.contains("=secret"))
        );
        assert!(errors.iter().all(|error| !error.replace("keep secret", "").contains("secret")));
    }

    #[test]
    fn a_base_is_found_in_what_people_paste() {
        for end in ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/responses"] {
            let url: BaseUrl = format!("http://localhost:8080{end}").parse().unwrap();
            assert_eq!(url.to_string(), "http://localhost:8080/v1");
        }
        for bad in ["localhost:8080", "ftp://localhost", "http://localhost:99999", "", "http://:80"]
        {
            assert!(bad.parse::<BaseUrl>().is_err(), "{bad}");
        }
    }
}
