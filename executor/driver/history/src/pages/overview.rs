//! The first page: every job, the executors and the settings.

use maud::{Markup, html};

use super::{JOB, View, cut, figures, state};
use crate::report::MAX_ACTIONS;

impl View<'_> {
    pub(super) fn overview(&self) -> Markup {
        let report = self.report;
        html! {
            h1 { "Jobs" }
            p.quiet {
                "Started " (figures::time(report.began)) ", "
                @if report.ended.is_some() { "ran" } @else { "running" }
                " for " (figures::span(self.now.saturating_sub(report.began))) "."
                @if !report.actions.contains_key(&1) && !report.actions.is_empty() {
                    " The latest " (MAX_ACTIONS) " jobs are kept."
                }
            }
            table {
                tr { th.n { "Job" } th { "Description" } th { "State" } th.n { "Time" } th.n { "Stages" } th.n { "Tasks" } }
                @for (number, action) in report.actions.iter().rev() {
                    @let stages = action.stages.iter().filter_map(|id| report.stages.get(id));
                    @let executed: Vec<_> = stages.filter(|stage| stage.action == *number && stage.began.is_some()).collect();
                    @let done: u32 = executed.iter().map(|stage| stage.succeeded.min(stage.info.tasks)).sum();
                    tr {
                        td.n { (number) }
                        td { a href={ (self.link) (JOB) (number) } { (cut(&action.description, 120)) } }
                        td { (state(action)) }
                        td.n { (figures::span(self.end_of(action) - action.began)) }
                        td.n { (executed.len()) }
                        td.n { (done) "/" (executed.iter().map(|stage| stage.info.tasks).sum::<u32>()) }
                    }
                }
            }
            h2 { "Executors" }
            table {
                tr { th.n { "Executor" } th { "Node" } }
                @for (id, host) in &report.executors { tr { td.n { (id) } td { (host) } } }
            }
            h2 { "Settings" }
            table { @for (key, value) in &report.settings { tr { td { (key) } td.text { (value) } } } }
        }
    }
}
