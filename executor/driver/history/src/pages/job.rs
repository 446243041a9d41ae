//! One job: its stages, their skew and their plans.

use maud::{Markup, html};

use super::{View, cut, dag, figures, state, timeline};
use crate::event::Operator;
use crate::report::{Action, Attempt, Outcome, Stage};

/// A stage is marked as skewed if its longest task takes this many times the median, and a while.
const SKEW: u64 = 3;
const NOTICEABLE_MILLIS: u64 = 100;

impl View<'_> {
    pub(super) fn job(&self, number: u64, action: &Action) -> Markup {
        let all: Vec<_> =
            action.stages.iter().filter_map(|id| self.report.stages.get(id)).collect();
        let ran = |stage: &&Stage| stage.action == number && stage.began.is_some();
        let executed: Vec<_> = all.iter().copied().filter(ran).collect();
        let end = self.end_of(action);
        html! {
            h1 { "Job " (number) " " (state(action)) }
            pre.description { (action.description) }
            p.quiet { "Started " (figures::time(action.began)) ", " (figures::span(end - action.began)) }
            @if let Some(error) = &action.error { pre.error { (error) } }
            h2 { "Stages" }
            (dag::draw(&all, ran))
            table {
                tr {
                    th.n { "Stage" } th { "Name" } th.n { "Tasks" } th.n { "Failed" } th.n { "Time" }
                    th.n { "Median task" } th.n { "Longest" } th.n { "Median input" } th.n { "Largest" }
                    th.n { "Shuffled" } th { "Skew" }
                }
                @for stage in &executed { (row(stage, end)) }
            }
            h2 { "Tasks" }
            (timeline::draw(&executed, &self.report.executors, action.began..end))
            @for stage in executed.iter().filter(|stage| !stage.info.plan.is_empty()) {
                h2 { "Plan of stage " (stage.info.id) }
                (plan(&stage.info.plan))
            }
        }
    }
}

fn row(stage: &Stage, end: u64) -> Markup {
    let won = || stage.attempts.values().filter(|attempt| attempt.outcome == Outcome::Succeeded);
    let spread = |of: fn(&Attempt) -> u64| figures::spread(won().map(of));
    let times = spread(|attempt| attempt.ended - attempt.began);
    let pair = |pair: Option<(u64, u64)>, shown: fn(u64) -> String| {
        html! {
            td.n { (pair.map(|(median, _)| shown(median)).unwrap_or_default()) }
            td.n { (pair.map(|(_, largest)| shown(largest)).unwrap_or_default()) }
        }
    };
    let took = stage.info.completed.unwrap_or(end).saturating_sub(stage.began.unwrap_or(end));
    html! {
        tr {
            td.n { (stage.info.id) }
            td title=(stage.info.name) { (cut(&stage.info.name, 32)) }
            td.n { (stage.succeeded.min(stage.info.tasks)) "/" (stage.info.tasks) }
            td.n { (stage.failed) }
            td.n { (figures::span(took)) }
            (pair(times, figures::span))
            (pair(spread(|attempt| attempt.bytes_read), figures::bytes))
            td.n { (figures::bytes(won().map(|attempt| attempt.bytes_written).sum())) }
            td {
                @if let Some((median, longest)) = times {
                    @let is_skewed = longest >= NOTICEABLE_MILLIS.max(SKEW * median);
                    span.badge[is_skewed].skewed[is_skewed] {
                        (format!("{:.1}×", longest.max(1) as f64 / median.max(1) as f64))
                    }
                }
            }
        }
    }
}

fn plan(operators: &[Operator]) -> Markup {
    let exclusive_nanos = |place: usize| {
        let Operator { depth, nanos, .. } = operators[place];
        let below = operators[place + 1..].iter().take_while(|operator| operator.depth > depth);
        let inputs = below
            .filter(|operator| operator.depth == depth + 1)
            .filter_map(|operator| operator.nanos);
        Some(nanos?.saturating_sub(inputs.sum()))
    };
    html! {
        table.plan {
            tr { th { "Operator" } th.n { "Rows" } th.n { "Time in all tasks" } }
            @for (place, operator) in operators.iter().enumerate() {
                tr {
                    td.text style={ "padding-left:" (1 + operator.depth.min(30)) "em" } { (operator.text) }
                    td.n { (operator.rows.map(figures::count).unwrap_or_default()) }
                    td.n { (exclusive_nanos(place).map(|nanos| figures::span(nanos / 1_000_000)).unwrap_or_default()) }
                }
            }
        }
    }
}
