//! Withholds the findings about an object that is not yet as a server will get it.

use std::path::Path;
use std::sync::Arc;

use super::Engine;
use crate::builds::BuildInfo;
use crate::builds::kustomize::cures::{Fault, Use, is_unlisted_patch, use_of};
use crate::builds::kustomize::{ObjectId, Step};
use crate::finding::{At, Finding, Findings, Severity, Skip, Skipped, Subject, Withheld};
use crate::project::Object;
use crate::rules::builtin::BUILTIN_NOT_SERVED;
use crdvet_base::build::Tool;
use crdvet_base::source::above;

impl Engine {
    /// `out` has the findings about the object.
    pub(super) fn withhold_uncertain(&self, object: Object<'_>, out: &mut Findings) {
        match &object.role.built {
            Some(build) if build.target.tool == Tool::Helm => {
                withhold_probed_api(build, object, out)
            }
            Some(build) => self.withhold_curable_by_flux(build, object, out.since(0)),
            None if object.role.may_be_kustomized => self.withhold_in_source(object, out),
            None => {}
        }
    }

    fn withhold_curable_by_flux(
        &self,
        build: &BuildInfo,
        object: Object<'_>,
        findings: &mut [Finding],
    ) {
        if !findings.iter().any(is_error) {
            return;
        }
        let folder = &build.target.folder;
        let repository = self.sources.repository_around(folder);
        let ids = [ObjectId::of(object.node)];
        let mut steps = Vec::new();
        for overlay in repository.flux_overlays_on(&self.sources.files, folder) {
            steps.extend(overlay.steps_for(&ids));
        }
        withhold_curable(findings, object, &steps);
    }

    fn withhold_in_source(&self, object: Object<'_>, out: &mut Findings) {
        let findings = out.since(0);
        if object.role.is_patch {
            withhold_where(findings, object, Withheld::NoFault, |fault| {
                fault.is_patch_syntax()
            });
        }
        // A warning is not worth a search of the repository.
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
            Use::UnderUnreadOverlay => {
                let is_of_a_value = |fault: &Fault<'_>| fault.subject == Subject::Value;
                return withhold_where(findings, object, Withheld::Curable, is_of_a_value);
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
        withhold_curable(findings, object, &steps);
    }
}

fn is_error(finding: &Finding) -> bool {
    finding.withheld.is_none() && finding.severity == Severity::Error
}

fn withhold_curable(findings: &mut [Finding], object: Object<'_>, steps: &[Arc<Step>]) {
    let is_curable = |fault: &Fault<'_>| steps.iter().any(|step| fault.may_be_cured_by(step));
    for finding in findings {
        if is_error(finding) && is_at(finding, object, is_curable) {
            finding.withheld = Some(Withheld::Curable);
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
