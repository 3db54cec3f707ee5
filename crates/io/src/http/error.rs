//! Turns a failed request into a message and a help.
//!
//! No message quotes a whole URL, since its query may be a signature.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use crdvet_base::failure::Failure;
use crdvet_base::image::{ImageError, ImageErrorKind, excerpt, io_reason, printable};
use reqwest::{StatusCode, Url};
use rustls::{AlertDescription, CertificateError};

use super::hosts::proxy_variable;
use super::{Response, host_and_port};

const TIMEOUT_HELP: &str = "try again, or allow more time with `--pull-timeout SECONDS`";

#[derive(Clone, Debug)]
pub struct HttpError {
    message: String,
    help: Option<String>,
    /// The server could not answer for now, so a cached copy may be used instead.
    pub is_unreachable: bool,
    /// The server may speak TLS where the client did not, or the reverse.
    pub suggests_wrong_scheme: bool,
    /// The connection was made and then broke.
    pub(super) is_worth_retrying: bool,
}

impl HttpError {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: printable(&message.to_string()),
            help: None,
            is_unreachable: false,
            suggests_wrong_scheme: false,
            is_worth_retrying: false,
        }
    }

    /// Makes an error whose message is the URL's host followed by `predicate`.
    pub fn about_host(url: &Url, predicate: impl fmt::Display) -> Self {
        Self::new(format!("{} {predicate}", host_and_port(url)))
    }

    pub fn with_help(mut self, help: impl fmt::Display) -> Self {
        self.help = Some(printable(&help.to_string()));
        self
    }

    fn marked_unreachable(mut self) -> Self {
        self.is_unreachable = true;
        self
    }

    /// Describes a response whose status is a failure.
    ///
    /// A server may echo what it was sent. `may_quote_server` must therefore be false if the
    /// request carried a secret.
    pub fn from_status(response: &Response, may_quote_server: bool) -> Self {
        let status = response.status;
        let mut predicate = format!("answered {status}");
        if may_quote_server && let Some(message) = response.error_field("message") {
            predicate.push_str(&format!(" ({message})"));
        }
        let error = Self::about_host(&response.url, predicate);
        match status {
            StatusCode::REQUEST_TIMEOUT => error.marked_unreachable(),
            StatusCode::TOO_MANY_REQUESTS => error
                .with_help("wait, or log in for a higher rate limit")
                .marked_unreachable(),
            StatusCode::BAD_REQUEST if response.url.scheme() == "http" => {
                error.with_help("if the registry uses TLS, leave out `--use-http`")
            }
            _ if status.is_server_error() => error
                .with_help("the fault is the server's: try again later")
                .marked_unreachable(),
            _ => error,
        }
    }

    /// Describes a pull or download that took longer than [`super::Options::total_time`].
    pub fn too_slow(host: &str, total_time: Duration) -> Self {
        let seconds = total_time.as_secs_f64();
        let message =
            format!("{host} timed out: the pull took longer than the limit of {seconds} s");
        Self::new(message)
            .with_help(TIMEOUT_HELP)
            .marked_unreachable()
    }

    /// Describes a failure to create or write [`super::Request::body_file`]. Only layers go there.
    pub fn from_body_file(error: io::Error) -> Self {
        let reason = io_reason(&error);
        Self::new(format!("cannot keep a layer in a temporary file: {reason}"))
            .with_help("set `TMPDIR` to a folder with room for the image's largest layer")
    }

    /// Describes a failure to build a `reqwest` client.
    pub(super) fn from_setup(error: &reqwest::Error) -> Self {
        Self::new(format!("cannot set up TLS: {}", describe_root_cause(error)))
            .with_help("install the system's CA certificates, or pass `--root-ca FILE`")
    }

    /// Describes a request that got no complete response.
    pub(super) fn from_transport(url: &Url, error: &reqwest::Error, timeout: Duration) -> Self {
        if let Some(tls_error) = tls_cause(error) {
            return Self::from_tls(url, tls_error);
        }
        if error.is_timeout() {
            let predicate = format!("timed out: it sent nothing for {} s", timeout.as_secs_f64());
            return Self::about_host(url, predicate)
                .with_help(TIMEOUT_HELP)
                .marked_unreachable();
        }
        if error.is_connect() {
            return Self::from_connect(url, error);
        }
        let cause = describe_root_cause(error);
        Self {
            is_unreachable: true,
            is_worth_retrying: true,
            // Some servers simply hang up on plain HTTP at a TLS port.
            suggests_wrong_scheme: error.is_request() && url.scheme() == "http",
            ..Self::about_host(url, format!("broke off its answer: {cause}"))
        }
    }

    fn from_connect(url: &Url, error: &reqwest::Error) -> Self {
        let cause = if error.is_dns() {
            "the name does not resolve".to_owned()
        } else {
            describe_root_cause(error)
        };
        let help = match proxy_variable(url) {
            Some(variable) => format!("check the host, and the proxy in `{variable}`"),
            None => "check the host and port, and that the server is running".to_owned(),
        };
        let message = format!("cannot connect to {}: {cause}", host_and_port(url));
        Self::new(message).with_help(help).marked_unreachable()
    }

    fn from_tls(url: &Url, error: &rustls::Error) -> Self {
        match error {
            rustls::Error::InvalidCertificate(error) => Self::from_certificate(url, error),
            rustls::Error::InvalidMessage(_) => Self {
                suggests_wrong_scheme: true,
                ..Self::about_host(url, "does not speak TLS")
                    .with_help("for a registry on plain HTTP, pass `--use-http`")
            },
            rustls::Error::AlertReceived(
                AlertDescription::CertificateRequired | AlertDescription::BadCertificate,
            ) => {
                let help = format!(
                    "put `client.cert` and `client.key` in `~/.config/containers/certs.d/{}`",
                    host_and_port(url)
                );
                Self::about_host(url, "wants a client certificate").with_help(help)
            }
            other => Self::about_host(url, format!("failed the TLS handshake: {other}")),
        }
    }

    fn from_certificate(url: &Url, error: &CertificateError) -> Self {
        match error {
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                Self::about_host(url, "has a TLS certificate that is not for that name")
                    .with_help("use a name from its subject alternative names")
            }
            CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
                Self::about_host(url, "has a TLS certificate that has expired")
            }
            CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
                Self::about_host(url, "has a TLS certificate that is not valid yet")
                    .with_help("check this machine's clock")
            }
            _ => Self::about_host(url, "has a TLS certificate that is not trusted").with_help(
                "pass its authority with `--root-ca FILE`, or `--skip-tls-verify` to trust any",
            ),
        }
    }
}

