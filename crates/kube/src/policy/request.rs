//! The write that policies are applied to, and the variables through which they see it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use crate::admit::Unknowns;
use crate::builtin::BuiltIn;
use crate::builtin::stored::{Moment, Storage};
use crate::crd::Crd;
use crdvet_base::kube::KubeVersion;
use crdvet_cel::{Key, Map, Value};
use crdvet_yaml::Node;

/// The endpoint that an object is written to.
pub struct Resource<'r> {
    pub group: &'r str,
    pub version: &'r str,
    pub kind: &'r str,
    pub plural: String,
    pub is_namespaced: bool,
    /// All the versions in which the server has this resource.
    pub versions: Vec<&'r str>,
    pub(super) conversion: Conversion,
}

/// How an object gets from one version of its resource to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    BuiltIn,
    /// Only `apiVersion` changes.
    None,
    Webhook,
}

impl<'r> Resource<'r> {
    pub fn of_built_in(kind: &BuiltIn<'r>, kube: KubeVersion) -> Self {
        let mut versions = Vec::new();
        for other in BuiltIn::all() {
            if other.kind == kind.kind && other.group() == kind.group() && other.is_served_in(kube)
            {
                versions.push(other.version());
            }
        }
        Self {
            group: kind.group(),
            version: kind.version(),
            kind: kind.kind,
            plural: kind.resource(),
            is_namespaced: kind.is_namespaced,
            versions,
            conversion: Conversion::BuiltIn,
        }
    }

    pub fn of_crd(crd: &'r Crd<'r>, version: &'r str, has_conversion_webhook: bool) -> Self {
        Self {
            group: crd.group,
            version,
            kind: crd.kind,
            plural: crd.plural.to_owned(),
            is_namespaced: crd.scope != "Cluster",
            versions: crd.versions.iter().map(|version| version.name).collect(),
            conversion: if has_conversion_webhook {
                Conversion::Webhook
            } else {
                Conversion::None
            },
        }
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.conversion == Conversion::BuiltIn
    }

    pub(super) fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() {
            version.to_owned()
        } else {
            format!("{}/{version}", self.group)
        }
    }
}

/// A create or an update.
pub struct Write<'w> {
    pub resource: Resource<'w>,
    /// A built-in object as it is written, or a custom resource after its CRD has pruned and
    /// defaulted it. The same goes for `old`.
    pub object: &'w Node,
    pub old: Option<&'w Node>,
    /// The namespace, unless it is chosen only when the manifest is applied.
    pub namespace: Option<&'w str>,
    /// The values of both objects that are filled in or decrypted later.
    pub unknowns: &'w Unknowns,
    pub kube: KubeVersion,
}

/// The values of `object` and `oldObject`.
#[derive(Clone)]
pub(super) struct Objects {
    pub new: Value,
    pub old: Value,
}

/// A write, with the values that all policies share. Most writes match no policy, so each value is
/// made when it is first needed.
pub(super) struct Request<'r> {
    pub write: &'r Write<'r>,
    namespaces: &'r HashMap<&'r str, &'r Node>,
    objects: OnceCell<Objects>,
    namespace_object: OnceCell<Value>,
}

impl<'r> Request<'r> {
    pub fn new(write: &'r Write<'r>, namespaces: &'r HashMap<&'r str, &'r Node>) -> Self {
        Self {
            write,
            namespaces,
            objects: OnceCell::new(),
            namespace_object: OnceCell::new(),
        }
    }

