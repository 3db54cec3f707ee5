//! `crdvet bundle`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use super::pull_flags::PullFlags;
use super::unpack::Unpack;
use crate::check::bundle::{validate_folder, validate_reference};
use crate::image::looks_like_image;
use crate::outcome::Failure;

#[derive(clap::Subcommand)]
pub enum Bundle {
    /// Check a bundle image or folder
    Validate(Validate),
    /// Check a bundle image and write its files to a folder
    Unpack(Unpack),
}

#[derive(clap::Args)]
pub struct Validate {
    /// A bundle's folder, or an image
    #[arg(required_unless_present = "tag", conflicts_with = "tag", value_name = "DIR|IMAGE")]
    bundle: Option<PathBuf>,
    /// The bundle image to pull
    #[arg(short, long, value_name = "IMAGE")]
    tag: Option<String>,
    #[command(flatten)]
    flags: CheckFlags,
    #[command(flatten)]
    pull: PullFlags,
}

impl Bundle {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Validate(command) => command.run(),
            Self::Unpack(command) => command.run(),
        }
    }
}

impl Validate {
    fn run(self) -> ExitCode {
        let Self { bundle, tag, flags, pull } = self;
        let path = bundle.unwrap_or_default();
        let image = tag.as_deref().or(path.to_str().filter(|text| !path.exists() && looks_like_image(text)));
        flags.run(|settings| match image {
            Some(image) => Ok(validate_reference(image, &pull.options(), &settings)),
            None if path.exists() => Ok(validate_folder(&path, &settings)),
            None => Err(Failure::new(format!("`{}` does not exist", path.display()))),
        })
    }
}
