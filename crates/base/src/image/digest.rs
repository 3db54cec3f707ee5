//! Content digests, which name and verify manifests, layers and pinned downloads.

use std::fmt;
use std::io::{self, Read};

use serde::Deserialize;
use sha2::{Sha256, Sha512};

use super::{ImageError, excerpt, io_reason};

/// A well-formed `sha256:…` or `sha512:…`. Its characters are safe to put in a URL or a path.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    /// Reads an algorithm, a colon and the right number of lower-case hexadecimal digits.
    pub fn parse(text: &str) -> Option<Self> {
        let (algorithm, hex) = text.split_once(':')?;
        if !matches!((algorithm, hex.len()), ("sha256", 64) | ("sha512", 128)) {
            return None;
        }
        if !hex
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        {
            return None;
        }
        Some(Self(text.to_owned()))
    }

    /// Computes the SHA-256 digest of the bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self::from_hash("sha256", &<Sha256 as sha2::Digest>::digest(bytes))
    }

    fn of_stream<Hasher: sha2::Digest>(
        algorithm: &str,
        mut content: impl Read,
    ) -> io::Result<Self> {
        let mut hasher = Hasher::new();
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = content.read(&mut buffer)?;
            if count == 0 {
                return Ok(Self::from_hash(algorithm, &hasher.finalize()));
            }
            #[expect(clippy::indexing_slicing, reason = "a read fills at most the buffer")]
            hasher.update(&buffer[..count]);
        }
    }

    fn from_hash(algorithm: &str, hash: &[u8]) -> Self {
        let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        Self(format!("{algorithm}:{hex}"))
    }

    /// Fails unless the bytes have this digest. `what` names them in the error.
    pub fn verify(&self, bytes: &[u8], what: &str) -> Result<(), ImageError> {
        self.verify_stream(bytes, what)
    }

    /// Does the same as [`Self::verify`], for content that may be too large for memory.
    pub fn verify_stream(&self, content: impl Read, what: &str) -> Result<(), ImageError> {
        let actual = if self.0.starts_with("sha512") {
            Self::of_stream::<Sha512>("sha512", content)
        } else {
            Self::of_stream::<Sha256>("sha256", content)
        };
        let actual = actual.map_err(|error| {
            ImageError::new(format!("cannot read {what}: {}", io_reason(&error)))
        })?;
        if actual != *self {
            let reason = format!("its digest is {}, not {}", actual.short(), self.short());
            return Err(ImageError::corrupt(what, reason));
        }
        Ok(())
    }

    /// Returns the algorithm and the first twelve digits, as container tools show a digest.
    pub fn short(&self) -> &str {
        &self.0[.."sha256:".len() + 12]
    }

    /// Returns the path at which an OCI layout keeps the content with this digest.
    pub fn layout_path(&self) -> String {
        format!("blobs/{}", self.0.replace(':', "/"))
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
            .ok_or_else(|| format!("`{}` is not a SHA-256 or SHA-512 digest", excerpt(&text)))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verifies_both_algorithms() {
        let sha256 = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let sha512 = "sha512:ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a\
                      2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f";
        for digest in [sha256, sha512].map(|text| Digest::parse(text).unwrap()) {
            assert_eq!(digest.verify(b"abc", "it"), Ok(()));
            assert!(
                digest
                    .verify(b"abd", "it")
                    .unwrap_err()
                    .message
                    .starts_with("it is corrupt")
            );
        }
    }

    #[test]
    fn a_path_is_no_digest() {
        assert_eq!(
            Digest::parse(&format!("sha256:{}a", "../".repeat(21))),
            None
        );
    }
}
