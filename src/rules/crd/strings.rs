//! Patterns and formats.

use super::Scope;
use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::format::{self, FORMATS};
use crdvet_base::gostd::regexp::{self, Fault};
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

pub fn check(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    if !site.schema.pattern.is_empty() {
        check_pattern(site, scope, out);
    }
    if !site.schema.format.is_empty() && site.schema.ty == Type::String {
        check_format(site, scope, out);
    }
}

fn check_pattern(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let Some(pattern) = site.schema.keyword("pattern") else {
        return;
    };
    let (range, why, help) = match regexp::check(pattern.text()) {
        Err(error) => (
            error.range.clone(),
            error.to_string(),
            advice(error.fault, &error.part),
        ),
        Ok(()) => match regexp::too_new(pattern.text(), |feature| scope.kube.has(feature)) {
            Some(new) => (
                new.range,
                format!("{} needs Kubernetes {}", new.what, new.feature.since()),
                new.help,
            ),
            None => return,
        },
    };
    out.add(
        &INVALID_PATTERN,
        At::inside(pattern, range),
        format!("the pattern of {} is not valid: {why}", site.name()),
    )
    .severity(if scope.structural {
        Severity::Error
    } else {
        Severity::Warning
    })
    .help(help)
    .marker(format!("fix `// +kubebuilder:validation:Pattern`: {help}"));
}

fn advice(fault: Fault, part: &str) -> &'static str {
    match (fault, part) {
        (Fault::Lookaround | Fault::Backreference, _) => {
            "match what is allowed instead, or add a CEL rule such as `!self.startsWith('-')`"
        }
        (Fault::UnknownEscape, r"\u") => r"write a code point as `\x{00e9}`",
        (Fault::UnknownEscape, r"\Z") => r"write `\z` or `$`",
        (Fault::BadRepeatCount, _) => {
            "repeat with `*` or `+`, and limit the length with `maxLength`"
        }
        (Fault::BackwardRange, _) => {
            "put the lower end first, or move a literal `-` to the end of the brackets"
        }
        (Fault::RepeatedRepeat, _) => "keep one of the operators; Go has no possessive ones",
        (Fault::NothingToRepeat, _) => {
            "write `.*` for any text, or put a backslash before a literal character"
        }
        (Fault::UnclosedGroup | Fault::UnopenedGroup | Fault::UnclosedClass, _) => {
            "add the missing bracket, or put a backslash before a literal one"
        }
        _ => "use only RE2 syntax, which is what Go reads",
    }
}

fn check_format(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let name = site.schema.format;
    let at = At::field(site.schema.node, "format");
    match format::named(name) {
        Some(format) if format.checks_resources_in(scope.kube) => {}
        Some(_) => {
            out.add(
                &IGNORED_FORMAT,
                at,
                format!(
                    "the format {} checks nothing in resources before Kubernetes 1.35",
                    code(name)
                ),
            )
            .help("add a `pattern` or a CEL rule for older clusters");
        }
        None => {
            let meant = match name {
                "url" | "uri-reference" => Some("uri"),
                "base64" | "binary" => Some("byte"),
                "time" | "timestamp" => Some("date-time"),
                _ => closest(name, FORMATS.iter().map(|format| format.name)),
            };
            let finding = out.add(
                &IGNORED_FORMAT,
                at,
                format!(
                    "Kubernetes does not know the format {}, so it checks nothing in {}",
                    code(name),
                    site.name()
                ),
            );
            match meant {
                Some(meant) => finding.help(did_you_mean(name, meant)).marker(format!("write `// +kubebuilder:validation:Format={meant}`")),
                None if name == "int-or-string" => finding.help("to accept a number too, replace `type` and `format` with `x-kubernetes-int-or-string: true`"),
                None => finding.help("remove it, or check the text with a `pattern`").marker("replace `// +kubebuilder:validation:Format` with a `Pattern`"),
            };
        }
    }
}
