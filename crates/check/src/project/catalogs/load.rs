//! Reads a catalog's files in parallel, a batch of blobs at a time, and keeps only the model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;

use super::BlobReader;
use super::files::{self, ListedFile};
use crate::catalog::stream::{self, StreamFault};
use crate::catalog::{Blob, BlobLocation, Catalog};
use crate::finding::{Outcome, Skip, Skipped};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::{CATALOG_FILE_BYTES, DOCUMENTS, FILE_BYTES};
use crdvet_base::source::Source;
use crdvet_base::wording::grouped;
use crdvet_yaml::{
    Batch, Cause, Content, Document, File, PieceStart, Pieces, RawPiece, Span, SyntaxError,
};

/// Each package may read a piece of a very large file again. A piece with more packages stays in
/// memory.
const PACKAGES_THAT_REREAD_A_PIECE: usize = 16;

/// A catalog's model, and what it takes to read its blobs again.
pub struct LoadedCatalog<'s> {
    pub catalog: Catalog,
    pub(super) source: &'s dyn Source,
    pub(super) files: Vec<CatalogFile>,
}

pub(super) struct CatalogFile {
    pub path: PathBuf,
    /// A file has one piece, unless it is larger than `FILE_BYTES`.
    pub pieces: Vec<StoredPiece>,
}

pub(super) struct StoredPiece {
    pub offset: u64,
    pub length: usize,
    pub start: PieceStart,
    /// The text is kept if it cannot be read again, or if too many packages would each read it
    /// again.
    pub kept_text: Option<Arc<Content>>,
}

/// What a visitor is shown of a file: a batch of its blobs while they have trees, or flaws of its
/// text.
pub struct Piece<'f> {
    pub file: &'f File,
    pub blobs: Vec<&'f Document>,
    pub flaws: Vec<Flaw>,
}

/// Why opm cannot read a file, or a part of it, as blobs.
pub enum Flaw {
    /// The file holds something else altogether.
    Stray,
    /// The file is a link to a folder or to nothing.
    Link,
    /// The file's byte order mark hides from opm where a blob ends.
    ByteOrderMark,
    Stream(StreamFault, Span),
    Json(Span, String),
    Syntax(SyntaxError),
}

type Visit<'v> = &'v (dyn Fn(&Piece<'_>, &mut Outcome) + Sync);

/// Reads the catalog at `root`, which is a folder or the catalog's only file, and shows all of it
/// to `visit`.
pub fn load<'s>(
    source: &'s dyn Source,
    root: &Path,
    settings: &Settings,
    visit: Visit<'_>,
) -> (LoadedCatalog<'s>, Outcome) {
    let mut outcome = Outcome::default();
    let listed = files::list(source, root, settings, &mut outcome);
    let loaders: Vec<_> = listed
        .into_par_iter()
        .enumerate()
        .with_max_len(1)
        .map(|(position, listed)| FileLoader::load(source, listed, position, visit))
        .collect();
    let mut files = Vec::new();
    let mut blobs = Vec::new();
    for loader in loaders {
        let position = loader.position;
        blobs.extend(loader.blobs.into_iter().map(|blob| (position, blob)));
        files.push(loader.file);
        outcome.absorb(loader.outcome);
    }
    let loaded = LoadedCatalog {
        catalog: Catalog::of(blobs),
        source,
        files,
    };
    (loaded, outcome)
}

/// Reads a catalog for a command that only looks things up. Returns a note if a part could not be
/// read.
pub fn load_unchecked<'s>(
    source: &'s dyn Source,
    root: &Path,
    settings: &Settings,
) -> Result<(LoadedCatalog<'s>, Option<String>), Failure> {
    let (loaded, outcome) = load(source, root, settings, &|piece, out| {
        out.counts.errors += piece.flaws.len();
    });
    if let Some(failure) = outcome.failures.into_iter().next() {
        return Err(failure);
    }
    let mut packages = loaded.catalog.packages.values();
    if outcome.counts.errors == 0 && !packages.any(|package| package.is_partial) {
        return Ok((loaded, None));
    }
    let note = format!(
        "a part of `{}` could not be read; `crdvet catalog validate` says why",
        source.name(root)
    );
    Ok((loaded, Some(note)))
}

