//! The imports, types and constants of one Go file, read with tree-sitter.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::comments::{Comment, Commented, Position, commented_children};
use super::span::{tokens, unquote};
use crdvet_base::limits::NESTING;

/// What crdvet needs of one Go file. Each range is in the file's text.
#[derive(Default)]
pub struct Syntax {
    pub package: String,
    pub imports: Vec<Import>,
    /// The comments in which controller-gen looks for the package's markers.
    pub package_comments: Vec<Comment>,
    /// The comments outside types that belong to none of them.
    pub loose_comments: Vec<Comment>,
    /// The types, in the order in which they are written.
    pub types: Vec<TypeDeclaration>,
    positions_of_types: HashMap<String, usize>,
    /// The strings that are declared as constants, by the name of their type.
    pub constants: HashMap<String, Vec<String>>,
}

pub struct Import {
    /// The name before the path, if there is one. A `.` makes the package's names the file's own.
    pub alias: Option<String>,
    pub path: String,
}

/// What a type and a field have in common.
pub struct DeclarationSyntax {
    /// The name. For an embedded field, this is its type.
    pub name: Range<usize>,
    /// Where the declaration itself starts, below its comments.
    pub start: usize,
    /// The declaration with all its comments.
    pub extent: Range<usize>,
    pub comments: Vec<Comment>,
    pub ty: GoType,
}

pub struct TypeDeclaration {
    pub syntax: DeclarationSyntax,
    pub is_alias: bool,
}

/// A field of a struct that appears in JSON.
pub struct GoField {
    pub syntax: DeclarationSyntax,
    /// The field's key in JSON, or None if the field is inlined.
    pub key: Option<String>,
    pub is_embedded: bool,
    pub omits_empty: bool,
    pub omits_zero: bool,
    pub written_type: Range<usize>,
    pub tag: Range<usize>,
}

/// A type expression.
pub enum GoType {
    Named {
        package: Option<String>,
        name: String,
    },
    Pointer(Box<GoType>),
    List(Box<GoType>),
    Map(Box<GoType>),
    Struct(Vec<GoField>),
    /// A type that controller-gen rejects, or that does not parse.
    Unknown,
}

impl GoType {
    /// controller-gen reads a pointer as the type that it points to.
    pub fn without_pointer(&self) -> &Self {
        match self {
            Self::Pointer(target) => target.without_pointer(),
            _ => self,
        }
    }

    /// Whether it is `[]byte`, which JSON has as a string.
    pub fn is_bytes(&self) -> bool {
        let Self::List(item) = self else {
            return false;
        };
        matches!(&**item, Self::Named { package: None, name } if name == "byte" || name == "uint8")
    }

    pub fn fields(&self) -> &[GoField] {
        match self {
            Self::Struct(fields) => fields,
            _ => &[],
        }
    }
}

impl Syntax {
    pub fn parse(text: &str) -> Self {
        let mut syntax = Self::default();
        let Some(tree) = parse_tree(text) else {
            return syntax;
        };
        let (declarations, comments_at_end) = commented_children(tree.root_node(), text);
        for mut declaration in declarations {
            let node = declaration.node;
            if node.kind() == "package_clause" {
                syntax.package = node
                    .named_child(0)
                    .map_or("", |name| written(name, text))
                    .into();
                // The package's own doc comment is read for it, unlike that of anything else.
                move_comments(
                    &mut declaration.comments,
                    Position::Doc,
                    Position::BlockAbove,
                );
            }
            syntax.add_package_comments(&declaration.comments);
            match node.kind() {
                "type_declaration" => syntax.add_types(declaration, text),
                "const_declaration" => syntax.add_constants(declaration, text),
                _ => {
                    syntax.add_imports(node, text);
                    syntax.add_loose_comments(declaration.comments);
                }
            }
        }
        syntax.add_package_comments(&comments_at_end);
        syntax.add_loose_comments(comments_at_end);
        syntax
    }

    pub fn type_named(&self, name: &str) -> Option<&TypeDeclaration> {
        self.types.get(*self.positions_of_types.get(name)?)
    }

    /// Returns the type and the field whose text or comments hold the offset.
    pub fn declarations_at(&self, offset: usize) -> Vec<&DeclarationSyntax> {
        let mut found = Vec::new();
        let position = self
            .types
            .partition_point(|one| one.syntax.extent.end <= offset);
        if let Some(declaration) = self.types.get(position) {
            found.push(&declaration.syntax);
            let fields = declaration.syntax.ty.fields();
            let position = fields.partition_point(|field| field.syntax.extent.end <= offset);
            found.extend(fields.get(position).map(|field| &field.syntax));
        }
        found.retain(|declaration| declaration.extent.contains(&offset));
        found
    }

    fn add_package_comments(&mut self, comments: &[Comment]) {
        let read = comments
            .iter()
            .filter(|comment| comment.is_read_for_package());
        self.package_comments.extend(read.cloned());
    }

    fn add_loose_comments(&mut self, mut comments: Vec<Comment>) {
        move_comments(&mut comments, Position::Doc, Position::OnOtherDeclaration);
        self.loose_comments.extend(comments);
    }

    fn add_imports(&mut self, node: Node<'_>, text: &str) {
        if !node.kind().starts_with("import_") {
            return;
        }
        if let Some(path) = field_text(node, "path", text) {
            self.imports.push(Import {
                alias: field_text(node, "name", text),
                path: unquote(&path),
            });
            return;
        }
        for child in children(node) {
            self.add_imports(child, text);
        }
    }

