//! The imports, types and markers of one Go file, read with tree-sitter.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::spot::{tokens, unquote};
use crdvet_base::limits::NESTING;

#[derive(Default)]
pub struct Syntax {
    pub package: String,
    pub imports: Vec<Import>,
    /// All markers that are outside declarations, among which are the package's.
    pub markers: Vec<Range<usize>>,
    pub types: HashMap<String, Declaration>,
}

pub struct Import {
    /// `.` makes the package's names the file's own.
    pub alias: Option<String>,
    pub path: String,
}

pub struct Declaration {
    pub name: Range<usize>,
    pub markers: Vec<Range<usize>>,
    pub is_alias: bool,
    pub ty: Type,
}

/// A pointer is what it points to.
pub enum Type {
    Named {
        package: Option<String>,
        name: String,
    },
    List(Box<Type>),
    Map(Box<Type>),
    Struct(Vec<Field>),
    /// One that controller-gen rejects, or that does not parse.
    Unknown,
}

/// One that appears in JSON.
pub struct Field {
    /// For an embedded field, its type.
    pub name: Range<usize>,
    pub markers: Vec<Range<usize>>,
    /// None if it is inlined.
    pub key: Option<String>,
    pub ty: Type,
}

impl Syntax {
    pub fn parse(text: &str) -> Self {
        let mut syntax = Self::default();
        let Some(tree) = parse_tree(text) else {
            return syntax;
        };
        let comments = children(tree.root_node())
            .into_iter()
            .filter(|node| node.kind() == "comment");
        syntax.markers = comments
            .filter_map(|comment| marker_in(comment, text))
            .collect();
        for (node, markers) in marked_children(tree.root_node(), text) {
            match node.kind() {
                "package_clause" => {
                    syntax.package = node
                        .named_child(0)
                        .map_or("", |it| written(it, text))
                        .into()
                }
                "import_declaration" => syntax.add_imports(node, text),
                "type_declaration" => syntax.add_types(node, &markers, text),
                _ => {}
            }
        }
        syntax
    }

    fn add_imports(&mut self, node: Node<'_>, text: &str) {
        let part = |name| node.child_by_field_name(name).map(|it| written(it, text));
        match part("path") {
            Some(path) => self.imports.push(Import {
                alias: part("name").map(Into::into),
                path: unquote(path),
            }),
            None => {
                let inner = children(node)
                    .into_iter()
                    .filter(|it| it.kind().starts_with("import_spec"));
                inner.for_each(|inner| self.add_imports(inner, text));
            }
        }
    }

    /// The markers above `type (` belong to none of the types in it.
    fn add_types(&mut self, node: Node<'_>, above: &[Range<usize>], text: &str) {
        let is_group = children(node).iter().any(|child| child.kind() == "(");
        for (spec, own) in marked_children(node, text) {
            let Some(name) = spec.child_by_field_name("name") else {
                continue;
            };
            let is_sound = !spec.has_error() && !self.types.contains_key(written(name, text));
            let declaration = Declaration {
                name: name.byte_range(),
                markers: if is_group { own } else { above.to_vec() },
                is_alias: spec.kind() == "type_alias",
                ty: read_type(
                    spec.child_by_field_name("type").filter(|_| is_sound),
                    text,
                    0,
                ),
            };
            self.types
                .insert(written(name, text).to_owned(), declaration);
        }
    }
}

