//! Images, from the command line. Every server that these tests reach is one that they start on
//! loopback.

#![cfg(unix)]

mod archives;
mod bundles;
mod registry;
mod registry_faults;
mod registry_logins;
pub mod support;
mod tools;
