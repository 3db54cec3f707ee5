//! Keeps deeply nested expressions from overflowing the stack.

use std::{panic, thread};

/// A pass over a tree up to this deep fits on any thread's stack.
const MAX_SHALLOW_DEPTH: usize = 40;
const DEEP_STACK_BYTES: usize = 128 << 20;

/// Runs a pass that recurses `depth` levels deep.
///
/// The server accepts 250 levels of nesting, and macros add more. The rare expression that comes
/// near that limit is handled on a new thread with a large stack, while the caller waits.
pub fn with_stack_for<T: Send>(depth: usize, pass: impl FnOnce() -> T + Send) -> T {
    if depth <= MAX_SHALLOW_DEPTH {
        return pass();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(DEEP_STACK_BYTES);
        let thread = match builder.spawn_scoped(scope, pass) {
            Ok(thread) => thread,
            // There is no memory left for a stack, and nothing else survives that either.
            Err(error) => panic::resume_unwind(Box::new(error)),
        };
        match thread.join() {
            Ok(result) => result,
            Err(cause) => panic::resume_unwind(cause),
        }
    })
}
