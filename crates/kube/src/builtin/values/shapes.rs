//! The shapes of names and paths, each with how to write one.

use crdvet_base::gostd::net::{is_cidr_sloppy, parse_ip_sloppy};
use crdvet_base::names::{self, NameCheck};

#[derive(Clone, Copy)]
pub struct Name {
    pub check: fn(&str) -> NameCheck,
    pub help: &'static str,
}

pub const fn shape(check: fn(&str) -> NameCheck, help: &'static str) -> Name {
    Name { check, help }
}

pub fn demand(holds: bool, otherwise: &str) -> NameCheck {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}

pub const LABEL: Name = shape(
    names::dns_label,
    "write it like `my-name`, in at most 63 characters",
);
pub const LETTER_LABEL: Name = shape(names::dns_1035_label, LABEL.help);
pub const SUBDOMAIN: Name = shape(
    names::dns_subdomain,
    "write it like `my-name` or `my-name.example.com`",
);
pub const SEGMENT: Name = shape(names::path_segment, "write a name with no `/` or `%`");
pub const QUALIFIED: Name = shape(
    names::qualified_name,
    "write it like `my-key` or `example.com/my-key`",
);
pub const LABEL_VALUE: Name = shape(
    names::label_value,
    "write it like `my-value_1.0`, in at most 63 characters",
);
pub const PORT_NAME: Name = shape(
    names::port_name,
    "write it like `http-metrics`, in at most 15 characters",
);
pub const CONFIG_KEY: Name = shape(names::config_key, "write it like `config.yaml` or `MY_KEY`");
pub const IP: Name = shape(
    |text| demand(parse_ip_sloppy(text).is_some(), "it is not an IP address"),
    "write it like `192.0.2.1` or `2001:db8::1`",
);
pub const CIDR: Name = shape(
    |text| demand(is_cidr_sloppy(text), "it is not an address range"),
    "write it like `192.0.2.0/24` or `2001:db8::/32`",
);
pub const DOMAIN_PATH: Name = shape(
    |text| {
        let (domain, path) = text.split_once('/').ok_or("it has no `/`")?;
        names::dns_subdomain(domain).map_err(|why| format!("before its `/`, {why}"))?;
        let fits = |next: char| next.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(next);
        demand(
            !path.is_empty() && path.chars().all(fits),
            "what follows its `/` is not a URL's path",
        )
    },
    "write it like `example.com/my-controller`",
);

pub const NO_BACKSTEPS: Name = shape(no_backsteps, "write the path without `..`");
pub const RELATIVE_PATH: Name = shape(
    relative_path,
    "write it like `dir/file`, with no leading `/` and no `..`",
);
/// The kubelet keeps its own files in a volume under names that start with two dots.
pub const FILE_PATH: Name = shape(
    |text| relative_path(text).and(demand(!text.starts_with(".."), "it starts with `..`")),
    RELATIVE_PATH.help,
);

fn no_backsteps(text: &str) -> NameCheck {
    demand(
        !text.split('/').any(|part| part == ".."),
        "it has a `..` in it",
    )
}

pub fn relative_path(text: &str) -> NameCheck {
    demand(!text.starts_with('/'), "it is an absolute path").and(no_backsteps(text))
}
