//! Pulls from a registry, by the OCI distribution protocol.
//!
//! This drives `reqwest` itself. `oci-client` reads manifests, tokens and error bodies without a bound,
//! loads the system's roots even for plain HTTP, and sends a password to any realm that a registry names.

mod auth;
mod credentials;
mod download;
mod failure;
mod http;
mod tls;
mod validators;

use std::cell::{Cell, RefCell};
use std::fs::File;

use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{StatusCode, Url};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, timeout_at};

use self::auth::Login;
pub use self::download::{Download, FileRequest, Served, download};
use self::http::{Authorizations, Failure, Http, Reply, Request};
pub use self::http::{date_header, is_loopback};
pub use self::validators::Validators;
use super::digest::Digest;
use super::limits::{self};
use super::manifest::{self, Descriptor, Manifest};
use super::reference::{DOCKER_HUB, Remote};
use super::store::{Blob, Store, Stream};
use super::{ImageError, PullOptions};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

const REQUESTS_AT_ONCE: usize = 6;
/// For one request: the registry, and the hosts that it redirects to.
const CHALLENGERS: usize = 3;
/// A registry that drips bytes is never silent, so the whole pull gets this many time-outs.
const TIMEOUTS_IN_A_PULL: u32 = 15;

pub fn connect<T>(
    remote: &Remote,
    options: &PullOptions,
    read: impl FnOnce(&dyn Store) -> Result<T, ImageError>,
) -> Result<T, ImageError> {
    let host = if remote.registry == DOCKER_HUB {
        "registry-1.docker.io"
    } else {
        &remote.registry
    };
    let base = |scheme| {
        Url::parse(&format!("{scheme}://{host}/v2/{}/", remote.repository))
            .map_err(|error| ImageError::new(format_args!("`{host}` is not a host: {error}")))
    };
    let (plain, secure) = (base("http")?, base("https")?);
    let is_loopback = http::is_loopback(&plain);
    with_runtime(|runtime| {
        read(&Registry {
            remote,
            options,
            runtime,
            started: Cell::new(Instant::now()),
            http: Http::new(options)?,
            login: Login::new(remote.clone(), options),
            base: RefCell::new(if options.use_http || is_loopback {
                plain.clone()
            } else {
                secure.clone()
            }),
            untried: RefCell::new(if is_loopback && !options.use_http {
                vec![plain, secure]
            } else {
                Vec::new()
            }),
            authorizations: RefCell::default(),
        })
    })
}

fn with_runtime<T>(work: impl FnOnce(&Runtime) -> Result<T, ImageError>) -> Result<T, ImageError> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(ImageError::new)?;
    let result = work(&runtime);
    // Dropping it would wait for a name look-up that has stalled.
    runtime.shutdown_background();
    result
}

struct Registry<'a> {
    remote: &'a Remote,
    options: &'a PullOptions,
    runtime: &'a Runtime,
    started: Cell<Instant>,
    http: Http<'a>,
    login: Login<'a>,
    /// The repository's URL.
    base: RefCell<Url>,
    /// A loopback registry is asked over HTTP first. If that seems wrong, then with TLS, and if that is
    /// wrong too, over HTTP for good. The next URL is the last here.
    untried: RefCell<Vec<Url>>,
    authorizations: RefCell<Authorizations>,
}

