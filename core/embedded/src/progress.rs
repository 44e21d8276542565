//! Progress on standard error: a bar on a terminal, and a line for each tenth anywhere else.

use std::io::{Write, stderr};
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};

/// Smaller work is over before a report could be read.
const WORTH_SHOWING: u64 = 10_000_000;
const BAR: &str = "{msg} [{wide_bar}] {decimal_bytes} of {decimal_total_bytes}, {eta} left";

pub struct Progress {
    /// With the total in bytes.
    shown: Option<(ProgressBar, u64)>,
    done: AtomicU64,
}

impl Progress {
    pub fn start(label: String, done: u64, total: Option<u64>) -> Self {
        let shown = total.filter(|&total| total >= WORTH_SHOWING).map(|total| {
            let style = ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = ProgressBar::new(total)
                .with_style(style.progress_chars("=> "))
                .with_message(label)
                .with_position(done)
                .with_finish(ProgressFinish::AndClear);
            bar.reset_eta();
            if bar.is_hidden() {
                say(&format!("{} ({})", bar.message(), DecimalBytes(total)));
            }
            (bar, total)
        });
        Self { shown, done: done.into() }
    }

    pub fn advance(&self, bytes: u64) {
        let Some((bar, total)) = &self.shown else { return };
        let before = self.done.fetch_add(bytes, Ordering::Relaxed);
        let tenths = (before + bytes) * 10 / total;
        if !bar.is_hidden() {
            bar.inc(bytes);
        } else if tenths > before * 10 / total {
            say(&format!("{}: {}%", bar.message(), tenths * 10));
        }
    }
}

/// Unlike `eprintln!`, survives a closed pipe.
pub fn say(line: &str) {
    let _ = writeln!(stderr(), "{line}");
}
