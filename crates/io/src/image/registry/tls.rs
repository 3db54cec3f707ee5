//! Whom to trust: `--root-ca`, the `certs.d` folders of Docker and Podman, then the system.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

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

use super::{credentials, failure};
use crate::image::error::reason;
use crate::image::{ImageError, PullOptions};

type Certificates = Vec<CertificateDer<'static>>;

pub struct Trust {
    root_ca: Certificates,
    skip_verify: bool,
}

impl Trust {
    pub fn new(options: &PullOptions) -> Result<Self, ImageError> {
        // Fails only if an earlier pull has installed it.
        let _ = provider().install_default();
        let root_ca = options
            .root_ca
            .as_deref()
            .map(read_certificates)
            .transpose()?
            .unwrap_or_default();
        Ok(Self {
            root_ca,
            skip_verify: options.skip_tls_verify,
        })
    }

    /// Sets `builder` up for `url`. Also tells whether it trusts only the user's own authorities.
    pub fn configure(
        &self,
        mut builder: ClientBuilder,
        url: &Url,
        own_roots_will_do: bool,
    ) -> Result<(ClientBuilder, bool), ImageError> {
        if url.scheme() == "http" {
            let proxy = failure::proxy_variable(url).and_then(|name| env::var(name).ok());
            let needs_roots = proxy.is_some_and(|proxy| proxy.starts_with("https:"));
            return Ok((
                if needs_roots {
                    builder
                } else {
                    builder.tls_certs_only([])
                },
                false,
            ));
        }
        let files = host_files(&failure::host(url));
        let with_extension = |wanted| {
            files
                .iter()
                .filter(move |file| file.extension().is_some_and(|found| found == wanted))
        };
        let identity = with_extension("cert")
            .next()
            .map(|file| ClientIdentity::read(file))
            .transpose()?;

        if own_roots_will_do && !self.skip_verify {
            let mut roots = self.root_ca.clone();
            for file in with_extension("crt") {
                roots.extend(read_certificates(file)?);
            }
            // The system's verifier reads this too, but would reject a self-signed certificate in it.
            let named =
                env::var_os("SSL_CERT_FILE").and_then(|file| read_certificates(file.as_ref()).ok());
            roots.extend(named.into_iter().flatten());
            if !roots.is_empty() {
                return Ok((
                    builder.tls_backend_preconfigured(own_config(roots, identity.as_ref())?),
                    true,
                ));
            }
        }
        if let Some(identity) = identity {
            builder = builder
                .identity(Identity::from_pem(&identity.pem).map_err(|_| identity.unusable())?);
        }
        Ok((
            builder.tls_danger_accept_invalid_certs(self.skip_verify),
            false,
        ))
    }
}

#[expect(
    deprecated,
    reason = "`ring` has no post-quantum key exchange, but is the lighter provider to build"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn host_files(host: &str) -> Vec<PathBuf> {
    let system = ["/etc/containers", "/etc/docker"].map(PathBuf::from);
    let folders = credentials::podman_folder()
        .into_iter()
        .chain(credentials::docker_folder())
        .chain(system);
    let list = |folder: PathBuf| {
        let entries = fs::read_dir(folder.join("certs.d").join(host))
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.sort();
        files
    };
    folders.flat_map(list).collect()
}

fn read(file: &Path) -> Result<Vec<u8>, ImageError> {
    credentials::read_text(file)
        .map(String::into_bytes)
        .map_err(|error| {
            ImageError::new(format_args!(
                "cannot read `{}`: {}",
                file.display(),
                reason(&error)
            ))
        })
}

fn read_certificates(file: &Path) -> Result<Certificates, ImageError> {
    let parsed = CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Certificates, _>>();
    parsed
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| {
            ImageError::new(format_args!(
                "`{}` holds no PEM certificate",
                file.display()
            ))
            .with_help("it should have a line `-----BEGIN CERTIFICATE-----`")
        })
}

/// `NAME.cert` and `NAME.key`, for a registry that asks who we are.
struct ClientIdentity {
    file: PathBuf,
    pem: Vec<u8>,
}

impl ClientIdentity {
    fn read(file: &Path) -> Result<Self, ImageError> {
        Ok(Self {
            file: file.to_owned(),
            pem: [read(file)?, read(&file.with_extension("key"))?].join(&b'\n'),
        })
    }

    fn unusable(&self) -> ImageError {
        ImageError::new(format_args!(
            "`{}` and its `.key` are not a PEM certificate and its key",
            self.file.display()
        ))
    }
}

fn own_config(
    roots: Certificates,
    identity: Option<&ClientIdentity>,
) -> Result<ClientConfig, ImageError> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let provider = Arc::new(provider());
    let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(store), provider.clone())
        .build()
        .map_err(|_| ImageError::new("none of the given CA certificates can be read"))?;
    let verifier = Arc::new(OwnRoots { chains, roots });
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(ImageError::new)?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let Some(identity) = identity else {
        return Ok(config.with_no_client_auth());
    };
    let chain = CertificateDer::pem_slice_iter(&identity.pem)
        .flatten()
        .collect();
    let key = PrivateKeyDer::from_pem_slice(&identity.pem).map_err(|_| identity.unusable())?;
    config
        .with_client_auth_cert(chain, key)
        .map_err(|_| identity.unusable())
}

/// Verifies as Go does. `openssl req -x509` marks a self-signed certificate as an authority, and rustls
/// lets no authority be a server, even one that the user trusts by name.
#[derive(Debug)]
struct OwnRoots {
    chains: Arc<WebPkiServerVerifier>,
    roots: Certificates,
}

impl ServerCertVerifier for OwnRoots {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self
            .chains
            .verify_server_cert(certificate, intermediates, name, ocsp, now)
        {
            // The dates are checked before either of these can arise.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer,
            )) if self.roots.iter().any(|root| root == certificate) => {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