impl LoadedCatalog<'_> {
    /// Returns the text of a catalog that came through a pipe, unless it was very large.
    pub fn piped_text(&self) -> Option<&Arc<Content>> {
        let [file] = &self.files[..] else { return None };
        let [piece] = &file.pieces[..] else {
            return None;
        };
        if self.source.is_file(&file.path) {
            return None;
        }
        piece.kept_text.as_ref()
    }

    pub fn reader(&self) -> BlobReader<'_> {
        BlobReader::new(self)
    }
}

/// Decodes a file, or a piece of one, as opm does.
pub(super) fn decode(bytes: Vec<u8>, start: PieceStart) -> Arc<Content> {
    let text = Content::decode_piece(bytes, FILE_BYTES, start);
    // Go's JSON decoder replaces the bytes that are not UTF-8, as the refused text already has.
    if is_refused_for(Cause::Encoding, &text) && stream::is_json(&text) {
        return Content::decode_piece(text.as_bytes().to_vec(), FILE_BYTES, start);
    }
    text
}

fn is_refused_for(cause: Cause, text: &Content) -> bool {
    text.refusal
        .as_ref()
        .is_some_and(|refusal| refusal.cause == cause)
}

/// Reads one file, and collects what it holds.
struct FileLoader<'a> {
    source: &'a dyn Source,
    visit: Visit<'a>,
    /// The position of the file among the catalog's files.
    position: usize,
    name: String,
    file: CatalogFile,
    /// How many documents have been read, broken ones included.
    documents: usize,
    blobs: Vec<Blob>,
    outcome: Outcome,
}

#[derive(Default)]
struct LoadedBatch {
    documents: usize,
    blobs: Vec<Blob>,
    outcome: Outcome,
}

impl<'a> FileLoader<'a> {
    fn load(source: &'a dyn Source, listed: ListedFile, position: usize, visit: Visit<'a>) -> Self {
        let mut loader = Self {
            source,
            visit,
            position,
            name: source.name(&listed.path),
            file: CatalogFile {
                path: listed.path,
                pieces: Vec::new(),
            },
            documents: 0,
            blobs: Vec::new(),
            outcome: Outcome::default(),
        };
        if !listed.is_readable {
            let no_text = decode(Vec::new(), PieceStart::default());
            loader.visit_flaws(&no_text, vec![Flaw::Link]);
            loader.blobs.push(Blob::Unreadable(Vec::new()));
        } else if let Err(failure) = loader.read_pieces() {
            loader.outcome.absorb(failure.into());
            loader.blobs.push(Blob::Unreadable(Vec::new()));
        }
        loader
    }

    fn read_pieces(&mut self) -> Result<(), Failure> {
        let source = self.source;
        let path = self.file.path.clone();
        // A stream does not tell its size, so its buffer grows by copying. Most files are spared that.
        if source.is_file(&path) {
            let bytes = source.read(&path, FILE_BYTES)?;
            if bytes.len() <= FILE_BYTES {
                let whole_file = RawPiece {
                    bytes,
                    offset: 0,
                    lines_before: 0,
                };
                self.read_piece(whole_file, true);
                return Ok(());
            }
        }
        let stream = source
            .open(&path, 0)
            .map_err(|error| source.unreadable(&path, &error))?;
        let mut pieces = Pieces::new(stream);
        while let Some(piece) = pieces
            .next_piece()
            .map_err(|error| source.unreadable(&path, &error))?
        {
            let end = piece.offset + piece.bytes.len() as u64;
            if end > CATALOG_FILE_BYTES || self.documents > DOCUMENTS {
                return Err(Failure::new(format!(
                    "`{}` is past the limit of {} GiB or {} blobs",
                    self.name,
                    CATALOG_FILE_BYTES >> 30,
                    grouped(DOCUMENTS as u64)
                ))
                .help("write each package to a file of its own, and validate their folder"));
            }
            let is_whole_file = piece.offset == 0 && pieces.is_finished();
            self.read_piece(piece, is_whole_file);
        }
        Ok(())
    }