impl From<HttpError> for ImageError {
    fn from(error: HttpError) -> Self {
        let kind = if error.is_unreachable {
            ImageErrorKind::Unreachable
        } else {
            ImageErrorKind::Other
        };
        Self {
            message: error.message,
            help: error.help,
            kind,
        }
    }
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self {
            message: error.message,
            help: error.help,
        }
    }
}

/// Whether the server's certificate was rejected because no trusted authority signed it.
pub(super) fn is_unknown_issuer(error: &reqwest::Error) -> bool {
    matches!(
        tls_cause(error),
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer
        ))
    )
}

/// Lists the errors that led to this one, from the outermost to the innermost.
fn causes(error: &reqwest::Error) -> Vec<&(dyn Error + 'static)> {
    let mut causes = Vec::new();
    let mut next = error.source();
    while let Some(cause) = next {
        causes.push(cause);
        // `io::Error::source` skips the error that it wraps, which is the one of interest.
        if let Some(io_error) = cause.downcast_ref::<io::Error>()
            && let Some(wrapped) = io_error.get_ref()
        {
            next = Some(wrapped);
        } else {
            next = cause.source();
        }
    }
    causes
}

fn tls_cause(error: &reqwest::Error) -> Option<&rustls::Error> {
    causes(error)
        .into_iter()
        .rev()
        .find_map(|cause| cause.downcast_ref())
}

fn describe_root_cause(error: &reqwest::Error) -> String {
    let Some(root_cause) = causes(error).pop() else {
        return "no cause was given".to_owned();
    };
    match root_cause.downcast_ref::<io::Error>() {
        Some(io_error) => io_reason(io_error),
        None => excerpt(&root_cause.to_string()),
    }
}
