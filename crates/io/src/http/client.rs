//! Sends a request: follows its redirects, retries it, and reads its body up to a limit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{Seek, Write};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION};
use reqwest::{ClientBuilder, RequestBuilder, StatusCode, Url, redirect};

use super::error::is_unknown_issuer;
use super::runtime::Runtime;
use super::tls::{Roots, TlsSettings};
use super::{HttpError, Options, Request, Response, check_referral, is_loopback};

const MAX_REDIRECTS: usize = 10;
/// The pause before each retry, unless the server names its own.
const RETRY_PAUSES: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_millis(600),
    Duration::from_millis(1800),
];
/// A server that asks for a longer pause than this is not tried again.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(10);
const MAX_ERROR_BODY_BYTES: u64 = 64 << 10;

pub struct Client {
    timeout: Duration,
    tls: TlsSettings,
    /// Each origin gets a `reqwest` client of its own, since each has its own certificates and
    /// proxy.
    origins: RefCell<HashMap<String, OriginClient>>,
    /// This is the last field, so that the connections are dropped before it.
    runtime: Runtime,
}

#[derive(Clone)]
struct OriginClient {
    client: reqwest::Client,
    roots: Roots,
}

impl Client {
    pub fn new(options: &Options) -> Result<Self, HttpError> {
        Ok(Self {
            timeout: options.timeout,
            runtime: Runtime::new().map_err(HttpError::new)?,
            tls: TlsSettings::new(options)?,
            origins: RefCell::default(),
        })
    }

    /// Runs a future that calls [`Self::send`], and waits for its result.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Sends the request, and tries again after a failure that may pass.
    ///
    /// A response with any status is `Ok`. An error means that no complete response arrived.
    pub async fn send(&self, request: &Request<'_>) -> Result<Response, HttpError> {
        for default_pause in RETRY_PAUSES {
            let result = self.follow_redirects(request).await;
            let pause = match &result {
                Ok(response) if is_worth_retrying(response.status) => {
                    response.retry_after().unwrap_or(default_pause)
                }
                Err(error) if error.suggests_wrong_scheme && request.has_other_scheme_to_try => {
                    return result;
                }
                Err(error) if error.is_worth_retrying => default_pause,
                _ => return result,
            };
            if pause > MAX_RETRY_PAUSE {
                return result;
            }
            tokio::time::sleep(pause).await;
        }
        self.follow_redirects(request).await
    }

