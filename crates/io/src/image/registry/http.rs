//! One HTTP exchange, with its redirects and retries, and a bound on every body.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response, StatusCode, Url, redirect};
use url::Origin;

use super::failure;
use super::tls::Trust;
use super::validators::Validators;
use crate::image::error::reason;
use crate::image::{ImageError, PullOptions};

const REDIRECTS: usize = 10;
/// The pauses between attempts, unless the server names its own.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_millis(600),
    Duration::from_millis(1800),
];
/// A server that asks for more patience than this is not tried again.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const ERROR_BODY_BYTES: u64 = 64 << 10;

/// Each goes to its own origin and to no other.
pub type Authorizations = HashMap<Origin, HeaderValue>;

pub struct Request<'a> {
    pub url: Url,
    pub accept: &'static str,
    pub authorizations: Authorizations,
    /// Makes it a POST. It goes to the origin of `url` and to no other.
    pub form: Option<String>,
    /// Makes it conditional, at the step of the redirects that the validators came from.
    pub validators: Option<&'a Validators>,
    /// Whether the answer can safely come over plain HTTP.
    pub is_verified_by_digest: bool,
    /// Whether the caller has another scheme to try, which beats trying this one again.
    pub is_probe: bool,
    pub limit: u64,
    /// Gets the body of a success, which the reply then lacks.
    pub spool: Option<&'a File>,
    pub progress: &'a ProgressBar,
}

impl<'a> Request<'a> {
    pub fn new(url: Url, limit: u64, progress: &'a ProgressBar) -> Self {
        Self {
            url,
            accept: "*/*",
            authorizations: Authorizations::new(),
            form: None,
            validators: None,
            is_verified_by_digest: false,
            is_probe: false,
            limit,
            spool: None,
            progress,
        }
    }
}

pub struct Reply {
    /// Where the redirects ended. It may be signed, so messages name only its host.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub is_too_large: bool,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// `Retry-After` is a number of seconds, or a date by the server's own clock.
    fn retry_after(&self) -> Option<Duration> {
        if let Ok(seconds) = self.header("retry-after")?.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let now = date_header(&self.headers, "date").unwrap_or_else(Timestamp::now);
        date_header(&self.headers, "retry-after")?
            .duration_since(now)
            .try_into()
            .ok()
    }
}

/// Reads a header that holds a date. None if it is absent or malformed.
pub fn date_header(headers: &HeaderMap, name: &str) -> Option<Timestamp> {
    let text = headers.get(name)?.to_str().ok()?;
    DateTimeParser::new().parse_timestamp(text).ok()
}

pub struct Failure {
    pub error: ImageError,
    /// The connection was made and then broke.
    pub is_transient: bool,
    /// The server may speak TLS where we did not, or the reverse.
    pub is_wrong_scheme: bool,
}

impl From<ImageError> for Failure {
    fn from(error: ImageError) -> Self {
        Self {
            error,
            is_transient: false,
            is_wrong_scheme: false,
        }
    }
}

pub struct Http<'a> {
    options: &'a PullOptions,
    trust: Trust,
    /// One for each origin, since each has its own certificates and proxy.
    clients: RefCell<HashMap<String, Connection>>,
}

#[derive(Clone)]
struct Connection {
    client: Client,
    /// The system's roots are slow to load, so they wait until the user's own have failed.
    has_only_own_roots: bool,
}

