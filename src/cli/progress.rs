//! A bar for simulations that take a while.

use crate::sim::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::time::Duration;

/// Shows a bar on a terminal once the work, of about this many jobs, has taken long enough.
pub(super) fn with_progress<T>(
    doing: &'static str,
    jobs: f64,
    work: impl FnOnce(Progress<'_>) -> T,
) -> T {
    const PATIENCE: Duration = Duration::from_millis(500);
    let style = ProgressStyle::with_template("{msg} {bar:40} {percent}%, {eta} left");
    let bar =
        ProgressBar::hidden().with_style(style.expect("the template is valid")).with_message(doing);
    bar.set_length(jobs as u64);
    let done = work(&|ended| {
        if bar.is_hidden() && bar.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(ended);
    });
    bar.finish_and_clear();
    done
}