    async fn follow_redirects(&self, request: &Request<'_>) -> Result<Response, HttpError> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_to(request, &url).await?;
            let Some(location) = redirect_location(&response) else {
                return self.read_body(request, url, response).await;
            };
            let Some(next_url) = resolve_location(&url, location) else {
                return Err(HttpError::about_host(
                    &url,
                    "sent a redirect that is no URL",
                ));
            };
            check_referral(&url, &next_url, request.is_verified_by_digest)?;
            url = next_url;
        }
        Err(HttpError::about_host(
            &request.url,
            format!("redirected more than {MAX_REDIRECTS} times"),
        ))
    }

    /// Sends the request to one URL on its chain of redirects, and waits for the headers.
    async fn send_to(
        &self,
        request: &Request<'_>,
        url: &Url,
    ) -> Result<reqwest::Response, HttpError> {
        // The system's roots are slow to load, so the user's own are tried first.
        let origin = self.client_for(url, Roots::Custom)?;
        let mut result = build_request(&origin.client, request, url).send().await;
        if origin.roots == Roots::Custom
            && result.as_ref().is_err_and(is_unknown_issuer)
            && let Ok(origin) = self.client_for(url, Roots::System)
        {
            result = build_request(&origin.client, request, url).send().await;
        }
        result.map_err(|error| HttpError::from_transport(url, &error, self.timeout))
    }

    async fn read_body(
        &self,
        request: &Request<'_>,
        url: Url,
        mut incoming: reqwest::Response,
    ) -> Result<Response, HttpError> {
        let status = incoming.status();
        let mut max_bytes = MAX_ERROR_BODY_BYTES;
        let mut body_file = None;
        let mut progress = None;
        if status.is_success() {
            max_bytes = request.max_body_bytes;
            body_file = request.body_file;
            progress = request.progress;
        }

        let declared_bytes = incoming.content_length().unwrap_or(0);
        let mut response = Response {
            url,
            status,
            headers: std::mem::take(incoming.headers_mut()),
            body: Vec::new(),
            is_too_large: declared_bytes > max_bytes,
        };
        if response.is_too_large {
            return Ok(response);
        }
        if let Some(file) = &mut body_file {
            // An earlier attempt may have written a part of the body.
            file.set_len(0).map_err(HttpError::from_body_file)?;
            file.rewind().map_err(HttpError::from_body_file)?;
        } else {
            response
                .body
                .reserve_exact(usize::try_from(declared_bytes).unwrap_or(0));
        }

        let mut received_bytes = 0;
        loop {
            let chunk = match incoming.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok(response),
                Err(error) => {
                    return Err(HttpError::from_transport(
                        &response.url,
                        &error,
                        self.timeout,
                    ));
                }
            };
            received_bytes += chunk.len() as u64;
            if received_bytes > max_bytes {
                response.is_too_large = true;
                return Ok(response);
            }
            match &mut body_file {
                Some(file) => file.write_all(&chunk).map_err(HttpError::from_body_file)?,
                None => response.body.extend_from_slice(&chunk),
            }
            if let Some(progress) = progress {
                progress.inc(chunk.len() as u64);
            }
        }
    }

    /// Returns the client for the URL's origin, and builds it on first use.
    ///
    /// An origin that has once needed the system's roots keeps them.
    fn client_for(&self, url: &Url, preferred_roots: Roots) -> Result<OriginClient, HttpError> {
        let origin = url.origin().ascii_serialization();
        if let Some(known) = self.origins.borrow().get(&origin)
            && (known.roots == preferred_roots || known.roots == Roots::System)
        {
            return Ok(known.clone());
        }
        let (builder, roots) =
            self.tls
                .configure(self.client_builder(url), url, preferred_roots)?;
        let client = builder
            .build()
            .map_err(|error| HttpError::from_setup(&error))?;
        let built = OriginClient { client, roots };
        self.origins.borrow_mut().insert(origin, built.clone());
        Ok(built)
    }

    fn client_builder(&self, url: &Url) -> ClientBuilder {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("crdvet/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(self.timeout)
            .read_timeout(self.timeout);
        if !is_loopback(url) {
            return builder;
        }
        // A loopback host may be sent a password over plain HTTP. Its addresses are fixed here, so
        // that no resolver or proxy can take that password to another machine.
        let addresses = [
            (Ipv4Addr::LOCALHOST, 0).into(),
            (Ipv6Addr::LOCALHOST, 0).into(),
        ];
        builder
            .no_proxy()
            .resolve_to_addrs(url.domain().unwrap_or("localhost"), &addresses)
    }
}

/// Builds the request for `url`, with only those secrets and conditions that belong to that URL.
fn build_request(client: &reqwest::Client, request: &Request<'_>, url: &Url) -> RequestBuilder {
    let mut builder = match &request.form {
        Some(form) if url.origin() == request.url.origin() => client
            .post(url.clone())
            .body(form.clone())
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded"),
        _ => client.get(url.clone()),
    };
    if let Some(authorization) = request.authorizations.get(&url.origin()) {
        builder = builder.header(AUTHORIZATION, authorization);
    }
    if let Some(validators) = request.validators {
        builder = builder.headers(validators.conditions_for(url));
    }
    builder.header(ACCEPT, request.accept)
}

/// Returns the `Location` header if the response is a redirect.
fn redirect_location(response: &reqwest::Response) -> Option<&HeaderValue> {
    // 304 is in the range of the redirects, but it is a final answer.
    if !response.status().is_redirection() || response.status() == StatusCode::NOT_MODIFIED {
        return None;
    }
    response.headers().get(LOCATION)
}

fn resolve_location(base: &Url, location: &HeaderValue) -> Option<Url> {
    base.join(location.to_str().ok()?).ok()
}

fn is_worth_retrying(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}
