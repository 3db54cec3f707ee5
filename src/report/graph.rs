//! Draws the upgrade graphs of a package's channels.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use super::printable;
use crdvet_check::catalog::{BUNDLE, CHANNEL, Graph, PACKAGE, Package};

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum GraphFormat {
    /// For a terminal, with the newest entry first
    #[default]
    Text,
    /// A Mermaid flowchart, for a pull request
    Mermaid,
}

/// The schema and the name of each thing that the package deprecates.
type Deprecated<'c> = HashSet<(&'c str, &'c str)>;

/// The Mermaid style of each mark. An entry with several marks gets the style of its last.
const STYLES: [(&str, &str); 4] = [
    ("head", "stroke:#1a7f37,stroke-width:3px"),
    ("skipped", "stroke-dasharray:4"),
    ("deprecated", "fill:#d0d7de,color:#24292f"),
    ("stranded", "fill:#ffcecb,color:#24292f"),
];

pub fn write(package: &Package, format: GraphFormat, out: &mut dyn Write) -> io::Result<()> {
    let deprecated = package.deprecated();
    let mut title = package.name.to_string();
    if deprecated.contains(&(PACKAGE, "")) {
        title += " (deprecated)";
    }
    let mut channels: Vec<_> = package.channels.iter().collect();
    channels.sort_by_key(|channel| (channel.name != package.default_channel(), &channel.name));
    let drawings = channels
        .into_iter()
        .map(|channel| ChannelDrawing::new(Graph::of(package, channel), &deprecated));
    match format {
        GraphFormat::Text => {
            writeln!(out, "package {}", printable(&title))?;
            for drawing in drawings {
                drawing.write_text(out)?;
            }
        }
        GraphFormat::Mermaid => {
            writeln!(out, "flowchart BT")?;
            writeln!(
                out,
                "  subgraph package [\"{}\"]",
                escape_for_mermaid(&title)
            )?;
            for (number, drawing) in drawings.enumerate() {
                drawing.write_mermaid(number, out)?;
            }
            writeln!(out, "  end")?;
            for (class, style) in STYLES {
                writeln!(out, "  classDef {class} {style}")?;
            }
        }
    }
    Ok(())
}

/// Entries are named by their position in the channel.
struct ChannelDrawing<'c> {
    graph: Graph<'c>,
    deprecated: &'c Deprecated<'c>,
    heads: HashSet<usize>,
    /// The entries that cannot upgrade to a head.
    stranded: BTreeSet<usize>,
    /// For each entry, the one that OLM upgrades it to.
    successors: Vec<Option<usize>>,
}

impl<'c> ChannelDrawing<'c> {
    fn new(graph: Graph<'c>, deprecated: &'c Deprecated<'c>) -> Self {
        let heads: HashSet<_> = graph.heads.iter().copied().collect();
        let mut successors = Vec::new();
        let mut stranded = BTreeSet::new();
        if let Some(&head) = graph.heads.first() {
            successors = graph.successors(head);
            stranded = graph.stranded();
        }
        // With several heads, an entry that does not lead to the first may lead to another.
        if heads.len() == 1 {
            for (position, successor) in successors.iter().enumerate() {
                if successor.is_none() && !heads.contains(&position) {
                    stranded.insert(position);
                }
            }
        }
        Self {
            graph,
            deprecated,
            heads,
            stranded,
            successors,
        }
    }

    fn title(&self) -> String {
        let name = &*self.graph.channel.name;
        let mut marks = Vec::new();
        if name == self.graph.package.default_channel() {
            marks.push("default");
        }
        if self.deprecated.contains(&(CHANNEL, name)) {
            marks.push("deprecated");
        }
        if self.heads.is_empty() {
            marks.push("no head");
        }
        with_marks(name, &marks)
    }