impl Registry<'_> {
    fn run<T>(&self, work: impl Future<Output = Result<T, ImageError>>) -> Result<T, ImageError> {
        let allowed = self.options.timeout * TIMEOUTS_IN_A_PULL;
        let finished = self
            .runtime
            .block_on(async { timeout_at(self.started.get() + allowed, work).await });
        finished.unwrap_or_else(|_| Err(failure::too_slow(&self.remote.registry, allowed)))
    }

    /// Gets a path of the repository, logging in if the registry asks.
    async fn get(
        &self,
        path: &str,
        limit: u64,
        spool: Option<&File>,
        progress: &ProgressBar,
    ) -> Result<Reply, ImageError> {
        let mut answered = Vec::new();
        loop {
            let url = self.base.borrow().join(path).map_err(ImageError::new)?;
            let request = Request {
                accept: if path.starts_with("manifests/") {
                    manifest::MEDIA_TYPES
                } else {
                    "*/*"
                },
                authorizations: self.authorizations.borrow().clone(),
                is_verified_by_digest: path.contains(':'),
                is_probe: !self.untried.borrow().is_empty(),
                spool,
                ..Request::new(url, limit, progress)
            };
            let outcome = self.http.send(&request).await;
            let mut untried = self.untried.take();
            if let Some(next) = untried.pop().filter(|_| is_wrong_scheme(&outcome)) {
                self.base.replace(next);
                self.untried.replace(untried);
                continue;
            }
            let reply = outcome.map_err(|failure| failure.error)?;
            let origin = reply.url.origin();
            let is_registry = origin == request.url.origin();
            let is_challenge = reply.status == StatusCode::UNAUTHORIZED
                && (is_registry || reply.headers.contains_key(WWW_AUTHENTICATE));
            if !is_challenge || answered.contains(&origin) || answered.len() == CHALLENGERS {
                return Ok(reply);
            }
            // Another host, reached by a redirect, has no right to this registry's password.
            let login = if is_registry {
                &self.login
            } else {
                &self.login.redirected_to(&reply.url)
            };
            let authorization = login.answer(&self.http, &reply).await?;
            self.authorizations
                .borrow_mut()
                .insert(origin.clone(), authorization);
            answered.push(origin);
        }
    }

    fn refusal(&self, reply: &Reply, missing: impl FnOnce() -> ImageError) -> ImageError {
        let is_registry = reply.url.origin() == self.base.borrow().origin();
        match reply.status {
            StatusCode::NOT_FOUND | StatusCode::GONE => missing(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if is_registry => self.login.denied(),
            _ => failure::status(reply, self.authorizations.borrow().is_empty()),
        }
    }

    async fn get_manifest(&self, name: &str) -> Result<Reply, ImageError> {
        let reply = self
            .get(
                &format!("manifests/{name}"),
                IMAGE_MANIFEST_BYTES,
                None,
                &ProgressBar::hidden(),
            )
            .await?;
        if !reply.status.is_success() {
            return Err(self.refusal(&reply, || failure::no_manifest(&reply, self.remote, name)));
        }
        if reply.is_too_large {
            return Err(limits::past("the manifest", IMAGE_MANIFEST_BYTES));
        }
        Ok(reply)
    }

    async fn get_blob(
        &self,
        blob: &Blob<'_>,
        spool: Option<&File>,
        progress: &ProgressBar,
    ) -> Result<Vec<u8>, ImageError> {
        let descriptor = blob.descriptor;
        let reply = self
            .get(
                &format!("blobs/{}", descriptor.digest),
                descriptor.size,
                spool,
                progress,
            )
            .await?;
        if !reply.status.is_success() {
            return Err(self.refusal(&reply, || failure::no_blob(blob)));
        }
        if reply.is_too_large {
            return Err(descriptor.wrong_size(&blob.what));
        }
        Ok(reply.body)
    }

    fn progress_bar(&self, bytes: u64) -> ProgressBar {
        let style =
            ProgressStyle::with_template("pulling {wide_msg} [{bar:24}] {bytes}/{total_bytes}");
        match style {
            Ok(style) if self.options.progress => ProgressBar::new(bytes)
                .with_style(style.progress_chars("=> "))
                .with_message(self.remote.repository.clone())
                .with_finish(ProgressFinish::AndClear),
            _ => ProgressBar::hidden(),
        }
    }
}

/// Go and nginx answer plain HTTP on a TLS port with 400. Other servers hang up, or send a TLS alert.
fn is_wrong_scheme(outcome: &Result<Reply, Failure>) -> bool {
    match outcome {
        Ok(reply) => reply.status == StatusCode::BAD_REQUEST && reply.url.scheme() == "http",
        Err(failure) => failure.is_wrong_scheme,
    }
}

impl Store for Registry<'_> {
    fn root(&self) -> Result<(Manifest, Digest), ImageError> {
        let name = self
            .remote
            .digest
            .as_ref()
            .map_or_else(|| self.remote.tag.clone(), Digest::to_string);
        let reply = self.run(self.get_manifest(&name))?;
        // Parsed first: schema 1 has digests of its own kind, and is better called old than corrupt.
        let manifest = Manifest::parse(&reply.body)?;
        let stated = self
            .remote
            .digest
            .clone()
            .or_else(|| Digest::parse(reply.header("docker-content-digest")?));
        match stated {
            Some(digest) => digest
                .verify(&reply.body, "the manifest")
                .map(|()| (manifest, digest)),
            None => Ok((manifest, Digest::of(&reply.body))),
        }
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        Ok(self
            .run(self.get_manifest(&descriptor.digest.to_string()))?
            .body)
    }

    fn blobs(&self, wanted: &[Blob<'_>]) -> Result<Vec<Vec<u8>>, ImageError> {
        let progress = self.progress_bar(wanted.iter().map(|blob| blob.descriptor.size).sum());
        let downloads = stream::iter(wanted).map(|blob| self.get_blob(blob, None, &progress));
        self.run(downloads.buffered(REQUESTS_AT_ONCE).try_collect())
    }

    fn open(&self, blob: &Blob<'_>) -> Result<Box<dyn Stream>, ImageError> {
        let spool = tempfile::tempfile().map_err(http::no_spool)?;
        // A large layer takes long to fetch and to unpack, so each has the time of a whole pull.
        self.started.set(Instant::now());
        self.run(self.get_blob(blob, Some(&spool), &self.progress_bar(blob.descriptor.size)))?;
        Ok(Box::new(spool))
    }
}
