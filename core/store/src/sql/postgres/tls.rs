//! `sslmode` and the certificates that go with it, as libpq reads them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::server::Parameters;

pub(super) fn settings(given: &Parameters) -> Result<(SslMode, MakeRustlsConnect), String> {
    let get = |name| given.get(name).map(String::as_str);
    let is_system = get("sslrootcert") == Some("system");
    let word = get("sslmode").unwrap_or(if is_system { "verify-full" } else { "prefer" });
    let mode = match word {
        // Anyone can get a certificate from the system's authorities, for a name of their own.
        _ if is_system && word != "verify-full" => {
            return Err("sslrootcert=system needs sslmode=verify-full".to_owned());
        }
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => {
            return Err(
                "sslmode is one of disable, allow, prefer, require, verify-ca and verify-full".to_owned()
            );
        }
    };
    let trusted = match get("sslrootcert") {
        Some(file) if !is_system => Some(certificates(file)?),
        _ => word.starts_with("verify").then(|| rustls_native_certs::load_native_certs().certs),
    };
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier {
        trusted,
        checks_name: word == "verify-full",
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match (get("sslcert"), get("sslkey")) {
        (None, None) => config.with_no_client_auth(),
        (Some(chain), Some(file)) => {
            let key =
                PrivateKeyDer::from_pem_file(file).map_err(|error| format!("cannot read {file}: {error}"))?;
            config
                .with_client_auth_cert(certificates(chain)?, key)
                .map_err(|error| format!("{file}: {error}"))?
        }
        _ => return Err("sslcert and sslkey go together".to_owned()),
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    read.map_err(|error| format!("cannot read {file}: {error}"))
}

#[derive(Debug)]
struct Verifier {
    /// Without any, the connection is encrypted and the server may be anyone.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed server's own certificate is often given as the root, and rustls finds no chain to that.
        if !trusted.contains(certificate) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
