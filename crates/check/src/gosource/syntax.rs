//! The imports, types and markers of one Go file, read with tree-sitter.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::span::{tokens, unquote};
use crdvet_base::limits::NESTING;

/// What crdvet needs of one Go file. Each range is in the file's text.
#[derive(Default)]
pub struct Syntax {
    pub package: String,
    pub imports: Vec<Import>,
    /// All markers that are outside declarations, among which are the package's.
    pub markers: Vec<Range<usize>>,
    pub types: HashMap<String, TypeDeclaration>,
}

pub struct Import {
    /// The name before the path, if there is one. A `.` makes the package's names the file's own.
    pub alias: Option<String>,
    pub path: String,
}

pub struct TypeDeclaration {
    pub name: Range<usize>,
    pub markers: Vec<Range<usize>>,
    pub is_alias: bool,
    pub ty: GoType,
}

/// A type expression. A pointer is read as the type that it points to, as controller-gen does.
pub enum GoType {
    Named {
        package: Option<String>,
        name: String,
    },
    List(Box<GoType>),
    Map(Box<GoType>),
    Struct(Vec<GoField>),
    /// A type that controller-gen rejects, or that does not parse.
    Unknown,
}

/// A field of a struct that appears in JSON.
pub struct GoField {
    /// The field's name. For an embedded field, this is its type.
    pub name: Range<usize>,
    pub markers: Vec<Range<usize>>,
    /// The field's key in JSON, or None if the field is inlined.
    pub key: Option<String>,
    pub ty: GoType,
}

impl Syntax {
    pub fn parse(text: &str) -> Self {
        let mut syntax = Self::default();
        let Some(tree) = parse_tree(text) else {
            return syntax;
        };
        for node in children(tree.root_node()) {
            if node.kind() == "comment" {
                syntax.markers.extend(marker_in(node, text));
            }
        }
        for (node, markers) in marked_children(tree.root_node(), text) {
            match node.kind() {
                "package_clause" => {
                    syntax.package = node
                        .named_child(0)
                        .map_or("", |name| written(name, text))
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
        if let Some(path) = field_text(node, "path", text) {
            self.imports.push(Import {
                alias: field_text(node, "name", text),
                path: unquote(&path),
            });
            return;
        }
        for child in children(node) {
            if child.kind().starts_with("import_spec") {
                self.add_imports(child, text);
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
            let is_declared_twice = self.types.contains_key(written(name, text));
            let mut ty = GoType::Unknown;
            if !spec.has_error() && !is_declared_twice {
                ty = read_type(spec.child_by_field_name("type"), text, 0);
            }
            let declaration = TypeDeclaration {
                name: name.byte_range(),
                markers: if is_group { own } else { above.to_vec() },
                is_alias: spec.kind() == "type_alias",
                ty,
            };
            self.types
                .insert(written(name, text).to_owned(), declaration);
        }
    }
}

/// Parses Go, with a bound on the parser's work. Recovery from syntax errors can take quadratic
/// time, and a tree can take 300 times the memory of its text.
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

fn field_text(node: Node<'_>, field: &str, text: &str) -> Option<String> {
    Some(written(node.child_by_field_name(field)?, text).to_owned())
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// Returns the range of the marker in a comment, from its `+` to the end of the line.
fn marker_in(comment: Node<'_>, text: &str) -> Option<Range<usize>> {
    let rest = written(comment, text).strip_prefix("//")?.trim_start();
    let start = comment.end_byte() - rest.len();
    rest.starts_with('+')
        .then(|| start..start + rest.trim_end().len())
}

/// Returns each child of a node with the markers that controller-gen gives it. Those are in its doc
/// comment, and in the nearest other block of comments above it.
fn marked_children<'t>(parent: Node<'t>, text: &str) -> Vec<(Node<'t>, Vec<Range<usize>>)> {
    let mut marked = Vec::new();
    // These are the blocks of comments since the previous child.
    let mut blocks: Vec<Vec<Node<'_>>> = Vec::new();
    let mut previous_child_row = None;
    for node in children(parent).into_iter().filter(Node::is_named) {
        let row = node.start_position().row;
        let last_comment = blocks.last().and_then(|block| block.last());
        let touches_last_block =
            last_comment.is_some_and(|comment| comment.end_position().row + 1 >= row);

        if node.kind() == "comment" {
            // A comment at the end of the previous child's line belongs to no block.
            if previous_child_row == Some(row) {
                continue;
            }
            match blocks.last_mut() {
                Some(block) if touches_last_block => block.push(node),
                _ => blocks.push(vec![node]),
            }
            continue;
        }

        let blocks_read = if touches_last_block { 2 } else { 1 };
        let mut markers = Vec::new();
        for block in blocks.iter().skip(blocks.len().saturating_sub(blocks_read)) {
            markers.extend(block.iter().filter_map(|&comment| marker_in(comment, text)));
        }
        marked.push((node, markers));
        previous_child_row = Some(node.end_position().row);
        blocks.clear();
    }
    marked
}

fn read_type(node: Option<Node<'_>>, text: &str, depth: usize) -> GoType {
    let Some(node) = node else {
        return GoType::Unknown;
    };
    if depth >= NESTING {
        return GoType::Unknown;
    }
    match node.kind() {
        "type_identifier" => GoType::Named {
            package: None,
            name: written(node, text).to_owned(),
        },
        "qualified_type" => GoType::Named {
            package: field_text(node, "package", text),
            name: field_text(node, "name", text).unwrap_or_default(),
        },
        "pointer_type" => read_type(first_code_child(node), text, depth + 1),
        "slice_type" | "array_type" => GoType::List(Box::new(read_type(
            node.child_by_field_name("element"),
            text,
            depth + 1,
        ))),
        "map_type" => GoType::Map(Box::new(read_type(
            node.child_by_field_name("value"),
            text,
            depth + 1,
        ))),
        "struct_type" => {
            let mut fields = Vec::new();
            if let Some(list) = first_code_child(node) {
                for (field, markers) in marked_children(list, text) {
                    fields.extend(read_field(field, markers, text, depth + 1));
                }
            }
            GoType::Struct(fields)
        }
        _ => GoType::Unknown,
    }
}

/// Returns the first child that is neither punctuation nor a comment.
fn first_code_child(node: Node<'_>) -> Option<Node<'_>> {
    children(node)
        .into_iter()
        .find(|child| child.is_named() && child.kind() != "comment")
}

/// Reads a field of a struct. Returns None if it does not appear in JSON.
fn read_field(
    node: Node<'_>,
    markers: Vec<Range<usize>>,
    text: &str,
    depth: usize,
) -> Option<GoField> {
    let tag = json_tag(&unquote(&field_text(node, "tag", text)?))?;
    if tag == "-" {
        return None;
    }
    let (key, options) = tag.split_once(',').unwrap_or((&tag, ""));
    let is_inlined = key.is_empty() || options.split(',').any(|option| option == "inline");
    let ty = node.child_by_field_name("type");
    let name = node.child_by_field_name("name").or(ty)?;
    Some(GoField {
        name: name.byte_range(),
        markers,
        key: if is_inlined {
            None
        } else {
            Some(key.to_owned())
        },
        ty: read_type(ty, text, depth),
    })
}

/// Returns the value of `json` in a struct tag, which is a row of `name:"value"`.
fn json_tag(tag: &str) -> Option<String> {
    let mut name_start = 0;
    for (offset, token) in tokens(tag) {
        if !token.starts_with('"') {
            continue;
        }
        if tag.get(name_start..offset)?.trim_start() == "json:" {
            return Some(unquote(token));
        }
        name_start = offset + token.len();
    }
    None
}
