mod image;
mod registry;
mod sandbox;
mod stand_in;

pub use image::{TestImage, descriptor, digest, gzip, tar};
pub use registry::{Certificate, Registry, has_programs};
pub use sandbox::{BASIC_LOGIN, PASSWORD, Sandbox, USER};
pub use stand_in::{Answer, Asked, StandIn};