    fn add_types(&mut self, mut declaration: Commented<'_>, text: &str) {
        let node = declaration.node;
        let is_group = children(node).iter().any(|child| child.kind() == "(");
        if is_group {
            move_comments(
                &mut declaration.comments,
                Position::Doc,
                Position::AboveGroup,
            );
            move_comments(
                &mut declaration.comments,
                Position::BlockAbove,
                Position::FarAbove,
            );
        }
        let (specs, _) = commented_children(node, text);
        for mut spec in specs {
            let Some(name) = spec.node.child_by_field_name("name") else {
                continue;
            };
            let mut ty = GoType::Unknown;
            let is_declared_twice = self.positions_of_types.contains_key(written(name, text));
            if !spec.node.has_error() && !is_declared_twice {
                ty = read_type(spec.node.child_by_field_name("type"), text, 0);
            }
            // The comments above `type (` are taken to be meant for the first type in it.
            let mut comments = std::mem::take(&mut declaration.comments);
            comments.append(&mut spec.comments);
            let mut syntax = DeclarationSyntax {
                name: name.byte_range(),
                start: spec.node.start_byte(),
                extent: spec.extent,
                comments,
                ty,
            };
            if !is_group {
                syntax.start = node.start_byte();
                syntax.extent = declaration.extent.clone();
            }
            self.positions_of_types
                .insert(written(name, text).to_owned(), self.types.len());
            self.types.push(TypeDeclaration {
                syntax,
                is_alias: spec.node.kind() == "type_alias",
            });
        }
    }

    /// A marker on a constant is taken to be meant for the constant's type.
    fn add_constants(&mut self, declaration: Commented<'_>, text: &str) {
        let (specs, _) = commented_children(declaration.node, text);
        let mut comments = declaration.comments;
        move_comments(&mut comments, Position::Doc, Position::OnConstant);
        for spec in specs {
            comments.extend(spec.comments.into_iter().map(|comment| Comment {
                position: Position::OnConstant,
                ..comment
            }));
            let type_name = field_text(spec.node, "type", text).unwrap_or_default();
            let values = spec.node.child_by_field_name("value").map(children);
            for value in values.unwrap_or_default() {
                if value.kind().ends_with("string_literal") && !type_name.is_empty() {
                    let strings = self.constants.entry(type_name.clone()).or_default();
                    strings.push(unquote(written(value, text)));
                }
            }
            if let Some(&position) = self.positions_of_types.get(&type_name)
                && let Some(owner) = self.types.get_mut(position)
            {
                let on_constant =
                    comments.extract_if(.., |comment| comment.position == Position::OnConstant);
                owner.syntax.comments.extend(on_constant);
            }
            self.add_loose_comments(std::mem::take(&mut comments));
        }
    }
}

fn move_comments(comments: &mut [Comment], from: Position, to: Position) {
    for comment in comments {
        if comment.position == from {
            comment.position = to;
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
        "pointer_type" => {
            GoType::Pointer(Box::new(read_type(first_code_child(node), text, depth + 1)))
        }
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
        "struct_type" => GoType::Struct(read_fields(node, text, depth + 1)),
        _ => GoType::Unknown,
    }
}

/// Returns the first child that is neither punctuation nor a comment.
fn first_code_child(node: Node<'_>) -> Option<Node<'_>> {
    children(node)
        .into_iter()
        .find(|child| child.is_named() && child.kind() != "comment")
}

fn read_fields(struct_type: Node<'_>, text: &str, depth: usize) -> Vec<GoField> {
    let Some(list) = first_code_child(struct_type) else {
        return Vec::new();
    };
    let (mut fields, comments_at_end) = commented_children(list, text);
    if let Some(last) = fields.last_mut() {
        last.comments.extend(comments_at_end);
        last.extent.end = list.end_byte();
    }
    fields
        .into_iter()
        .filter_map(|field| read_field(field, text, depth))
        .collect()
}

/// Reads a field of a struct. Returns None if it does not appear in JSON.
fn read_field(field: Commented<'_>, text: &str, depth: usize) -> Option<GoField> {
    let written_tag = field.node.child_by_field_name("tag")?;
    let tag = json_tag(&unquote(written(written_tag, text)))?;
    if tag == "-" {
        return None;
    }
    let (key, options) = tag.split_once(',').unwrap_or((&tag, ""));
    let has_option = |wanted| options.split(',').any(|option| option == wanted);
    let is_inlined = key.is_empty() || has_option("inline");
    let written_type = field.node.child_by_field_name("type")?;
    let name = field.node.child_by_field_name("name");
    let mut ty = read_type(Some(written_type), text, depth);
    // The star of an embedded pointer is no part of its type's node.
    if written(field.node, text).starts_with('*') {
        ty = GoType::Pointer(Box::new(ty));
    }
    Some(GoField {
        syntax: DeclarationSyntax {
            name: name.unwrap_or(written_type).byte_range(),
            start: field.node.start_byte(),
            extent: field.extent,
            comments: field.comments,
            ty,
        },
        key: (!is_inlined).then(|| key.to_owned()),
        is_embedded: name.is_none(),
        omits_empty: has_option("omitempty"),
        omits_zero: has_option("omitzero"),
        written_type: written_type.byte_range(),
        tag: written_tag.byte_range(),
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
