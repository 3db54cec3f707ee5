//! A field's default that was changed, added or removed.

use super::fields::DEFAULT_CHANGED;
use super::pair::SchemaPair;
use crate::finding::Findings;
use crdvet_base::wording::code;
use crdvet_kube::schema::Role;
use crdvet_yaml::Node;

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema.default;
    let new = pair.new.schema.default;
    // Go reads an absent string as the empty one. Kubernetes' own types gained this default on
    // every `name`.
    if old == new || (is_none_or_empty(old) && is_none_or_empty(new)) {
        return;
    }
    if !pair.old.is_written() || pair.kept_types().is_empty() {
        return;
    }
    if let Role::Property(name) = pair.site.role
        && let Some(parent) = pair.parent
    {
        let was_always_written = old.is_none() && parent.old.schema.requires(name);
        // That is the finding of `field-required`.
        let must_now_be_written = new.is_none() && parent.new.schema.requires(name);
        if was_always_written || must_now_be_written {
            return;
        }
    }

    let change = match (old, new) {
        (Some(old), Some(new)) => format!(
            "now defaults to {}, not {}",
            code(new.unquoted()),
            code(old.unquoted())
        ),
        (Some(old), None) => format!("no longer defaults to {}", code(old.unquoted())),
        (None, Some(new)) => format!("now defaults to {}", code(new.unquoted())),
        (None, None) => return,
    };
    let old_label = if old.is_some() {
        "the old default"
    } else {
        "it had no default"
    };
    pair.report_keyword(
        out,
        &DEFAULT_CHANGED,
        "default",
        format!("{} {change}", pair.name()),
        old_label,
    )
    .help("make sure that resources which leave the field out still get what they got before");
}

fn is_none_or_empty(default: Option<&Node>) -> bool {
    default.is_none_or(|default| default.as_str() == Some(""))
}
