//! Decides which certificates to trust, and which client certificate to present.
//!
//! The user's own authorities come first: `--root-ca`, the `certs.d` folders of Docker and Podman,
//! and `SSL_CERT_FILE`. The system's authorities are the fallback.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use crdvet_base::image::io_reason;
use reqwest::{ClientBuilder, Identity, Url};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::hosts::proxy_variable;
use super::{HttpError, Options, host_and_port};
use crate::container_config;

type Certificates = Vec<CertificateDer<'static>>;

/// The certificate authorities that a client trusts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roots {
    /// Only those that the user gave.
    Custom,
    /// The system's, if the client verifies certificates at all.
    System,
}

pub struct TlsSettings {
    /// The certificates in the file of `--root-ca`.
    root_ca: Certificates,
    skip_verify: bool,
}

impl TlsSettings {
    pub fn new(options: &Options) -> Result<Self, HttpError> {
        // This fails only if an earlier client has already installed the provider.
        let _ = crypto_provider().install_default();
        let root_ca = match &options.root_ca {
            Some(file) => read_certificates(file)?,
            None => Vec::new(),
        };
        Ok(Self {
            root_ca,
            skip_verify: options.skip_tls_verify,
        })
    }

    /// Sets up TLS for the origin of `url`, and returns the builder with the roots that it trusts.
    ///
    /// Those are the system's, whatever is preferred, if the user gave none for this host.
    pub fn configure(
        &self,
        mut builder: ClientBuilder,
        url: &Url,
        preferred_roots: Roots,
    ) -> Result<(ClientBuilder, Roots), HttpError> {
        if url.scheme() == "http" {
            // Plain HTTP needs no roots, and the system may have none to load.
            if !has_https_proxy(url) {
                builder = builder.tls_certs_only([]);
            }
            return Ok((builder, Roots::System));
        }

        let host_files = certs_d_files(&host_and_port(url));
        let identity = match host_files.iter().find(|file| has_extension(file, "cert")) {
            Some(file) => Some(ClientIdentity::read(file)?),
            None => None,
        };
        if preferred_roots == Roots::Custom && !self.skip_verify {
            let roots = self.custom_roots(&host_files)?;
            if !roots.is_empty() {
                let config = config_with_custom_roots(roots, identity.as_ref())?;
                return Ok((builder.tls_backend_preconfigured(config), Roots::Custom));
            }
        }
        if let Some(identity) = identity {
            let parsed = Identity::from_pem(&identity.pem).map_err(|_| identity.malformed())?;
            builder = builder.identity(parsed);
        }
        builder = builder.tls_danger_accept_invalid_certs(self.skip_verify);
        Ok((builder, Roots::System))
    }

    /// Collects the authorities that the user gave for a host.
    fn custom_roots(&self, host_files: &[PathBuf]) -> Result<Certificates, HttpError> {
        let mut roots = self.root_ca.clone();
        for file in host_files {
            if has_extension(file, "crt") {
                roots.extend(read_certificates(file)?);
            }
        }
        // The system's verifier reads this file too, but rejects a self-signed certificate in it.
        if let Some(file) = env::var_os("SSL_CERT_FILE")
            && let Ok(certificates) = read_certificates(file.as_ref())
        {
            roots.extend(certificates);
        }
        Ok(roots)
    }
}

#[expect(
    deprecated,
    reason = "`ring` has no post-quantum key exchange, but is the lighter provider to build"
)]
fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn has_https_proxy(url: &Url) -> bool {
    let Some(variable) = proxy_variable(url) else {
        return false;
    };
    env::var(variable).is_ok_and(|proxy| proxy.starts_with("https:"))
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|actual| actual == extension)
}

/// Lists the files in each `certs.d/HOST` folder of Podman and Docker, the user's folders first.
fn certs_d_files(host: &str) -> Vec<PathBuf> {
    let config_folders = [
        container_config::podman_folder(),
        container_config::docker_folder(),
        Some(PathBuf::from("/etc/containers")),
        Some(PathBuf::from("/etc/docker")),
    ];
    let mut all_files = Vec::new();
    for folder in config_folders.into_iter().flatten() {
        let Ok(entries) = fs::read_dir(folder.join("certs.d").join(host)) else {
            continue;
        };
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.sort();
        all_files.extend(files);
    }
    all_files
}

fn read_pem(file: &Path) -> Result<Vec<u8>, HttpError> {
    match container_config::read_text(file) {
        Ok(text) => Ok(text.into_bytes()),
        Err(error) => {
            let reason = io_reason(&error);
            Err(HttpError::new(format!(
                "cannot read `{}`: {reason}",
                file.display()
            )))
        }
    }
}

fn read_certificates(file: &Path) -> Result<Certificates, HttpError> {
    let pem = read_pem(file)?;
    let parsed: Result<Certificates, _> = CertificateDer::pem_slice_iter(&pem).collect();
    if let Ok(certificates) = parsed
        && !certificates.is_empty()
    {
        return Ok(certificates);
    }
    let message = format!("`{}` holds no PEM certificate", file.display());
    Err(HttpError::new(message).with_help("it should have a line `-----BEGIN CERTIFICATE-----`"))
}

/// A client certificate and its key, from the files `NAME.cert` and `NAME.key`.
struct ClientIdentity {
    certificate_file: PathBuf,
    /// The text of both files.
    pem: Vec<u8>,
}

impl ClientIdentity {
    fn read(certificate_file: &Path) -> Result<Self, HttpError> {
        let mut pem = read_pem(certificate_file)?;
        pem.push(b'\n');
        pem.extend(read_pem(&certificate_file.with_extension("key"))?);
        Ok(Self {
            certificate_file: certificate_file.to_owned(),
            pem,
        })
    }

    fn malformed(&self) -> HttpError {
        HttpError::new(format!(
            "`{}` and its `.key` are not a PEM certificate and its key",
            self.certificate_file.display()
        ))
    }
}

fn config_with_custom_roots(
    roots: Certificates,
    identity: Option<&ClientIdentity>,
) -> Result<ClientConfig, HttpError> {
    let provider = Arc::new(crypto_provider());
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let standard = WebPkiServerVerifier::builder_with_provider(Arc::new(store), provider.clone())
        .build()
        .map_err(|_| HttpError::new("none of the given CA certificates can be read"))?;
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(HttpError::new)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(CustomRootsVerifier { standard, roots }));

    let Some(identity) = identity else {
        return Ok(config.with_no_client_auth());
    };
    let chain = CertificateDer::pem_slice_iter(&identity.pem)
        .flatten()
        .collect();
    let key = PrivateKeyDer::from_pem_slice(&identity.pem).map_err(|_| identity.malformed())?;
    config
        .with_client_auth_cert(chain, key)
        .map_err(|_| identity.malformed())
}

/// Accepts what rustls accepts, and also a server whose certificate is itself one of the user's
/// roots, as Go does.
///
/// `openssl req -x509` marks a self-signed certificate as an authority. rustls lets no authority be
/// a server, even one that the user has named as trusted.
#[derive(Debug)]
struct CustomRootsVerifier {
    standard: Arc<WebPkiServerVerifier>,
    roots: Certificates,
}

impl ServerCertVerifier for CustomRootsVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict = self
            .standard
            .verify_server_cert(certificate, intermediates, name, ocsp, now);
        // rustls checks the dates before either of these errors can arise, so an expired
        // certificate stays rejected.
        let is_chain_error = matches!(
            verdict,
            Err(rustls::Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer
            ))
        );
        if is_chain_error && self.roots.iter().any(|root| root == certificate) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        verdict
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