    pub fn operation(&self) -> &'static str {
        if self.write.old.is_some() {
            "UPDATE"
        } else {
            "CREATE"
        }
    }

    /// Returns the objects in a version of the resource.
    pub fn objects(&self, version: &str) -> Objects {
        if version == self.write.resource.version {
            return self.objects.get_or_init(|| self.convert(version)).clone();
        }
        self.convert(version)
    }

    fn convert(&self, version: &str) -> Objects {
        let Write { object, old, .. } = *self.write;
        Objects {
            new: self.stored(
                object,
                old.map_or(Moment::Created, Moment::Updated),
                version,
            ),
            old: old.map_or(Value::Null, |old| self.stored(old, Moment::Stored, version)),
        }
    }

    fn stored(&self, object: &Node, moment: Moment<'_>, version: &str) -> Value {
        let resource = &self.write.resource;
        let storage = Storage {
            kube: self.write.kube,
            moment,
            is_namespaced: resource.is_namespaced,
            namespace: self.write.namespace,
            unknowns: self.write.unknowns,
        };
        let api_version = resource.api_version(version);
        match resource.conversion {
            Conversion::BuiltIn => match BuiltIn::find(&api_version, resource.kind) {
                Some(kind) => storage.built_in(object, &kind),
                None => Value::Unknown,
            },
            Conversion::Webhook if object.text_of("apiVersion") != api_version => {
                // A webhook may change everything but the identity of the object.
                let converted = storage.custom(object, &api_version);
                let kept = ["apiVersion", "kind", "metadata"].map(|key| {
                    (
                        key,
                        field(&converted, &[key]).cloned().unwrap_or(Value::Unknown),
                    )
                });
                map_of(kept)
                    .with_possible_keys(vec!["spec", "status"])
                    .into()
            }
            Conversion::Webhook | Conversion::None => storage.custom(object, &api_version),
        }
    }

    /// Returns the object's name, as the server has completed it.
    pub fn name(&self) -> Value {
        let objects = self.objects(self.write.resource.version);
        field(&objects.new, &["metadata", "name"])
            .cloned()
            .unwrap_or(Value::Unknown)
    }

    /// Returns the value of `request`, for a policy that has matched this version.
    pub fn variable(&self, version: &str) -> Value {
        let resource = &self.write.resource;
        let group = ("group", Value::from(resource.group));
        let kind_in = |version: &str| {
            Value::from(map_of([
                group.clone(),
                ("version", version.into()),
                ("kind", resource.kind.into()),
            ]))
        };
        let resource_in = |version: &str| {
            Value::from(map_of([
                group.clone(),
                ("version", version.into()),
                ("resource", resource.plural.as_str().into()),
            ]))
        };
        let mut fields = vec![
            ("kind", kind_in(version)),
            ("resource", resource_in(version)),
            ("requestKind", kind_in(resource.version)),
            ("requestResource", resource_in(resource.version)),
            ("name", self.name()),
            ("operation", self.operation().into()),
            ("dryRun", false.into()),
            ("userInfo", Value::Unknown),
            ("options", Value::Unknown),
        ];
        if resource.is_namespaced {
            fields.push((
                "namespace",
                self.write.namespace.map_or(Value::Unknown, Value::from),
            ));
        } else if resource.is_namespace() {
            // The server takes a request about a Namespace to be made in that namespace.
            fields.push(("namespace", self.name()));
        }
        map_of(fields).into()
    }

    /// Returns the value of `namespaceObject`.
    pub fn namespace_object(&self) -> &Value {
        self.namespace_object.get_or_init(|| {
            if !self.write.resource.is_namespaced {
                return Value::Null;
            }
            let name = self.write.namespace;
            if let Some(namespace) = name.and_then(|name| self.namespaces.get(name))
                && let Some(kind) = BuiltIn::of(namespace)
            {
                let storage = Storage {
                    kube: self.write.kube,
                    moment: Moment::Created,
                    is_namespaced: false,
                    namespace: None,
                    unknowns: Unknowns::NONE,
                };
                return storage.built_in(namespace, &kind);
            }
            let metadata = map_of([
                ("name", name.map_or(Value::Unknown, Value::from)),
                ("labels", Value::Unknown),
            ])
            .with_possible_keys(vec![
                "annotations",
                "creationTimestamp",
                "deletionTimestamp",
                "finalizers",
                "resourceVersion",
            ]);
            map_of([
                ("metadata", metadata.into()),
                ("spec", Value::Unknown),
                ("status", Value::Unknown),
            ])
            .into()
        })
    }
}

pub(super) fn map_of<'k>(fields: impl IntoIterator<Item = (&'k str, Value)>) -> Map {
    let mut entries = BTreeMap::new();
    for (key, value) in fields {
        entries.insert(Key::String(key.into()), value);
    }
    Map::new(entries)
}

/// Returns the value under a chain of keys. Below an unknown value, every value is unknown.
pub(super) fn field<'v>(mut value: &'v Value, keys: &[&str]) -> Option<&'v Value> {
    for key in keys {
        match value {
            Value::Map(map) => value = map.entry(key)?,
            Value::Unknown => break,
            _ => return None,
        }
    }
    Some(value)
}
