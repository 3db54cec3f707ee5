//! The rules about catalog templates: what `opm alpha render-template` rejects.
//!
//! The blobs of a basic template also get the rules of a catalog, as if they had been rendered.

pub mod basic;
pub mod semver;
pub mod stale;

use crate::catalog::decode::field;
use crate::catalog::stream::{self, StreamFault};
use crate::catalog::template::{Template, TemplateKind};
use crate::finding::{At, Families, Findings, declare_rules};
use crate::rules::catalog::place_in;
use crate::rules::document::report_syntax;
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[RULES, semver::RULES, stale::RULES];

// These say what the examples of a rule are, in the rule reference.
pub const TEMPLATE: &str = "a whole template";
pub const RENDERED: &str =
    "the only template of a repository whose catalog has one bundle, `example.com/lamp:1.0.0`";

declare_rules! {
    /// opm cannot read a catalog template.
    ///
    /// It reads only the first document, and a comment before the first `---` of a basic template is one. A
    /// bundle there has an `image`, and no `package`, `properties` or `relatedImages`. A semver template may
    /// have no key that opm does not know.
    TEMPLATE_FORMAT = Error "template-format" in Other(TEMPLATE),
    bad "schema: olm.semver\nstable:\n- image: example.com/lamp:1.0.0",
    good "schema: olm.semver\nstable:\n  bundles:\n  - image: example.com/lamp:1.0.0";
}

/// Checks that the file's first document is the template. Returns whether opm gets that far.
pub fn check_file(template: &Template<'_>, out: &mut Findings) -> bool {
    let file = template.file;
    if template.kind.is_none() {
        if let Some(error) = file.errors.first() {
            report_syntax(file, error, out);
        } else {
            out.add(
                &TEMPLATE_FORMAT,
                template.root,
                "opm reads only the first document, and this one is no template",
            )
            .help("keep only the template in this file");
        }
        return false;
    }
    let start = template.root.span.map_or(0, |span| span.range().start);
    if template.kind == Some(TemplateKind::Basic)
        && let Some((StreamFault::Empty, range)) = stream::faults(&file.text).into_iter().next()
        && range.start < start
    {
        let message = "opm reads only the first document, and this one before `---` is empty";
        out.add(
            &TEMPLATE_FORMAT,
            At::Text(file.name.clone(), range.into()),
            message,
        )
        .help("put the comment after the `---`, or remove that line");
    }
    true
}

/// Returns the `image` of a bundle in either kind of template, or reports that it has none.
fn require_image<'n>(bundle: &'n Node, out: &mut Findings) -> Option<&'n Node> {
    let image = field(bundle, "image").filter(|image| !image.text().is_empty());
    if image.is_none() {
        out.add(
            &TEMPLATE_FORMAT,
            place_in(bundle, "image"),
            "the bundle has no `image`",
        )
        .help("name the bundle's image");
    }
    image
}
