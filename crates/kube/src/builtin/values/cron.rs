//! CronJob, and its schedule as the server's cron library reads it.

use jiff::tz::TimeZone;

use super::field::Field;
use super::formats::{TextFormat, ensure, text_format};
use super::jobs;
use crdvet_base::gostd::time::parse_duration;
use crdvet_base::names::NameCheck;
use crdvet_base::wording::code;

const SCHEDULE: TextFormat = text_format(
    schedule,
    "write minute, hour, day, month and weekday, like `*/5 * * * *`, or `@daily`",
);
const ZONE: TextFormat = text_format(
    |name| ensure(is_zone(name), "no time zone has that name"),
    "write a name from the tz database, such as `Etc/UTC` or `Europe/Paris`",
);

/// One of the five fields of a schedule.
struct ScheduleField {
    name: &'static str,
    least: u64,
    most: u64,
    /// The words that stand for the numbers from `least` on.
    words: &'static [&'static str],
}

const MONTHS: &[&str] = &[
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const FIELDS: [ScheduleField; 5] = [
    ScheduleField::new("minute", 0, 59, &[]),
    ScheduleField::new("hour", 0, 23, &[]),
    ScheduleField::new("day", 1, 31, &[]),
    ScheduleField::new("month", 1, 12, MONTHS),
    ScheduleField::new("weekday", 0, 6, WEEKDAYS),
];

pub fn cron_job(root: Field<'_>) {
    let name = root.at(&["metadata", "name"]);
    let spec = root.get("spec");
    if root.is_created() && name.text().len() > 52 {
        name.reject(
            "is over 52 characters long, which leaves no room for its Jobs' suffix",
            "shorten it to 52 characters",
        );
    }
    let schedule = spec.get("schedule").required().has_format(SCHEDULE);
    let zone = spec.get("timeZone").has_format(ZONE);
    if schedule.text().contains("TZ") && (root.target_is_at_least(29) || zone.is_set()) {
        schedule.reject("names a time zone", "move the zone to `timeZone`");
    }
    spec.not_negative(&[
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ]);
    spec.get("concurrencyPolicy")
        .unless_zero()
        .one_of(&["Allow", "Forbid", "Replace"]);
    let job = spec.at(&["jobTemplate", "spec"]);
    jobs::spec(job, None);
    for field in [job.get("selector"), job.get("manualSelector").unless_zero()] {
        field.forbidden_given(
            &[],
            "in a CronJob, whose Jobs each get a selector of their own",
        );
    }
}

fn is_zone(name: &str) -> bool {
    // A server reads the tz database from its image, which may also have the folders `posix` and
    // `right`, and the placeholder zone `Factory`.
    let name = name
        .strip_prefix("posix/")
        .or(name.strip_prefix("right/"))
        .unwrap_or(name);
    name == "Factory" || TimeZone::get(name).is_ok_and(|zone| zone.iana_name() == Some(name))
}

fn schedule(mut text: &str) -> NameCheck {
    if let Some(rest) = text.strip_prefix("TZ=").or(text.strip_prefix("CRON_TZ=")) {
        let (zone, rest) = rest
            .split_once(' ')
            .ok_or("nothing follows its time zone")?;
        ensure(
            matches!(zone, "" | "Local") || is_zone(zone),
            "its time zone is unknown",
        )?;
        text = rest.trim();
    }
    if let Some(word) = text.strip_prefix('@') {
        let is_known = matches!(
            word,
            "yearly" | "annually" | "monthly" | "weekly" | "daily" | "midnight" | "hourly"
        );
        let is_interval = word
            .strip_prefix("every ")
            .and_then(parse_duration)
            .is_some();
        return ensure(is_known || is_interval, "it is no known shorthand");
    }
    let count = text.split_whitespace().count();
    ensure(
        count == FIELDS.len(),
        &format!("it needs 5 fields, and has {count}"),
    )?;
    for (written, field) in text.split_whitespace().zip(FIELDS) {
        for range in written.split(',') {
            if !range.is_empty() && !field.accepts(range) {
                let ScheduleField {
                    name, least, most, ..
                } = field;
                return Err(format!(
                    "{} is no {name} from {least} to {most}, nor a range of them",
                    code(range)
                ));
            }
        }
    }
    Ok(())
}

impl ScheduleField {
    const fn new(
        name: &'static str,
        least: u64,
        most: u64,
        words: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            least,
            most,
            words,
        }
    }

    /// Whether the text is a value, a range or a wildcard, with an optional `/step`.
    fn accepts(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        if parse_number(step).is_none_or(|step| step == 0) {
            return false;
        }
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        // The library ignores what follows a wildcard's dash.
        if first == "*" || first == "?" {
            return true;
        }
        if last.contains('-') {
            return false;
        }
        match (self.value_of(first), self.value_of(last)) {
            (Some(first), Some(last)) => self.least <= first && first <= last && last <= self.most,
            _ => false,
        }
    }

    fn value_of(&self, text: &str) -> Option<u64> {
        for (word, value) in self.words.iter().zip(self.least..) {
            if word.eq_ignore_ascii_case(text) {
                return Some(value);
            }
        }
        parse_number(text)
    }
}

/// The library reads a signed number, and then rejects a negative one.
fn parse_number(text: &str) -> Option<u64> {
    u64::try_from(text.parse::<i64>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_schedules() {
        for good in [
            "*/5 * * * *",
            "0 0 1,15 JAN-mar ?",
            "5/10 0-23/2 * * 0",
            "@every 1h30m",
            "@daily",
        ] {
            assert_eq!(schedule(good), Ok(()), "{good}");
        }
        for bad in [
            "* * * *",
            "60 * * * *",
            "* * 0 * *",
            "* * * * 7",
            "*/0 * * * *",
            "2-1 * * * *",
            "@reboot",
        ] {
            assert!(schedule(bad).is_err(), "{bad}");
        }
    }
}
