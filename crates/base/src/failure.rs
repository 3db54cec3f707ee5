//! The reason why a check, or a part of it, could not be done. Any failure gives exit status 2.

use crate::masking::mask_urls;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub message: String,
    pub help: Option<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: None,
        }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Masks the password and the query of each URL that the message or the help quotes.
    pub fn mask_urls(&mut self) {
        mask_urls(&mut self.message);
        if let Some(help) = &mut self.help {
            mask_urls(help);
        }
    }
}
