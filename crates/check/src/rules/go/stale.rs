//! A CRD that was not generated again after its Go types changed.

use std::collections::HashSet;

use crate::finding::{At, Findings, declare_rules};
use crate::gosource::expected::{INT_OR_STRING, KEYWORDS, Setting};
use crate::gosource::markers::values::{are_equal, have_same_items};
use crate::gosource::{BaseType, Expected, GoSpan, KindType, Pair, walk_pairs};
use crdvet_base::wording::{code, count};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::Schema;
use crdvet_yaml::Node;

declare_rules! {
    /// A generated CRD no longer matches its Go types.
    ///
    /// The Go was edited, and controller-gen was not run again. The cluster then prunes a new field, or
    /// enforces an old rule. The finding lists the differences in fields, types, `required`, bounds, enums,
    /// defaults, patterns and CEL rules, as far as the repository's own Go decides them.
    STALE_CRD = Warning "stale-crd" in Described,
    bad "A field `Replicas` in Go, and a generated CRD without `replicas`.",
    good "The CRD after `make manifests`.";
}

const SHOWN_DIFFERENCES: usize = 10;
const RULES_KEY: &str = "x-kubernetes-validations";

pub struct Difference<'r> {
    /// The path of the node, or of the property that only one side has.
    path: String,
    /// Ends the sentence that starts with the path.
    predicate: String,
    in_crd: At,
    in_go: GoSpan<'r>,
    /// Whether the CRD only has more than the Go, as it has after a patch.
    is_addition: bool,
}

/// Compares each version with its type. `is_generators_file` says that the CRD is where
/// controller-gen wrote it. Any other copy has been through a later step, which may have added to it.
pub fn differences<'r>(
    crd: &Crd<'_>,
    kinds: &[(&Version<'_>, KindType<'r>)],
    is_generators_file: bool,
) -> Vec<Difference<'r>> {
    let mut all = Vec::new();
    for (version, kind) in kinds {
        // In v1beta1, the versions may share one schema, which only one of them gave.
        let is_shared = version.own.schema.is_none() && crd.versions.len() > 1;
        let Some(schema) = crd.schema(version).filter(|_| !is_shared) else {
            continue;
        };
        let first = all.len();
        walk_pairs(&kind.root, schema, &mut |pair| {
            let mut comparison = Comparison::new(pair);
            let goes_on = comparison.compare();
            // A program that edits a file in place appends its keys, and controller-gen sorts them.
            let is_untouched = is_generators_file && has_sorted_keys(pair.schema.node);
            all.extend(
                comparison
                    .found
                    .into_iter()
                    .filter(|one| is_untouched || !one.is_addition),
            );
            goes_on
        });
        let marker = kind
            .declaration
            .markers()
            .into_iter()
            .find(|one| one.is("kubebuilder:subresource:status"));
        if let Some(marker) = marker
            && crd
                .subresources(version)
                .is_none_or(|all| all.field("status").is_none())
        {
            all.push(Difference {
                path: String::new(),
                predicate: "has the status subresource only in Go".to_owned(),
                in_crd: At::path(version.node, &["subresources", "status"]),
                in_go: marker.span,
                is_addition: false,
            });
        }
        if crd.versions.len() > 1 {
            for difference in all.iter_mut().skip(first) {
                difference.predicate += &format!(" ({})", version.name);
            }
        }
    }
    all
}

/// Whether the node's own keywords differ from what its Go says.
pub fn is_stale_at(pair: &Pair<'_, '_>) -> bool {
    let mut comparison = Comparison::new(pair);
    if let Some(expected) = Expected::of(pair.go)
        && comparison.compare_type(&expected)
    {
        comparison.compare_keywords(&expected);
        comparison.compare_rules(&expected);
    }
    comparison
        .found
        .iter()
        .any(|difference| !difference.is_addition)
}

