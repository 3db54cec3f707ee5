//! `spec.conversion`: the strategy, and the webhook's settings. Mirrors
//! `validateCustomResourceConversion`.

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
    match conversion.text_of("strategy") {
        "Webhook" => check_webhook(crd, spec, conversion, out),
        "None" => check_no_webhook(conversion, crd.api, out),
        strategy => {
            let message = if strategy.is_empty() {
                "`conversion` has no `strategy`".to_owned()
            } else {
                format!("{} is not a conversion strategy", code(strategy))
            };
            out.add(&CONVERSION, At::field(conversion, "strategy"), message)
                .help("write `strategy: None` or `strategy: Webhook`");
        }
    }
}

/// Returns the keys that lead from `spec.conversion` to the webhook's address.
fn client_config_keys(api: Api) -> &'static [&'static str] {
    match api {
        Api::V1 => &["webhook", "clientConfig"],
        Api::V1beta1 => &["webhookClientConfig"],
    }
}

/// Returns the keys that lead from `spec.conversion` to the list of ConversionReview versions.
fn review_versions_keys(api: Api) -> &'static [&'static str] {
    match api {
        Api::V1 => &["webhook", "conversionReviewVersions"],
        Api::V1beta1 => &["conversionReviewVersions"],
    }
}

/// Returns `conversionReviewVersions`, unless it is absent or empty.
fn review_versions(conversion: &Node, api: Api) -> Option<&Node> {
    conversion
        .at(review_versions_keys(api))
        .filter(|versions| !versions.items().is_empty())
}

fn check_no_webhook(conversion: &Node, api: Api, out: &mut Findings) {
    let client_config = conversion.at(client_config_keys(api));
    if let Some(setting) = client_config.or(review_versions(conversion, api)) {
        let message = "the conversion strategy is `None`, but has webhook settings";
        out.add(&CONVERSION, setting, message)
            .help("write `strategy: Webhook`, or remove the settings");
    }
}

fn check_webhook(crd: &Crd<'_>, spec: &Node, conversion: &Node, out: &mut Findings) {
    if crd.api == Api::V1beta1 && crd.preserves_unknown_fields {
        let message = "a conversion webhook needs pruning, which v1beta1 leaves off";
        out.add(&CONVERSION, At::field(conversion, "strategy"), message)
            .help("add `preserveUnknownFields: false` to `spec`")
            .because(At::field(spec, "preserveUnknownFields"));
    }

    let keys = client_config_keys(crd.api);
    if let Some(client_config) = conversion.at(keys) {
        check_client_config(client_config, out);
    } else {
        let message = format!("the strategy `Webhook` needs `{}`", keys.join("."));
        out.add(&CONVERSION, At::path(conversion, keys), message)
            .help("add it, with the `service` that converts");
    }

    if let Some(versions) = review_versions(conversion, crd.api) {
        check_review_versions(versions, out);
    } else if crd.api == Api::V1 {
        // Only v1beta1 has a default for the list.
        let at = At::path(conversion, review_versions_keys(crd.api));
        let message = "the strategy `Webhook` needs `webhook.conversionReviewVersions`";
        out.add(&CONVERSION, at, message)
            .help("add `conversionReviewVersions: [v1]`");
    }
}

/// Mirrors `validateConversionReviewVersions`.
fn check_review_versions(versions: &Node, out: &mut Findings) {
    let start = out.mark();
    let mut seen = HashSet::new();
    for version in versions.items() {
        let name = version.text();
        if let Err(why) = names::dns_1035_label(name) {
            let message = format!("the review version {} is not valid: {why}", code(name));
            out.add(&CONVERSION, version, message).help("write `v1`");
        } else if !seen.insert(name) {
            let message = format!("the review version {} is listed twice", code(name));
            out.add(&CONVERSION, version, message).help("remove one");
        }
    }
    let entries_are_valid = out.mark() == start;
    if entries_are_valid && !seen.contains("v1") && !seen.contains("v1beta1") {
        let message = "`conversionReviewVersions` has neither `v1` nor `v1beta1`";
        out.add(&CONVERSION, versions, message)
            .help("write `[v1]`; these are versions of ConversionReview, not of your resource");
    }
}

fn check_client_config(client_config: &Node, out: &mut Findings) {
    match (client_config.field("url"), client_config.field("service")) {
        (Some(url), None) => {
            if let Err(why) = validate_url(url.text()) {
                let message = format!("the webhook's URL is not valid: {why}");
                out.add(&WEBHOOK_ADDRESS, url, message)
                    .help("write it as `https://host:port/path`");
            }
        }
        (None, Some(service)) => check_service(service, out),
        (Some(_), Some(_)) => {
            let message = "the webhook has both `url` and `service`";
            out.add(&WEBHOOK_ADDRESS, client_config, message)
                .help("keep one of them");
        }
        (None, None) => {
            let message = "the webhook has neither `url` nor `service`";
            out.add(
                &WEBHOOK_ADDRESS,
                At::field(client_config, "service"),
                message,
            )
            .help("add `service`, with `name`, `namespace` and `path`")
            .because(At::field(client_config, "url"));
        }
    }
}

fn validate_url(text: &str) -> Result<(), &'static str> {
    let url = url::parse(text)?;
    if url.scheme != "https" {
        Err("it does not start with `https://`")
    } else if url.host.is_empty() {
        Err("it has no host")
    } else if url.user.is_some() {
        Err("it has a user name")
    } else if !url.query.is_empty() {
        Err("it has a query")
    } else if !url.fragment.is_empty() {
        Err("it has a fragment")
    } else {
        Ok(())
    }
}

fn check_service(service: &Node, out: &mut Findings) {
    for key in ["name", "namespace"] {
        if service.text_of(key).is_empty() {
            let message = format!("the webhook's service has no `{key}`");
            out.add(&WEBHOOK_ADDRESS, At::field(service, key), message)
                .help(format!("add the Service's `{key}`"));
        }
    }
    if let Some(port) = service.get("port").and_then(Node::as_i64)
        && !(1..=65535).contains(&port)
    {
        let message = format!("{port} is not a port");
        out.add(&WEBHOOK_ADDRESS, At::field(service, "port"), message)
            .help("write one from 1 to 65535, or leave it out for 443");
    }
    if let Err(why) = validate_service_path(service.text_of("path")) {
        let message = format!("the webhook's path is not valid: {why}");
        out.add(&WEBHOOK_ADDRESS, At::field(service, "path"), message)
            .help("write a path such as `/convert`");
    }
}

fn validate_service_path(path: &str) -> Result<(), String> {
    if path.is_empty() || path == "/" {
        return Ok(());
    }
    let Some(segments) = path.strip_prefix('/') else {
        return Err("it does not start with `/`".to_owned());
    };
    let segments = segments.strip_suffix('/').unwrap_or(segments);
    for segment in segments.split('/') {
        if let Err(why) = names::dns_subdomain(segment) {
            return Err(format!("in the segment {}, {why}", code(segment)));
        }
    }
    Ok(())
}
