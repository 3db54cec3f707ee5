//! Reads a catalog's files side by side, a batch of blobs at a time, and keeps only the model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Reader;
use super::files::{self, Listed};
use crate::catalog::stream::{self, Fault};
use crate::catalog::{Blob, Catalog};
use crate::config::Settings;
use crate::finding::{Outcome, Skip, Skipped};
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::Source;
use crdvet_yaml::{Batch, Cause, Content, Document, File, Span, SyntaxError};

pub struct Loaded<'s> {
    pub catalog: Catalog,
    pub(super) source: &'s dyn Source,
    pub(super) files: Vec<CatalogFile>,
}

pub(super) struct CatalogFile {
    pub path: PathBuf,
    /// Set if it cannot be read again, or would be for each of several packages.
    pub kept_text: Option<Arc<Content>>,
}

/// A part of a file, while it has trees.
pub struct Piece<'f> {
    pub file: &'f File,
    pub blobs: Vec<&'f Document>,
    pub flaws: Vec<Flaw>,
}

/// Why opm cannot read a file, or a part of it, as blobs.
pub enum Flaw {
    /// It holds something else altogether.
    Stray,
    Link,
    /// Its byte order mark hides from opm where a blob ends.
    Marked,
    Stream(Fault, Span),
    Json(Span, String),
    Syntax(SyntaxError),
}

type Visit<'v> = &'v (dyn Fn(&Piece<'_>, &mut Outcome) + Sync);

/// `root` is a folder, or a catalog's only file.
pub fn load<'s>(
    source: &'s dyn Source,
    root: &Path,
    settings: &Settings,
    visit: Visit<'_>,
) -> (Loaded<'s>, Outcome) {
    let mut outcome = Outcome::default();
    let listed = files::list(source, root, settings, &mut outcome);
    let read = |(position, file): (usize, &Listed)| {
        read_file(source, file, position, visit).unwrap_or_else(|failure| Read {
            blobs: vec![Blob::Lost(Vec::new())],
            outcome: failure.into(),
            kept_text: None,
        })
    };
    let parts: Vec<_> = listed
        .par_iter()
        .enumerate()
        .with_max_len(1)
        .map(read)
        .collect();
    let (mut files, mut blobs) = (Vec::new(), Vec::new());
    for (position, (Listed { path, .. }, part)) in listed.into_iter().zip(parts).enumerate() {
        files.push(CatalogFile {
            path,
            kept_text: part.kept_text,
        });
        blobs.extend(part.blobs.into_iter().map(|blob| (position, blob)));
        outcome.absorb(part.outcome);
    }
    (
        Loaded {
            catalog: Catalog::of(blobs),
            source,
            files,
        },
        outcome,
    )
}

/// For a command that only looks things up. The note says that some of it could not be read.
pub fn load_unchecked<'s>(
    source: &'s dyn Source,
    root: &Path,
    settings: &Settings,
) -> Result<(Loaded<'s>, Option<String>), Failure> {
    let (loaded, outcome) = load(source, root, settings, &|piece, out| {
        out.counts.errors += piece.flaws.len()
    });
    let is_partial =
        outcome.counts.errors > 0 || loaded.catalog.packages.values().any(|it| it.is_partial);
    let note = format!(
        "a part of `{}` could not be read; `crdvet catalog validate` says why",
        source.name(root)
    );
    outcome
        .failures
        .into_iter()
        .next()
        .map_or(Ok((loaded, is_partial.then_some(note))), Err)
}

impl Loaded<'_> {
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(self)
    }
}

#[derive(Default)]
struct Read {
    blobs: Vec<Blob>,
    outcome: Outcome,
    kept_text: Option<Arc<Content>>,
}

