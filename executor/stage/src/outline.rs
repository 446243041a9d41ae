//! A stage's operators as lines of text, for the web UI.
//!
//! Operators are numbered as they are decoded, each after its inputs. An executor puts a
//! `Step::Measured` above each, and the driver lists them by the same numbers.

use std::fmt::{self, Write};
use std::sync::Arc;

use datafusion_physical_plan::{ExecutionPlan, displayable};

use crate::StepExec;

/// A projection of a thousand columns says no more than its start does.
const MAX_TEXT_BYTES: usize = 300;

/// Lists the plan's operators from the top down. Each has its depth, its text, and the number under
/// which tasks report its rows and time.
pub fn operators(plan: &Arc<dyn ExecutionPlan>) -> Vec<(u32, String, usize)> {
    let mut lines = Vec::new();
    list(plan, 0, &mut 0, &mut lines);
    lines
}

#[recursive::recursive]
fn list(
    plan: &Arc<dyn ExecutionPlan>,
    depth: u32,
    next: &mut usize,
    lines: &mut Vec<(u32, String, usize)>,
) {
    // Such a step and the operator that it runs show as one, which has the step's figures.
    let is_shown =
        !plan.downcast_ref::<StepExec>().is_some_and(|exec| exec.step().runs_its_input());
    let line = lines.len();
    if is_shown {
        let mut text = TruncatedText(String::new());
        let _ = write!(text, "{}", displayable(plan.as_ref()).one_line());
        lines.push((depth, text.0.trim_end().replacen("Exec", "", 1), 0));
    }
    for input in plan.children() {
        list(input, depth + u32::from(is_shown), next, lines);
    }
    lines[line].2 = *next;
    *next += 1;
}

struct TruncatedText(String);

impl Write for TruncatedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = MAX_TEXT_BYTES.saturating_sub(self.0.len());
        self.0.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() <= room {
            return Ok(());
        }
        self.0.push('…');
        Err(fmt::Error)
    }
}
