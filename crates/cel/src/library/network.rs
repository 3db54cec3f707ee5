//! IP addresses and CIDR networks.

use std::net::IpAddr;

use super::{Args, Availability, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    address: IpAddr,
    pub prefix_length: u8,
}

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::NetworkLibrary);
    library.add("ip(string) IP", Price::Scan, |args| {
        address(args, 0).map(Value::Ip)
    });
    library.add("isIP(string) bool", Price::Scan, |args| {
        Ok(address(args, 0).is_ok().into())
    });
    library.add("ip.isCanonical(string) bool", Price::ScanTwice, |args| {
        Ok((address(args, 0)?.to_string() == args.text(0)?).into())
    });
    library.add("string(IP) string", Price::Unit, |args| {
        Ok(args.ip(0)?.to_string().into())
    });
    library.add("IP.family() int", Price::Unit, |args| {
        Ok(Value::Int(if args.ip(0)?.is_ipv4() { 4 } else { 6 }))
    });
    let mut test = |name: &str, run| library.add(&format!("IP.{name}() bool"), Price::Unit, run);
    test("isUnspecified", |args| {
        Ok(args.ip(0)?.is_unspecified().into())
    });
    test("isLoopback", |args| Ok(args.ip(0)?.is_loopback().into()));
    test("isLinkLocalUnicast", |args| {
        Ok(is_link_local(args.ip(0)?).into())
    });
    test("isLinkLocalMulticast", |args| match args.ip(0)? {
        IpAddr::V4(address) => Ok(address.octets().starts_with(&[224, 0, 0]).into()),
        IpAddr::V6(address) => Ok((address.segments()[0] & 0xff0f == 0xff02).into()),
    });
    test("isGlobalUnicast", |args| {
        let address = args.ip(0)?;
        let is_special =
            address.is_unspecified() || address.is_loopback() || address.is_multicast();
        Ok((!is_special && !is_link_local(address) && address != IpAddr::from([255; 4])).into())
    });

    library.add("cidr(string) CIDR", Price::Scan, |args| {
        network(args, 0).map(Value::Cidr)
    });
    library.add("isCIDR(string) bool", Price::Scan, |args| {
        Ok(network(args, 0).is_ok().into())
    });
    library.add("string(CIDR) string", Price::Unit, |args| {
        args.cidr(0)
            .map(|network| format!("{}/{}", network.address, network.prefix_length).into())
    });
    library.add("CIDR.ip() IP", Price::Unit, |args| {
        Ok(Value::Ip(args.cidr(0)?.address))
    });
    library.add("CIDR.prefixLength() int", Price::Unit, |args| {
        Ok(Value::Int(args.cidr(0)?.prefix_length.into()))
    });
    library.add("CIDR.masked() CIDR", Price::Unit, |args| {
        args.cidr(0).map(|network| {
            Value::Cidr(Cidr {
                address: network.mask(network.address),
                ..network
            })
        })
    });
    for (address_type, network_type, is_text) in [("string", "string", true), ("IP", "CIDR", false)]
    {
        let price = |is_network| Price::ContainsAddress {
            is_network,
            is_text,
        };
        library.add(
            &format!("CIDR.containsIP({address_type}) bool"),
            price(false),
            |args| Ok(args.cidr(0)?.contains(address(args, 1)?).into()),
        );
        library.add(
            &format!("CIDR.containsCIDR({network_type}) bool"),
            price(true),
            |args| {
                let outer = args.cidr(0)?;
                let inner = network(args, 1)?;
                Ok(
                    (outer.prefix_length <= inner.prefix_length && outer.contains(inner.address))
                        .into(),
                )
            },
        );
    }
}

/// An IPv4 address in IPv6's notation is rejected.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn parse_network(text: &str) -> Option<Cidr> {
    let (address, written) = text.split_once('/')?;
    let address = parse_address(address)?;
    let prefix_length = written.parse::<u8>().ok()?;
    let is_valid = prefix_length.to_string() == written
        && prefix_length <= if address.is_ipv4() { 32 } else { 128 };
    is_valid.then_some(Cidr {
        address,
        prefix_length,
    })
}

fn address(args: &Args, index: usize) -> Result<IpAddr, EvalError> {
    let Ok(text) = args.text(index) else {
        return args.ip(index);
    };
    parse_address(text)
        .ok_or_else(|| EvalError::new(format!("{} is not an IP address", args.get(index))))
}

fn network(args: &Args, index: usize) -> Result<Cidr, EvalError> {
    let Ok(text) = args.text(index) else {
        return args.cidr(index);
    };
    parse_network(text).ok_or_else(|| EvalError::new(format!("{} is not a CIDR", args.get(index))))
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

impl Cidr {
    fn mask(self, address: IpAddr) -> IpAddr {
        let mask = !u128::MAX.unbounded_shr(self.prefix_length.into());
        match address {
            IpAddr::V4(address) => IpAddr::V4((address.to_bits() & (mask >> 96) as u32).into()),
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & mask).into()),
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }
}
