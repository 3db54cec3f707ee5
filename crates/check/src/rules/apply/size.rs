//! Finds objects that are too large for `kubectl apply`, or for the API server to store.

use std::io::{self, Write};

use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::kube::limits::{ANNOTATION_BYTES, ETCD_BYTES, REQUEST_BYTES};
use crdvet_base::wording::grouped;
use crdvet_yaml::Node;

declare_rules! {
    /// An object is too large for plain `kubectl apply`.
    ///
    /// Client-side apply, which is also Argo CD's default, keeps a copy of the object in an annotation, and
    /// all annotations together may have 262,144 bytes. An object whose `argocd.argoproj.io/sync-options` has
    /// `ServerSideApply=true` or `Replace=true` is not reported, and neither is one in a bundle.
    TOO_LARGE_TO_APPLY = Warning "too-large-to-apply" in Described,
    bad "A CRD of 300 KB that embeds a pod template with all its descriptions.",
    good "The same CRD, generated with `crd:maxDescLen=0`.";

    /// A custom resource is too large for the server to store.
    ///
    /// Past the 3 MiB of a request it is an error. Past etcd's default of 1.5 MiB it is a warning, since a
    /// cluster may allow more.
    RESOURCE_TOO_LARGE = Error "resource-too-large" in Described,
    bad "A dashboard of 4 MiB, written into the resource.",
    good "The dashboard's URL in its place.";
}

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const USE_SERVER_SIDE: &str =
    "install it with `kubectl apply --server-side`, or in Argo CD with `ServerSideApply=true`";

/// Checks that `kubectl apply` can install a CRD.
pub fn check_crd(crd: &Node, out: &mut Findings) {
    let is_namespaced = false;
    let Some(size) = oversized_annotations(crd, is_namespaced, out) else {
        return;
    };
    let descriptions = description_size(crd);
    let without_descriptions = size.saturating_sub(descriptions);
    let (effect, help) = if without_descriptions <= ANNOTATION_BYTES {
        let help = format!(
            "{USE_SERVER_SIDE}; or drop the descriptions, with controller-gen's `crd:maxDescLen=0`"
        );
        ("it fits", help)
    } else {
        ("it is still too large", USE_SERVER_SIDE.to_owned())
    };
    let note = format!(
        "descriptions are {}% of that, and at {} bytes without them {effect}",
        descriptions * 100 / size,
        grouped(without_descriptions as u64)
    );
    out.add(&TOO_LARGE_TO_APPLY, at_name(crd), apply_fails("CRD", size))
        .note(note)
        .help(help);
}

/// Checks that `kubectl apply` can install an object other than a CRD.
pub fn check_object(object: &Node, is_namespaced: bool, out: &mut Findings) {
    let Some(size) = oversized_annotations(object, is_namespaced, out) else {
        return;
    };
    let message = apply_fails(object.text_of("kind"), size);
    out.add(&TOO_LARGE_TO_APPLY, at_name(object), message)
        .help(USE_SERVER_SIDE);
}

/// Checks that the server can store a custom resource, which it keeps as JSON.
pub fn check_stored(resource: &Node, out: &mut Findings) {
    if !out.wants(&[&RESOURCE_TOO_LARGE]) || json_size_upper_bound(resource) < ETCD_BYTES {
        return;
    }
    let size = go_json_size(resource);
    // Other clients escape less than Go does, so only the plain size makes a rejection certain.
    let (severity, limit) = if resource.to_string().len() > REQUEST_BYTES {
        (Severity::Error, "the 3 MiB that the server accepts")
    } else if size > ETCD_BYTES {
        (Severity::Warning, "the 1.5 MiB that etcd stores by default")
    } else {
        return;
    };
    let message = format!("the resource is {} KiB as JSON, over {limit}", size / 1024);
    out.add(&RESOURCE_TOO_LARGE, at_name(resource), message)
        .severity(severity)
        .help("split it, or keep its largest value outside the cluster and refer to that");
}

fn at_name(object: &Node) -> At {
    At::path(object, &["metadata", "name"])
}

fn apply_fails(kind: &str, size: usize) -> String {
    format!(
        "`kubectl apply` fails on this {kind}: its copy in an annotation takes {} bytes, and the limit is {}",
        grouped(size as u64),
        grouped(ANNOTATION_BYTES as u64)
    )
}

/// Returns the size of the object's annotations after `kubectl apply`, if that is to be reported.
fn oversized_annotations(object: &Node, is_namespaced: bool, out: &Findings) -> Option<usize> {
    if !out.wants(&[&TOO_LARGE_TO_APPLY]) || opts_out_of_client_side_apply(object) {
        return None;
    }
    // The object's own annotations count twice: as themselves, and inside the copy. kubectl also adds
    // the copy's key and a namespace, which take less than this.
    const ADDED_BYTES: usize = 256;
    let own_annotations = object
        .at(&["metadata", "annotations"])
        .map_or(0, json_size_upper_bound);
    if json_size_upper_bound(object) + own_annotations + ADDED_BYTES < ANNOTATION_BYTES {
        return None;
    }
    let size = annotation_size_after_apply(object, is_namespaced);
    // Server-side apply would not help an object that is too large for etcd.
    if size <= ANNOTATION_BYTES || size > ETCD_BYTES {
        return None;
    }
    Some(size)
}

