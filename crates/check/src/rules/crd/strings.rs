//! The keywords of strings: a `pattern` that Go cannot compile, and a `format` that the server
//! ignores.

use std::ops::Range;

use super::SchemaContext;
use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::format::{self, FORMATS};
use crdvet_base::gostd::regexp::{self, PatternErrorKind};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{closest, code, did_you_mean};
use crdvet_kube::schema::{Site, Type};

declare_rules! {
    /// A `pattern` is not a regular expression as Go reads them.
    ///
    /// Go has no lookahead, lookbehind or backreferences, and repeats at most 1000 times. A v1beta1 CRD
    /// that need not be structural installs, and then rejects every value; there this is a warning.
    INVALID_PATTERN = Error "invalid-pattern" in Field,
    bad "type: string\npattern: ^(?!-)[a-z-]+$",
    good "type: string\npattern: ^[a-z][a-z-]*$";

    /// A string's `format` is one that Kubernetes ignores.
    ///
    /// The CRD installs, and any text passes. Kubernetes checks `bsonobjectid`, `byte`, `cidr`,
    /// `creditcard`, `date`, `date-time`, `duration`, `email`, `hexcolor`, `hostname`, `ipv4`, `ipv6`,
    /// `isbn`, `isbn10`, `isbn13`, `mac`, `password`, `rgbcolor`, `ssn`, `uri`, `uuid`, `uuid3`, `uuid4`
    /// and `uuid5`, and from 1.35 `k8s-short-name` and `k8s-long-name`.
    IGNORED_FORMAT = Warning "ignored-format" in Field,
    bad "type: string\nformat: url",
    good "type: string\nformat: uri";
}

pub fn check(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if !site.schema.pattern.is_empty() {
        check_pattern(site, context, out);
    }
    if !site.schema.format.is_empty() && site.schema.ty == Type::String {
        check_format(site, context.kube, out);
    }
}

fn check_pattern(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    let Some(pattern) = site.schema.keyword("pattern") else {
        return;
    };
    let Some(PatternProblem {
        range,
        reason,
        help,
    }) = pattern_problem(pattern.text(), context.kube)
    else {
        return;
    };
    // The server compiles a CRD's patterns in `validateValueValidation`, which runs only on a
    // structural schema.
    let severity = if context.must_be_structural {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!("the pattern of {} is not valid: {reason}", site.name());
    out.add(&INVALID_PATTERN, At::inside(pattern, range), message)
        .severity(severity)
        .help(help)
        .marker(format!("fix `// +kubebuilder:validation:Pattern`: {help}"));
}

struct PatternProblem {
    /// The bytes of the pattern that are at fault.
    range: Range<usize>,
    reason: String,
    help: &'static str,
}

/// Says why the release cannot compile the pattern: it is invalid, or its syntax needs a newer Go.
fn pattern_problem(pattern: &str, kube: KubeVersion) -> Option<PatternProblem> {
    if let Err(error) = regexp::check(pattern) {
        return Some(PatternProblem {
            range: error.range.clone(),
            reason: error.to_string(),
            help: pattern_advice(error.kind, &error.part),
        });
    }
    let too_new = regexp::too_new(pattern, |feature| kube.has(feature))?;
    Some(PatternProblem {
        reason: format!(
            "{} needs Kubernetes {}",
            too_new.what,
            too_new.feature.since()
        ),
        range: too_new.range,
        help: too_new.help,
    })
}

/// Returns the help for a fault. `part` is the text of the pattern at fault.
fn pattern_advice(fault: PatternErrorKind, part: &str) -> &'static str {
    match fault {
        PatternErrorKind::Lookaround | PatternErrorKind::Backreference => {
            "match what is allowed instead, or add a CEL rule such as `!self.startsWith('-')`"
        }
        PatternErrorKind::UnknownEscape if part == r"\u" => r"write a code point as `\x{00e9}`",
        PatternErrorKind::UnknownEscape if part == r"\Z" => r"write `\z` or `$`",
        PatternErrorKind::BadRepeatCount => {
            "repeat with `*` or `+`, and limit the length with `maxLength`"
        }
        PatternErrorKind::BackwardRange => {
            "put the lower end first, or move a literal `-` to the end of the brackets"
        }
        PatternErrorKind::RepeatedRepeat => "keep one of the operators; Go has no possessive ones",
        PatternErrorKind::NothingToRepeat => {
            "write `.*` for any text, or put a backslash before a literal character"
        }
        PatternErrorKind::UnclosedGroup
        | PatternErrorKind::UnopenedGroup
        | PatternErrorKind::UnclosedClass => {
            "add the missing bracket, or put a backslash before a literal one"
        }
        _ => "use only RE2 syntax, which is what Go reads",
    }
}

fn check_format(site: &Site<'_, '_>, kube: KubeVersion, out: &mut Findings) {
    let name = site.schema.format;
    let Some(format) = format::named(name) else {
        report_unknown_format(site, out);
        return;
    };
    if !format.checks_resources_in(kube) {
        let message = format!(
            "the format {} checks nothing in resources before Kubernetes 1.35",
            code(name)
        );
        out.add(
            &IGNORED_FORMAT,
            At::field(site.schema.node, "format"),
            message,
        )
        .help("add a `pattern` or a CEL rule for older clusters");
    }
}

fn report_unknown_format(site: &Site<'_, '_>, out: &mut Findings) {
    let name = site.schema.format;
    let message = format!(
        "Kubernetes does not know the format {}, so it checks nothing in {}",
        code(name),
        site.name()
    );
    let finding = out.add(
        &IGNORED_FORMAT,
        At::field(site.schema.node, "format"),
        message,
    );
    if let Some(meant) = meant_format(name) {
        finding
            .help(did_you_mean(name, meant))
            .marker(format!("write `// +kubebuilder:validation:Format={meant}`"));
    } else if name == "int-or-string" {
        let help = "to accept a number too, \
            replace `type` and `format` with `x-kubernetes-int-or-string: true`";
        finding.help(help);
    } else {
        finding
            .help("remove it, or check the text with a `pattern`")
            .marker("replace `// +kubebuilder:validation:Format` with a `Pattern`");
    }
}

/// Returns the known format that an unknown name is a synonym or a misspelling of.
fn meant_format(name: &str) -> Option<&'static str> {
    match name {
        "url" | "uri-reference" => Some("uri"),
        "base64" | "binary" => Some("byte"),
        "time" | "timestamp" => Some("date-time"),
        _ => closest(name, FORMATS.iter().map(|format| format.name)),
    }
}
