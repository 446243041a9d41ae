//! A job's stages as a graph, from its sources on the left to its result on the right.

use std::collections::HashMap;

use maud::{Markup, html};

use super::cut;
use crate::report::Stage;

const WIDTH: usize = 168;
const HEIGHT: usize = 46;
const COLUMN: usize = WIDTH + 44;
const ROW: usize = HEIGHT + 14;

/// `stages` are in order of id, which puts each after those that it reads.
pub fn draw(stages: &[&Stage], has_run: impl Fn(&&Stage) -> bool) -> Markup {
    let (mut places, mut filled) = (HashMap::<u32, (usize, usize)>::new(), Vec::new());
    for stage in stages {
        let parents = stage.info.parents.iter().filter_map(|parent| places.get(parent));
        let column = parents.map(|(x, _)| x / COLUMN + 1).max().unwrap_or(0);
        filled.resize(filled.len().max(column + 1), 0);
        places.insert(stage.info.id, (column * COLUMN + 1, filled[column] * ROW + 1));
        filled[column] += 1;
    }
    let kind = |stage: &&Stage| match (&stage.info.failure, stage.info.completed) {
        _ if !has_run(stage) => "skipped",
        (Some(_), _) => "failed",
        (_, Some(_)) => "succeeded",
        _ => "running",
    };
    html! {
        div.wide {
            svg.dag width=(filled.len() * COLUMN) height=(filled.iter().max().unwrap_or(&0) * ROW) role="img" aria-label="Stages" {
                @for stage in stages {
                    @let (x, y) = places[&stage.info.id];
                    @for (left, top) in stage.info.parents.iter().filter_map(|id| places.get(id)) {
                        @let (from, to, bend) = (top + HEIGHT / 2, y + HEIGHT / 2, x.saturating_sub(22));
                        path d=(format!("M{} {from} C{bend} {from} {bend} {to} {x} {to}", left + WIDTH)) {}
                    }
                }
                @for stage in stages {
                    @let (x, y) = places[&stage.info.id];
                    g.(kind(stage)) {
                        title { (stage.info.name) " (" (kind(stage)) ")" }
                        rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="6" {}
                        text x=(x + 10) y=(y + 19) { "Stage " (stage.info.id) " · " (stage.info.tasks) " task" @if stage.info.tasks != 1 { "s" } }
                        text.quiet x=(x + 10) y=(y + 36) { (cut(&stage.info.name, 22)) }
                    }
                }
            }
        }
    }
}
