//! All that crdvet does outside its own memory: the disk, git, HTTP, registries and other programs.
//! It knows nothing of what the files hold.
//!
//! [`Disk`], [`Revision`] and [`Unsaved`] are the sources that the checks read files from.
//! [`Network`] pulls images and downloads files for them, through a cache. [`BuildPrograms`] runs
//! Kustomize and Helm, and [`ValidatorProgram`] an external validator. [`folder::write_files`] and
//! [`LockedFile`] write the user's files so that none is ever left half done.

mod builder;
mod container_config;
mod disk;
pub mod fetch;
pub mod folder;
mod git;
mod http;
pub mod image;
mod interrupt;
mod locked_file;
mod network;
mod process;
mod size;
mod unsaved;
mod validator;

pub use builder::BuildPrograms;
pub use disk::{DISK, Disk};
pub use git::{Revision, changed_files};
pub use locked_file::LockedFile;
pub use network::Network;
pub use unsaved::Unsaved;
pub use validator::ValidatorProgram;
