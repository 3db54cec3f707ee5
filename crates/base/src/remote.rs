//! What the checks may ask of registries, web servers and other programs.
//!
//! `crdvet-io` implements these traits, so the checks themselves open no connection and start no
//! process.

use std::collections::BTreeMap;
use std::path::Path;

use crate::failure::Failure;
use crate::image::{Image, Platform};
use crate::source::Source;

/// Registries and web servers, reached with the user's flags and logins.
pub trait Remote: Send + Sync {
    /// Pulls a bundle image. `is_alone` says that the run pulls no other image, so that a progress
    /// bar may be drawn.
    fn pull_bundle(&self, name: &str, is_alone: bool) -> Result<Image, Failure>;

    fn pull_catalog(&self, name: &str) -> Result<CatalogImage, Failure>;

    /// Lists the platforms that an image was built for.
    fn platforms(&self, name: &str) -> Result<Vec<Platform>, Failure>;

    fn downloader(&self) -> Box<dyn Downloader + '_>;
}

/// Gets files through the download cache. It knows nothing of what they hold, so the caller gives a
/// check that a download must pass before it is cached.
pub trait Downloader {
    /// Reads a URL, an image or an archive. Gives None for a plain file or folder.
    fn open(
        &mut self,
        source: &dyn Source,
        path: &Path,
        check: &dyn Fn(Fetched) -> Result<(), Failure>,
    ) -> Result<Option<Fetched>, Failure>;

    /// Asks one server for JSON Schemas, and gives a reply for each URL in order.
    ///
    /// `check` says why a body is not a schema. That is no failure here, since another location may
    /// have one.
    fn schemas(
        &mut self,
        urls: &[String],
        check: &dyn Fn(&[u8]) -> Result<(), String>,
    ) -> Result<Vec<SchemaReply>, Failure>;

    /// Takes the notes for the user about the downloads so far.
    fn take_notes(&mut self) -> Vec<String>;
}

/// Another program that judges a bundle, and prints what it finds.
pub trait ExternalValidator: Send + Sync {
    /// Returns the program's name, as messages show it.
    fn name(&self) -> String;

    /// Runs the program on a bundle's folder, and returns what it printed.
    fn run_on_folder(&self, folder: &Path) -> Result<Vec<u8>, Failure>;

    /// Runs the program on a temporary copy of the files, and returns what it printed.
    fn run_on_files(&self, files: &Files) -> Result<Vec<u8>, Failure>;

    /// Makes a failure about the program. `why` ends a sentence that starts with its name.
    fn failure(&self, why: &str) -> Failure;
}

/// The files of an archive or image, by relative path.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct CatalogImage {
    /// The image, with only the files of the catalog.
    pub image: Image,
    /// The relative path of the catalog's folder in the image.
    pub folder: String,
}

/// The content of a URL, an image or an archive.
pub struct Fetched {
    /// The name that reports show. It has no query, which could hold a token.
    pub name: String,
    pub payload: Payload,
}

pub enum Payload {
    File(Vec<u8>),
    Tree(Files),
}

/// What one place gave when it was asked for a schema.
pub struct SchemaReply {
    /// The path, or the URL without its query.
    pub name: String,
    pub answer: Answer,
}

/// What a server answered.
pub enum Answer {
    /// The body, which passed the caller's check.
    Found(Vec<u8>),
    /// The server has no such file or image.
    Missing,
    /// The server sent something else, such as a web page. This holds the reason, and never the
    /// body.
    Unusable(String),
}

pub fn is_url(text: &str) -> bool {
    let scheme = text.split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

/// Accepts the start of the URLs that a user allows. It must name a host.
pub fn url_prefix(text: &str) -> Result<String, &'static str> {
    let has_host = text.split('/').nth(2).is_some_and(|host| !host.is_empty());
    if is_url(text) && has_host {
        Ok(text.to_owned())
    } else {
        Err("write it like `https://schemas.example.com`")
    }
}
