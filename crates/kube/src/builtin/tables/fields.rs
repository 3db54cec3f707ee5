//! The Go types of built-in kinds and of OLM's ClusterServiceVersion.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::Life;
use crdvet_base::kube::KubeVersion;

/// A row has a struct, one of its fields, the field's shape, its first and last release, and then
/// any of the words `pointer`, `omitempty` and `required`. A field whose type has changed has a row
/// for each type.
static TABLES: [&str; 2] = [include_str!("fields.txt"), include_str!("csv_fields.txt")];

/// The rows of each struct, by its name.
static STRUCTS: LazyLock<HashMap<&'static str, StructRows>> = LazyLock::new(index_structs);

/// The rows of one struct. They are parsed on first use, since a run needs few of the structs.
struct StructRows {
    text: &'static str,
    parsed: OnceLock<Vec<GoField>>,
}

fn index_structs() -> HashMap<&'static str, StructRows> {
    let mut structs = HashMap::new();
    for mut rest in TABLES {
        while let Some((name, _)) = rest.split_once(' ') {
            let prefix = format!("{name} ");
            let own_rows = rest
                .split_inclusive('\n')
                .take_while(|row| row.starts_with(&prefix));
            let length = own_rows.map(str::len).sum();
            let (text, later_rows) = rest.split_at(length);
            structs.insert(
                name,
                StructRows {
                    text,
                    parsed: OnceLock::new(),
                },
            );
            rest = later_rows;
        }
    }
    structs
}

fn parse_row(row: &'static str) -> Option<GoField> {
    let mut columns = row.split(' ').skip(1);
    let mut field = GoField {
        name: columns.next()?,
        shape: Shape::named(columns.next()?),
        life: Life::parse(&mut columns)?,
        is_pointer: false,
        omits_empty: false,
        is_required: false,
    };
    for word in columns {
        field.is_pointer |= word == "pointer";
        field.omits_empty |= word == "omitempty";
        field.is_required |= word == "required";
    }
    Some(field)
}

/// The Go type that a value is decoded into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Any,
    Bool,
    Int32,
    Int64,
    String,
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    /// A slice. [`Shape::named`] gives the shape of its items.
    List(&'static str),
    /// A map with string keys. [`Shape::named`] gives the shape of its values.
    Map(&'static str),
    Struct(Struct),
}

impl Shape {
    /// Parses a shape as the tables write it, such as `int32` or `[]core.v1.Container`.
    pub fn named(name: &'static str) -> Self {
        if let Some(item) = name.strip_prefix("[]") {
            return Self::List(item);
        }
        if let Some(value) = name.strip_prefix("{}") {
            return Self::Map(value);
        }
        match name {
            "any" => Self::Any,
            "bool" => Self::Bool,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "string" => Self::String,
            "bytes" => Self::Bytes,
            "quantity" => Self::Quantity,
            "int-or-string" => Self::IntOrString,
            "time" => Self::Time,
            "micro-time" => Self::MicroTime,
            _ => Self::Struct(Struct(name)),
        }
    }

    pub(crate) fn as_struct(self) -> Option<Struct> {
        match self {
            Self::Struct(go_struct) => Some(go_struct),
            _ => None,
        }
    }
}

/// A Go struct, named with its package: `apps.v1.Deployment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Struct(pub &'static str);

/// Whether the tables have a struct of this name, such as `core.v1.Toleration`.
pub fn is_struct(name: &str) -> bool {
    STRUCTS.contains_key(name)
}

impl Struct {
    /// Returns the struct's name without its package.
    pub fn title(self) -> &'static str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// Returns the shape and the releases of a field, even if `kube` is not one of those releases.
    pub fn field(self, name: &str, kube: KubeVersion) -> Option<(Shape, Life)> {
        let field = self.in_release(kube).find_in_any_release(name)?;
        Some((field.shape, field.life))
    }

    /// Returns the name and the shape of each field that the release has.
    pub fn fields(self, kube: KubeVersion) -> Vec<(&'static str, Shape)> {
        self.in_release(kube)
            .iter()
            .map(|field| (field.name, field.shape))
            .collect()
    }

    /// Looks the struct up in the tables, to search it for fields of the release.
    pub(crate) fn in_release(self, kube: KubeVersion) -> StructFields {
        let rows: &[GoField] = match STRUCTS.get(self.0) {
            Some(rows) => rows
                .parsed
                .get_or_init(|| rows.text.lines().filter_map(parse_row).collect()),
            // A struct without fields has no rows.
            None => &[],
        };
        StructFields { rows, kube }
    }
}

/// A field of a Go struct.
#[derive(Clone, Copy)]
pub struct GoField {
    /// The field's key in JSON.
    pub name: &'static str,
    pub shape: Shape,
    pub life: Life,
    /// Whether Go can tell an absent value from a zero one.
    pub is_pointer: bool,
    /// Whether Go leaves the field out of JSON when it is empty.
    pub omits_empty: bool,
    /// Whether the API's documentation calls the field required.
    pub is_required: bool,
}

/// The fields of one struct in one release.
#[derive(Clone, Copy)]
pub struct StructFields {
    /// The struct's fields in all releases, sorted by name.
    rows: &'static [GoField],
    pub kube: KubeVersion,
}

impl StructFields {
    /// Iterates over the fields that the release has.
    pub fn iter(self) -> impl Iterator<Item = GoField> {
        self.rows
            .iter()
            .copied()
            .filter(move |field| field.life.includes(self.kube))
    }

    /// Finds a field that the release has.
    pub fn find(self, name: &str) -> Option<GoField> {
        self.find_in_any_release(name)
            .filter(|field| field.life.includes(self.kube))
    }

    pub fn find_in_any_case(self, key: &str) -> Option<GoField> {
        self.iter()
            .find(|field| field.name.eq_ignore_ascii_case(key))
    }

    /// Finds a field as the release has it, or else as another release does.
    pub fn find_in_any_release(self, name: &str) -> Option<GoField> {
        let start = self.rows.partition_point(|row| row.name < name);
        let mut of_another_release = None;
        for &row in self.rows.iter().skip(start) {
            if row.name != name {
                break;
            }
            if row.life.includes(self.kube) {
                return Some(row);
            }
            of_another_release = Some(row);
        }
        of_another_release
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_parsed_and_found() {
        for row in TABLES.into_iter().flat_map(str::lines) {
            let (name, _) = row.split_once(' ').unwrap();
            let field = parse_row(row).unwrap();
            assert!(
                Struct(name)
                    .field(field.name, KubeVersion::DEFAULT)
                    .is_some(),
                "{row}"
            );
        }
        assert!(Struct("apps").fields(KubeVersion::DEFAULT).is_empty());
    }

    #[test]
    fn the_csv_refers_only_to_known_structs() {
        let [_, csv_table] = TABLES;
        for row in csv_table.lines() {
            let mut shape = parse_row(row).unwrap().shape;
            while let Shape::List(member) | Shape::Map(member) = shape {
                shape = Shape::named(member);
            }
            if let Shape::Struct(go_struct) = shape {
                assert!(STRUCTS.contains_key(go_struct.0), "{row}");
            }
        }
    }
}
