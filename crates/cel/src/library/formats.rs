//! Named formats: `format.dns1123Label().validate(text)`.

use super::{Availability, Implementation, Library};
use crate::cost::Price;
use crate::value::Value;
use crdvet_base::format;
use crdvet_base::kube::Feature;
use crdvet_base::names::{self, NameCheck};

#[derive(Debug)]
pub struct NamedFormat {
    pub name: &'static str,
    /// The length of the pattern that the server charges for.
    pub pattern_size: u64,
    check: fn(&str) -> NameCheck,
}

impl NamedFormat {
    /// Rules put this text in their messages, so it names the standard that a DNS name breaks.
    fn complaint(&self, text: &str) -> Option<String> {
        let reason = (self.check)(text).err()?;
        // The names are such as `dns1123Label`.
        match self.name.strip_prefix("dns").and_then(|rest| rest.get(..4)) {
            Some(number) => Some(format!("not a valid RFC {number} name: {reason}")),
            None => Some(reason),
        }
    }
}

const fn named(name: &'static str, pattern_size: u64, check: fn(&str) -> NameCheck) -> NamedFormat {
    NamedFormat {
        name,
        pattern_size,
        check,
    }
}

static FORMATS: [NamedFormat; 13] = [
    named("dns1123Label", 30, names::dns_label),
    named("dns1123Subdomain", 60, names::dns_subdomain),
    named("dns1035Label", 30, names::dns_1035_label),
    named("dns1123LabelPrefix", 30, |text| {
        names::dns_label(&completed(text))
    }),
    named("dns1123SubdomainPrefix", 60, |text| {
        names::dns_subdomain(&completed(text))
    }),
    named("dns1035LabelPrefix", 30, |text| {
        names::dns_1035_label(&completed(text))
    }),
    named("qualifiedName", 60, names::qualified_name),
    named("labelValue", 40, names::label_value),
    named("uri", 1103, |text| schema_format("uri", text)),
    named("uuid", 70, |text| schema_format("uuid", text)),
    named("byte", 84, |text| schema_format("byte", text)),
    named("date", 71, |text| schema_format("date", text)),
    named("datetime", 71, |text| schema_format("date-time", text)),
];

/// A prefix may end in a hyphen. As in the server's `maskTrailingDash`, that and the character
/// before it become `a`.
fn completed(prefix: &str) -> String {
    match prefix
        .strip_suffix('-')
        .and_then(|rest| rest.get(..rest.len().checked_sub(1)?))
    {
        Some(start) => format!("{start}a"),
        None => prefix.into(),
    }
}

fn schema_format(name: &str, text: &str) -> NameCheck {
    let is_valid = format::named(name).is_some_and(|format| format.accepts(text));
    if is_valid {
        Ok(())
    } else {
        Err(format!("it is not in the format {name}"))
    }
}

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::FormatLibrary);
    for format in &FORMATS {
        library.add_with(
            &format!("format.{}() Format", format.name),
            Price::Unit,
            Implementation::Format(format),
        );
    }
    library.add(
        "format.named(string) optional<Format>",
        Price::Unit,
        |args| {
            let name = args.text(0)?;
            Ok(Value::optional(
                FORMATS
                    .iter()
                    .find(|format| format.name == name)
                    .map(Value::Format),
            ))
        },
    );
    library.add(
        "Format.validate(string) optional<list<string>>",
        Price::Validate,
        |args| {
            Ok(Value::optional(
                args.format(0)?
                    .complaint(args.text(1)?)
                    .map(|text| Value::list([text])),
            ))
        },
    );
}
