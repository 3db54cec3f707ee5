//! The formats of names, addresses and paths, each with a help that says how to write one.

use crdvet_base::kube::KubeVersion;
use crdvet_base::names::{self, NameCheck};

/// A check of a string, and the help for a string that fails it.
#[derive(Clone, Copy)]
pub struct TextFormat {
    pub check: fn(&str) -> NameCheck,
    pub help: &'static str,
}

pub const fn text_format(check: fn(&str) -> NameCheck, help: &'static str) -> TextFormat {
    TextFormat { check, help }
}

/// Fails with the reason unless the condition is true.
pub fn ensure(condition: bool, reason: &str) -> NameCheck {
    if condition {
        Ok(())
    } else {
        Err(reason.to_owned())
    }
}

pub const LABEL: TextFormat = text_format(
    names::dns_label,
    "write it like `my-name`, in at most 63 characters",
);
pub const LETTER_LABEL: TextFormat = text_format(names::dns_1035_label, LABEL.help);
pub const SUBDOMAIN: TextFormat = text_format(
    names::dns_subdomain,
    "write it like `my-name` or `my-name.example.com`",
);
pub const SEGMENT: TextFormat = text_format(names::path_segment, "write a name with no `/` or `%`");
pub const QUALIFIED: TextFormat = text_format(
    names::qualified_name,
    "write it like `my-key` or `example.com/my-key`",
);
pub const LABEL_VALUE: TextFormat = text_format(
    names::label_value,
    "write it like `my-value_1.0`, in at most 63 characters",
);
pub const PORT_NAME: TextFormat = text_format(
    names::port_name,
    "write it like `http-metrics`, in at most 15 characters",
);
pub const CONFIG_KEY: TextFormat =
    text_format(names::config_key, "write it like `config.yaml` or `MY_KEY`");
pub const DRIVER: TextFormat = text_format(driver_name, "write it like `csi.example.com`");
pub const DOMAIN_PATH: TextFormat =
    text_format(domain_and_path, "write it like `example.com/my-controller`");
pub const NO_BACKSTEPS: TextFormat = text_format(no_backsteps, "write the path without `..`");
pub const RELATIVE_PATH: TextFormat = text_format(
    relative_path,
    "write it like `dir/file`, with no leading `/` and no `..`",
);
pub const FILE_PATH: TextFormat = text_format(file_path, RELATIVE_PATH.help);

/// Whether the text is a name in C, and so in CEL.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Checks the name of a CSI or device driver, which may have capital letters.
fn driver_name(text: &str) -> NameCheck {
    ensure(text.len() <= 63, "it is longer than 63 characters")?;
    names::dns_subdomain(&text.to_lowercase())
}

/// Returns the format of a Service's name. It may start with a digit since 1.36, which turned on
/// the gate `RelaxedServiceNameValidation`.
pub fn service_name(kube: KubeVersion) -> TextFormat {
    if kube.minor() >= 36 {
        LABEL
    } else {
        LETTER_LABEL
    }
}

/// Checks a subdomain that may end in a dot, as a fully qualified name does.
pub fn domain_name(text: &str) -> NameCheck {
    names::dns_subdomain(text.strip_suffix('.').unwrap_or(text))
}

fn domain_and_path(text: &str) -> NameCheck {
    let (domain, path) = text.split_once('/').ok_or("it has no `/`")?;
    names::dns_subdomain(domain).map_err(|why| format!("before its `/`, {why}"))?;
    let has_only_path_characters = path
        .chars()
        .all(|next| next.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(next));
    ensure(
        !path.is_empty() && has_only_path_characters,
        "what follows its `/` is not a URL's path",
    )
}

fn no_backsteps(text: &str) -> NameCheck {
    ensure(
        !text.split('/').any(|part| part == ".."),
        "it has a `..` in it",
    )
}

pub fn relative_path(text: &str) -> NameCheck {
    ensure(!text.starts_with('/'), "it is an absolute path")?;
    no_backsteps(text)
}

/// The kubelet keeps its own files in a volume under names that start with two dots.
fn file_path(text: &str) -> NameCheck {
    relative_path(text)?;
    ensure(!text.starts_with(".."), "it starts with `..`")
}
