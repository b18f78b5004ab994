//! What connections to other machines share: the certificates they trust, and what is local.

use std::sync::{Arc, LazyLock};

use rustls::client::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::{ConfigBuilder, RootCertStore, WantsVerifier};

/// The system's, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. Read at the first use.
pub fn system_roots() -> Arc<RootCertStore> {
    static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    });
    ROOTS.clone()
}

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is far smaller and quicker to build"
)]
pub fn tls_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn tls_builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder =
        ClientConfig::builder_with_provider(tls_provider()).with_safe_default_protocol_versions();
    builder.expect("ring supports the default versions of TLS")
}

/// Whether traffic to this host stays on the machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    host.eq_ignore_ascii_case("localhost")
        || address.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}
