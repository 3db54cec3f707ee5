//! Checks the length, `pattern` and `format` of a string.

use super::sizes::SizeLimits;
use super::{Purpose, Validator};
use crate::admit::{Violation, ViolationKind};
use crate::schema::Schema;
use crdvet_base::format::{self, Format};
use crdvet_base::gostd::regexp::{self, PatternError, PatternErrorKind};
use crdvet_base::wording::code;

impl Validator<'_> {
    pub(super) fn check_string(&mut self, text: &str, schema: &Schema<'_>) {
        // Like kube-openapi's `stringValidator`, this does not try the pattern on a string of the
        // wrong length.
        let is_valid_so_far = self.check_length(text, schema) && self.check_pattern(text, schema);
        // The server checks the format in any case, but one message for a string is usually enough.
        if !is_valid_so_far && !self.is_exhaustive {
            return;
        }
        let Some(format) = self.enforced_format(schema) else {
            return;
        };
        if format.accepts(text) {
            return;
        }
        let predicate = format!(
            "is {}, which is not of the format `{}`",
            code(text),
            format.name
        );
        let violation = self.report(ViolationKind::Format, schema, "format", predicate);
        // The example may not meet the length or the pattern, so it is offered only if the format
        // alone is wrong.
        if is_valid_so_far {
            violation.help = Some(format!("write it like `{}`", format.example).into());
        }
    }

    /// Returns the schema's format, if the server knows it and checks this kind of value against
    /// it.
    pub(super) fn enforced_format(&self, schema: &Schema<'_>) -> Option<&'static Format> {
        if schema.format.is_empty() {
            return None;
        }
        let format = format::named(schema.format)?;
        let is_enforced = match self.purpose {
            Purpose::Default => format.exists_in(self.kube),
            Purpose::Resource => format.checks_resources_in(self.kube),
        };
        if is_enforced { Some(format) } else { None }
    }

    /// Reports a string that is too short or too long. Returns whether its length is valid.
    fn check_length(&mut self, text: &str, schema: &Schema<'_>) -> bool {
        let limits = SizeLimits::of_string(schema);
        // Counting characters takes a pass over the text, and most strings have no limit.
        limits.allow_any_size() || self.check_size(text.chars().count(), limits, schema)
    }

    /// Reports a string that does not match the pattern. Returns false only in that case.
    fn check_pattern(&mut self, text: &str, schema: &Schema<'_>) -> bool {
        if schema.pattern.is_empty() {
            return true;
        }
        match self.matches_pattern(text, schema.pattern) {
            Ok(true) => true,
            Ok(false) => {
                let predicate = format!(
                    "is {}, which does not match {}",
                    code(text),
                    code(schema.pattern)
                );
                self.report(ViolationKind::Pattern, schema, "pattern", predicate);
                false
            }
            Err(error)
                if matches!(
                    error.kind,
                    PatternErrorKind::TooLong
                        | PatternErrorKind::TooLarge
                        | PatternErrorKind::TooSlow
                ) =>
            {
                let predicate = format!("cannot be validated against its pattern: {error}");
                let violation = Violation::new(ViolationKind::Limit, &self.path, predicate)
                    .against(schema, "pattern")
                    .help("shorten the pattern: repeat with `*` or `+`, and set `maxLength`");
                self.exceeded_limit = Some(violation);
                true
            }
            // A pattern that Go rejects is the CRD's fault, and is reported there.
            Err(_) => true,
        }
    }

    fn matches_pattern(&mut self, text: &str, pattern: &str) -> Result<bool, PatternError> {
        regexp::compile(pattern)?.matches(text, &mut self.steps)
    }
}