    fn read_piece(&mut self, piece: RawPiece, is_whole_file: bool) {
        let length = piece.bytes.len();
        let start = PieceStart {
            lines_before: piece.lines_before,
            documents_before: self.documents,
        };
        let marked_encoding = Encoding::for_bom(&piece.bytes).map(|(encoding, _)| encoding);
        let text = decode(piece.bytes, start);
        if is_whole_file && is_stray(&text) {
            self.visit_flaws(&text, vec![Flaw::Stray]);
            return;
        }

        let blobs = self.read_blobs(&text);
        let mut flaws = Vec::new();
        if text.refusal.is_none() {
            for (fault, range) in stream::faults(&text) {
                flaws.push(Flaw::Stream(fault, range.into()));
            }
        }
        if blobs.len() > 1
            && marked_encoding.is_some_and(|encoding| mark_hides_blobs(encoding, &text))
        {
            flaws.push(Flaw::ByteOrderMark);
        }
        self.visit_flaws(&text, flaws);

        let packages: HashSet<_> = blobs.iter().filter_map(Blob::package).collect();
        let most_packages = if is_whole_file {
            1
        } else {
            PACKAGES_THAT_REREAD_A_PIECE
        };
        let keeps_text = packages.len() > most_packages || !self.source.is_file(&self.file.path);
        self.file.pieces.push(StoredPiece {
            offset: piece.offset,
            length,
            start,
            kept_text: if keeps_text { Some(text) } else { None },
        });
        self.blobs.extend(blobs);
    }

    fn read_blobs(&mut self, text: &Arc<Content>) -> Vec<Blob> {
        let batches: Vec<_> = Batch::split_between_documents(text)
            .par_iter()
            .with_max_len(1)
            .map(|batch| self.read_batch(&File::of_batch(&self.name, text, batch)))
            .collect();
        let mut blobs = Vec::new();
        for batch in batches {
            self.documents += batch.documents;
            self.outcome.absorb(batch.outcome);
            blobs.extend(batch.blobs);
        }
        blobs
    }

    fn read_batch(&self, file: &File) -> LoadedBatch {
        let mut loaded = LoadedBatch {
            documents: file.documents.len() + file.errors.len(),
            ..LoadedBatch::default()
        };
        let skipped = &mut loaded.outcome.skipped;
        let mut blobs: Vec<&Document> = Vec::new();
        for document in &file.documents {
            // opm cuts only at `---`, and never sees a document that follows a `...` line.
            if blobs
                .last()
                .is_some_and(|last| last.extent == document.extent)
            {
                skipped.push(Skipped::object(Skip::OtherKind, file, &document.root));
            } else {
                blobs.push(document);
            }
        }
        for document in &blobs {
            let location = BlobLocation {
                file: self.position,
                piece: self.file.pieces.len(),
                batch: Batch::of_document(document),
                entry: 0,
            };
            match Blob::read(&document.root, &file.text, location) {
                Blob::Other => skipped.push(Skipped::object(Skip::OtherKind, file, &document.root)),
                blob => loaded.blobs.push(blob),
            }
        }
        if !file.errors.is_empty() {
            loaded.blobs.push(Blob::Unreadable(Vec::new()));
        }
        let flaws = file
            .errors
            .iter()
            .map(|error| syntax_flaw(error, &file.text))
            .collect();
        (self.visit)(&Piece { file, blobs, flaws }, &mut loaded.outcome);
        loaded
    }

    /// Shows the visitor the flaws that belong to the text and to no blob.
    fn visit_flaws(&mut self, text: &Arc<Content>, flaws: Vec<Flaw>) {
        let piece = Piece {
            file: &File::of_batch(&self.name, text, &Batch::default()),
            blobs: Vec::new(),
            flaws,
        };
        (self.visit)(&piece, &mut self.outcome);
    }
}

fn is_stray(text: &Content) -> bool {
    !text.is_empty() && !is_refused_for(Cause::Limit, text) && !stream::may_hold_blobs(text)
}

/// After a byte order mark, opm can find the end of a blob only at a `---` line in UTF-8.
fn mark_hides_blobs(encoding: &'static Encoding, text: &str) -> bool {
    encoding != UTF_8 || (stream::is_json(text) && !text.contains("\n---"))
}

/// JSON that does not parse was tried as YAML, whose error would point at the second blob and not
/// at the mistake.
fn syntax_flaw(error: &SyntaxError, text: &Content) -> Flaw {
    let is_all_lost = error.lost.range() == (0..text.len()) && text.refusal.is_none();
    if is_all_lost && let Some((offset, cause)) = stream::json_fault(text) {
        return Flaw::Json((offset..offset + 1).into(), cause);
    }
    Flaw::Syntax(error.clone())
}
