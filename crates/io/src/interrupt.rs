//! Holds back SIGINT, SIGTERM and SIGHUP while there is something to clean up.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::{consts, flag, low_level};

#[cfg(target_os = "linux")]
const SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
/// Only Linux tells whether `nohup` is in force.
#[cfg(not(target_os = "linux"))]
const SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

#[derive(Default)]
struct State {
    guards: Mutex<usize>,
    ends_at_once: Arc<AtomicBool>,
    /// 0 until a signal arrives.
    signal: Arc<AtomicUsize>,
}

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State::default();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .unwrap_or(0);
    for &signal in SIGNALS
        .iter()
        .filter(|&signal| ignored >> (signal - 1) & 1 == 0)
    {
        // A signal that cannot be caught ends the run as it would have.
        let _ = flag::register_usize(signal, state.signal.clone(), signal as usize)
            .and_then(|_| flag::register_conditional_default(signal, state.ends_at_once.clone()));
    }
    state
});

/// A signal ends the process only when the last of these is dropped. Declare it before what must be cleaned up.
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> Self {
        let mut guards = STATE.guards.lock().unwrap_or_else(PoisonError::into_inner);
        *guards += 1;
        STATE.ends_at_once.store(false, SeqCst);
        Self(())
    }

    /// Fails once a signal is waiting. Long work asks often.
    pub fn check(&self) -> io::Result<()> {
        // Not `ErrorKind::Interrupted`, at which readers try again.
        if STATE.signal.load(SeqCst) == 0 {
            Ok(())
        } else {
            Err(io::Error::other("was interrupted"))
        }
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut guards = STATE.guards.lock().unwrap_or_else(PoisonError::into_inner);
        *guards -= 1;
        if *guards == 0 {
            STATE.ends_at_once.store(true, SeqCst);
            if let signal @ 1.. = STATE.signal.load(SeqCst) {
                let _ = low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}
