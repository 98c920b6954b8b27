//! The progress bar. indicatif draws it only on a terminal.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;

/// Runs `job`, and from its first second on shows the `share` of it that is done, from 0 to 1.
pub fn with_progress<T>(share: impl Fn() -> f64 + Send, job: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_running, ended) = channel::<()>();
        scope.spawn(move || {
            let bar = ProgressBar::new(STEPS);
            while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let share = share();
                // Only a job's main work is measured, so before and after it there is no estimate.
                let outlook = match share {
                    0.0 => "preparing",
                    1.0.. => "finishing",
                    _ => "{eta} left",
                };
                let template = format!("{{bar:40}} {{percent}}%  {{elapsed}} so far, {outlook}");
                bar.set_style(ProgressStyle::with_template(&template).expect("the template is valid"));
                bar.set_position((share * STEPS as f64) as u64);
            }
            bar.finish_and_clear();
        });
        job()
    })
}
