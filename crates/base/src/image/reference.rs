//! Parses image names, as Docker and skopeo spell them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use super::{Digest, ImageError};

/// The registry of a name that has no host.
pub const DOCKER_HUB: &str = "docker.io";

/// The prefixes, which skopeo calls transports, that name an image on disk.
const LOCAL_TRANSPORTS: [(&str, LocalFormat); 3] = [
    ("oci:", LocalFormat::OciLayout),
    ("oci-archive:", LocalFormat::OciArchive),
    ("docker-archive:", LocalFormat::DockerArchive),
];

/// The name of an image, in a registry or on disk. It displays as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    written: String,
    location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Registry(RegistryReference),
    Local(LocalReference),
}

/// An image in a registry, such as `quay.io/example/widget:v1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegistryReference {
    /// The name as written, without its tag and digest. Docker Hub's host is not added to it,
    /// since Podman has its own rules for short names.
    written_name: String,
    /// The host and port, in lower case.
    pub registry: String,
    pub repository: String,
    pub tag: String,
    /// If the name has a digest, the tag is ignored.
    pub digest: Option<Digest>,
}

/// An image in a file or folder, such as `oci-archive:bundle.tar`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalReference {
    pub format: LocalFormat,
    pub path: PathBuf,
    /// The image to pick, if the file or folder holds several.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalFormat {
    /// A folder in the OCI image layout.
    OciLayout,
    /// A tar of such a folder.
    OciArchive,
    /// The tar that `docker save` writes.
    DockerArchive,
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self, ImageError> {
        let location = if let Some((format, rest)) = split_local_transport(text) {
            LocalReference::parse(format, rest).map(Location::Local)
        } else if holds_login(text) {
            // Unlike the other errors, this one must not repeat the name.
            return Err(
                ImageError::new("an image name cannot hold a user name or password").with_help(
                    "log in with `docker login` or `podman login`, and give the name alone",
                ),
            );
        } else {
            let name = text.strip_prefix("docker://").unwrap_or(text);
            RegistryReference::parse(name).map(Location::Registry)
        };
        let location =
            location.map_err(|error| error.context(format!("`{text}` is not an image name")))?;
        Ok(Self {
            written: text.to_owned(),
            location,
        })
    }

    /// Whether the image is a file or folder on this machine.
    pub fn is_local(&self) -> bool {
        matches!(self.location, Location::Local(_))
    }

    pub fn location(&self) -> &Location {
        &self.location
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}

impl LocalReference {
    /// Reads `PATH` or `PATH:NAME`.
    fn parse(format: LocalFormat, text: &str) -> Result<Self, ImageError> {
        let mut path = text;
        let mut name = None;
        for (offset, _) in text.match_indices(':') {
            let ends_drive_letter = cfg!(windows) && offset == 1;
            if ends_drive_letter {
                continue;
            }
            path = &text[..offset];
            let rest = &text[offset + 1..];
            if !rest.is_empty() {
                name = Some(rest.to_owned());
            }
            break;
        }
        if path.is_empty() {
            return Err(
                ImageError::new("it has no path").with_help("write it as `oci-archive:bundle.tar`")
            );
        }
        Ok(Self {
            format,
            path: path.into(),
            name,
        })
    }
}

impl RegistryReference {
    /// Reads `[HOST/]REPOSITORY[:TAG][@DIGEST]`, and fills in what is left out as Docker does.
    pub fn parse(text: &str) -> Result<Self, ImageError> {
        reject_other_transports(text)?;
        let (name_and_tag, digest) = split_digest(text)?;
        let (name, tag) = match name_and_tag.rsplit_once(':') {
            // A colon before the last slash starts a port, not a tag.
            Some((name, tag)) if !tag.contains('/') => (name, tag),
            _ => (name_and_tag, "latest"),
        };
        let (host, path) = match name.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, name),
        };

        if path.is_empty() || name == "localhost" || name.parse::<IpAddr>().is_ok() {
            return Err(malformed("it has no repository"));
        }
        if !is_host(host) {
            return Err(malformed(
                "it does not start with a host name, or a host and port",
            ));
        }
        if !is_tag(tag) {
            return Err(malformed(
                "a tag is 1 to 128 letters, digits, `_`, `.` or `-`, and starts with neither of the last two",
            ));
        }
        if path.len() > 255 || !path.split('/').all(is_path_component) {
            return Err(malformed(
                "a repository is up to 255 lower-case letters and digits, joined by `.`, `_`, `-` or `/`",
            ));
        }

        let registry = canonical_registry(host);
        let is_official_image = registry == DOCKER_HUB && !path.contains('/');
        let repository = if is_official_image {
            format!("library/{path}")
        } else {
            path.to_owned()
        };
        Ok(Self {
            written_name: name.to_owned(),
            registry,
            repository,
            tag: tag.to_owned(),
            digest,
        })
    }

    /// Returns the name to give Docker or Podman. It always has a tag or a digest, since
    /// `docker save` would otherwise write every tag.
    pub fn exact_name(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}@{digest}", self.written_name),
            None => format!("{}:{}", self.written_name, self.tag),
        }
    }
}

