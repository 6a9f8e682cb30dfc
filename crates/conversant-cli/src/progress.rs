//! Progress on standard error: a bar in a terminal, and a line for each tenth in a log.

use std::sync::{Mutex, PoisonError};

use conversant::{OnProgress, Progress, Unit};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Smaller downloads end before a bar could be read.
const QUIET_BYTES: u64 = 5 << 20;

pub fn bars() -> OnProgress {
    let current = Mutex::new(None::<ProgressBar>);
    OnProgress::new(move |Progress { task, unit, done, total }| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|bar| bar.message() != task);
        if unit == Unit::Bytes && total < QUIET_BYTES || current.is_none() && done >= total {
            return;
        }
        let bar = current.get_or_insert_with(|| new_bar(task, unit, total));
        if bar.is_hidden() && done * 10 / total > bar.position() * 10 / total {
            eprintln!("{task}: {}%", done * 100 / total);
        }
        bar.set_position(done);
        current.take_if(|_| done >= total);
    })
}

fn new_bar(task: &str, unit: Unit, total: u64) -> ProgressBar {
    let template = match unit {
        Unit::Bytes | Unit::Documents => "{msg}\n{wide_bar} {bytes}/{total_bytes}, {eta} left",
        Unit::Examples => "{msg}\n{wide_bar} {human_pos}/{human_len}, {eta} left",
    };
    let style = ProgressStyle::with_template(template).expect("a valid template");
    ProgressBar::new(total).with_style(style).with_message(task.to_owned()).with_finish(ProgressFinish::AndClear)
}
