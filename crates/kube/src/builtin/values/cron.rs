//! CronJob, and its schedule as the server's cron library reads it.

use jiff::tz::TimeZone;

use super::field::Field;
use super::jobs;
use super::shapes::{Name, demand, shape};
use crdvet_base::gostd::time::parse_duration;
use crdvet_base::names::NameCheck;
use crdvet_base::wording::code;

const SCHEDULE: Name = shape(
    schedule,
    "write minute, hour, day, month and weekday, like `*/5 * * * *`, or `@daily`",
);
const ZONE: Name = shape(
    |name| demand(is_zone(name), "no time zone has that name"),
    "write a name from the tz database, such as `Etc/UTC` or `Europe/Paris`",
);

/// A name, the least and the greatest number, and the words for the numbers from the least on.
const PARTS: [(&str, u64, u64, &str); 5] = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day", 1, 31, ""),
    (
        "month",
        1,
        12,
        "jan feb mar apr may jun jul aug sep oct nov dec",
    ),
    ("weekday", 0, 6, "sun mon tue wed thu fri sat"),
];

pub fn cron_job(root: Field<'_>) {
    let (name, spec) = (root.at(&["metadata", "name"]), root.get("spec"));
    if root.is_created() && name.text().len() > 52 {
        name.reject(
            "is over 52 characters long, which leaves no room for its Jobs' suffix",
            "shorten it to 52 characters",
        );
    }
    let (schedule, zone) = (
        spec.get("schedule").required().named(SCHEDULE),
        spec.get("timeZone").named(ZONE),
    );
    if schedule.text().contains("TZ") && (root.since(29) || zone.is_set()) {
        schedule.reject("names a time zone", "move the zone to `timeZone`");
    }
    spec.not_negative(&[
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ]);
    spec.get("concurrencyPolicy")
        .nonzero()
        .one_of(&["Allow", "Forbid", "Replace"]);
    let job = spec.at(&["jobTemplate", "spec"]);
    jobs::spec(job, None);
    for field in [job.get("selector"), job.get("manualSelector").nonzero()] {
        field.forbidden_given(
            &[],
            "in a CronJob, whose Jobs each get a selector of their own",
        );
    }
}

fn is_zone(name: &str) -> bool {
    // A server may also have the database's two variants, and its zone for no zone.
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
        demand(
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
        return demand(is_known || is_interval, "it is no known shorthand");
    }
    let count = text.split_whitespace().count();
    demand(
        count == PARTS.len(),
        &format!("it needs 5 fields, and has {count}"),
    )?;
    for (part, (name, least, most, words)) in text.split_whitespace().zip(PARTS) {
        if let Some(odd) = part
            .split(',')
            .find(|range| !range.is_empty() && !is_range(range, least, most, words))
        {
            return Err(format!(
                "{} is no {name} from {least} to {most}, nor a range of them",
                code(odd)
            ));
        }
    }
    Ok(())
}

fn is_range(text: &str, least: u64, most: u64, words: &str) -> bool {
    let number = |text: &str| {
        text.parse::<i64>()
            .ok()
            .and_then(|number| u64::try_from(number).ok())
    };
    let value = |text: &str| {
        let mut named = words.split_whitespace().zip(least..);
        named
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
            .map(|(_, value)| value)
            .or_else(|| number(text))
    };
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    // The library ignores what follows a wildcard's dash.
    let is_within = matches!(first, "*" | "?")
        || last.matches('-').count() == 0
            && value(first)
                .zip(value(last))
                .is_some_and(|(first, last)| least <= first && first <= last && last <= most);
    is_within && number(step).is_some_and(|step| step > 0)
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
