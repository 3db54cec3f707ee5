use std::process::ExitCode;

fn main() -> ExitCode {
    crdvet::run(std::env::args_os())
}
