//! Words for sizes, in messages about limits.

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// Writes a size in the largest unit that fits. It is rounded up, so that a size past a limit never
/// reads as equal to the limit.
pub fn format_size(bytes: u64) -> String {
    match bytes {
        MIB.. => format!("{} MiB", bytes.div_ceil(MIB)),
        KIB.. => format!("{} KiB", bytes.div_ceil(KIB)),
        _ => format!("{bytes} bytes"),
    }
}

/// Returns the message that says that `what` has more than `max_bytes`.
pub fn larger_than_limit(what: &str, max_bytes: u64) -> String {
    format!(
        "{what} is larger than the limit of {}",
        format_size(max_bytes)
    )
}
