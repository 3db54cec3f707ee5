//! The names of exported files.

use std::sync::LazyLock;

use regex::Regex;

use super::{Format, pascal_case};
use crdvet_base::failure::Failure;
use crdvet_base::wording::{code, one_of};
use crdvet_kube::crd::Crd;

/// Gives a placeholder's text from a CRD and the name of a version.
type Fill = fn(&Crd<'_>, &str) -> String;

const PLACEHOLDERS: [(&str, Fill); 8] = [
    ("{group}", |crd, _| crd.group.to_owned()),
    ("{fullgroup}", |crd, _| crd.group.to_owned()),
    ("{shortgroup}", |crd, _| {
        crd.group.split('.').next().unwrap_or_default().to_owned()
    }),
    ("{kind}", |crd, _| crd.kind.to_lowercase()),
    ("{Kind}", |crd, _| pascal_case(crd.kind)),
    ("{plural}", |crd, _| crd.plural.to_owned()),
    ("{version}", |_, version| version.to_owned()),
    ("{Version}", |_, version| pascal_case(version)),
];

/// What stands for the version in the path of a family, which is all exports of one CRD. No
/// conventional version is written so.
const ANY_VERSION: &str = "0anyversion0";

#[derive(Debug)]
enum Part {
    Text(String),
    Placeholder(Fill),
}

/// The pattern of the exported files' paths. It gives only relative paths that stay below their
/// folder.
#[derive(Debug)]
pub struct Layout {
    parts: Vec<Part>,
    names_the_group: bool,
}

impl Layout {
    /// `pattern` is the value of `--filename-format`.
    pub fn new(format: Format, pattern: Option<&str>) -> Result<Self, Failure> {
        let (default, endings): (_, &[&str]) = match format {
            Format::JsonSchema => ("{group}/{kind}_{version}", &[".json"]),
            Format::TypeScript | Format::Declarations => {
                ("{group}/{Kind}{Version}", &[".d.ts", ".ts"])
            }
        };
        let extension = match format {
            Format::JsonSchema => ".json",
            Format::TypeScript => ".ts",
            Format::Declarations => ".d.ts",
        };
        let pattern = pattern.unwrap_or(default);
        let stem = endings
            .iter()
            .find_map(|ending| pattern.strip_suffix(ending))
            .unwrap_or(pattern);
        let mut rest = stem.trim_start_matches("./");
        if rest.contains(['\\', ':']) || rest.split('/').any(|name| matches!(name, "" | "." | ".."))
        {
            return Err(
                bad_pattern(pattern, "is not the path of a file inside `--out`").help(format!(
                    "write names with `/` between them, such as `{default}`"
                )),
            );
        }
        let names_the_group = rest.contains("{group}") || rest.contains("{fullgroup}");
        let mut parts = Vec::new();
        while let Some(start) = rest.find(['{', '}']) {
            let (text, braced) = rest.split_at(start);
            let written = braced.split_inclusive('}').next().unwrap_or(braced);
            let Some(&(_, fill)) = PLACEHOLDERS.iter().find(|(name, _)| *name == written) else {
                return Err(bad_pattern(
                    pattern,
                    &format!("has the unknown placeholder {}", code(written)),
                )
                .help(format!(
                    "use {}",
                    one_of(PLACEHOLDERS.map(|(name, _)| name))
                )));
            };
            parts.extend([Part::Text(text.to_owned()), Part::Placeholder(fill)]);
            rest = &braced[written.len()..];
        }
        parts.push(Part::Text(format!("{rest}{extension}")));
        Ok(Self {
            parts,
            names_the_group,
        })
    }

    /// Returns the path of one version's file, or a name that cannot appear in a path. The rules
    /// reject such names, unless they are a chart's placeholders.
    pub fn path(&self, crd: &Crd<'_>, version: &str) -> Result<String, String> {
        for name in [crd.group, crd.kind, crd.plural, version] {
            if !is_safe_in_path(name) {
                return Err(name.to_owned());
            }
        }
        let mut path = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => path += text,
                Part::Placeholder(fill) => path += &fill(crd, version),
            }
        }
        Ok(path)
    }

    /// Returns what the paths of all versions of the CRD share, or None if another group's files
    /// could share it too.
    pub fn family(&self, crd: &Crd<'_>) -> Option<String> {
        if !self.names_the_group {
            return None;
        }
        self.path(crd, ANY_VERSION).ok()
    }

    /// Returns the families that a path could belong to, each with the version that it would then
    /// be for.
    pub fn families_of(path: &str) -> impl Iterator<Item = (String, String)> {
        static VERSION: LazyLock<Result<Regex, regex::Error>> =
            LazyLock::new(|| Regex::new("[vV][0-9]+((alpha|beta)[0-9]+)?"));
        VERSION
            .iter()
            .flat_map(move |version| version.find_iter(path))
            .map(move |found| {
                let family = [&path[..found.start()], ANY_VERSION, &path[found.end()..]].concat();
                (family, found.as_str().to_lowercase())
            })
    }
}

fn bad_pattern(pattern: &str, why: &str) -> Failure {
    Failure::new(format!("`--filename-format` {} {why}", code(pattern)))
}

fn is_safe_in_path(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-.".contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crdvet_yaml::testing::node;

    fn path(format: Format, pattern: Option<&str>, group: &str) -> Result<String, String> {
        let root = node(&format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
            spec: {{group: '{group}', names: {{kind: HTTP-route, plural: routes}} }} }}"
        ));
        let layout = Layout::new(format, pattern).map_err(|failure| failure.message)?;
        layout.path(&Crd::read(&root).unwrap(), "v1beta1")
    }

    #[test]
    fn fills_placeholders_and_ends_in_the_extension_once() {
        for (format, pattern, expected) in [
            (Format::JsonSchema, None, "a.b.io/http-route_v1beta1.json"),
            (Format::TypeScript, None, "a.b.io/HTTPRouteV1beta1.ts"),
            (Format::Declarations, None, "a.b.io/HTTPRouteV1beta1.d.ts"),
            (Format::Declarations, Some("{Kind}.ts"), "HTTPRoute.d.ts"),
            (
                Format::JsonSchema,
                Some("./{shortgroup}/{plural}.{fullgroup}.json"),
                "a/routes.a.b.io.json",
            ),
        ] {
            assert_eq!(path(format, pattern, "a.b.io").unwrap(), expected);
        }
    }

    #[test]
    fn neither_a_pattern_nor_a_name_leads_out() {
        for pattern in [
            "",
            "/{kind}",
            "../{kind}",
            "a/../../b",
            "a/",
            "..\\{kind}",
            "C:{kind}",
        ] {
            assert!(
                path(Format::JsonSchema, Some(pattern), "a.io")
                    .unwrap_err()
                    .contains("inside `--out`")
            );
        }
        for pattern in ["{knid}", "{kind", "kind}", "{}"] {
            assert!(
                path(Format::JsonSchema, Some(pattern), "a.io")
                    .unwrap_err()
                    .contains("placeholder")
            );
        }
        for group in ["", "..", "../a", "/a", "a/../..", "a\\b"] {
            assert_eq!(path(Format::JsonSchema, None, group), Err(group.to_owned()));
        }
    }
}
