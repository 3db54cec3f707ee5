//! A typed view of a CustomResourceDefinition, read as the server decodes and defaults it.
//!
//! [`Crd::read`] gives one model for both `apiextensions.k8s.io/v1` and `v1beta1`.

use crate::admit::Definition;
use crate::schema::meta::MetaSchema;
use crate::schema::{KeyCase, Schema};
use crdvet_yaml::{ABSENT, Node};

pub const KIND: &str = "CustomResourceDefinition";
pub const GROUP: &str = "apiextensions.k8s.io";

/// The version of `apiextensions.k8s.io` that a CRD is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    V1,
    V1beta1,
}

impl Api {
    /// Reads the document's `apiVersion`. Returns `None` if it is neither of the two.
    pub fn of(root: &Node) -> Option<Self> {
        match root.text_of("apiVersion").strip_prefix(GROUP)? {
            "/v1" => Some(Self::V1),
            "/v1beta1" => Some(Self::V1beta1),
            _ => None,
        }
    }

    /// Whether a schema in a CRD of this API version may have the key.
    pub fn is_schema_keyword(self, key: &str) -> bool {
        self.meta_schema().defines("JSONSchemaProps", key)
    }

    /// Returns the description of the Go types that the server decodes such a CRD into.
    pub fn meta_schema(self) -> &'static MetaSchema {
        static V1: MetaSchema = MetaSchema::new(include_str!("v1.schema.json"));
        static V1BETA1: MetaSchema = MetaSchema::new(include_str!("v1beta1.schema.json"));
        match self {
            Self::V1 => &V1,
            Self::V1beta1 => &V1BETA1,
        }
    }
}

/// Returns the API version of a CRD, or `None` if the document is not a CRD.
fn api_of_crd(root: &Node) -> Option<Api> {
    if root.text_of("kind") != KIND {
        return None;
    }
    Api::of(root)
}

/// Changes a CRD's keys to the letter case that OLM sends them in. Any other document stays as it
/// is.
pub fn respell(root: &mut Node) {
    if let Some(api) = api_of_crd(root) {
        api.meta_schema().respell(root);
    }
}

/// Whether the object is a CRD that controller-gen wrote.
pub fn is_generated(root: &Node) -> bool {
    generator_version(root).is_some()
}

/// Returns the version of controller-gen that wrote a CRD, as its annotation gives it.
pub fn generator_version(root: &Node) -> Option<&str> {
    const ANNOTATION: &str = "controller-gen.kubebuilder.io/version";
    if root.text_of("kind") != KIND {
        return None;
    }
    Some(root.at(&["metadata", "annotations", ANNOTATION])?.text())
}

/// A typed view of a CRD document. A text field that is missing or not a string is empty.
#[derive(Debug)]
pub struct Crd<'a> {
    pub root: &'a Node,
    pub api: Api,
    pub name: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub plural: &'a str,
    pub scope: &'a str,
    /// `spec.preserveUnknownFields`, which is true by default in v1beta1. If it is true, nothing is
    /// pruned.
    pub preserves_unknown_fields: bool,
    pub versions: Vec<Version<'a>>,
    /// What a v1beta1 CRD sets for all of its versions. It is empty in v1.
    pub shared: VersionSpec<'a>,
}

/// One version of the resources that a CRD defines.
#[derive(Debug)]
pub struct Version<'a> {
    /// The entry of `spec.versions`, or the string in v1beta1's `spec.version`.
    pub node: &'a Node,
    pub name: &'a str,
    pub served: bool,
    pub storage: bool,
    pub deprecated: bool,
    /// What the entry itself sets. [`Crd::schema`] and [`Crd::subresources`] fall back on the
    /// shared settings.
    pub own: VersionSpec<'a>,
}

/// The settings that v1 has in each version, and that v1beta1 has either there or once for all
/// versions.
#[derive(Debug, Default)]
pub struct VersionSpec<'a> {
    /// The object that holds `openAPIV3Schema`.
    pub validation: Option<&'a Node>,
    pub schema: Option<Schema<'a>>,
    pub subresources: Option<&'a Node>,
    pub printer_columns: &'a [Node],
    pub selectable_fields: &'a [Node],
}

/// Returns the value under the key, if that value is an object.
fn object_at<'a>(parent: &'a Node, key: &str) -> Option<&'a Node> {
    parent.get(key).filter(|value| value.as_map().is_some())
}

