//! Works out the values that the server works out before it runs a rule. A failure here rejects the
//! CRD.
//!
//! This mirrors `decOptimize` and `decRegexOptimizer` in cel-go's `interpreter/decorators.go`.

use crate::dialect::Dialect;
use crate::error::{CompileError, CompileResult};
use crate::eval::{build_list, build_map};
use crate::library::{Args, Implementation, choose_overload};
use crate::syntax::{Call, Expr, ExprId, LiteralItem, MapEntry, Tree};
use crate::value::Value;
use crdvet_base::gostd::regexp;
use crdvet_base::kube::Feature;

/// The functions that the server runs at once if their argument is a constant.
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

/// The value of each node that is known without running the program.
#[derive(Debug)]
pub struct Constants(Vec<Option<Value>>);

impl Constants {
    pub fn get(&self, id: ExprId) -> Option<&Value> {
        self.0.get(id)?.as_ref()
    }

    fn list(&self, items: &[LiteralItem]) -> Option<Value> {
        let mut values = Vec::new();
        for item in items {
            values.push(self.get(item.value)?.clone());
        }
        build_list(items, values).ok()
    }

    fn map(&self, entries: &[MapEntry]) -> Option<Value> {
        let mut values = Vec::new();
        for &MapEntry { key, item } in entries {
            values.push((self.get(key)?.clone(), self.get(item.value)?.clone()));
        }
        build_map(entries, values).ok()
    }
}

pub fn fold_constants(tree: &Tree, dialect: Dialect) -> CompileResult<Constants> {
    let mut constants = Constants(Vec::with_capacity(tree.nodes.len()));
    // Each node comes after its operands, so their values are known by then.
    for node in &tree.nodes {
        let value = match &node.expr {
            Expr::Literal(value) => Some(value.clone()),
            Expr::TypeName(name) => Some(Value::Type(name)),
            // OLM does not turn the optimizer on.
            _ if dialect.is_olm() => None,
            Expr::List(items) => constants.list(items),
            Expr::Map(entries) => constants.map(entries),
            Expr::Call(call) => {
                check_pattern(tree, call, &constants, dialect)?;
                check_index(tree, call, &constants)?;
                convert(tree, call, &constants)?
            }
            _ => None,
        };
        constants.0.push(value);
    }
    Ok(constants)
}

/// Returns the result of a call such as `duration('1h')`.
fn convert(tree: &Tree, call: &Call, constants: &Constants) -> CompileResult<Option<Value>> {
    if call.args.len() != 1 || !CONVERSIONS.contains(&&*call.name) {
        return Ok(None);
    }
    let Some(value) = constants.get(call.arg(0)) else {
        return Ok(None);
    };
    let mut args = Args {
        values: vec![value.clone()],
    };
    let converted =
        choose_overload(call, &args).and_then(|overload| match overload.implementation {
            Implementation::Plain(function) => function(&mut args).map(Some),
            _ => Ok(None),
        });
    converted.map_err(|error| {
        let help = match &*call.name {
            "duration" => Some("write it as '1h30m', with the units ns, us, ms, s, m and h"),
            "timestamp" => Some("write it as '2025-01-31T12:00:00Z'"),
            _ => None,
        };
        CompileError::invalid_literal(tree.span(call.arg(0)), error.to_string()).maybe_help(help)
    })
}

fn check_index(tree: &Tree, call: &Call, constants: &Constants) -> CompileResult<()> {
    if call.is_index()
        && let Some(index) = constants.get(call.arg(1))
        && !index.is_index()
    {
        let message = format!("{index} cannot be an index or a key to look up");
        return Err(
            CompileError::invalid_literal(tree.span(call.arg(1)), message)
                .help("use a string, a number or a bool"),
        );
    }
    Ok(())
}

fn check_pattern(
    tree: &Tree,
    call: &Call,
    constants: &Constants,
    dialect: Dialect,
) -> CompileResult<()> {
    let takes_pattern = call
        .overloads
        .iter()
        .any(|overload| matches!(overload.implementation, Implementation::Pattern(_)));
    if !takes_pattern {
        return Ok(());
    }
    if let Some(Value::String(pattern)) = constants.get(call.arg(1)) {
        check_pattern_syntax(
            tree,
            call.arg(1),
            pattern,
            "patterns are RE2, which has no look-around and no back-references",
        )?;
        if let Some(new) = regexp::too_new(pattern, |feature| dialect.has(feature)) {
            return Err(
                CompileError::too_new(tree.span(call.arg(1)), new.what, new.feature).help(new.help),
            );
        }
    }
    // The server's check of literal patterns looks at a call's first argument, which in
    // `matches(a, b)` is the text.
    if !call.is_method
        && dialect.has(Feature::PatternLiteralCheck)
        && let Some(Value::String(text)) = tree.literal(call.arg(0))
    {
        check_pattern_syntax(
            tree,
            call.arg(0),
            text,
            "the server reads this text as a pattern too: write `text.matches(pattern)`",
        )?;
    }
    Ok(())
}

fn check_pattern_syntax(
    tree: &Tree,
    id: ExprId,
    pattern: &str,
    help: &'static str,
) -> CompileResult<()> {
    regexp::check(pattern).map_err(|error| {
        CompileError::invalid_literal(
            tree.span(id),
            format!("this is not a valid pattern: {error}"),
        )
        .help(help)
    })
}
