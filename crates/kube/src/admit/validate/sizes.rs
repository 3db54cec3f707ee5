//! Checks the keywords that limit the size of a string, a list or an object.

use super::Validator;
use crate::admit::ViolationKind;
use crate::schema::Schema;
use crdvet_base::wording::count;

/// The least and the greatest size that a schema allows for one kind of value.
#[derive(Clone, Copy)]
pub(super) struct SizeLimits {
    /// What a message calls the things that are counted.
    unit: &'static str,
    min: Option<i64>,
    min_keyword: &'static str,
    max: Option<i64>,
    max_keyword: &'static str,
}

impl SizeLimits {
    pub fn of_string(schema: &Schema<'_>) -> Self {
        Self {
            unit: "character",
            min: schema.min_length,
            min_keyword: "minLength",
            max: schema.max_length,
            max_keyword: "maxLength",
        }
    }

    pub fn of_list(schema: &Schema<'_>) -> Self {
        Self {
            unit: "item",
            min: schema.min_items,
            min_keyword: "minItems",
            max: schema.max_items,
            max_keyword: "maxItems",
        }
    }

    pub fn of_object(schema: &Schema<'_>) -> Self {
        Self {
            unit: "key",
            min: schema.min_properties,
            min_keyword: "minProperties",
            max: schema.max_properties,
            max_keyword: "maxProperties",
        }
    }

    pub fn allow_any_size(self) -> bool {
        self.min.is_none() && self.max.is_none()
    }
}

impl Validator<'_> {
    /// Reports a size that is outside the limits. Returns whether it is within them.
    pub(super) fn check_size(
        &mut self,
        size: usize,
        limits: SizeLimits,
        schema: &Schema<'_>,
    ) -> bool {
        let unit = limits.unit;
        let signed_size = i64::try_from(size).unwrap_or(i64::MAX);
        if let Some(max) = limits.max
            && signed_size > max
        {
            let predicate = format!("has {}, and may have at most {max}", count(size, unit));
            let excess = count(distance(signed_size, max), unit);
            let violation = self.report(
                ViolationKind::TooMany,
                schema,
                limits.max_keyword,
                predicate,
            );
            violation.help = Some(format!("remove {excess}").into());
            return false;
        }
        if let Some(min) = limits.min
            && signed_size < min
        {
            let predicate = format!(
                "has {}, and may have no fewer than {min}",
                count(size, unit)
            );
            let shortfall = count(distance(signed_size, min), unit);
            let violation =
                self.report(ViolationKind::TooFew, schema, limits.min_keyword, predicate);
            violation.help = Some(format!("add {shortfall}").into());
            return false;
        }
        true
    }
}

fn distance(size: i64, limit: i64) -> usize {
    usize::try_from(size.abs_diff(limit)).unwrap_or(usize::MAX)
}