impl<'a> Http<'a> {
    pub fn new(options: &'a PullOptions) -> Result<Self, ImageError> {
        Ok(Self {
            options,
            trust: Trust::new(options)?,
            clients: RefCell::default(),
        })
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        for pause in PAUSES {
            let outcome = self.follow(request).await;
            let pause = match &outcome {
                Ok(reply) if is_transient(reply.status) => {
                    Some(reply.retry_after().unwrap_or(pause))
                }
                Err(failure) if failure.is_wrong_scheme && request.is_probe => None,
                Err(failure) if failure.is_transient => Some(pause),
                _ => None,
            };
            match pause.filter(|pause| *pause <= LONGEST_PAUSE) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return outcome,
            }
        }
        self.follow(request).await
    }

    async fn follow(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let mut url = request.url.clone();
        for _ in 0..=REDIRECTS {
            let response = self.exchange(request, &url).await?;
            let location = response
                .headers()
                .get(LOCATION)
                .filter(|_| response.status().is_redirection());
            // A 304 is in the range of the redirects, but it is a final answer.
            let location = location.filter(|_| response.status() != StatusCode::NOT_MODIFIED);
            let Some(location) = location else {
                return self.read(request, url, response).await;
            };
            let next = location
                .to_str()
                .ok()
                .and_then(|location| url.join(location).ok());
            let next = next.ok_or_else(|| failure::at(&url, "sent a redirect that is no URL"))?;
            check_referral(&url, &next, request.is_verified_by_digest)?;
            url = next;
        }
        Err(failure::at(
            &request.url,
            format_args!("redirected more than {REDIRECTS} times"),
        )
        .into())
    }

    async fn exchange(&self, request: &Request<'_>, url: &Url) -> Result<Response, Failure> {
        let is_first_origin = url.origin() == request.url.origin();
        let mut connection = self.connection(url, true)?;
        loop {
            let mut builder = match request.form.as_ref().filter(|_| is_first_origin) {
                Some(form) => {
                    let builder = connection.client.post(url.clone()).body(form.clone());
                    builder.header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                }
                None => connection.client.get(url.clone()),
            };
            if let Some(authorization) = request.authorizations.get(&url.origin()) {
                builder = builder.header(AUTHORIZATION, authorization);
            }
            if let Some(validators) = request.validators {
                builder = builder.headers(validators.conditions_for(url));
            }
            let error = match builder.header(ACCEPT, request.accept).send().await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let is_worth_system_roots =
                connection.has_only_own_roots && failure::is_unknown_issuer(&error);
            match is_worth_system_roots.then(|| self.connection(url, false)) {
                Some(Ok(with_system_roots)) => connection = with_system_roots,
                _ => return Err(failure::transport(url, &error, self.options.timeout)),
            }
        }
    }

    async fn read(
        &self,
        request: &Request<'_>,
        url: Url,
        mut response: Response,
    ) -> Result<Reply, Failure> {
        let status = response.status();
        let limit = if status.is_success() {
            request.limit
        } else {
            ERROR_BODY_BYTES
        };
        let length = response.content_length().unwrap_or(0);
        let mut is_too_large = length > limit;
        let mut spool = request.spool.filter(|_| status.is_success());
        // An earlier attempt may have written a part.
        spool
            .iter_mut()
            .try_for_each(|file| file.set_len(0).and_then(|()| file.rewind()))
            .map_err(no_spool)?;
        let room = if is_too_large || spool.is_some() {
            0
        } else {
            usize::try_from(length).unwrap_or(0)
        };
        let (mut body, mut received) = (Vec::with_capacity(room), 0);
        while !is_too_large {
            let chunk = response
                .chunk()
                .await
                .map_err(|error| failure::transport(&url, &error, self.options.timeout));
            let Some(chunk) = chunk? else { break };
            received += chunk.len() as u64;
            is_too_large = received > limit;
            if !is_too_large {
                match &mut spool {
                    Some(file) => file.write_all(&chunk).map_err(no_spool)?,
                    None => body.extend_from_slice(&chunk),
                }
                request.progress.inc(if status.is_success() {
                    chunk.len() as u64
                } else {
                    0
                });
            }
        }
        Ok(Reply {
            url,
            status,
            headers: std::mem::take(response.headers_mut()),
            body,
            is_too_large,
        })
    }

    fn connection(&self, url: &Url, own_roots_will_do: bool) -> Result<Connection, ImageError> {
        let origin = url.origin().ascii_serialization();
        let known = self.clients.borrow().get(&origin).cloned();
        if let Some(connection) =
            known.filter(|known| own_roots_will_do || !known.has_only_own_roots)
        {
            return Ok(connection);
        }
        let mut builder = Client::builder()
            .user_agent(concat!("crdvet/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(self.options.timeout)
            .read_timeout(self.options.timeout);
        if is_loopback(url) {
            // Pinned, so that no resolver or proxy can take a password sent over HTTP elsewhere.
            let addresses = [
                (Ipv4Addr::LOCALHOST, 0).into(),
                (Ipv6Addr::LOCALHOST, 0).into(),
            ];
            builder = builder
                .no_proxy()
                .resolve_to_addrs(url.domain().unwrap_or("localhost"), &addresses);
        }
        let (builder, has_only_own_roots) =
            self.trust.configure(builder, url, own_roots_will_do)?;
        let client = builder
            .build()
            .map_err(|error| failure::no_client(&error))?;
        let connection = Connection {
            client,
            has_only_own_roots,
        };
        self.clients.borrow_mut().insert(origin, connection.clone());
        Ok(connection)
    }
}

pub fn no_spool(error: io::Error) -> ImageError {
    ImageError::new(format_args!(
        "cannot keep a layer in a temporary file: {}",
        reason(&error)
    ))
    .with_help("set `TMPDIR` to a folder with room for the image's largest layer")
}

fn is_transient(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}

fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?
        .trim_matches(['[', ']'])
        .parse()
        .ok()
        .map(|address: IpAddr| address.to_canonical())
}

