//! Plain files over HTTP, with the certificates, proxies and retries of a pull. No login is ever sent.

use std::cell::OnceCell;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use tokio::time::{Instant, timeout_at};

use super::http::{Http, Reply, Request};
use super::validators::Validators;
use super::{REQUESTS_AT_ONCE, TIMEOUTS_IN_A_PULL, failure, with_runtime};
use crate::image::{ImageError, PullOptions, limits};

pub struct FileRequest<'a> {
    pub url: &'a Url,
    /// Whether the caller verifies the file by a digest, so that it may come over plain HTTP.
    pub is_pinned: bool,
    /// Those of the caller's copy, if the server need not send that again.
    pub validators: Option<&'a Validators>,
}

pub enum Download {
    File {
        body: Vec<u8>,
        validators: Validators,
        served: Served,
    },
    /// The copy whose validators were sent is still the current file.
    NotModified(Served),
    /// The server has no such file: status 404 or 410.
    Missing,
}

/// How a file was served, which says how long a copy of it may be used.
pub struct Served {
    pub headers: HeaderMap,
    pub was_redirected: bool,
}

/// Gets files of one server, each of at most `limit` bytes and all within the time of one pull.
/// The results are in the order of the requests.
pub fn download(
    files: &[FileRequest<'_>],
    limit: u64,
    options: &PullOptions,
) -> Vec<Result<Download, ImageError>> {
    if files.is_empty() {
        return Vec::new();
    }
    let results = with_runtime(|runtime| {
        let downloader = Downloader {
            http: Http::new(options)?,
            limit,
            started: Instant::now(),
            time_allowed: options.timeout * TIMEOUTS_IN_A_PULL,
            outage: OnceCell::new(),
        };
        let downloads = stream::iter(files).map(|file| downloader.get(file));
        Ok(runtime.block_on(downloads.buffered(REQUESTS_AT_ONCE).collect()))
    });
    results.unwrap_or_else(|error| files.iter().map(|_| Err(error.clone())).collect())
}

struct Downloader<'a> {
    http: Http<'a>,
    limit: u64,
    started: Instant,
    time_allowed: Duration,
    /// The first request that got no answer. The files after it fail with the same error, since a server
    /// that is down would otherwise cost a time-out for each.
    outage: OnceCell<ImageError>,
}

impl Downloader<'_> {
    async fn get(&self, file: &FileRequest<'_>) -> Result<Download, ImageError> {
        if let Some(error) = self.outage.get() {
            return Err(error.clone());
        }
        let progress = ProgressBar::hidden();
        let request = Request {
            is_verified_by_digest: file.is_pinned,
            validators: file.validators,
            ..Request::new(file.url.clone(), self.limit, &progress)
        };
        let error =
            match timeout_at(self.started + self.time_allowed, self.http.send(&request)).await {
                Ok(Ok(reply)) => return self.interpret(file, reply),
                Ok(Err(failure)) => failure.error,
                Err(_) => failure::too_slow(&failure::host(file.url), self.time_allowed),
            };
        self.outage.get_or_init(|| error.clone());
        Err(error)
    }

    fn interpret(&self, file: &FileRequest<'_>, reply: Reply) -> Result<Download, ImageError> {
        let was_conditional = file
            .validators
            .is_some_and(|it| !it.conditions_for(&reply.url).is_empty());
        let served = Served {
            headers: reply.headers.clone(),
            was_redirected: reply.url != *file.url,
        };
        match reply.status {
            StatusCode::OK if reply.is_too_large => Err(limits::past("it", self.limit)),
            StatusCode::OK => Ok(Download::File {
                validators: Validators::of(&reply),
                body: reply.body,
                served,
            }),
            StatusCode::NOT_MODIFIED if was_conditional => Ok(Download::NotModified(served)),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(Download::Missing),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(failure::status(&reply, false)
                .with_help(
                    "crdvet sends no login to a URL; download it yourself, and name the copy",
                )),
            _ => Err(failure::status(&reply, false).with_help("check the URL, or try again later")),
        }
    }
}
