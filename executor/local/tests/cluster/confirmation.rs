//! A leader confirms a driver's run only while that is open and the leader's Lease holds.

use std::time::{Duration, Instant};

use firesteel_protocol::{Membership, confirmation};
use firesteel_service::ApplicationSpec;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::rig::{Rig, SUBMISSION, run};

/// Longer than a driver waits between two questions.
const SILENCE: Duration = Duration::from_secs(3);

fn follow(driver: Membership) -> (mpsc::UnboundedReceiver<Instant>, impl Sized) {
    let (sender, confirmations) = mpsc::unbounded_channel();
    let following = async move {
        confirmation::follow(&driver, |asked_at| sender.send(asked_at).unwrap()).await
    };
    (confirmations, AbortOnDropHandle::new(tokio::spawn(following)))
}

#[test]
fn a_driver_never_counts_from_later_than_its_leader_and_a_closed_run_is_not_confirmed() {
    run(async {
        let (rig, _) = Rig::start(0, &[]).await;
        let open = |submission: &str| {
            let spec = ApplicationSpec { submission: submission.into(), ..Default::default() };
            rig.service.open(spec).unwrap()
        };
        assert_eq!(open("without a driver").0.close(), None);
        let (application, _actions) = open("theirs");
        let (mut confirmations, _following) = follow(rig.join("theirs", 0).await);
        confirmations.recv().await.unwrap();
        let mut asked_at = confirmations.recv().await.unwrap();
        let confirmed_at = application.close().unwrap();
        while let Ok(late) = timeout(SILENCE, confirmations.recv()).await {
            asked_at = late.unwrap();
        }
        assert!(asked_at <= confirmed_at);
    });
}

#[test]
fn a_leader_whose_lease_has_run_out_confirms_nothing_and_the_next_one_does() {
    run(async {
        let (mut rig, _) = Rig::start(0, &[]).await;
        rig.leads_until.send_replace(Instant::now());
        let (mut confirmations, _following) = follow(rig.join(SUBMISSION, 0).await);
        assert!(timeout(SILENCE, confirmations.recv()).await.is_err());
        rig.restart_scheduler().await;
        confirmations.recv().await.unwrap();
    });
}