fn malformed(reason: &str) -> ImageError {
    ImageError::new(reason).with_help("write it as `quay.io/example/widget-bundle:v1.0.0`")
}

/// Fails for a URL, and for skopeo's transports that read a container tool's storage.
fn reject_other_transports(text: &str) -> Result<(), ImageError> {
    if let Some((scheme, _)) = text.split_once("://") {
        let mut help = format!("leave out `{scheme}://`");
        if scheme == "http" {
            help.push_str(", and pass `--use-http`");
        }
        return Err(ImageError::new("it is a URL").with_help(help));
    }
    if text.starts_with("docker-daemon:") || text.starts_with("containers-storage:") {
        return Err(ImageError::new("that transport is not supported")
            .with_help("give the name alone, with `-b docker` or `-b podman`"));
    }
    Ok(())
}

/// Splits `NAME@DIGEST` at the `@`, if there is one.
fn split_digest(text: &str) -> Result<(&str, Option<Digest>), ImageError> {
    let Some((name, digest)) = text.split_once('@') else {
        return Ok((text, None));
    };
    let Some(digest) = Digest::parse(digest) else {
        return Err(ImageError::new(
            "a digest is `sha256:` and 64 hexadecimal digits in lower case",
        ));
    };
    Ok((name, Some(digest)))
}

/// Splits a prefix such as `oci:` from the text, if it has one.
fn split_local_transport(text: &str) -> Option<(LocalFormat, &str)> {
    for (prefix, format) in LOCAL_TRANSPORTS {
        if let Some(rest) = text.strip_prefix(prefix) {
            return Some((format, rest));
        }
    }
    None
}

/// Whether the text has the shape `USER:PASSWORD@HOST/…`. No slash follows the `@` of a digest.
fn holds_login(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(_, rest)| rest.contains('/'))
}

/// Whether an argument that names no file was meant as an image, because it has a transport, a
/// registry host, a tag or a digest. A mistyped folder has none of them, and must never be pulled.
pub fn looks_like_image(argument: &str) -> bool {
    if split_local_transport(argument).is_some() || argument.contains("://") {
        return true;
    }
    if argument.starts_with(['.', '/', '~']) || argument.contains('\\') {
        return false;
    }
    if let Some((first, rest)) = argument.split_once('/')
        && !rest.is_empty()
        && is_clearly_a_host(first)
    {
        return true;
    }
    let last_component = argument.rsplit('/').next().unwrap_or(argument);
    let has_tag_or_digest = last_component.contains(':');
    has_tag_or_digest || (argument.contains(':') && holds_login(argument))
}

/// Whether the first component of a path is a registry's host and not a folder.
///
/// This is stricter than Docker, which takes the folders `1.2.3` and `etcd.v0.9.4` for hosts.
fn is_clearly_a_host(text: &str) -> bool {
    let has_top_level_domain = match text.rsplit_once('.') {
        Some((_, last)) => last.len() > 1 && last.bytes().all(|byte| byte.is_ascii_alphabetic()),
        None => false,
    };
    let is_address = text == "localhost" || text.contains(':') || text.parse::<Ipv4Addr>().is_ok();
    (has_top_level_domain || is_address) && is_host(text)
}

/// Returns the host in lower case, with Docker Hub's other names replaced by [`DOCKER_HUB`].
pub fn canonical_registry(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}

/// Whether the text is a domain name or an IP address, with or without a port.
fn is_host(text: &str) -> bool {
    let mut host = text;
    // The colons in `[::1]` do not start a port.
    if !text.ends_with(']')
        && let Some((before_port, port)) = text.rsplit_once(':')
    {
        if port.parse::<u16>().is_err() {
            return false;
        }
        host = before_port;
    }
    if let Some(rest) = host.strip_prefix('[')
        && let Some(address) = rest.strip_suffix(']')
    {
        return address.parse::<Ipv6Addr>().is_ok();
    }
    host.split('.').all(is_host_label)
}

