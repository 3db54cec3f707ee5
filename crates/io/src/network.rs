//! Implements the traits through which the checks reach registries and web servers.

use std::path::Path;

use crdvet_base::failure::Failure;
use crdvet_base::image::{Image, Platform, Reference};
use crdvet_base::remote::{CatalogImage, Downloader, Fetched, Remote, SchemaReply};
use crdvet_base::source::Source;

use crate::fetch::{self, Address, Fetcher};
use crate::image::{self, PullOptions};

#[derive(Default)]
pub struct Network {
    options: fetch::Options,
}

impl Network {
    pub fn new(options: fetch::Options) -> Self {
        Self { options }
    }

    /// Makes the network for a command that only pulls images, and so needs no cache settings.
    pub fn for_pulls(pull: PullOptions) -> Self {
        Self::new(fetch::Options {
            pull,
            ..fetch::Options::default()
        })
    }
}

impl Remote for Network {
    fn pull_bundle(&self, name: &str, is_alone: bool) -> Result<Image, Failure> {
        let mut options = self.options.pull.clone();
        // Several pulls at once would draw their progress bars over each other.
        options.progress &= is_alone;
        Ok(image::pull(&Reference::parse(name)?, &options)?)
    }

    fn pull_catalog(&self, name: &str) -> Result<CatalogImage, Failure> {
        let reference = Reference::parse(name)?;
        Ok(image::pull_catalog(&reference, &self.options.pull)?)
    }

    fn platforms(&self, name: &str) -> Result<Vec<Platform>, Failure> {
        let reference = Reference::parse(name)?;
        Ok(image::platforms(&reference, &self.options.pull)?)
    }

    fn downloader(&self) -> Box<dyn Downloader + '_> {
        Box::new(CachedDownloader {
            fetcher: Fetcher::new(&self.options),
            allows_http: self.options.pull.use_http,
        })
    }
}

struct CachedDownloader<'o> {
    fetcher: Fetcher<'o>,
    allows_http: bool,
}

impl Downloader for CachedDownloader<'_> {
    fn open(
        &mut self,
        source: &dyn Source,
        path: &Path,
        check: &dyn Fn(Fetched) -> Result<(), Failure>,
    ) -> Result<Option<Fetched>, Failure> {
        self.fetcher.open(source, path, check)
    }

    fn schemas(
        &mut self,
        urls: &[String],
        check: &dyn Fn(&[u8]) -> Result<(), String>,
    ) -> Result<Vec<SchemaReply>, Failure> {
        let mut addresses = Vec::new();
        for url in urls {
            addresses.push(Address::parse(url, self.allows_http)?);
        }
        let answers = self.fetcher.schemas(&addresses, check)?;
        let mut replies = Vec::new();
        for (address, answer) in addresses.iter().zip(answers) {
            replies.push(SchemaReply {
                name: address.name(),
                answer,
            });
        }
        Ok(replies)
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.fetcher.notes)
    }
}
