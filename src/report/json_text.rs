//! Writes the JSON of any format, so that a terminal or a CI log that shows it obeys nothing in it.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;

use super::text::{LOG_COMMANDS, is_unsafe};

/// JSON's own escapes are used, so a program that reads the report gets the text unchanged.
pub fn write(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(out), document)?;
    writeln!(out)
}

/// This can look at one write at a time, because `serde_json` splits a string only at the
/// characters that it escapes.
struct Escaping<'w>(&'w mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Every command of a CI log has a `#`.
        if bytes.iter().all(|&byte| byte < 0x7f && byte != b'#') {
            return self.0.write(bytes);
        }
        let mut safe = String::new();
        for character in String::from_utf8_lossy(bytes).chars() {
            if is_unsafe(character) {
                let _ = write!(safe, "\\u{:04x}", u32::from(character));
            } else {
                safe.push(character);
            }
        }
        for command in LOG_COMMANDS {
            safe = safe.replace(command, &command.replace('[', "\\u005b"));
        }
        self.0.write_all(safe.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
