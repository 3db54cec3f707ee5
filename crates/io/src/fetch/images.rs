//! The files of images, through the cache. A tag can move at any time, so it is resolved on every
//! run.

use super::cache::{Answer, Entry, Revision};
use super::revalidate::{Lookup, Reply, Wanted};
use super::{Fetcher, Files, archive};
use crate::image::{self, ContainerTool};
use crdvet_base::failure::Failure;
use crdvet_base::image::{ImageErrorKind, Reference};

impl Fetcher<'_> {
    /// An image that fails `check` is a failure, and is not cached.
    pub(super) fn image(
        &mut self,
        name: &str,
        check: &dyn Fn(&Files) -> Result<(), Failure>,
    ) -> Result<Files, Failure> {
        if name.starts_with("oci://") {
            return Err(Failure::new("a chart or artifact at `oci://` cannot be read").help(
                "save the chart with `helm pull`, and name its `.tgz`; for an image, leave out `oci://`",
            ));
        }
        let reference = Reference::parse(name)?;
        // An image in a file or in a container tool may have been built a moment ago, so it is not
        // cached.
        let uses_tool = self.options.pull.tool != ContainerTool::None && !self.options.offline;
        if reference.is_local() || uses_tool {
            let image = image::pull(&reference, &self.options.pull)?;
            self.notes.extend(image.notes);
            return Ok(image.files);
        }
        let wanted = Wanted {
            key: format!("image {name}"),
            name: name.to_owned(),
            server: name.to_owned(),
            is_pinned: name.contains('@'),
        };
        let answer = match self.look_up(&wanted)? {
            Lookup::Cached(answer) => answer,
            Lookup::Ask(copy) => self.ask_registry(&reference, &wanted, copy, check)?,
        };
        let Answer::Found(packed) = answer else {
            let message = format!(
                "cannot pull `{name}`: the registry had no such image when it last answered"
            );
            return Err(Failure::new(message).help("check the name, and that the image was pushed"));
        };
        archive::unpack(name, &packed)
    }

    fn ask_registry(
        &mut self,
        reference: &Reference,
        wanted: &Wanted,
        copy: Option<Entry>,
        check: &dyn Fn(&Files) -> Result<(), Failure>,
    ) -> Result<Answer, Failure> {
        let known_digest = self
            .revision_to_confirm(copy.as_ref())
            .and_then(|revision| revision.image_digest.clone());
        let reply =
            match image::pull_if_changed(reference, &self.options.pull, known_digest.as_deref()) {
                Ok(Some(image)) => {
                    self.notes.extend(image.notes);
                    check(&image.files)?;
                    if !wanted.is_pinned {
                        self.note_how_to_pin(&wanted.name, &image.digest);
                    }
                    let revision = Revision {
                        image_digest: Some(image.digest),
                        ..Revision::expired()
                    };
                    Reply::Changed {
                        body: archive::pack(&image.files)?,
                        revision,
                        may_store: true,
                    }
                }
                Ok(None) => {
                    let revision = Revision {
                        image_digest: known_digest,
                        ..Revision::expired()
                    };
                    Reply::Unchanged {
                        revision,
                        may_store: true,
                    }
                }
                Err(error) => match error.kind {
                    ImageErrorKind::Unreachable => Reply::Unreachable(error.into()),
                    ImageErrorKind::NotFound => {
                        // The copy has to go, and the registry's own error says best what is
                        // missing.
                        self.settle(wanted, copy, Reply::Missing)?;
                        return Err(error.into());
                    }
                    ImageErrorKind::Other => return Err(error.into()),
                },
            };
        self.settle(wanted, copy, reply)
    }
}
