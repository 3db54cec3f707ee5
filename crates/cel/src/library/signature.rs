//! Reads the signatures in which the library is declared, such as `list<A>.first() optional<A>`.

use std::sync::Arc;

use super::{Availability, Implementation, Overload};
use crate::cost::Price;
use crate::types::Type;

pub fn parse(
    signature: &str,
    availability: Availability,
    price: Price,
    implementation: Implementation,
) -> Option<Overload> {
    let (mut name, rest) = signature.split_once('(')?;
    let (mut parameter_list, result) = rest.split_once(") ")?;
    let mut parameters = Vec::new();
    let mut is_method = false;
    if let Some((receiver, after)) = split_type(name)
        && let Some(method) = after.strip_prefix('.')
    {
        parameters.push(receiver);
        name = method;
        is_method = true;
    }
    while !parameter_list.is_empty() {
        let (parameter, after) = split_type(parameter_list)?;
        parameters.push(parameter);
        parameter_list = after.trim_start_matches(", ");
    }
    let (result, _) = split_type(result)?;
    Some(Overload {
        name: name.to_owned(),
        is_method,
        parameters,
        result,
        availability,
        price,
        implementation,
    })
}

/// Reads the type at the start of the text, and returns it with the rest.
fn split_type(text: &str) -> Option<(Type, &str)> {
    let name_length = text
        .find(|next: char| !next.is_ascii_alphabetic())
        .unwrap_or(text.len());
    let (name, rest) = text.split_at(name_length);
    let Some(rest) = rest.strip_prefix('<') else {
        return Some((simple_type(name)?, rest));
    };
    let (first, mut rest) = split_type(rest)?;
    let ty = match name {
        "list" => Type::list(first),
        "optional" => Type::optional(first),
        "type" => Type::TypeOf(Arc::new(first)),
        "map" => {
            let (values, after) = split_type(rest.strip_prefix(", ")?)?;
            rest = after;
            Type::map(first, values)
        }
        _ => return None,
    };
    Some((ty, rest.strip_prefix('>')?))
}

fn simple_type(name: &str) -> Option<Type> {
    let ty = match name {
        "A" => Type::Variable(0),
        "B" => Type::Variable(1),
        "dyn" => Type::Dyn,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "URL" => Type::Url,
        "Quantity" => Type::Quantity,
        "IP" => Type::Ip,
        "CIDR" => Type::Cidr,
        "Format" => Type::Format,
        "Semver" => Type::Semver,
        "Authorizer" => Type::AUTHORIZER,
        "ResourceCheck" => Type::RESOURCE_CHECK,
        "PathCheck" => Type::Opaque("PathCheck"),
        "GroupCheck" => Type::Opaque("GroupCheck"),
        "Decision" => Type::Opaque("Decision"),
        _ => return None,
    };
    Some(ty)
}
