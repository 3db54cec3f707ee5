//! Says how to write the bounds that bring a rule within its budget: as keywords in a CRD that is
//! written by hand, and as markers in the Go types of a generated one.

use std::collections::{BTreeSet, HashSet};

use super::name;
use super::proposal::BoundChange;
use crate::finding::{Finding, Fix, Keyword};
use crate::gosource::expected::INT_OR_STRING;
use crate::gosource::{GoBehindFile, Obstacle, Placement};
use crdvet_base::wording::{code, series};
use crdvet_kube::admit::cel::Bound;
use crdvet_kube::schema::Role;

fn marker_name(bound: Bound) -> &'static str {
    match bound {
        Bound::Items => "MaxItems",
        Bound::Properties => "MaxProperties",
        Bound::Length => "MaxLength",
    }
}

/// Returns None if the Go behind the schema is not found.
fn place(change: &BoundChange<'_, '_>, go: &GoBehindFile) -> Option<Result<Placement, Obstacle>> {
    let marker = marker_name(change.bound);
    go.read_value(change.schema.node, |go_value| {
        let marked = go_value
            .marked_number(marker)
            .and_then(|number| u64::try_from(number).ok());
        // A foreign type's own bound would stay beside the new one.
        if marked.is_none() && change.written().is_some() && go_value.is_foreign() {
            return Err(go_value.obstacle());
        }
        let ty = match change.schema.node.text_of("type") {
            "" => INT_OR_STRING,
            ty => ty,
        };
        // Another schema that shares the Go type may have needed a lower bound.
        let limit =
            marked.filter(|&marked| marked < change.limit && Some(marked) != change.written());
        go_value.place_marker(marker, &limit.unwrap_or(change.limit).to_string(), ty)
    })
}

pub fn can_be_marked(change: &BoundChange<'_, '_>, go: &GoBehindFile) -> bool {
    !matches!(place(change, go), Some(Err(_)))
}

/// `go` is None for a CRD that is written by hand.
pub fn offer_bounds(
    finding: &mut Finding,
    changes: &[&BoundChange<'_, '_>],
    go: Option<&GoBehindFile>,
) {
    match go {
        Some(go) => offer_markers(finding, changes, go),
        None => {
            let keywords = changes.iter().map(|change| Keyword {
                schema: change.schema.node.id(),
                name: change.bound.keyword(),
                value: change.limit,
            });
            finding.keywords_to_set = keywords.collect();
        }
    }
}

fn offer_markers(finding: &mut Finding, changes: &[&BoundChange<'_, '_>], go: &GoBehindFile) {
    let mut settings = Vec::new();
    let mut obstacles = BTreeSet::new();
    let mut edits = Some(Vec::new());
    // Two fields may share a type, which then gets the lower of their bounds.
    let mut changes = changes.to_vec();
    changes.sort_by_key(|change| change.limit);
    let mut marked = HashSet::new();
    for change in changes {
        match place(change, go) {
            Some(Ok(placement)) if marked.insert(placement.subject) => {
                settings.push(placement.advice);
                edits = edits
                    .zip(placement.edits)
                    .map(|(earlier, own)| [earlier, own].concat());
            }
            Some(Ok(_)) => {}
            Some(Err(obstacle)) => {
                obstacles.insert(describe_obstacle(change, &obstacle));
                edits = None;
            }
            None => {
                settings.push(guess_marker(change));
                edits = None;
            }
        }
    }
    if settings.is_empty() {
        finding.generated_help = Some(
            "no marker can set the bounds that it needs, so change the rule or the Go types"
                .to_owned(),
        );
    } else {
        finding.marker(format!("set {}", series(settings, "and")));
    }
    finding.notes.extend(obstacles);
    if let Some(edits) = edits.filter(|edits| !edits.is_empty()) {
        finding.fix(Fix::needing_a_look(Keyword::FIX_TITLE, edits));
    }
}

fn describe_obstacle(change: &BoundChange<'_, '_>, obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::InForeignType { field } => format!(
            "the rule reads fields inside the type of {}, which is another module's and takes no marker: \
             declare a struct of your own for it, or check that part in a webhook",
            code(field)
        ),
        Obstacle::NeedsNamedType { field } => format!(
            "{} needs a named type, with `// +kubebuilder:validation:{}={}`: declare one, and use it in {}",
            name(&change.path),
            marker_name(change.bound),
            change.limit,
            code(field)
        ),
    }
}

/// Words the marker from the schema alone, for a CRD whose Go is elsewhere.
fn guess_marker(change: &BoundChange<'_, '_>) -> String {
    let (prefix, place) = match (change.role, change.path.strip_suffix("[*]")) {
        (Role::Items, Some(list)) if !list.ends_with(['*', ']']) => ("items:", name(list)),
        (Role::Items | Role::Values, _) => ("", format!("a named type for {}", name(&change.path))),
        _ => ("", name(&change.path)),
    };
    let mut markers = Vec::new();
    if change.schema.int_or_string {
        markers.push(format!("`// +kubebuilder:validation:{prefix}XIntOrString`"));
    }
    markers.push(format!(
        "`// +kubebuilder:validation:{prefix}{}={}`",
        marker_name(change.bound),
        change.limit
    ));
    format!("{} on {place}", series(markers, "with"))
}
