//! Turns what went wrong on the wire into a sentence. No URL is quoted: a query may be a signature.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

use reqwest::{StatusCode, Url};
use rustls::CertificateError;
use serde_json::Value;

use super::http::{Failure, Reply, is_loopback};
use crate::image::error::{excerpt, reason};
use crate::image::reference::Remote;
use crate::image::store::Blob;
use crate::image::{ErrorKind, ImageError};

const TRUST_HELP: &str =
    "pass its authority with `--root-ca FILE`, or `--skip-tls-verify` to trust any";
const TIMEOUT_HELP: &str = "try again, or allow more time with `--pull-timeout SECONDS`";

pub fn host(url: &Url) -> String {
    let name = url.host_str().unwrap_or_default();
    url.port()
        .map_or_else(|| name.to_owned(), |port| format!("{name}:{port}"))
}

pub fn at(url: &Url, what: impl fmt::Display) -> ImageError {
    ImageError::new(format_args!("{} {what}", host(url)))
}

/// `io::Error::source` skips the error that it wraps, which is the one of interest.
fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(
        error.source(),
        |cause: &&'a (dyn Error + 'static)| match cause
            .downcast_ref::<io::Error>()
            .and_then(io::Error::get_ref)
        {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => (*cause).source(),
        },
    )
}

fn cause<T: Error + 'static>(error: &reqwest::Error) -> Option<&T> {
    causes(error)
        .filter_map(|cause| cause.downcast_ref())
        .last()
}

fn root_cause(error: &reqwest::Error) -> String {
    match causes(error).last() {
        Some(cause) => cause
            .downcast_ref()
            .map_or_else(|| excerpt(&cause.to_string()), reason),
        None => "no cause was given".to_owned(),
    }
}

pub fn is_unknown_issuer(error: &reqwest::Error) -> bool {
    matches!(
        cause(error),
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer
        ))
    )
}

pub fn transport(url: &Url, error: &reqwest::Error, timeout: Duration) -> Failure {
    if let Some(error) = cause::<rustls::Error>(error) {
        let is_wrong_scheme = matches!(error, rustls::Error::InvalidMessage(_));
        return Failure {
            error: tls(url, error),
            is_transient: false,
            is_wrong_scheme,
        };
    }
    if error.is_timeout() {
        let silence = format_args!("timed out: it sent nothing for {} s", timeout.as_secs_f64());
        return at(url, silence)
            .with_help(TIMEOUT_HELP)
            .with_kind(ErrorKind::Unreachable)
            .into();
    }
    if error.is_connect() {
        let variable = proxy_variable(url);
        let help = match &variable {
            Some(variable) => format!("check the host, and the proxy in `{variable}`"),
            None => "check the host and port, and that the server is running".to_owned(),
        };
        let cause = if error.is_dns() {
            "the name does not resolve".to_owned()
        } else {
            root_cause(error)
        };
        return ImageError::new(format_args!("cannot connect to {}: {cause}", host(url)))
            .with_help(help)
            .with_kind(ErrorKind::Unreachable)
            .into();
    }
    let is_wrong_scheme = error.is_request() && url.scheme() == "http";
    let error = at(
        url,
        format_args!("broke off its answer: {}", root_cause(error)),
    );
    Failure {
        error: error.with_kind(ErrorKind::Unreachable),
        is_transient: true,
        is_wrong_scheme,
    }
}

/// The variable that may put a proxy between us and `url`. Its value may hold a password.
pub fn proxy_variable(url: &Url) -> Option<String> {
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".to_owned()];
    let mut names = names
        .into_iter()
        .flat_map(|name| [name.to_uppercase(), name]);
    names.find(|name| {
        !is_loopback(url) && std::env::var_os(name).is_some_and(|value| !value.is_empty())
    })
}

