//! The HTTP client that pulls from registries and downloads files.
//!
//! [`Client::send`] follows redirects, retries, and bounds the size of every body. [`download`]
//! uses it to get plain files. Every error is already worded for the user.

mod client;
mod download;
mod error;
mod hosts;
mod message;
mod runtime;
mod tls;
mod validators;

use std::path::PathBuf;
use std::time::Duration;

pub use client::Client;
pub use download::{Download, FileRequest, Served, download};
pub use error::HttpError;
pub use hosts::{check_referral, host_and_port, is_loopback};
pub use message::{Authorizations, Request, Response, date_header};
pub use validators::Validators;

/// How many requests are sent to one server at the same time.
pub const CONCURRENT_REQUESTS: usize = 6;

#[derive(Clone, Debug)]
pub struct Options {
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// A PEM file of certificate authorities to trust besides the system's.
    pub root_ca: Option<PathBuf>,
    pub skip_tls_verify: bool,
}

impl Options {
    /// Returns the time that a whole pull or batch of downloads may take.
    ///
    /// A server that sends a byte now and then is never silent, so `timeout` alone would not end
    /// it.
    pub fn total_time(&self) -> Duration {
        const TIMEOUTS: u32 = 15;
        self.timeout * TIMEOUTS
    }
}
