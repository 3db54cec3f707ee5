//! One model for `apiextensions.k8s.io/v1` and `v1beta1`, read as the server decodes and defaults them.

use crate::admit::Definition;
use crate::schema::meta::MetaSchema;
use crate::schema::{KeyCase, Schema};
use crdvet_yaml::{ABSENT, Node};

pub const KIND: &str = "CustomResourceDefinition";
pub const GROUP: &str = "apiextensions.k8s.io";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    V1,
    V1beta1,
}

impl Api {
    /// None unless the document's `apiVersion` is one of the two.
    pub fn of(root: &Node) -> Option<Self> {
        match root.text_of("apiVersion").strip_prefix(GROUP)? {
            "/v1" => Some(Self::V1),
            "/v1beta1" => Some(Self::V1beta1),
            _ => None,
        }
    }

    pub fn is_schema_keyword(self, key: &str) -> bool {
        self.meta_schema().defines("JSONSchemaProps", key)
    }

    pub fn meta_schema(self) -> &'static MetaSchema {
        static V1: MetaSchema = MetaSchema::new(include_str!("v1.schema.json"));
        static V1BETA1: MetaSchema = MetaSchema::new(include_str!("v1beta1.schema.json"));
        match self {
            Self::V1 => &V1,
            Self::V1beta1 => &V1BETA1,
        }
    }
}

/// Gives a CRD's keys the letter case that OLM sends them in. Any other document stays as it is.
pub fn respell(root: &mut Node) {
    if let Some(api) = Api::of(root).filter(|_| root.text_of("kind") == KIND) {
        api.meta_schema().respell(root);
    }
}

/// Whether the object is a CRD that controller-gen wrote.
pub fn is_generated(root: &Node) -> bool {
    root.text_of("kind") == KIND
        && root
            .at(&[
                "metadata",
                "annotations",
                "controller-gen.kubebuilder.io/version",
            ])
            .is_some()
}

#[derive(Debug)]
pub struct Crd<'a> {
    pub root: &'a Node,
    pub api: Api,
    pub name: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub plural: &'a str,
    pub scope: &'a str,
    /// `spec.preserveUnknownFields`, which v1beta1 turns on by default: nothing is pruned.
    pub preserves_unknown_fields: bool,
    pub versions: Vec<Version<'a>>,
    /// What a v1beta1 CRD sets for all of its versions. Empty in v1.
    pub shared: VersionSpec<'a>,
}

#[derive(Debug)]
pub struct Version<'a> {
    /// The entry of `spec.versions`, or v1beta1's lone `spec.version` string.
    pub node: &'a Node,
    pub name: &'a str,
    pub served: bool,
    pub storage: bool,
    pub deprecated: bool,
    pub own: VersionSpec<'a>,
}

/// What v1 sets for each version, and v1beta1 there or for all.
#[derive(Debug, Default)]
pub struct VersionSpec<'a> {
    /// The object that holds `openAPIV3Schema`.
    pub validation: Option<&'a Node>,
    pub schema: Option<Schema<'a>>,
    pub subresources: Option<&'a Node>,
    pub printer_columns: &'a [Node],
    pub selectable_fields: &'a [Node],
}

impl<'a> VersionSpec<'a> {
    fn read(holder: &'a Node, schema_key: &str, api: Api) -> Self {
        let object = |node: &'a Node, key| node.get(key).filter(|value| value.as_map().is_some());
        let validation = object(holder, schema_key);
        let case = if api == Api::V1 {
            KeyCase::Exact
        } else {
            KeyCase::AnyInsideCollections
        };
        Self {
            validation,
            schema: validation
                .and_then(|node| object(node, "openAPIV3Schema"))
                .map(|node| Schema::read_as(node, case)),
            subresources: object(holder, "subresources"),
            printer_columns: holder.items_of("additionalPrinterColumns"),
            selectable_fields: if api == Api::V1 {
                holder.items_of("selectableFields")
            } else {
                &[]
            },
        }
    }

    pub fn has_status(&self) -> bool {
        self.subresources
            .is_some_and(|subresources| subresources.field("status").is_some())
    }
}

impl<'a> Crd<'a> {
    /// None unless the document has a CRD's `apiVersion` and `kind`. It need not be a valid one.
    pub fn read(root: &'a Node) -> Option<Self> {
        let api = Api::of(root).filter(|_| root.text_of("kind") == KIND)?;
        let is_beta = api == Api::V1beta1;
        let spec = root.get("spec").unwrap_or(&ABSENT);
        let names = spec.get("names").unwrap_or(&ABSENT);
        let read_version = |node: &'a Node| Version {
            node,
            name: node.text_of("name"),
            served: node.flag_of("served"),
            storage: node.flag_of("storage"),
            deprecated: node.flag_of("deprecated"),
            own: VersionSpec::read(node, "schema", api),
        };
        let mut versions: Vec<_> = spec.items_of("versions").iter().map(read_version).collect();
        if let Some(node) = spec
            .get("version")
            .filter(|node| is_beta && versions.is_empty() && !node.text().is_empty())
        {
            versions.push(Version {
                name: node.text(),
                served: true,
                storage: true,
                ..read_version(node)
            });
        }
        let scope = spec.text_of("scope");
        Some(Self {
            root,
            api,
            name: root
                .get("metadata")
                .map_or("", |metadata| metadata.text_of("name")),
            group: spec.text_of("group"),
            kind: names.text_of("kind"),
            plural: names.text_of("plural"),
            scope: if is_beta && scope.is_empty() {
                "Namespaced"
            } else {
                scope
            },
            preserves_unknown_fields: spec
                .get("preserveUnknownFields")
                .and_then(Node::as_bool)
                .unwrap_or(is_beta),
            versions,
            shared: if is_beta {
                VersionSpec::read(spec, "validation", api)
            } else {
                VersionSpec::default()
            },
        })
    }

    pub fn version(&self, name: &str) -> Option<&Version<'a>> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// The schema that holds for the version: its own, or the shared one.
    pub fn schema<'s>(&'s self, version: &'s Version<'a>) -> Option<&'s Schema<'a>> {
        version.own.schema.as_ref().or(self.shared.schema.as_ref())
    }

    pub fn subresources(&self, version: &Version<'a>) -> Option<&'a Node> {
        version.own.subresources.or(self.shared.subresources)
    }

    /// What `admit` needs to validate a resource of that version.
    pub fn definition<'s>(&'s self, version: &'s Version<'a>) -> Definition<'s, 'a> {
        Definition {
            schema: self.schema(version),
            subresources: self.subresources(version),
            namespaced: self.scope != "Cluster",
            prunes: !self.preserves_unknown_fields,
        }
    }

    /// The shared settings, then each version's own.
    pub fn version_specs(&self) -> impl Iterator<Item = &VersionSpec<'a>> {
        std::iter::once(&self.shared).chain(self.versions.iter().map(|version| &version.own))
    }

    /// Whether controller-gen wrote it, so that a fix belongs in the Go types.
    pub fn is_generated(&self) -> bool {
        is_generated(self.root)
    }
}
