//! Runs a program for a benchmark.

use std::fs;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

pub fn command(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Linux only, in KiB: the last high-water mark seen before the process ends.
pub fn peak_memory(program: &str, arguments: &[&str]) -> (ExitStatus, Option<u64>) {
    let mut child = command(program, arguments).spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak = peak.max(status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        }));
        std::thread::sleep(Duration::from_millis(1));
    }
    (child.wait().unwrap(), peak)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap()
}
