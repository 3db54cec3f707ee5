//! The image names that opm accepts in a catalog. It is stricter about hosts than a pull is.

use crdvet_base::image::{is_path_component, is_tag};

const NAME_BYTES: usize = 255;

/// The error ends the sentence "… is not an image name: ".
pub fn check(text: &str) -> Result<(), &'static str> {
    if text.contains("://") {
        return Err("it is a URL");
    }
    if text.len() == 64 && is_hex(text) {
        return Err("it is an image ID");
    }
    let mut tagged = text;
    if let Some((before_digest, digest)) = text.split_once('@') {
        if !is_digest(digest) {
            return Err("a digest is `sha256:` and 64 hexadecimal digits in lower case");
        }
        tagged = before_digest;
    }
    let (name, tag) = match tagged.rsplit_once(':') {
        // A colon before the last slash starts a port, not a tag.
        Some((name, tag)) if !tag.contains('/') => (name, tag),
        _ => (tagged, "latest"),
    };
    if !is_tag(tag) {
        return Err(
            "a tag is 1 to 128 letters, digits, `_`, `.` or `-`, and starts with neither of the last two",
        );
    }
    let (host, path) = match name.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
        _ => ("docker.io", name),
    };
    // What is no host may still pass as the first part of the repository.
    if !is_host(host) && !is_path_component(host) {
        return Err("it does not start with a host name, or a host and port");
    }
    if !path.split('/').all(is_path_component) {
        return Err(
            "a repository is lower-case letters and digits, joined by `.`, `_`, `-` or `/`",
        );
    }
    let host = if host == "index.docker.io" {
        "docker.io"
    } else {
        host
    };
    let library = if host == "docker.io" && !path.contains('/') {
        "library/"
    } else {
        ""
    };
    if host.len() + 1 + library.len() + path.len() > NAME_BYTES {
        return Err("with its registry it is longer than 255 characters");
    }
    Ok(())
}

fn is_hex(text: &str) -> bool {
    text.bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!(
            (algorithm, hex.len()),
            ("sha256", 64) | ("sha384", 96) | ("sha512", 128)
        ) && is_hex(hex)
    })
}

fn is_label(label: &str) -> bool {
    !label.is_empty()
        && label.trim_matches('-') == label
        && label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "0"));
    name.split('.').all(is_label)
        && !port.is_empty()
        && port.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn accepts_what_opm_accepts() {
        let digest = format!("a.io/b:v1@sha256:{}", "0".repeat(64));
        for name in [
            "lamp",
            "Example.ORG:99999/a__b/c--d:V_1",
            "my_host.io/a",
            "localhost",
            &digest,
        ] {
            assert_eq!(super::check(name), Ok(()), "{name}");
        }
        let long = format!("a.io/{}", "b".repeat(251));
        for name in [
            "a.io/Lamp",
            "a.io/b:",
            "a.io/b:1+2",
            "a.io/b@sha256:00",
            "[::1]/a",
            "a_b.io:1/c",
            "a b",
            &long,
        ] {
            assert!(super::check(name).is_err(), "{name}");
        }
    }
}