fn has_sorted_keys(schema: &Node) -> bool {
    // The YAML library puts a capital letter, and a run of digits, in another place than bytes do.
    let is_sorted = |node: &Node| {
        let keys = node.entries().iter().map(|entry| &*entry.key);
        keys.map(|key| key.split(|next: char| !next.is_ascii_lowercase()).next())
            .is_sorted()
    };
    is_sorted(schema) && schema.get("properties").is_none_or(is_sorted)
}

impl Difference<'_> {
    fn sentence(&self) -> String {
        if self.path.is_empty() {
            return format!("the kind {}", self.predicate);
        }
        format!("{} {}", code(&self.path), self.predicate)
    }
}

pub fn report(differences: &[Difference<'_>], out: &mut Findings) {
    let Some((first, others)) = differences.split_first() else {
        return;
    };
    let message = format!(
        "the CRD is out of date with its Go types: {}",
        first.sentence()
    );
    let finding = out.add(&STALE_CRD, first.in_crd.clone(), message);
    finding
        .go_origin(first.in_go)
        .help("run controller-gen again, as `make manifests` does in a kubebuilder project");
    if others.is_empty() {
        return;
    }
    let mut lines = vec!["these differ too:".to_owned()];
    lines.extend(
        others
            .iter()
            .take(SHOWN_DIFFERENCES)
            .map(Difference::sentence),
    );
    if others.len() > SHOWN_DIFFERENCES {
        lines.push(format!(
            "and {}",
            count(others.len() - SHOWN_DIFFERENCES, "more difference")
        ));
    }
    finding.note(lines.join("\n"));
}

/// The differences at one node.
struct Comparison<'c, 'p, 'r> {
    pair: &'c Pair<'p, 'r>,
    found: Vec<Difference<'r>>,
}

impl<'c, 'p, 'r> Comparison<'c, 'p, 'r> {
    fn new(pair: &'c Pair<'p, 'r>) -> Self {
        Self {
            pair,
            found: Vec::new(),
        }
    }

    /// Returns whether the nodes below are worth comparing.
    fn compare(&mut self) -> bool {
        let Some(expected) = Expected::of(self.pair.go) else {
            return !self.pair.go.has_unreadable_type;
        };
        if !self.compare_type(&expected) {
            return false;
        }
        self.compare_keywords(&expected);
        self.compare_rules(&expected);
        let schema = self.pair.schema;
        // A large struct is often replaced by a free-form object, to keep the CRD small.
        let is_stripped = schema.properties.is_empty() && schema.preserve_unknown_fields;
        let is_plain_struct = self.pair.go.base == Some(BaseType::Struct)
            && self.pair.go.marshaler.is_none()
            && expected.ty.as_deref() == Some("object");
        if is_plain_struct && !is_stripped {
            self.compare_properties();
        }
        true
    }

