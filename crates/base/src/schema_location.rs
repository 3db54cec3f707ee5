//! A schema location, as kubeconform spells it: a path or URL with Go's `{{ .Variable }}` in it.

use std::path::Path;

use url::Url;

use crate::failure::Failure;
use crate::kube::KubeVersion;
use crate::remote::is_url;
use crate::wording::{closest, code, one_of};

const RELEASE: &str = "NormalizedKubernetesVersion";
const STRICT: &str = "StrictSuffix";
const VARIABLES: [&str; 6] = [
    "Group",
    "ResourceKind",
    "ResourceAPIVersion",
    "KindSuffix",
    RELEASE,
    STRICT,
];
/// The file layouts that are tried below a location that names no file. The first is that of
/// datreeio/CRDs-catalog and of `export`, and the second is kubeconform's.
const LAYOUTS: [&str; 2] = [
    "{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json",
    "{{.NormalizedKubernetesVersion}}-standalone{{.StrictSuffix}}/{{.ResourceKind}}{{.KindSuffix}}.json",
];

/// The kind and API version that a schema is looked up for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SchemaKey {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl SchemaKey {
    /// Returns None unless each part is a plain name, so that no manifest can steer a path or URL
    /// elsewhere.
    pub fn new(api_version: &str, kind: &str) -> Option<Self> {
        let (group, version) = api_version.split_once('/')?;
        let is_plain_group = group.len() <= 253 && group.split('.').all(is_plain_name);
        if !is_plain_group || !is_plain_name(version) || !is_plain_name(kind) {
            return None;
        }
        Some(Self {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
        })
    }
}

fn is_plain_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Variable(&'static str),
}

/// One place to look for a schema. Only the variables that depend on the kind are left in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    parts: Vec<Part>,
    /// What the user wrote before the first variable, up to its last slash. It has no query.
    pub base: String,
}

impl Template {
    /// Lists each place that the location stands for, in the order to try them.
    pub fn expand(location: &str, kube: Option<KubeVersion>) -> Result<Vec<Self>, Failure> {
        let mut releases = vec!["master".to_owned()];
        if let Some(kube) = kube {
            releases.insert(0, format!("v{kube}.0"));
        }
        let mut templates = Vec::new();
        for text in with_layouts(&resolve_scheme(location)?) {
            let written = Self {
                base: base_of(&text)?,
                parts: parse(&text)?,
            };
            for release in &releases {
                for strict_suffix in ["-strict", ""] {
                    let template = written.for_release(release, strict_suffix);
                    if !templates.contains(&template) {
                        templates.push(template);
                    }
                }
            }
        }
        Ok(templates)
    }

    /// Fills in the two variables that are the same for every kind.
    fn for_release(&self, release: &str, strict_suffix: &str) -> Self {
        let parts = self.parts.iter().map(|part| match part {
            Part::Variable(RELEASE) => Part::Text(release.to_owned()),
            Part::Variable(STRICT) => Part::Text(strict_suffix.to_owned()),
            other => other.clone(),
        });
        Self {
            parts: parts.collect(),
            base: self.base.clone(),
        }
    }

    /// Makes a location from a configuration file in `folder` relative to the working folder.
    pub fn rebase(location: &str, folder: &Path) -> String {
        if location == "default" || is_url(location) || is_file_url(location) {
            return location.to_owned();
        }
        folder.join(location).display().to_string()
    }

    pub fn is_remote(&self) -> bool {
        is_url(&self.base)
    }

    /// Returns the path or URL of one kind's schema.
    pub fn fill(&self, key: &SchemaKey) -> String {
        let mut filled = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => filled += text,
                Part::Variable("Group") => filled += &key.group,
                Part::Variable("ResourceKind") => filled += &key.kind.to_lowercase(),
                Part::Variable("ResourceAPIVersion") => filled += &key.version,
                // `KindSuffix` is the only other variable that `expand` leaves.
                Part::Variable(_) => {
                    let first_label = key.group.split('.').next().unwrap_or_default();
                    filled += &format!("-{first_label}-{}", key.version).to_lowercase();
                }
            }
        }
        filled
    }
}

