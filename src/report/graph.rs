//! Draws the upgrade graphs of a package's channels, and says how many of their edges went unchecked.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use super::printable;
use crate::catalog::{BUNDLE, CHANNEL, Graph, PACKAGE, Package};
use crate::finding::Section;
use crdvet_base::wording::count;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum GraphFormat {
    /// For a terminal, with the newest entry first
    #[default]
    Text,
    /// A Mermaid flowchart, for a pull request
    Mermaid,
}

pub fn unchecked_upgrades(number: usize) -> Section {
    let gap = format!(
        "not checked: the CRDs in {}, for lack of bundles (`--bundles DIR`)",
        count(number, "upgrade")
    );
    Section {
        key: "uncheckedUpgrades",
        json: number.into(),
        text: if number > 0 { gap } else { String::new() },
    }
}

type Deprecated<'c> = HashSet<(&'c str, &'c str)>;

pub fn write(package: &Package, format: GraphFormat, out: &mut dyn Write) -> io::Result<()> {
    let deprecated = package.deprecated();
    let title = marked(
        &package.name,
        &[(deprecated.contains(&(PACKAGE, "")), "deprecated")],
    );
    let mut channels: Vec<_> = package.channels.iter().collect();
    channels.sort_by_key(|channel| (channel.name != package.default_channel(), &channel.name));
    let drawings = channels
        .into_iter()
        .map(|channel| Drawing::of(Graph::of(package, channel), &deprecated));
    match format {
        GraphFormat::Text => {
            writeln!(out, "package {}", printable(&title))?;
            drawings
                .into_iter()
                .try_for_each(|drawing| drawing.write_text(out))
        }
        GraphFormat::Mermaid => {
            writeln!(
                out,
                "flowchart BT\n  subgraph package [\"{}\"]",
                escaped(&title)
            )?;
            drawings
                .enumerate()
                .try_for_each(|(number, drawing)| drawing.write_mermaid(number, out))?;
            writeln!(out, "  end")?;
            STYLES
                .iter()
                .try_for_each(|(class, style)| writeln!(out, "  classDef {class} {style}"))
        }
    }
}

/// By mark. An entry gets the style of its last.
const STYLES: [(&str, &str); 4] = [
    ("head", "stroke:#1a7f37,stroke-width:3px"),
    ("skipped", "stroke-dasharray:4"),
    ("deprecated", "fill:#d0d7de,color:#24292f"),
    ("stranded", "fill:#ffcecb,color:#24292f"),
];

struct Drawing<'c> {
    graph: Graph<'c>,
    deprecated: &'c Deprecated<'c>,
    heads: HashSet<usize>,
    /// Those that cannot upgrade to a head.
    stranded: BTreeSet<usize>,
    successors: Vec<Option<usize>>,
}

impl<'c> Drawing<'c> {
    fn of(graph: Graph<'c>, deprecated: &'c Deprecated<'c>) -> Self {
        let heads: HashSet<_> = graph.heads.iter().copied().collect();
        let successors = graph
            .heads
            .first()
            .map(|&head| graph.successors(head))
            .unwrap_or_default();
        let mut stranded = if heads.is_empty() {
            BTreeSet::new()
        } else {
            graph.stranded()
        };
        let dead_ends = successors
            .iter()
            .enumerate()
            .filter(|(it, next)| next.is_none() && !heads.contains(it));
        stranded.extend(
            dead_ends
                .map(|(position, _)| position)
                .filter(|_| heads.len() == 1),
        );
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
        let marks = [
            (name == self.graph.package.default_channel(), "default"),
            (self.deprecated.contains(&(CHANNEL, name)), "deprecated"),
            (self.heads.is_empty(), "no head"),
        ];
        marked(name, &marks)
    }