    fn add(&mut self, keyword: &str, in_go: GoSpan<'r>, predicate: String) -> &mut Difference<'r> {
        self.found.push_mut(Difference {
            path: self.pair.path.to_owned(),
            predicate,
            in_crd: At::field(self.pair.schema.node, keyword),
            in_go,
            is_addition: false,
        })
    }

    /// Returns whether both sides have the same type, as far as that is known.
    fn compare_type(&mut self, expected: &Expected<'r>) -> bool {
        let schema = self.pair.schema;
        let Some(in_go) = &expected.ty else {
            return true;
        };
        let in_crd = match schema.node.text_of("type") {
            "" if schema.int_or_string => INT_OR_STRING,
            // The schema was cut here, by controller-gen at a type that holds itself or by a patch.
            "" => return false,
            ty => ty,
        };
        // A struct that embeds a foreign type may get the method that writes it from that type.
        let may_write_itself =
            self.pair.go.base == Some(BaseType::Struct) && self.pair.go.is_foreign();
        if in_go != in_crd && !may_write_itself {
            let predicate = format!(
                "has the type {} in Go, and {} in the CRD",
                code(in_go),
                code(in_crd)
            );
            self.add("type", self.pair.go.declaration, predicate);
        }
        in_go == in_crd
    }

    fn compare_keywords(&mut self, expected: &Expected<'r>) {
        let declaration = self.pair.go.declaration;
        for (keyword, _) in KEYWORDS {
            let in_crd = values_in_crd(self.pair.schema, keyword);
            let settings: Vec<_> = expected
                .settings
                .iter()
                .filter(|one| one.keyword == keyword)
                .collect();
            if settings.iter().any(|setting| setting.value.is_none()) {
                continue;
            }
            if !settings.is_empty() {
                self.compare_settings(&settings, &in_crd, expected.is_open);
            } else if keyword == "format"
                && !expected.implied_format.is_empty()
                && !expected.is_open
            {
                if !in_crd
                    .iter()
                    .any(|format| format.text() == expected.implied_format)
                {
                    let implied = Node::from(expected.implied_format);
                    self.add(
                        keyword,
                        declaration,
                        describe(keyword, Some(&implied), in_crd.first().copied()),
                    );
                }
            } else if let Some(value) = in_crd.first()
                // Only a field can have a default, so no foreign type brings one in.
                && (!expected.is_open || (keyword == "default" && self.pair.go.field().is_some()))
            {
                self.add(keyword, declaration, describe(keyword, None, Some(value)))
                    .is_addition = true;
            }
        }
    }

    /// The settings are those of one keyword, on the field and on its types.
    fn compare_settings(&mut self, settings: &[&Setting<'r>], in_crd: &[&Node], is_open: bool) {
        let is_in_crd = |setting: &Setting<'_>| {
            setting.value.as_ref().is_some_and(|wanted| {
                in_crd
                    .iter()
                    .any(|value| is_same_value(setting.keyword, wanted, value))
            })
        };
        let Some(missing) = settings.iter().find(|setting| !is_in_crd(setting)) else {
            return;
        };
        // Of several enums, controller-gen may keep just one, and that may be a foreign type's.
        let has_other_enum =
            settings.iter().any(|setting| is_in_crd(setting)) || (is_open && !in_crd.is_empty());
        if missing.keyword != "enum" || !has_other_enum {
            let predicate = describe(
                missing.keyword,
                missing.value.as_ref(),
                in_crd.first().copied(),
            );
            self.add(missing.keyword, missing.span, predicate);
        }
    }

    fn compare_rules(&mut self, expected: &Expected<'r>) {
        let Some(in_go) = &expected.rules else { return };
        let lists = values_in_crd(self.pair.schema, RULES_KEY);
        let in_crd: Vec<_> = lists.iter().flat_map(|list| list.items()).collect();
        let rules_in_crd: HashSet<_> = in_crd.iter().map(|entry| entry.text_of("rule")).collect();
        let with_messages: HashSet<_> = in_crd
            .iter()
            .map(|entry| (entry.text_of("rule"), entry.text_of("message")))
            .collect();
        for rule in in_go {
            if !rules_in_crd.contains(&*rule.rule) {
                self.add(
                    RULES_KEY,
                    rule.span,
                    format!("has the rule {} only in Go", code(&rule.rule)),
                );
            } else if let Some(message) = &rule.message
                && !with_messages.contains(&(&*rule.rule, &**message))
            {
                self.add(
                    RULES_KEY,
                    rule.span,
                    format!(
                        "has another message in Go for the rule {}",
                        code(&rule.rule)
                    ),
                );
            }
        }
        if expected.is_open {
            return;
        }
        let rules_in_go: HashSet<_> = in_go.iter().map(|rule| &*rule.rule).collect();
        for entry in in_crd {
            if !rules_in_go.contains(entry.text_of("rule")) {
                let predicate = format!(
                    "has the rule {} only in the CRD",
                    code(entry.text_of("rule"))
                );
                let difference = self.add(RULES_KEY, self.pair.go.declaration, predicate);
                difference.in_crd = At::field(entry, "rule");
                difference.is_addition = true;
            }
        }
    }

    fn compare_properties(&mut self) {
        let Pair { go, schema, .. } = *self.pair;
        let required: HashSet<_> = schema.required.iter().map(Node::text).collect();
        let mut seen = HashSet::new();
        for field in &go.fields {
            let Some(key) = field.key().filter(|key| seen.insert(*key)) else {
                continue;
            };
            let Some(property) = schema.property(key) else {
                // `ignoreUnexportedFields` leaves such a field out.
                let may_be_ignored = !field.name().text().starts_with(char::is_uppercase)
                    && field.as_field().is_some_and(|field| !field.is_embedded);
                if !may_be_ignored {
                    let in_crd = At::path(schema.node, &["properties", key]);
                    self.add_of_property(key, in_crd, field.name(), "is only in Go");
                }
                continue;
            };
            let in_go: Option<Vec<_>> = go
                .fields_named(key)
                .map(|field| field.is_required())
                .collect();
            match (
                in_go.map(|each| each.contains(&true)),
                required.contains(key),
            ) {
                (Some(true), false) => {
                    self.add_of_property(
                        key,
                        property.node.into(),
                        field.name(),
                        "is required only in Go",
                    );
                }
                (Some(false), true) if !go.is_foreign() => {
                    self.add_of_property(
                        key,
                        property.node.into(),
                        field.name(),
                        "is required only in the CRD",
                    )
                    .is_addition = true;
                }
                _ => {}
            }
        }
        for (key, property) in &schema.properties {
            if !go.may_have_property(key) {
                let struct_name = go
                    .layers
                    .iter()
                    .find(|layer| layer.declaration.fields().next().is_some());
                let in_go = struct_name.map_or(go.declaration, |layer| layer.declaration.name());
                self.add_of_property(key, property.node.into(), in_go, "is only in the CRD")
                    .is_addition = true;
            }
        }
    }

    fn add_of_property(
        &mut self,
        key: &str,
        in_crd: At,
        in_go: GoSpan<'r>,
        predicate: &str,
    ) -> &mut Difference<'r> {
        self.found.push_mut(Difference {
            path: self.pair.path_of(key),
            predicate: predicate.to_owned(),
            in_crd,
            in_go,
            is_addition: false,
        })
    }
}

