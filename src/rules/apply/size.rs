//! Objects that are too large for `kubectl apply`, or for the server.

use std::io::{self, Write};

use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::kube::limits::{ANNOTATION_BYTES, ETCD_BYTES, REQUEST_BYTES};
use crdvet_base::wording::grouped;
use crdvet_yaml::{Entry, Node};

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

/// Counts JSON as Go writes it, which escapes what is special in HTML and JavaScript.
struct GoJsonSize(usize);

impl Write for GoJsonSize {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let in_html = memchr::memchr3_iter(b'<', b'>', b'&', bytes).count();
        let line_ends = bytes
            .array_windows()
            .filter(|it| matches!(it, [0xe2, 0x80, 0xa8 | 0xa9]))
            .count();
        self.0 += bytes.len() + 5 * in_html + 3 * line_ends;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn json_size(value: &Node) -> usize {
    let mut size = GoJsonSize(0);
    serde_json::to_writer(&mut size, value).map_or(0, |()| size.0)
}

/// Far cheaper than writing the JSON, in which no byte takes more than six.
fn may_reach(object: &Node, bytes: usize) -> bool {
    fn rough(node: &Node) -> usize {
        let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
        6 * (keys + node.text().len()) + 24 + node.children().map(rough).sum::<usize>()
    }
    rough(object) >= bytes
}

/// The bytes of its annotations once `kubectl apply` has added its own.
fn applied_size(object: &Node, is_namespaced: bool) -> usize {
    let meta = |key| object.at(&["metadata", key]);
    let annotations = meta("annotations").map_or(&[][..], Node::entries);
    let (earlier, others): (Vec<_>, Vec<_>) = annotations
        .iter()
        .partition(|entry| entry.key == LAST_APPLIED);
    // The copy always has `annotations`, less an earlier copy, and the namespace that it goes to.
    let dropped: usize = earlier
        .iter()
        .map(|it| LAST_APPLIED.len() + json_size(&it.value) + 3 + others.len().min(1))
        .sum();
    let added = [
        (meta("annotations").is_none(), r#""annotations":{},"#),
        (
            is_namespaced && meta("namespace").is_none(),
            r#""namespace":"default","#,
        ),
    ];
    let added: usize = added
        .iter()
        .filter(|(is_added, _)| *is_added)
        .map(|(_, text)| text.len())
        .sum();
    let copy = json_size(object) + added + "\n".len() - dropped;
    LAST_APPLIED.len()
        + copy
        + others
            .iter()
            .map(|it| it.key.len() + it.value.text().len())
            .sum::<usize>()
}

fn description_size(node: &Node) -> usize {
    let of_entry = |entry: &Entry| match entry.value.as_str() {
        Some(_) if entry.key == "description" => {
            r#""description":,"#.len() + json_size(&entry.value)
        }
        _ => description_size(&entry.value),
    };
    node.entries()
        .iter()
        .map(of_entry)
        .chain(node.items().iter().map(description_size))
        .sum()
}

/// The size of its annotations, if `kubectl apply` fails for that and for nothing graver.
fn too_large_to_apply(object: &Node, is_namespaced: bool, out: &Findings) -> Option<usize> {
    let options = object
        .at(&["metadata", "annotations", "argocd.argoproj.io/sync-options"])
        .map_or("", Node::text);
    let is_exempt = options
        .split(',')
        .any(|option| matches!(option.trim(), "ServerSideApply=true" | "Replace=true"));
    let is_at_risk =
        out.wants(&[&TOO_LARGE_TO_APPLY]) && !is_exempt && may_reach(object, ANNOTATION_BYTES / 2);
    is_at_risk
        .then(|| applied_size(object, is_namespaced))
        .filter(|size| (ANNOTATION_BYTES + 1..=ETCD_BYTES).contains(size))
}

fn message(subject: &str, size: usize) -> String {
    let [size, limit] = [size, ANNOTATION_BYTES].map(|bytes| grouped(bytes as u64));
    format!(
        "`kubectl apply` fails on this {subject}: its copy in an annotation takes {size} bytes, and the limit is {limit}"
    )
}

const SERVER_SIDE: &str =
    "install it with `kubectl apply --server-side`, or in Argo CD with `ServerSideApply=true`";

fn name_of(object: &Node) -> At {
    At::path(object, &["metadata", "name"])
}

pub fn check_crd(crd: &Node, out: &mut Findings) {
    let Some(size) = too_large_to_apply(crd, false, out) else {
        return;
    };
    let descriptions = description_size(crd);
    let rest = size.saturating_sub(descriptions);
    let (effect, help) = match rest <= ANNOTATION_BYTES {
        true => (
            "it fits",
            format!(
                "{SERVER_SIDE}; or drop the descriptions, with controller-gen's `crd:maxDescLen=0`"
            ),
        ),
        false => ("it is still too large", SERVER_SIDE.to_owned()),
    };
    let share = descriptions * 100 / size;
    out.add(&TOO_LARGE_TO_APPLY, name_of(crd), message("CRD", size))
        .note(format!(
            "descriptions are {share}% of that, and at {} bytes without them {effect}",
            grouped(rest as u64)
        ))
        .help(help);
}

/// For any object but a CRD.
pub fn check_object(object: &Node, is_namespaced: bool, out: &mut Findings) {
    if let Some(size) = too_large_to_apply(object, is_namespaced, out) {
        out.add(
            &TOO_LARGE_TO_APPLY,
            name_of(object),
            message(object.text_of("kind"), size),
        )
        .help(SERVER_SIDE);
    }
}

/// A custom resource is stored as JSON.
pub fn check_stored(resource: &Node, out: &mut Findings) {
    if !out.wants(&[&RESOURCE_TOO_LARGE]) || !may_reach(resource, ETCD_BYTES) {
        return;
    }
    let size = json_size(resource);
    let (severity, limit) = match size {
        // A client other than Go's need not escape as much.
        _ if resource.to_string().len() > REQUEST_BYTES => {
            (Severity::Error, "the 3 MiB that the server accepts")
        }
        _ if size > ETCD_BYTES => (Severity::Warning, "the 1.5 MiB that etcd stores by default"),
        _ => return,
    };
    out.add(
        &RESOURCE_TOO_LARGE,
        name_of(resource),
        format!("the resource is {} KiB as JSON, over {limit}", size >> 10),
    )
    .severity(severity)
    .help("split it, or keep its largest value outside the cluster and refer to that");
}
