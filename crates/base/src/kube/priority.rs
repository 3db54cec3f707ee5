//! Which version of an API its clients pick.

use std::cmp::Reverse;

/// Returns a sort key by which the preferred version is the greatest. From the top, the order is
/// `v2`, `v1`, `v1beta2`, `v2alpha1`, and then any other names alphabetically.
///
/// This mirrors `CompareKubeAwareVersionStrings`.
pub fn api_priority(name: &str) -> impl Ord {
    (parse_version(name), Reverse(name))
}

/// A name such as `v1beta2`. Its fields are in the order in which they are compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ApiVersion {
    stage: Stage,
    major: u64,
    minor: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Alpha,
    Beta,
    Stable,
}

fn parse_version(name: &str) -> Option<ApiVersion> {
    let rest = name.strip_prefix('v')?;
    let (stage, major, minor) = if let Some((major, minor)) = rest.split_once("alpha") {
        (Stage::Alpha, major, minor)
    } else if let Some((major, minor)) = rest.split_once("beta") {
        (Stage::Beta, major, minor)
    } else {
        (Stage::Stable, rest, "0")
    };
    Some(ApiVersion {
        stage,
        major: parse_digits(major)?,
        minor: parse_digits(minor)?,
    })
}

fn parse_digits(text: &str) -> Option<u64> {
    if text.starts_with('+') {
        return None;
    }
    text.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stable_comes_before_beta_and_alpha() {
        let names = [
            "v10",
            "v2",
            "v1",
            "v11beta2",
            "v3beta1",
            "v12alpha1",
            "v11alpha2",
            "foo1",
            "foo10",
        ];
        assert!(names.is_sorted_by(|left, right| api_priority(left) > api_priority(right)));
    }
}
