//! Names a diagnostic so that code scanners know it again after lines have moved.

use std::collections::HashMap;
use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::finding::Diagnostic;

/// One for each diagnostic, all different. They rest on neither lines nor wording.
pub fn fingerprints(diagnostics: &[Diagnostic]) -> impl Iterator<Item = String> {
    let mut seen = HashMap::new();
    diagnostics.iter().map(move |diagnostic| {
        let place = diagnostic.place.as_ref();
        let identity = (
            diagnostic.rule,
            place.map_or("", |place| &place.file),
            place
                .and_then(|place| place.pointer.as_deref())
                .unwrap_or_default(),
        );
        let repeat = seen
            .entry(identity)
            .and_modify(|count| *count += 1)
            .or_insert(0_usize);
        let digest = Sha256::digest(format!(
            "{}\0{}\0{}\0{repeat}",
            identity.0, identity.1, identity.2
        ));
        digest.iter().take(16).fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
    })
}
