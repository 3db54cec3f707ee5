//! The Go types of built-in kinds.

use super::{Life, rows};
use crdvet_base::kube::KubeVersion;

pub(super) static TABLE: &str = include_str!("fields.txt");

/// What a value decodes into.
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
    /// With the name of its items' shape.
    List(&'static str),
    Map(&'static str),
    Struct(Struct),
}

/// Named by its package, as in `apps.v1.Deployment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Struct(pub &'static str);

impl Shape {
    pub fn named(name: &'static str) -> Self {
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
            _ => match name.split_at_checked(2) {
                Some(("[]", item)) => Self::List(item),
                Some(("{}", value)) => Self::Map(value),
                _ => Self::Struct(Struct(name)),
            },
        }
    }
}

impl Struct {
    /// Its name without the package.
    pub fn title(self) -> &'static str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// The field as the release has it, or else as another one does.
    pub fn field(self, name: &str, kube: KubeVersion) -> Option<(Shape, Life)> {
        let (words, mut found) = ([self.0, name], None);
        // A field has a line for each type that it has had. In a gap the older one is the safer guess.
        for (shape, life) in rows(TABLE, &words).filter_map(read) {
            if life.surely_includes(kube) {
                return Some((shape, life));
            }
            found = match found {
                Some((_, other)) if Life::may_include(other, kube) && life.may_include(kube) => {
                    let (since, until) = (life.since.min(other.since), life.until.max(other.until));
                    let older = if life.since < other.since {
                        Some(shape)
                    } else {
                        found.map(|it| it.0)
                    };
                    older.map(|shape| (shape, Life { since, until }))
                }
                Some((_, other)) if other.may_include(kube) => found,
                _ => Some((shape, life)),
            };
        }
        found
    }

    pub fn fields(self, kube: KubeVersion) -> Vec<(&'static str, Shape)> {
        let offered = |row: &'static str| {
            let (name, rest) = row.split_once(' ')?;
            read(rest)
                .filter(|(_, life)| life.may_include(kube))
                .map(|(shape, _)| (name, shape))
        };
        rows(TABLE, &[self.0]).filter_map(offered).collect()
    }
}

fn read(row: &'static str) -> Option<(Shape, Life)> {
    let mut words = row.split(' ');
    Some((Shape::named(words.next()?), Life::read(&mut words)?))
}
