//! Which version of an API its clients pick.

use std::cmp::Reverse;

/// Greater is preferred: `v2`, `v1`, `v1beta2`, `v2alpha1`, and last any other names, alphabetically.
pub fn api_priority(name: &str) -> impl Ord {
    let number = |digits: &str| {
        digits
            .parse::<u64>()
            .ok()
            .filter(|_| !digits.starts_with('+'))
    };
    let rank = name.strip_prefix('v').and_then(|rest| {
        let staged = [("alpha", 0), ("beta", 1)]
            .into_iter()
            .find_map(|(word, stage)| {
                let (major, minor) = rest.split_once(word)?;
                Some((stage, number(major)?, number(minor)?))
            });
        staged.or_else(|| Some((2, number(rest)?, 0)))
    });
    (rank, Reverse(name))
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
