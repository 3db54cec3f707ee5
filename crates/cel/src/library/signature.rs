//! Reads the signatures in which the library is declared, such as `list<A>.first() optional<A>`.

use std::sync::Arc;

use super::{Body, Offer, Overload};
use crate::cost::Price;
use crate::types::Type;

pub fn parse(signature: &str, offer: Offer, price: Price, body: Body) -> Option<Overload> {
    let (callee, rest) = signature.split_once('(')?;
    let (mut rest, result) = rest.split_once(") ")?;
    let method =
        leading_type(callee).and_then(|(receiver, name)| Some((receiver, name.strip_prefix('.')?)));
    let (is_method, name) = (
        method.is_some(),
        method.as_ref().map_or(callee, |(_, name)| name).to_owned(),
    );
    let mut parameters: Vec<Type> = method.into_iter().map(|(receiver, _)| receiver).collect();
    while !rest.is_empty() {
        let (parameter, after) = leading_type(rest)?;
        parameters.push(parameter);
        rest = after.trim_start_matches(", ");
    }
    Some(Overload {
        name,
        is_method,
        parameters,
        result: leading_type(result)?.0,
        offer,
        price,
        body,
    })
}

fn leading_type(text: &str) -> Option<(Type, &str)> {
    let (name, rest) = text.split_at(
        text.find(|next: char| !next.is_ascii_alphabetic())
            .unwrap_or(text.len()),
    );
    if let Some(rest) = rest.strip_prefix('<') {
        let (first, rest) = leading_type(rest)?;
        let (ty, rest) = match name {
            "list" => (Type::list(first), rest),
            "optional" => (Type::optional(first), rest),
            "type" => (Type::Of(Arc::new(first)), rest),
            _ => leading_type(rest.strip_prefix(", ")?)
                .map(|(values, rest)| (Type::map(first, values), rest))?,
        };
        return Some((ty, rest.strip_prefix('>')?));
    }
    let ty = match name {
        "A" => Type::Unknown(0),
        "B" => Type::Unknown(1),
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
        _ => return None,
    };
    Some((ty, rest))
}
