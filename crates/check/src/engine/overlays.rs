//! Withholds the findings about an object that is not yet as a server will get it.

use std::path::Path;

use super::Engine;
use crate::builds::BuildInfo;
use crate::builds::kustomize::cures::{Fault, Use, is_unlisted_patch, use_of};
use crate::finding::{At, Finding, Findings, Severity, Skip, Skipped, Subject, Withheld};
use crate::project::Object;
use crate::rules::builtin::BUILTIN_NOT_SERVED;
use crdvet_base::source::above;

impl Engine {
    /// `out` has the findings about the object.
    pub(super) fn withhold_uncertain(&self, object: Object<'_>, out: &mut Findings) {
        if let Some(build) = &object.role.built {
            return withhold_probed_api(build, object, out);
        }
        if !object.role.may_be_kustomized {
            return;
        }
        let findings = out.since(0);
        if object.role.is_patch {
            withhold_where(findings, object, Withheld::NoFault, |fault| {
                fault.is_patch_syntax()
            });
        }
        // A warning is not worth a search of the repository.
        let is_error =
            |finding: &Finding| finding.withheld.is_none() && finding.severity == Severity::Error;
        if !findings.iter().any(is_error) {
            return;
        }
        let files = &self.sources.files;
        let path = Path::new(&object.file.name);
        let repository = self.sources.repository_around(&above(path, 1));
        let steps = match use_of(files, &repository, path, object.node) {
            Use::Resource(steps) => steps,
            Use::Patch(later_steps) => {
                withhold_where(findings, object, Withheld::NoFault, |fault| {
                    fault.is_patch_syntax()
                });
                later_steps
            }
            Use::IdlePatch => return skip_as_fragment(object, out),
            Use::None => {
                let is_incomplete = findings
                    .iter()
                    .any(|finding| matches!(finding.at, At::Missing(..)));
                if is_incomplete && is_unlisted_patch(files, &repository, path, object.node) {
                    skip_as_fragment(object, out);
                }
                return;
            }
        };
        withhold_where(findings, object, Withheld::NoFault, |fault| {
            fault.is_always_cured()
        });
        for finding in findings.iter_mut().filter(|finding| is_error(finding)) {
            if is_at(finding, object, |fault| {
                steps.iter().any(|step| fault.may_be_cured_by(step))
            }) {
                finding.withheld = Some(Withheld::Curable);
            }
        }
    }
}

fn withhold_where(
    findings: &mut [Finding],
    object: Object<'_>,
    why: Withheld,
    applies: impl Fn(&Fault<'_>) -> bool,
) {
    for finding in findings {
        if finding.withheld.is_none() && is_at(finding, object, &applies) {
            finding.withheld = Some(why);
        }
    }
}

/// Whether the test holds for one of the finding's places in the object.
fn is_at(finding: &Finding, object: Object<'_>, test: impl Fn(&Fault<'_>) -> bool) -> bool {
    for at in finding.places() {
        // Only a rule on values rests on the finding's other places.
        if finding.subject != Subject::Value && *at != finding.at {
            continue;
        }
        let Some(path) = at.node().and_then(|id| object.file.locate(id)) else {
            continue;
        };
        let (holder, links) = path.object();
        let fault = Fault {
            object: object.node,
            links,
            missing_key: match at {
                At::Missing(_, key) => Some(key),
                _ => None,
            },
            subject: finding.subject,
        };
        if holder.id() == object.node.id() && test(&fault) {
            return true;
        }
    }
    false
}

fn skip_as_fragment(object: Object<'_>, out: &mut Findings) {
    for finding in out.since(0) {
        finding.withheld = Some(Withheld::NoFault);
    }
    out.skip(Skipped::object(Skip::Fragment, object.file, object.node));
}

/// Without a cluster, Helm claims that every API it has heard of is served, even a removed one. A
/// chart that asks before it uses such an API would not use it on a real cluster.
fn withhold_probed_api(build: &BuildInfo, object: Object<'_>, out: &mut Findings) {
    if !build
        .probed_apis
        .contains(object.node.text_of("apiVersion"))
    {
        return;
    }
    let findings = out.since(0);
    if findings
        .iter()
        .any(|finding| finding.rule.id == BUILTIN_NOT_SERVED.id)
    {
        for finding in findings {
            finding.withheld = Some(Withheld::NoFault);
        }
        out.skip(Skipped::object(Skip::OtherKind, object.file, object.node));
    }
}
