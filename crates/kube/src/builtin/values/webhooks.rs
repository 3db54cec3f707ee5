//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration.

use std::collections::HashMap;

use super::checks::unique;
use super::field::Field;
use super::labels;
use super::shapes::{LETTER_LABEL, Name, QUALIFIED, demand, shape};
use crdvet_base::gostd::url;
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::code;
use crdvet_cel::{self as cel, Dialect};

const NAME: Name = shape(
    |name| {
        names::dns_subdomain(name).and(demand(
            name.split('.').count() > 2,
            "it needs three parts, with dots between",
        ))
    },
    "write it like `widgets.example.com`",
);
const URL: Name = shape(
    address,
    "write it like `https://hooks.example.com/validate`",
);
const PATH: Name = shape(path, "write it like `/validate-widget`, in lower case");

pub fn configuration(root: Field<'_>) {
    // The beta has defaults for what v1 requires, and allows more.
    let is_v1 = root.node.text_of("apiVersion").ends_with("/v1");
    for hook in root.items_of("webhooks") {
        hook.get("name").required().named(NAME);
        hook.items_of("rules").for_each(rule);
        hook.get("failurePolicy").one_of(&["Fail", "Ignore"]);
        hook.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
        hook.get("reinvocationPolicy")
            .one_of(&["Never", "IfNeeded"]);
        hook.get("timeoutSeconds").within(1..=30);
        match is_v1 {
            true => hook
                .get("sideEffects")
                .required_one_of(&["None", "NoneOnDryRun"]),
            false => hook
                .get("sideEffects")
                .one_of(&["None", "NoneOnDryRun", "Some", "Unknown"]),
        };
        hook.each(&["namespaceSelector", "objectSelector"])
            .for_each(labels::selector);
        review_versions(hook.get("admissionReviewVersions"), is_v1);
        client(hook.get("clientConfig"));
        conditions(hook.get("matchConditions"));
    }
    unique(
        root.items_of("webhooks")
            .filter(|_| is_v1)
            .map(|hook| hook.get("name")),
    );
}

fn review_versions(versions: Field<'_>, is_required: bool) {
    for version in versions.items() {
        version.named(LETTER_LABEL);
    }
    unique(versions.items());
    if versions.is_zero() && is_required {
        versions.lack(&[], "", "the item `v1`");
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
        client.lack(&[], "", "`service` or `url`");
    }
    match client.exactly_one_of(&["service", "url"]) {
        Some(("url", url)) => _ = url.named(URL),
        Some((_, service)) => {
            service.requires(&["name", "namespace"]);
            service.get("port").port();
            service.get("path").named(PATH);
        }
        None => {}
    }
}

fn address(text: &str) -> NameCheck {
    let url = url::parse(text).map_err(|why| format!("it is no URL ({why})"))?;
    demand(url.scheme == "https", "it does not start with `https://`")?;
    demand(!url.host.is_empty(), "it has no host")?;
    demand(
        url.user.is_none() && url.query.is_empty() && url.fragment.is_empty(),
        "it has a user, a query or a fragment",
    )
}

fn path(text: &str) -> NameCheck {
    if matches!(text, "" | "/") {
        return Ok(());
    }
    let inner = text.strip_prefix('/').ok_or("it does not start with `/`")?;
    let mut segments = inner.strip_suffix('/').unwrap_or(inner).split('/');
    segments.try_for_each(|it| {
        names::dns_subdomain(it).map_err(|why| format!("in its part {}, {why}", code(it)))
    })
}

fn rule(rule: Field<'_>) {
    for list in ["operations", "apiGroups", "apiVersions"].map(|key| rule.get(key).required()) {
        if list.count() > 1 && list.items().any(|item| item.text() == "*") {
            list.reject(
                "has `*` beside other items",
                "keep either `*` or the others",
            );
        }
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

/// A wildcard may not overlap another item. The server sees only some overlaps, which depend on the order.
fn resources(list: Field<'_>) {
    let (mut wildcards, mut last_plain) = (HashMap::new(), None);
    let reject = |item: Field<'_>, wildcard: &str| {
        item.reject(
            format!(
                "is {}, which {} already covers",
                item.shown(),
                code(wildcard)
            ),
            "remove one of them",
        );
    };
    for item in list.items().filter(|item| !item.is_zero()) {
        if item.text() == "*/*" && list.count() > 1 {
            list.reject(
                "has `*/*` beside other items",
                "keep either `*/*` or the others",
            );
        }
        if let Some((resource, part)) = item.text().split_once('/') {
            let covering = [(resource, "*"), ("*", part)]
                .into_iter()
                .find_map(|key| wildcards.get(&key).copied());
            covering.inspect(|wildcard: &&str| reject(item, wildcard));
            wildcards.insert((resource, part), item.text());
        } else {
            last_plain = Some(item);
        }
    }
    if let Some(plain) =
        last_plain.filter(|it| it.text() != "*" && list.items().any(|it| it.text() == "*"))
    {
        reject(plain, "*");
    }
}

fn conditions(list: Field<'_>) {
    for condition in list.at_most_items(64).items().take(64) {
        condition.get("name").required().named(QUALIFIED);
        let expression = condition.get("expression").required();
        if let Some(error) =
            cel::syntax_error(expression.text().trim(), Dialect::Kubernetes(list.kube()))
        {
            let help = error
                .help
                .unwrap_or_else(|| "write a CEL expression that gives true or false".into());
            expression.reject(format!("is not CEL: {}", error.message), help);
        }
    }
    unique(list.items().map(|condition| condition.get("name")));
}
