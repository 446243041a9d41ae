//! `firesteel submit`: its masters, settings and refusals.

use crate::{SUM, SUM_TABLE, TestSession, assert_contains};

#[test]
fn every_master_prints_the_answer_and_nothing_else() {
    let session = TestSession::with(&[("job.sql", SUM)]);
    for master in ["local", "local[*]", "local[3,2]", "local-cluster[2,1,512]"] {
        let (stdout, stderr) = session.run(&format!("submit --master {master} job.sql"), 0);
        assert_eq!((stdout.trim_end(), &*stderr), (SUM_TABLE.trim_end(), ""), "{master}");
    }
}

#[test]
fn a_flag_beats_conf_which_beats_the_properties_file() {
    let session = TestSession::with(&[
        ("job.sql", "SELECT '${spark.a} ${spark.b} ${spark.app.name}' AS settings"),
        ("defaults.conf", "spark.a file\nspark.b file\nspark.app.name file"),
    ]);
    let flags =
        "--name flag -c spark.app.name=conf --conf spark.b=x=y --properties-file defaults.conf";
    assert_contains(&session.run(&format!("submit {flags} job.sql"), 0).0, "|file x=y flag|");
}

#[test]
fn a_failing_statement_keeps_earlier_output_and_names_its_line() {
    let session =
        TestSession::with(&[("job.sql", &format!("{SUM};\n\nSELECT nothing FROM range(1);"))]);
    let (stdout, stderr) = session.run("submit --master local-cluster[1,1,512] job.sql", 1);
    assert_contains(&stdout, SUM_TABLE);
    assert_contains(&stderr, "line 3");
    assert_contains(&stderr, "nothing");
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let session = TestSession::with(&[("job.sql", SUM)]);
    for (arguments, exit_code, cause) in [
        ("missing.sql", 1, "cannot read missing.sql"),
        ("job.R", 1, "only SQL scripts and Python"),
        ("missing.py", 1, "missing.py: No such file"),
        ("--master yarn job.sql", 1, "spark.master is set to 'yarn'"),
        ("--driver-memory 1.5g job.sql", 1, "spark.driver.memory is set to '1.5g'"),
        ("--conf spark.speculation=perhaps job.sql", 1, "spark.speculation"),
        ("--conf spark.reducer.maxSizeInFlight=x job.sql", 1, "spark.reducer.maxSizeInFlight"),
        ("--conf spark.local.dir=job.sql job.sql", 1, "cannot make a folder in job.sql"),
        ("--master local[2] --conf spark.task.cpus=3 job.sql", 1, "spark.task.cpus"),
        ("--files a.txt job.sql", 1, "not supported: spark.files"),
        ("--jars a.jar job.sql", 1, "not supported: spark.jars"),
        ("--conf novalue job.sql", 2, "KEY=VALUE"),
        ("--deploy-mode cluster job.sql", 2, "client"),
    ] {
        let (stdout, stderr) = session.run(&format!("submit {arguments}"), exit_code);
        assert_eq!(stdout, "");
        assert_contains(&stderr, cause);
    }
}

#[test]
fn what_has_no_effect_is_listed_and_secrets_are_not_printed() {
    let session = TestSession::with(&[("job.sql", SUM)]);
    let flags = "-v --num-executors 9 -c spark.serializer=kryo -c spark.db.password=hunter2";
    let (stdout, stderr) = session.run(&format!("submit {flags} job.sql --master local"), 0);
    assert_contains(&stdout, SUM_TABLE);
    assert_contains(&stderr, "no effect: spark.serializer, spark.executor.instances");
    assert_contains(&stderr, "no effect: --master local");
    assert!(!stderr.contains("hunter2"), "{stderr}");
}