/// Parses Go, with a bound on the parser's work. Recovery from syntax errors can take quadratic time, and a tree can
/// take 300 times the memory of its text.
fn parse_tree(text: &str) -> Option<Tree> {
    /// The parser reports after each 100 steps. Sound Go takes about one step for a byte.
    const BYTES_PER_REPORT: usize = 20;
    /// This is enough for 750 KB of code, not counting comments, and keeps a tree to about 200 MB.
    const MOST_REPORTS: usize = 7_500;
    /// This is far more than a file has while it is being edited.
    const MOST_REPORTS_IN_ERROR: usize = 200;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_go::LANGUAGE.into()).ok()?;
    let most_reports = MOST_REPORTS.min(10 + text.len() / BYTES_PER_REPORT);
    let mut reports = 0;
    let mut reports_in_error = 0;
    let mut progress = |state: &ParseState| {
        reports += 1;
        if state.has_error() {
            reports_in_error += 1;
        }
        if reports > most_reports || reports_in_error > MOST_REPORTS_IN_ERROR {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

fn written<'t>(node: Node<'_>, text: &'t str) -> &'t str {
    text.get(node.byte_range()).unwrap_or_default()
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// From the `+` to the end of the line.
fn marker_in(comment: Node<'_>, text: &str) -> Option<Range<usize>> {
    let rest = written(comment, text).strip_prefix("//")?.trim_start();
    let start = comment.end_byte() - rest.len();
    rest.starts_with('+')
        .then(|| start..start + rest.trim_end().len())
}

/// Each child with the markers that controller-gen gives it: those of its doc comment, and of the nearest
/// other block of comments above. A comment at the end of the previous child's line is no such block.
fn marked_children<'t>(parent: Node<'t>, text: &str) -> Vec<(Node<'t>, Vec<Range<usize>>)> {
    let mut marked = Vec::new();
    let mut blocks = Vec::<Vec<Node<'_>>>::new();
    let mut previous_row = None;
    for node in children(parent).into_iter().filter(Node::is_named) {
        let row = node.start_position().row;
        let touches = |block: &[Node<'_>]| {
            block
                .last()
                .is_some_and(|last| last.end_position().row + 1 >= row)
        };
        if node.kind() != "comment" {
            let taken = if blocks.last().is_some_and(|block| touches(block)) {
                2
            } else {
                1
            };
            let comments = blocks
                .iter()
                .skip(blocks.len().saturating_sub(taken))
                .flatten();
            marked.push((
                node,
                comments
                    .filter_map(|comment| marker_in(*comment, text))
                    .collect(),
            ));
            previous_row = Some(node.end_position().row);
            blocks.clear();
        } else if previous_row != Some(row) {
            match blocks.last_mut().filter(|block| touches(block)) {
                Some(block) => block.push(node),
                None => blocks.push(vec![node]),
            }
        }
    }
    marked
}

fn read_type(node: Option<Node<'_>>, text: &str, depth: usize) -> Type {
    let Some(node) = node.filter(|_| depth < NESTING) else {
        return Type::Unknown;
    };
    let part = |name| node.child_by_field_name(name);
    let inner = |node| read_type(node, text, depth + 1);
    let name_of = |node| written(node, text).to_owned();
    let only_child = || {
        children(node)
            .into_iter()
            .find(|it| it.is_named() && it.kind() != "comment")
    };
    match node.kind() {
        "type_identifier" => Type::Named {
            package: None,
            name: name_of(node),
        },
        "qualified_type" => Type::Named {
            package: part("package").map(name_of),
            name: part("name").map(name_of).unwrap_or_default(),
        },
        "pointer_type" => inner(only_child()),
        "slice_type" | "array_type" => Type::List(inner(part("element")).into()),
        "map_type" => Type::Map(inner(part("value")).into()),
        "struct_type" => {
            let fields = only_child()
                .map(|list| marked_children(list, text))
                .unwrap_or_default();
            let read = |(field, markers)| read_field(field, markers, text, depth + 1);
            Type::Struct(fields.into_iter().filter_map(read).collect())
        }
        _ => Type::Unknown,
    }
}

fn read_field(
    node: Node<'_>,
    markers: Vec<Range<usize>>,
    text: &str,
    depth: usize,
) -> Option<Field> {
    let tag = json_tag(&unquote(written(node.child_by_field_name("tag")?, text)))
        .filter(|tag| tag != "-")?;
    let mut options = tag.split(',');
    let key = options
        .next()
        .filter(|key| !key.is_empty() && options.all(|option| option != "inline"));
    let ty = node.child_by_field_name("type");
    let name = node.child_by_field_name("name").or(ty)?.byte_range();
    Some(Field {
        name,
        markers,
        key: key.map(Into::into),
        ty: read_type(ty, text, depth),
    })
}

/// A tag is a row of `name:"value"`.
fn json_tag(tag: &str) -> Option<String> {
    let mut start = 0;
    tokens(tag)
        .filter(|(_, token)| token.starts_with('"'))
        .find_map(|(at, value)| {
            let name = tag.get(start..at)?.trim_start();
            start = at + value.len();
            (name == "json:").then(|| unquote(value))
        })
}
