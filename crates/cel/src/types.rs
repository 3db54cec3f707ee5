//! Static types, and the declarations that give a variable its type and its largest size.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The static type of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Any type. What is done with such a value is checked only at run time.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    List(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Optional(Arc<Type>),
    /// The type of a type's name, and of `type(x)`.
    TypeOf(Arc<Type>),
    Object(ObjectType),
    Url,
    Quantity,
    Ip,
    Cidr,
    Format,
    Semver,
    /// A type of the authorizer library, by its name. No value of it exists outside a cluster.
    Opaque(&'static str),
    /// A type variable, by its number. It stands for a type that the checker has yet to infer.
    Variable(usize),
}

/// The type of a schema with `properties`.
///
/// Two objects have the same type only if they come from the same declaration. For the server,
/// having equal fields is not enough.
#[derive(Clone, Debug)]
pub struct ObjectType(Arc<Fields>);

/// The fields of an object, by their escaped names.
#[derive(Debug)]
struct Fields {
    typed: BTreeMap<String, Arc<Declaration>>,
    /// Fields that have no type in the schema, so no expression may read them.
    untyped: Vec<String>,
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl ObjectType {
    pub fn field(&self, name: &str) -> Option<&Arc<Declaration>> {
        self.0.typed.get(name)
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.0.typed.keys().map(String::as_str)
    }

    pub(crate) fn has_untyped_field(&self, name: &str) -> bool {
        self.0.untyped.iter().any(|untyped| untyped == name)
    }
}

/// A type with the sizes that the cost estimate needs.
#[derive(Debug)]
pub struct Declaration {
    pub ty: Type,
    /// The most bytes, items or entries that a value holds.
    pub max_size: u64,
    /// The items of a list, or the values of a map.
    pub element: Option<Arc<Declaration>>,
}

impl Declaration {
    pub fn scalar(ty: Type, max_size: u64) -> Self {
        Self {
            ty,
            max_size,
            element: None,
        }
    }

    pub fn list(items: Arc<Self>, max_size: u64) -> Self {
        Self {
            ty: Type::list(items.ty.clone()),
            max_size,
            element: Some(items),
        }
    }

    pub fn map(values: Arc<Self>, max_size: u64) -> Self {
        Self {
            ty: Type::map(Type::String, values.ty.clone()),
            max_size,
            element: Some(values),
        }
    }

    /// Declares an object. `untyped` names the fields that exist but that no expression may read.
    pub fn object(typed: BTreeMap<String, Arc<Self>>, untyped: Vec<String>) -> Self {
        Self::scalar(
            Type::Object(ObjectType(Arc::new(Fields { typed, untyped }))),
            0,
        )
    }
}

impl Type {
    pub const AUTHORIZER: Self = Self::Opaque("Authorizer");
    pub const RESOURCE_CHECK: Self = Self::Opaque("ResourceCheck");

    /// Makes the type of an object with these fields, for an expression whose cost is not
    /// estimated.
    pub fn object<'n>(fields: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        let mut typed = BTreeMap::new();
        for (name, ty) in fields {
            typed.insert(name.to_owned(), Arc::new(Declaration::scalar(ty, 0)));
        }
        Declaration::object(typed, Vec::new()).ty
    }

    pub fn list(items: Self) -> Self {
        Self::List(Arc::new(items))
    }

    pub fn map(keys: Self, values: Self) -> Self {
        Self::Map(Arc::new(keys), Arc::new(values))
    }

    pub fn optional(inner: Self) -> Self {
        Self::Optional(Arc::new(inner))
    }

    /// Returns the types between the angle brackets, such as `K` and `V` for `map<K, V>`.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Self> {
        let (first, second) = match self {
            Self::List(inner) | Self::Optional(inner) | Self::TypeOf(inner) => {
                (Some(&**inner), None)
            }
            Self::Map(keys, values) => (Some(&**keys), Some(&**values)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// Returns the same type, with each type variable in it replaced by what `with` returns.
    pub(crate) fn replace_variables(&self, with: &impl Fn(usize) -> Self) -> Self {
        match self {
            Self::Variable(index) => with(*index),
            Self::List(items) => Self::list(items.replace_variables(with)),
            Self::Optional(inner) => Self::optional(inner.replace_variables(with)),
            Self::TypeOf(inner) => Self::TypeOf(Arc::new(inner.replace_variables(with))),
            Self::Map(keys, values) => {
                Self::map(keys.replace_variables(with), values.replace_variables(with))
            }
            _ => self.clone(),
        }
    }

    /// Returns the name that `type(x)` gives for a value of this type.
    pub(crate) fn runtime_name(&self) -> &'static str {
        match self {
            Self::Dyn | Self::Variable(_) => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(..) | Self::Object(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::TypeOf(_) => "type",
            Self::Url => "kubernetes.URL",
            Self::Quantity => "kubernetes.Quantity",
            Self::Ip => "net.IP",
            Self::Cidr => "net.CIDR",
            Self::Format => "kubernetes.NamedFormat",
            Self::Semver => "kubernetes.Semver",
            Self::Opaque(name) => name,
        }
    }

    /// Returns the type's name with its article, for a message: "an int".
    pub fn described(&self) -> String {
        let name = self.to_string();
        match self {
            Self::Null | Self::Bytes => name,
            Self::Int
            | Self::Optional(_)
            | Self::Object(_)
            | Self::Ip
            | Self::Opaque("Authorizer") => format!("an {name}"),
            _ => format!("a {name}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(items) => write!(out, "list<{items}>"),
            Self::Map(keys, values) => write!(out, "map<{keys}, {values}>"),
            Self::Optional(inner) => write!(out, "optional<{inner}>"),
            Self::TypeOf(inner) => write!(out, "type<{inner}>"),
            Self::Null => out.write_str("null"),
            Self::Duration => out.write_str("duration"),
            Self::Timestamp => out.write_str("timestamp"),
            Self::Object(_) => out.write_str("object"),
            Self::Format => out.write_str("Format"),
            _ => {
                // Messages leave out the package, so `net.IP` is written `IP`.
                let unqualified = self.runtime_name().rsplit('.').next();
                out.write_str(unqualified.unwrap_or_default())
            }
        }
    }
}
