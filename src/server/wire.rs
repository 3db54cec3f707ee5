//! Messages on standard input and output.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message, Notification, RequestId, Response};
use lsp_types::notification::{self, LogMessage, ShowMessage};
use lsp_types::{LogMessageParams, MessageType, ShowMessageParams};
use serde::{Deserialize, Serialize};

/// What is left of a request that is not valid: enough to answer it.
#[derive(Deserialize)]
struct InvalidRequest {
    id: RequestId,
}

/// Returns the next valid message, or `None` when the input ends.
///
/// `lsp_server`'s own reader stops at the first invalid message, and allocates whatever length a
/// header claims.
pub fn read(input: &mut impl BufRead) -> Option<Message> {
    loop {
        let length = read_length(input)?;
        let mut body = Vec::new();
        input.take(length).read_to_end(&mut body).ok()?;
        let body = String::from_utf8_lossy(&body);
        let error = match serde_json::from_str(&body) {
            Ok(message) => return Some(message),
            Err(error) => error,
        };
        match serde_json::from_str(&body) {
            Ok(InvalidRequest { id }) => reject(id, ErrorCode::InvalidRequest, error.to_string()),
            Err(_) => log(format!("a message was skipped: {error}")),
        }
    }
}

/// Reads the headers. After a message whose length was wrong, its rest stands before
/// `Content-Length` on one line.
fn read_length(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    for line in input.split(b'\n') {
        let line = String::from_utf8_lossy(&line.ok()?).to_ascii_lowercase();
        match line.rsplit_once("content-length:") {
            Some((_, number)) => length = number.trim().parse().ok(),
            None if length.is_some() && line.trim().is_empty() => return length,
            None => {}
        }
    }
    None
}

fn send(message: impl Into<Message>) {
    // An editor that has gone away closes the input too, which ends the server.
    let _ = message.into().write(&mut io::stdout().lock());
}

pub fn answer(id: RequestId, result: impl Serialize) {
    send(Response::new_ok(id, result));
}

pub fn reject(id: RequestId, code: ErrorCode, message: impl Into<String>) {
    send(Response::new_err(id, code as i32, message.into()));
}

pub fn tell<Kind: notification::Notification>(params: Kind::Params) {
    send(Notification::new(Kind::METHOD.to_owned(), params));
}

pub fn log(message: String) {
    tell::<LogMessage>(LogMessageParams {
        typ: MessageType::WARNING,
        message,
    });
}

pub fn show(message: &str) {
    tell::<ShowMessage>(ShowMessageParams {
        typ: MessageType::ERROR,
        message: format!("crdvet: {message}"),
    });
}
