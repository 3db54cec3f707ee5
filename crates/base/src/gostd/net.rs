//! Go's `net` parsers.

use std::net::IpAddr;

/// `net.ParseIP` before Go 1.17, which Kubernetes keeps: leading zeros are taken as decimal.
pub fn parse_ip_sloppy(text: &str) -> Option<IpAddr> {
    let mut trimmed = String::with_capacity(text.len());
    for part in text.split_inclusive(['.', ':']) {
        let significant = part.trim_start_matches('0');
        if significant.len() < part.len() && matches!(significant, "" | "." | ":") {
            trimmed.push('0');
        }
        trimmed.push_str(significant);
    }
    trimmed.parse().ok()
}

/// `net.ParseCIDR`, as lenient as `parse_ip_sloppy`.
pub fn is_cidr_sloppy(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| {
        let most = parse_ip_sloppy(address).map(|address| if address.is_ipv4() { 32 } else { 128 });
        !bits.starts_with('+')
            && most.is_some_and(|most| bits.parse::<u8>().is_ok_and(|bits| bits <= most))
    })
}

/// `net.ParseMAC`.
pub fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)]
        .into_iter()
        .any(|(separator, width)| {
            text.split(separator).all(|group| {
                group.len() == width && group.bytes().all(|byte| byte.is_ascii_hexdigit())
            }) && [6, 8, 20].contains(&(text.split(separator).count() * width / 2))
        })
}
