//! Reads one layer: a tar that is plain, gzip or zstd.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use crdvet_base::image::{ImageError, excerpt, io_reason};
use crdvet_base::limits::TAR_HEADER_BYTES;
use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::limits::{Limits, too_large};
use super::zstd::ZstdFrames;

pub struct Entry {
    pub path: String,
    pub kind: LayerEntryKind,
}

pub enum LayerEntryKind {
    Folder,
    File(Vec<u8>),
    /// A file whose content was not wanted.
    Dropped,
    SymbolicLink(String),
    HardLink(String),
    /// A device or a FIFO: it has no content, but it hides what a lower layer had there.
    Special,
}

/// What the layers of one image may still use.
pub struct Budget {
    pub limits: Limits,
    bytes: u64,
    dropped_bytes: u64,
    entries: usize,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            bytes: limits.unpacked_bytes,
            dropped_bytes: limits.dropped_bytes,
            entries: limits.entries,
        }
    }

    pub fn spend_bytes(&mut self, bytes: u64) -> Result<(), ImageError> {
        self.bytes = self
            .bytes
            .checked_sub(bytes)
            .ok_or_else(|| self.limits.too_much_unpacked())?;
        Ok(())
    }

    fn drop_bytes(&mut self, bytes: u64) -> Result<(), ImageError> {
        self.dropped_bytes = self
            .dropped_bytes
            .checked_sub(bytes)
            .ok_or_else(|| self.limits.too_much_dropped())?;
        Ok(())
    }

    pub fn spend_entry(&mut self) -> Result<(), ImageError> {
        self.entries = self
            .entries
            .checked_sub(1)
            .ok_or_else(|| self.limits.too_many_entries())?;
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// Container runtimes go by the first bytes too: media types are often wrong.
    pub fn of(start: &[u8]) -> Self {
        match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ => Self::None,
        }
    }
}

/// Returns the layer's entries. Only the files at the paths that are wanted keep their content.
pub fn read(
    source: impl Read,
    budget: &mut Budget,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Entry>, ImageError> {
    let meter = Meter::default();
    let mut archive = tar::Archive::new(MeteredReader {
        source: decompress(source)?,
        meter: &meter,
    });
    let mut tar_entries = archive.entries().map_err(unreadable)?;
    let mut entries = Vec::new();
    loop {
        // `tar` holds an entry's long name and attributes in memory, however large they claim to
        // be.
        let next = meter.with_limit(TAR_HEADER_BYTES, || tar_entries.next().transpose());
        if meter.used.get() > TAR_HEADER_BYTES {
            return Err(too_large("the header of an entry", TAR_HEADER_BYTES));
        }
        let next = next.map_err(unreadable)?;
        budget.spend_bytes(meter.used.get())?;
        let Some(tar_entry) = next else {
            break;
        };
        entries.extend(read_entry(tar_entry, budget, &is_wanted)?);
    }

    // The checksum of a compressed stream comes after the tar's end.
    let mut rest = archive.into_inner();
    let finished = meter.with_limit(budget.bytes, || io::copy(&mut rest, &mut io::sink()));
    budget.spend_bytes(meter.used.get())?;
    finished.map_err(unreadable)?;
    Ok(entries)
}

fn decompress<'s>(source: impl Read + 's) -> Result<Box<dyn Read + 's>, ImageError> {
    let mut source = BufReader::with_capacity(64 << 10, source);
    Ok(
        match Compression::of(source.fill_buf().map_err(unreadable)?) {
            Compression::None => Box::new(source),
            Compression::Gzip => Box::new(MultiGzDecoder::new(source)),
            Compression::Zstd => Box::new(ZstdFrames::new(source)),
        },
    )
}

/// Returns `None` for an entry that only holds attributes of the archive.
fn read_entry(
    mut entry: tar::Entry<'_, impl Read>,
    budget: &mut Budget,
    is_wanted: &impl Fn(&str) -> bool,
) -> Result<Option<Entry>, ImageError> {
    budget.spend_entry()?;
    let size = entry.size();
    let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    let is_kept = is_wanted(&path);
    let mut content = Vec::new();
    let copied = if is_kept {
        budget.spend_bytes(size)?;
        content.reserve_exact(usize::try_from(size).unwrap_or(0));
        entry.read_to_end(&mut content).map_err(unreadable)? as u64
    } else {
        budget.drop_bytes(size)?;
        io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?
    };
    if copied != size {
        return Err(ImageError::new(format!(
            "it ends in the middle of `{}`",
            excerpt(&path)
        )));
    }

    let link_target =
        String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
    let kind = match entry.header().entry_type() {
        EntryType::XGlobalHeader => return Ok(None),
        EntryType::Directory => LayerEntryKind::Folder,
        // Old archivers mark a folder only by its final slash.
        EntryType::Regular if path.ends_with('/') => LayerEntryKind::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            if is_kept {
                LayerEntryKind::File(content)
            } else {
                LayerEntryKind::Dropped
            }
        }
        EntryType::Symlink => LayerEntryKind::SymbolicLink(link_target),
        EntryType::Link => LayerEntryKind::HardLink(link_target),
        _ => LayerEntryKind::Special,
    };
    Ok(Some(Entry { path, kind }))
}

