//! The pages. They have no script and load nothing, and the templates escape all text.

mod dag;
mod figures;
mod job;
mod overview;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::report::Action;
use crate::{Millis, Report};

pub(crate) const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const JOB: &str = "job-";

struct View<'a> {
    report: &'a Report,
    /// What a page's name is appended to, to give a link.
    link: String,
    now: Millis,
}

impl View<'_> {
    fn end_of(&self, action: &Action) -> Millis {
        if action.running_jobs > 0 { self.now } else { action.ended }.max(action.began)
    }

    fn frame(&self, is_live: bool, content: Markup) -> String {
        let Report { name, id, .. } = self.report;
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    @if is_live { meta http-equiv="refresh" content="5"; }
                    title { (name) " · Firesteel" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header {
                        a href=(self.link) { b { "Firesteel" } " " (name) }
                        span.quiet { (id) }
                    }
                    main { (content) }
                }
            }
        };
        page.into_string()
    }
}

/// The page called `name` of a running application, if there is one. The overview has the empty
/// name.
pub(crate) fn live(report: &Report, base: &str, name: &str) -> Option<String> {
    let view = View { report, link: format!("{}/", base.trim_end_matches('/')), now: crate::now() };
    if name.is_empty() {
        return Some(view.frame(true, view.overview()));
    }
    let number = name.strip_prefix(JOB)?.parse().ok()?;
    let action = report.actions.get(&number)?;
    Some(view.frame(action.running_jobs > 0, view.job(number, action)))
}

/// All the pages as one HTML file, in which a link's fragment chooses the page to show.
pub fn single_file(report: &Report) -> String {
    let view = View { report, link: "#".into(), now: report.ended.unwrap_or(report.latest) };
    let pages = html! {
        @for (number, action) in &report.actions {
            section.page id={ (JOB) (number) } { (view.job(*number, action)) }
        }
        section.first { (view.overview()) }
    };
    view.frame(false, pages)
}

fn state(action: &Action) -> Markup {
    let state = match action {
        Action { error: Some(_), .. } => "failed",
        Action { running_jobs: 0, .. } => "succeeded",
        _ => "running",
    };
    html! { span.badge.(state) { (state) } }
}

fn cut(text: &str, characters: usize) -> String {
    let mut rest = text.chars();
    let start: String = rest.by_ref().take(characters).collect();
    if rest.next().is_some() { start + "…" } else { start }
}
