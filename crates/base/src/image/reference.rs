//! Image names, as Docker and skopeo spell them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use super::ImageError;
use super::digest::Digest;

pub const DOCKER_HUB: &str = "docker.io";
const EXAMPLE: &str = "write it as `quay.io/example/widget-bundle:v1.0.0`";
const TRANSPORTS: [(&str, Format); 3] = [
    ("oci:", Format::OciLayout),
    ("oci-archive:", Format::OciArchive),
    ("docker-archive:", Format::DockerArchive),
];

/// Where an image is. It displays as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    written: String,
    location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Registry(Remote),
    Local(Local),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// Without tag or digest, and not completed: Podman has its own rules for short names.
    name: String,
    /// Host and port, in lower case.
    pub registry: String,
    pub repository: String,
    pub tag: String,
    /// Wins over the tag.
    pub digest: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    pub format: Format,
    pub path: PathBuf,
    /// Which image, where there are several.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    OciLayout,
    OciArchive,
    DockerArchive,
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self, ImageError> {
        // The only message that does not repeat the name.
        if transport(text).is_none() && holds_login(text) {
            return Err(
                ImageError::new("an image name cannot hold a user name or password").with_help(
                    "log in with `docker login` or `podman login`, and give the name alone",
                ),
            );
        }
        let location = match transport(text) {
            Some((format, rest)) => Local::parse(format, rest).map(Location::Local),
            None => Remote::parse(text.strip_prefix("docker://").unwrap_or(text))
                .map(Location::Registry),
        };
        location
            .map(|location| Self {
                written: text.to_owned(),
                location,
            })
            .map_err(|error| error.context(format_args!("`{text}` is not an image name")))
    }

    /// Whether it is a file or folder on this machine.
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

/// Whether an argument that names no file was meant as an image: it has a transport, a registry host, a
/// tag or a digest. A mistyped folder has none, and must never be pulled.
pub fn looks_like_image(argument: &str) -> bool {
    if transport(argument).is_some() || argument.contains("://") {
        return true;
    }
    if argument.starts_with(['.', '/', '~']) || argument.contains('\\') {
        return false;
    }
    let has_host = argument
        .split_once('/')
        .is_some_and(|(first, rest)| !rest.is_empty() && is_evident_host(first));
    let has_tag_or_digest = argument
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains(':'));
    has_host || has_tag_or_digest || (argument.contains(':') && holds_login(argument))
}

/// Stricter than Docker, to which the folders `1.2.3` and `etcd.v0.9.4` are hosts.
fn is_evident_host(text: &str) -> bool {
    let has_top_level_domain = text.rsplit_once('.').is_some_and(|(_, last)| {
        last.len() > 1 && last.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    let is_address = text == "localhost" || text.contains(':') || text.parse::<Ipv4Addr>().is_ok();
    (has_top_level_domain || is_address) && is_host(text)
}

fn transport(text: &str) -> Option<(Format, &str)> {
    TRANSPORTS
        .iter()
        .find_map(|(prefix, format)| Some((*format, text.strip_prefix(prefix)?)))
}

fn holds_login(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(_, rest)| rest.contains('/'))
}

impl Local {
    fn parse(format: Format, text: &str) -> Result<Self, ImageError> {
        let drive = if cfg!(windows) { 1 } else { 0 };
        let (path, name) = match text
            .match_indices(':')
            .find(|(at, _)| *at == 0 || *at > drive)
        {
            Some((at, _)) => (&text[..at], &text[at + 1..]),
            None => (text, ""),
        };
        if path.is_empty() {
            return Err(
                ImageError::new("it has no path").with_help("write it as `oci-archive:bundle.tar`")
            );
        }
        Ok(Self {
            format,
            path: path.into(),
            name: (!name.is_empty()).then(|| name.to_owned()),
        })
    }
}

impl Remote {
    pub fn parse(text: &str) -> Result<Self, ImageError> {
        let invalid = |why: &str| ImageError::new(why).with_help(EXAMPLE);
        if let Some((scheme, _)) = text.split_once("://") {
            let flag = if scheme == "http" {
                ", and pass `--use-http`"
            } else {
                ""
            };
            return Err(ImageError::new("it is a URL")
                .with_help(format_args!("leave out `{scheme}://`{flag}")));
        }
        if text.starts_with("docker-daemon:") || text.starts_with("containers-storage:") {
            return Err(ImageError::new("that transport is not supported")
                .with_help("give the name alone, with `-b docker` or `-b podman`"));
        }
        let (tagged, digest) = match text.split_once('@') {
            Some((tagged, digest)) => {
                let why = "a digest is `sha256:` and 64 hexadecimal digits in lower case";
                (
                    tagged,
                    Some(Digest::parse(digest).ok_or_else(|| ImageError::new(why))?),
                )
            }
            None => (text, None),
        };
        let (name, tag) = tagged
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unwrap_or((tagged, "latest"));
        let (host, path) = name
            .split_once('/')
            .filter(|(first, _)| first.contains(['.', ':']) || *first == "localhost")
            .unwrap_or((DOCKER_HUB, name));
        if path.is_empty() || name == "localhost" || name.parse::<IpAddr>().is_ok() {
            return Err(invalid("it has no repository"));
        }
        if !is_host(host) {
            return Err(invalid(
                "it does not start with a host name, or a host and port",
            ));
        }
        if !is_tag(tag) {
            return Err(invalid(
                "a tag is 1 to 128 letters, digits, `_`, `.` or `-`, and starts with neither of the last two",
            ));
        }
        if path.len() > 255 || !path.split('/').all(is_path_component) {
            return Err(invalid(
                "a repository is up to 255 lower-case letters and digits, joined by `.`, `_`, `-` or `/`",
            ));
        }
        let registry = canonical_registry(host);
        let is_official = registry == DOCKER_HUB && !path.contains('/');
        let repository = if is_official {
            format!("library/{path}")
        } else {
            path.to_owned()
        };
        Ok(Self {
            name: name.to_owned(),
            registry,
            repository,
            tag: tag.to_owned(),
            digest,
        })
    }

    /// For Docker or Podman. With no tag, `docker save` would write every tag.
    pub fn exact_name(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}@{digest}", self.name),
            None => format!("{}:{}", self.name, self.tag),
        }
    }
}

pub fn canonical_registry(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}

fn is_host(text: &str) -> bool {
    let (host, port) = text
        .rsplit_once(':')
        .filter(|_| !text.ends_with(']'))
        .unwrap_or((text, "443"));
    let is_label = |label: &str| {
        label.starts_with(|first: char| first.is_ascii_alphanumeric())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    let is_name = match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => host.split('.').all(is_label),
    };
    is_name && port.parse::<u16>().is_ok()
}

pub fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

pub fn is_path_component(component: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_separator =
        |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    component.starts_with(is_plain)
        && component.ends_with(is_plain)
        && component.split(is_plain).all(is_separator)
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
        let remote = Remote::parse(&format!("quay.io/a/b:v1@{digest}")).unwrap();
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
            Location::Local(Local {
                format: Format::DockerArchive,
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
