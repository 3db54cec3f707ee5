//! Downloads plain files. No login is ever sent.

use std::cell::OnceCell;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use tokio::time::{Instant, timeout_at};

use super::{
    CONCURRENT_REQUESTS, Client, HttpError, Options, Request, Response, Validators, host_and_port,
};
use crate::size::larger_than_limit;

pub struct FileRequest<'a> {
    pub url: &'a Url,
    /// Whether the caller verifies the file by a digest, so that it may come over plain HTTP.
    pub is_pinned: bool,
    /// The validators of the caller's copy, so that the server need not send the same file again.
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

/// Gets files from one server, and returns a result for each request in order.
///
/// Each file may have at most `max_bytes`, and all must arrive within [`Options::total_time`].
pub fn download(
    files: &[FileRequest<'_>],
    max_bytes: u64,
    options: &Options,
) -> Vec<Result<Download, HttpError>> {
    if files.is_empty() {
        return Vec::new();
    }
    let client = match Client::new(options) {
        Ok(client) => client,
        Err(error) => return files.iter().map(|_| Err(error.clone())).collect(),
    };
    let batch = DownloadBatch {
        client: &client,
        max_bytes,
        started: Instant::now(),
        total_time: options.total_time(),
        outage: OnceCell::new(),
    };
    let downloads = stream::iter(files).map(|file| batch.get(file));
    client.block_on(downloads.buffered(CONCURRENT_REQUESTS).collect())
}

struct DownloadBatch<'a> {
    client: &'a Client,
    max_bytes: u64,
    started: Instant,
    total_time: Duration,
    /// The error of the first request that got no answer. The files after it fail with the same
    /// error, since a server that is down would otherwise cost a time-out for each.
    outage: OnceCell<HttpError>,
}

impl DownloadBatch<'_> {
    async fn get(&self, file: &FileRequest<'_>) -> Result<Download, HttpError> {
        if let Some(error) = self.outage.get() {
            return Err(error.clone());
        }
        let request = Request {
            is_verified_by_digest: file.is_pinned,
            validators: file.validators,
            ..Request::new(file.url.clone(), self.max_bytes)
        };
        let deadline = self.started + self.total_time;
        let error = match timeout_at(deadline, self.client.send(&request)).await {
            Ok(Ok(response)) => return self.interpret(file, response),
            Ok(Err(error)) => error,
            Err(_elapsed) => HttpError::too_slow(&host_and_port(file.url), self.total_time),
        };
        self.outage.get_or_init(|| error.clone());
        Err(error)
    }

    fn interpret(&self, file: &FileRequest<'_>, response: Response) -> Result<Download, HttpError> {
        let was_conditional = match file.validators {
            Some(validators) => !validators.conditions_for(&response.url).is_empty(),
            None => false,
        };
        let served = Served {
            headers: response.headers.clone(),
            was_redirected: response.url != *file.url,
        };
        let help = match response.status {
            StatusCode::OK if response.is_too_large => {
                return Err(HttpError::new(larger_than_limit("it", self.max_bytes)));
            }
            StatusCode::OK => {
                return Ok(Download::File {
                    validators: Validators::of(&response),
                    body: response.body,
                    served,
                });
            }
            StatusCode::NOT_MODIFIED if was_conditional => {
                return Ok(Download::NotModified(served));
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(Download::Missing),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "crdvet sends no login to a URL; download it yourself, and name the copy"
            }
            _ => "check the URL, or try again later",
        };
        // The URL's query may be a token, which the server's message could repeat.
        let may_quote_server = false;
        Err(HttpError::from_status(&response, may_quote_server).with_help(help))
    }
}
