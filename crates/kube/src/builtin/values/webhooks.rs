//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration.

use std::collections::HashMap;

use super::checks::unique;
use super::field::Field;
use super::formats::{LETTER_LABEL, QUALIFIED, TextFormat, ensure, text_format};
use super::{admission_policy, labels};
use crate::policy::Environment;
use crdvet_base::gostd::url;
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::code;

const NAME: TextFormat = text_format(webhook_name, "write it like `widgets.example.com`");
const URL: TextFormat = text_format(
    address,
    "write it like `https://hooks.example.com/validate`",
);
const PATH: TextFormat = text_format(path, "write it like `/validate-widget`, in lower case");

pub fn configuration(root: Field<'_>) {
    // The beta has defaults for what v1 requires, and allows more.
    let is_v1 = root.node.text_of("apiVersion").ends_with("/v1");
    for hook in root.items_of("webhooks") {
        hook.get("name").required().has_format(NAME);
        for field in hook.items_of("rules") {
            rule(field);
        }
        hook.get("failurePolicy").one_of(&["Fail", "Ignore"]);
        hook.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
        hook.get("reinvocationPolicy")
            .one_of(&["Never", "IfNeeded"]);
        hook.get("timeoutSeconds").within(1..=30);
        let side_effects = hook.get("sideEffects");
        if is_v1 {
            side_effects.required_one_of(&["None", "NoneOnDryRun"]);
        } else {
            side_effects.one_of(&["None", "NoneOnDryRun", "Some", "Unknown"]);
        }
        for selector in hook.set_fields(&["namespaceSelector", "objectSelector"]) {
            labels::selector(selector);
        }
        review_versions(hook.get("admissionReviewVersions"), is_v1);
        client(hook.get("clientConfig"));
        let list = hook.get("matchConditions");
        conditions(list);
        let expressions = Environment::of_webhook(hook.kube()).compile_conditions(hook.node);
        admission_policy::report_compile_errors(hook, &expressions);
    }
    if is_v1 {
        unique(root.items_of("webhooks").map(|hook| hook.get("name")));
    }
}

fn review_versions(versions: Field<'_>, is_required: bool) {
    for version in versions.items() {
        version.has_format(LETTER_LABEL);
    }
    unique(versions.items());
    if versions.is_zero() && is_required {
        versions.report_missing(&[], "", "the item `v1`");
    } else if !versions.is_zero()
        && !versions
            .items()
            .any(|version| matches!(version.text(), "v1" | "v1beta1"))
    {
        versions.reject_given(&[versions], "has neither `v1` nor `v1beta1`", "add `v1`");
    }
}

fn client(client: Field<'_>) {
    if !client.is_set() {
        client.report_missing(&[], "", "`service` or `url`");
    }
    match client.exactly_one_of(&["service", "url"]) {
        Some(("url", url)) => {
            url.has_format(URL);
        }
        Some((_, service)) => {
            service.requires(&["name", "namespace"]);
            service.get("port").port();
            service.get("path").has_format(PATH);
        }
        None => {}
    }
}

fn webhook_name(name: &str) -> NameCheck {
    names::dns_subdomain(name)?;
    ensure(
        name.split('.').count() > 2,
        "it needs three parts, with dots between",
    )
}

fn address(text: &str) -> NameCheck {
    let url = url::parse(text).map_err(|why| format!("it is no URL ({why})"))?;
    ensure(url.scheme == "https", "it does not start with `https://`")?;
    ensure(!url.host.is_empty(), "it has no host")?;
    ensure(
        url.user.is_none() && url.query.is_empty() && url.fragment.is_empty(),
        "it has a user, a query or a fragment",
    )
}

fn path(text: &str) -> NameCheck {
    if matches!(text, "" | "/") {
        return Ok(());
    }
    let inner = text.strip_prefix('/').ok_or("it does not start with `/`")?;
    for segment in inner.strip_suffix('/').unwrap_or(inner).split('/') {
        names::dns_subdomain(segment)
            .map_err(|why| format!("in its part {}, {why}", code(segment)))?;
    }
    Ok(())
}

pub fn rule(rule: Field<'_>) {
    for key in ["operations", "apiGroups", "apiVersions"] {
        rule.get(key).required().wildcard_alone();
    }
    for operation in rule.items_of("operations") {
        operation.one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    }
    for item in rule
        .items_of("apiVersions")
        .chain(rule.items_of("resources"))
    {
        item.required();
    }
    rule.get("scope").one_of(&["Cluster", "Namespaced", "*"]);
    resources(rule.get("resources").required());
}

/// A wildcard may not overlap another item. The server finds an overlap of subresources only if the
/// wildcard comes first, and compares `*` only with the last item that has no subresource.
fn resources(list: Field<'_>) {
    let mut earlier_subresources = HashMap::new();
    let mut last_whole_resource = None;
    for item in list.items() {
        if item.is_zero() {
            continue;
        }
        if item.text() == "*/*" && list.count() > 1 {
            list.reject(
                "has `*/*` beside other items",
                "keep either `*/*` or the others",
            );
        }
        let Some((resource, subresource)) = item.text().split_once('/') else {
            last_whole_resource = Some(item);
            continue;
        };
        let covering = earlier_subresources
            .get(&(resource, "*"))
            .or(earlier_subresources.get(&("*", subresource)));
        if let Some(&wildcard) = covering {
            report_covered(item, wildcard);
        }
        earlier_subresources.insert((resource, subresource), item.text());
    }
    if let Some(item) = last_whole_resource
        && item.text() != "*"
        && list.items().any(|other| other.text() == "*")
    {
        report_covered(item, "*");
    }
}

fn report_covered(item: Field<'_>, wildcard: &str) {
    let predicate = format!(
        "is {}, which {} already covers",
        item.shown(),
        code(wildcard)
    );
    item.reject(predicate, "remove one of them");
}

/// Checks a list of `matchConditions`, except for what their expressions say.
pub fn conditions(list: Field<'_>) {
    for condition in list.at_most_items(64).items() {
        condition.get("name").required().has_format(QUALIFIED);
        condition.get("expression").not_blank();
    }
    unique(list.items().map(|condition| condition.get("name")));
}