impl<'a> VersionSpec<'a> {
    /// Reads the settings from `parent`, which is an entry of `spec.versions` or v1beta1's `spec`.
    /// The first has its schema under `schema` and the second under `validation`, so the caller
    /// names the key.
    fn read(parent: &'a Node, validation_key: &str, api: Api) -> Self {
        let key_case = match api {
            Api::V1 => KeyCase::Exact,
            Api::V1beta1 => KeyCase::AnyInsideCollections,
        };
        let selectable_fields = match api {
            Api::V1 => parent.items_of("selectableFields"),
            Api::V1beta1 => &[],
        };
        let validation = object_at(parent, validation_key);
        let schema_node =
            validation.and_then(|validation| object_at(validation, "openAPIV3Schema"));
        Self {
            validation,
            schema: schema_node.map(|node| Schema::read_as(node, key_case)),
            subresources: object_at(parent, "subresources"),
            printer_columns: parent.items_of("additionalPrinterColumns"),
            selectable_fields,
        }
    }

    /// Whether these settings turn on the status subresource.
    pub fn has_status(&self) -> bool {
        self.subresources
            .is_some_and(|subresources| subresources.field("status").is_some())
    }
}

/// Reads `spec.versions`. A v1beta1 CRD without that list may name its only version in
/// `spec.version`.
fn read_versions(spec: &Node, api: Api) -> Vec<Version<'_>> {
    let entries = spec.items_of("versions");
    if api == Api::V1beta1
        && entries.is_empty()
        && let Some(node) = spec.get("version")
        && !node.text().is_empty()
    {
        return vec![Version {
            node,
            name: node.text(),
            served: true,
            storage: true,
            deprecated: false,
            own: VersionSpec::default(),
        }];
    }
    entries
        .iter()
        .map(|node| Version {
            node,
            name: node.text_of("name"),
            served: node.flag_of("served"),
            storage: node.flag_of("storage"),
            deprecated: node.flag_of("deprecated"),
            own: VersionSpec::read(node, "schema", api),
        })
        .collect()
}

impl<'a> Crd<'a> {
    /// Reads a CRD, valid or not. Returns `None` if the document lacks a CRD's `apiVersion` or
    /// `kind`.
    pub fn read(root: &'a Node) -> Option<Self> {
        let api = api_of_crd(root)?;
        let is_beta = api == Api::V1beta1;
        let metadata = root.get("metadata").unwrap_or(&ABSENT);
        let spec = root.get("spec").unwrap_or(&ABSENT);
        let names = spec.get("names").unwrap_or(&ABSENT);

        // The server gives these two fields a default in v1beta1, and none in v1.
        let mut scope = spec.text_of("scope");
        if is_beta && scope.is_empty() {
            scope = "Namespaced";
        }
        let preserves_unknown_fields = spec
            .get("preserveUnknownFields")
            .and_then(Node::as_bool)
            .unwrap_or(is_beta);

        let shared = match api {
            Api::V1 => VersionSpec::default(),
            Api::V1beta1 => VersionSpec::read(spec, "validation", api),
        };
        Some(Self {
            root,
            api,
            name: metadata.text_of("name"),
            group: spec.text_of("group"),
            kind: names.text_of("kind"),
            plural: names.text_of("plural"),
            scope,
            preserves_unknown_fields,
            versions: read_versions(spec, api),
            shared,
        })
    }

    /// Returns the first version of that name.
    pub fn version(&self, name: &str) -> Option<&Version<'a>> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// Returns the schema that applies to the version: its own, or else the shared one.
    pub fn schema<'s>(&'s self, version: &'s Version<'a>) -> Option<&'s Schema<'a>> {
        version.own.schema.as_ref().or(self.shared.schema.as_ref())
    }

    /// Returns the `subresources` that apply to the version: its own, or else the shared ones.
    pub fn subresources(&self, version: &Version<'a>) -> Option<&'a Node> {
        version.own.subresources.or(self.shared.subresources)
    }

    /// Collects what [`crate::admit`] needs to validate a resource of that version.
    pub fn definition<'s>(&'s self, version: &'s Version<'a>) -> Definition<'s, 'a> {
        Definition {
            schema: self.schema(version),
            subresources: self.subresources(version),
            namespaced: self.scope != "Cluster",
            prunes: !self.preserves_unknown_fields,
        }
    }

    /// Returns the shared settings, and then each version's own.
    pub fn version_specs(&self) -> impl Iterator<Item = &VersionSpec<'a>> {
        std::iter::once(&self.shared).chain(self.versions.iter().map(|version| &version.own))
    }

    /// Whether controller-gen wrote the CRD, in which case a fix belongs in the Go types.
    pub fn is_generated(&self) -> bool {
        is_generated(self.root)
    }
}
