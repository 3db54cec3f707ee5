//! Reads one layer: a tar that is plain, gzip or zstd.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use tar::EntryType;

use super::ImageError;
use super::error::{excerpt, reason};
use super::limits::{self, Limits};
use crdvet_base::limits::{TAR_HEADER_BYTES, ZSTD_WINDOW_BYTES};

pub struct Entry {
    pub path: String,
    pub kind: Kind,
}

pub enum Kind {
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
            .ok_or_else(|| self.limits.too_large())?;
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

/// Keeps the content of the files at the paths that are wanted.
pub fn read(
    source: impl Read,
    budget: &mut Budget,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Entry>, ImageError> {
    let mut source = BufReader::with_capacity(64 << 10, source);
    let tar: Box<dyn Read> = match Compression::of(source.fill_buf().map_err(unreadable)?) {
        Compression::None => Box::new(source),
        Compression::Gzip => Box::new(MultiGzDecoder::new(source)),
        Compression::Zstd => Box::new(ZstdFrames::new(source)),
    };
    let meter = Meter::default();
    let mut archive = tar::Archive::new(Metered {
        source: tar,
        meter: &meter,
    });
    let mut entries = Vec::new();
    let mut headers = archive.entries().map_err(unreadable)?;
    // `tar` holds an entry's long name and attributes in memory, however large they claim to be.
    let header_allowance = || {
        (
            TAR_HEADER_BYTES,
            limits::past("the header of an entry", TAR_HEADER_BYTES),
        )
    };
    loop {
        let (next, used) = meter.allow(header_allowance(), || headers.next().transpose())?;
        budget.spend_bytes(used)?;
        let Some(mut entry) = next else { break };
        budget.spend_entry()?;
        let size = entry.size();
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut content = is_wanted(&path).then(Vec::new);
        let copied = if let Some(content) = &mut content {
            budget.spend_bytes(size)?;
            content.reserve_exact(usize::try_from(size).unwrap_or(0));
            entry.read_to_end(content).map(|count| count as u64)
        } else {
            budget.drop_bytes(size)?;
            io::copy(&mut entry, &mut io::sink())
        };
        if copied.map_err(unreadable)? != size {
            return Err(ImageError::new(format_args!(
                "it ends in the middle of `{}`",
                excerpt(&path)
            )));
        }
        let target =
            || String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => Kind::Folder,
            EntryType::Regular if path.ends_with('/') => Kind::Folder,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                content.map_or(Kind::Dropped, Kind::File)
            }
            EntryType::Symlink => Kind::SymbolicLink(target()),
            EntryType::Link => Kind::HardLink(target()),
            _ => Kind::Special,
        };
        entries.push(Entry { path, kind });
    }
    // The checksum of a compressed stream comes after the tar's end.
    let mut rest = archive.into_inner();
    let allowance = (budget.bytes, budget.limits.too_large());
    let (_, used) = meter.allow(allowance, || io::copy(&mut rest, &mut io::sink()))?;
    budget.spend_bytes(used)?;
    Ok(entries)
}

fn unreadable(error: io::Error) -> ImageError {
    match error.downcast::<ImageError>() {
        Ok(error) => error,
        Err(error) if error.raw_os_error().is_some() => ImageError::new(reason(&error)),
        // The words of `tar` quote the bytes that it took for a header.
        Err(_) => {
            ImageError::new("it is corrupt, or not a tar archive that is plain, gzip or zstd")
                .with_help("build or save the image again")
        }
    }
}

/// Bounds what a library reads during one call.
#[derive(Default)]
struct Meter {
    used: Cell<u64>,
    allowed: Cell<Option<u64>>,
}

impl Meter {
    fn allow<T>(
        &self,
        (bytes, refusal): (u64, ImageError),
        call: impl FnOnce() -> io::Result<T>,
    ) -> Result<(T, u64), ImageError> {
        self.used.set(0);
        self.allowed.set(Some(bytes));
        let result = call();
        self.allowed.set(None);
        if self.used.get() > bytes {
            return Err(refusal);
        }
        Ok((result.map_err(unreadable)?, self.used.get()))
    }
}

struct Metered<'a, R> {
    source: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let used = self.meter.used.get() + count as u64;
        self.meter.used.set(used);
        if self
            .meter
            .allowed
            .get()
            .is_some_and(|allowed| used > allowed)
        {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}

/// `ruzstd` streams one frame. A `zstd:chunked` layer has one for each file, and skippable ones.
struct ZstdFrames<R> {
    source: R,
    decoder: FrameDecoder,
}

impl<R: BufRead> ZstdFrames<R> {
    fn new(source: R) -> Self {
        let mut decoder = FrameDecoder::new();
        decoder.set_max_window_size(ZSTD_WINDOW_BYTES);
        Self { source, decoder }
    }

    fn start_frame(&mut self) -> io::Result<()> {
        match self.decoder.reset(&mut self.source) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => io::copy(
                &mut self.source.by_ref().take(length.into()),
                &mut io::sink(),
            )
            .map(drop),
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => Err(io::Error::other(limits::past(
                "its zstd window",
                ZSTD_WINDOW_BYTES,
            ))),
            other => other.map_err(io::Error::other),
        }
    }
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.decoder
                    .decode_blocks(&mut self.source, one_block)
                    .map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.decoder.read(buffer)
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
        let (gzip, zstd) = (gzip(&plain), zstd(&plain));
        for layer in [
            &gzip[..gzip.len() - 3],
            &zstd[..zstd.len() / 2],
            b"<html>",
            &[b'x'; 2000],
        ] {
            assert!(refusal(layer, Limits::STATED).unwrap().contains("corrupt"));
        }
        assert_eq!(
            refusal(&plain[..515], Limits::STATED).unwrap(),
            "it ends in the middle of `a`"
        );
    }

    #[test]
    fn unpacked_size_on_both_sides() {
        let plain = tar(&[&format!("a={}", "x".repeat(5000))]);
        let limits = |unpacked_bytes| Limits {
            unpacked_bytes,
            ..Limits::STATED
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
        let message = refusal(header.as_bytes(), Limits::STATED).unwrap();
        assert_eq!(message, "the unpacked size is past the limit of 128 MiB");
    }

    #[test]
    fn entries_on_both_sides() {
        let entry = &tar(&["a/"])[..512];
        assert_eq!(refusal(&entry.repeat(20_000), Limits::STATED), None);
        assert!(
            refusal(&entry.repeat(20_001), Limits::STATED)
                .unwrap()
                .ends_with("limit of 20000")
        );
    }

    #[test]
    fn header_size_on_both_sides() {
        let named = |length| refusal(&tar(&[&format!("{}=", "n".repeat(length))]), Limits::STATED);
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
        assert_eq!(refusal(&empty_frame(26), Limits::STATED), None);
        assert!(
            refusal(&empty_frame(27), Limits::STATED)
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
