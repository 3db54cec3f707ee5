//! IP addresses and address ranges.
//!
//! The server long accepted spellings that programs read in different ways, such as `010.0.0.1`.
//! It warns of them since 1.33, and rejects them since 1.36 (`StrictIPCIDRValidation`).

use std::net::IpAddr;

use super::field::Field;
use super::formats::{TextFormat, ensure, text_format};
use super::warnings::WarningKind;
use crdvet_base::gostd::net::{is_cidr_sloppy, parse_ip_sloppy};
use crdvet_base::names::NameCheck;

const FIRST_STRICT_MINOR: u16 = 36;
const ADDRESS_HELP: &str = "write it like `192.0.2.1` or `2001:db8::1`";
const RANGE_HELP: &str = "write it like `192.0.2.0/24` or `2001:db8::/32`";

pub const ROUTABLE: TextFormat =
    text_format(routable, "write an address that other hosts can reach");

impl Field<'_> {
    pub fn ip_address(self) -> Self {
        if !self.is_set() {
            return self;
        }
        match parse_ip_sloppy(self.text()) {
            Some(address) => {
                if let Some(why) = ambiguity(self.text()) {
                    self.report_ambiguous(why, &address.to_canonical().to_string());
                }
            }
            None => self.report_invalid("it is not an IP address", ADDRESS_HELP),
        }
        self
    }

    pub fn address_range(self) -> Self {
        if self.is_set() {
            self.has_address_range(self.text());
        }
        self
    }

    /// Checks `text`, which is the field's value or a part of it, as an address range.
    pub fn has_address_range(self, text: &str) {
        let Some(range) = AddressRange::parse(text) else {
            self.report_invalid("it is not an address range", RANGE_HELP);
            return;
        };
        let (address, prefix_length) = text.split_once('/').unwrap_or_default();
        let clear = format!("{}/{}", range.first_address(), range.prefix_length);
        if prefix_length != range.prefix_length.to_string() {
            self.report_ambiguous(LEADING_ZERO, &clear);
        } else if let Some(why) = ambiguity(address) {
            self.report_ambiguous(why, &clear);
        } else if range.first_address() != range.address {
            self.report_ambiguous("its address has bits set past the prefix", &clear);
        }
    }

    fn report_invalid(self, why: &str, help: &str) {
        self.reject(
            format!("is {}, which is not valid: {why}", self.shown()),
            help,
        );
    }

    fn report_ambiguous(self, why: &str, clear_spelling: &str) {
        let help = format!("write `{clear_spelling}`, if that is what you mean");
        if self.target_is_at_least(FIRST_STRICT_MINOR) {
            self.report_invalid(why, &help);
        } else {
            let predicate = format!(
                "is {}, which Kubernetes 1.{FIRST_STRICT_MINOR} rejects: {why}",
                self.shown()
            );
            self.warn(WarningKind::Deprecated, predicate, help);
        }
    }
}

const LEADING_ZERO: &str = "a number in it has a leading zero";

/// Says what makes the spelling of an address ambiguous, if anything does.
fn ambiguity(address: &str) -> Option<&'static str> {
    match address.parse() {
        Ok(IpAddr::V6(address)) if address.to_ipv4_mapped().is_some() => {
            Some("it is an IPv4 address in IPv6 notation")
        }
        Ok(_) => None,
        Err(_) => Some(LEADING_ZERO),
    }
}

/// Returns `IPv4` or `IPv6`, or `None` if the field holds no address.
pub fn family_of(address: Field<'_>) -> Option<&'static str> {
    match parse_ip_sloppy(address.text())?.to_canonical() {
        IpAddr::V4(_) => Some("IPv4"),
        IpAddr::V6(_) => Some("IPv6"),
    }
}

fn routable(text: &str) -> NameCheck {
    let is_special = match parse_ip_sloppy(text).map(|address| address.to_canonical()) {
        Some(IpAddr::V4(address)) => {
            let is_link_local_multicast = matches!(address.octets(), [224, 0, 0, _]);
            address.is_unspecified()
                || address.is_loopback()
                || address.is_link_local()
                || is_link_local_multicast
        }
        Some(IpAddr::V6(address)) => {
            let [first_segment, ..] = address.segments();
            let is_link_local_multicast = first_segment & 0xff0f == 0xff02;
            address.is_unspecified()
                || address.is_loopback()
                || address.is_unicast_link_local()
                || is_link_local_multicast
        }
        None => false,
    };
    ensure(
        !is_special,
        "it is an unspecified, loopback or link-local address",
    )
}

pub struct AddressRange {
    address: IpAddr,
    prefix_length: u32,
}

impl AddressRange {
    pub fn parse(text: &str) -> Option<Self> {
        if !is_cidr_sloppy(text) {
            return None;
        }
        let (address, prefix_length) = text.split_once('/')?;
        Some(Self {
            address: parse_ip_sloppy(address)?,
            prefix_length: prefix_length.parse().ok()?,
        })
    }

    fn first_address(&self) -> IpAddr {
        match self.address {
            IpAddr::V4(address) => {
                let host_bits = u32::MAX.checked_shr(self.prefix_length).unwrap_or(0);
                IpAddr::V4((address.to_bits() & !host_bits).into())
            }
            IpAddr::V6(address) => {
                let host_bits = u128::MAX.checked_shr(self.prefix_length).unwrap_or(0);
                IpAddr::V6((address.to_bits() & !host_bits).into())
            }
        }
    }

    pub fn strictly_contains(&self, other: &Self) -> bool {
        let shared_bits = match (self.address, other.address) {
            (IpAddr::V4(own), IpAddr::V4(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            (IpAddr::V6(own), IpAddr::V6(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            _ => return false,
        };
        other.prefix_length > self.prefix_length && shared_bits >= self.prefix_length
    }
}
