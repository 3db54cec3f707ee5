//! What every other package of crdvet builds on, and which knows nothing of them.
//!
//! - [`kube`] has the Kubernetes versions and what each can do, and [`names`] and [`format`] the
//!   shapes that a server demands of names and strings.
//! - [`gostd`] and [`semver`] parse as Go's libraries do, since Kubernetes and OLM are written in
//!   Go.
//! - [`source::Source`] and [`remote::Remote`] are the traits through which the checks read files
//!   and reach registries. `crdvet-io` implements them.
//! - [`limits`] has each limit that a user can meet. [`wording`], [`masking`] and [`failure`] are
//!   for messages.

pub mod build;
pub mod capped;
pub mod failure;
pub mod format;
pub mod gostd;
pub mod image;
pub mod kube;
pub mod limits;
pub mod masking;
pub mod names;
pub mod remote;
pub mod schema_location;
pub mod semver;
pub mod source;
pub mod wording;
