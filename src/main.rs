use std::process::ExitCode;

/// Trees are many small allocations, for which the system's allocator is slow, and musl's slower
/// still.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    crdvet::run(std::env::args_os())
}
