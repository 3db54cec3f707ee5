//! Files and documents that opm cannot read as blobs.

use std::collections::HashMap;

use super::{FILE, place_in};
use crate::catalog::decode::text;
use crate::catalog::stream::StreamFault;
use crate::finding::{At, Findings, declare_rules};
use crate::project::catalogs::Flaw;
use crate::rules::document::{SYNTAX, report_syntax};
use crdvet_base::wording::code;
use crdvet_yaml::{File, Node, Span};

declare_rules! {
    /// A file in a catalog's folder is not a stream of blobs, as opm reads one.
    ///
    /// opm reads every file, hidden ones too, unless an `.indexignore` names it. It rejects an empty
    /// document, such as a comment before the first `---`, and a `---` line with a value on it.
    CATALOG_FILE = Error "catalog-file" in Other(FILE),
    bad "# Notes on the lamp\n---\nschema: example.com/note",
    good "---\n# Notes on the lamp\nschema: example.com/note";

    /// A document in a catalog is not an object with a `schema`.
    ///
    /// Any schema will do, but `schema`, `package` and `name` must be strings in every blob, and no two
    /// keys at its top may differ only in letter case.
    CATALOG_BLOB = Error "catalog-blob" in Other(FILE),
    bad "schema: example.com/note\nname: 1.0",
    good "schema: example.com/note\nname: '1.0'";
}

const IGNORE_IT: &str = "move it out of the catalog's folder, or name it in an `.indexignore` file";

pub fn report(file: &File, flaw: &Flaw, out: &mut Findings) {
    let (at, message, help) = match flaw {
        Flaw::Stray => {
            let at = if file.text.refusal.is_some() {
                At::file(&file.name)
            } else {
                first_line(file)
            };
            (
                at,
                "opm reads every file in a catalog, and this one has no blob with a `schema`",
                IGNORE_IT,
            )
        }
        Flaw::Link => (
            At::file(&file.name),
            "opm reads this link as a file, and it leads to a folder or to nothing",
            "put the files themselves here, or name the link in an `.indexignore` file",
        ),
        Flaw::ByteOrderMark => (
            first_line(file),
            "the file starts with a byte order mark, so opm reads only its first blob",
            "save it as UTF-8 with no byte order mark",
        ),
        Flaw::Stream(StreamFault::Empty, span) => (
            in_file(file, *span),
            "this document is empty, and opm reads it as a blob with no `schema`",
            "remove it, or the `---` next to it; a comment must be inside a blob",
        ),
        Flaw::Stream(StreamFault::LoneReturn, span) => (
            in_file(file, *span),
            "the lines end in CR alone, which opm does not read as a line break",
            "save the file with LF or CRLF line endings",
        ),
        Flaw::Stream(StreamFault::Separator, span) => (
            in_file(file, *span),
            "opm accepts nothing but a comment after `---`",
            "write `---` on a line of its own",
        ),
        Flaw::Json(span, cause) => {
            out.add(&SYNTAX, in_file(file, *span), format!("the file is not valid JSON: {cause}")).help(
                "look for a missing or extra comma, quote or bracket here; write no comma between blobs",
            );
            return;
        }
        Flaw::Syntax(error) => {
            report_syntax(file, error, out)
                .help
                .get_or_insert(format!("if this is no catalog file, {IGNORE_IT}").into());
            return;
        }
    };
    out.add(&CATALOG_FILE, at, message).help(help);
}

fn in_file(file: &File, span: Span) -> At {
    At::Text(file.name.clone(), span)
}

fn first_line(file: &File) -> At {
    let length = file.text.lines().next().map_or(0, str::len);
    in_file(file, Span::from(0..length))
}

/// Checks what opm reads of every blob. Returns whether it gets as far as decoding the blob by its
/// schema.
pub fn check_blob(root: &Node, out: &mut Findings) -> bool {
    let mark = out.mark();
    if root.as_map().is_none() {
        let is_list = root.as_list().is_some();
        out.add(
            &CATALOG_BLOB,
            root,
            format!("a blob must be an object, and this is {}", root.describe()),
        )
        .help(if is_list {
            "write the blobs one after another, not in a list"
        } else {
            IGNORE_IT
        });
        return false;
    }
    let mut seen = HashMap::new();
    for entry in root.entries() {
        let key = &entry.key;
        let folded = entry.key.to_lowercase();
        if ["schema", "package", "name"].contains(&&*folded) && entry.value.as_str().is_none() {
            let message = format!(
                "{} must be a string, not {}",
                code(key),
                entry.value.describe()
            );
            out.add(&CATALOG_BLOB, &entry.value, message)
                .help("write one name, in quotes if it looks like a number or a boolean");
        }
        if let Some(earlier) = seen.insert(folded, entry) {
            let message = format!(
                "{} and {} differ only in letter case",
                code(&earlier.key),
                code(key)
            );
            out.add(&CATALOG_BLOB, At::key(&entry.value), message)
                .related(At::key(&earlier.value), "the other key")
                .help("remove one of them");
        }
    }
    if out.mark() == mark && text(root, "schema").is_empty() {
        out.add(
            &CATALOG_BLOB,
            place_in(root, "schema"),
            "the blob has no `schema`",
        )
        .help("add `schema: olm.package`, `olm.channel`, `olm.bundle` or `olm.deprecations`");
    }
    out.mark() == mark
}
