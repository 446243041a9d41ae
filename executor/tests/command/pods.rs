//! The driver and executor roles, started with the environment that a pod gets.

use std::fs;
use std::process::Output;

use firesteel_protocol::join::Program;
use firesteel_protocol::join::program::Main;
use firesteel_service::{Event, LocalHost};
use firesteel_settings::{GIB, Settings, env};
use tokio::process::Command;

use crate::{SUM, SUM_TABLE, TestSession, assert_contains};

/// What the driver did, and its termination log. The executor must then exit by itself.
async fn run_in_pods(main: Main) -> (Output, String) {
    let session = TestSession::with(&[("last-words", "")]);
    let program = Program { main: Some(main), arguments: vec![] };
    let (host, _actions) =
        LocalHost::start(Settings::default(), program, session.files.path()).await.unwrap();
    let mut executor = Command::from(session.command("executor"))
        .envs(host.add_executor(2, "node").unwrap().1.variables())
        .env(env::MEMORY, GIB.to_string())
        .env(env::LOCAL_DIRS, session.temporary.path())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut driver = Command::from(session.command("driver"));
    driver.envs(host.add_driver().unwrap().variables()).env(env::TERMINATION_LOG, "last-words");
    let output = driver.output().await.unwrap();
    host.tell(Event::DriverEnded);
    assert!(executor.wait().await.unwrap().success());
    assert!(session.is_tidy());
    (output, fs::read_to_string(session.files.path().join("last-words")).unwrap())
}

#[tokio::test]
async fn a_driver_prints_the_answer_and_its_executor_stops_afterwards() {
    let (output, last_words) = run_in_pods(Main::Source(SUM.into())).await;
    assert_eq!((output.status.code(), &*last_words), (Some(0), ""));
    assert_contains(str::from_utf8(&output.stdout).unwrap(), SUM_TABLE);
}

#[tokio::test]
async fn a_failed_driver_leaves_the_cause_within_what_the_kubelet_keeps() {
    let long = format!("SELECT 1;\nSELECT `{}`", "é".repeat(5000));
    let hive = "SET spark.sql.catalogImplementation=hive; CREATE TABLE t AS SELECT 1 AS a";
    for (main, cause) in [
        (Main::Source(long), "line 2"),
        (Main::File("no.sql".into()), "cannot read no.sql"),
        (Main::Source(hive.into()), "needs spark.sql.warehouse.dir"),
    ] {
        let (output, last_words) = run_in_pods(main).await;
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&last_words, cause);
        assert!(last_words.len() <= 4096);
    }
}

#[test]
fn outside_a_pod_a_role_names_what_it_lacks() {
    assert_contains(&TestSession::with(&[]).run("executor", 1).1, env::OPERATOR);
}