fn unreadable(error: io::Error) -> ImageError {
    match error.downcast::<ImageError>() {
        Ok(error) => error,
        Err(error) if error.raw_os_error().is_some() => ImageError::new(io_reason(&error)),
        // The message of `tar` is not passed on, since it quotes the bytes that it took for a
        // header.
        Err(_) => {
            ImageError::new("it is corrupt, or not a tar archive that is plain, gzip or zstd")
                .with_help("build or save the image again")
        }
    }
}

/// Counts and limits what a library reads from a [`MeteredReader`] during one call.
#[derive(Default)]
struct Meter {
    used: Cell<u64>,
    limit: Cell<Option<u64>>,
}

impl Meter {
    fn with_limit<T>(&self, limit: u64, call: impl FnOnce() -> T) -> T {
        self.used.set(0);
        self.limit.set(Some(limit));
        let result = call();
        self.limit.set(None);
        result
    }
}

struct MeteredReader<'a, R> {
    source: R,
    meter: &'a Meter,
}

impl<R: Read> Read for MeteredReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let used = self.meter.used.get() + count as u64;
        self.meter.used.set(used);
        if self.meter.limit.get().is_some_and(|limit| used > limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;
    use crate::image::layer_files;
    use crate::image::testing::{gzip, tar};

    fn zstd(bytes: &[u8]) -> Vec<u8> {
        compress_to_vec(bytes, CompressionLevel::Fastest)
    }

    fn refusal(layer: &[u8], limits: Limits) -> Option<String> {
        read(layer, &mut Budget::new(limits), |_| true)
            .err()
            .map(|error| error.message)
    }

    #[test]
    fn reads_every_compression() {
        let plain = tar(&["a=one", "b=two"]);
        let (front, back) = plain.split_at(700);
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 9, 9];
        let chunked = [skippable.clone(), zstd(front), zstd(back), skippable].concat();
        for layer in [
            gzip(&plain),
            [gzip(front), gzip(back)].concat(),
            zstd(&plain),
            chunked,
            plain.clone(),
        ] {
            assert_eq!(layer_files(&layer).unwrap()["b"], b"two");
        }
    }

    #[test]
    fn a_cut_or_foreign_layer_is_rejected() {
        let plain = tar(&["a=some text"]);
        let gzip = gzip(&plain);
        let zstd = zstd(&plain);
        for layer in [
            &gzip[..gzip.len() - 3],
            &zstd[..zstd.len() / 2],
            b"<html>",
            &[b'x'; 2000],
        ] {
            assert!(refusal(layer, Limits::BUNDLE).unwrap().contains("corrupt"));
        }
        assert_eq!(
            refusal(&plain[..515], Limits::BUNDLE).unwrap(),
            "it ends in the middle of `a`"
        );
    }

    #[test]
    fn unpacked_size_on_both_sides() {
        let plain = tar(&[&format!("a={}", "x".repeat(5000))]);
        let limits = |unpacked_bytes| Limits {
            unpacked_bytes,
            ..Limits::BUNDLE
        };
        assert_eq!(refusal(&gzip(&plain), limits(plain.len() as u64)), None);
        assert!(
            refusal(&gzip(&plain), limits(plain.len() as u64 - 1))
                .unwrap()
                .contains("unpacked size")
        );
    }

    #[test]
    fn a_claimed_size_is_rejected_before_it_is_read() {
        let mut header = tar::Header::new_gnu();
        header.set_size(128 << 20);
        header.set_cksum();
        let message = refusal(header.as_bytes(), Limits::BUNDLE).unwrap();
        assert_eq!(message, "the unpacked size is past the limit of 128 MiB");
    }

    #[test]
    fn entries_on_both_sides() {
        let entry = &tar(&["a/"])[..512];
        assert_eq!(refusal(&entry.repeat(20_000), Limits::BUNDLE), None);
        assert!(
            refusal(&entry.repeat(20_001), Limits::BUNDLE)
                .unwrap()
                .ends_with("limit of 20000")
        );
    }

    #[test]
    fn header_size_on_both_sides() {
        let named = |length| refusal(&tar(&[&format!("{}=", "n".repeat(length))]), Limits::BUNDLE);
        assert_eq!(named(62 << 10), None);
        assert_eq!(
            named(64 << 10).unwrap(),
            "the header of an entry is larger than the limit of 64 KiB"
        );
    }

    #[test]
    fn zstd_window_on_both_sides() {
        let empty_frame =
            |window_log: u8| [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3, 1, 0, 0];
        assert_eq!(refusal(&empty_frame(26), Limits::BUNDLE), None);
        assert!(
            refusal(&empty_frame(27), Limits::BUNDLE)
                .unwrap()
                .ends_with("limit of 64 MiB")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_never_yields_a_path_that_leaves(form in 0..3usize, at: prop::sample::Index, byte: u8) {
            let plain = tar(&["d/", "d/a=one", "l -> ../../d", "h => d/a", "d/.wh.b="]);
            let mut layer = [gzip, zstd, <[u8]>::to_vec][form](&plain);
            *at.get_mut(&mut layer) = byte;
            for path in layer_files(&layer).unwrap_or_default().keys() {
                prop_assert!(path.split('/').all(|name| !matches!(name, "" | "." | "..")));
            }
        }
    }
}
