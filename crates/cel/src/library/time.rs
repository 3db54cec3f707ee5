//! Timestamps, and the parts of timestamps and durations.

use jiff::civil::{DateTime, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp as Instant};

use super::{Args, EvalResult, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crdvet_base::gostd::time::{is_rfc3339, split_digits};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// The years 1 to 9999.
const SECONDS: std::ops::RangeInclusive<i128> = -62_135_596_800..=253_402_300_799;

#[derive(Clone, Copy, Debug)]
pub struct Timestamp {
    /// The nanoseconds since 1970 began in UTC.
    pub(crate) nanos: i128,
    /// The minutes east of UTC, as written. Only `string()` shows it.
    pub(crate) offset: i32,
}

impl Timestamp {
    pub(crate) fn utc(nanos: i128) -> Self {
        Self { nanos, offset: 0 }
    }

    /// Reads RFC 3339, as Go does.
    pub fn parse(text: &str) -> Option<Self> {
        if !is_rfc3339(text) {
            return None;
        }
        let (clock, offset) = match text.strip_suffix('Z') {
            Some(clock) => (clock, 0),
            None => {
                let (clock, zone) = text.split_at_checked(text.len() - "+05:30".len())?;
                (clock, offset_in_minutes(zone)?)
            }
        };
        let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
        // The fraction is padded or cut to nine digits, which gives nanoseconds.
        let fraction: i128 = format!("{:0<9.9}", split_digits(fraction).0).parse().ok()?;
        let (year, rest) = clock.split_once('-')?;
        let parts: Vec<i8> = rest
            .split(['-', 'T', ':'])
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        let [month, day, hour, minute, second] = parts[..] else {
            return None;
        };
        let civil = DateTime::new(year.parse().ok()?, month, day, hour, minute, second, 0).ok()?;
        let seconds = civil.duration_since(EPOCH).as_secs() - i64::from(offset) * 60;
        Some(Self {
            nanos: i128::from(seconds) * NANOS_PER_SECOND + fraction,
            offset,
        })
    }

    pub(crate) fn in_range(self) -> Option<Self> {
        SECONDS
            .contains(&self.nanos.div_euclid(NANOS_PER_SECOND))
            .then_some(self)
    }

    fn seconds(self) -> i64 {
        self.nanos.div_euclid(NANOS_PER_SECOND) as i64
    }

    fn civil(self, offset_seconds: i64) -> Result<DateTime, EvalError> {
        let since = SignedDuration::new(
            self.seconds() + offset_seconds,
            self.nanos.rem_euclid(NANOS_PER_SECOND) as i32,
        );
        EPOCH
            .checked_add(since)
            .map_err(|_| EvalError::new("the timestamp is out of range"))
    }

    pub(crate) fn to_rfc3339(self) -> Result<String, EvalError> {
        let civil = self.civil(i64::from(self.offset) * 60)?;
        if self.offset == 0 {
            return Ok(format!("{civil}Z"));
        }
        let sign = if self.offset > 0 { '+' } else { '-' };
        let minutes = self.offset.abs();
        Ok(format!(
            "{civil}{sign}{:02}:{:02}",
            minutes / 60,
            minutes % 60
        ))
    }
}

/// Reads an offset such as `+05:30`.
fn offset_in_minutes(offset: &str) -> Option<i32> {
    let (hours, minutes) = offset.split_once(':')?;
    let hours = i32::from(hours.parse::<i16>().ok()?);
    let minutes = i32::from(minutes.parse::<i16>().ok()?);
    // The sign is taken from the text, since the hours of `-00:30` have none.
    if offset.starts_with('-') {
        Some(hours * 60 - minutes)
    } else {
        Some(hours * 60 + minutes)
    }
}

/// Returns the time on the clock in the zone that the second argument names, or else in UTC.
fn local(args: &Args) -> Result<DateTime, EvalError> {
    let time = args.timestamp(0)?;
    let Some(offset) = offset_in_seconds(args.text(1).unwrap_or_default(), time) else {
        return Err(EvalError::new(format!(
            "{} is not a time zone",
            args.get(1)
        )));
    };
    time.civil(offset.into())
}

fn offset_in_seconds(zone_name: &str, time: Timestamp) -> Option<i32> {
    if matches!(zone_name, "" | "UTC" | "Local") {
        return Some(0);
    }
    if zone_name.contains(':') {
        return Some(offset_in_minutes(zone_name)? * 60);
    }
    let zone = TimeZone::get(zone_name).ok()?;
    // `jiff` finds a zone in any letter case, and Go does not.
    if zone.iana_name() != Some(zone_name) {
        return None;
    }
    let instant = Instant::from_second(time.seconds()).unwrap_or(Instant::MAX);
    Some(zone.to_offset(instant).seconds())
}

fn int(part: impl Into<i64>) -> EvalResult {
    Ok(part.into().into())
}

pub fn declare(library: &mut Library) {
    for zone in ["", "string"] {
        let mut part = |name: &str, run| {
            library.add(&format!("timestamp.{name}({zone}) int"), Price::Unit, run)
        };
        part("getFullYear", |args| int(local(args)?.year()));
        part("getMonth", |args| int(local(args)?.month() - 1));
        part("getDayOfYear", |args| int(local(args)?.day_of_year() - 1));
        part("getDayOfMonth", |args| int(local(args)?.day() - 1));
        part("getDate", |args| int(local(args)?.day()));
        part("getDayOfWeek", |args| {
            int(local(args)?.weekday().to_sunday_zero_offset())
        });
        part("getHours", |args| int(local(args)?.hour()));
        part("getMinutes", |args| int(local(args)?.minute()));
        part("getSeconds", |args| int(local(args)?.second()));
        part("getMilliseconds", |args| int(local(args)?.millisecond()));
    }
    library.add("duration.getHours() int", Price::Unit, |args| {
        int(args.duration(0)? / 3_600_000_000_000)
    });
    library.add("duration.getMinutes() int", Price::Unit, |args| {
        int(args.duration(0)? / 60_000_000_000)
    });
    library.add("duration.getSeconds() int", Price::Unit, |args| {
        int(args.duration(0)? / 1_000_000_000)
    });
    library.add("duration.getMilliseconds() int", Price::Unit, |args| {
        int(args.duration(0)? / 1_000_000)
    });
}
