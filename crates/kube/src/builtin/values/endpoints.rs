//! Endpoints and EndpointSlice.

use super::addresses::{ROUTABLE, family_of};
use super::checks::{PROTOCOLS, unique, unique_by};
use super::field::Field;
use super::formats::{LABEL, LABEL_VALUE, QUALIFIED, SUBDOMAIN, TextFormat, ensure, text_format};
use super::service::named_port;
use crdvet_base::gostd::net::parse_ip_sloppy;
use crdvet_base::names::{self, NameCheck};

const FULL_NAME: TextFormat = text_format(full_domain_name, "write it like `db.example.com`");

pub fn endpoints(root: Field<'_>) {
    for subset in root.items_of("subsets") {
        let unready = subset.get("notReadyAddresses");
        let ready = subset.get("addresses");
        if unready.is_zero() {
            ready.required_given(unready, "without `notReadyAddresses`");
        }
        for address in ready.items().chain(unready.items()) {
            address
                .get("ip")
                .required()
                .ip_address()
                .has_format(ROUTABLE);
            address.get("hostname").unless_zero().has_format(LABEL);
            address.get("nodeName").has_format(SUBDOMAIN);
        }
        let ports = subset.get("ports");
        for port in ports.items() {
            named_port(port, ports);
        }
    }
}

pub fn endpoint_slice(root: Field<'_>) {
    let address_type = root
        .get("addressType")
        .required_one_of(&["IPv4", "IPv6", "FQDN"]);
    for endpoint in root.get("endpoints").at_most_items(1000).items() {
        for address in endpoint
            .get("addresses")
            .required()
            .at_most_items(100)
            .items()
        {
            slice_address(address, address_type);
        }
        endpoint.get("hostname").has_format(LABEL);
        endpoint.get("nodeName").has_format(SUBDOMAIN);
        hints(endpoint.at(&["hints", "forZones"]), LABEL_VALUE);
        if root.target_is_at_least(34) {
            hints(endpoint.at(&["hints", "forNodes"]), SUBDOMAIN);
        }
    }

    // The server does not look at a port's number here.
    let mut names = Vec::new();
    for port in root.get("ports").at_most_items(20_000).items() {
        port.get("name").unless_zero().has_format(LABEL);
        port.get("protocol").one_of(PROTOCOLS);
        port.get("appProtocol").has_format(QUALIFIED);
        names.push((port, port.node.text_of("name")));
    }
    unique_by(names.into_iter(), |_| "the name".to_owned());
}

fn slice_address<'a>(address: Field<'a>, address_type: Field<'a>) {
    if address_type.text() == "FQDN" {
        address.has_format(FULL_NAME);
        return;
    }
    let Some(family) = family_of(address) else {
        address.ip_address();
        return;
    };
    if family != address_type.text() {
        let predicate = format!(
            "is an {family} address, but `addressType` is {}",
            address_type.shown()
        );
        address.reject_given(
            &[address_type],
            predicate,
            "move it to a slice of its own type",
        );
        return;
    }
    address.ip_address().has_format(ROUTABLE);
    if family == "IPv6"
        && address.target_is_at_least(33)
        && let Some(shortest) = parse_ip_sloppy(address.text()).map(|parsed| parsed.to_string())
        && shortest != address.text()
    {
        let predicate = format!(
            "is {}, but must be in its shortest form, in lower case",
            address.shown()
        );
        address.reject(predicate, format!("write `{shortest}`"));
    }
}

fn hints(list: Field<'_>, format: TextFormat) {
    let mut names = Vec::new();
    for hint in list.at_most_items(8).items() {
        let name = hint.get("name").has_format(format);
        if !name.is_set() && (format.check)("").is_err() {
            name.required();
        }
        names.push(name);
    }
    unique(names.into_iter());
}

fn full_domain_name(text: &str) -> NameCheck {
    let name = text.strip_suffix('.').unwrap_or(text);
    names::dns_subdomain(name)?;
    ensure(name.contains('.'), "it needs two parts, with a dot between")?;
    name.split('.').try_for_each(names::dns_label)
}