fn is_file_url(location: &str) -> bool {
    location
        .get(.."file:/".len())
        .is_some_and(|start| start.eq_ignore_ascii_case("file:/"))
}

/// Turns a `file://` URL into its path, and refuses the schemes that cannot be fetched.
///
/// Those would otherwise pass for a missing folder. No failure quotes the location, which may hold
/// a password.
fn resolve_scheme(location: &str) -> Result<String, Failure> {
    if is_file_url(location) {
        // Parsing escapes the braces of the variables, and turning the URL into a path restores
        // them.
        let Some(path) = Url::parse(location)
            .ok()
            .and_then(|url| url.to_file_path().ok())
        else {
            return Err(
                Failure::new("a `file://` schema location must have an absolute path")
                    .help("write three slashes, as in `file:///srv/schemas`, or a plain path"),
            );
        };
        return Ok(path.display().to_string());
    }
    if location.contains("://") && !is_url(location) {
        return Err(
            Failure::new("a schema location is a URL of a kind that cannot be fetched")
                .help("write a path, or a URL that starts with `https://`, `http://` or `file://`"),
        );
    }
    Ok(location.to_owned())
}

/// Returns the location itself if it names a file, and otherwise each of the usual layouts below
/// it.
fn with_layouts(location: &str) -> Vec<String> {
    let query_start = if is_url(location) {
        location.find('?')
    } else {
        None
    };
    let (path, query) = location.split_at(query_start.unwrap_or(location.len()));
    // Behind an API, the file's name can be anywhere: `…/{{.ResourceKind}}.json/raw?ref=main`.
    let is_api_call = !query.is_empty() && location.contains(".ResourceKind");
    if path.ends_with("json") || query.ends_with("json") || is_api_call {
        return vec![location.to_owned()];
    }
    let folder = path.trim_end_matches('/');
    LAYOUTS
        .iter()
        .map(|layout| format!("{folder}/{layout}{query}"))
        .collect()
}

/// Returns the folder or base URL that every file of the template is under.
fn base_of(text: &str) -> Result<String, Failure> {
    let fixed_start = text.split("{{").next().unwrap_or_default();
    if is_url(fixed_start)
        && let Some((before_query, _)) = fixed_start.split_once('?')
    {
        return Ok(before_query.to_owned());
    }
    let last_slash = fixed_start.rfind(std::path::is_separator);
    let base = last_slash
        .and_then(|position| fixed_start.get(..=position))
        .unwrap_or("./");
    // Otherwise a manifest's `apiVersion` would choose the server that is asked.
    if is_url(base) && base.ends_with("://") {
        return Err(
            Failure::new("the host of a schema location must be written out")
                .help("put variables only after the `/` that follows the host"),
        );
    }
    Ok(base.to_owned())
}

fn parse(text: &str) -> Result<Vec<Part>, Failure> {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some((literal, after_braces)) = rest.split_once("{{") {
        let Some((action, after_action)) = after_braces
            .split_once("}}")
            .filter(|(action, _)| !action.contains("{{"))
        else {
            return Err(Failure::new("a schema location has `{{` with no `}}`")
                .help("write a variable as `{{.Group}}`"));
        };
        let action = action.trim_matches([' ', '-']);
        let Some(variable) = VARIABLES
            .into_iter()
            .find(|name| action.strip_prefix('.') == Some(name))
        else {
            return Err(unknown_variable(action));
        };
        parts.push(Part::Text(literal.to_owned()));
        parts.push(Part::Variable(variable));
        rest = after_action;
    }
    parts.push(Part::Text(rest.to_owned()));
    Ok(parts)
}