fn tls(url: &Url, error: &rustls::Error) -> ImageError {
    let certificate = |fault: &str| at(url, format_args!("has a TLS certificate that {fault}"));
    match error {
        rustls::Error::InvalidCertificate(fault) => match fault {
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                certificate("is not for that name")
                    .with_help("use a name from its subject alternative names")
            }
            CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
                certificate("has expired")
            }
            CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
                certificate("is not valid yet").with_help("check this machine's clock")
            }
            _ => certificate("is not trusted").with_help(TRUST_HELP),
        },
        rustls::Error::InvalidMessage(_) => at(url, "does not speak TLS")
            .with_help("for a registry on plain HTTP, pass `--use-http`"),
        rustls::Error::AlertReceived(
            rustls::AlertDescription::CertificateRequired
            | rustls::AlertDescription::BadCertificate,
        ) => at(url, "wants a client certificate").with_help(format_args!(
            "put `client.cert` and `client.key` in `~/.config/containers/certs.d/{}`",
            host(url)
        )),
        other => at(url, format_args!("failed the TLS handshake: {other}")),
    }
}

pub fn no_client(error: &reqwest::Error) -> ImageError {
    ImageError::new(format_args!("cannot set up TLS: {}", root_cause(error)))
        .with_help("install the system's CA certificates, or pass `--root-ca FILE`")
}

pub fn too_slow(registry: &str, allowed: Duration) -> ImageError {
    let seconds = allowed.as_secs_f64();
    ImageError::new(format_args!(
        "{registry} timed out: the pull took longer than the limit of {seconds} s"
    ))
    .with_help(TIMEOUT_HELP)
    .with_kind(ErrorKind::Unreachable)
}

fn first_error(reply: &Reply, field: &str) -> Option<String> {
    let body: Value = serde_json::from_slice(&reply.body).ok()?;
    body.get("errors")?
        .get(0)?
        .get(field)?
        .as_str()
        .map(excerpt)
}

/// A server may echo what it was sent, so its words are quoted only if it was sent no secret.
pub fn status(reply: &Reply, may_quote: bool) -> ImageError {
    let words = first_error(reply, "message").filter(|_| may_quote);
    let words = words.map(|words| format!(" ({words})")).unwrap_or_default();
    let is_temporary = reply.status.is_server_error()
        || matches!(
            reply.status,
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
        );
    let kind = if is_temporary {
        ErrorKind::Unreachable
    } else {
        ErrorKind::Other
    };
    let error = at(&reply.url, format_args!("answered {}{words}", reply.status)).with_kind(kind);
    match reply.status {
        StatusCode::TOO_MANY_REQUESTS => error.with_help("wait, or log in for a higher rate limit"),
        StatusCode::BAD_REQUEST if reply.url.scheme() == "http" => {
            error.with_help("if the registry uses TLS, leave out `--use-http`")
        }
        status if status.is_server_error() => {
            error.with_help("the fault is the server's: try again later")
        }
        _ => error,
    }
}

pub fn no_manifest(reply: &Reply, remote: &Remote, name: &str) -> ImageError {
    let Remote {
        registry,
        repository,
        ..
    } = remote;
    let missing = match first_error(reply, "code").as_deref() {
        Some("NAME_UNKNOWN") => format!("repository `{repository}`"),
        _ if name.contains(':') => format!("manifest {name} in `{repository}`"),
        _ => format!("tag `{name}` in `{repository}`"),
    };
    ImageError::new(format_args!("{registry} has no {missing}")).with_kind(ErrorKind::NotFound).with_help(
        "check the name, and that the image was pushed; for a local image, pass `-b docker` or `-b podman`",
    )
}

pub fn no_blob(blob: &Blob<'_>) -> ImageError {
    let elsewhere = if blob.descriptor.urls.is_empty() {
        ""
    } else {
        ", and its URLs on other hosts are not followed"
    };
    let (what, digest) = (&blob.what, blob.descriptor.digest.short());
    ImageError::new(format_args!(
        "the registry lacks {what} ({digest}){elsewhere}"
    ))
    .with_help("push the image again")
}