/// Whether the object tells Argo CD to install it in a way that keeps no copy in an annotation.
fn opts_out_of_client_side_apply(object: &Node) -> bool {
    let path = ["metadata", "annotations", "argocd.argoproj.io/sync-options"];
    let options = object.at(&path).map_or("", Node::text);
    options
        .split(',')
        .any(|option| matches!(option.trim(), "ServerSideApply=true" | "Replace=true"))
}

/// Returns the size of all annotations once `kubectl apply` has added its copy of the object.
fn annotation_size_after_apply(object: &Node, is_namespaced: bool) -> usize {
    let annotations = object.at(&["metadata", "annotations"]);
    let (earlier_copies, own_annotations): (Vec<_>, Vec<_>) = annotations
        .map_or(&[][..], Node::entries)
        .iter()
        .partition(|entry| entry.key == LAST_APPLIED);

    // The copy always has `annotations`, and the namespace that the object goes to.
    let mut copy_size = go_json_size(object) + "\n".len();
    if annotations.is_none() {
        copy_size += r#""annotations":{},"#.len();
    }
    if is_namespaced && object.at(&["metadata", "namespace"]).is_none() {
        copy_size += r#""namespace":"default","#.len();
    }
    // The copy leaves out an earlier copy, with the quotes, colon and comma around its key.
    for earlier in earlier_copies {
        copy_size -= LAST_APPLIED.len() + r#""":"#.len() + go_json_size(&earlier.value);
        if !own_annotations.is_empty() {
            copy_size -= ",".len();
        }
    }

    let own_size: usize = own_annotations
        .iter()
        .map(|entry| entry.key.len() + entry.value.text().len())
        .sum();
    LAST_APPLIED.len() + copy_size + own_size
}

/// Returns how many bytes of the node's JSON belong to `description` fields.
fn description_size(node: &Node) -> usize {
    let mut size = 0;
    for entry in node.entries() {
        if entry.key == "description" && entry.value.as_str().is_some() {
            size += r#""description":,"#.len() + go_json_size(&entry.value);
        } else {
            size += description_size(&entry.value);
        }
    }
    for item in node.items() {
        size += description_size(item);
    }
    size
}

/// Estimates the size of the node's JSON from above, which is far cheaper than writing it.
fn json_size_upper_bound(node: &Node) -> usize {
    /// This covers a number, or the punctuation around a value and its key.
    const BYTES_PER_VALUE: usize = 32;
    let mut size = BYTES_PER_VALUE + escaped_size_upper_bound(node.text());
    for entry in node.entries() {
        size += escaped_size_upper_bound(&entry.key) + json_size_upper_bound(&entry.value);
    }
    for item in node.items() {
        size += json_size_upper_bound(item);
    }
    size
}

/// An escape such as `\u003c` adds five bytes at most. U+2028 and U+2029 start with the byte 0xE2.
fn escaped_size_upper_bound(text: &str) -> usize {
    // Counting in bytes, with no `||`, lets the compiler vectorise this loop.
    let mut escapes = 0;
    for chunk in text.as_bytes().chunks(128) {
        let mut in_chunk: u8 = 0;
        for &byte in chunk {
            let is_special =
                (byte == b'"') | (byte == b'\\') | (byte == b'<') | (byte == b'>') | (byte == b'&');
            in_chunk += u8::from(is_special | (byte < b' ') | (byte == 0xE2));
        }
        escapes += usize::from(in_chunk);
    }
    text.len() + 5 * escapes
}

/// Returns the size of the value's JSON as Go writes it.
fn go_json_size(value: &Node) -> usize {
    let mut counter = GoJsonCounter { size: 0 };
    match serde_json::to_writer(&mut counter, value) {
        Ok(()) => counter.size,
        Err(_) => 0,
    }
}

/// Counts the JSON that is written to it. Unlike `serde_json`, Go writes `<`, `>`, `&`, U+2028 and
/// U+2029 as escapes of six bytes, because they are special in HTML or JavaScript.
struct GoJsonCounter {
    size: usize,
}

impl Write for GoJsonCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let html_characters = memchr::memchr3_iter(b'<', b'>', b'&', bytes).count();
        let line_separators = bytes
            .array_windows()
            .filter(|window| matches!(window, [0xe2, 0x80, 0xa8 | 0xa9]))
            .count();
        self.size += bytes.len() + 5 * html_characters + 3 * line_separators;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_never_below_the_size() {
        for text in ["plain", "<&>", "\"\\", "\n\u{1}", "\u{2028}\u{2029}", "é’"] {
            let value = Node::from(text.repeat(300).as_str());
            assert!(
                json_size_upper_bound(&value) >= go_json_size(&value),
                "{text:?}"
            );
        }
    }
}