fn unknown_variable(action: &str) -> Failure {
    let help = match closest(action, VARIABLES) {
        Some(meant) => format!("did you mean `.{meant}`?"),
        None => format!("write {}", one_of(VARIABLES.map(|name| format!(".{name}")))),
    };
    Failure::new(format!(
        "{} is not a variable of a schema location",
        code(action)
    ))
    .help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(location: &str, kube: Option<KubeVersion>) -> Vec<String> {
        let subject = SchemaKey::new("helm.toolkit.fluxcd.io/v2", "HelmRelease").unwrap();
        Template::expand(location, kube)
            .unwrap()
            .iter()
            .map(|template| template.fill(&subject))
            .collect()
    }

    #[test]
    fn fills_each_variable() {
        assert_eq!(
            places(
                "https://a.example/{{.Group}}/{{ .ResourceKind }}_{{- .ResourceAPIVersion -}}.json",
                None
            ),
            ["https://a.example/helm.toolkit.fluxcd.io/helmrelease_v2.json"]
        );
        assert_eq!(
            places("schemas/", Some(KubeVersion::v1(31))),
            [
                "schemas/helm.toolkit.fluxcd.io/helmrelease_v2.json",
                "schemas/v1.31.0-standalone-strict/helmrelease-helm-v2.json",
                "schemas/v1.31.0-standalone/helmrelease-helm-v2.json",
                "schemas/master-standalone-strict/helmrelease-helm-v2.json",
                "schemas/master-standalone/helmrelease-helm-v2.json",
            ]
        );
    }

    #[test]
    fn a_query_stays_at_the_end() {
        for (location, first) in [
            (
                "/{{.ResourceKind}}.json?ref=main",
                "/helmrelease.json?ref=main",
            ),
            ("/all.json?ref=main", "/all.json?ref=main"),
            (
                "/{{.ResourceKind}}.json/raw?ref=a/b",
                "/helmrelease.json/raw?ref=a/b",
            ),
            (
                "?kind={{.ResourceKind}}&ref=main",
                "?kind=helmrelease&ref=main",
            ),
            (
                "/base/?ref=a/",
                "/base/helm.toolkit.fluxcd.io/helmrelease_v2.json?ref=a/",
            ),
            (
                "?ref=main",
                "/helm.toolkit.fluxcd.io/helmrelease_v2.json?ref=main",
            ),
        ] {
            let places = places(&format!("https://a.example{location}"), None);
            assert_eq!(places[0], format!("https://a.example{first}"));
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_file_url_is_a_path() {
        assert_eq!(
            places("file:///my%20schemas/{{ .ResourceKind }}.json", None),
            ["/my schemas/helmrelease.json"]
        );
        assert_eq!(
            places("file://localhost/schemas/", None),
            places("/schemas", None)
        );
        assert!(
            Template::expand("file://schemas/a", None)
                .unwrap_err()
                .message
                .contains("absolute path")
        );
    }

    #[test]
    fn names_what_is_wrong_and_no_secret() {
        for (location, cause) in [
            ("a/{{.Group.json", "with no `}}`"),
            ("a/{{.Kind}}.json", "`.Kind` is not a variable"),
            ("a/{{ .Group | lower }}.json", "is not a variable"),
            ("https://{{.Group}}/a.json", "must be written out"),
            (
                "https://a.example{{.KindSuffix}}/a.json",
                "must be written out",
            ),
            ("ftp://me:hunter2@a.example/a?hunter2", "cannot be fetched"),
        ] {
            let message = Template::expand(location, None).unwrap_err().message;
            assert!(
                message.contains(cause) && !message.contains("hunter2"),
                "{location}: {message}"
            );
        }
    }

    #[test]
    fn a_subject_has_only_plain_names() {
        for (api_version, kind) in [
            ("../v1", "A"),
            ("a.b/../v1", "A"),
            ("a.b/v1", "../a"),
            ("a.b/v1", "a?b"),
            ("a.b/${V}", "A"),
        ] {
            assert_eq!(SchemaKey::new(api_version, kind), None);
        }
    }
}
