//! Go's `net` parsers.

use std::net::IpAddr;

/// Mirrors `net.ParseIP` before Go 1.17, which Kubernetes keeps as `ParseIPSloppy`. It reads a
/// number with leading zeros as decimal, where Rust rejects it.
pub fn parse_ip_sloppy(text: &str) -> Option<IpAddr> {
    let mut without_zeros = String::with_capacity(text.len());
    for part in text.split_inclusive(['.', ':']) {
        let significant = part.trim_start_matches('0');
        let is_all_zeros = part.starts_with('0') && matches!(significant, "" | "." | ":");
        if is_all_zeros {
            without_zeros.push('0');
        }
        without_zeros.push_str(significant);
    }
    without_zeros.parse().ok()
}

/// Mirrors `net.ParseCIDR`, with the address read as [`parse_ip_sloppy`] does.
pub fn is_cidr_sloppy(text: &str) -> bool {
    let Some((address, prefix_length)) = text.split_once('/') else {
        return false;
    };
    let address_bits = match parse_ip_sloppy(address) {
        Some(IpAddr::V4(_)) => 32,
        Some(IpAddr::V6(_)) => 128,
        None => return false,
    };
    // Rust reads a plus sign as part of a number, and Go does not.
    !prefix_length.starts_with('+')
        && prefix_length
            .parse::<u8>()
            .is_ok_and(|bits| bits <= address_bits)
}

/// Mirrors `net.ParseMAC`, which reads 6, 8 or 20 bytes in one of three notations.
pub fn is_mac(text: &str) -> bool {
    for (separator, group_width) in [(':', 2), ('-', 2), ('.', 4)] {
        let byte_count = text.split(separator).count() * group_width / 2;
        let has_valid_groups = text.split(separator).all(|group| {
            group.len() == group_width && group.bytes().all(|byte| byte.is_ascii_hexdigit())
        });
        if has_valid_groups && matches!(byte_count, 6 | 8 | 20) {
            return true;
        }
    }
    false
}
