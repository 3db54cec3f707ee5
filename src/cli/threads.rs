//! The threads that a command runs on.

use std::num::NonZero;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The deepest document or expression that the limits allow must fit, in a debug build too.
const STACK_BYTES: usize = 64 << 20;
/// Address space for one thread: its stack, the allocator's arena, and a file at the limits.
const BYTES_PER_THREAD: u64 = 512 << 20;

/// One for each core, unless `ulimit -v` or `ulimit -d` leaves no room for so many.
pub fn pool() -> Result<ThreadPool, ThreadPoolBuildError> {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    // With 0, rayon chooses.
    let threads = room(&limits).map_or(0, |room| room.min(cores()));
    ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .num_threads(threads)
        .build()
}

/// How many threads fit under Linux's table of a process's limits, if it caps memory.
fn room(limits: &str) -> Option<usize> {
    let caps = limits.lines().filter_map(|line| {
        let figures = line
            .strip_prefix("Max address space")
            .or(line.strip_prefix("Max data size"))?;
        figures.split_whitespace().next()?.parse::<u64>().ok()
    });
    usize::try_from((caps.min()? / BYTES_PER_THREAD).max(1)).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_memory_cap_bounds_the_threads() {
        let room = |cap| {
            super::room(&format!(
                "Max data size  unlimited  unlimited\nMax address space  {cap}  unlimited"
            ))
        };
        assert_eq!(
            ["unlimited", "500000000", "2147483648"].map(room),
            [None, Some(1), Some(4)]
        );
    }
}
