//! Names a diagnostic so that code scanners know it again after lines have moved.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crdvet_check::finding::Diagnostic;

/// Returns a different fingerprint for each diagnostic. It depends on neither the line nor the
/// wording.
pub fn fingerprints(diagnostics: &[Diagnostic]) -> Vec<String> {
    let mut fingerprints = Vec::new();
    let mut times_seen = HashMap::<_, usize>::new();
    for diagnostic in diagnostics {
        let rule = diagnostic.rule;
        let place = diagnostic.place.as_ref();
        let file = place.map_or("", |place| &place.file);
        let pointer = place
            .and_then(|place| place.pointer.as_deref())
            .unwrap_or_default();
        let repeat = times_seen.entry((rule, file, pointer)).or_default();
        let digest = Sha256::digest(format!("{rule}\0{file}\0{pointer}\0{repeat}"));
        *repeat += 1;
        fingerprints.push(
            digest
                .iter()
                .take(16)
                .map(|byte| format!("{byte:02x}"))
                .collect(),
        );
    }
    fingerprints
}
