//! What a terminal shows of work that takes a while.

use crate::sim::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::time::Duration;

/// One line on standard error that is redrawn; hidden if that is no terminal.
pub(super) fn status_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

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
