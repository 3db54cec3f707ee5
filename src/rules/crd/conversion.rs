//! How versions convert into each other.

use std::collections::HashSet;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::gostd::url;
use crdvet_base::names;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::Node;

declare_rules! {
    /// A CRD's conversion strategy is unknown, or does not match its webhook settings.
    ///
    /// `None` allows no webhook settings. `Webhook` needs a client configuration, review versions that
    /// include `v1` or `v1beta1`, and pruning.
    CONVERSION = Error "conversion" in Crd,
    bad "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      clientConfig: {url: 'https://example.com/convert'}",
    good "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig: {url: 'https://example.com/convert'}";

    /// A conversion webhook's address is not valid.
    ///
    /// It is either a `url` or a `service`. A URL is `https`, with no user, query or fragment. A service
    /// has a name and a namespace, and the segments of its path are lower-case DNS names.
    WEBHOOK_ADDRESS = Error "webhook-address" in Crd,
    bad "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig:\n        service: {name: webhook, namespace: system, path: convert}",
    good "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig:\n        service: {name: webhook, namespace: system, path: /convert}";
}

pub fn check(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let Some(conversion) = spec.field("conversion") else {
        return;
    };
    let (client_keys, review_keys): (&[&str], &[&str]) = match crd.api {
        Api::V1 => (
            &["webhook", "clientConfig"],
            &["webhook", "conversionReviewVersions"],
        ),
        Api::V1beta1 => (&["webhookClientConfig"], &["conversionReviewVersions"]),
    };
    let client = conversion.at(client_keys);
    let reviews = conversion
        .at(review_keys)
        .filter(|reviews| !reviews.items().is_empty());
    let strategy = At::field(conversion, "strategy");
    match conversion.text_of("strategy") {
        "Webhook" => {}
        "None" => {
            if let Some(setting) = client.or(reviews) {
                out.add(
                    &CONVERSION,
                    setting,
                    "the conversion strategy is `None`, but has webhook settings",
                )
                .help("write `strategy: Webhook`, or remove the settings");
            }
            return;
        }
        other => {
            let message = if other.is_empty() {
                "`conversion` has no `strategy`".to_owned()
            } else {
                format!("{} is not a conversion strategy", code(other))
            };
            out.add(&CONVERSION, strategy, message)
                .help("write `strategy: None` or `strategy: Webhook`");
            return;
        }
    }
    if crd.api == Api::V1beta1 && crd.preserves_unknown_fields {
        out.add(
            &CONVERSION,
            strategy,
            "a conversion webhook needs pruning, which v1beta1 leaves off",
        )
        .help("add `preserveUnknownFields: false` to `spec`")
        .because(At::field(spec, "preserveUnknownFields"));
    }
    match client {
        Some(client) => check_address(client, out),
        None => {
            out.add(
                &CONVERSION,
                At::path(conversion, client_keys),
                format!("the strategy `Webhook` needs `{}`", client_keys.join(".")),
            )
            .help("add it, with the `service` that converts");
        }
    }
    match reviews {
        Some(reviews) => check_review_versions(reviews, out),
        None if crd.api == Api::V1beta1 => {}
        None => {
            out.add(
                &CONVERSION,
                At::path(conversion, review_keys),
                "the strategy `Webhook` needs `webhook.conversionReviewVersions`",
            )
            .help("add `conversionReviewVersions: [v1]`");
        }
    }
}

fn check_review_versions(reviews: &Node, out: &mut Findings) {
    let mut seen = HashSet::new();
    let mark = out.mark();
    for version in reviews.items() {
        let name = version.text();
        if let Err(why) = names::dns_1035_label(name) {
            out.add(
                &CONVERSION,
                version,
                format!("the review version {} is not valid: {why}", code(name)),
            )
            .help("write `v1`");
        } else if !seen.insert(name) {
            out.add(
                &CONVERSION,
                version,
                format!("the review version {} is listed twice", code(name)),
            )
            .help("remove one");
        }
    }
    if out.mark() == mark && !seen.contains("v1") && !seen.contains("v1beta1") {
        out.add(
            &CONVERSION,
            reviews,
            "`conversionReviewVersions` has neither `v1` nor `v1beta1`",
        )
        .help("write `[v1]`; these are versions of ConversionReview, not of your resource");
    }
}

fn check_address(client: &Node, out: &mut Findings) {
    match (client.field("url"), client.field("service")) {
        (Some(address), None) => {
            if let Some(why) = url_fault(address.text()) {
                out.add(
                    &WEBHOOK_ADDRESS,
                    address,
                    format!("the webhook's URL is not valid: {why}"),
                )
                .help("write it as `https://host:port/path`");
            }
        }
        (None, Some(service)) => check_service(service, out),
        (Some(_), Some(_)) => drop(
            out.add(
                &WEBHOOK_ADDRESS,
                client,
                "the webhook has both `url` and `service`",
            )
            .help("keep one of them"),
        ),
        (None, None) => {
            out.add(
                &WEBHOOK_ADDRESS,
                At::field(client, "service"),
                "the webhook has neither `url` nor `service`",
            )
            .help("add `service`, with `name`, `namespace` and `path`")
            .because(At::field(client, "url"));
        }
    }
}

fn url_fault(text: &str) -> Option<&'static str> {
    Some(match url::parse(text) {
        Err(why) => why,
        Ok(url) if url.scheme != "https" => "it does not start with `https://`",
        Ok(url) if url.host.is_empty() => "it has no host",
        Ok(url) if url.user.is_some() => "it has a user name",
        Ok(url) if !url.query.is_empty() => "it has a query",
        Ok(url) if !url.fragment.is_empty() => "it has a fragment",
        Ok(_) => return None,
    })
}

fn check_service(service: &Node, out: &mut Findings) {
    for key in ["name", "namespace"]
        .into_iter()
        .filter(|key| service.text_of(key).is_empty())
    {
        out.add(
            &WEBHOOK_ADDRESS,
            At::field(service, key),
            format!("the webhook's service has no `{key}`"),
        )
        .help(format!("add the Service's `{key}`"));
    }
    if let Some(port) = service
        .get("port")
        .and_then(Node::as_i64)
        .filter(|port| !(1..=65535).contains(port))
    {
        out.add(
            &WEBHOOK_ADDRESS,
            At::field(service, "port"),
            format!("{port} is not a port"),
        )
        .help("write one from 1 to 65535, or leave it out for 443");
    }
    let path = service.text_of("path");
    let fault = match path.strip_prefix('/') {
        _ if path.is_empty() || path == "/" => None,
        None => Some("it does not start with `/`".to_owned()),
        Some(segments) => segments
            .strip_suffix('/')
            .unwrap_or(segments)
            .split('/')
            .find_map(|segment| {
                names::dns_subdomain(segment)
                    .err()
                    .map(|why| format!("in the segment {}, {why}", code(segment)))
            }),
    };
    if let Some(why) = fault {
        out.add(
            &WEBHOOK_ADDRESS,
            At::field(service, "path"),
            format!("the webhook's path is not valid: {why}"),
        )
        .help("write a path such as `/convert`");
    }
}
