//! Go's `time` parsers.

/// `time.ParseDuration`, in nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: i128 = 0;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let unit;
        (unit, rest) = after.split_at(
            after
                .find(|next: char| next == '.' || next.is_ascii_digit())
                .unwrap_or(after.len()),
        );
        let nanos: i128 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let whole = if whole.is_empty() {
            0
        } else {
            whole.parse::<u64>().ok()?
        };
        let fraction = &fraction[..fraction.len().min(18)];
        let scale = 10f64.powi(fraction.len() as i32);
        let part = fraction.parse::<u64>().unwrap_or(0) as f64 * (nanos as f64 / scale);
        total = total.checked_add(i128::from(whole) * nanos + part as i128)?;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|next: char| !next.is_ascii_digit())
            .unwrap_or(text.len()),
    )
}

/// The number written by exactly `width` digits.
pub fn fixed_digits(text: &str, width: usize) -> Option<u16> {
    (text.len() == width && text.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| text.parse().ok())?
}

/// Whether the text is a day of the calendar, as `2006-01-02`.
pub fn is_date(text: &str) -> bool {
    let day = || {
        let (year, rest) = text.split_once('-')?;
        let (month, day) = rest.split_once('-')?;
        let two = |digits| i8::try_from(fixed_digits(digits, 2)?).ok();
        jiff::civil::Date::new(
            i16::try_from(fixed_digits(year, 4)?).ok()?,
            two(month)?,
            two(day)?,
        )
        .ok()
    };
    day().is_some()
}

/// Whether `time.Parse` accepts the text as RFC 3339.
pub fn is_rfc3339(text: &str) -> bool {
    let up_to =
        |digits: &str, most: u16| fixed_digits(digits, 2).is_some_and(|number| number <= most);
    let valid = || {
        let (date, time) = text.split_once('T')?;
        let (hour, time) = time.split_once(':')?;
        let (minute, time) = time.split_once(':')?;
        let (second, mut zone) = time.split_at_checked(2)?;
        if let Some((fraction, after)) = zone.strip_prefix(['.', ',']).map(split_digits) {
            zone = (!fraction.is_empty()).then_some(after)?;
        }
        let offset = zone
            .strip_prefix(['+', '-'])
            .and_then(|offset| offset.split_once(':'));
        Some(
            is_date(date)
                && (up_to(hour, 23) || fixed_digits(hour, 1).is_some())
                && up_to(minute, 59)
                && up_to(second, 59)
                && (zone == "Z"
                    || offset
                        .is_some_and(|(hours, minutes)| up_to(hours, 24) && up_to(minutes, 60))),
        )
    };
    valid() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        assert_eq!(parse_duration("1h30m"), Some(5_400_000_000_000));
        assert_eq!(parse_duration("-.5s"), Some(-500_000_000));
        assert_eq!(parse_duration("-9223372036854775808ns"), Some(i64::MIN));
        for bad in ["", "1", "1d", ".s", "1s 2ms", "9223372036854775808ns"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
    }

    #[test]
    fn times() {
        assert!(is_rfc3339("2024-02-29T23:59:59.5+01:00"));
        for bad in [
            "2023-02-29T00:00:00Z",
            "2024-01-01T00:00:00",
            "2024-01-01t00:00:00z",
            "2024-01-01",
        ] {
            assert!(!is_rfc3339(bad), "{bad}");
        }
    }
}
