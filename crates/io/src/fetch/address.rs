//! A URL that the user gave, and the digest that pins it.

use reqwest::Url;

use crate::http;
use crdvet_base::failure::Failure;
use crdvet_base::image::Digest;

pub struct Address {
    pub url: Url,
    pub pin: Option<Digest>,
}

impl Address {
    /// No failure quotes the text, which may hold a password.
    pub fn parse(text: &str, use_http: bool) -> Result<Self, Failure> {
        // `#sha256=…` is how pip pins a file. If it were dropped like any fragment, the file would
        // only seem pinned.
        let pin_start = ["@sha256:", "@sha512:", "#"]
            .iter()
            .filter_map(|mark| text.find(mark))
            .min();
        let (text, pin) = text.split_at(pin_start.unwrap_or(text.len()));
        let url = Url::parse(text)
            .map_err(|error| Failure::new(format!("a URL is malformed: {error}")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Failure::new("a URL cannot hold a user name or password")
                .help("download the file yourself, and name the copy"));
        }
        let digest = pin
            .get(1..)
            .and_then(|pin| Digest::parse(&pin.replace('=', ":").to_ascii_lowercase()));
        let address = Self { url, pin: digest };
        if address.pin.is_none() && !pin.is_empty() {
            return Err(
                Failure::new(format!("what follows `{}` is not a digest", address.name()))
                    .help("write `@sha256:` and the 64 hexadecimal digits that `sha256sum` prints"),
            );
        }
        let is_safe = address.url.scheme() == "https" || http::is_loopback(&address.url);
        if !is_safe && !use_http && address.pin.is_none() {
            return Err(Failure::new(format!("`{}` has no TLS", address.name()))
                .help("write `https://`, or pass `--use-http`"));
        }
        Ok(address)
    }

    /// Returns the URL without its query, which may be a token.
    pub fn name(&self) -> String {
        self.url
            .as_str()
            .split('?')
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<(), Failure> {
        if let Some(pin) = &self.pin
            && pin.verify(bytes, "it").is_err()
        {
            let message = format!("it does not have the digest that pins it, {}", pin.short());
            let help = format!(
                "if you trust what it holds now, pin it with `@{}`",
                Digest::of(bytes)
            );
            return Err(Failure::new(message).help(help));
        }
        Ok(())
    }

    pub fn cannot_download(&self, cause: Failure) -> Failure {
        Failure {
            message: format!("cannot download `{}`: {}", self.name(), cause.message),
            ..cause
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_pin_in_either_form() {
        let digest = Digest::of(b"abc").to_string();
        for pin in [
            format!("@{digest}"),
            format!("#{}", digest.replace(':', "=").to_uppercase()),
        ] {
            let address =
                Address::parse(&format!("http://a.example/x@1/a.yaml?t=1{pin}"), false).unwrap();
            assert_eq!(address.name(), "http://a.example/x@1/a.yaml");
            assert_eq!(address.url.query(), Some("t=1"));
            assert!(address.verify(b"abc").is_ok() && address.verify(b"abd").is_err());
        }
    }

    #[test]
    fn names_what_is_wrong_and_no_secret() {
        for (text, cause) in [
            ("https://me:hunter2@a.example/a", "cannot hold a user name"),
            ("https://me:hunter2@a.example:port/a", "malformed"),
            ("https://a.example/a?hunter2@sha256:abc", "is not a digest"),
            ("https://a.example/a#L10", "is not a digest"),
            ("http://a.example/a?hunter2", "has no TLS"),
        ] {
            let message = Address::parse(text, false).err().unwrap().message;
            assert!(
                message.contains(cause) && !message.contains("hunter2"),
                "{message}"
            );
        }
        assert!(Address::parse("http://a.example/a", true).is_ok());
    }
}
