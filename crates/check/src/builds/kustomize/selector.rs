//! The identity of an object, and the `target` with which a patch or a replacement selects objects.

use regex::Regex;

use crate::builds::snippet::field_of;
use crate::project::group_and_version;
use crdvet_yaml::{Node, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectId {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl ObjectId {
    pub fn of(object: &Node) -> Self {
        let (group, version) = group_and_version(object);
        let metadata = |key| object.at(&["metadata", key]).map_or("", Node::text);
        Self {
            group: group.into(),
            version: version.into(),
            kind: object.text_of("kind").into(),
            namespace: metadata("namespace").into(),
            name: metadata("name").into(),
        }
    }

    /// Kustomize takes an object with no namespace to be in `default`.
    pub fn effective_namespace(&self) -> &str {
        if self.namespace.is_empty() {
            return "default";
        }
        &self.namespace
    }

    /// Names the object as in `Deployment/web`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }
}

/// Each pattern is `None` if it is not given, and then matches anything.
///
/// Selectors for labels and annotations are taken to match, since an earlier step may have changed
/// those. So a step may be thought to apply where it does not, and never the other way round.
#[derive(Default)]
pub struct Selector {
    group: Option<Regex>,
    version: Option<Regex>,
    kind: Option<Regex>,
    namespace: Option<Regex>,
    name: Option<Regex>,
}

impl Selector {
    /// Reads a `target`, whose values are regular expressions.
    pub fn read(target: &Node) -> Self {
        let pattern = |key| whole_match(field_of(target, key).text());
        Self {
            group: pattern("group"),
            version: pattern("version"),
            kind: pattern("kind"),
            namespace: pattern("namespace"),
            name: pattern("name"),
        }
    }

    pub fn matches_kind(&self, kind: &str) -> bool {
        accepts(self.kind.as_ref(), kind)
    }

    /// `ids` are all that an object has had. Kustomize accepts an earlier name too.
    pub fn matches(&self, ids: &[ObjectId]) -> bool {
        let any = |pattern: &Option<Regex>, part: fn(&ObjectId) -> &str| {
            ids.iter().any(|id| accepts(pattern.as_ref(), part(id)))
        };
        any(&self.kind, |id| &id.kind)
            && any(&self.name, |id| &id.name)
            && any(&self.group, |id| &id.group)
            && any(&self.version, |id| &id.version)
            && any(&self.namespace, ObjectId::effective_namespace)
    }
}

fn whole_match(pattern: &str) -> Option<Regex> {
    if pattern.is_empty() {
        return None;
    }
    Regex::new(&format!("^(?:{pattern})$")).ok()
}

fn accepts(pattern: Option<&Regex>, text: &str) -> bool {
    pattern.is_none_or(|pattern| pattern.is_match(text))
}
