//! A PostgreSQL URL, with the TLS settings that the driver does not know.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::net;

pub struct Address {
    pub config: tokio_postgres::Config,
    pub tls: MakeRustlsConnect,
}

#[derive(Debug)]
struct Verifier {
    /// With none, the connection is encrypted but the server is not identified.
    roots: Option<Arc<RootCertStore>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Address {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str, base: &Path) -> Result<Self, String> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("expected a URL such as postgres://user:password@host/database".into());
        }
        let (start, query) = url.split_once('?').unwrap_or((url, ""));
        let own = |name: &str| {
            query.split('&').rev().find_map(|pair| pair.strip_prefix(name)).map(crate::uri::decode)
        };
        let is_other =
            |pair: &&str| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert=");
        let others = query.split('&').filter(is_other).collect::<Vec<_>>().join("&");
        let mut config: tokio_postgres::Config = format!("{start}?{others}").parse().map_err(|_| {
            "this URL is malformed, or has an unknown option; percent-encode special characters in the password"
        })?;
        let is_local = config.get_hostaddrs().is_empty()
            && config
                .get_hosts()
                .iter()
                .all(|host| !matches!(host, Host::Tcp(name) if !net::is_loopback(name)));
        let root_file = own("sslrootcert=");
        let default_mode = if is_local && root_file.is_none() { "prefer" } else { "verify-full" };
        let (mode, checks_chain, checks_name) =
            match own("sslmode=").as_deref().unwrap_or(default_mode) {
                "disable" => (SslMode::Disable, false, false),
                "prefer" | "allow" => (SslMode::Prefer, false, false),
                // As in libpq, naming a root certificate makes `require` check against it.
                "require" => (SslMode::Require, root_file.is_some(), false),
                "verify-ca" => (SslMode::Require, true, false),
                "verify-full" => (SslMode::Require, true, true),
                _ => {
                    return Err(
                        "sslmode is one of verify-full, verify-ca, require, prefer and disable"
                            .into(),
                    );
                }
            };
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name("toolbooth");
        }
        let roots = checks_chain.then(|| roots(root_file.as_deref(), base)).transpose()?;
        let verifier = Verifier {
            roots,
            checks_name,
            algorithms: net::tls_provider().signature_verification_algorithms,
        };
        let tls =
            net::tls_builder().dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls.with_no_client_auth()) })
    }
}

fn roots(file: Option<&str>, base: &Path) -> Result<Arc<RootCertStore>, String> {
    let Some(file) = file.filter(|file| *file != "system") else { return Ok(net::system_roots()) };
    let certificates = CertificateDer::pem_file_iter(base.join(file))
        .map_err(|error| format!("cannot read sslrootcert: {error}"))?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.flatten());
    if roots.is_empty() {
        Err("sslrootcert holds no PEM certificate".into())
    } else {
        Ok(Arc::new(roots))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_is_reached_over_tls_unless_the_url_says_otherwise() {
        let mode = |url| Address::parse(url, Path::new("")).unwrap().config.get_ssl_mode();
        assert_eq!(mode("postgres://db.test/a"), SslMode::Require);
        assert_eq!(mode("postgres://localhost/a?host=db.test"), SslMode::Require);
        assert_eq!(
            mode("postgres://db.test/a?sslmode=disable&connect_timeout=3"),
            SslMode::Disable
        );
        assert_eq!(mode("postgres://127.0.0.1/a"), SslMode::Prefer);
    }
}
