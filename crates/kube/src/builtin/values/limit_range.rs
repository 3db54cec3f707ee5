//! LimitRange, as in `ValidateLimitRange`.

use std::collections::BTreeSet;

use super::checks::unique;
use super::field::Field;
use super::formats::{QUALIFIED, TextFormat, text_format};
use super::pod::resources::{RESOURCE, is_extended, is_huge_pages};
use super::quota::quota_resource;
use crdvet_base::names::NameCheck;

/// The amounts of one resource must rise in this order.
const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];
const RATIO: &str = "maxLimitRequestRatio";
const ANY_RESOURCE: TextFormat =
    text_format(any_resource, "write it like `storage` or `example.com/gpu`");

fn any_resource(name: &str) -> NameCheck {
    if name == "storage" {
        Ok(())
    } else {
        quota_resource(name)
    }
}

pub fn limit_range(root: Field<'_>) {
    let limits = root.at(&["spec", "limits"]);
    for limit in limits.items() {
        item(limit);
    }
    unique(limits.items().map(|limit| limit.get("type")));
}

fn item(limit: Field<'_>) {
    let limit_type = limit.get("type");
    if limit_type.text().contains('/') {
        limit_type.has_format(QUALIFIED);
    } else {
        limit_type.required_one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
    }
    let name_format = match limit_type.text() {
        "Container" | "Pod" => RESOURCE,
        _ => ANY_RESOURCE,
    };
    let mut resources = BTreeSet::new();
    for amounts in limit.set_fields(&ASCENDING).chain(limit.find(RATIO)) {
        for (name, amount) in amounts.entries() {
            amount.key_has_format(name, name_format);
            resources.insert(name);
        }
    }

    if limit_type.text() == "Pod" {
        for defaults in limit.set_fields(&["default", "defaultRequest"]) {
            defaults
                .unless_zero()
                .forbidden_given(&[limit_type], "when `type` is `Pod`");
        }
    }
    let most_storage = limit.at(&["max", "storage"]);
    if limit_type.text() == "PersistentVolumeClaim"
        && !most_storage.is_set()
        && !limit.at(&["min", "storage"]).is_set()
    {
        most_storage.report_missing(
            &[limit_type],
            "for claims, unless there is `min.storage`",
            "",
        );
    }
    for name in resources {
        order(limit, name);
        ratio(limit, name);
        if is_extended(name) || is_huge_pages(name) {
            no_overcommit(limit, name);
        }
    }
}

/// Requires each amount of the resource to be no less than the one before it.
fn order(limit: Field<'_>, name: &str) {
    let mut previous: Option<(&str, Field<'_>)> = None;
    for key in ASCENDING {
        let amount = limit.at(&[key, name]);
        if !amount.is_set() {
            continue;
        }
        if let Some((lower_key, lower)) = previous
            && lower.amount() > amount.amount()
        {
            let predicate = format!(
                "is {}, above the `{key}` of {}",
                lower.shown(),
                amount.shown()
            );
            lower.reject_given(
                &[amount],
                predicate,
                format!("lower `{lower_key}`, or raise `{key}`"),
            );
        }
        previous = Some((key, amount));
    }
}

fn ratio(limit: Field<'_>, name: &str) {
    let ratio = limit.at(&[RATIO, name]);
    let Some(thousandths) = ratio.amount() else {
        return;
    };
    if thousandths < 1000 {
        ratio.reject(
            format!("is {}, but must be 1 or more", ratio.shown()),
            "make it 1 or more",
        );
        return;
    }
    let least = limit.at(&["min", name]);
    let most = limit.at(&["max", name]);
    if let (Some(least_amount), Some(most_amount)) = (least.amount(), most.amount())
        && thousandths as f64 / 1000.0 > most_amount as f64 / least_amount as f64
    {
        let predicate = format!("is {}, more than `max` divided by `min`", ratio.shown());
        ratio.reject_given(&[least, most], predicate, "lower it");
    }
}

/// Requires the default request to equal the default limit, for a resource that pods cannot share.
fn no_overcommit(limit: Field<'_>, name: &str) {
    let request = limit.at(&["defaultRequest", name]);
    let mut default = limit.at(&["default", name]);
    // For containers, the default limit is `max` unless it is given.
    if !default.is_set() && limit.node.text_of("type") == "Container" {
        default = limit.at(&["max", name]);
    }
    if request.is_set() && default.is_set() && request.amount() != default.amount() {
        let predicate = format!(
            "is {}, but must equal the default limit of {}",
            request.shown(),
            default.shown()
        );
        request.reject_given(
            &[default],
            predicate,
            "make them equal, since this resource cannot be overcommitted",
        );
    }
}
