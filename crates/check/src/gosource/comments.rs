//! Decides which declaration each comment of a Go file belongs to, as `markerSubVisitor` does.
//!
//! Only the comments that may be meant as markers are kept.

use std::ops::Range;

use tree_sitter::Node;

/// Where a comment is, as seen from the declaration that it seems to be meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// In the block of comments that touches the declaration.
    Doc,
    /// In the nearest other block above it.
    BlockAbove,
    /// In a block above that one.
    FarAbove,
    /// After the declaration, on its last line.
    Trailing,
    /// After the last declaration of a struct or of the file.
    AtEnd,
    /// Above the `type (` that holds the declaration.
    AboveGroup,
    OnConstant,
    /// On a `var` or a `func`.
    OnOtherDeclaration,
}

#[derive(Clone)]
pub struct Comment {
    /// All of the comment, with its `//`.
    pub whole: Range<usize>,
    /// Its text, without the white space around it.
    pub text: Range<usize>,
    pub position: Position,
    /// Whether it is written `/* … */`.
    pub is_general: bool,
}

impl Comment {
    /// Whether controller-gen looks in it for a marker of its declaration.
    pub fn is_read(&self) -> bool {
        !self.is_general && matches!(self.position, Position::Doc | Position::BlockAbove)
    }

    /// Whether controller-gen looks in it for a marker of the package, if it is outside all structs.
    pub fn is_read_for_package(&self) -> bool {
        let is_free = matches!(
            self.position,
            Position::BlockAbove | Position::FarAbove | Position::AtEnd
        );
        is_free && !self.is_general
    }
}

/// A declaration with the comments around it.
pub struct Commented<'t> {
    pub node: Node<'t>,
    pub comments: Vec<Comment>,
    /// From the end of the previous declaration's line to the end of this one's.
    pub extent: Range<usize>,
}

/// Returns each child of a node with its comments, and then the comments after the last child.
pub fn commented_children<'t>(parent: Node<'t>, text: &str) -> (Vec<Commented<'t>>, Vec<Comment>) {
    let mut children: Vec<Commented<'t>> = Vec::new();
    // These are the blocks of comments since the previous child.
    let mut blocks: Vec<Vec<Node<'_>>> = Vec::new();
    for node in parent.named_children(&mut parent.walk()) {
        let row = node.start_position().row;
        let last_comment = blocks.last().and_then(|block| block.last());
        let touches_last_block =
            last_comment.is_some_and(|comment| comment.end_position().row + 1 >= row);

        if node.kind() != "comment" {
            let start = children
                .last()
                .map_or(parent.start_byte(), |previous| previous.extent.end);
            children.push(Commented {
                node,
                comments: comments_above(&blocks, touches_last_block, text),
                extent: start..node.end_byte(),
            });
            blocks.clear();
        } else if let Some(previous) = children.last_mut()
            && previous.node.end_position().row == row
        {
            previous
                .comments
                .extend(read_comment(node, Position::Trailing, text));
            previous.extent.end = node.end_byte();
        } else if touches_last_block && let Some(block) = blocks.last_mut() {
            block.push(node);
        } else {
            blocks.push(vec![node]);
        }
    }
    let mut at_end = Vec::new();
    for block in &blocks {
        at_end.extend(read_block(block, Position::AtEnd, text));
    }
    (children, at_end)
}

fn comments_above(blocks: &[Vec<Node<'_>>], has_doc: bool, text: &str) -> Vec<Comment> {
    let mut comments = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let blocks_below = blocks.len() - 1 - index;
        let position = match (has_doc, blocks_below) {
            (true, 0) => Position::Doc,
            (true, 1) | (false, 0) => Position::BlockAbove,
            _ => Position::FarAbove,
        };
        comments.extend(read_block(block, position, text));
    }
    comments
}

fn read_block(block: &[Node<'_>], position: Position, text: &str) -> Vec<Comment> {
    // The markers of a field that is commented out are meant to do nothing.
    let is_unread = matches!(position, Position::FarAbove | Position::AtEnd);
    let has_field = |node: &Node<'_>| {
        text.get(node.byte_range())
            .is_some_and(|line| line.contains("`json:\""))
    };
    if is_unread && block.iter().any(has_field) {
        return Vec::new();
    }
    block
        .iter()
        .filter_map(|&node| read_comment(node, position, text))
        .collect()
}

/// Returns None for a comment that is plainly prose.
fn read_comment(node: Node<'_>, position: Position, text: &str) -> Option<Comment> {
    let written = text.get(node.byte_range())?;
    let (inner, is_general) = match written.strip_prefix("//") {
        Some(inner) => (inner, false),
        None => (written.strip_prefix("/*")?.strip_suffix("*/")?, true),
    };
    let content = inner.trim();
    let first_word = content.split_whitespace().next()?;
    let may_be_marker = content.starts_with('+') || first_word.contains([':', '=']);
    if !may_be_marker || content.contains('\n') {
        return None;
    }
    let start = node.start_byte() + 2 + inner.len() - inner.trim_start().len();
    Some(Comment {
        whole: node.start_byte()..node.start_byte() + written.trim_end().len(),
        text: start..start + content.len(),
        position,
        is_general,
    })
}