fn is_host_label(label: &str) -> bool {
    label.starts_with(|first: char| first.is_ascii_alphanumeric())
        && label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

/// Whether the text is a valid image tag.
pub fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

/// Whether the text is valid between two slashes of a repository's name: runs of lower-case letters
/// and digits, joined by `.`, `_`, `__` or any number of `-`.
pub fn is_path_component(component: &str) -> bool {
    component.starts_with(is_lower_case_or_digit)
        && component.ends_with(is_lower_case_or_digit)
        && component
            .split(is_lower_case_or_digit)
            .all(is_separator_or_empty)
}

fn is_lower_case_or_digit(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

fn is_separator_or_empty(text: &str) -> bool {
    matches!(text, "." | "_" | "__") || text.bytes().all(|byte| byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_names_as_docker_does() {
        for (text, expected) in [
            ("widget", "docker.io library/widget latest"),
            ("team/widget:v1", "docker.io team/widget v1"),
            ("index.docker.io/widget", "docker.io library/widget latest"),
            (
                "docker://Quay.io/a/b__c/d--e:V1_2.3-x",
                "quay.io a/b__c/d--e V1_2.3-x",
            ),
            ("localhost/widget", "localhost widget latest"),
            ("registry:5000/widget", "registry:5000 widget latest"),
            ("[::1]:5000/widget:1", "[::1]:5000 widget 1"),
        ] {
            let Location::Registry(remote) = Reference::parse(text).unwrap().location else {
                panic!("{text}")
            };
            assert_eq!(
                format!("{} {} {}", remote.registry, remote.repository, remote.tag),
                expected
            );
        }
    }

    #[test]
    fn a_digest_wins_over_a_tag() {
        let digest = Digest::of(b"");
        let remote = RegistryReference::parse(&format!("quay.io/a/b:v1@{digest}")).unwrap();
        assert_eq!(remote.exact_name(), format!("quay.io/a/b@{digest}"));
    }

    #[test]
    fn reads_transports() {
        let location = Reference::parse("docker-archive:out/a.tar:quay.io/a/b:v1")
            .unwrap()
            .location;
        let name = Some("quay.io/a/b:v1".to_owned());
        assert_eq!(
            location,
            Location::Local(LocalReference {
                format: LocalFormat::DockerArchive,
                path: "out/a.tar".into(),
                name
            })
        );
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, cause) in [
            ("", "no repository"),
            ("localhost:5000", "no repository"),
            ("quay.io/Team/widget", "lower-case"),
            ("quay.io/a/../b", "lower-case"),
            ("--all", "lower-case"),
            ("quay.io/a:", "a tag is"),
            ("quay.io/a:1.0+build", "a tag is"),
            ("quay.io:99999/a", "host and port"),
            ("quay.io/a@sha256:abc", "a digest is"),
            ("https://quay.io/a", "URL"),
            ("oci:", "no path"),
        ] {
            let message = Reference::parse(text).unwrap_err().message;
            assert!(message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn a_password_is_not_repeated() {
        for text in [
            "me:hunter2@quay.io/a",
            "https://me:hunter2@quay.io/a:1",
            "me:hunter2/x@quay.io/a",
        ] {
            assert!(looks_like_image(text));
            assert!(!format!("{:?}", Reference::parse(text).unwrap_err()).contains("hunter2"));
        }
    }

    #[test]
    fn a_mistyped_folder_is_no_image() {
        let folders = [
            "bundel",
            "./x/y",
            "../a:b",
            "/a/b:c",
            "operators/foo/1.2.3",
            "1.2.3/manifests",
        ];
        for folder in folders.into_iter().chain([
            "etcd.v0.9.4/bundle",
            "bundle.old/",
            "a.yaml",
            r"C:\b",
            "C:/b",
        ]) {
            assert!(!looks_like_image(folder), "{folder}");
        }
        for image in [
            "quay.io/a/b",
            "a:v1",
            "localhost/a",
            "10.0.0.1/a",
            "host:5000/a",
            "oci:x",
            "docker://a",
        ] {
            assert!(looks_like_image(image), "{image}");
        }
    }
}
