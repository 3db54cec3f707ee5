//! Holds back SIGINT, SIGTERM and SIGHUP while there is something to clean up.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{fs, io};

use signal_hook::{consts, flag, low_level};

#[cfg(target_os = "linux")]
const SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
/// SIGHUP is left alone here. Only on Linux can we tell whether `nohup` wants it ignored.
#[cfg(not(target_os = "linux"))]
const SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

static STATE: LazyLock<SignalState> = LazyLock::new(install_handlers);

#[derive(Default)]
struct SignalState {
    guard_count: Mutex<usize>,
    /// Whether a signal ends the process at once. A handler cannot be removed again, so this flag
    /// gives it the default behaviour while there is no guard.
    exits_at_once: Arc<AtomicBool>,
    /// The number of the signal that has arrived, or 0 if none has.
    pending_signal: Arc<AtomicUsize>,
}

fn install_handlers() -> SignalState {
    let state = SignalState::default();
    let ignored = ignored_signals_mask().unwrap_or(0);
    for &signal in SIGNALS {
        if ignored & (1 << (signal - 1)) != 0 {
            continue;
        }
        // If a handler cannot be installed, the signal simply ends the run without a clean-up.
        if flag::register_usize(signal, state.pending_signal.clone(), signal as usize).is_ok() {
            let _ = flag::register_conditional_default(signal, state.exits_at_once.clone());
        }
    }
    state
}

/// Returns the signals that the parent process told us to ignore. The lowest bit is signal 1.
fn ignored_signals_mask() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

/// While any guard exists, a signal is only recorded. It ends the process when the last guard is
/// dropped.
///
/// Declare the guard before the values that clean up when they are dropped, so that it outlives
/// them.
pub struct SignalGuard(());

impl SignalGuard {
    pub fn new() -> Self {
        let mut guard_count = STATE
            .guard_count
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *guard_count += 1;
        STATE.exits_at_once.store(false, SeqCst);
        Self(())
    }

    /// Fails if a signal has arrived. Long work should call this often, so that it stops promptly.
    pub fn check(&self) -> io::Result<()> {
        if STATE.pending_signal.load(SeqCst) != 0 {
            // The kind must not be `Interrupted`, since readers retry after that.
            return Err(io::Error::other("was interrupted"));
        }
        Ok(())
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        let mut guard_count = STATE
            .guard_count
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *guard_count -= 1;
        if *guard_count > 0 {
            return;
        }
        STATE.exits_at_once.store(true, SeqCst);
        let signal = STATE.pending_signal.load(SeqCst);
        if signal != 0 {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}
