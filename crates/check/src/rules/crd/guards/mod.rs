//! A CEL rule that reads an optional field without asking whether it is there.

mod reads;
mod trial;
mod variations;

use std::cell::OnceCell;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_cel::{Access, Form, Term};
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::crd::Crd;
use crdvet_kube::samples::{SampleBuilder, to_short_yaml};
use crdvet_kube::schema::{Role, Schema, Site, is_meta_field};
use crdvet_yaml::Node;
use reads::{Reads, Step};
use trial::{FailingValue, Trial, UnguardedRead};

declare_rules! {
    /// A CEL rule reads an optional field with no guard, so a resource that omits the field is rejected.
    ///
    /// Reading a field that is not set is an error in CEL, not an empty value. It is reported only if the rule
    /// would hold for an empty value. So `self.size > 0` is assumed to require `size`, and is not reported.
    /// A read is reported even if another operand of `||` or `&&` hides the error for some values.
    CEL_UNGUARDED_FIELD = Warning "cel-unguarded-field" in Field,
    bad "type: object\nproperties:\n  mode: {type: string}\nx-kubernetes-validations:\n- rule: self.mode != 'legacy'",
    good "type: object\nproperties:\n  mode: {type: string}\nx-kubernetes-validations:\n- rule: \"!has(self.mode) || self.mode != 'legacy'\"";
}

/// Each trial builds values, so that trying every rule of a huge schema would be quadratic.
const TRIED_RULES: usize = 200;
const TRIED_FIELDS: usize = 8;

pub fn check(
    crd: &Crd<'_>,
    version: &str,
    root: &Schema<'_>,
    kube: KubeVersion,
    out: &mut Findings,
) {
    // The rules are compiled only once one of them has an unguarded read.
    let sites = OnceCell::new();
    let builder = SampleBuilder::new(kube);
    let mut tried_rules = 0;
    root.walk(&mut |site| {
        // Most rules are on scalars, which have no fields.
        let has_fields = !site.schema.properties.is_empty() || site.schema.items.is_some();
        if !has_fields || site.combinator.is_some() {
            return;
        }
        for (position, entry) in site.schema.validations.iter().enumerate() {
            if tried_rules == TRIED_RULES {
                return;
            }
            let Some(rule) = entry.field("rule") else {
                continue;
            };
            let Some(term) = Term::parse(rule.text()) else {
                continue;
            };
            let reads = Reads::of(&term);
            let unguarded = unguarded(&reads, site);
            if unguarded.is_empty() {
                continue;
            }
            tried_rules += 1;
            if out.doubts_within(site.schema.node) {
                continue;
            }
            let Some(compiled) = sites
                .get_or_init(|| Sites::find(root, true, kube))
                .at(site.schema)
            else {
                continue;
            };
            let trial = Trial {
                site,
                rules: &compiled.rules,
                position,
                builder: &builder,
            };
            let Some(FailingValue { value, read }) = trial.find(&reads, &unguarded) else {
                continue;
            };
            if !is_tested_above(site, read.path) {
                let resource = trial.resource(value, &format!("{}/{version}", crd.group), crd.kind);
                report(rule, &term, read, resource, out);
            }
        }
    });
}

/// `rule` is the string that `term` was parsed from, and `resource` is one that it fails on.
fn report(
    rule: &Node,
    term: &Term,
    read: UnguardedRead<'_>,
    resource: Option<Node>,
    out: &mut Findings,
) {
    let Some(Step::Field(name)) = read.path.last() else {
        return;
    };
    let outcome = if term.uses("oldSelf") {
        "can never be updated"
    } else {
        "is rejected"
    };
    let message = format!(
        "the rule reads the optional field {} with no guard, so a resource without it {outcome}",
        code(name)
    );
    let source = rule.text().get(read.term.span.range()).unwrap_or_default();
    let guard = code(format!("!has({source}) || …"));
    let finding = out.add(
        &CEL_UNGUARDED_FIELD,
        At::inside(rule, read.term.span.range()),
        message,
    );
    finding
        .help(format!(
            "start the rule with {guard}, or make the field required or give it a default"
        ))
        .marker(format!(
            "start the rule with {guard}, or give the field `// +required` or a default"
        ));
    if let Some(resource) = resource {
        finding.note(format!(
            "the rule fails on this resource\n{}",
            to_short_yaml(&resource)
        ));
    }
}

/// The optional fields that the rule reads and nowhere tests.
fn unguarded<'r>(reads: &'r Reads<'_>, site: &Site<'_, '_>) -> Vec<UnguardedRead<'r>> {
    let mut found: Vec<UnguardedRead<'_>> = Vec::new();
    for (path, term) in &reads.required {
        if found.len() == TRIED_FIELDS {
            break;
        }
        let is_listed = found.iter().any(|read| read.path == path);
        if !is_listed && is_optional(site, path) && !reads.tested.contains(path) {
            found.push(UnguardedRead { path, term });
        }
    }
    found
}

fn is_optional(site: &Site<'_, '_>, path: &[Step]) -> bool {
    let Some((Step::Field(name), way)) = path.split_last() else {
        return false;
    };
    if site.is_resource()
        && matches!(path.first(), Some(Step::Field(first)) if is_meta_field(first))
    {
        return false;
    }
    let Some(object) = trial::schema_at(site.schema, way) else {
        return false;
    };
    !object.requires(name)
        && object
            .property(name)
            .is_some_and(|field| field.default.is_none())
}

/// A rule further out that asks for the field may be what requires it.
fn is_tested_above(site: &Site<'_, '_>, path: &[Step]) -> bool {
    let Some(Step::Field(field)) = path.last() else {
        return false;
    };
    for above in site.ancestry().skip(1) {
        if matches!(above.role, Role::Branch(..)) {
            continue;
        }
        for entry in above.schema.validations {
            if let Some(rule) = Term::parse(entry.text_of("rule"))
                && rule.walk().any(|term| is_test_of(field, term))
            {
                return true;
            }
        }
    }
    false
}

fn is_test_of(field: &str, term: &Term) -> bool {
    matches!(&term.form, Form::Select { name, access: Access::Test, .. } if **name == *field)
}
