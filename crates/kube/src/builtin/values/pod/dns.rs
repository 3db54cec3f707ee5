//! A pod's host name and resolver.

use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{IP, LABEL, Name, SUBDOMAIN, shape};
use crdvet_base::names::dns_subdomain;

const SEARCH: Name = shape(
    |name| dns_subdomain(name.strip_suffix('.').unwrap_or(name)),
    "write it like `svc.example.com`",
);
/// Each part may start with one `_` and hold more, and a lone dot is the root.
const RELAXED_SEARCH: Name = shape(
    |name| {
        let parts = name.split('.').map(|part| {
            part.strip_prefix('_')
                .filter(|it| !it.is_empty())
                .unwrap_or(part)
        });
        if name == "." {
            Ok(())
        } else {
            (SEARCH.check)(&parts.collect::<Vec<_>>().join(".").replace('_', "-"))
        }
    },
    SEARCH.help,
);

pub fn check(spec: Field<'_>) {
    for name in spec.each(&["hostname", "subdomain"]) {
        name.nonzero().named(LABEL);
    }
    for alias in spec.items_of("hostAliases") {
        alias.get("ip").required().named(IP);
        for name in alias.items_of("hostnames") {
            name.named(SUBDOMAIN);
        }
    }
    let policy = spec.get("dnsPolicy").nonzero().one_of(&[
        "ClusterFirst",
        "ClusterFirstWithHostNet",
        "Default",
        "None",
    ]);
    let config = spec.get("dnsConfig");
    let servers = config.get("nameservers").at_most_items(3);
    if policy.text() == "None" {
        servers.required_given(policy, "when `dnsPolicy` is `None`");
    }
    for server in servers.items() {
        server.named(IP);
    }
    let (most, most_bytes) = if spec.since(26) { (32, 2048) } else { (6, 256) };
    let searches = config.get("searches").at_most_items(most);
    if searches
        .items()
        .map(|search| search.text().len() + 1)
        .sum::<usize>()
        > most_bytes + 1
    {
        searches.reject(
            format!("is over {most_bytes} characters long in all"),
            "remove some of the domains",
        );
    }
    for search in searches.items() {
        search.named(if spec.since(33) {
            RELAXED_SEARCH
        } else {
            SEARCH
        });
    }
    config
        .items_of("options")
        .for_each(|option| option.requires(&["name"]));
}
