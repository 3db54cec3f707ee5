//! Checks a call such as `'%s of %d'.format([a, b])`, in which the text and the list are both
//! literals.

use super::NodeTypes;
use crate::error::{CompileError, CompileResult};
use crate::library::interpolate::{Clause, Piece, pieces};
use crate::syntax::{Expr, ExprId, LiteralItem, Tree};
use crate::value::Value;

pub fn check(tree: &Tree, types: &NodeTypes) -> CompileResult<()> {
    for node in &tree.nodes {
        if let Expr::Call(call) = &node.expr
            && &*call.name == "format"
            && let &[text, list] = call.args.as_slice()
            && let Some(Value::String(template)) = tree.literal(text)
            && let Expr::List(args) = tree.expr(list)
        {
            check_call(tree, types, text, template, args)?;
        }
    }
    Ok(())
}

fn check_call(
    tree: &Tree,
    types: &NodeTypes,
    text: ExprId,
    template: &str,
    args: &[LiteralItem],
) -> CompileResult<()> {
    let pieces = pieces(template).map_err(|message| {
        CompileError::invalid_literal(tree.span(text), message)
            .help("for a percent sign, write `%%`")
    })?;
    let clauses: Vec<Clause> = pieces.iter().filter_map(Piece::clause).collect();
    if clauses.len() != args.len() {
        let message = format!(
            "the format string has places for {}, but is given {}",
            clauses.len(),
            args.len()
        );
        return Err(CompileError::invalid_literal(tree.span(text), message)
            .help("give one value for each `%` clause"));
    }
    for (&clause, arg) in clauses.iter().zip(args) {
        if let Some(id) = find_unprintable(tree, types, clause, arg.value) {
            let ty = types.get(id);
            let message = format!("`%{}` cannot print {}", clause.verb, ty.described());
            let help = Clause::PLAIN.accepts(ty).then_some("use `%s`");
            return Err(CompileError::invalid_literal(tree.span(id), message).maybe_help(help));
        }
    }
    Ok(())
}

/// Returns the node, or the first one in its literal, whose type the clause cannot print.
fn find_unprintable(tree: &Tree, types: &NodeTypes, clause: Clause, id: ExprId) -> Option<ExprId> {
    if !clause.accepts(types.get(id)) {
        return Some(id);
    }
    let parts: Vec<ExprId> = match tree.expr(id) {
        Expr::List(items) => items.iter().map(|item| item.value).collect(),
        Expr::Map(entries) => entries
            .iter()
            .flat_map(|entry| [entry.key, entry.item.value])
            .collect(),
        _ => return None,
    };
    parts
        .into_iter()
        .find_map(|part| find_unprintable(tree, types, clause, part))
}
