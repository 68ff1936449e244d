//! TLS with libpq's meanings: `require` only encrypts, unless there is an `sslrootcert`; `verify-ca` checks who signed
//! the certificate; and `verify-full` checks its name too.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::address::Address;

#[derive(Debug)]
struct Verifier {
    /// `None` where any certificate will do.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

pub(super) fn client(address: &Address) -> Result<ClientConfig, String> {
    let setting = |key: &str| address.tls.get(key).map(String::as_str);
    let certificates = |key: &str, path: &str| {
        let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        read.ok().filter(|found| !found.is_empty()).ok_or(format!("its {key} is not a readable file of certificates"))
    };
    let trusted = match (setting("sslmode"), setting("sslrootcert")) {
        (_, Some("system")) | (Some("verify-ca" | "verify-full"), None) => {
            Some(rustls_native_certs::load_native_certs().certs)
        }
        (Some("disable"), _) | (_, None) => None,
        (_, Some(path)) => Some(certificates("sslrootcert", path)?),
    };
    // A public authority signs for anyone, so with the system's roots the name is all that says who answers.
    let checks_name =
        setting("sslmode") == Some("verify-full") || setting("sslrootcert").is_none_or(|roots| roots == "system");
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, and the provider with that is a long C build")]
    let provider = Arc::new(ring::default_provider());
    let verifier = Arc::new(Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms });
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let mut config = match setting("sslcert").zip(setting("sslkey")) {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|_| "its sslkey is not a readable file with a key")?;
            builder
                .with_client_auth_cert(certificates("sslcert", certificate)?, key)
                .map_err(|_| "its sslcert and its sslkey do not go together")?
        }
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

pub(super) fn fault(error: &CertificateError) -> &'static str {
    match error {
        CertificateError::UnknownIssuer => "no known authority signed it; name yours with sslrootcert",
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => "it has expired",
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => "it is for another host",
        _ => "it is not valid for a server, or not signed by an authority that sslrootcert has",
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trusted) = &self.trusted {
            let (parsed, mut roots) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
            roots.add_parsable_certificates(trusted.iter().cloned());
            // A self-signed certificate that is itself the root has no chain to check.
            if !trusted.contains(own) {
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
