//! Opens sockets to a target, with TLS if its URL says so.

use super::Socket;
use crate::live::Target;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{io, sync::Arc};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto::ring};

/// One address that is known to have answered, so that no request waits for a name to be looked up.
#[derive(Clone)]
pub(in crate::live) struct Dialer {
    address: SocketAddr,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Dialer {
    pub(in crate::live) fn plain(address: SocketAddr) -> Self {
        Self { address, tls: None }
    }

    /// The first of the target's addresses that accepts a connection.
    pub(in crate::live) async fn find(target: &Target) -> io::Result<Self> {
        let url = &target.url;
        let tls = url.secure.then(|| tls(target)).transpose()?;
        let addresses: Vec<SocketAddr> = match url.host.as_str() {
            // It passed the guard as loopback, so no resolver may say otherwise.
            "localhost" => [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
                .map(|ip| (ip, url.port).into())
                .into(),
            host => lookup_host((host, url.port)).await?.collect(),
        };
        let mut first_error = None;
        for address in addresses {
            let dialer = Self { address, tls: tls.clone() };
            match dialer.dial().await {
                Ok(_) => return Ok(dialer),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address")))
    }

    pub(super) async fn dial(&self) -> io::Result<Socket> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        Ok(Socket(match &self.tls {
            Some((connector, name)) => Box::pin(connector.connect(name.clone(), stream).await?),
            None => Box::pin(stream),
        }))
    }
}

/// Each request in flight takes a descriptor, and the usual soft limit on those is low.
pub(in crate::live) fn make_room_for_sockets() {
    let _limit = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(0);
    // Linux stops a thread for milliseconds each time that the table of descriptors doubles, which
    // would be lag in the middle of a burst. One high descriptor makes it grow now.
    #[cfg(target_os = "linux")]
    drop(rustix::io::fcntl_dupfd_cloexec(io::stderr(), _limit.clamp(1, 1 << 16) as i32 - 1));
}

fn tls(target: &Target) -> io::Result<(TlsConnector, ServerName<'static>)> {
    let mut roots = RootCertStore::empty();
    match &target.authorities {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(pem) => {
            _ = roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten())
        }
    }
    if roots.is_empty() {
        return Err(io::Error::other("the file of --ca-file holds no PEM certificate"));
    }
    #[allow(
        deprecated,
        reason = "only for lacking post-quantum key exchange; it builds much faster"
    )]
    let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    let name = ServerName::try_from(target.url.host.clone()).map_err(io::Error::other)?;
    Ok((Arc::new(config).into(), name))
}
