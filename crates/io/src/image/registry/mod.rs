//! Pulls from a registry, by the OCI distribution protocol.
//!
//! This does not use the `oci-client` crate. That reads manifests, tokens and error bodies without
//! a bound, loads the system's roots even for plain HTTP, and sends a password to any token service
//! that a registry names.

mod auth;
mod challenge;
mod credentials;
mod endpoint;

use std::cell::{Cell, RefCell};
use std::fs::File;

use crdvet_base::image::{Digest, ImageError, ImageErrorKind, RegistryReference};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::StatusCode;
use reqwest::header::WWW_AUTHENTICATE;
use tokio::time::{Instant, timeout_at};

use self::auth::Authenticator;
use self::endpoint::Endpoint;
use super::PullOptions;
use super::limits::too_large;
use super::manifest::{self, Descriptor, Manifest};
use super::store::{Blob, BlobReader, ImageStore, RootManifest};
use crate::http::{self, Authorizations, CONCURRENT_REQUESTS, HttpError, Request, Response};

/// How many hosts may ask for a login during one request: the registry, and those it redirects to.
const MAX_CHALLENGES: usize = 3;

/// One repository in a registry.
pub struct Registry<'a> {
    reference: &'a RegistryReference,
    options: &'a PullOptions,
    endpoint: Endpoint,
    client: http::Client,
    authenticator: Authenticator<'a>,
    /// The answers to the challenges so far. Later requests send them at once.
    authorizations: RefCell<Authorizations>,
    /// When the time that the pull may take began.
    started: Cell<Instant>,
}

impl<'a> Registry<'a> {
    /// Prepares a pull. No request is sent yet.
    pub fn new(
        reference: &'a RegistryReference,
        options: &'a PullOptions,
    ) -> Result<Self, ImageError> {
        Ok(Self {
            reference,
            options,
            endpoint: Endpoint::new(reference, options.use_http)?,
            client: http::Client::new(&options.http())?,
            authenticator: Authenticator::new(reference.clone(), options),
            authorizations: RefCell::default(),
            started: Cell::new(Instant::now()),
        })
    }

    /// Waits for `work`, and fails if the pull runs out of time first.
    fn wait_for<T>(
        &self,
        work: impl Future<Output = Result<T, ImageError>>,
    ) -> Result<T, ImageError> {
        let total_time = self.options.http().total_time();
        let deadline = self.started.get() + total_time;
        // The timer has to be created inside the runtime, hence the `async` block.
        match self
            .client
            .block_on(async { timeout_at(deadline, work).await })
        {
            Ok(result) => result,
            Err(_elapsed) => Err(HttpError::too_slow(&self.reference.registry, total_time).into()),
        }
    }

    /// Gets a manifest by its tag or its digest.
    async fn get_manifest(&self, name: &str) -> Result<Response, ImageError> {
        let path = format!("manifests/{name}");
        let request = Request {
            accept: manifest::MEDIA_TYPES,
            is_verified_by_digest: is_digest(name),
            ..Request::new(self.endpoint.url(&path)?, IMAGE_MANIFEST_BYTES)
        };
        let response = self.send(&path, request).await?;
        if is_not_found(&response) {
            return Err(self.missing_manifest(&response, name));
        }
        self.check_status(&response)?;
        if response.is_too_large {
            return Err(too_large("the manifest", IMAGE_MANIFEST_BYTES));
        }
        Ok(response)
    }

    /// Gets a blob. If `body_file` is given, the content goes there and the result is empty.
    async fn get_blob(
        &self,
        blob: &Blob<'_>,
        body_file: Option<&File>,
        progress: &ProgressBar,
    ) -> Result<Vec<u8>, ImageError> {
        let descriptor = blob.descriptor;
        let path = format!("blobs/{}", descriptor.digest);
        let request = Request {
            is_verified_by_digest: true,
            body_file,
            progress: Some(progress),
            ..Request::new(self.endpoint.url(&path)?, descriptor.size)
        };
        let response = self.send(&path, request).await?;
        if is_not_found(&response) {
            return Err(missing_blob(blob));
        }
        self.check_status(&response)?;
        if response.is_too_large {
            return Err(descriptor.wrong_size(&blob.label));
        }
        Ok(response.body)
    }

    /// Sends a request for a path of the repository. It is sent again if the scheme turns out to be
    /// wrong, and after logging in to a host that asks for it.
    async fn send(&self, path: &str, mut request: Request<'_>) -> Result<Response, ImageError> {
        let mut answered_origins = Vec::new();
        loop {
            request.authorizations = self.authorizations.borrow().clone();
            request.has_other_scheme_to_try = self.endpoint.has_other_scheme_to_try();
            let result = self.client.send(&request).await;
            if self.endpoint.switch_scheme_if_wrong(&result) {
                request.url = self.endpoint.url(path)?;
                continue;
            }

            let response = result?;
            let origin = response.url.origin();
            let is_from_registry = origin == request.url.origin();
            let is_challenge = response.status == StatusCode::UNAUTHORIZED
                && (is_from_registry || response.headers.contains_key(WWW_AUTHENTICATE));
            if !is_challenge
                || answered_origins.contains(&origin)
                || answered_origins.len() == MAX_CHALLENGES
            {
                return Ok(response);
            }

            // Another host, reached by a redirect, has no right to this registry's password.
            let authenticator = if is_from_registry {
                &self.authenticator
            } else {
                &self.authenticator.for_redirect_target(&response.url)
            };
            let authorization = authenticator.answer(&self.client, &response).await?;
            self.authorizations
                .borrow_mut()
                .insert(origin.clone(), authorization);
            answered_origins.push(origin);
        }
    }