/// Where a field and its type both set a keyword, controller-gen moves both values under `allOf`.
fn values_in_crd<'s>(schema: &Schema<'s>, keyword: &str) -> Vec<&'s Node> {
    let mut values = Vec::from_iter(schema.keyword(keyword));
    for branch in &schema.all_of {
        values.extend(values_in_crd(branch, keyword));
    }
    values
}

fn is_same_value(keyword: &str, in_go: &Node, in_crd: &Node) -> bool {
    if keyword == "enum" {
        return have_same_items(in_go, in_crd);
    }
    // `{}` is also how a marker writes an empty list.
    let is_empty = |value: &Node| value.as_map().is_some() && value.entries().is_empty();
    are_equal(in_go, in_crd) || (is_empty(in_go) && in_crd.as_list().is_some_and(<[_]>::is_empty))
}

fn describe(keyword: &str, in_go: Option<&Node>, in_crd: Option<&Node>) -> String {
    let setting = |value: &Node| code(format!("{keyword}: {}", value.unquoted()));
    match (in_go, in_crd) {
        (Some(in_go), Some(in_crd)) => format!(
            "has {} in Go, and {} in the CRD",
            setting(in_go),
            setting(in_crd)
        ),
        (Some(in_go), None) => format!("has {} only in Go", setting(in_go)),
        (None, Some(in_crd)) => format!("has {} only in the CRD", setting(in_crd)),
        (None, None) => String::new(),
    }
}
