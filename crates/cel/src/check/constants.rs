//! What the server works out before it runs a rule. A failure here rejects the CRD.

use crate::Dialect;
use crate::error::{CompileError, Compiled, Mistake};
use crate::eval::{build_list, build_map};
use crate::library::{Args, Body, choose};
use crate::syntax::{Call, Expr, Id, Tree};
use crate::value::Value;
use crdvet_base::gostd::regexp;
use crdvet_base::kube::Feature;

const CONVERSIONS: [&str; 10] = [
    "bool",
    "bytes",
    "double",
    "duration",
    "dyn",
    "int",
    "string",
    "timestamp",
    "type",
    "uint",
];

/// The value of each node that has only one.
pub fn fold_constants(tree: &Tree, dialect: Dialect) -> Compiled<Vec<Option<Value>>> {
    let mut constants: Vec<Option<Value>> = Vec::with_capacity(tree.nodes.len());
    for node in &tree.nodes {
        let known = |id: Id| constant(&constants, id).cloned();
        let value = match &node.expr {
            Expr::Literal(value) => Some(value.clone()),
            Expr::TypeName(name) => Some(Value::Type(name)),
            _ if dialect.is_olm() => None,
            Expr::List(items) => {
                let items: Option<Vec<_>> = items
                    .iter()
                    .map(|item| Some((*item, known(item.value)?)))
                    .collect();
                items.and_then(|items| build_list(items).ok())
            }
            Expr::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|&(key, item)| Some((known(key)?, item, known(item.value)?)));
                entries
                    .collect::<Option<Vec<_>>>()
                    .and_then(|entries| build_map(entries).ok())
            }
            Expr::Call(call) => {
                check_patterns(tree, call, &constants, dialect)?;
                check_index(tree, call, &constants)?;
                convert(tree, call, &constants)?
            }
            _ => None,
        };
        constants.push(value);
    }
    Ok(constants)
}

pub fn constant(constants: &[Option<Value>], id: Id) -> Option<&Value> {
    constants.get(id)?.as_ref()
}

fn convert(tree: &Tree, call: &Call, constants: &[Option<Value>]) -> Compiled<Option<Value>> {
    let &[arg] = call.args.as_slice() else {
        return Ok(None);
    };
    let Some(value) = constant(constants, arg)
        .cloned()
        .filter(|_| CONVERSIONS.contains(&&*call.name))
    else {
        return Ok(None);
    };
    let mut args = Args(vec![value]);
    let converted = choose(call, &args).and_then(|overload| match overload.body {
        Body::Plain(run) => run(&mut args).map(Some),
        _ => Ok(None),
    });
    converted.map_err(|fault| {
        let help = match &*call.name {
            "duration" => Some("write it as '1h30m', with the units ns, us, ms, s, m and h"),
            "timestamp" => Some("write it as '2025-01-31T12:00:00Z'"),
            _ => None,
        };
        CompileError::new(Mistake::Literal, tree.span(arg), fault.to_string())
            .maybe_help(help.map(String::from))
    })
}

fn check_index(tree: &Tree, call: &Call, constants: &[Option<Value>]) -> Compiled<()> {
    match constant(constants, call.arg(1)).filter(|_| matches!(&*call.name, "[]" | "[?]")) {
        Some(index) if !index.is_index() => {
            let message = format!("{index} cannot be an index or a key to look up");
            let error = CompileError::new(Mistake::Literal, tree.span(call.arg(1)), message);
            Err(error.help("use a string, a number or a bool"))
        }
        _ => Ok(()),
    }
}

fn check_patterns(
    tree: &Tree,
    call: &Call,
    constants: &[Option<Value>],
    dialect: Dialect,
) -> Compiled<()> {
    if !call
        .overloads
        .iter()
        .any(|overload| matches!(overload.body, Body::Pattern(_)))
    {
        return Ok(());
    }
    let check = |id: Id, value: Option<&Value>| match value {
        Some(Value::String(pattern)) => regexp::check(pattern).map_err(|error| {
            CompileError::new(
                Mistake::Literal,
                tree.span(id),
                format!("this is not a valid pattern: {error}"),
            )
        }),
        _ => Ok(()),
    };
    check(call.arg(1), constant(constants, call.arg(1))).map_err(|error| {
        error.help("patterns are RE2, which has no look-around and no back-references")
    })?;
    if let Some(Value::String(pattern)) = constant(constants, call.arg(1))
        && let Some(new) = regexp::too_new(pattern, |feature| dialect.has(feature))
    {
        return Err(
            CompileError::too_new(tree.span(call.arg(1)), new.what, new.feature).help(new.help),
        );
    }
    if !call.is_method && dialect.has(Feature::PatternLiteralCheck) {
        check(call.arg(0), tree.literal(call.arg(0))).map_err(|error| {
            error.help("the server reads this text as a pattern too: write `text.matches(pattern)`")
        })?;
    }
    Ok(())
}
