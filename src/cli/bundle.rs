//! `crdvet bundle`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::CheckFlags;
use crate::check::bundle::{validate_folder, validate_reference};
use crate::image::{PullOptions, looks_like_image};
use crate::outcome::Failure;

#[derive(clap::Subcommand)]
pub enum Bundle {
    /// Check a bundle image or folder
    Validate(Validate),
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
}

impl Bundle {
    pub fn run(self) -> ExitCode {
        let Self::Validate(Validate { bundle, tag, flags }) = self;
        let path = bundle.unwrap_or_default();
        let image = tag.as_deref().or(path.to_str().filter(|text| !path.exists() && looks_like_image(text)));
        flags.run(|settings| match image {
            Some(image) => Ok(validate_reference(image, &PullOptions::default(), &settings)),
            None if path.exists() => Ok(validate_folder(&path, &settings)),
            None => Err(Failure::new(format!("`{}` does not exist", path.display()))),
        })
    }
}
