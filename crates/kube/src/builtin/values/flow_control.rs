//! FlowSchema and PriorityLevelConfiguration, as in `pkg/apis/flowcontrol/validation`.

use super::field::Field;
use super::formats::{LABEL, SUBDOMAIN, TextFormat, ensure, text_format};
use crdvet_base::names::NameCheck;

/// The name of the built-in schema and level for requests that are never held back.
const EXEMPT: &str = "exempt";
const VERBS: &[&str] = &[
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "proxy",
    "*",
];
const SUBJECTS: &[(&str, &str)] = &[
    ("User", "user"),
    ("Group", "group"),
    ("ServiceAccount", "serviceAccount"),
];
/// The bits of a flow's hash from which the server deals its hand of queues.
const HASH_BITS: f64 = 60.0;
const URL_PATH: TextFormat = text_format(url_path, "write it like `/healthz` or `/metrics/*`");

pub fn flow_schema(root: Field<'_>) {
    let spec = root.get("spec");
    // The first place belongs to the built-in schema.
    let is_exempt = root.at(&["metadata", "name"]).text() == EXEMPT;
    let first_place = if is_exempt { 1 } else { 2 };
    spec.get("matchingPrecedence")
        .unless_zero()
        .within(first_place..=10_000);
    if let Some(method) = spec.find("distinguisherMethod") {
        method
            .get("type")
            .required_one_of(&["ByUser", "ByNamespace"]);
    }
    spec.at(&["priorityLevelConfiguration", "name"])
        .required()
        .has_format(SUBDOMAIN);

    for rule in spec.items_of("rules") {
        for entry in rule.get("subjects").required().items() {
            subject(entry);
        }
        let of_resources = rule.get("resourceRules");
        let of_urls = rule.get("nonResourceRules");
        if of_urls.is_zero() {
            of_resources.required_given(of_urls, "without `nonResourceRules`");
        }
        for entry in of_resources.items() {
            resource_rule(entry);
        }
        for entry in of_urls.items() {
            verbs(entry.get("verbs"));
            for url in entry
                .get("nonResourceURLs")
                .required()
                .wildcard_alone()
                .items()
            {
                url.has_format(URL_PATH);
            }
        }
    }
}

fn subject(subject: Field<'_>) {
    let Some((key, member)) = subject.get("kind").selects_member(subject, SUBJECTS) else {
        return;
    };
    let name = member.get("name").required();
    if key == "serviceAccount" {
        member.get("namespace").required().has_format(LABEL);
        if name.text() != "*" {
            name.has_format(SUBDOMAIN);
        }
    }
}

fn verbs(list: Field<'_>) {
    for verb in list.required().wildcard_alone().items() {
        verb.one_of(VERBS);
    }
}

fn resource_rule(rule: Field<'_>) {
    verbs(rule.get("verbs"));
    rule.get("apiGroups").required().wildcard_alone();
    rule.get("resources").required().wildcard_alone();
    let namespaces = rule.get("namespaces").wildcard_alone();
    let cluster_scope = rule.get("clusterScope");
    if !cluster_scope.is_true() {
        namespaces.required_given(cluster_scope, "unless `clusterScope` is true");
    }
    for namespace in namespaces.items() {
        if namespace.text() != "*" {
            namespace.has_format(LABEL);
        }
    }
}

fn url_path(path: &str) -> NameCheck {
    if path == "*" {
        return Ok(());
    }
    ensure(path.starts_with('/'), "it does not start with `/`")?;
    ensure(
        !path.contains(' ') && !path.contains("//"),
        "it has a space or `//` in it",
    )?;
    let before_wildcard = path.strip_suffix("/*").unwrap_or(path);
    ensure(
        !before_wildcard.contains('*'),
        "a `*` may only be its whole last part",
    )
}

pub fn priority_level(root: Field<'_>) {
    let spec = root.get("spec");
    let name = root.at(&["metadata", "name"]);
    let level_type = spec.get("type").required_one_of(&["Limited", "Exempt"]);
    if name.text() == EXEMPT {
        level_type.one_of(&["Exempt"]);
        spec.get("limited")
            .forbidden_given(&[level_type], "when `type` is `Exempt`");
        shares(spec.get("exempt"));
        return;
    }
    if level_type.text() == "Exempt" {
        level_type.reject(
            "is `Exempt`, which only the level named `exempt` may be",
            "write `Limited`",
        );
    }
    spec.get("exempt")
        .forbidden_given(&[level_type], "when `type` is `Limited`");
    let limited = spec.get("limited");
    if !limited.is_set() {
        limited.report_missing(&[level_type], "when `type` is `Limited`", "");
        return;
    }
    shares(limited);

    let response = limited.get("limitResponse");
    let response_type = response.get("type").required_one_of(&["Queue", "Reject"]);
    let queuing = response.get("queuing");
    if response_type.text() == "Reject" {
        queuing.forbidden_given(&[response_type], "when `type` is `Reject`");
    } else if queuing.is_set() {
        queues(queuing);
    } else if response_type.is_set() {
        queuing.report_missing(&[response_type], "when `type` is `Queue`", "");
    }
}

fn shares(level: Field<'_>) {
    level.not_negative(&[
        "nominalConcurrencyShares",
        "assuredConcurrencyShares",
        "borrowingLimitPercent",
    ]);
    level.get("lendablePercent").within(0..=100);
}

fn queues(queuing: Field<'_>) {
    queuing.get("queueLengthLimit").unless_zero().at_least(1);
    let queues = queuing.get("queues").unless_zero().within(1..=10_000_000);
    let hand = queuing.get("handSize").unless_zero().at_least(1);
    let queue_count = queues.int().unwrap_or(64);
    let hand_size = hand.int().unwrap_or(8);
    if hand_size > queue_count {
        let predicate = format!("is {hand_size}, but there are only {queue_count} queues");
        hand.reject_given(
            &[queues],
            predicate,
            format!("set it to {queue_count} or less"),
        );
    } else if ((queue_count as f64).log2() * hand_size as f64).ceil() > HASH_BITS {
        let predicate =
            format!("is {hand_size}, more than the server can deal from {queue_count} queues");
        hand.reject_given(&[queues], predicate, "set it lower, or have fewer queues");
    }
}