    fn marks(&self, position: usize) -> [(bool, &'static str); 4] {
        [
            (self.heads.contains(&position), "head"),
            (self.graph.is_skipped(position), "skipped"),
            (
                self.deprecated
                    .contains(&(BUNDLE, self.graph.name(position))),
                "deprecated",
            ),
            (self.stranded.contains(&position), "stranded"),
        ]
    }

    fn label(&self, position: usize) -> String {
        marked(self.graph.name(position), &self.marks(position))
    }

    /// The `replaces` chain of each head, and then those of the other entries, newest first.
    fn order(&self) -> Vec<usize> {
        let mut starts: Vec<_> = self.graph.positions().collect();
        starts.sort_by_key(|&start| {
            std::cmp::Reverse((self.heads.contains(&start), self.graph.age(start)))
        });
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        for start in starts {
            let chain =
                std::iter::successors(Some(start), |&position| self.graph.replaced(position));
            order.extend(chain.take_while(|&position| seen.insert(position)));
        }
        order
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\nchannel {}", printable(&self.title()))?;
        let (graph, order) = (&self.graph, self.order());
        let named = |name: &str| {
            marked(
                name,
                &[(graph.position(name).is_none(), "not in this channel")],
            )
        };
        for (row, &position) in order.iter().enumerate() {
            let Some(entry) = graph.entry(position) else {
                continue;
            };
            let dot = if graph.is_skipped(position) {
                '○'
            } else {
                '●'
            };
            writeln!(out, "  {dot} {}", printable(&self.label(position)))?;
            let mut edges: Vec<_> = entry
                .skips
                .iter()
                .map(|name| format!("╌ skips {}", named(name)))
                .collect();
            edges.extend(
                entry
                    .skip_range
                    .iter()
                    .map(|range| format!("╌ skipRange {range}")),
            );
            let goes_on = graph
                .replaced(position)
                .is_some_and(|next| order.get(row + 1) == Some(&next));
            if !goes_on && !entry.replaces.is_empty() {
                edges.push(format!("─ replaces {}", named(&entry.replaces)));
            }
            for (number, edge) in (1..).zip(&edges) {
                let joint = if goes_on || number < edges.len() {
                    '├'
                } else {
                    '╰'
                };
                writeln!(out, "  {joint}{}", printable(edge))?;
            }
            match goes_on {
                true if edges.is_empty() => writeln!(out, "  │")?,
                false if row + 1 < order.len() => writeln!(out)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Arrows point the way that clusters go. Of a `skipRange`, only the edges that OLM takes are drawn.
    fn write_mermaid(&self, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let (graph, id) = (&self.graph, |position: usize| {
            format!("c{number}e{position}")
        });
        writeln!(
            out,
            "    subgraph c{number} [\"{}\"]",
            escaped(&self.title())
        )?;
        let mut drawn = HashSet::new();
        for position in graph.positions() {
            let class = self
                .marks(position)
                .into_iter()
                .rfind(|(is_set, _)| *is_set);
            let class = class
                .map(|(_, mark)| format!(":::{mark}"))
                .unwrap_or_default();
            writeln!(
                out,
                "      {}[\"{}\"]{class}",
                id(position),
                escaped(&self.label(position))
            )?;
        }
        for (target, entry) in graph.channel.entries.iter().enumerate() {
            let skips = entry.skips.iter().map(|name| (name, "-. skips .->"));
            for (name, arrow) in [(&entry.replaces, "-->")].into_iter().chain(skips) {
                let Some(source) = graph.position(name) else {
                    continue;
                };
                drawn.insert((source, target));
                writeln!(out, "      {} {arrow} {}", id(source), id(target))?;
            }
        }
        for (source, target) in self.successors.iter().enumerate() {
            if let Some(target) = target.filter(|&target| !drawn.contains(&(source, target))) {
                writeln!(out, "      {} -. skipRange .-> {}", id(source), id(target))?;
            }
        }
        writeln!(out, "    end")
    }
}

/// "name (a, b)", with the marks that are set.
fn marked(name: &str, marks: &[(bool, &str)]) -> String {
    let set: Vec<_> = marks
        .iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, mark)| *mark)
        .collect();
    if set.is_empty() {
        name.to_owned()
    } else {
        format!("{name} ({})", set.join(", "))
    }
}

/// Mermaid reads quotes, HTML and Markdown in a label.
fn escaped(label: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " .,-+()".contains(it);
    label
        .chars()
        .map(|it| {
            if is_plain(it) {
                it.to_string()
            } else {
                format!("#{};", u32::from(it))
            }
        })
        .collect()
}