    fn marks(&self, position: usize) -> Vec<&'static str> {
        let mut marks = Vec::new();
        if self.heads.contains(&position) {
            marks.push("head");
        }
        if self.graph.is_skipped(position) {
            marks.push("skipped");
        }
        if self
            .deprecated
            .contains(&(BUNDLE, self.graph.name(position)))
        {
            marks.push("deprecated");
        }
        if self.stranded.contains(&position) {
            marks.push("stranded");
        }
        marks
    }

    fn label(&self, position: usize) -> String {
        with_marks(self.graph.name(position), &self.marks(position))
    }

    /// Returns the `replaces` chain of each head, and then the chains of the other entries, newest
    /// first.
    fn rows(&self) -> Vec<usize> {
        let mut starts: Vec<_> = self.graph.positions().collect();
        starts.sort_by_key(|&start| {
            Reverse((self.heads.contains(&start), self.graph.version_order(start)))
        });
        let mut rows = Vec::new();
        let mut seen = HashSet::new();
        for start in starts {
            let mut next = Some(start);
            while let Some(position) = next
                && seen.insert(position)
            {
                rows.push(position);
                next = self.graph.replaced(position);
            }
        }
        rows
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\nchannel {}", printable(&self.title()))?;
        let rows = self.rows();
        for (row, &position) in rows.iter().enumerate() {
            let dot = if self.graph.is_skipped(position) {
                '○'
            } else {
                '●'
            };
            writeln!(out, "  {dot} {}", printable(&self.label(position)))?;

            let next_row = rows.get(row + 1).copied();
            let replaces_next_row = next_row.is_some() && self.graph.replaced(position) == next_row;
            let edges = self.describe_edges(position, replaces_next_row);
            for (index, edge) in edges.iter().enumerate() {
                let is_last = index + 1 == edges.len();
                let joint = if is_last && !replaces_next_row {
                    '╰'
                } else {
                    '├'
                };
                writeln!(out, "  {joint}{}", printable(edge))?;
            }
            if replaces_next_row && edges.is_empty() {
                writeln!(out, "  │")?;
            } else if !replaces_next_row && next_row.is_some() {
                writeln!(out)?;
            }
        }
        Ok(())
    }

    /// A `replaces` of the next row is left out, since a line to that row shows it.
    fn describe_edges(&self, position: usize, replaces_next_row: bool) -> Vec<String> {
        let mut edges = Vec::new();
        let Some(entry) = self.graph.entry(position) else {
            return edges;
        };
        for name in &entry.skips {
            edges.push(format!("╌ skips {}", self.describe_target(name)));
        }
        if let Some(range) = &entry.skip_range {
            edges.push(format!("╌ skipRange {range}"));
        }
        if !replaces_next_row && !entry.replaces.is_empty() {
            edges.push(format!(
                "─ replaces {}",
                self.describe_target(&entry.replaces)
            ));
        }
        edges
    }

    fn describe_target(&self, name: &str) -> String {
        match self.graph.position(name) {
            Some(_) => name.to_owned(),
            None => with_marks(name, &["not in this channel"]),
        }
    }

    /// Arrows point the way that clusters upgrade. Of a `skipRange`, only the edges that OLM takes
    /// are drawn.
    fn write_mermaid(&self, number: usize, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "    subgraph c{number} [\"{}\"]",
            escape_for_mermaid(&self.title())
        )?;
        for position in self.graph.positions() {
            let label = escape_for_mermaid(&self.label(position));
            let class = self
                .marks(position)
                .last()
                .map(|mark| format!(":::{mark}"))
                .unwrap_or_default();
            writeln!(out, "      c{number}e{position}[\"{label}\"]{class}")?;
        }
        let mut drawn = HashSet::new();
        for (to, entry) in self.graph.channel.entries.iter().enumerate() {
            let mut edges = vec![(&entry.replaces, "-->")];
            edges.extend(entry.skips.iter().map(|name| (name, "-. skips .->")));
            for (name, arrow) in edges {
                if let Some(from) = self.graph.position(name) {
                    drawn.insert((from, to));
                    writeln!(out, "      c{number}e{from} {arrow} c{number}e{to}")?;
                }
            }
        }
        for (from, &successor) in self.successors.iter().enumerate() {
            if let Some(to) = successor
                && !drawn.contains(&(from, to))
            {
                writeln!(
                    out,
                    "      c{number}e{from} -. skipRange .-> c{number}e{to}"
                )?;
            }
        }
        writeln!(out, "    end")
    }
}

/// Returns a text such as "stable (default, deprecated)".
fn with_marks(name: &str, marks: &[&str]) -> String {
    if marks.is_empty() {
        name.to_owned()
    } else {
        format!("{name} ({})", marks.join(", "))
    }
}

/// Mermaid reads quotes, HTML and Markdown in a label, so all but plain characters are written by
/// their number.
fn escape_for_mermaid(label: &str) -> String {
    let mut escaped = String::new();
    for character in label.chars() {
        if character.is_ascii_alphanumeric() || " .,-+()".contains(character) {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", u32::from(character));
        }
    }
    escaped
}
