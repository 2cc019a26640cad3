//! Ctrl-C and the other signals that ask the process to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::leftovers;

/// Those beside Ctrl-C. `nohup` has had the hang-up ignored, and it stays so.
#[cfg(unix)]
fn endings() -> Vec<i32> {
    use signal_hook::consts::{SIGHUP, SIGQUIT};

    // SAFETY: all zeroes are a valid `sigaction`, and without a new action the call only reads the present one.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    [SIGTERM, SIGQUIT].into_iter().chain((!is_ignored).then_some(SIGHUP)).collect()
}

#[cfg(not(unix))]
fn endings() -> Vec<i32> {
    vec![SIGTERM]
}

/// As if it had never been caught, so that a shell's loop stops too.
fn die_of(signal: i32) -> u8 {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    128 + signal as u8
}

#[derive(Default)]
pub struct Interrupts {
    caught: Arc<AtomicUsize>,
    released: Arc<AtomicBool>,
    is_interrupted: bool,
}

impl Interrupts {
    pub fn catch() -> Interrupts {
        let signals = Interrupts::default();
        for signal in endings().into_iter().chain([SIGINT]) {
            // Where this fails, a signal ends the process as it always does.
            let _ = signal_hook::flag::register_conditional_default(signal, signals.released.clone())
                .and_then(|_| signal_hook::flag::register_usize(signal, signals.caught.clone(), signal as usize));
        }
        signals
    }

    /// Whether Ctrl-C has been pressed. After a second one, or any other signal, the process dies here, leaving
    /// nothing behind.
    pub fn is_interrupted(&mut self) -> bool {
        match self.caught.swap(0, Relaxed) as i32 {
            0 => {}
            SIGINT if !self.is_interrupted => self.is_interrupted = true,
            signal => leftovers::clean_up_and_exit(|| die_of(signal)),
        }
        self.is_interrupted
    }

    /// Cleans up, and ends with the status that `last_words` gives, or of Ctrl-C. Any signal cuts them short.
    pub fn exit(mut self, last_words: impl FnOnce() -> u8) -> ! {
        let is_interrupted = self.is_interrupted();
        leftovers::clean_up_and_exit(|| {
            self.released.store(true, Relaxed);
            let status = last_words();
            if is_interrupted { die_of(SIGINT) } else { status }
        })
    }
}
