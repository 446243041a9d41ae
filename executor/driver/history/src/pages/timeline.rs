//! Task attempts over time, in a band for each executor.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use maud::{Markup, html};

use super::{cut, figures};
use crate::Millis;
use crate::report::{Attempt, Outcome, Stage};

const MAX_BARS: usize = 2000;
const LEFT: f64 = 150.0;
const WIDTH: f64 = 930.0;
const LANE: usize = 16;
const AXIS: usize = 22;
const KINDS: [&str; 6] = ["succeeded", "running", "failed", "retry", "copy", "killed"];

struct Bar<'a> {
    stage: u32,
    attempt: &'a Attempt,
    ended: Millis,
    y: usize,
}

pub fn draw(stages: &[&Stage], hosts: &BTreeMap<u32, String>, time: Range<Millis>) -> Markup {
    let mut bars = Vec::new();
    for stage in stages {
        bars.extend(stage.attempts.values().map(|attempt| {
            let open_until = stage.info.completed.unwrap_or(time.end).max(attempt.began);
            let ended =
                if attempt.outcome == Outcome::Running { open_until } else { attempt.ended };
            Bar { stage: stage.info.id, attempt, ended, y: 0 }
        }));
    }
    let all = bars.len();
    bars.sort_by_key(|bar| {
        (kind(bar.attempt) == "succeeded", Reverse(bar.ended - bar.attempt.began))
    });
    bars.truncate(MAX_BARS);
    let (bands, height) = arrange(&mut bars);
    let length = bars.iter().map(|bar| bar.ended).fold(time.end, Millis::max) - time.start;
    let x = |at: Millis| LEFT + WIDTH * at.saturating_sub(time.start) as f64 / length.max(1) as f64;
    html! {
        p.legend {
            @for kind in KINDS { span { i.(kind) {} (kind) } }
            @if all > MAX_BARS { span.quiet { "Of " (all) " attempts, the unusual and the longest" } }
        }
        svg.timeline viewBox=(format!("0 0 {} {height}", LEFT + WIDTH + 2.0)) role="img" aria-label="Tasks" {
            @for tick in (0..5).map(|fifth| length * fifth / 5) {
                line x1=(x(time.start + tick)) x2=(x(time.start + tick)) y1="4" y2=(height) {}
                text.quiet x=(x(time.start + tick) + 4.0) y="13" { (figures::span(tick)) }
            }
            @for (executor, y) in bands {
                line x1="0" x2=(LEFT + WIDTH) y1=(y - 3) y2=(y - 3) {}
                text x="0" y=(y + 11) {
                    (cut(&format!("{executor} on {}", hosts.get(&executor).map_or("", |host| host)), 21))
                }
            }
            @for Bar { stage, attempt, ended, y } in bars {
                @let width = (x(ended) - x(attempt.began) - 1.0).max(1.0);
                rect.(kind(attempt)) x=(format!("{:.1}", x(attempt.began))) y=(y) width=(format!("{width:.1}")) height=(LANE - 3) {
                    title {
                        "Stage " (stage) ", task " (attempt.partition) "." (attempt.number) ": "
                        (figures::span(ended - attempt.began)) ", " (figures::bytes(attempt.bytes_read)) " read"
                        @if attempt.is_copy && attempt.outcome == Outcome::Killed { "\nA copy that lost" }
                        @if let Outcome::Failed(error) = &attempt.outcome { "\n" (error) }
                    }
                }
            }
        }
    }
}

fn kind(attempt: &Attempt) -> &'static str {
    match attempt.outcome {
        Outcome::Failed(_) => "failed",
        Outcome::Killed => "killed",
        _ if attempt.is_copy => "copy",
        _ if attempt.number > 0 => "retry",
        Outcome::Running => "running",
        Outcome::Succeeded => "succeeded",
    }
}

/// Puts each bar in its executor's first free lane. Gives the top of each band, and the height.
fn arrange(bars: &mut [Bar]) -> (Vec<(u32, usize)>, usize) {
    bars.sort_by_key(|bar| (bar.attempt.executor, bar.attempt.began, bar.ended));
    let (mut bands, mut top) = (Vec::new(), AXIS);
    for band in bars.chunk_by_mut(|a, b| a.attempt.executor == b.attempt.executor) {
        bands.push((band[0].attempt.executor, top));
        let mut busy_until: Vec<Millis> = Vec::new();
        for bar in band {
            let free = busy_until.iter().positions(|until| *until <= bar.attempt.began).next();
            let lane = free.unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(lane + 1), 0);
            (busy_until[lane], bar.y) = (bar.ended, top + lane * LANE);
        }
        top += busy_until.len() * LANE + 6;
    }
    (bands, top)
}
