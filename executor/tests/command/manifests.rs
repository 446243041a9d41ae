//! `firesteel run` and `firesteel check`.

use crate::{SUM, SUM_TABLE, TestSession, assert_contains};

fn manifest(fields: &str) -> String {
    format!(
        "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: SparkApplication\nmetadata: {{name: sums}}\n\
         spec: {{type: SQL, driver: {{}}, {fields}}}\n"
    )
}

#[test]
fn run_takes_the_program_inline_or_from_a_file_whatever_the_executors() {
    let inline = manifest(&format!("mainApplicationSource: '{SUM}', executor: {{instances: 500}}"));
    let elastic = "dynamicAllocation: {enabled: true, minExecutors: 0}, executor: {}";
    let from_file = manifest(&format!("mainApplicationFile: 'local://job.sql', {elastic}"));
    let session =
        TestSession::with(&[("apps.yaml", &format!("{inline}---\n{from_file}")), ("job.sql", SUM)]);
    assert_eq!(session.run("run apps.yaml", 0).0.matches(SUM_TABLE).count(), 2);
}

#[test]
fn check_shows_the_pods_and_runs_nothing() {
    let fields = "mainApplicationFile: absent.sql, executor: {instances: 3, cores: 2, memory: 8g}";
    let session = TestSession::with(&[("app.yaml", &manifest(fields))]);
    let (summary, _) = session.run("check app.yaml", 0);
    assert_contains(&summary, "sums-driver: cpu 1, memory 1408Mi\n");
    assert_contains(&summary, "sums-exec-1: cpu 2, memory 9011Mi, slots 2; pods like it: 3\n");
    assert_eq!(session.run("check -o yaml app.yaml", 0).0.matches("\nkind: Pod\n").count(), 2);
}

#[test]
fn both_refuse_what_the_operator_would() {
    for (fields, cause) in [
        ("executor: {memory: 1.5g}", "1.5g"),
        ("executor: {instance: 2}", "instance"),
        ("executor: {}, sparkConf: {spark.scheduler.mode: ROUND}", "spark.scheduler.mode"),
        ("executor: {", "not valid YAML"),
    ] {
        let text = manifest(&format!("mainApplicationSource: SELECT 1, {fields}"));
        let session = TestSession::with(&[("app.yaml", &text)]);
        for verb in ["check", "run"] {
            let (_, stderr) = session.run(&format!("{verb} app.yaml"), 1);
            assert_contains(&stderr, "error: app.yaml: ");
            assert_contains(&stderr, cause);
        }
    }
}

#[test]
fn check_names_every_fault_in_a_file_and_what_keeps_an_application_on_the_jvm() {
    let python = |fields| manifest(fields).replace("SQL", "Python");
    let schedule = "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: ScheduledSparkApplication\n\
        metadata: {name: a}\nspec: {schedule: daily, template: {type: SQL, mainApplicationFile: a}}\n";
    let connect = "apiVersion: sparkoperator.k8s.io/v1alpha1\nkind: SparkConnect\nmetadata: {name: b}\nspec: {}\n";
    let documents = [
        &python("mainApplicationFile: a.py, imag: b"),
        schedule,
        &python("mainApplicationFile: a.py, image: b, deps: {jars: [c.jar]}, failureRetries: 1"),
        connect,
    ];
    let (out, errors) =
        TestSession::with(&[("all.yaml", &documents.join("---\n"))]).run("check all.yaml", 1);
    assert_contains(&errors, "document 1: unknown field: spec.imag (did you mean image?)");
    assert_contains(&errors, "document 2: spec.schedule: ");
    assert_contains(&errors, "2 manifests are not valid");
    assert_contains(&out, "runs on the JVM engine, as only Spark has spec.deps.jars\n");
    assert_contains(&out, "these have no effect: spec.failureRetries\n");
    assert_contains(&out, "b is valid and runs on the Firesteel engine");
}
