//! The markers that controller-gen knows. `tools/markers.py` writes `table.txt` from its registry.

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const VALIDATION: &str = "kubebuilder:validation:";
pub const ITEMS: &str = "kubebuilder:validation:items:";

static TABLE: &str = include_str!("table.txt");
static DEFINITIONS: LazyLock<BTreeMap<&str, Definition>> = LazyLock::new(|| {
    let definitions = TABLE.lines().skip(1).filter_map(Definition::parse);
    definitions.map(|one| (one.name, one)).collect()
});

/// Returns the version of controller-gen that the table is from, as in `v0.21.0`.
pub(super) fn version() -> &'static str {
    TABLE.lines().next().unwrap_or_default()
}

/// What a marker is written on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Package,
    Type,
    Field,
}

pub struct Definition {
    pub name: &'static str,
    targets: Vec<Target>,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    /// This is empty for the value of a marker that has no arguments, as `MaxLength=5` has none.
    pub name: &'static str,
    /// A type such as `int` or `[]string`.
    pub ty: &'static str,
    pub is_optional: bool,
}

impl Definition {
    fn parse(row: &'static str) -> Option<Self> {
        let mut columns = row.split(' ');
        let name = columns.next()?;
        let mut targets = Vec::new();
        for target in columns.next()?.split(',') {
            targets.push(match target {
                "package" => Target::Package,
                "type" => Target::Type,
                _ => Target::Field,
            });
        }
        let mut parameters = Vec::new();
        for column in columns {
            let (name, ty) = column.split_once(':')?;
            parameters.push(Parameter {
                name,
                ty: ty.trim_end_matches('?'),
                is_optional: ty.ends_with('?'),
            });
        }
        Some(Self {
            name,
            targets,
            parameters,
        })
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        DEFINITIONS.values()
    }

    pub fn is_for(&self, target: Target) -> bool {
        self.targets.contains(&target)
    }

    pub fn is_flag(&self) -> bool {
        self.parameters.is_empty()
    }

    /// Whether the marker is written `name:key=value,…`.
    pub fn has_arguments(&self) -> bool {
        self.parameters.iter().any(|one| !one.name.is_empty())
    }

    /// Returns the name without `kubebuilder:validation:` and `items:`.
    pub fn short_name(&self) -> &'static str {
        let name = self.name;
        name.strip_prefix(ITEMS)
            .or(name.strip_prefix(VALIDATION))
            .unwrap_or(name)
    }

    pub fn is_of_items(&self) -> bool {
        self.name.starts_with(ITEMS)
    }

    /// Whether each further use on a declaration adds to the earlier ones. Of any other marker, the
    /// last one counts.
    pub fn is_repeatable(&self) -> bool {
        matches!(
            self.short_name(),
            "XValidation"
                | "AtLeastOneOf"
                | "AtMostOneOf"
                | "ExactlyOneOf"
                | "listMapKey"
                | "kubebuilder:metadata"
                | "kubebuilder:printcolumn"
                | "kubebuilder:selectablefield"
        )
    }

    /// Whether the marker sets a part of the CRD outside its schema. `NeedCRDFor` reads those on the
    /// kind's own type alone.
    pub fn is_of_kind(&self) -> bool {
        let name = self.name.strip_prefix("kubebuilder:").unwrap_or_default();
        name.starts_with("subresource:")
            || name.ends_with("version")
            || matches!(
                name,
                "metadata" | "printcolumn" | "resource" | "selectablefield"
            )
    }

    /// Whether the marker makes controller-gen write Go code, and has no bearing on a manifest.
    pub fn is_of_code_generator(&self) -> bool {
        ["kubebuilder:object:", "kubebuilder:ac:", "k8s:deepcopy-gen"]
            .iter()
            .any(|prefix| self.name.starts_with(prefix))
    }

    /// Returns true for a marker that makes a field required, and false for one that makes it
    /// optional.
    pub fn requirement(&self) -> Option<bool> {
        match self.short_name() {
            "Required" | "required" | "k8s:required" => Some(true),
            "Optional" | "optional" | "k8s:optional" => Some(false),
            _ => None,
        }
    }
}

/// A marker whose name controller-gen knows.
#[derive(Clone, Copy)]
pub struct ParsedMarker<'t> {
    pub definition: &'static Definition,
    /// The marker's value, or all its arguments. It is empty for a flag.
    pub value: &'t str,
}

impl<'t> ParsedMarker<'t> {
    /// Looks a marker up as `splitMarker` and `tryAnonLookup` do. The text starts with its `+`.
    pub fn parse(text: &'t str) -> Option<Self> {
        let body = text.strip_prefix('+')?;
        let Some((before_equals, value)) = body.split_once('=') else {
            let definition = DEFINITIONS.get(body)?;
            return Some(Self {
                definition,
                value: "",
            });
        };
        if let Some(definition) = DEFINITIONS.get(before_equals) {
            return Some(Self { definition, value });
        }
        // The last part is the name of the first argument, or is empty as in `Minimum:=1`.
        let (name, _) = before_equals.rsplit_once(':')?;
        let definition = DEFINITIONS.get(name)?;
        if definition.has_arguments() {
            let value = body.get(name.len() + 1..)?;
            return Some(Self { definition, value });
        }
        Some(Self { definition, value })
    }
}
