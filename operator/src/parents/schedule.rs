//! Starts a schedule's runs, and deletes the old ones.

use std::cmp::Reverse;
use std::time::Duration;

use firesteel_crds::{
    Application, ConcurrencyPolicy, SCHEDULE_LABEL, ScheduleStatus, ScheduledSparkApplication,
    State,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::api::{ListParams, PostParams};

use super::{Parent, Pass, accepted, untyped};
use crate::cluster::uid_of;
use crate::reconciler::read_status;
use crate::refusal::{only, unless_gone};

struct PastRun {
    name: String,
    uid: String,
    state: State,
}

impl Parent for ScheduledSparkApplication {
    type Status = ScheduleStatus;

    async fn tend(&self, pass: &mut Pass<'_>, status: &mut ScheduleStatus) -> anyhow::Result<()> {
        let (spec, now) = (&self.spec, pass.alarm.now);
        let timetable = self.timetable()?;
        Application::resolve(&self.run(now), &pass.leader.installation.native_images)?;
        let text = format!("{} {}", spec.schedule, spec.time_zone.as_deref().unwrap_or("UTC"));
        // Kubeflow's operator leaves a nextRun and no timetable.
        let stands = status.timetable.as_ref().is_none_or(|earlier| *earlier == text);
        let mut due = match status.next_run.as_ref().filter(|_| stands) {
            Some(Time(due)) => *due,
            None => timetable.next_after(now)?,
        };

        let runs = runs(self, pass).await?;
        let history = |state, limit: Option<u32>| {
            let mut kept: Vec<_> = runs.iter().filter(|run| run.state == state).collect();
            let surplus = kept.split_off(kept.len().min(limit.unwrap_or(1) as usize));
            (kept.into_iter().map(|run| run.name.clone()).collect(), surplus)
        };
        let (completed, mut unwanted) =
            history(State::Completed, spec.successful_run_history_limit);
        let (failed, old_failures) = history(State::Failed, spec.failed_run_history_limit);
        unwanted.extend(old_failures);

        let (next, policy) = (self.run(due), spec.concurrency_policy.unwrap_or_default());
        // An earlier leader may have made the next one already.
        let unfinished =
            runs.iter().filter(|run| !run.state.is_final() && run.name != next.name_any());
        let is_held = spec.suspend == Some(true)
            || policy == ConcurrencyPolicy::Forbid && unfinished.clone().next().is_some();
        if due <= now && !is_held {
            unwanted.extend(unfinished.filter(|_| policy == ConcurrencyPolicy::Replace));
            for run in unwanted {
                unless_gone(pass.applications.delete(&run.name, &only(&run.uid)).await.map(drop))?;
            }
            let made = pass.applications.create(&PostParams::default(), &untyped(&next)?).await;
            accepted("spec.template", made)?;
            (status.last_run, status.last_run_name) = (Some(Time(now)), next.metadata.name);
            // Ticks that were missed have all gone into this run.
            due = timetable.next_after(now)?;
        }
        pass.alarm.has_passed(Duration::ZERO, due);
        *status = ScheduleStatus {
            schedule_state: Some("Scheduled".into()),
            reason: None,
            next_run: Some(Time(due)),
            past_successful_run_names: completed,
            past_failed_run_names: failed,
            timetable: Some(text),
            observed_generation: self.metadata.generation,
            ..std::mem::take(status)
        };
        Ok(())
    }

    fn refuse(status: &mut ScheduleStatus, reason: String, generation: Option<i64>) {
        status.schedule_state = Some("FailedValidation".into());
        (status.reason, status.next_run) = (Some(reason), None);
        status.observed_generation = generation;
    }
}

/// The schedule's applications, newest first.
async fn runs(
    schedule: &ScheduledSparkApplication,
    pass: &Pass<'_>,
) -> anyhow::Result<Vec<PastRun>> {
    let its_own =
        ListParams::default().labels(&format!("{SCHEDULE_LABEL}={}", schedule.name_any()));
    let mut all = pass.applications.list(&its_own).await?.items;
    all.retain(|run| pass.owns(run) && run.0.metadata.deletion_timestamp.is_none());
    all.sort_by_key(|run| Reverse((run.creation_timestamp(), run.name_any())));
    let past = all.iter().map(|run| PastRun {
        name: run.name_any(),
        uid: uid_of(run),
        state: read_status(&run.0.data["status"]).application_state.state,
    });
    Ok(past.collect())
}