pub fn is_loopback(url: &Url) -> bool {
    url.domain()
        .is_some_and(|name| name == "localhost" || name.ends_with(".localhost"))
        || address(url).is_some_and(|address| address.is_loopback())
}

/// Whether a server at `from` may send us on to `to`, by a redirect or as its token service.
pub fn check_referral(from: &Url, to: &Url, may_be_plain: bool) -> Result<(), ImageError> {
    let is_private = |url: &Url| match address(url) {
        Some(IpAddr::V4(address)) if address.is_link_local() || address.is_unspecified() => true,
        Some(IpAddr::V6(address))
            if address.is_unicast_link_local() || address.is_unspecified() =>
        {
            true
        }
        _ => is_loopback(url),
    };
    let reject = |place: &str| {
        Err(failure::at(
            from,
            format_args!("referred to {place}, which is not followed"),
        ))
    };
    match (from.scheme(), to.scheme()) {
        _ if is_private(to) && !is_private(from) => reject("a loopback or link-local address"),
        ("https", "http") if !may_be_plain => reject("a URL without TLS"),
        (_, "http" | "https") => Ok(()),
        _ => reject("a URL that is not HTTP"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    #[test]
    fn knows_loopback_hosts() {
        for host in ["localhost:5000", "k3d.localhost", "127.8.0.1", "[::1]:5000"] {
            assert!(is_loopback(&url(&format!("http://{host}"))), "{host}");
        }
        for host in [
            "localhost.example",
            "notlocalhost",
            "127.0.0.1.example",
            "192.0.2.1",
        ] {
            assert!(!is_loopback(&url(&format!("http://{host}"))), "{host}");
        }
    }

    #[test]
    fn a_referral_keeps_tls_and_stays_off_this_machine() {
        let allowed = |to: &str, plain| {
            check_referral(&url("https://registry.example"), &url(to), plain).is_ok()
        };
        assert!(allowed("https://cdn.example/a", false));
        assert!(allowed("http://cdn.example/a", true));
        assert!(!allowed("http://cdn.example/a", false));
        for to in [
            "https://localhost/a",
            "http://[::ffff:127.0.0.1]/a",
            "http://[fe80::1]/a",
            "file:///a",
        ] {
            assert!(!allowed(to, true), "{to}");
        }
    }
}