pub(super) fn decode(bytes: Vec<u8>) -> Arc<Content> {
    let text = Content::decode(bytes, FILE_BYTES);
    // Go's JSON decoder replaces the bytes that are not UTF-8, as the text already has.
    let is_lossy = text
        .refusal
        .as_ref()
        .is_some_and(|it| it.cause == Cause::Encoding)
        && stream::is_json(&text);
    if is_lossy {
        Content::decode(text.as_bytes().to_vec(), FILE_BYTES)
    } else {
        text
    }
}

fn read_file(
    source: &dyn Source,
    listed: &Listed,
    position: usize,
    visit: Visit<'_>,
) -> Result<Read, Failure> {
    let name = source.name(&listed.path);
    let bytes = if listed.is_readable {
        source.read(&listed.path, FILE_BYTES)?
    } else {
        Vec::new()
    };
    let mark = encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let text = decode(bytes);
    let is_too_large = text
        .refusal
        .as_ref()
        .is_some_and(|refusal| refusal.cause == Cause::Limit);
    let (mut read, mut flaws) = (Read::default(), Vec::new());
    if !listed.is_readable {
        flaws.push(Flaw::Link);
        read.blobs.push(Blob::Lost(Vec::new()));
    } else if !text.is_empty() && !is_too_large && !stream::may_hold_blobs(&text) {
        flaws.push(Flaw::Stray);
    } else {
        let faults = stream::faults(&text)
            .into_iter()
            .filter(|_| text.refusal.is_none());
        flaws.extend(faults.map(|(fault, range)| Flaw::Stream(fault, range.into())));
        let read_batch = |batch| read_batch(&File::of_batch(&name, &text, batch), position, visit);
        for part in Batch::split(&text)
            .par_iter()
            .with_max_len(1)
            .map(read_batch)
            .collect::<Vec<_>>()
        {
            read.blobs.extend(part.blobs);
            read.outcome.absorb(part.outcome);
        }
        let is_uncut =
            |mark| mark != encoding_rs::UTF_8 || stream::is_json(&text) && !text.contains("\n---");
        flaws.extend((read.blobs.len() > 1 && mark.is_some_and(is_uncut)).then_some(Flaw::Marked));
    }
    let file = File::of_batch(&name, &text, &Batch::default());
    visit(
        &Piece {
            file: &file,
            blobs: Vec::new(),
            flaws,
        },
        &mut read.outcome,
    );
    let mut packages = read.blobs.iter().filter_map(Blob::package);
    let has_several = packages
        .next()
        .is_some_and(|first| packages.any(|other| other != first));
    read.kept_text = (has_several || !source.is_file(&listed.path)).then_some(text);
    Ok(read)
}

fn read_batch(file: &File, position: usize, visit: Visit<'_>) -> Read {
    let mut read = Read::default();
    let mut blobs: Vec<_> = file.documents.iter().collect();
    // opm cuts only at `---`, and never sees a document that follows a `...` line.
    blobs.dedup_by(|later, first| {
        let is_unseen = later.extent == first.extent;
        read.outcome
            .skipped
            .extend(is_unseen.then(|| Skipped::object(Skip::OtherKind, file, &later.root)));
        is_unseen
    });
    for document in &blobs {
        match Blob::read(document, &file.text, position) {
            Blob::Other => {
                read.outcome
                    .skipped
                    .push(Skipped::object(Skip::OtherKind, file, &document.root))
            }
            blob => read.blobs.push(blob),
        }
    }
    // JSON that does not parse was tried as YAML, whose error would be at the second blob.
    let flaw = |error: &SyntaxError| {
        let is_all_lost = error.lost.range() == (0..file.text.len()) && file.text.refusal.is_none();
        match is_all_lost
            .then(|| stream::json_fault(&file.text))
            .flatten()
        {
            Some((at, cause)) => Flaw::Json((at..at + 1).into(), cause),
            None => Flaw::Syntax(error.clone()),
        }
    };
    let flaws = file.errors.iter().map(flaw).collect();
    read.blobs
        .extend(file.errors.first().map(|_| Blob::Lost(Vec::new())));
    visit(&Piece { file, blobs, flaws }, &mut read.outcome);
    read
}
