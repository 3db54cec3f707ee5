//! Files at URLs, through the cache.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::cache::{Answer, Entry, Revision};
use super::freshness::{Freshness, forbids_storing};
use super::revalidate::{Lookup, Reply, Wanted};
use super::{Address, Fetcher};
use crate::http::{self, Download, FileRequest, HttpError};
use crdvet_base::failure::Failure;
use crdvet_base::image::Digest;
use crdvet_base::limits::{DOWNLOAD_BYTES, SCHEMA_BYTES};

/// A file that the server has to be asked for.
struct Pending<'a> {
    /// Its place among the addresses that the caller gave.
    position: usize,
    address: &'a Address,
    wanted: Wanted,
    copy: Option<Entry>,
}

impl Fetcher<'_> {
    /// Gets a file of manifests or an archive. A download that fails `check` is a failure, and is
    /// not cached.
    pub(super) fn file(
        &mut self,
        address: &Address,
        check: &dyn Fn(&[u8]) -> Result<(), Failure>,
    ) -> Result<Vec<u8>, Failure> {
        let wanted = wanted_as("manifests", address);
        let answer = match self.look_up(&wanted)? {
            Lookup::Cached(answer) => answer,
            Lookup::Ask(copy) => {
                let request = self.request(address, copy.as_ref());
                let mut downloads =
                    http::download(&[request], DOWNLOAD_BYTES as u64, &self.options.pull.http());
                let download = downloads.pop().unwrap_or(Ok(Download::Missing));
                let reply = read_download(address, copy.as_ref(), download)?;
                if let Reply::Changed { body, .. } = &reply {
                    check(body)?;
                    if !wanted.is_pinned {
                        self.note_how_to_pin(&wanted.name, &Digest::of(body).to_string());
                    }
                }
                self.settle(&wanted, copy, reply)?
            }
        };
        let failure = match answer {
            Answer::Found(body) => return Ok(body),
            Answer::Missing => Failure::new("the server has no such file"),
            Answer::Unusable(reason) => Failure::new(reason),
        };
        Err(address.cannot_download(failure.help("check the URL")))
    }

    /// Gets files of one server, and gives an answer for each address in order.
    ///
    /// `check` says why a body is not a JSON Schema. That is no failure here, as another location
    /// may have one.
    pub fn schemas(
        &mut self,
        addresses: &[Address],
        check: &dyn Fn(&[u8]) -> Result<(), String>,
    ) -> Result<Vec<Answer>, Failure> {
        let mut answers = BTreeMap::new();
        let mut pending = Vec::new();
        for (position, address) in addresses.iter().enumerate() {
            let wanted = wanted_as("schema", address);
            match self.look_up(&wanted)? {
                Lookup::Cached(answer) => {
                    answers.insert(position, Ok(answer));
                }
                Lookup::Ask(copy) => pending.push(Pending {
                    position,
                    address,
                    wanted,
                    copy,
                }),
            }
        }
        let requests: Vec<_> = pending
            .iter()
            .map(|file| self.request(file.address, file.copy.as_ref()))
            .collect();
        let downloads = http::download(&requests, SCHEMA_BYTES as u64, &self.options.pull.http());
        // Every reply is settled even after a failure, so that no 404 among the later ones is
        // forgotten.
        for (file, download) in pending.into_iter().zip(downloads) {
            answers.insert(file.position, self.settle_schema(file, download, check));
        }
        answers.into_values().collect()
    }

    fn settle_schema(
        &mut self,
        file: Pending<'_>,
        download: Result<Download, HttpError>,
        check: &dyn Fn(&[u8]) -> Result<(), String>,
    ) -> Result<Answer, Failure> {
        let mut reply = read_download(file.address, file.copy.as_ref(), download)?;
        if let Reply::Changed { body, .. } = &reply
            && let Err(reason) = check(body)
        {
            reply = Reply::Unusable(reason);
        }
        self.settle(&file.wanted, file.copy, reply)
    }

    fn request<'a>(&self, address: &'a Address, copy: Option<&'a Entry>) -> FileRequest<'a> {
        let validators = self
            .revision_to_confirm(copy)
            .and_then(|revision| revision.validators.as_ref());
        FileRequest {
            url: &address.url,
            is_pinned: address.pin.is_some(),
            validators,
        }
    }
}

fn wanted_as(purpose: &str, address: &Address) -> Wanted {
    let pin = address
        .pin
        .as_ref()
        .map(Digest::to_string)
        .unwrap_or_default();
    Wanted {
        key: format!("{purpose} {} {pin}", address.url),
        name: address.name(),
        server: address.url.origin().ascii_serialization(),
        is_pinned: address.pin.is_some(),
    }
}

/// Verifies the pin and reads the caching headers. The error is one that no copy may hide, such as
/// a 403.
fn read_download(
    address: &Address,
    copy: Option<&Entry>,
    download: Result<Download, HttpError>,
) -> Result<Reply, Failure> {
    match download {
        Ok(Download::File {
            body,
            validators,
            served,
        }) => {
            address
                .verify(&body)
                .map_err(|failure| address.cannot_download(failure))?;
            let freshness = Freshness::of(&served, None, Timestamp::now());
            let revision = Revision {
                freshness,
                validators: Some(validators),
                image_digest: None,
            };
            Ok(Reply::Changed {
                body,
                revision,
                may_store: !forbids_storing(&served),
            })
        }
        Ok(Download::NotModified(served)) => {
            let mut revision = copy.map_or_else(Revision::expired, |copy| copy.revision.clone());
            revision.freshness = Freshness::of(&served, Some(revision.freshness), Timestamp::now());
            Ok(Reply::Unchanged {
                revision,
                may_store: !forbids_storing(&served),
            })
        }
        Ok(Download::Missing) => Ok(Reply::Missing),
        Err(error) if error.is_unreachable => {
            Ok(Reply::Unreachable(address.cannot_download(error.into())))
        }
        Err(error) => Err(address.cannot_download(error.into())),
    }
}