    /// Fails unless the response is a success.
    fn check_status(&self, response: &Response) -> Result<(), ImageError> {
        if response.status.is_success() {
            return Ok(());
        }
        let is_denied = matches!(
            response.status,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        );
        if is_denied && response.url.origin() == self.endpoint.origin() {
            return Err(self.authenticator.access_denied());
        }
        let sent_no_secret = self.authorizations.borrow().is_empty();
        Err(HttpError::from_status(response, sent_no_secret).into())
    }

    fn missing_manifest(&self, response: &Response, name: &str) -> ImageError {
        let registry = &self.reference.registry;
        let repository = &self.reference.repository;
        let message = if response.error_field("code").as_deref() == Some("NAME_UNKNOWN") {
            format!("{registry} has no repository `{repository}`")
        } else if is_digest(name) {
            format!("{registry} has no manifest {name} in `{repository}`")
        } else {
            format!("{registry} has no tag `{name}` in `{repository}`")
        };
        let help = "check the name, and that the image was pushed; \
                    for a local image, pass `-b docker` or `-b podman`";
        ImageError::new(message)
            .with_kind(ImageErrorKind::NotFound)
            .with_help(help)
    }

    fn progress_bar(&self, total_bytes: u64) -> ProgressBar {
        const TEMPLATE: &str = "pulling {wide_msg} [{bar:24}] {bytes}/{total_bytes}";
        if self.options.progress
            && let Ok(style) = ProgressStyle::with_template(TEMPLATE)
        {
            return ProgressBar::new(total_bytes)
                .with_style(style.progress_chars("=> "))
                .with_message(self.reference.repository.clone())
                .with_finish(ProgressFinish::AndClear);
        }
        ProgressBar::hidden()
    }
}

impl ImageStore for Registry<'_> {
    fn root(&self) -> Result<RootManifest, ImageError> {
        let name = match &self.reference.digest {
            Some(digest) => digest.to_string(),
            None => self.reference.tag.clone(),
        };
        let response = self.wait_for(self.get_manifest(&name))?;
        // The manifest is parsed before it is verified. Docker's schema 1 has digests of its own
        // kind, and is better reported as old than as corrupt.
        let manifest = Manifest::parse(&response.body)?;
        let stated_digest = match &self.reference.digest {
            Some(digest) => Some(digest.clone()),
            None => response
                .header("docker-content-digest")
                .and_then(Digest::parse),
        };
        let digest = match stated_digest {
            Some(digest) => {
                digest.verify(&response.body, "the manifest")?;
                digest
            }
            None => Digest::of(&response.body),
        };
        Ok(RootManifest { manifest, digest })
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        let response = self.wait_for(self.get_manifest(&descriptor.digest.to_string()))?;
        Ok(response.body)
    }

    fn read_blobs(&self, blobs: &[Blob<'_>]) -> Result<Vec<Vec<u8>>, ImageError> {
        let progress = self.progress_bar(blobs.iter().map(|blob| blob.descriptor.size).sum());
        let downloads = stream::iter(blobs).map(|blob| self.get_blob(blob, None, &progress));
        self.wait_for(downloads.buffered(CONCURRENT_REQUESTS).try_collect())
    }

    fn open_blob(&self, blob: &Blob<'_>) -> Result<Box<dyn BlobReader>, ImageError> {
        let file = tempfile::tempfile().map_err(HttpError::from_body_file)?;
        // A large layer takes long to fetch and to unpack, so each gets the time of a whole pull.
        self.started.set(Instant::now());
        let progress = self.progress_bar(blob.descriptor.size);
        self.wait_for(self.get_blob(blob, Some(&file), &progress))?;
        Ok(Box::new(file))
    }
}

/// Whether a manifest's name is a digest. A tag has no colon.
fn is_digest(name: &str) -> bool {
    name.contains(':')
}

fn is_not_found(response: &Response) -> bool {
    matches!(response.status, StatusCode::NOT_FOUND | StatusCode::GONE)
}

fn missing_blob(blob: &Blob<'_>) -> ImageError {
    let digest = blob.descriptor.digest.short();
    let mut message = format!("the registry lacks {} ({digest})", blob.label);
    if !blob.descriptor.urls.is_empty() {
        message.push_str(", and its URLs on other hosts are not followed");
    }
    ImageError::new(message).with_help("push the image again")
}
